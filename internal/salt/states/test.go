package states

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/value"
)

func pretendedChanges() *value.Dict {
	return value.DictOf("testing", value.DictOf("old", "Unchanged", "new", "Something pretended to change"))
}

func commentOr(task salt.Task, usual string) string {
	if comment, ok := task.Own.Find("comment"); ok {
		return value.Str(comment)
	}
	return usual
}

func testStates() salt.States {
	state := func(run func(salt.Task) (salt.Result, error)) *salt.State {
		apply := func(_ context.Context, task salt.Task) (salt.Result, error) { return run(task) }
		return &salt.State{Traits: trait.Probe, Apply: apply, React: reportWatch}
	}
	pretend := func(outcome salt.Outcome, changes bool, comment, underTest string) *salt.State {
		return state(func(task salt.Task) (salt.Result, error) {
			result := salt.Result{Outcome: outcome, Comment: commentOr(task, comment), Changes: &value.Dict{}}
			if task.Test && underTest != "" {
				result.Comment = "If we weren't testing, this would be " + underTest
			}
			if changes {
				if result.Changes = pretendedChanges(); task.Test {
					result.Outcome = salt.Pending
				}
			}
			return result, nil
		})
	}
	return salt.States{
		"test.nop": state(func(salt.Task) (salt.Result, error) {
			return salt.Result{Comment: "Success!", Changes: &value.Dict{}}, nil
		}),
		"test.succeed_without_changes": pretend(salt.Succeeded, false, "Success!", ""),
		"test.succeed_with_changes":    pretend(salt.Succeeded, true, "Success!", "successful with changes"),
		"test.fail_without_changes":    pretend(salt.Failed, false, "Failure!", "a failure!"),
		"test.fail_with_changes":       pretend(salt.Failed, true, "Failure!", "failed with changes"),
		"test.configurable_test_state": state(configurable),
		"test.show_notification": state(func(task salt.Task) (salt.Result, error) {
			if !value.Truthy(task.Own.Get("text")) {
				return salt.Result{}, errors.New("Missing required argument text.")
			}
			return salt.Result{Comment: value.Str(task.Own.Get("text")), Changes: &value.Dict{}}, nil
		}),
	}
}

func configurable(task salt.Task) (salt.Result, error) {
	result := salt.Result{Comment: commentOr(task, ""), Changes: &value.Dict{}}
	for _, arg := range []string{"changes", "result"} {
		if _, isBool := task.Own.Get(arg).(bool); task.Own.Has(arg) && !isBool {
			return result, fmt.Errorf("the argument '%s' of test.configurable_test_state must be True or False", arg)
		}
	}
	if task.Own.Get("changes") != false {
		result.Changes = pretendedChanges()
	}
	for _, warning := range minion.AsList(task.Own.Get("warnings")) {
		result.Warnings = append(result.Warnings, value.Str(warning))
	}
	switch {
	case task.Test:
		if result.Comment = cmp.Or(result.Comment, "This is a test"); result.Changes.Len() > 0 {
			result.Outcome = salt.Pending
		}
	case task.Own.Get("result") == false:
		result.Outcome = salt.Failed
	}
	return result, nil
}

func reportWatch(_ context.Context, task salt.Task) (salt.Result, error) {
	result := salt.Result{Comment: commentOr(task, "Watch statement fired."), Changes: value.DictOf("Requisites with changes", task.Changed)}
	if task.Own.Get("result") == false {
		result.Outcome = salt.Failed
	}
	return result, nil
}
