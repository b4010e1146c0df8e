package filters

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/salt/data"
	"github.com/slipway-project/slipway/internal/value"
)

type items = []value.Value

func listFilters() table {
	return table{
		"sequence": unary(func(v value.Value) (value.Value, error) {
			switch v.(type) {
			case *value.List, value.Tuple, *value.Set, *value.Dict, *value.View:
				return v, nil
			}
			return value.NewList(v), nil
		}),
		"is_list": unary(func(v jinja.Any) (value.Value, error) {
			_, isList := v.Value.(*value.List)
			return isList, nil
		}),
		"is_iter": unary(func(v value.Value) (value.Value, error) { return isCollection(v), nil }),
		"unique":  unary(func(v value.Value) (value.Value, error) { return combine(func(a, _ items) items { return a })(v, v) }),
		"min":     unary(extreme("<")), "max": unary(extreme(">")), "avg": unary(average),
		"union":      binary("lst1 lst2", combine(func(a, b items) items { return slices.Concat(a, b) })),
		"intersect":  binary("lst1 lst2", combine(func(a, b items) items { return data.Without(a, data.Without(a, b)) })),
		"difference": binary("lst1 lst2", combine(data.Without)),
		"symmetric_difference": binary("lst1 lst2", combine(func(a, b items) items {
			return slices.Concat(data.Without(a, b), data.Without(b, a))
		})),
		"flatten": flattenFilter, "sorted_ignorecase": unary(sortIgnoringCase), "compare_lists": binary("old new", compareLists),
		"exactly_one_true": unary(func(all items) (value.Value, error) { return countTrue(all) == 1, nil }),
		"exactly_n_true": func(c *jinja.Call) (value.Value, error) {
			var all items
			amount := 1
			err := c.Unpack("iterable amount?", &all, &amount)
			return countTrue(all) == amount, err
		},
		"substring_in_list": binary("string_to_search_for list_to_search", func(wanted string, all items) (value.Value, error) {
			for _, item := range all {
				if found, err := value.Contains(item, wanted); found || err != nil {
					return found, err
				}
			}
			return false, nil
		}),
	}
}

func isCollection(v value.Value) bool {
	switch v.(type) {
	case *value.List, value.Tuple, *value.NamedTuple, *value.Dict, value.Iterable, value.Bytes:
		return true
	}
	return false
}

// combine makes an operation on sets. As in Salt, the result is a list without repeats, but a set if
// both operands could be keys, as text, tuples and the results of map and select can.
func combine(operation func(a, b items) items) func(a, b value.Value) (value.Value, error) {
	return func(a, b value.Value) (value.Value, error) {
		first, err := value.Items(a)
		if err != nil {
			return nil, err
		}
		second := first
		if it, isIterator := a.(*value.Iterator); !isIterator || b != value.Value(it) {
			if second, err = value.Items(b); err != nil {
				return nil, err
			}
		}
		all := operation(first, second)
		if isImmutable(a) && isImmutable(b) {
			return value.NewSet(all)
		}
		distinct := value.NewList()
		for _, item := range all {
			if !data.Has(distinct.Items, item) {
				distinct.Append(item)
			}
		}
		return distinct, value.DeepDefined(distinct)
	}
}

func isImmutable(v value.Value) bool {
	_, isTuple := v.(value.Tuple)
	return isTuple || value.Hashable(v) == nil
}

func extreme(op string) func(items) (value.Value, error) {
	return func(all items) (best value.Value, _ error) {
		if len(all) == 0 {
			return nil, value.Errorf("ValueError", "arg is an empty sequence")
		}
		best = all[0]
		for _, item := range all[1:] {
			if better, err := value.Ordered(op, item, best); err != nil {
				return nil, err
			} else if better {
				best = item
			}
		}
		return best, nil
	}
}

func average(v value.Value) (value.Value, error) {
	if isImmutable(v) {
		return value.ToFloat(v)
	}
	all, err := value.Items(v)
	var total value.Value = int64(0)
	for i := 0; err == nil && i < len(all); i++ {
		total, err = value.Binary("+", total, all[i])
	}
	if err != nil {
		return nil, err
	}
	return value.Binary("/", total, int64(len(all)))
}

func flattenFilter(c *jinja.Call) (value.Value, error) {
	var all items
	levels, keepNulls := -1, false
	err := c.Unpack("data levels?? preserve_nulls?", &all, &levels, &keepNulls)
	return value.NewList(flatten(all, levels, keepNulls)...), err
}

func flatten(all items, levels int, keepNulls bool) (flat items) {
	for _, item := range all {
		switch {
		case !keepNulls && data.Has(items{nil, "None", "null"}, item):
		case levels != 0 && isCollection(item):
			inner, _ := value.Items(item) // any collection has them
			flat = append(flat, flatten(inner, levels-1, keepNulls)...)
		default:
			flat = append(flat, item)
		}
	}
	return flat
}

func sortIgnoringCase(all items) (value.Value, error) {
	sorted, keys := slices.Clone(all), make(items, len(all))
	for i, item := range all {
		text, isText := value.AsString(item)
		if !isText {
			return nil, value.Errorf("AttributeError", "'%s' object has no attribute 'lower'", value.TypeName(item))
		}
		keys[i] = strings.ToLower(text)
	}
	return value.NewList(sorted...), value.SortBy(sorted, keys, false)
}

func compareLists(before, after items) (value.Value, error) {
	changes := &value.Dict{}
	if added := data.Without(after, before); len(added) > 0 {
		changes.Set("new", value.NewList(added...))
	}
	if removed := data.Without(before, after); len(removed) > 0 {
		changes.Set("old", value.NewList(removed...))
	}
	return changes, nil
}

func countTrue(all items) (count int) {
	for _, item := range all {
		if value.Truthy(item) {
			count++
		}
	}
	return count
}
