package jinja

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/value"
)

// sequenceMethod returns the methods that lists, tuples and ranges share.
func sequenceMethod(name string) method {
	if name != "index" && name != "count" {
		return nil
	}
	return func(c *Call, self value.Value) (value.Value, error) {
		var want, start, stop value.Value
		if err := c.Unpack("value start? stop?", &want, &start, &stop); err != nil {
			return nil, err
		}
		items, err := value.Items(self)
		if err != nil {
			return nil, err
		}
		bounds, err := value.SliceIndexes(len(items), start, stop, nil)
		if err != nil {
			return nil, err
		}
		var count int64
		for i := bounds.Start; i < bounds.Stop; i++ {
			if same, err := value.CheckedEqual(items[i], want); err != nil || same && c.Name == "index" {
				return i, err
			} else if same {
				count++
			}
		}
		if c.Name == "index" {
			return nil, valueError("%s is not in %s", value.Repr(want), value.TypeName(self))
		}
		return count, nil
	}
}

func listMethod(name string) method {
	var m func(*Call, *value.List) (value.Value, error)
	switch name {
	case "append", "insert":
		m = listInsert
	case "extend":
		m = listExtend
	case "pop", "__delitem__":
		m = listPop
	case "remove":
		m = listRemove
	case "sort":
		m = listSort
	case "__setitem__":
		m = listSetItem
	case "copy":
		m = func(c *Call, l *value.List) (value.Value, error) {
			return value.NewList(slices.Clone(l.Items)...), c.Unpack("")
		}
	case "clear":
		m = func(c *Call, l *value.List) (value.Value, error) {
			l.Items = nil
			return nil, c.Unpack("")
		}
	case "reverse":
		m = func(c *Call, l *value.List) (value.Value, error) {
			slices.Reverse(l.Items)
			return nil, c.Unpack("")
		}
	default:
		return sequenceMethod(name)
	}
	return func(c *Call, self value.Value) (value.Value, error) { return m(c, self.(*value.List)) }
}

func listInsert(c *Call, l *value.List) (value.Value, error) {
	var item Any
	var err error
	i := len(l.Items)
	if c.Name == "append" {
		err = c.Unpack("object", &item)
	} else if err = c.Unpack("index object", &i, &item); i < 0 {
		i += len(l.Items)
	}
	if err != nil {
		return nil, err
	}
	l.Items = slices.Insert(l.Items, max(0, min(i, len(l.Items))), item.Value)
	return nil, value.CheckListSize(1, len(l.Items))
}

func listExtend(c *Call, l *value.List) (value.Value, error) {
	var items []value.Value
	if err := c.Unpack("iterable", &items); err != nil {
		return nil, err
	} else if value.Holds(value.Tuple(items), l) {
		return nil, selfContainmentError(l)
	}
	l.Append(items...)
	return nil, value.CheckListSize(1, len(l.Items))
}

func listPosition(l *value.List, i int) (int, error) {
	if i < 0 {
		i += len(l.Items)
	}
	if i < 0 || i >= len(l.Items) {
		return 0, value.Errorf("IndexError", "list index out of range")
	}
	return i, nil
}

func listPop(c *Call, l *value.List) (value.Value, error) {
	i := -1
	if err := c.Unpack("index?", &i); err != nil {
		return nil, err
	} else if len(l.Items) == 0 {
		return nil, value.Errorf("IndexError", "pop from empty list")
	}
	i, err := listPosition(l, i)
	if err != nil {
		return nil, err
	}
	item := l.Items[i]
	if l.Items = slices.Delete(l.Items, i, i+1); c.Name != "pop" {
		return nil, nil
	}
	return item, nil
}

func listSetItem(c *Call, l *value.List) (value.Value, error) {
	var i int
	var item Any
	err := c.Unpack("index value", &i, &item)
	if err == nil {
		if i, err = listPosition(l, i); err == nil {
			l.Items[i] = item.Value
		}
	}
	return nil, err
}

func listRemove(c *Call, l *value.List) (value.Value, error) {
	var item value.Value
	if err := c.Unpack("value", &item); err != nil {
		return nil, err
	}
	i, err := value.Index(l.Items, item)
	if err != nil {
		return nil, err
	} else if i < 0 {
		return nil, valueError("list.remove(x): x not in list")
	}
	l.Items = slices.Delete(l.Items, i, i+1)
	return nil, nil
}

