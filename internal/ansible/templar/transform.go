package templar

import (
	"fmt"
	"slices"

	"github.com/slipway-project/slipway/internal/value"
)

type leafFunc func(value.Value) (replacement value.Value, changed bool, err error)

// transform replaces the leaves of v, copying only the containers in which something changed.
func transform(v value.Value, leaf leafFunc) (value.Value, bool, error) {
	return transformAt(v, leaf, 0)
}

func transformAt(v value.Value, leaf leafFunc, depth int) (value.Value, bool, error) {
	if depth > value.MaxDepth {
		return nil, false, fmt.Errorf("data is nested more than %d levels deep", value.MaxDepth)
	}
	switch v := v.(type) {
	case *value.List:
		if items, err := transformItems(v.Items, leaf, depth); items != nil || err != nil {
			return value.NewList(items...), true, err
		}
		return v, false, nil
	case value.Tuple:
		if items, err := transformItems(v, leaf, depth); items != nil || err != nil {
			return value.Tuple(items), true, err
		}
		return v, false, nil
	case *value.Dict:
		result := v
		for key, item := range v.All() {
			item, changed, err := transformAt(item, leaf, depth+1)
			if err != nil {
				return nil, false, err
			}
			if changed {
				if result == v {
					result = v.Copy()
				}
				result.Set(key, item)
			}
		}
		return result, result != v, nil
	}
	return leaf(v)
}

// transformItems returns nil if no item changed.
func transformItems(items []value.Value, leaf leafFunc, depth int) (copied []value.Value, err error) {
	for i, item := range items {
		item, changed, err := transformAt(item, leaf, depth+1)
		if err != nil {
			return nil, err
		}
		if changed {
			if copied == nil {
				copied = slices.Clone(items)
			}
			copied[i] = item
		}
	}
	return copied, nil
}
