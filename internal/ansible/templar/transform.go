package templar

import (
	"fmt"
	"math"
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/value"
)

type leafFunc func(value.Value) (replacement value.Value, changed bool, err error)

// transform replaces the leaves of v, copying only the containers in which something changed.
func transform(v value.Value, leaf leafFunc) (value.Value, bool, error) {
	return transformer{leaf: leaf}.at(v, 0)
}

// transformSpecial is transform for a leaf that does nothing with plain data, which it therefore need not be shown.
func transformSpecial(v value.Value, leaf leafFunc) (value.Value, bool, error) {
	return transformer{leaf: leaf, skipsPlain: true}.at(v, 0)
}

// NotePlain spares later templates the search of v, which is about to become a variable.
func (e *Engine) NotePlain(v value.Value) {
	value.NotePlain(v, func(leaf value.Value) bool {
		switch leaf := leaf.(type) {
		case nil, bool, int64:
			return true
		case float64:
			return !math.IsNaN(leaf) && !math.IsInf(leaf, 0)
		case string:
			return leaf != e.Omit && !datafile.HasTemplate(leaf)
		}
		return false
	})
}

type transformer struct {
	leaf       leafFunc
	skipsPlain bool
}

func (t transformer) firstOf(container value.Value) int {
	if t.skipsPlain {
		return value.PlainCount(container)
	}
	return 0
}

func (t transformer) at(v value.Value, depth int) (value.Value, bool, error) {
	if depth > value.MaxDepth {
		return nil, false, fmt.Errorf("data is nested more than %d levels deep", value.MaxDepth)
	}
	switch v := v.(type) {
	case *value.List:
		if items, err := t.items(v.Items, t.firstOf(v), depth); items != nil || err != nil {
			return value.NewList(items...), true, err
		}
		return v, false, nil
	case value.Tuple:
		if items, err := t.items(v, 0, depth); items != nil || err != nil {
			return value.Tuple(items), true, err
		}
		return v, false, nil
	case *value.Dict:
		result := v
		for key, item := range v.From(t.firstOf(v)) {
			item, changed, err := t.at(item, depth+1)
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
	return t.leaf(v)
}

// items returns nil if no item changed.
func (t transformer) items(items []value.Value, first, depth int) (copied []value.Value, err error) {
	for i := first; i < len(items); i++ {
		item, changed, err := t.at(items[i], depth+1)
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
