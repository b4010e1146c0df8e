package control

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/filters"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/value"
)

// argumentChecker holds values against an argument specification, as a role writes it.
type argumentChecker struct {
	// nullIsText reads null as the empty string, where text is wanted.
	nullIsText bool
}

// options returns every fault of given, by the "options" of parent. path names the options that these are nested in.
func (c argumentChecker) options(parent, given *value.Dict, path []string) (faults []string) {
	spec, where := parent.GetDict("options"), ""
	if len(path) > 0 {
		where = " found in " + strings.Join(path, " -> ")
	}
	known, unknown := sortOut(spec, given)
	faults = specFaults(spec)
	if err := companionsOf(parent).CheckExclusive(known); err != nil {
		faults = append(faults, err.Error()+where)
	}
	var missing, wrongTypes, wrongChoices, nested []string
	for _, name := range spec.Names() {
		option := spec.GetDict(name)
		required, fallback := value.Truthy(option.Get("required")), option.Get("default")
		if !known.Has(name) && fallback != nil {
			known.Set(name, fallback)
		}
		v, present := known.Find(name)
		if !present && required {
			missing = append(missing, name)
		}
		if present && (v != nil || required || fallback != nil) {
			converted, wrong := c.convertOption(name, option, v, path)
			wrongTypes, v = append(wrongTypes, wrong...), converted
			known.Set(name, v)
		}
		if fault := checkChoices(name, option, v); present && fault != "" {
			wrongChoices = append(wrongChoices, fault+where)
		}
		nested = append(nested, c.nested(name, option, v, path)...)
	}
	if slices.Sort(missing); len(missing) > 0 {
		faults = append(faults, "missing required arguments: "+strings.Join(missing, ", ")+where)
	}
	faults = slices.Concat(faults, wrongTypes, wrongChoices)
	if err := cmp.Or(companionsOf(parent).CheckCompanions(known), checkRequiredBy(parent, known)); err != nil {
		faults = append(faults, err.Error()+where)
	}
	return slices.Concat(faults, nested, unsupported(spec, unknown, path))
}

// sortOut returns what is given under each option's own name, and the names that are no option's.
func sortOut(spec, given *value.Dict) (known *value.Dict, unknown []string) {
	known, rest := &value.Dict{}, given.Copy()
	for _, name := range spec.Names() {
		aliases, _ := value.AsSlice(spec.GetDict(name).Get("aliases"))
		for _, spelling := range slices.Concat([]value.Value{name}, aliases) {
			if v, found := rest.Delete(spelling); found {
				known.Set(name, v)
			}
		}
	}
	return known, rest.Names()
}

// specFaults returns the first mistake of the specification itself, if it has one.
func specFaults(spec *value.Dict) []string {
	for _, name := range spec.Names() {
		option := spec.GetDict(name)
		if value.Truthy(option.Get("required")) && option.Get("default") != nil {
			return []string{"internal error: required and default are mutually exclusive for " + name}
		}
		if !isListOrNull(option.Get("aliases")) {
			return []string{"internal error: aliases must be a list or tuple"}
		}
	}
	return nil
}

func unsupported(spec *value.Dict, unknown, path []string) []string {
	if len(unknown) == 0 {
		return nil
	}
	names := slices.Sorted(slices.Values(unknown))
	for i, name := range names {
		names[i] = strings.Join(append(slices.Clone(path), name), ".")
	}
	supported := slices.Sorted(slices.Values(spec.Names()))
	return []string{fmt.Sprintf("%s. Supported parameters include: %s.", strings.Join(names, ", "), strings.Join(supported, ", "))}
}

// companionsOf reads the rules that an option has for its suboptions, such as required_together.
func companionsOf(option *value.Dict) *module.Spec {
	groups := func(key string) (all [][]string) {
		for _, group := range itemsOf(option.Get(key)) {
			all = append(all, textsOf(itemsOf(group)))
		}
		return all
	}
	spec := &module.Spec{
		MutuallyExclusive: groups("mutually_exclusive"), RequiredTogether: groups("required_together"), RequiredOneOf: groups("required_one_of"),
	}
	for _, rule := range itemsOf(option.Get("required_if")) {
		if parts := itemsOf(rule); len(parts) >= 3 {
			spec.RequiredIf = append(spec.RequiredIf, module.Requirement{
				Option: value.Str(parts[0]), Value: parts[1], Needs: textsOf(itemsOf(parts[2])), AnyOne: len(parts) > 3 && value.Truthy(parts[3]),
			})
		}
	}
	return spec
}

func checkRequiredBy(option, given *value.Dict) error {
	for name, needs := range option.GetDict("required_by").All() {
		missing := slices.DeleteFunc(textsOf(itemsOf(needs)), func(need string) bool { return given.Get(need) != nil })
		if given.Get(value.Str(name)) != nil && len(missing) > 0 {
			return fmt.Errorf("missing parameter(s) required by '%s': %s", value.Str(name), strings.Join(missing, ", "))
		}
	}
	return nil
}

