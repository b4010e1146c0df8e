package control

import (
	"context"
	"errors"

	"github.com/slipway-project/slipway/internal/ansible/action"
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
		if value.Truthy(args.Get("var")) {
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
	v, err := evaluateVar(task.Scope(), expression, task.Definition().ArgPos("var"))
	switch {
	case jinja.IsUndefined(err) && task.Scope().Engine().Modern:
		v = "<< error 1 - " + err.Error() + " >>"
	case jinja.IsUndefined(err) && task.Verbosity() > 0:
		v = undefined + ": " + err.Error()
	case jinja.IsUndefined(err):
		v = undefined
	case err != nil:
		return nil, err
	}
	return value.DictOf(expression, v), nil
}

// evaluateVar reads debug's var. Only the modern rules take it as a bare expression, whose strings have escapes.
func evaluateVar(scope *templar.Scope, expression string, pos diag.Pos) (value.Value, error) {
	if scope.Engine().Modern {
		return scope.Evaluate(expression, pos)
	}
	return scope.Render(&value.Template{Source: "{{ " + expression + " }}", Pos: pos})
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
			return nil, errors.New("The conditional check failed. Conditional is marked as unsafe, and cannot be evaluated.")
		}
	}
	return conditions, nil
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
