package run

import (
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/ansible/vars"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// This file makes a task's result of what its module returned.

// complete fills in what every result has, and carries out what the module asked for.
func (a *attempt) complete() {
	a.fitResult()
	a.fitJobState()
	a.reword()
	a.notices.MoveTo(a.data)
	data := a.data
	for _, stream := range []string{"stdout", "stderr"} {
		if text, ok := data.Get(stream).(string); ok && !data.Has(stream+"_lines") && a.module.Name != "debug" && a.module.Name != "pause" {
			data.Set(stream+"_lines", jinja.SplitLines(text, false))
		}
	}
	if !data.Has("failed") {
		rc, hasCode := data.Find("rc")
		data.Set("failed", hasCode && a.module.Name != "debug" && value.Str(rc) != "0")
	}
	if !data.Has("changed") {
		data.Set("changed", false)
	}
	a.markException()
	a.claimedChange = value.Truthy(data.Get("changed"))
	if e := &a.effects; e.SetVars == nil && e.IncludedVars == nil && a.module.Name != "debug" {
		e.Facts = data.GetDict("ansible_facts")
	}
	if a.effects.Membership != nil && (a.x.follows(rules.HostsJoinAtOnce) || !a.isFailedByCondition()) {
		changed, err := a.x.Join(a.effects.Membership)
		if data.Set("changed", changed); err != nil {
			a.failWith(err)
		}
		a.addsHost = changed && a.effects.Membership.Vars != nil
	}
	a.addInvocation()
}

// isFailedByCondition looks ahead at failed_when, for an effect that a failed task must not have.
func (a *attempt) isFailedByCondition() bool {
	conditions := a.x.task.List("failed_when")
	if len(conditions) == 0 {
		return false
	}
	unmet, err := firstFalse(a.scopeWithResult(), conditions)
	return unmet == nil || err != nil
}

// judge applies changed_when and failed_when.
func (a *attempt) judge() {
	if a.factsFor == "" {
		a.learnEffects()
	}
	for _, key := range []string{"changed", "failed"} {
		conditions := a.x.task.List(key + "_when")
		if len(conditions) == 0 || a.data.Has("skipped") {
			continue
		}
		unmet, err := firstFalse(a.scopeWithResult(), conditions)
		if err != nil {
			a.data.Update(value.DictOf("failed", true, key+"_when_result", err.Error()))
			a.mistake = a.x.conditionMistake(key+"_when", err)
			a.explainVerdict(a.mistake.Error())
			if a.x.follows(rules.NamedConditions) {
				a.suppressException(key + "_when")
			}
			a.markException()
			return
		}
		a.data.Set(key, unmet == nil)
		if key == "failed" && (unmet != nil || a.x.follows(rules.NamedConditions)) {
			a.suppressException("failed_when")
		}
		if key == "failed" && unmet == nil {
			a.explainVerdict("A 'failed_when' expression evaluated to 'True'.")
		}
		a.markException()
		if key == "failed" || a.x.follows(rules.ConditionResults) {
			a.data.Set(key+"_when_result", unmet == nil)
		}
	}
	// An earlier try made the change, so this one finds nothing to do. The handlers must not be lost for that.
	if a.changedBefore && !a.check && a.status() == event.OK && !a.neverChanges() {
		a.data.Set("changed", true)
	}
}

// neverChanges reports whether the task says "changed_when: false".
func (a *attempt) neverChanges() bool {
	return slices.ContainsFunc(a.x.task.List("changed_when"), func(condition *yaml.Node) bool {
		holds, isConstant := module.ToBool(condition.Value)
		return isConstant && !holds
	})
}

func (a *attempt) scopeWithResult() *templar.Scope {
	a.x.learnResult(a.data)
	return a.x.scopeWith(a.loopVars)
}

func (a *attempt) learnEffects() {
	x := a.x
	if a.effects.Facts.Len() > 0 {
		namespaced, injected := x.Vars.Expose(a.effects.Facts)
		known, _, _ := a.scope.Vars().Raw("ansible_facts") // a view never fails
		old, _ := templar.Unwrap(known).(*value.Dict)
		injected.Set("ansible_facts", templar.Untrusted{Value: vars.Merger(false).Merge(old, namespaced)})
		x.learn(injected)
	}
	x.learn(a.effects.IncludedVars)
	x.learn(a.effects.SetVars)
}
