package run

import (
	"cmp"
	"context"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/control"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
)

// This file answers an attempt from the record, or records it. Actions that only compute are not
// recorded: a resumed run computes them again, with the variables as they are by then.

// performOnce is perform, unless the record says that it has been done.
func (a *attempt) performOnce(ctx context.Context, seconds float64, try int) (ended bool) {
	journal := a.x.Journal
	if journal == nil || a.module.TraitsFor(a.args).Has(trait.Computed) {
		return a.perform(ctx, seconds)
	}
	work, verdict, outcome := a.announce(ctx, try)
	switch a.replayed = verdict == record.Replay; verdict {
	case record.Replay:
		return a.restore(outcome)
	case record.Halt:
		a.halt()
		return true
	case record.Assume:
		a.data = value.DictOf("changed", true, "failed", false, "rc", 0, "msg", "It was in flight when the run stopped, and is taken as finished.")
		a.worked, ended = true, true
	case record.Perform, record.Repeat:
		ended = a.performLive(ctx, seconds, work)
	}
	a.inDoubt = ctx.Err() != nil || remote.IsInDoubt(a.mistake) || (verdict == record.Repeat && a.status() == event.Unreachable)
	if a.inDoubt && (ctx.Err() != nil || a.stopsHost()) {
		return ended
	}
	// The try that was cut short may have made the change, and its handlers must not be lost.
	if verdict == record.Repeat && !a.check && a.status() == event.OK && !a.onlyReads() {
		a.data.Set("changed", true)
	}
	a.memory.Keep()
	journal.Finish(work, a.outcome(ended), value.Truthy(a.data.Get("changed")))
	return ended
}

func (a *attempt) announce(ctx context.Context, try int) (*record.Work, record.Verdict, *value.Dict) {
	if a.ticket != nil {
		return a.ticket.work, record.Perform, nil
	}
	work := a.work(try)
	verdict, outcome := a.x.Journal.Begin(work, func(parcel *record.Parcel) {
		unsent := *a
		unsent.parcel, unsent.connection = parcel, a.route
		unsent.perform(ctx, 0)
	})
	return work, verdict, outcome
}

// halt takes the host out of a rehearsal.
func (a *attempt) halt() {
	a.data, a.ignoreUnreachable, a.x.halted = value.DictOf("unreachable", true), false, true
}

func (a *attempt) performLive(ctx context.Context, seconds float64, work *record.Work) (ended bool) {
	if a.worked = true; a.x.Journal.IsResumed() {
		a.x.emit(event.Working{Host: a.x.host.name, Task: a.x.started})
	}
	if a.module.File != "" {
		return a.perform(ctx, seconds) // the files that it sends are its code
	}
	a.parcel = &record.Parcel{}
	ended = a.perform(ctx, seconds)
	work.Files = a.parcel.Digest()
	return ended
}

// outcome is all that perform leaves behind, for an action that does more than compute.
func (a *attempt) outcome(ended bool) *value.Dict {
	outcome := value.DictOf("data", a.data)
	for name, isSet := range map[string]bool{
		"ended": ended, "unworkable": a.unworkable, "quiet": a.effects.Quiet, "aborted": a.effects.Aborted, "connected": a.connection != nil,
	} {
		if isSet {
			outcome.Set(name, true)
		}
	}
	return outcome
}

func (a *attempt) restore(outcome *value.Dict) (ended bool) {
	a.data, a.unworkable, a.mistake = outcome.GetDict("data"), outcome.Has("unworkable"), nil
	if a.effects = (control.Effects{Quiet: outcome.Has("quiet"), Aborted: outcome.Has("aborted")}); outcome.Has("connected") {
		a.connection = a.route
	}
	return outcome.Has("ended")
}

func (a *attempt) work(try int) *record.Work {
	x := a.x
	w := &record.Work{
		Try: record.Try{Place: a.place, Number: try}, Name: x.started.Label, Pos: x.task.Pos, Inputs: a.inputs(),
		IsIdempotent: a.isIdempotent(), IsShared: x.once, IsStale: x.host.inHandlers && x.host.changedSinceResume,
	}
	if a.loopVars != nil && !a.noLog && x.task.Setting("loop_control") == nil {
		w.Name += " (item=" + value.Str(a.label) + ")"
	}
	return w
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
		inputs["the address"] = c.target.Address
		if c.become != (remote.Become{}) {
			inputs["become"] = cmp.Or(c.become.User, "root")
		}
		if c.env != nil {
			inputs["the environment"] = record.Digest(c.env)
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
	return record.Digest(isText, strings.ReplaceAll(text, r.Engine.Omit, "\x00omit"))
}

func (a *attempt) onlyReads() bool {
	switch name := a.module.Name; name {
	case "stat", "setup", "slurp", "find", "getent", "ping", "pause", "wait_for", "wait_for_connection", "async_status":
		return true
	case "uri":
		method := strings.ToUpper(a.args.GetString("method"))
		return !a.args.Has("dest") && (method == "" || method == "GET" || method == "HEAD")
	default:
		return strings.HasSuffix(name, "_facts") || strings.HasSuffix(name, "_info")
	}
}

// isIdempotent reports whether doing the task twice is known to be as good as doing it once.
func (a *attempt) isIdempotent() bool {
	m, state := a.module, a.args.GetString("state")
	switch {
	case a.onlyReads() || a.check:
		return true
	case m.File != "" || a.x.task.Setting("async") != nil || state == "restarted" || state == "reloaded" || state == "rebooted":
		return false
	}
	switch m.Name {
	case "command", "shell", "script", "expect":
		return a.isGuarded()
	case "raw", "uri", "reboot", "replace":
		return false
	case "lineinfile":
		return !a.args.Has("backrefs")
	}
	// A cloud's modules may make a second resource before the first can be seen.
	return m.CheckMode && !strings.HasSuffix(m.Name, "_exec") && !strings.Contains(m.Collection, "aws")
}

// isGuarded reports whether creates or removes names a path. An empty one guards nothing.
func (a *attempt) isGuarded() bool {
	return value.Truthy(a.args.Get("creates")) || value.Truthy(a.args.Get("removes"))
}

// concealArgs keeps the secrets among the arguments from being shown, here or by another task.
func (a *attempt) concealArgs() {
	for name, v := range a.args.All() {
		option := a.module.Option(value.Str(name))
		isFree := option == nil || (option.Choices == nil && option.Type != module.Path)
		isComputed := !value.Equal(v, a.x.task.Args.Get(value.Str(name))) || value.IsTemplate(a.x.task.Args.Get(value.Str(name)))
		if (option != nil && option.Secret) || (a.noLog && isFree && (isComputed || a.module.AnyOptions)) {
			a.x.Journal.Conceal(v)
		}
	}
}

func (a *attempt) concealResult() {
	if a.noLog || (a.module != nil && a.module.Name == "pause" && a.data.Get("echo") == false) {
		for _, key := range []string{"stdout", "content", "json", "user_input"} {
			a.x.Journal.Conceal(a.data.Get(key))
		}
	}
}
