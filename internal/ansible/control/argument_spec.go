package control

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/action"
	"github.com/slipway-project/slipway/internal/ansible/module"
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
		faults := checkOptions(spec, given, nil)
		if len(faults) == 0 {
			result.Update(value.DictOf("changed", false, "msg", "The arg spec validation passed"))
			return result, nil
		}
		result.Update(value.DictOf("failed", true, "msg", "Validation of arguments failed:\n"+strings.Join(faults, "\n"),
			"argument_spec_data", spec, "argument_errors", faults))
		return result, nil
	})
}

// checkOptions returns every fault of given. path names the options that these are nested in.
func checkOptions(spec, given *value.Dict, path []string) (faults []string) {
	where := ""
	if len(path) > 0 {
		where = " found in " + strings.Join(path, " -> ")
	}
	var missing, nested []string
	unknown := given.Copy()
	for _, name := range spec.Names() {
		option := spec.GetDict(name)
		v, present := unknown.Delete(name)
		aliases, _ := value.AsSlice(option.Get("aliases"))
		for _, alias := range aliases {
			if aliased, ok := unknown.Delete(alias); ok {
				v, present = aliased, true
			}
		}
		required := value.Truthy(option.Get("required"))
		switch {
		case !present && required:
			missing = append(missing, name)
			continue
		case !present:
			v = option.Get("default")
		}
		if v == nil && !required && option.Get("default") == nil {
			continue
		}
		converted, fault := checkValue(name, option, v, where)
		if fault != "" {
			faults = append(faults, fault)
		}
		nested = append(nested, checkNested(name, option, converted, path)...)
	}
	if slices.Sort(missing); len(missing) > 0 {
		faults = slices.Insert(faults, 0, "missing required arguments: "+strings.Join(missing, ", ")+where)
	}
	if unknown.Len() > 0 {
		names := slices.Sorted(slices.Values(unknown.Names()))
		for i, name := range names {
			names[i] = strings.Join(append(slices.Clone(path), name), ".")
		}
		nested = append(nested, fmt.Sprintf("%s. Supported parameters include: %s.",
			strings.Join(names, ", "), strings.Join(slices.Sorted(slices.Values(spec.Names())), ", ")))
	}
	return append(faults, nested...)
}

func checkValue(name string, option *value.Dict, v value.Value, where string) (converted value.Value, fault string) {
	kind := module.Type(option.GetString("type"))
	if kind == "" {
		kind = module.Str
	}
	converted, err := module.Convert(kind, v)
	if err != nil {
		if where != "" {
			where = " found in '" + strings.TrimPrefix(where, " found in ") + "'."
		}
		return v, fmt.Sprintf("argument '%s' is of type <class '%s'>%s and we were unable to convert to %s: %v", name, value.TypeName(v), where, kind, err)
	}
	items, isList := value.AsSlice(converted)
	if items = slices.Clone(items); !isList {
		items = []value.Value{converted}
	}
	if elements := module.Type(option.GetString("elements")); elements != "" && isList {
		for i, item := range items {
			if items[i], err = module.Convert(elements, item); err != nil {
				return v, fmt.Sprintf("Elements value for option '%s'%s is of type <class '%s'> and we were unable to convert to %s: %v",
					name, where, value.TypeName(item), elements, err)
			}
		}
		converted = value.NewList(items...)
	}
	return converted, checkChoices(name, option, items, isList, where)
}

func checkChoices(name string, option *value.Dict, items []value.Value, isList bool, where string) (fault string) {
	choices, limited := value.AsSlice(option.Get("choices"))
	strays := slices.DeleteFunc(slices.Clone(items), func(item value.Value) bool {
		return slices.ContainsFunc(choices, func(choice value.Value) bool { return value.Equal(choice, item) })
	})
	join := func(values []value.Value) string {
		texts := make([]string, len(values))
		for i, v := range values {
			texts[i] = value.Str(v)
		}
		return strings.Join(texts, ", ")
	}
	switch {
	case !limited || len(strays) == 0:
		return ""
	case isList:
		return fmt.Sprintf("value of %s must be one or more of: %s. Got no match for: %s%s", name, join(choices), join(strays), where)
	}
	return fmt.Sprintf("value of %s must be one of: %s, got: %s%s", name, join(choices), join(strays), where)
}

func checkNested(name string, option *value.Dict, v value.Value, path []string) (faults []string) {
	inner := option.GetDict("options")
	if inner == nil || v == nil {
		return nil
	}
	items, isList := value.AsSlice(v)
	if !isList {
		items = []value.Value{v}
	}
	for _, item := range items {
		fields, err := module.Convert(module.Dict, item)
		if err != nil {
			faults = append(faults, fmt.Sprintf("value of '%s' must be of type dict or list of dicts", name), err.Error())
			continue
		}
		faults = append(faults, checkOptions(inner, fields.(*value.Dict), append(slices.Clone(path), name))...)
	}
	return faults
}
