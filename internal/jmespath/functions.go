package jmespath

import (
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

func typeOf(v value.Value) string {
	switch v.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case int64, *big.Int, float64:
		return "number"
	case string, value.Text:
		return "string"
	case *value.List:
		return "array"
	case value.Mapping:
		return "object"
	case query:
		return "expref"
	}
	return "unknown"
}

// signatureOf lists each parameter's types, with [t] for an array of t. A last "..." repeats the one before.
func signatureOf(name string) string {
	switch name {
	case "abs", "ceil", "floor":
		return "number"
	case "avg", "sum":
		return "[number]"
	case "max", "min", "sort":
		return "[number]|[string]"
	case "max_by", "min_by", "sort_by":
		return "array expref"
	case "contains":
		return "array|string any"
	case "starts_with", "ends_with":
		return "string string"
	case "join":
		return "string [string]"
	case "keys", "values":
		return "object"
	case "length":
		return "string|array|object"
	case "map":
		return "expref array"
	case "merge":
		return "object ..."
	case "not_null":
		return "any ..."
	case "reverse":
		return "array|string"
	case "to_array", "to_string", "to_number", "type":
		return "any"
	}
	return ""
}

func fits(v value.Value, types string) bool {
	for wanted := range strings.SplitSeq(types, "|") {
		if list, ok := v.(*value.List); ok && wanted[0] == '[' {
			if !slices.ContainsFunc(list.Items, func(item value.Value) bool { return "["+typeOf(item)+"]" != wanted }) {
				return true
			}
		} else if wanted == "any" || wanted == typeOf(v) {
			return true
		}
	}
	return false
}

func call(name string, arguments []query) query {
	signature, variadic := strings.CutSuffix(signatureOf(name), " ...")
	parameters := strings.Fields(signature)
	return func(v value.Value) (value.Value, error) {
		args, err := evalAll(arguments, v)
		switch {
		case err != nil:
			return nil, err
		case signature == "":
			return nil, value.Errorf("ValueError", "Unknown function: %s()", name)
		case len(args) < len(parameters) || len(args) > len(parameters) && !variadic:
			return nil, value.Errorf("TypeError", "Expected %d arguments for function %s(), received %d", len(parameters), name, len(args))
		}
		for i, arg := range args {
			if types := parameters[min(i, len(parameters)-1)]; !fits(arg, types) {
				return nil, value.Errorf("TypeError", "In function %s(), invalid type for value: expected %s, received %s", name, types, typeOf(arg))
			}
		}
		return apply(name, args)
	}
}

// apply runs a function whose arguments have been checked.
func apply(name string, args []value.Value) (value.Value, error) {
	first, last := args[0], args[len(args)-1]
	switch name {
	case "abs", "ceil", "floor", "to_number":
		return numberFunction(name, first)
	case "avg", "sum", "max", "min", "sort", "max_by", "min_by", "sort_by":
		return aggregate(name, slices.Clone(first.(*value.List).Items), last)
	case "contains":
		return value.Contains(first, last)
	case "starts_with":
		return strings.HasPrefix(value.Str(first), value.Str(last)), nil
	case "ends_with":
		return strings.HasSuffix(value.Str(first), value.Str(last)), nil
	case "join":
		var parts []string
		for _, item := range last.(*value.List).Items {
			parts = append(parts, value.Str(item))
		}
		return strings.Join(parts, value.Str(first)), nil
	case "keys":
		return value.NewList(first.(value.Mapping).Keys()...), nil
	case "values":
		items, _, err := valuesOf(first)
		return value.NewList(items...), err
	case "length":
		n, err := value.Len(first)
		return int64(n), err
	case "map":
		items, err := mapped(first.(query), last.(*value.List).Items)
		return value.NewList(items...), err
	case "merge":
		return merge(args)
	case "not_null":
		return args[max(0, slices.IndexFunc(args, func(v value.Value) bool { return v != nil }))], nil
	case "reverse":
		return reverse(first), nil
	}
	return convert(name, first)
}

func convert(name string, v value.Value) (value.Value, error) {
	switch kind := typeOf(v); name {
	case "type":
		return kind, nil
	case "to_" + kind:
		return v, nil
	case "to_array":
		return value.NewList(v), nil
	}
	return pyjson.Encode(v, pyjson.Options{ItemSeparator: ",", KeySeparator: ":", Default: func(v value.Value) (value.Value, error) {
		return value.Str(v), nil
	}})
}

func numberFunction(name string, v value.Value) (value.Value, error) {
	if s, ok := value.AsString(v); ok {
		if n, err := value.ParseInt(s, 10); err == nil {
			return n, nil
		} else if f, err := value.ParseFloat(s); err == nil {
			return f, nil
		}
	}
	switch f, isFloat := v.(float64); {
	case typeOf(v) != "number":
		return nil, nil
	case name == "abs" && strings.HasPrefix(value.Str(v), "-"):
		return value.Unary("-", v)
	case name == "ceil" && isFloat:
		return value.ToInt(math.Ceil(f))
	case name == "floor" && isFloat:
		return value.ToInt(math.Floor(f))
	}
	return v, nil
}

func mapped(each query, items []value.Value) ([]value.Value, error) {
	results := make([]value.Value, len(items))
	for i, item := range items {
		var err error
		if results[i], err = each(item); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func aggregate(name string, items []value.Value, by value.Value) (result value.Value, err error) {
	if name == "sum" || name == "avg" && len(items) > 0 {
		if result, err = value.Sum(int64(0), items); err != nil || name == "sum" {
			return result, err
		}
		return value.Binary("/", result, int64(len(items)))
	}
	keys := slices.Clone(items)
	if key, ok := by.(query); ok {
		if keys, err = mapped(key, items); err != nil {
			return nil, err
		} else if !fits(value.NewList(keys...), "[number]|[string]") {
			return nil, value.Errorf("TypeError", "In function %s(), the keys must all be numbers, or all strings", name)
		}
	}
	switch err := value.SortBy(items, keys, strings.HasPrefix(name, "max")); {
	case strings.HasPrefix(name, "sort"):
		return value.NewList(items...), err
	case len(items) == 0:
		return nil, err
	default:
		return items[0], err
	}
}

func merge(mappings []value.Value) (value.Value, error) {
	merged := &value.Dict{}
	for _, m := range mappings {
		d, _, err := value.AsDict(m)
		if err != nil {
			return nil, err
		}
		merged.Update(d)
	}
	return merged, nil
}

func reverse(v value.Value) value.Value {
	if list, ok := v.(*value.List); ok {
		items := slices.Clone(list.Items)
		slices.Reverse(items)
		return value.NewList(items...)
	}
	chars := value.Chars(value.Str(v))
	slices.Reverse(chars)
	return strings.Join(chars, "")
}
