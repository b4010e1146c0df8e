// Package data has Salt's ways with values: merging them, reaching into them, and reading and writing YAML.
package data

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/inventory/target"
	"github.com/slipway-project/slipway/internal/value"
)

// Update merges over into dest, which it changes at every depth. Lists are replaced, unless mergeLists is set.
func Update(dest, over *value.Dict, mergeLists bool) error {
	if dest != over && value.Holds(over, dest) {
		return value.Errorf("ValueError", "a dict that holds itself is not supported")
	}
	for key, v := range over.All() {
		old, _, _ := dest.Lookup(key)
		if inner, isDict := old.(*value.Dict); isDict {
			if more, isDict := v.(*value.Dict); isDict {
				if err := Update(inner, more, mergeLists); err != nil {
					return err
				}
				continue
			}
		}
		dest.Set(key, joinLists(old, v, mergeLists))
	}
	return nil
}

// Merge is Update on a new dict. It changes neither argument, and shares with them what it did not merge.
func Merge(under, over *value.Dict, mergeLists bool) *value.Dict {
	merged := under.Copy()
	for key, v := range over.All() {
		old, _, _ := merged.Lookup(key)
		inner, wasDict := old.(*value.Dict)
		if more, isDict := v.(*value.Dict); isDict && wasDict {
			v = Merge(inner, more, mergeLists)
		}
		merged.Set(key, joinLists(old, v, mergeLists))
	}
	return merged
}

// MergeBy merges by one of Salt's named strategies. The result shares nothing with under.
func MergeBy(strategy string, under, over *value.Dict, mergeLists bool) (*value.Dict, error) {
	merged := value.DeepCopy(under).(*value.Dict)
	switch strategy {
	case "smart", "recurse":
		return Merge(merged, over, mergeLists), nil
	case "none":
		return Merge(merged, over, false), nil
	case "overwrite":
		merged.Update(over)
	case "list":
		for key, v := range merged.All() {
			if other, found, _ := over.Lookup(key); found {
				merged.Set(key, value.NewList(v, other))
			}
		}
	default:
		return nil, value.Errorf("SaltException", "the merging strategy '%s' is not supported", strategy)
	}
	return merged, nil
}

func joinLists(old, v value.Value, join bool) value.Value {
	first, wasList := old.(*value.List)
	second, isList := v.(*value.List)
	if !join || !wasList || !isList {
		return v
	}
	return value.NewList(slices.Concat(first.Items, Without(second.Items, first.Items))...)
}

// Has reports whether one of items equals want.
func Has(items []value.Value, want value.Value) bool {
	return slices.ContainsFunc(items, func(item value.Value) bool { return value.Equal(item, want) })
}

// Without returns the items that are not among others.
func Without(items, others []value.Value) []value.Value {
	return slices.DeleteFunc(slices.Clone(items), func(item value.Value) bool { return Has(others, item) })
}

// Find returns what a key such as "a:b:0" leads to. The key may also be a number, or a list of parts.
func Find(in, key value.Value, delimiter string) (value.Value, bool) {
	parts := strings.Split(value.Str(key), delimiter)
	if items, isList := value.AsSlice(key); isList {
		parts = make([]string, len(items))
		for i, item := range items {
			parts[i] = value.Str(item)
		}
	}
	v, found, _ := target.Traverse(in, parts) // only lazy mappings fail, and Salt's data has none
	return v, found
}

// Get is Find with a default.
func Get(in, key, otherwise value.Value, delimiter string) value.Value {
	if v, found := Find(in, key, delimiter); found {
		return v
	}
	return otherwise
}
