package jinja

import (
	"slices"

	"github.com/slipway-project/slipway/internal/value"
)

// sequenceMethod returns the methods that lists, tuples and ranges share.
func sequenceMethod(name string) method {
	if name != "index" && name != "count" {
		return nil
	}
	return func(c *Call, self value.Value) (value.Value, error) {
		var want Any
		var start, stop value.Value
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
			if same, err := value.CheckedEqual(items[i], want.Value); err != nil || same && c.Name == "index" {
				return i, err
			} else if same {
				count++
			}
		}
		if c.Name == "index" {
			return nil, valueError("%s is not in %s", value.Repr(want.Value), value.TypeName(self))
		}
		return count, nil
	}
}

// query adapts a method of T that returns a value, and command one that returns None.
func query[T any](m func(*Call, T) (value.Value, error)) method {
	return func(c *Call, self value.Value) (value.Value, error) { return m(c, self.(T)) }
}

func command[T any](m func(*Call, T) error) method {
	return func(c *Call, self value.Value) (value.Value, error) { return nil, m(c, self.(T)) }
}

func listMethod(name string) method {
	change := listChange(name)
	if change == nil {
		return sequenceMethod(name)
	}
	return func(c *Call, self value.Value) (value.Value, error) {
		self.(*value.List).Own()
		return change(c, self)
	}
}

func listChange(name string) method {
	switch name {
	case "append", "insert":
		return command(listInsert)
	case "extend":
		return command(listExtend)
	case "pop", "__delitem__":
		return query(listPop)
	case "remove":
		return command(listRemove)
	case "sort":
		return command(listSort)
	case "__setitem__":
		return command(listSetItem)
	case "copy":
		return query(func(c *Call, l *value.List) (value.Value, error) {
			return value.NewList(slices.Clone(l.Items)...), c.Unpack("")
		})
	case "clear":
		return command(func(c *Call, l *value.List) error {
			l.Items = nil
			return c.Unpack("")
		})
	case "reverse":
		return command(func(c *Call, l *value.List) error {
			slices.Reverse(l.Items)
			return c.Unpack("")
		})
	}
	return nil
}

func listInsert(c *Call, l *value.List) error {
	var item Any
	var err error
	i := len(l.Items)
	if c.Name == "append" {
		err = c.Unpack("object", &item)
	} else if err = c.Unpack("index object", &i, &item); i < 0 {
		i += len(l.Items)
	}
	if err != nil {
		return err
	}
	l.Items = slices.Insert(l.Items, max(0, min(i, len(l.Items))), item.Value)
	return value.CheckListSize(1, len(l.Items))
}

func listExtend(c *Call, l *value.List) error {
	var items []value.Value
	if err := c.Unpack("iterable", &items); err != nil {
		return err
	} else if value.Holds(value.Tuple(items), l) {
		return selfContainmentError(l)
	}
	l.Append(items...)
	return value.CheckListSize(1, len(l.Items))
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

func listSetItem(c *Call, l *value.List) error {
	var i int
	var item Any
	err := c.Unpack("index value", &i, &item)
	if err == nil {
		if i, err = listPosition(l, i); err == nil {
			l.Items[i] = item.Value
		}
	}
	return err
}

func listRemove(c *Call, l *value.List) error {
	var item value.Value
	if err := c.Unpack("value", &item); err != nil {
		return err
	}
	i, err := value.Index(l.Items, item)
	if err != nil {
		return err
	} else if i < 0 {
		return valueError("list.remove(x): x not in list")
	}
	l.Items = slices.Delete(l.Items, i, i+1)
	return nil
}

func listSort(c *Call, l *value.List) error {
	var key value.Value
	var reverse bool
	if len(c.Args) > 0 {
		return typeError("sort() takes no positional arguments")
	} else if err := c.Unpack("key? reverse?", &key, &reverse); err != nil {
		return err
	}
	keys := slices.Clone(l.Items)
	for i := 0; key != nil && i < len(keys); i++ {
		callable, ok := key.(Callable)
		if !ok {
			return typeError("'%s' object is not callable", value.TypeName(key))
		}
		var err error
		if keys[i], err = callable.Call(c.With("key", nil, keys[i])); err != nil {
			return err
		}
	}
	if len(keys) != len(l.Items) {
		return valueError("list modified during sort")
	}
	return value.SortBy(l.Items, keys, reverse)
}