// itemsOf takes null as an empty list, and anything else but a list as a list of one.
func itemsOf(v value.Value) []value.Value {
	if items, isList := value.AsSlice(v); isList || v == nil {
		return items
	}
	return []value.Value{v}
}

func textsOf(values []value.Value) (texts []string) {
	for _, v := range values {
		texts = append(texts, value.Str(v))
	}
	return texts
}

// convertOption returns v as the option's type, or else as it is, with what is wrong.
func (c argumentChecker) convertOption(name string, option *value.Dict, v value.Value, path []string) (_ value.Value, faults []string) {
	kind, elements := cmp.Or(option.GetString("type"), "str"), option.GetString("elements")
	var where, stop string
	if len(path) > 0 {
		where, stop = " found in '"+strings.Join(path, " -> ")+"'", "."
	}
	converted, err := c.convert(kind, v)
	if err != nil {
		return v, []string{fmt.Sprintf("argument '%s' is of type <class '%s'>%s and we were unable to convert to %s: %v",
			name, value.TypeName(v), where+stop, kind, err)}
	}
	if elements == "" {
		return converted, nil
	}
	items, isList := value.AsSlice(converted)
	if !isList {
		return v, []string{fmt.Sprintf("Invalid type %s for option '%s'%s, elements value check is supported only with 'list' type",
			kind, value.Str(v), where+stop)}
	}
	sound := &value.List{}
	for _, item := range items {
		if element, err := c.convert(elements, item); err == nil {
			sound.Append(element)
		} else {
			faults = append(faults, fmt.Sprintf("Elements value for option '%s'%s is of type <class '%s'> and we were unable to convert to %s: %v",
				name, where, value.TypeName(item), elements, err))
		}
	}
	return sound, faults
}

// convert is module.Convert, with the types that only a role's specification can name.
func (c argumentChecker) convert(kind string, v value.Value) (value.Value, error) {
	switch kind {
	case "str", "path":
		if v == nil && c.nullIsText {
			return "", nil
		}
	case "bool", "int", "float", "list", "dict", "raw":
	case "bytes", "bits":
		if size, err := filters.ParseSize(value.Str(v), "", kind == "bits"); err == nil {
			return size, nil
		}
		return nil, fmt.Errorf("<class '%s'> cannot be converted to a size in %s", value.TypeName(v), kind)
	case "json", "jsonarg":
		if v == nil || value.IsNumber(v) {
			return nil, fmt.Errorf("<class '%s'> cannot be converted to a json string", value.TypeName(v))
		}
		return v, nil
	default:
		return nil, fmt.Errorf("there is no type '%s'; it is one of "+
			"str, path, bool, int, float, list, dict, raw, bytes, bits, json and jsonarg", kind)
	}
	return module.Convert(module.Type(kind), v)
}

func checkChoices(name string, option *value.Dict, v value.Value) (fault string) {
	choices, limited := value.AsSlice(option.Get("choices"))
	if !limited {
		return ""
	}
	isChoice := func(item value.Value) bool {
		return slices.ContainsFunc(choices, func(choice value.Value) bool { return value.Equal(choice, item) })
	}
	allowed := strings.Join(textsOf(choices), ", ")
	if items, isList := value.AsSlice(v); isList {
		if strays := slices.DeleteFunc(slices.Clone(items), isChoice); len(strays) > 0 {
			return fmt.Sprintf("value of %s must be one or more of: %s. Got no match for: %s", name, allowed, strings.Join(textsOf(strays), ", "))
		}
		return ""
	}
	if isChoice(v) || meansOneChoice(v, choices) {
		return ""
	}
	return fmt.Sprintf("value of %s must be one of: %s, got: %s", name, allowed, value.Str(v))
}

// meansOneChoice reports whether v is a boolean that has become text, and just one choice is a spelling of that boolean.
func meansOneChoice(v value.Value, choices []value.Value) bool {
	text, _ := value.AsString(v)
	spellings := slices.DeleteFunc(slices.Clone(choices), func(choice value.Value) bool {
		b, isBool := module.ToBool(choice)
		return !isBool || value.Str(b) != text
	})
	return len(spellings) == 1
}

// nested checks the suboptions of a dictionary, or of each dictionary in a list.
func (c argumentChecker) nested(name string, option *value.Dict, v value.Value, path []string) (faults []string) {
	kind := option.GetString("type")
	if option.GetDict("options") == nil || (kind != "dict" && (kind != "list" || option.GetString("elements") != "dict")) {
		return nil
	}
	if v == nil && value.Truthy(option.Get("apply_defaults")) {
		v = &value.Dict{}
	}
	for _, item := range itemsOf(v) {
		fields, err := module.Convert(module.Dict, item)
		if err != nil {
			faults = append(faults, fmt.Sprintf("value of '%s' must be of type dict or list of dicts", name), err.Error())
			continue
		}
		faults = append(faults, c.options(option, fields.(*value.Dict), append(slices.Clone(path), name))...)
	}
	return faults
}
