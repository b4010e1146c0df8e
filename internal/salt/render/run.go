package render

import (
	"context"
	"sync"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/value"
)

// run holds the copies of shared dicts that one host's templates may change.
type run struct {
	// rendering lets one template at a time at the copies.
	rendering sync.Mutex
	copies    memo[copyKey, *value.Dict]
	// suspect names a host's text that looked like a template, if there was any. rendering guards it.
	suspect string
}

// As in Salt, the variables of sls files are one copy, and functions and file templates have another.
type copyKey struct {
	shared *value.Dict
	// optionsOf is a host's ID. It stands in for shared, since a minion may make its options anew each time.
	optionsOf string
	forSLS    bool
}

type (
	runKey  struct{}
	heldKey struct{}
)

// BeginRun starts one run of states on one host. What a template changes in pillar, grains or opts is
// seen by the later templates and functions under the returned context, and by nothing else.
// Without it, each compilation and each template is a run of its own.
func BeginRun(ctx context.Context) context.Context { return context.WithValue(ctx, runKey{}, &run{}) }

// EnsureRun is BeginRun, unless ctx has a run.
func EnsureRun(ctx context.Context) context.Context {
	if ctx.Value(runKey{}) != nil {
		return ctx
	}
	return BeginRun(ctx)
}

// hold gives the run to one template, and to those that it renders in turn, until release is called.
func hold(ctx context.Context) (_ context.Context, release func()) {
	ctx = EnsureRun(ctx)
	current := ctx.Value(runKey{}).(*run)
	if ctx.Value(heldKey{}) == current {
		return ctx, func() {}
	}
	current.rendering.Lock()
	return context.WithValue(ctx, heldKey{}, current), current.rendering.Unlock
}

func own(ctx context.Context, shared *value.Dict, forSLS bool) *value.Dict {
	return ownBy(ctx, copyKey{shared: shared, forSLS: forSLS}, func() *value.Dict { return shared })
}

func ownOptions(ctx context.Context, minion salt.Minion, forSLS bool) *value.Dict {
	options := func() *value.Dict { return withDefaults(minion.Options()) }
	return ownBy(ctx, copyKey{optionsOf: minion.ID(), forSLS: forSLS}, options)
}

func ownBy(ctx context.Context, key copyKey, shared func() *value.Dict) *value.Dict {
	current, inRun := ctx.Value(runKey{}).(*run)
	if !inRun {
		return shared()
	}
	copied, _ := current.copies.get(key, func() (*value.Dict, error) {
		return value.DeepCopy(shared()).(*value.Dict), nil
	})
	return copied
}

// Pillar returns the host's pillar as functions see it: the run's copy, or the shared one outside a run.
func Pillar(ctx context.Context, minion salt.Minion) (*value.Dict, error) {
	shared, err := minion.Pillar(ctx)
	return own(ctx, shared, false), err
}

// Grains is Pillar for the grains.
func Grains(ctx context.Context, minion salt.Minion) (*value.Dict, error) {
	shared, err := minion.Grains(ctx)
	return own(ctx, shared, false), err
}

// Options is Pillar for opts.
func Options(ctx context.Context, minion salt.Minion) *value.Dict {
	return ownOptions(ctx, minion, false)
}
