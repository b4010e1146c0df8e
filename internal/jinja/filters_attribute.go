package jinja

import (
	"slices"
	"strings"
	"unicode"

	"github.com/slipway-project/slipway/internal/value"
)

// pathKeys splits an attribute path such as "ports.0.name".
func pathKeys(path value.Value) []value.Value {
	text, ok := value.AsString(path)
	if !ok {
		return []value.Value{path}
	}
	var keys []value.Value
	for part := range strings.SplitSeq(text, ".") {
		var key value.Value = part
		if every(part, unicode.IsDigit) {
			key, _ = value.ParseInt(part, 10)
		}
		keys = append(keys, key)
	}
	return keys
}

// attributes returns what path leads to in each item, or the items themselves if path is None.
// A fallback other than None replaces what is undefined.
func (c *Call) attributes(items []value.Value, path, fallback value.Value) ([]value.Value, error) {
	if path == nil {
		return items, nil
	}
	keys := pathKeys(path)
	results := make([]value.Value, len(items))
	for i, v := range items {
		for _, key := range keys {
			var err error
			if v, err = c.Item(v, key); err != nil {
				return nil, err
			} else if fallback != nil && is[*value.Undefined](v) {
				v = fallback
			}
		}
		results[i] = v
	}
	return results, nil
}

// sortKeys returns, in a new slice, what the items are compared by.
func (c *Call) sortKeys(items []value.Value, path value.Value, caseSensitive bool) ([]value.Value, error) {
	keys, err := c.attributes(items, path, nil)
	keys = slices.Clone(keys)
	for i, key := range keys {
		if s, ok := value.AsString(key); ok && !caseSensitive {
			keys[i] = lower(s)
		}
	}
	return keys, err
}

func extremeFilter(op string) Func {
	return func(c *Call) (value.Value, error) {
		var items []value.Value
		var caseSensitive bool
		var path value.Value
		if err := c.Unpack("value case_sensitive? attribute?", &items, &caseSensitive, &path); err != nil {
			return nil, err
		} else if len(items) == 0 {
			return c.Undefined("No aggregated item, sequence was empty."), nil
		}
		keys, err := c.sortKeys(items, path, caseSensitive)
		best := 0
		for i := 1; err == nil && i < len(keys); i++ {
			var better bool
			if better, err = value.Ordered(op, keys[i], keys[best]); better {
				best = i
			}
		}
		return items[best], err
	}
}

func sortFilter(c *Call) (value.Value, error) {
	var items []value.Value
	var reverse, caseSensitive bool
	var path value.Value
	if err := c.Unpack("value reverse? case_sensitive? attribute?", &items, &reverse, &caseSensitive, &path); err != nil {
		return nil, err
	}
	paths := []value.Value{path}
	if text, ok := value.AsString(path); ok {
		paths = value.StringList(strings.Split(text, ",")).Items
	}
	// Keys are tuples even for one attribute, so that equal ones need no order.
	keys := slices.Repeat([]value.Value{value.Tuple{}}, len(items))
	for _, path := range paths {
		column, err := c.sortKeys(items, path, caseSensitive)
		if err != nil {
			return nil, err
		}
		for i, key := range column {
			if err := value.Defined(key); err != nil && len(items) > 1 {
				return nil, err
			}
			keys[i] = append(keys[i].(value.Tuple), key)
		}
	}
	items = slices.Clone(items)
	return value.NewList(items...), value.SortBy(items, keys, reverse)
}

func dictSortFilter(c *Call) (value.Value, error) {
	var d *value.Dict
	caseSensitive, by, reverse := false, "key", false
	if err := c.Unpack("value case_sensitive? by? reverse?", &d, &caseSensitive, &by, &reverse); err != nil {
		return nil, err
	}
	position := slices.Index([]string{"key", "value"}, by)
	if position < 0 {
		return nil, argumentError(`You can only sort by either "key" or "value"`)
	}
	pairs, _ := ViewOf(d, "items")
	keys, _ := c.sortKeys(pairs.Items, int64(position), caseSensitive)
	return value.NewList(pairs.Items...), value.SortBy(pairs.Items, keys, reverse)
}

