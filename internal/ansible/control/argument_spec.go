package control

import (
	"context"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/action"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/value"
)

func validateArguments() *action.Action {
	return define(module.Spec{
		Name: "validate_argument_spec", Summary: "Check variables against a role's argument specification",
		Traits: trait.Computation,
		Options: []module.Option{
			{Name: "argument_spec", Type: module.Dict, Required: true, Doc: "The options, as in meta/argument_specs.yml."},
			{Name: "provided_arguments", Type: module.Dict, Doc: "Values to check in place of the variables of those names."},
			{Name: "validate_args_context", Type: module.Dict, Doc: "Returned as it is, to say what was checked."},
		},
	}, func(_ context.Context, task Task, args *value.Dict) (*value.Dict, error) {
		spec, given := args.GetDict("argument_spec"), &value.Dict{}
		for _, name := range spec.Names() {
			if v, found, err := task.Var(name); err != nil {
				return nil, err
			} else if found {
				given.Set(name, v)
			}
		}
		given.Update(args.GetDict("provided_arguments"))
		result := value.DictOf("validate_args_context", args.GetDict("validate_args_context").Copy())
		checker := argumentChecker{nullIsText: task.Scope().Engine().Release.Has(rules.NullIsEmptyText)}
		faults := checker.options(value.DictOf("options", spec), given, nil)
		if len(faults) == 0 {
			result.Update(value.DictOf("changed", false, "msg", "The arg spec validation passed"))
			return result, nil
		}
		result.Update(value.DictOf("failed", true, "msg", "Validation of arguments failed:\n"+strings.Join(faults, "\n"),
			"argument_spec_data", spec, "argument_errors", faults))
		return result, nil
	})
}
