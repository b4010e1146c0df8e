package jinja

import (
	"slices"

	"github.com/slipway-project/slipway/internal/value"
)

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
	switch name {
	case "update":
		return command(dictUpdate)
	case "pop", "__delitem__":
		return query(dictPop)
	case "popitem":
		return query(dictPopItem)
	case "setdefault", "__setitem__":
		return query(dictSet)
	case "fromkeys":
		return func(c *Call, _ value.Value) (value.Value, error) { return dictFromKeys(c) }
	case "clear":
		return command(func(c *Call, d *value.Dict) error {
			d.Clear()
			return c.Unpack("")
		})
	}
	return mappingMethod(name)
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

func dictUpdate(c *Call, d *value.Dict) error {
	more, err := newDict(c)
	if err != nil {
		return err
	} else if value.Holds(more, d) {
		return selfContainmentError(d)
	}
	d.Update(more)
	return nil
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
