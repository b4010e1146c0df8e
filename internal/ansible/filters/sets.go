package filters

import (
	"slices"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

func setFilters(stockUnique jinja.Func) table {
	return table{
		"unique": func(c *jinja.Call) (value.Value, error) { return unique(c, stockUnique) },
		"union":  setFilter(union), "intersect": setFilter(intersection),
		"difference": setFilter(difference), "symmetric_difference": setFilter(symmetricDifference),
	}
}

// unique is Jinja's, except that it also takes items that cannot be hashed, and then minds case.
func unique(c *jinja.Call, stock jinja.Func) (value.Value, error) {
	var items []value.Value
	var caseSensitive, attribute value.Value
	if err := c.Unpack("a case_sensitive? attribute?", &items, &caseSensitive, &attribute); err != nil {
		return nil, err
	}
	result, err := stock(c.With(c.Name, nil, value.Tuple(items), caseSensitive, attribute))
	if err == nil || jinja.IsUndefined(err) {
		return result, err
	} else if caseSensitive == false || value.Truthy(attribute) {
		return nil, filterError("unique() cannot fall back to comparing whole items when given case_sensitive=False or attribute: %v", err)
	}
	return value.NewList(distinct(items)...), value.DeepDefined(value.Tuple(items))
}

func distinct(items []value.Value) (kept []value.Value) {
	for _, item := range items {
		if !has(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}

type setOperation int

const (
	union setOperation = iota
	intersection
	difference
	symmetricDifference
)

// setFilter gives integers in Python's order. For strings Python's order changes from run to run,
// so they keep the order in which they came.
func setFilter(operation setOperation) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		var left, right []value.Value
		if err := c.Unpack("a b", &left, &right); err != nil {
			return nil, err
		} else if err := value.DeepDefined(value.Tuple{value.Tuple(left), value.Tuple(right)}); err != nil {
			return nil, err
		}
		if result, ok := combineNumbers(operation, left, right); ok {
			return value.NewList(result...), nil
		}
		a, errA := value.NewSet(left)
		b, errB := value.NewSet(right)
		if errA != nil || errB != nil {
			return combineUnhashable(c, operation)
		}
		combine := [...]func(*value.Set) *value.Set{a.Union, a.Intersection, a.Difference, a.SymmetricDifference}
		return value.NewList(combine[operation](b).Members()...), nil
	}
}

func combineUnhashable(c *jinja.Call, operation setOperation) (value.Value, error) {
	var a, b value.Value
	err := c.Unpack("a b", &a, &b)
	source := a
	if err == nil && (operation == union || operation == symmetricDifference) {
		source, err = value.Binary("+", a, b)
	}
	if err != nil {
		return nil, err
	}
	items, err := value.Items(source)
	kept := slices.DeleteFunc(distinct(items), func(item value.Value) bool {
		inB, failure := value.Contains(b, item)
		if failure != nil {
			err = failure
		}
		if operation == symmetricDifference {
			inA, _ := value.Contains(a, item)
			return inA && inB
		}
		return operation != union && inB == (operation == difference)
	})
	return value.NewList(kept...), err
}

func subsetTest(reversed bool) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		var left, right []value.Value
		if err := c.Unpack("a b", &left, &right); err != nil {
			return nil, err
		} else if reversed {
			left, right = right, left
		}
		a, err := value.NewSet(left)
		if err != nil {
			return nil, err
		}
		b, err := value.NewSet(right)
		return err == nil && a.IsSubset(b), err
	}
}
