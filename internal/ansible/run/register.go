package run

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// This file has register as a mapping of names to expressions, called projections, and the variable _task that they read.

const taskVariable = "_task"

// projections returns the entries of the task's register, if that is a mapping.
func (x *execution) projections() []yaml.Entry {
	if setting := x.task.Setting("register"); setting != nil {
		return setting.Entries
	}
	return nil
}

// readsTaskVariable reports whether anything in the task may look at _task.
func (x *execution) readsTaskVariable() bool {
	if !x.follows(rules.RegisterProjections) {
		return false
	}
	conditions := slices.Concat(x.task.When, x.task.List("changed_when"), x.task.List("failed_when"), x.task.List("until"))
	if control := x.task.Setting("loop_control"); control != nil {
		conditions = append(conditions, playbook.AsList(control.Get("break_when"))...)
	}
	return len(x.projections()) > 0 || slices.ContainsFunc(conditions, func(condition *yaml.Node) bool {
		return strings.Contains(value.Str(condition.Value), taskVariable)
	})
}

// learnTask sets _task to the latest result, and each projection to its expression, which is evaluated only if it is used.
func (x *execution) learnTask(latest, whole *value.Dict) {
	task := value.DictOf("result", latest.Copy(), "polymorphic_result", whole.Copy())
	if x.task.Loop != nil {
		task.Set("loop_result", whole.Copy())
	}
	learnt := value.DictOf(taskVariable, templar.Untrusted{Value: task})
	for _, entry := range x.projections() {
		learnt.Set(entry.Name(), &value.Template{Source: "{{ " + value.Str(entry.Value.Value) + " }}", Pos: entry.Value.Pos})
	}
	x.learn(learnt)
}

// loopSoFar sums up the items that have run, with the one in hand.
func (x *execution) loopSoFar(latest *value.Dict) *value.Dict {
	if x.task.Loop == nil {
		return latest
	}
	sum := &attempt{x: x}
	sum.sumUp(append(slices.Clip(x.items), &attempt{x: x, try: try{data: latest}}))
	return sum.data
}

// project evaluates the projections once the task is over. A mistake in one fails the task.
func (x *execution) project(whole *attempt) {
	latest, loopVars := whole.data, whole.loopVars
	if len(x.items) > 0 {
		last := x.items[len(x.items)-1]
		latest, loopVars = last.data, last.loopVars
	}
	x.learnTask(latest, whole.data)
	x.projected = &value.Dict{}
	scope := x.scopeWith(loopVars)
	for _, entry := range x.projections() {
		v, err := scope.Evaluate(value.Str(entry.Value.Value), entry.Value.Pos)
		if err != nil {
			whole.failWith(diag.At(entry.Value.Pos, err))
			continue
		}
		x.projected.Set(entry.Name(), templar.Untrusted{Value: v})
	}
}
