package master

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/host/grains"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/apply"
	"github.com/slipway-project/slipway/internal/salt/data"
	"github.com/slipway-project/slipway/internal/salt/pillar"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// minion is a host during one command.
type minion struct {
	*session
	host *host
	// extra is what pillar= has added, and merged the last result of laying that over the pillar.
	extra  *value.Dict
	merged *atomic.Pointer[mergedPillar]
	// adjusted, if set, replaces the options, and otherPillar the pillar, as pillarenv= does.
	adjusted    *value.Dict
	otherPillar *remembered
	// inPillar is set while a pillar tree is rendered. No host's tree can be seen from there, or two
	// hosts could wait for each other. isPillarOwner marks the host whose tree it is.
	inPillar, isPillarOwner bool
	// lost, if set, ends the host's job when its connection fails.
	lost context.CancelCauseFunc
}

type mergedPillar struct{ base, result *value.Dict }

func (m minion) ID() string        { return m.host.Name }
func (m minion) Files() salt.Roots { return m.settings.Files }

func (m minion) Warn(message string) { m.log(levelWarning, m.ID()+": "+message) }

// Options are the same dict for a whole command, since templates keep their changes by it.
func (m minion) Options() *value.Dict {
	if m.adjusted != nil {
		return m.adjusted
	}
	options, found := m.options.Load(m.host)
	if !found {
		options, _ = m.options.LoadOrStore(m.host, m.newOptions())
	}
	return options.(*value.Dict)
}

func (m minion) WithOptions(more *value.Dict) salt.Minion {
	m.adjusted = m.Options().Copy()
	if m.adjusted.Update(more); more.Has("pillarenv") {
		m.otherPillar = &remembered{turn: make(chan struct{}, 1)}
	}
	return m
}

func (m minion) newOptions() *value.Dict {
	options := value.DictOf("id", m.ID(), "test", false, "saltenv", nil, "pillarenv", nil, "failhard", m.settings.FailHard,
		"state_top", "top.sls", "renderer", "jinja|yaml", "hash_type", "sha256", "cachedir", "/var/cache/salt/minion",
		"config_dir", "/etc/salt", "conf_file", "/etc/salt/minion", "root_dir", "/", "user", "root", "__role", "minion", "__cli", m.cliName(),
		"file_roots", rootsValue(m.settings.Files), "pillar_roots", rootsValue(m.settings.Pillar))
	options.Update(m.settings.MinionOptions)
	options.Update(m.host.Options)
	return options
}

func (m minion) cliName() string {
	if m.Program == Salt {
		return "salt-minion"
	}
	return m.Program
}

func rootsValue(roots salt.Roots) *value.Dict {
	d := &value.Dict{}
	for _, env := range slices.Sorted(maps.Keys(roots)) {
		d.Set(env, roots[env])
	}
	return d
}

// givenGrains are those that need no contact with the host, laid over those that it has told.
func (h *host) givenGrains(told *value.Dict) (*value.Dict, error) {
	all := told.Copy()
	all.Update(value.DictOf("id", h.Name, "saltversion", salt.Version, "saltversioninfo", versionInfo()))
	given, err := h.Grains()
	all.Update(given)
	return all, err
}

func versionInfo() *value.List {
	info := value.NewList()
	for part := range strings.SplitSeq(salt.Version, ".") {
		number, _ := value.ParseInt(part, 10) // the constant is all numbers
		info.Append(number)
	}
	return info
}

func (m minion) Grains(ctx context.Context) (*value.Dict, error) {
	return m.host.grains.get(ctx, func() (*value.Dict, error) {
		told, err := m.send(ctx, &wire.Request{Op: grains.Op})
		if err != nil {
			return nil, err
		}
		return m.host.givenGrains(told)
	})
}

func (m minion) Pillar(ctx context.Context) (*value.Dict, error) {
	var base *value.Dict
	var err error
	if m.inPillar {
		base, err = m.withExternalPillar(nil)
	} else {
		base, err = cmp.Or(m.otherPillar, &m.host.pillar).get(ctx, func() (*value.Dict, error) { return m.renderPillar(ctx) })
	}
	if err != nil || m.extra == nil {
		return base, err
	}
	last := m.merged.Load()
	if last == nil || last.base != base {
		last = &mergedPillar{base: base}
		if last.result, err = m.mergePillars(base, m.extra); err != nil {
			return nil, err
		}
		m.merged.Store(last)
	}
	return last.result, nil
}

func (m minion) mergePillars(layers ...*value.Dict) (merged *value.Dict, err error) {
	options := m.Options()
	strategy := cmp.Or(options.GetString("pillar_source_merging_strategy"), "smart")
	merged = layers[0].Copy()
	for _, layer := range layers[1:] {
		if layer.Len() > 0 && err == nil {
			merged, err = data.MergeBy(strategy, merged, layer, value.Truthy(options.Get("pillar_merge_lists")))
		}
	}
	return merged, err
}

