package states

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/value"
)

func moduleStates() salt.States {
	wait := func(context.Context, salt.Task) (salt.Result, error) { return salt.Result{Changes: &value.Dict{}}, nil }
	return salt.States{
		"module.run":   {Traits: minion.Unknowable, Check: checkModule, Apply: runModule, React: runModule},
		"module.wait":  {Traits: minion.Unknowable, Check: checkModule, Apply: wait, React: runModule},
		"module.watch": {Traits: minion.Unknowable, Check: checkModule, Apply: wait, React: runModule},
	}
}

// moduleCalls reads either syntax. In the newer, every argument is a function's name, and is its label.
func moduleCalls(task salt.Task) (calls []salt.Call, labels []string) {
	own := task.Own.Copy()
	own.Delete("name")
	if own.Len() == 0 || slices.ContainsFunc(own.Names(), func(arg string) bool { return !strings.Contains(arg, ".") }) {
		call := salt.Call{Function: value.Str(task.Name), Keywords: &value.Dict{}}
		for _, arg := range own.Names() {
			switch given := own.Get(arg); {
			case arg == "kwargs":
				call.Keywords.Update(own.GetDict(arg))
			case (arg == "args" || arg == "m_names") && call.Function != "cmd.script":
				call.Args = minion.AsList(given)
			case slices.Contains([]string{"m_name", "m_fun", "m_state", "m_saltenv"}, arg):
				call.Keywords.Set(arg[2:], given)
			default:
				call.Keywords.Set(arg, given)
			}
		}
		return []salt.Call{call}, nil
	}
	for _, label := range own.Names() {
		function, _, _ := strings.Cut(label, ":")
		call := salt.Call{Function: function, Keywords: &value.Dict{}}
		for _, item := range minion.AsList(own.Get(label)) {
			if keywords, ok := item.(*value.Dict); ok {
				call.Keywords.Update(keywords)
			} else {
				call.Args = append(call.Args, item)
			}
		}
		calls = append(calls, call)
	}
	return calls, own.Names()
}

func checkModule(task salt.Task) error {
	if task.Own.Has("returner") {
		return errors.New("the argument 'returner' of module.run is not supported")
	}
	calls, _ := moduleCalls(task)
	for _, call := range calls {
		if err := task.Minion.Knows(call.Function); err != nil {
			return err
		}
	}
	return nil
}

func runModule(ctx context.Context, task salt.Task) (salt.Result, error) {
	calls, labels := moduleCalls(task)
	result := salt.Result{Changes: &value.Dict{}}
	if task.Test {
		if result.Outcome, result.Comment = salt.Pending, "Module function "+calls[0].Function+" is set to execute"; len(labels) == 1 {
			result.Comment = "Function " + labels[0] + " to be executed."
		} else if labels != nil {
			result.Comment = "Functions " + strings.Join(labels, ", ") + " to be executed."
		}
		return result, nil
	}
	var failures, successes []string
	for i, call := range calls {
		returned, err := task.Minion.Call(ctx, call)
		report, isDict := returned.Value.(*value.Dict)
		succeeded := returned.Value != false && !value.Truthy(report.Get("retcode"))
		switch {
		case labels == nil && err != nil:
			return result, fmt.Errorf("Module function %s threw an exception. Exception: %w", call.Function, err)
		case labels == nil:
			result.Changes.Set("ret", returned.Value)
			if successes = []string{"Module function " + call.Function + " executed"}; !succeeded || reportsFailure(report) {
				result.Outcome = salt.Failed
			}
		case err != nil:
			failures = append(failures, fmt.Sprintf("'%s' failed: %v", labels[i], err))
		case !succeeded && isDict:
			failures = append(failures, fmt.Sprintf("'%s' failed: %s", labels[i], cmp.Or(report.GetString("comment"), "(error message N/A)")))
		case !succeeded:
			failures = append(failures, fmt.Sprintf("'%s': False", labels[i]))
		default:
			said := value.Str(returned.Value)
			if result.Changes.Set(labels[i], returned.Value); isDict {
				said = "Success"
				if comment, found := report.Find("comment"); found {
					said = value.Str(comment)
				}
			}
			successes = append(successes, labels[i]+": "+said)
		}
	}
	if result.Comment = strings.Join(append(failures, successes...), ", "); failures != nil {
		result.Outcome = salt.Failed
	}
	return result, nil
}

// reportsFailure looks for a false "result" at any depth.
func reportsFailure(report *value.Dict) bool {
	for key, v := range report.All() {
		if inner, ok := v.(*value.Dict); key == "result" && v == false || ok && reportsFailure(inner) {
			return true
		}
	}
	return false
}
