package run

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// This file sends the items of a loop that cannot see each other's results to the host together.
// They still run one after another there. Each is worked out ahead of its turn, up to its request;
// one for which that could make a difference is thrown away, and takes the ordinary way.

// A convoy holds at most so many items, and stops taking more at so many bytes of files.
const (
	convoyItems = 1024
	convoyBytes = 1 << 20
)

var errBoarded = errors.New("the request waits for its convoy")

// ticket is an item's place in a convoy.
type ticket struct {
	request *wire.Request
	// work is what the journal has been told.
	work *record.Work
	// result and err are the answer, once hasArrived is set.
	hasArrived bool
	result     *value.Dict
	err        error
}

// endsWithOneRequest lists modules whose action returns its only request's result as it is, and whose
// results set no facts.
func endsWithOneRequest(name string) bool {
	switch name {
	case "command", "shell", "script", "file", "stat", "copy", "template", "lineinfile", "blockinfile", "replace", "ini_file",
		"slurp", "find", "ping", "sysctl", "modprobe", "authorized_key", "cron", "systemd", "systemd_service", "get_url":
		return true
	}
	return false
}

func (x *execution) mayTravelTogether(l *loop) bool {
	m := x.task.Module
	return len(l.items) > 1 && m != nil && m.File == "" && endsWithOneRequest(m.Name) && l.pause == 0 && l.breakWhen == nil &&
		len(x.task.List("until")) == 0 && (x.Journal == nil || (!x.Journal.IsResumed() && !x.Journal.IsRehearsal()))
}

// gather works out the items from the first on, as far as they can go in one convoy.
func (x *execution) gather(ctx context.Context, l *loop, first int) (convoy []*attempt, isLast bool) {
	var lead *attempt
	var size int64
	var written []string
	for i := first; i < len(l.items) && len(convoy) < convoyItems && size < convoyBytes && ctx.Err() == nil; i++ {
		item := x.newItem(l, i)
		if !item.board(ctx, l) {
			return convoy, true
		}
		if item.ticket != nil {
			if lead == nil {
				lead = item
			}
			if item.route.target != lead.route.target || item.route.become != lead.route.become || item.readsAnyOf(written) {
				break
			}
			written = append(written, item.args.GetString("dest"))
			for _, file := range item.ticket.request.Files {
				size += file.Size
			}
		}
		convoy = append(convoy, item)
	}
	return convoy, false
}

// readsAnyOf is for a host that turns out to be the controller itself.
func (a *attempt) readsAnyOf(written []string) bool {
	if len(a.ticket.request.Files) == 0 {
		return false
	}
	src := a.ticket.request.Args.GetString("src") // as the action has found it
	return filepath.IsAbs(src) && slices.ContainsFunc(written, func(dest string) bool {
		return dest != "" && (strings.HasPrefix(src, dest) || strings.HasPrefix(dest, src))
	})
}

// board works the item out until it is skipped or has a ticket, and reports whether that can stand.
func (a *attempt) board(ctx context.Context, l *loop) bool {
	x := a.x
	x.lookahead = &templar.Lookahead{Unknown: x.registerName()}
	defer func() { x.lookahead.IsOver, x.lookahead = true, nil }()
	a.begin()
	a.foreseeVerdict(l)
	unmet, err := firstFalse(a.scope, x.task.When)
	if unmet != nil && err == nil {
		a.skip(unmet)
		return !x.lookahead.IsSpoilt
	}
	// An item that is expected to cut the connection must leave the next to a new one.
	if err != nil || a.ignoreUnreachable || a.prepare() != nil {
		return false
	}
	k := a.keywords
	if k.number("retries", 0) > 0 || k.number("async", 0) > 0 || k.number("timeout", float64(x.Config.Int("TASK_TIMEOUT"))) > 0 {
		return false
	}
	k.number("delay", 0) // a mistake in it keeps the item from running
	// After a crash, all that was sent is in doubt. That must be no loss.
	if c, err := a.findRoute(); err != nil || c.target.Local || (x.Journal != nil && !a.isIdempotent()) {
		return false
	}
	a.ticket, a.callArgs = &ticket{}, a.args.Copy()
	_, err = a.invoke(ctx)
	return errors.Is(err, errBoarded) && !x.lookahead.IsSpoilt
}

// foreseeVerdict looks at what is evaluated after the item, by when the host may have gone on to the next.
func (a *attempt) foreseeVerdict(l *loop) {
	scope := a.x.scopeWith(a.loopVars)
	for _, condition := range slices.Concat(a.x.task.List("changed_when"), a.x.task.List("failed_when")) {
		scope.ForeseeCondition(condition.Value, condition.Pos)
	}
	if l.label != nil {
		scope.Foresee(l.label.Value)
	}
}

// travel runs the convoy's items, and hands each to finish in its turn, until that says to stop.
// It returns how many it handed over. The others have not run, or finish has stopped the loop.
func (x *execution) travel(ctx context.Context, convoy []*attempt, finish func(*attempt) (goOn bool)) (finished int) {
	riders := slices.DeleteFunc(slices.Clone(convoy), func(item *attempt) bool { return item.ticket == nil })
	goOn := true
	finishArrived := func() {
		for ; goOn && finished < len(convoy) && (convoy[finished].ticket == nil || convoy[finished].ticket.hasArrived); finished++ {
			item := convoy[finished]
			if x.memory = item.memory; item.ticket != nil {
				item.conclude(item.retry(ctx))
			}
			if goOn = finish(item); finished+1 < len(convoy) {
				convoy[finished+1].began = time.Now()
			}
		}
	}
	if finishArrived(); len(riders) == 0 {
		return finished
	}
	requests := make([]*wire.Request, len(riders))
	for i, item := range riders {
		if requests[i] = item.ticket.request; x.Journal != nil {
			item.ticket.work = item.work(1)
			x.Journal.Begin(item.ticket.work, nil)
		}
	}
	route := riders[0].route
	x.releaseAccount(route, requests[0])
	err := x.Hosts.CallEach(ctx, route.target, route.become, requests, func(result *value.Dict) {
		riders[0].ticket.hasArrived, riders[0].ticket.result, riders = true, result, riders[1:]
		finishArrived()
	})
	for i, item := range riders {
		switch {
		case i == 0 || remote.IsInDoubt(err):
			item.ticket.hasArrived, item.ticket.err = true, err
		case x.Journal != nil && ctx.Err() == nil:
			x.Journal.CleanedUp(item.place) // it is not in flight after all
		}
	}
	finishArrived()
	return finished
}

// claim stands for the action, which has run already.
func (a *attempt) claim() (*value.Dict, error) {
	t := a.ticket
	a.ticket = nil
	if err := a.parcel.Inspect(t.request); err != nil || t.err != nil {
		return nil, &connectionError{errors.Join(err, t.err)}
	}
	return withoutInternalKeys(t.result), nil
}
