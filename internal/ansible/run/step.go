package run

import (
	"cmp"
	"context"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
)

// This file makes an engine.Step of an attempt, and takes the engine's outcome back.

// readTraits returns what the engine may assume about this use of the module.
func (a *attempt) readTraits() trait.Set {
	traits := a.module.TraitsFor(a.args)
	switch {
	case a.module.File != "" || traits.Has(trait.Computed):
		return traits
	case a.check:
		return traits | trait.Probe
	case a.keywords.Number("async", 0) > 0:
		return traits & trait.Gentle // it starts another job each time
	}
	return traits
}

func (a *attempt) step(number int) *engine.Step {
	x := a.x
	step := &engine.Step{
		Try: record.Try{Place: a.place, Number: number}, Name: x.started.Label, Pos: x.task.Pos, Traits: a.traits,
		Memory: a.memory, CallsAPI: a.module.CallsAPI,
		IsSecret: a.noLog, HidesDiff: a.hidesDiff, ShowsOutput: a.module.File == "" && !a.traits.Has(trait.Gentle),
		IsCleanup: x.host.failure == pastRescue, IsDue: x.host.inHandlers && x.host.notifiedSinceResume,
	}
	if x.Journal == nil || a.traits.Has(trait.Computed) {
		return step
	}
	step.Inputs, step.IsShared = a.inputs(), x.once || choosesAmongHosts(x.task)
	if a.route != nil {
		step.Route = a.route.Route
	}
	if a.loopVars != nil && !a.noLog && x.task.Setting("loop_control") == nil {
		step.Name += " (item=" + value.Str(a.label) + ")"
	}
	if a.module.File == "" { // the files that any other module sends are its code
		step.Preview = func(ctx context.Context) { a.newQuietCall().perform(ctx, 0) }
	}
	return step
}

// tryOnce makes one try within a time limit, unless the record says that it has been made.
func (a *attempt) tryOnce(ctx context.Context, seconds float64, number int) {
	perform := func(ctx context.Context) engine.Result {
		a.try = a.performLive(ctx, seconds)
		return engine.Result{Value: a.stored(), Changed: value.Truthy(a.data.Get("changed")), StopsHost: a.stopsHost()}
	}
	var outcome engine.Outcome
	if a.member != nil {
		outcome = a.member.Do(ctx, perform)
	} else {
		outcome = a.x.Journal.Do(ctx, a.step(number), perform)
	}
	a.unknown = outcome.Unknown
	a.replayed, a.inFlight, a.changedBefore = outcome.IsOld, outcome.IsInFlight, outcome.ChangedBefore
	switch outcome.Source {
	case engine.Replayed:
		a.try = restoreTry(outcome.Value)
	case engine.Halted:
		a.halt()
	case engine.Assumed:
		a.try = try{data: value.DictOf("changed", true, "failed", false, "rc", 0, "msg", engine.AssumedMessage), isFinal: true}
		a.worked = !outcome.IsOld
	case engine.Performed:
	}
}

func (a *attempt) performLive(ctx context.Context, seconds float64) (made try) {
	x, c := a.x, a.newCall()
	if a.traits.Has(trait.Computed) {
		return c.perform(ctx, seconds)
	}
	defer func() {
		if !a.hasOnlyLooked(made) {
			x.Reach.Hosts.VoidEarly()
		}
	}()
	a.worked = true
	if x.Journal.IsResumed() {
		x.emit(event.Working{Host: x.host.name, Task: x.started})
	}
	if a.member != nil {
		c.hasConnected = true
		return c.tryOf(hostsAnswer(a.member.Answer()))
	}
	if err := a.awaitTurn(ctx); err != nil {
		return c.tryOf(nil, &connectionError{err})
	}
	return c.perform(a.withEarlyAnswers(ctx), seconds)
}

// awaitTurn holds back work that could take a service down, or crowd a delegate, until the pace allows it.
func (a *attempt) awaitTurn(ctx context.Context) error {
	turn, isDelegated := a.x.turn, a.delegateTo != "" && a.delegateTo != a.x.host.name
	if turn == nil || turn.HasSlot() || a.x.Journal.Plan() != nil || (a.traits.Has(trait.Gentle) && !isDelegated) {
		return nil
	}
	// All hosts may connect meanwhile. An action that does more than send its request may not need the agent at all.
	m := a.module
	if !isDelegated && (m.Run == nil || m.Async || a.traits.Has(trait.Batchable)) {
		if c, err := a.findRoute(); err == nil { // the call reports it
			if err := a.x.Reach.Hosts.Connect(ctx, c.Route); err != nil {
				return err
			}
		}
	}
	return turn.Take(ctx)
}

// halt takes the host out of a review.
func (a *attempt) halt() {
	a.try = try{data: value.DictOf("unreachable", true), isFinal: true}
	a.ignoreUnreachable, a.x.halted = false, true
}

func (a *attempt) inputs() map[string]string {
	inputs := make(map[string]string, a.args.Len()+4)
	for name, v := range a.args.All() {
		if name == module.RawParams {
			name = "the command"
		}
		inputs[value.Str(name)] = a.x.digest(v)
	}
	inputs["the module"] = a.module.Name
	if a.check {
		inputs["check mode"] = "on"
	}
	if a.module.Name == "pause" {
		return inputs
	}
	if c, err := a.findRoute(); err == nil { // the action reports it
		inputs["the address"] = c.Target.Address
		if c.Become != (remote.Become{}) {
			inputs["become"] = cmp.Or(c.Become.User, "root")
		}
		if c.env != nil {
			inputs["the environment"] = engine.Digest(c.env)
		}
	}
	return inputs
}

// digest leaves out the value of omit, which each run chooses anew.
func (r *Runner) digest(v value.Value) string {
	text, isText := value.AsString(v)
	if !isText {
		text = value.Repr(v)
	}
	return engine.Digest(isText, strings.ReplaceAll(text, r.Engine.Omit, "\x00omit"))
}
