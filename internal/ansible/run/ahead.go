package run

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/wire"
)

// This file sends the items of a loop that cannot see each other's results to the host together.
// They still run one after another there. Each is worked out ahead of its turn, up to its request;
// one for which that could make a difference is thrown away, and takes the ordinary way.

// itemGroup is some items of a loop that have been worked out ahead. Each is either skipped or in the batch.
type itemGroup struct {
	items []*attempt
	batch *engine.Batch
	// isLast is set if the items after these must go one at a time.
	isLast bool
}

func (x *execution) mayTravelTogether(l *loop) bool {
	return len(l.items) > 1 && x.task.Module != nil && l.pause == 0 && l.breakWhen == nil && len(x.task.List("until")) == 0 &&
		x.task.Module.MayHave(trait.Batchable) && !x.readsTaskVariable() && x.Journal.IsNew(x.host.place)
}

// workAhead works out the items from the first on, as far as they can go in one batch.
func (x *execution) workAhead(ctx context.Context, l *loop, first int) itemGroup {
	group := itemGroup{batch: x.Journal.NewBatch()}
	var written []string
	for i := first; i < len(l.items) && ctx.Err() == nil; i++ {
		item := x.newItem(l, i)
		captured, stands := item.workAhead(ctx, l)
		if !stands {
			group.isLast = true
			break
		}
		if captured.Request != nil {
			if readsAnyOf(captured.Request, written) {
				break
			}
			if item.member = group.batch.Add(item.step(1), captured); item.member == nil {
				break
			}
			written = append(written, item.args.GetString("dest"))
			x.announce(item.route)
		}
		group.items = append(group.items, item)
	}
	return group
}

// readsAnyOf is for a host that turns out to be the controller itself.
func readsAnyOf(request *wire.Request, written []string) bool {
	src := request.Args.GetString("src") // as the action has found it
	return len(request.Files) > 0 && filepath.IsAbs(src) && slices.ContainsFunc(written, func(dest string) bool {
		return dest != "" && (strings.HasPrefix(src, dest) || strings.HasPrefix(dest, src))
	})
}

// workAhead works the item out until it is skipped or has made its request, and reports whether that can stand.
func (a *attempt) workAhead(ctx context.Context, l *loop) (captured engine.Captured, stands bool) {
	x := a.x
	x.lookahead = &templar.Lookahead{Unknown: x.unknownNames()}
	defer func() { x.lookahead.IsOver, x.lookahead = true, nil }()
	a.begin()
	a.foreseeVerdict(l)
	if a.checkDelegate() != nil {
		return captured, false
	}
	unmet, err := a.unmetCondition()
	if unmet != nil && err == nil {
		a.skip(unmet)
		return captured, !x.lookahead.IsSpoilt
	}
	// An item that is expected to cut the connection must leave the next to a new one.
	if err != nil || a.ignoreUnreachable || a.prepare() != nil || !a.traits.Has(trait.Batchable) {
		return captured, false
	}
	k := a.keywords
	if k.Number("retries", 0) > 0 || k.Number("timeout", float64(x.Config.Int("TASK_TIMEOUT"))) > 0 {
		return captured, false
	}
	k.Number("delay", 0) // a mistake in it keeps the item from running
	if way, err := a.findRoute(); err != nil || (!way.TakesBatches() && !x.isGlimpse) {
		return captured, false
	}
	captured = engine.Capture(ctx, func(ctx context.Context) { _, err = a.newQuietCall().invoke(ctx) })
	return captured, errors.Is(err, engine.ErrCaptured) && !x.lookahead.IsSpoilt
}

// foreseeVerdict looks at what is evaluated after the item, by when the host may have gone on to the next.
func (a *attempt) foreseeVerdict(l *loop) {
	scope := a.x.scopeWith(a.loopVars)
	for _, condition := range slices.Concat(a.x.task.List("changed_when"), a.x.task.List("failed_when")) {
		scope.ForeseeCondition(condition.Value, condition.Pos)
	}
	if l != nil && l.label != nil {
		scope.Foresee(l.label.Value)
	}
}

// sendTogether runs a group's items, and hands each to finish in its turn, until that says to stop.
// It returns how many it handed over. The others have not run, or finish has stopped the loop.
func (x *execution) sendTogether(ctx context.Context, group itemGroup, finish func(*attempt) (goOn bool)) (finished int) {
	goOn := true
	finishArrived := func() {
		for ; goOn && finished < len(group.items); finished++ {
			item := group.items[finished]
			if item.member != nil && !item.member.HasArrived() {
				return
			}
			x.memory, x.notices = item.memory, &item.notices
			if item.member != nil {
				item.conclude(item.retry(ctx))
			}
			goOn = finish(item)
			if finished+1 < len(group.items) {
				group.items[finished+1].began = time.Now()
			}
		}
	}
	finishArrived()
	if finished == len(group.items) || !goOn {
		return finished
	}
	if err := group.items[finished].awaitTurn(ctx); err != nil {
		group.batch.Abandon(err)
		finishArrived()
	} else {
		x.Reach.Hosts.Send(group.items[finished].withEarlyAnswers(ctx), group.batch, finishArrived)
	}
	return finished
}
