package run

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/ansible/vars"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/value"
)

const (
	censoredNotice = "the output has been hidden due to the fact that 'no_log: true' was specified for this result"
	censoredLabel  = "(censored due to no_log)"
)

// execution is one task on one host, with all the items of its loop. It changes no host's
// variables: the batch applies its result.
type execution struct {
	*Runner
	*dispatch
	host     *host
	playVars *vars.Play
	emit     func(event.Event)

	// turn is the host's place in the queue for disruptive work. It is nil if forks sets the pace.
	turn *engine.Turn

	view *vars.View
	// learnt is what earlier items and attempts have set, which later ones see.
	learnt *value.Dict
	// projected is what a register that is a mapping sets.
	projected *value.Dict
	items     []*attempt
	data      *value.Dict
	result    *event.Result

	// memory and notices are those of the attempt in hand.
	memory  *engine.Memory
	notices *templar.Notices
	// lookahead is set while an item is worked out ahead of its turn.
	lookahead *templar.Lookahead
	glimpse
	// catchingUp is set if a resumed run had been past this task, and halted if a review stops at it.
	catchingUp, halted bool
	// worked, replayed and inFlight are set if they are for any attempt.
	worked, replayed, inFlight bool
	// hasUnknown is set if a plan cannot know the result of some attempt.
	hasUnknown bool
}

func (x *execution) run(ctx context.Context) {
	whole := x.newAttempt(nil, x.host.place)
	x.catchingUp = x.Journal.IsCatchingUp(x.host.place)
	if x.turn != nil {
		defer x.turn.End()
	}
	defer func() {
		if fault := recover(); fault != nil {
			whole.failWith(fmt.Errorf("internal error in Slipway, please report it: %v\n%s", fault, debug.Stack()))
		}
		if len(x.items) == 0 {
			whole.judgeInPlan()
		}
		if len(x.projections()) > 0 && x.view != nil && ctx.Err() == nil && !x.hasUnknown {
			x.project(whole)
		}
		if x.Journal.HaltsAt(x.host.place) {
			whole.halt()
		}
		whole.worked, whole.replayed = whole.worked || x.worked, whole.replayed || x.replayed
		x.data, x.result = whole.data, whole.report()
		x.result.IsLoop = x.task.Loop != nil && len(x.items) > 0
		if ctx.Err() != nil {
			return
		}
		if !x.result.IsLoop {
			whole.settle()
		} else if x.result.Status == event.Failed || x.result.Status == event.Unreachable {
			x.forgetLoop()
		}
		x.emit(x.result)
	}()
	var err error
	if x.view, err = x.playVars.TaskView(x.host.name, x.task); ctx.Err() != nil || err != nil {
		whole.failWith(cmp.Or(err, ctx.Err()))
		return
	}
	x.emit(event.HostStarted{Host: x.host.name, Task: x.started})
	if x.task.Loop != nil {
		x.loop(ctx, whole)
		return
	}
	x.items = []*attempt{whole}
	whole.run(ctx)
}

// scopeWith returns a fresh scope in which the loop's variables hide all others.
func (x *execution) scopeWith(loopVars *value.Dict) *templar.Scope {
	all := withDefaults{x.varsWith(x.view, loopVars), x.connectionDefaults(x.host.name, x.task.Frame)}
	return x.Engine.Scope(all).Remembering(x.memory).Watched(x.lookahead).Hushed(x.started.NoLog).Noting(x.notices)
}

func (x *execution) varsWith(view templar.Vars, loopVars *value.Dict) templar.Vars {
	for _, layer := range []*value.Dict{x.learnt, loopVars} {
		if layer.Len() > 0 {
			view = templar.Overlay(view, layer)
		}
	}
	return view
}

func (x *execution) learn(more *value.Dict) { x.learnt = vars.Merger(false).Merge(x.learnt, more) }

func (x *execution) learnResult(data *value.Dict) {
	if x.readsTaskVariable() {
		// Conditions can read these two even if they are empty, although the result that is registered then lacks them.
		latest := value.DictOf("warnings", value.NewList(), "deprecations", value.NewList())
		latest.Update(data)
		x.learnTask(latest, x.loopSoFar(data))
	}
	if name := x.registerName(); name != "" {
		x.learn(value.DictOf(name, x.registered(data.Copy())))
	}
}

// withDefaults adds variables that rank below all others.
type withDefaults struct {
	templar.Vars
	find func(name string) (value.Value, bool)
}

func (w withDefaults) Raw(name string) (value.Value, bool, error) {
	v, found, err := w.Vars.Raw(name)
	if !found && err == nil {
		v, found, err = underOtherName(w.Vars, name)
	}
	if !found && err == nil {
		v, found = w.find(name)
	}
	return v, found, err
}
