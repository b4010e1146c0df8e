package run

import (
	"context"

	"github.com/slipway-project/slipway/internal/ansible/debugger"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/keyword"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/value"
)

// debugged stops at the debugger's prompt for as long as the result asks for that, and returns the execution that counts.
func (b *batch) debugged(ctx context.Context, x *execution) *execution {
	original, vars := x.dispatch, &value.Dict{}
	for ctx.Err() == nil && b.fault == nil && b.needsDebugger(x) {
		changed := *x.task
		changed.Args = x.task.Args.Copy()
		session := debugger.Session{
			Terminal: b.Terminal, Host: x.host.name, Label: x.started.Label, Action: x.task.Action,
			Scope: x.scopeWith(nil), Result: x.result.Data, Args: changed.Args, Vars: vars,
		}
		redo, err := session.Run(ctx)
		if b.stop(err); !redo {
			break
		}
		again := *original
		again.task, again.upcoming = &changed, func() []*playbook.Task { return nil }
		b.visit(original, []*host{x.host}) // the record keeps each run apart
		x = &execution{Runner: b.Runner, dispatch: &again, host: x.host, playVars: b.playVars, learnt: vars.Copy()}
		x.emit = func(e event.Event) { b.emit(e) }
		x.run(ctx)
	}
	return x
}

func (b *batch) needsDebugger(x *execution) bool {
	isDefault := b.plan.debugs || b.Config.Bool("ENABLE_TASK_DEBUGGER")
	if (x.task.Setting("debugger") == nil && !isDefault) || x.view == nil || x.halted || x.result.IsReplayed || b.Journal.IsReview() {
		return false
	}
	status := x.result.Status
	hasFailed := status == event.Failed && (!x.result.Ignored || !b.Config.Bool("TASK_DEBUGGER_IGNORE_ERRORS"))
	k := keyword.Reader{Frame: x.task.Frame, Scope: x.scopeWith(nil)}
	switch k.Text("debugger", "") {
	case "always":
		return true
	case "never":
		return false
	case "on_failed":
		return hasFailed || (isDefault && status == event.Unreachable)
	case "on_unreachable":
		return status == event.Unreachable || (isDefault && hasFailed)
	case "on_skipped":
		if status == event.Skipped {
			return true
		}
	}
	return isDefault && (hasFailed || status == event.Unreachable)
}