func listSort(c *Call, l *value.List) (value.Value, error) {
	var key value.Value
	var reverse bool
	if len(c.Args) > 0 {
		return nil, typeError("sort() takes no positional arguments")
	} else if err := c.Unpack("key? reverse?", &key, &reverse); err != nil {
		return nil, err
	}
	keys := slices.Clone(l.Items)
	for i := 0; key != nil && i < len(keys); i++ {
		callable, ok := key.(Callable)
		if !ok {
			return nil, typeError("'%s' object is not callable", value.TypeName(key))
		}
		var err error
		if keys[i], err = callable.Call(c.With("key", nil, keys[i])); err != nil {
			return nil, err
		}
	}
	if len(keys) != len(l.Items) {
		return nil, valueError("list modified during sort")
	}
	return nil, value.SortBy(l.Items, keys, reverse)
}

// mappingMethod returns the methods that do not change a dict.
func mappingMethod(name string) method {
	switch name {
	case "get":
		return mappingGet
	case "keys", "values", "items":
		return mappingView
	case "copy":
		return func(c *Call, self value.Value) (value.Value, error) {
			d, _, err := value.AsDict(self)
			if err != nil {
				return nil, err
			}
			return d.Copy(), c.Unpack("")
		}
	}
	return nil
}

func mappingGet(c *Call, self value.Value) (value.Value, error) {
	var key value.Value
	var fallback Any
	if err := c.Unpack("key default?", &key, &fallback); err != nil {
		return nil, err
	} else if err := value.Hashable(key); err != nil {
		return nil, err
	}
	if v, found, err := self.(value.Mapping).Lookup(key); found || err != nil {
		return v, err
	}
	return fallback.Value, nil
}

func mappingView(c *Call, self value.Value) (value.Value, error) {
	if err := c.Unpack(""); err != nil {
		return nil, err
	}
	return ViewOf(self.(value.Mapping), c.Name)
}

// ViewOf returns m.keys(), m.values() or m.items(), as kind says.
func ViewOf(m value.Mapping, kind string) (*value.View, error) {
	view := &value.View{Kind: "dict_" + kind, Items: slices.Clone(m.Keys())}
	for i := 0; kind != "keys" && i < len(view.Items); i++ {
		v, _, err := m.Lookup(view.Items[i])
		if err != nil {
			return nil, err
		} else if kind == "items" {
			v = value.Tuple{view.Items[i], v}
		}
		view.Items[i] = v
	}
	return view, nil
}

func dictMethod(name string) method {
	var m func(*Call, *value.Dict) (value.Value, error)
	switch name {
	case "update":
		m = dictUpdate
	case "pop", "__delitem__":
		m = dictPop
	case "popitem":
		m = dictPopItem
	case "setdefault", "__setitem__":
		m = dictSet
	case "fromkeys":
		return func(c *Call, _ value.Value) (value.Value, error) { return dictFromKeys(c) }
	case "clear":
		m = func(c *Call, d *value.Dict) (value.Value, error) {
			d.Clear()
			return nil, c.Unpack("")
		}
	default:
		return mappingMethod(name)
	}
	return func(c *Call, self value.Value) (value.Value, error) { return m(c, self.(*value.Dict)) }
}

// newDict is Python's dict(...).
func newDict(c *Call) (*value.Dict, error) {
	if len(c.Args) > 1 {
		return nil, typeError("%s expected at most 1 argument, got %d", c.Name, len(c.Args))
	}
	d := &value.Dict{}
	if len(c.Args) == 1 {
		var err error
		if d, err = ToDict(c.Args[0]); err != nil {
			return nil, err
		}
	}
	d.Update(c.Kwargs)
	return d, nil
}

// ToDict returns a new dict from a mapping, or from pairs.
func ToDict(v value.Value) (*value.Dict, error) {
	if d, isMapping, err := value.AsDict(v); isMapping {
		return d.Copy(), err
	}
	pairs, err := value.Items(v)
	if err != nil {
		return nil, err
	}
	d := value.NewDict(len(pairs))
	for i, item := range pairs {
		pair, err := value.Items(item)
		if isKind(err, "TypeError") {
			err = typeError("cannot convert dictionary update sequence element #%d to a sequence", i)
		} else if err == nil && len(pair) != 2 {
			err = valueError("dictionary update sequence element #%d has length %d; 2 is required", i, len(pair))
		} else if err == nil {
			err = value.Hashable(pair[0])
		}
		if err != nil {
			return nil, err
		}
		d.Set(pair[0], pair[1])
	}
	return d, nil
}