func uniqueFilter(c *Call) (value.Value, error) {
	var items []value.Value
	var caseSensitive bool
	var path value.Value
	if err := c.Unpack("value case_sensitive? attribute?", &items, &caseSensitive, &path); err != nil {
		return nil, err
	}
	keys, err := c.sortKeys(items, path, caseSensitive)
	var seen value.Set
	unique := &value.Iterator{}
	for i := 0; err == nil && i < len(keys); i++ {
		if err = seen.Add(keys[i]); seen.Len() > len(unique.Rest) {
			unique.Rest = append(unique.Rest, items[i])
		}
	}
	return unique, err
}

func groupByFilter(c *Call) (value.Value, error) {
	var items []value.Value
	var path, fallback value.Value
	var caseSensitive bool
	if err := c.Unpack("value attribute default? case_sensitive?", &items, &path, &fallback, &caseSensitive); err != nil {
		return nil, err
	}
	groupers, err := c.attributes(items, path, fallback)
	if err != nil {
		return nil, err
	}
	keys, _ := c.sortKeys(groupers, nil, caseSensitive)
	order, _ := value.Items(value.Range{Stop: int64(len(items)), Step: 1})
	if err := value.SortBy(order, keys, false); err != nil {
		return nil, err
	}
	groups, names := &value.List{}, []string{"grouper", "list"}
	var members *value.List
	for n, position := range order {
		i := position.(int64)
		if n == 0 || !value.Equal(keys[i], keys[order[n-1].(int64)]) {
			members = &value.List{}
			groups.Append(&value.NamedTuple{Names: names, Items: value.Tuple{groupers[i], members}})
		}
		members.Append(items[i])
	}
	return groups, nil
}

// itemsIfAny returns the subject's items. Whatever is false has none, even if it is not iterable.
func (c *Call) itemsIfAny() ([]value.Value, error) {
	if holds, err := value.ToBool(c.subject()); !holds {
		return nil, err
	}
	return value.Items(c.subject())
}

// applyToEach puts each item through the filter or test that args name, with the rest of args.
func (c *Call) applyToEach(items, args []value.Value, isTest bool) ([]value.Value, error) {
	name, err := value.ToStr(args[0])
	if err != nil {
		return nil, err
	}
	plugin, err := c.renderer.env.plugin(name, isTest)
	results := make([]value.Value, len(items))
	for i := 0; err == nil && i < len(items); i++ {
		call := c.With(name, c.Kwargs, args...)
		call.Args[0] = items[i]
		results[i], err = plugin(call)
	}
	return results, err
}

func mapFilter(c *Call) (value.Value, error) {
	items, err := c.itemsIfAny()
	switch {
	case len(items) == 0:
	case len(c.Args) > 1:
		items, err = c.applyToEach(items, c.Args[1:], false)
	case c.Kwargs.Has("attribute"):
		var subject, fallback Any
		var path value.Value
		if err = c.Unpack("value attribute default?", &subject, &path, &fallback); err == nil {
			items, err = c.attributes(items, path, fallback.Value)
		}
	default:
		err = argumentError("map requires a filter argument")
	}
	return &value.Iterator{Rest: items}, err
}

func selectFilter(keep, byAttribute bool) Func {
	return func(c *Call) (value.Value, error) {
		items, err := c.itemsIfAny()
		if len(items) == 0 {
			return &value.Iterator{}, err
		}
		verdicts, args := items, c.Args[1:]
		if byAttribute {
			if len(args) == 0 {
				return nil, argumentError("Missing parameter for attribute name")
			}
			verdicts, err = c.attributes(items, args[0], nil)
			args = args[1:]
		}
		if err == nil && len(args) > 0 {
			verdicts, err = c.applyToEach(verdicts, args, true)
		}
		selected := &value.Iterator{}
		for i := 0; err == nil && i < len(items); i++ {
			var holds bool
			if holds, err = value.ToBool(verdicts[i]); holds == keep {
				selected.Rest = append(selected.Rest, items[i])
			}
		}
		return selected, err
	}
}
