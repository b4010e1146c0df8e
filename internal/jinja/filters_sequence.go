package jinja

import (
	"math/rand/v2"
	"slices"

	"github.com/slipway-project/slipway/internal/value"
)

func sequenceFilters() map[string]Func {
	return map[string]Func{
		"length": lengthFilter, "count": lengthFilter, "list": listFilter, "items": itemsFilter,
		"first": firstFilter, "last": lastFilter, "random": randomFilter, "reverse": reverseFilter,
		"join": joinFilter, "sum": sumFilter, "batch": batchFilter, "slice": sliceFilter,
		"min": extremeFilter("<"), "max": extremeFilter(">"),
		"sort": sortFilter, "dictsort": dictSortFilter, "unique": uniqueFilter, "groupby": groupByFilter,
		"map":    mapFilter,
		"select": selectFilter(true, false), "selectattr": selectFilter(true, true),
		"reject": selectFilter(false, false), "rejectattr": selectFilter(false, true),
	}
}

func lengthFilter(c *Call) (value.Value, error) {
	var v value.Value
	if err := c.Unpack("obj", &v); err != nil {
		return nil, err
	}
	n, err := value.Len(v)
	return int64(n), err
}

func listFilter(c *Call) (value.Value, error) {
	var items []value.Value
	err := c.Unpack("value", &items)
	return value.NewList(slices.Clone(items)...), err
}

func itemsFilter(c *Call) (value.Value, error) {
	var v Any
	if err := c.Unpack("value", &v); err != nil || is[*value.Undefined](v.Value) {
		return &value.Iterator{}, err
	}
	m, ok := v.Value.(value.Mapping)
	if !ok {
		return nil, typeError("Can only get item pairs from a mapping.")
	}
	view, err := ViewOf(m, "items")
	if err != nil {
		return nil, err
	}
	return &value.Iterator{Rest: view.Items}, nil
}

// pickOne returns the item at the position that choose picks, without listing a range.
func pickOne(c *Call, v value.Value, which string, choose func(size int) int) (value.Value, error) {
	if r, ok := v.(value.Range); ok && r.Len() > 0 {
		return r.At(choose(r.Len())), nil
	}
	items, err := value.Items(v)
	if len(items) == 0 {
		return c.Undefined("No " + which + " item, sequence was empty."), err
	}
	return items[choose(len(items))], nil
}

func firstFilter(c *Call) (value.Value, error) {
	var v value.Value
	if err := c.Unpack("seq", &v); err != nil {
		return nil, err
	}
	if iterator, ok := v.(*value.Iterator); ok {
		for item := range iterator.Iterate() {
			return item, nil
		}
	}
	return pickOne(c, v, "first", func(int) int { return 0 })
}

func lastFilter(c *Call) (value.Value, error) {
	var v value.Value
	if err := c.Unpack("seq", &v); err != nil {
		return nil, err
	} else if !isSequence(v) && !is[*value.View](v) {
		return nil, typeError("'%s' object is not reversible", value.TypeName(v))
	}
	return pickOne(c, v, "last", func(size int) int { return size - 1 })
}

func randomFilter(c *Call) (value.Value, error) {
	var v value.Value
	if err := c.Unpack("seq", &v); err != nil {
		return nil, err
	} else if !isSequence(v) || is[value.Mapping](v) {
		return nil, typeError("'%s' object is not a sequence", value.TypeName(v))
	}
	return pickOne(c, v, "random", rand.IntN)
}

func reverseFilter(c *Call) (value.Value, error) {
	var v value.Value
	if err := c.Unpack("value", &v); err != nil {
		return nil, err
	} else if isString(v) {
		return slice(v, nil, nil, int64(-1))
	}
	items, err := value.Items(v)
	if isKind(err, "TypeError") {
		return nil, argumentError("argument must be iterable")
	}
	items = slices.Clone(items)
	slices.Reverse(items)
	if is[*value.Iterator](v) || is[*value.Set](v) {
		return value.NewList(items...), err
	}
	return &value.Iterator{Rest: items}, err
}

func joinFilter(c *Call) (value.Value, error) {
	var items []value.Value
	var separator, path value.Value = "", nil
	if err := c.Unpack("value d? attribute?", &items, &separator, &path); err != nil {
		return nil, err
	}
	items, err := c.attributes(items, path, nil)
	if err != nil {
		return nil, err
	}
	return joinValues(items, separator, c.frame.autoescape)
}

func sumFilter(c *Call) (value.Value, error) {
	var items []value.Value
	var path, total value.Value = nil, int64(0)
	if err := c.Unpack("iterable attribute? start?", &items, &path, &total); err != nil {
		return nil, err
	} else if isString(total) {
		return nil, typeError("sum() can't sum strings [use ''.join(seq) instead]")
	}
	items, err := c.attributes(items, path, nil)
	if err != nil {
		return nil, err
	}
	return value.Sum(total, items)
}

func batchFilter(c *Call) (value.Value, error) {
	var items []value.Value
	var size, fill value.Value
	if err := c.Unpack("value linecount fill_with?", &items, &size, &fill); err != nil {
		return nil, err
	}
	batches, batch := &value.Iterator{}, &value.List{}
	for _, item := range items {
		if value.Equal(int64(len(batch.Items)), size) {
			batches.Rest, batch = append(batches.Rest, batch), &value.List{}
		}
		batch.Append(item)
	}
	if len(batch.Items) == 0 {
		return batches, nil
	}
	if fill != nil {
		missing, err := value.Binary("-", size, int64(len(batch.Items)))
		if err != nil {
			return nil, err
		}
		padding, err := value.Binary("*", value.Tuple{fill}, missing)
		if err != nil {
			return nil, err
		}
		batch.Append(padding.(value.Tuple)...)
	}
	batches.Rest = append(batches.Rest, batch)
	return batches, nil
}

func sliceFilter(c *Call) (value.Value, error) {
	var items []value.Value
	var count int
	var fill value.Value
	if err := c.Unpack("value slices fill_with?", &items, &count, &fill); err != nil {
		return nil, err
	} else if count == 0 {
		return nil, value.Errorf("ZeroDivisionError", "integer division or modulo by zero")
	} else if err := value.CheckListSize(count, 1); err != nil {
		return nil, err
	}
	columns := &value.Iterator{}
	size, longer := len(items)/count, len(items)%count
	for i := range count {
		taken := size
		if i < longer {
			taken++
		}
		column := value.NewList(slices.Clone(items[:taken])...)
		if items = items[taken:]; fill != nil && i >= longer {
			column.Append(fill)
		}
		columns.Rest = append(columns.Rest, column)
	}
	return columns, nil
}