func dictUpdate(c *Call, d *value.Dict) (value.Value, error) {
	more, err := newDict(c)
	if err != nil {
		return nil, err
	} else if value.Holds(more, d) {
		return nil, selfContainmentError(d)
	}
	d.Update(more)
	return nil, nil
}

func dictPop(c *Call, d *value.Dict) (value.Value, error) {
	var key value.Value
	var fallback Any
	if err := c.Unpack("key default?", &key, &fallback); err != nil {
		return nil, err
	} else if err := value.Hashable(key); err != nil {
		return nil, err
	}
	switch v, found := d.Delete(key); {
	case found && c.Name == "pop":
		return v, nil
	case !found && len(c.Args) < 2:
		return nil, keyError(key)
	}
	return fallback.Value, nil
}

func dictPopItem(c *Call, d *value.Dict) (value.Value, error) {
	if d.Len() == 0 {
		return nil, keyError("popitem(): dictionary is empty")
	}
	key := d.Keys()[d.Len()-1]
	v, _ := d.Delete(key)
	return value.Tuple{key, v}, c.Unpack("")
}

func dictSet(c *Call, d *value.Dict) (value.Value, error) {
	var key value.Value
	var item Any
	if err := c.Unpack("key default?", &key, &item); err != nil {
		return nil, err
	} else if err := value.Hashable(key); err != nil {
		return nil, err
	}
	if v, found, _ := d.Lookup(key); found && c.Name == "setdefault" {
		return v, nil
	}
	if d.Set(key, item.Value); c.Name != "setdefault" {
		return nil, nil
	}
	return item.Value, nil
}

func dictFromKeys(c *Call) (value.Value, error) {
	var keys []value.Value
	var item Any
	err := c.Unpack("iterable value?", &keys, &item)
	d := value.NewDict(len(keys))
	for _, key := range keys {
		if err := value.Hashable(key); err != nil {
			return nil, err
		}
		d.Set(key, item.Value)
	}
	return d, err
}

func setMethod(name string) method {
	switch name {
	case "union", "update", "intersection", "intersection_update", "difference", "difference_update",
		"symmetric_difference", "symmetric_difference_update", "copy":
		return setCombine
	case "issubset", "issuperset", "isdisjoint":
		return setRelate
	case "add", "discard", "remove", "pop", "clear":
		return setChange
	}
	return nil
}

func setCombine(c *Call, self value.Value) (value.Value, error) {
	result := self.(*value.Set).Copy()
	for _, arg := range c.Args {
		other, err := value.ToSet(arg)
		if err != nil {
			return nil, err
		}
		switch strings.TrimSuffix(c.Name, "_update") {
		case "intersection":
			result = result.Intersection(other)
		case "difference":
			result = result.Difference(other)
		case "symmetric_difference":
			result = result.SymmetricDifference(other)
		default:
			result = result.Union(other)
		}
	}
	if strings.HasSuffix(c.Name, "update") {
		*self.(*value.Set) = *result
		return nil, c.Unpack("*")
	}
	return result, c.Unpack("*")
}

func setRelate(c *Call, self value.Value) (value.Value, error) {
	var items []value.Value
	if err := c.Unpack("other", &items); err != nil {
		return nil, err
	}
	other, err := value.NewSet(items)
	switch set := self.(*value.Set); {
	case err != nil:
		return nil, err
	case c.Name == "issubset":
		return set.IsSubset(other), nil
	case c.Name == "issuperset":
		return other.IsSubset(set), nil
	default:
		return set.Intersection(other).Len() == 0, nil
	}
}

func setChange(c *Call, self value.Value) (value.Value, error) {
	set := self.(*value.Set)
	switch {
	case c.Name == "clear":
		*set = value.Set{}
		return nil, c.Unpack("")
	case c.Name == "pop" && set.Len() == 0:
		return nil, keyError("pop from an empty set")
	case c.Name == "pop":
		first := set.Members()[0]
		set.Remove(first)
		return first, c.Unpack("")
	}
	var item value.Value
	switch err := c.Unpack("element", &item); {
	case err != nil:
		return nil, err
	case c.Name == "add":
		return nil, set.Add(item)
	case !set.Remove(item) && c.Name == "remove":
		return nil, keyError(item)
	}
	return nil, nil
}
