package filters

import (
	"strings"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/jmespath"
	"github.com/slipway-project/slipway/internal/salt/data"
	"github.com/slipway-project/slipway/internal/value"
)

func dictFilters() table {
	return table{
		"traverse": func(c *jinja.Call) (value.Value, error) {
			var in, key value.Value
			var otherwise jinja.Any
			delimiter := ":"
			err := c.Unpack("data key default? delimiter?", &in, &key, &otherwise, &delimiter)
			return data.Get(in, key, otherwise.Value, delimiter), err
		},
		"json_query":            binary("data expr", func(in value.Value, query string) (value.Value, error) { return jmespath.Search(query, in) }),
		"compare_dicts":         binary("old new", compareDicts),
		"set_dict_key_value":    changeKey(func(_, v value.Value, _ bool) (value.Value, error) { return v, nil }),
		"update_dict_key_value": changeKey(updated),
		"append_dict_key_value": changeKey(func(old, v value.Value, _ bool) (value.Value, error) { return extended(old, value.Tuple{v}, "append") }),
		"extend_dict_key_value": changeKey(func(old, v value.Value, _ bool) (value.Value, error) { return extended(old, v, "extend") }),
		"json_encode_dict":      unary(encoded), "json_decode_dict": unary(encoded),
		"json_encode_list": unary(encoded), "json_decode_list": unary(encoded),
	}
}

func compareDicts(before, after *value.Dict) (value.Value, error) {
	changes := &value.Dict{}
	for key, v := range after.All() {
		if old, found, _ := before.Lookup(key); !found {
			changes.Set(key, value.DictOf("old", "", "new", v))
		} else if !value.Equal(old, v) {
			changes.Set(key, value.DictOf("old", old, "new", v))
		}
	}
	for key, old := range before.All() {
		if _, found, _ := after.Lookup(key); !found {
			changes.Set(key, value.DictOf("new", "", "old", old))
		}
	}
	return changes, nil
}

// changeKey makes a filter that changes, in place, the value that keys lead to, making dicts on the way.
func changeKey(change func(old, v value.Value, ordered bool) (value.Value, error)) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		var root *value.Dict
		var v value.Value
		keys, delimiter, ordered := "", ":", false
		if err := c.Unpack("in_dict keys value delimiter? ordered_dict?", &root, &keys, &v, &delimiter, &ordered); err != nil {
			return nil, err
		}
		parent := root
		for {
			key, rest, more := strings.Cut(keys, delimiter)
			if value.Holds(v, parent) {
				return nil, value.Errorf("ValueError", "a dict that holds itself is not supported")
			} else if !more || delimiter == "" {
				break
			} else if parent.GetDict(key) == nil {
				parent.Set(key, &value.Dict{Ordered: ordered})
			}
			parent, keys = parent.GetDict(key), rest
		}
		if old := parent.Get(keys); isCollection(old) && value.Holds(v, old) {
			v = value.DeepCopy(v) // so that nothing comes to hold itself
		}
		changed, err := change(parent.Get(keys), v, ordered)
		if err == nil {
			parent.Set(keys, changed)
		}
		return root, err
	}
}

func updated(old, v value.Value, ordered bool) (value.Value, error) {
	d, isDict := old.(*value.Dict)
	if old == nil {
		d = &value.Dict{Ordered: ordered}
	} else if !isDict {
		return nil, wrongLastKey(old, "update")
	}
	more, err := jinja.ToDict(v)
	d.Update(more)
	return d, err
}

func extended(old, v value.Value, verb string) (value.Value, error) {
	list, isList := old.(*value.List)
	if old == nil {
		list = value.NewList()
	} else if !isList {
		return nil, wrongLastKey(old, verb)
	}
	more, err := value.Items(v)
	list.Append(more...)
	return list, err
}

func wrongLastKey(v value.Value, verb string) error {
	return value.Errorf("SaltInvocationError", "The last key contains a <class '%s'>, which cannot %s.", value.TypeName(v), verb)
}

// encoded returns v with each str as bytes.
func encoded(v value.Value) (value.Value, error) {
	var encode func(v value.Value) value.Value
	encode = func(v value.Value) value.Value {
		if text, isText := value.AsString(v); isText {
			return value.Bytes(text)
		} else if all, isList := value.AsSlice(v); isList {
			list := value.NewList()
			for _, item := range all {
				list.Append(encode(item))
			}
			return list
		} else if d, isDict := v.(*value.Dict); isDict {
			result := value.NewDict(d.Len())
			for key, item := range d.All() {
				result.Set(encode(key), encode(item))
			}
			return result
		}
		return v
	}
	return encode(v), nil
}
