package run

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/control"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/ansible/vars"
	"github.com/slipway-project/slipway/internal/value"
)

// apply makes a host's result count: in its tally, its variables and its place in the play.
func (b *batch) apply(ctx context.Context, x *execution) {
	if ctx.Err() != nil {
		return
	}
	h, result := x.host, x.result
	sharers := []*host{h}
	if x.once {
		sharers = hostsWhere(b.hosts, func(h *host) bool { return h.presence != unreachable })
	}
	if role := x.task.Role; role != nil && (result.Status == event.OK || result.Status == event.Failed) {
		h.roleRan[role.Key] = true
	}
	b.count(ctx, x)
	b.listAddedHosts(x)
	if result.Status == event.OK {
		for _, item := range x.items {
			b.applyEffects(item, sharers)
			if result.Changed {
				b.notify(h, x.task, item.notify)
			}
		}
	}
	registered := x.projected
	if name := x.registerName(); name != "" {
		registered = value.DictOf(name, x.registered(x.data))
	}
	if registered != nil {
		for _, sharer := range sharers {
			b.Vars.SetVars(sharer.name, registered)
		}
	}
	if x.hasUnknown {
		b.applyUnknown(x, sharers)
	}
}

func (b *batch) count(ctx context.Context, x *execution) {
	h, result := x.host, x.result
	if result.Status == event.OK && x.task.IsInclude() {
		return // each file counts as it is included
	}
	switch tally := b.tally(h.name); {
	case result.Status == event.Skipped:
		tally.Skipped++
	case result.Status == event.OK || result.Ignored:
		tally.OK++
		if result.Ignored {
			tally.Ignored++
		}
		if result.Changed {
			tally.Changed++
		}
	case result.Status == event.Unreachable:
		tally.Unreachable++
		h.loseConnection(remainderIn(ctx))
		b.halted[h.name] = x.halted
	default:
		if rescued := h.fail(); !rescued {
			tally.Failed++
			return
		}
		tally.Rescued++
		b.Vars.SetVars(h.name, vars.Distrust(value.DictOf("ansible_failed_task", describe(x.task), "ansible_failed_result", x.data)))
	}
}

// describe returns a task as ansible_failed_task shows it.
func describe(task *playbook.Task) *value.Dict {
	fields := task.Source.Value.(*value.Dict).Copy()
	fields.Delete(value.Str(task.Action))
	when, tags := &value.List{}, &value.List{}
	for _, node := range task.When {
		when.Append(node.Value)
	}
	for _, node := range task.Tags {
		tags.Append(node.Value)
	}
	fields.Update(value.DictOf("name", task.WrittenName(), "action", task.Action, "args", task.Args, "when", when, "tags", tags, "uuid", task.ID()))
	return fields
}

func (b *batch) applyEffects(item *attempt, sharers []*host) {
	var owners []string
	for _, sharer := range sharers {
		owners = append(owners, sharer.name)
	}
	if item.effects.Stats != nil {
		b.addStats(item.effects.Stats, owners)
	}

	if item.factsFor != "" {
		owners = []string{item.factsFor}
	}
	for _, owner := range owners {
		if item.effects.Facts.Len() > 0 {
			b.stop(b.Vars.AddFacts(owner, item.effects.Facts))
		}
		if item.effects.SetVars.Len() > 0 {
			b.Vars.SetVars(owner, item.effects.SetVars)
		}
		if item.effects.IncludedVars.Len() > 0 {
			b.Vars.IncludeVars(owner, item.effects.IncludedVars)
		}
	}
}

func (b *batch) addStats(stats *control.Stats, owners []string) {
	if !stats.PerHost {
		owners = []string{"_run"}
	}
	for _, owner := range owners {
		figures := b.custom.GetDict(owner).Copy()
		for name, v := range stats.Data.All() {
			old, exists, _ := figures.Lookup(name)
			if exists && stats.Aggregate {
				v = aggregate(old, v)
			}
			figures.Set(name, v)
		}
		b.custom.Set(owner, figures)
	}
}

func aggregate(old, next value.Value) value.Value {
	if value.TypeName(old) != value.TypeName(next) {
		return old
	}
	if sum, err := value.Binary("+", old, next); err == nil {
		return sum
	}
	return vars.Merger(true).Combine(old, next)
}

func (x *execution) registerName() string {
	if setting := x.task.Setting("register"); setting != nil && !setting.IsDict() {
		return value.Str(setting.Value)
	}
	return ""
}

// registered returns a result as a variable holds it.
func (x *execution) registered(data *value.Dict) value.Value {
	if data.Has("invocation") && (!x.follows(rules.LeanLoopResults) || !x.keepsInvocation()) {
		data = data.Copy()
		data.Delete("invocation")
	}
	switch {
	case x.task.Loop != nil || data.Get("failed") == true || len(x.items) == 0:
	case x.task.Is("include_vars"):
		return data // the variables that it loaded are the operator's, and are rendered when they are used
	case x.task.Is("set_fact") && !slices.Contains(slices.Collect(maps.Values(x.items[0].tainted)), true):
		return templar.Final{Value: data}
	}
	return templar.Untrusted{Value: data}
}

// withoutInternalKeys drops what Ansible reserves for itself from a host's result.
func withoutInternalKeys(data *value.Dict) *value.Dict {
	for _, name := range data.Names() {
		if strings.HasPrefix(name, "_ansible_") || name == "failed_when_result" {
			data.Delete(name)
		}
	}
	return data
}