func (m minion) renderPillar(ctx context.Context) (tree *value.Dict, err error) {
	if len(m.settings.Pillar) > 0 {
		owner := minion{session: m.session, host: m.host, lost: m.lost, inPillar: true, isPillarOwner: true}
		if m.otherPillar != nil {
			owner.adjusted = m.adjusted
		}
		if tree, err = pillar.Load(ctx, m.renderer, owner, m.settings.Pillar); err != nil {
			return nil, err
		}
	}
	return m.withExternalPillar(tree)
}

func (m minion) withExternalPillar(tree *value.Dict) (*value.Dict, error) {
	under, err := m.host.Pillar()
	if err != nil {
		return nil, err
	}
	over, err := m.host.ExternalPillar()
	if err != nil {
		return nil, err
	}
	return m.mergePillars(under, tree, over)
}

func (m minion) WithPillar(more *value.Dict) salt.Minion {
	m.extra, m.merged = pillar.Merge(m.extra.Copy(), more), new(atomic.Pointer[mergedPillar])
	return m
}

func (m minion) Knows(function string) error {
	if m.functions[function] != nil {
		return nil
	}
	module, _, _ := strings.Cut(function, ".")
	err := diag.Errorf(diag.Pos{}, "'%s' is not available.", function)
	if file := apply.CustomModule(m.Files(), "_modules", module); file != "" {
		return err.WithHint("it is custom Python code (%s), which Slipway does not run", file)
	} else if nearest, found := diag.Nearest(function, slices.Sorted(maps.Keys(m.functions))); found {
		return err.WithHint("did you mean '%s'?", nearest)
	}
	return err.WithHint("sys.list_functions lists the functions that Slipway has")
}

func (m minion) Call(ctx context.Context, call salt.Call) (salt.Return, error) {
	if err := m.Knows(call.Function); err != nil {
		return salt.Return{}, err
	}
	if m.inPillar && strings.HasPrefix(call.Function, "state.") {
		return salt.Return{}, fmt.Errorf("%s cannot be called from a pillar file", call.Function)
	}
	defer m.host.forgetAfter(call.Function)
	return m.functions[call.Function](ctx, m, call)
}

// forgetAfter drops what a function may have made stale. The pillar depends on the grains.
func (h *host) forgetAfter(function string) {
	for _, prefix := range []string{"saltutil.refresh_", "saltutil.sync_", "saltutil.pillar_refresh", "grains.set", "grains.del", "grains.append", "grains.remove"} {
		if strings.HasPrefix(function, prefix) {
			h.grains.forget()
			h.pillar.forget()
		}
	}
}

func (m minion) Request(ctx context.Context, request *wire.Request) (*value.Dict, error) {
	if m.isPillarOwner {
		if r, err := m.host.route(); err != nil || !r.target.Local {
			return nil, errors.Join(err, diag.Errorf(diag.Pos{}, "a pillar file calls a function that Salt would run on the master").
				WithHint("Slipway runs nothing on the controller for a pillar; call the function from a state file"))
		}
	}
	return m.send(ctx, request)
}

func (m minion) send(ctx context.Context, request *wire.Request) (answer *value.Dict, err error) {
	r, err := m.host.route()
	if err == nil {
		answer, err = m.agents.Call(ctx, r.target, r.become, request)
	}
	if isLoss(err) && m.lost != nil {
		m.lost(noReturn{err})
	}
	return answer, err
}

// noReturn is why a host did not return.
type noReturn struct{ error }

func (e noReturn) Unwrap() error { return e.error }

func isLoss(err error) bool {
	_, unreachable := errors.AsType[*remote.UnreachableError](err)
	return unreachable || errors.Is(err, wire.ErrLost)
}

func (m minion) Peers(ctx context.Context, target value.Value, kind string) ([]salt.Minion, error) {
	expression, err := m.parseTarget(target, kind, "")
	if err != nil {
		return nil, err
	}
	candidates := make([]minion, len(m.hosts))
	for i, h := range m.hosts {
		if candidates[i] = (minion{session: m.session, host: h, inPillar: m.inPillar}); h == m.host {
			candidates[i].lost = m.lost
		}
	}
	var peers []salt.Minion
	for _, c := range m.pick(ctx, expression, candidates) {
		if isLoss(c.doubt) {
			m.Warn(fmt.Sprintf("%s is left out of '%s': %v", c.ID(), value.Str(target), c.doubt))
		} else if c.doubt != nil {
			return nil, fmt.Errorf("%s: %w", c.ID(), c.doubt)
		} else {
			peers = append(peers, c.minion)
		}
	}
	return peers, nil
}
