package control

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/action"
	"github.com/slipway-project/slipway/internal/ansible/keyword"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

func debug() *action.Action {
	return define(module.Spec{
		Name: "debug", Summary: "Print a message or a variable",
		Traits: trait.Computation,
		Options: []module.Option{
			{Name: "msg", Type: module.Raw, Doc: "What to print."},
			{Name: "var", Type: module.Raw, Doc: "An expression to print, written without {{ }}."},
			{Name: "verbosity", Type: module.Int, Default: int64(0), Doc: "Print only with at least this many -v."},
		},
		MutuallyExclusive: [][]string{{"msg", "var"}},
	}, func(_ context.Context, task Task, args *value.Dict) (*value.Dict, error) {
		if least, _ := args.Get("verbosity").(int64); int(least) > task.Verbosity() {
			return value.DictOf("skipped_reason", "Verbosity threshold not met.", "skipped", true), nil
		}
		task.Effects().Loud = true
		if value.Truthy(args.Get("var")) && task.Scope().Engine().Modern {
			return modernDebugVar(task, args.Get("var"))
		} else if value.Truthy(args.Get("var")) {
			return debugVar(task, args.Get("var"))
		}
		if msg, given := task.Args().Find("msg"); given {
			return value.DictOf("msg", msg), nil
		}
		return value.DictOf("msg", "Hello world!"), nil
	})
}

func debugVar(task Task, subject value.Value) (*value.Dict, error) {
	const undefined = "VARIABLE IS NOT DEFINED!"
	expression, isText := value.AsString(subject)
	switch {
	case value.IsNumber(subject):
		return value.DictOf(value.Str(subject), undefined), nil
	case !isText:
		return value.DictOf("<class '"+value.TypeName(subject)+"'>", undefined), nil
	case task.IsTainted("var") && !templar.IsVariablePath(expression):
		return nil, diag.Errorf(task.Definition().ArgPos("var"), "'var' came from a host or a lookup, so it is not evaluated").
			WithHint("use 'msg' to print it")
	}
	v, err := task.Scope().Render(&value.Template{Source: "{{ " + expression + " }}", Pos: task.Definition().ArgPos("var")})
	switch {
	case jinja.IsUndefined(err) && task.Verbosity() > 0:
		v = undefined + ": " + err.Error()
	case jinja.IsUndefined(err):
		v = undefined
	case err != nil:
		return nil, err
	}
	return value.DictOf(expression, v), nil
}

// modernDebugVar takes var as a bare expression, which the operator must have written whole.
func modernDebugVar(task Task, subject value.Value) (*value.Dict, error) {
	expression, isText := value.AsString(subject)
	if !isText {
		return nil, fmt.Errorf("argument 'var' is of type %s: '%s' is not a string and conversion is not allowed",
			value.TypeName(subject), value.Str(subject))
	}
	scope, pos := task.Scope(), task.Definition().ArgPos("var")
	v, err := value.Value(nil), templar.Untrustworthy(pos)
	if isOwnExpression(task, expression) {
		v, err = scope.Evaluate(expression, pos)
	}
	switch {
	case jinja.IsUndefined(err):
		v = "<< error 1 - " + err.Error() + " >>"
		scope.Warn("Encountered 1 template error.\nerror 1 - " + err.Error())
	case err != nil:
		return nil, fmt.Errorf("Error while resolving `var` expression: %w", err)
	case keyword.IsOmit(scope, v):
		v = "<<Omit>>"
		scope.Warn("The result of the `var` expression could not be omitted; a placeholder was used instead.")
	}
	return value.DictOf(expression, v), nil
}

func isOwnExpression(task Task, expression string) bool {
	definition := task.Definition()
	if written, isTemplate := definition.Args.Get("var").(*value.Template); isTemplate && !task.Scope().PassesThrough(written, expression) {
		return false
	}
	return !definition.IsArgInert("var") && (!task.IsTainted("var") || templar.IsVariablePath(expression))
}

func assert() *action.Action {
	return define(module.Spec{
		Name: "assert", Summary: "Fail unless conditions hold",
		Traits: trait.Computation,
		Options: []module.Option{
			{Name: "that", Type: module.Raw, Required: true, Doc: "A condition, or a list of them, as for when."},
			{Name: "fail_msg", Aliases: []string{"msg"}, Type: module.Raw, Default: "Assertion failed", Doc: "The message if one does not hold."},
			{Name: "success_msg", Type: module.Raw, Default: "All assertions passed", Doc: "The message if all hold."},
			{Name: "quiet", Type: module.Bool, Default: false, Doc: "Print no details."},
		},
	}, func(_ context.Context, task Task, args *value.Dict) (*value.Dict, error) {
		for _, option := range []string{"fail_msg", "success_msg"} {
			if slices.ContainsFunc(itemsOf(args.Get(option)), isNotText) {
				return nil, fmt.Errorf("Incorrect type for %s, expected a string or a list of strings", option)
			}
		}
		task.Effects().Loud = args.Get("quiet") != true
		conditions, err := assertions(task, task.Args().Get("that"))
		if err != nil {
			return nil, err
		}
		for _, condition := range conditions {
			holds, err := task.Scope().Condition(condition, task.Definition().ArgPos("that"))
			if err != nil {
				return nil, err
			}
			if t, ok := condition.(*value.Template); ok {
				condition = t.Source
			}
			if !holds {
				return value.DictOf("failed", true, "evaluated_to", false, "assertion", condition, "msg", args.Get("fail_msg")), nil
			}
		}
		return value.DictOf("changed", false, "msg", args.Get("success_msg")), nil
	})
}

func isNotText(v value.Value) bool {
	_, isText := value.AsString(v)
	return !isText
}

// assertions lists the conditions, which a template may supply whole.
func assertions(task Task, that value.Value) ([]value.Value, error) {
	tainted := task.IsTainted("that")
	if _, isTemplate := that.(*value.Template); isTemplate {
		// Anything but a list is one condition, which is rendered when it is evaluated.
		if rendered, fromHost, err := task.Scope().RenderTraced(that); err == nil && value.TypeName(rendered) == "list" {
			that, tainted = rendered, fromHost
		}
	}
	conditions, isList := value.AsSlice(that)
	if !isList {
		conditions = []value.Value{that}
	}
	for _, condition := range conditions {
		if _, isText := value.AsString(condition); isText && tainted {
			return nil, unsafeAssertion(task)
		}
	}
	return conditions, nil
}

func unsafeAssertion(task Task) error {
	if task.Scope().Engine().Modern {
		return templar.Untrustworthy(task.Definition().ArgPos("that"))
	}
	return errors.New("The conditional check failed. Conditional is marked as unsafe, and cannot be evaluated.")
}

func fail() *action.Action {
	return define(module.Spec{
		Name: "fail", Summary: "Fail with a message",
		Traits:  trait.Computation,
		Options: []module.Option{{Name: "msg", Type: module.Raw, Default: "Failed as requested from task", Doc: "The message."}},
	}, func(_ context.Context, _ Task, args *value.Dict) (*value.Dict, error) {
		return value.DictOf("failed", true, "msg", args.Get("msg")), nil
	})
}
