package run

import (
	"cmp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// firstFalse returns the first of the conditions that does not hold, or nil if all do.
func firstFalse(scope *templar.Scope, conditions []*yaml.Node) (*yaml.Node, error) {
	for _, condition := range conditions {
		isModern := scope.Engine().Modern
		if _, isBool := module.ToBool(condition.Value); condition.IsInert && isModern && !isBool {
			return condition, templar.Untrustworthy(condition.Pos)
		}
		if value.IsTemplate(condition.Value) && !isModern {
			scope.Engine().Warn("conditional statements should not include jinja2 templating delimiters such as {{ }} or {% %}. Found: " +
				value.Str(condition.Value))
		}
		if holds, err := scope.Condition(condition.Value, condition.Pos); !holds {
			return condition, err
		}
	}
	return nil, nil
}

// unmetCondition returns the condition that keeps a host from doing the task, or nil. In a resumed run
// the journal has a say, since a condition may now choose other hosts than those that had done the task.
func (a *attempt) unmetCondition() (*yaml.Node, error) {
	task := a.x.task
	unmet, err := firstFalse(a.scope, task.When)
	if err != nil || len(task.When) == 0 {
		return unmet, a.x.conditionMistake("when", err)
	}
	if a.x.Journal.Condition(a.place, unmet == nil, task.IsInclude()) {
		return nil, nil
	}
	return cmp.Or(unmet, task.When[0]), nil
}

// choosesAmongHosts reports whether a task's condition looks at which hosts are in the play.
func choosesAmongHosts(task *playbook.Task) bool {
	return slices.ContainsFunc(task.When, func(condition *yaml.Node) bool {
		text := value.Str(condition.Value)
		return strings.Contains(text, "play_hosts") || strings.Contains(text, "play_batch")
	})
}
