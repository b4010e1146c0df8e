package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/shadow"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// This file has what a task does differently in a plan. One whose result cannot be known counts as skipped.

func (d *dispatch) planTask() engine.PlanTask {
	return engine.PlanTask{Name: d.started.Label, Pos: d.task.Pos, IsSecret: d.started.NoLog}
}

// callsAPI reports whether the module changes something that has no shadow, and so is planned in check mode.
func (a *attempt) callsAPI() bool {
	return a.module.PluginName == "" && (a.module.CallsAPI || slices.Contains([]string{"k8s", "helm"}, a.module.Group))
}

// standIn answers for the modules that would leave the shadow, or wait in it. Its result is nil for the others.
func (c *call) standIn(ctx context.Context) (*value.Dict, error) {
	m := c.module
	switch {
	case m.PluginName != "":
		return nil, engine.Lack(ctx, "its action plugin may do anything on the controller")
	case c.keywords.Number("async", 0) > 0 && c.keywords.Number("poll", 1) == 0:
		return nil, engine.Lack(ctx, "it goes on in the background")
	case m.File != "":
		return nil, nil
	}
	switch m.Name {
	case "fetch", "synchronize":
		return nil, engine.Lack(ctx, "it copies files between machines by itself")
	case "reboot":
		_, err := c.Call(ctx, &wire.Request{Op: shadow.OpReboot})
		return value.DictOf("changed", true, "elapsed", 0, "rebooted", true), err
	case "pause":
		if !c.args.Has("seconds") && !c.args.Has("minutes") {
			return nil, engine.Lack(ctx, "it waits for an answer")
		}
		return value.DictOf("changed", false, "rc", 0, "user_input", ""), nil
	case "wait_for", "wait_for_connection":
		c.args.Set("delay", 0)
		if m.Name == "wait_for" {
			c.args.Set("timeout", 1)
		}
	}
	return nil, nil
}

// judgeInPlan finds out whether the attempt's result is only the shadow's.
func (a *attempt) judgeInPlan() {
	x, plan := a.x, a.x.Journal.Plan()
	if plan == nil || a.data == nil || a.isUnknown {
		return
	}
	status := a.status()
	switch reason := engine.WhyUnknown(a.mistake); {
	case a.unknown != "":
	case reason != "":
		a.unknown = reason
	case status == event.Failed && a.module != nil && a.module.Name == "wait_for":
		a.unknown = engine.WaitsInVain
	case status == event.Failed && !a.ignoreErrors:
		a.unknown = plan.Excuse(x.host.name, x.planTask(), a.data.GetString("msg")+" "+a.data.GetString("stderr"))
	case a.isPlannedByCheck && status == event.Skipped:
		a.unknown = "it calls an API, and has no check mode"
	case a.isPlannedByCheck && value.Truthy(a.data.Get("changed")):
		plan.NoteCall(x.host.name, x.planTask(), a.module.Name)
	}
	if a.unknown == "" || status == event.Unreachable {
		return
	}
	plan.NoteUnknown(x.host.name, x.planTask(), a.unknown)
	a.try = try{data: value.DictOf("changed", false, "skipped", true, "skip_reason", "Unknown in a plan: "+a.unknown), isFinal: true}
	a.isUnknown, x.hasUnknown = true, true
}

// applyUnknown sees to it that whatever rests on an unknown task is unknown too.
func (b *batch) applyUnknown(x *execution, sharers []*host) {
	unknown := templar.Unknown(fmt.Sprintf("it uses the result of '%s'", x.started.Label))
	variables := &value.Dict{}
	if name := x.registerName(); name != "" {
		variables.Set(name, unknown)
	}
	for _, entry := range x.projections() {
		variables.Set(entry.Name(), unknown)
	}
	if x.task.Is("set_fact") {
		for _, name := range x.task.Args.Names() {
			if name != "cacheable" && name != module.RawParams {
				variables.Set(name, unknown)
			}
		}
	}
	for _, sharer := range sharers {
		b.Vars.SetVars(sharer.name, variables)
	}
	for _, item := range x.items {
		if !item.isUnknown {
			continue
		}
		for _, topic := range item.keywords.List("notify") {
			for _, handler := range b.handlersFor(value.Str(topic)) {
				task := engine.PlanTask{Name: handler.Label(b.handlerName(handler)), Pos: handler.Pos}
				b.Journal.Plan().NoteUnknown(x.host.name, task, fmt.Sprintf("'%s' may notify it", x.started.Label))
			}
		}
	}
}
