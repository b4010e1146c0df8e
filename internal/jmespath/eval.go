package jmespath

import (
	"github.com/slipway-project/slipway/internal/value"
)

func identity(v value.Value) (value.Value, error) { return v, nil }

func then(first, second query) query {
	return func(v value.Value) (value.Value, error) {
		v, err := first(v)
		if err != nil {
			return nil, err
		}
		return second(v)
	}
}

// isTrue counts 0 as true, unlike Python.
func isTrue(v value.Value) bool { return typeOf(v) == "number" || value.Truthy(v) }

func field(name value.Value) query {
	return func(v value.Value) (value.Value, error) {
		m, ok := v.(value.Mapping)
		if !ok {
			return nil, nil
		}
		item, _, err := m.Lookup(name)
		if err == nil {
			err = value.Defined(item)
		}
		return item, err
	}
}

func index(i int) query {
	return func(v value.Value) (value.Value, error) {
		items, _, _ := itemsOf(v)
		if i < -len(items) || i >= len(items) {
			return nil, nil
		}
		return items[(i+len(items))%len(items)], nil
	}
}

func slice(bounds [3]value.Value) query {
	return func(v value.Value) (value.Value, error) {
		items, ok, _ := itemsOf(v)
		if !ok {
			return nil, nil
		}
		indexes, err := value.SliceIndexes(len(items), bounds[0], bounds[1], bounds[2])
		picked := &value.List{}
		for i := range indexes.Len() {
			picked.Append(items[indexes.At(i)])
		}
		return picked, err
	}
}

// source gives the items that a projection runs over, or false if v is of another type.
type source func(v value.Value) ([]value.Value, bool, error)

func itemsOf(v value.Value) ([]value.Value, bool, error) {
	if list, ok := v.(*value.List); ok {
		return list.Items, true, nil
	}
	return nil, false, nil
}

func valuesOf(v value.Value) (items []value.Value, ok bool, err error) {
	d, ok, err := value.AsDict(v)
	for _, item := range d.All() {
		items = append(items, item)
	}
	return items, ok, err
}

func flattened(v value.Value) (flat []value.Value, ok bool, err error) {
	items, ok, err := itemsOf(v)
	for _, item := range items {
		if inner, isList := item.(*value.List); isList {
			flat = append(flat, inner.Items...)
		} else {
			flat = append(flat, item)
		}
	}
	return flat, ok, err
}

func project(from source, each query) query {
	return func(v value.Value) (value.Value, error) {
		items, ok, err := from(v)
		if !ok || err != nil {
			return nil, err
		}
		results := &value.List{}
		for _, item := range items {
			if result, err := each(item); err != nil {
				return nil, err
			} else if result != nil {
				results.Append(result)
			}
		}
		return results, nil
	}
}

func filter(condition, each query) query {
	return project(itemsOf, func(item value.Value) (value.Value, error) {
		if verdict, err := condition(item); err != nil || !isTrue(verdict) {
			return nil, err
		}
		return each(item)
	})
}

func shortCircuit(left, right query, stopsOn bool) query {
	return func(v value.Value) (value.Value, error) {
		if result, err := left(v); err != nil || isTrue(result) == stopsOn {
			return result, err
		}
		return right(v)
	}
}

func evalAll(queries []query, v value.Value) ([]value.Value, error) {
	results := make([]value.Value, len(queries))
	for i, q := range queries {
		var err error
		if results[i], err = q(v); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func comparison(op string, left, right query) query {
	return func(v value.Value) (value.Value, error) {
		sides, err := evalAll([]query{left, right}, v)
		if err != nil {
			return nil, err
		}
		a, b := typeOf(sides[0]), typeOf(sides[1])
		switch {
		case op == "==" || op == "!=":
			return (a == b && value.Equal(sides[0], sides[1])) == (op == "=="), nil
		case a != "number" && a != "string" || b != "number" && b != "string":
			return nil, nil
		}
		return value.Ordered(op, sides[0], sides[1])
	}
}

func selectList(queries []query) query {
	return func(v value.Value) (value.Value, error) {
		if v == nil {
			return nil, nil
		}
		items, err := evalAll(queries, v)
		return value.NewList(items...), err
	}
}

func selectHash(keys []value.Value, queries []query) query {
	return func(v value.Value) (value.Value, error) {
		if v == nil {
			return nil, nil
		}
		items, err := evalAll(queries, v)
		d := value.NewDict(len(items))
		for i, item := range items {
			d.Set(keys[i], item)
		}
		return d, err
	}
}
