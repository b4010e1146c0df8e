package python

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// Codec carries the values of one call, as lib/slipway_bridge/values.py spells them.
type Codec struct {
	// Lazy holds the mappings that the call reads key by key. Python knows each by its index.
	Lazy []value.Mapping
	// EncodeOwn and DecodeOwn, if set, are asked first. They carry the values that only one language has.
	EncodeOwn func(v value.Value) (encoded value.Value, isOwn bool, err error)
	DecodeOwn func(tag string, items []value.Value) (decoded value.Value, isOwn bool)
}

// Tagged spells a value that JSON does not have.
func Tagged(tag string, items ...value.Value) value.Value {
	return value.NewList(append([]value.Value{tag}, items...)...)
}

// Encode spells a value for Python.
func (c *Codec) Encode(v value.Value) (value.Value, error) {
	if c.EncodeOwn != nil {
		if encoded, isOwn, err := c.EncodeOwn(v); isOwn {
			return encoded, err
		}
	}
	switch v := v.(type) {
	case nil, bool, int64, *big.Int, float64:
		return v, nil
	case value.Bytes:
		return Tagged("bytes", base64.StdEncoding.EncodeToString([]byte(v))), nil
	case value.Time:
		return encodeTime(v), nil
	case value.Duration:
		return Tagged("timedelta", int64(v)), nil
	case *value.Undefined:
		return Tagged("undefined", v.Err().Error()), nil
	case *value.Dict:
		var flat []value.Value
		for key, item := range v.All() {
			flat = append(flat, key, item)
		}
		return c.encodeAll("dict", flat)
	case value.Mapping:
		c.Lazy = append(c.Lazy, v)
		return Tagged("lazy", int64(len(c.Lazy)-1)), nil
	case value.Tuple:
		return c.encodeAll("tuple", v)
	case *value.NamedTuple:
		return c.encodeAll("tuple", v.Items)
	case *value.Set:
		return c.encodeAll("set", v.Members())
	}
	if text, isText := value.AsString(v); isText {
		return EncodeText(text), nil
	}
	items, err := value.Items(v)
	if err != nil {
		return nil, fmt.Errorf("a %s cannot be passed to a Python plugin", value.TypeName(v))
	}
	return c.encodeAll("list", items)
}

func (c *Codec) encodeAll(tag string, items []value.Value) (_ value.Value, err error) {
	encoded := make([]value.Value, len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		encoded[i], err = c.Encode(items[i])
	}
	return Tagged(tag, encoded...), err
}

// EncodeText spells text, which need not be UTF-8.
func EncodeText(text string) value.Value {
	if utf8.ValidString(text) {
		return text
	}
	return Tagged("text", base64.StdEncoding.EncodeToString([]byte(text)))
}

func encodeTime(t value.Time) value.Value {
	fields := []value.Value{int64(t.At.Year()), int64(t.At.Month()), int64(t.At.Day())}
	if t.DateOnly {
		return Tagged("date", fields...)
	}
	fields = append(fields, int64(t.At.Hour()), int64(t.At.Minute()), int64(t.At.Second()), int64(t.At.Nanosecond()/1000), nil)
	if _, offset := t.At.Zone(); t.Aware {
		fields[7] = int64(offset)
	}
	return Tagged("datetime", fields...)
}

// Decode reads a value that Python has spelt.
func (c *Codec) Decode(data value.Value) (_ value.Value, err error) {
	parts, isTagged := value.AsSlice(data)
	if !isTagged {
		return data, nil
	}
	tag, items := parts[0], parts[1:]
	for i := range items {
		if items[i], err = c.Decode(items[i]); err != nil {
			return nil, err
		}
	}
	if c.DecodeOwn != nil {
		if decoded, isOwn := c.DecodeOwn(value.Str(tag), items); isOwn {
			return decoded, nil
		}
	}
	switch tag {
	case "list":
		return value.NewList(items...), nil
	case "tuple":
		return value.Tuple(items), nil
	case "namedtuple":
		t := &value.NamedTuple{Items: items[1:]}
		names, _ := value.AsSlice(items[0])
		for _, name := range names {
			t.Names = append(t.Names, value.Str(name))
		}
		return t, nil
	case "set":
		return value.NewSet(items)
	case "dict":
		d := value.NewDict(len(items) / 2)
		for i := 0; i < len(items); i += 2 {
			d.Set(items[i], items[i+1])
		}
		return d, nil
	case "bytes", "text":
		raw, err := base64.StdEncoding.DecodeString(value.Str(items[0]))
		if tag == "text" {
			return string(raw), err
		}
		return value.Bytes(raw), err
	case "date", "datetime":
		return decodeTime(items), nil
	case "timedelta":
		micros, _ := value.AsInt(items[0])
		return value.Duration(micros), nil
	case "lazy":
		return c.mapping(items[0])
	}
	return &value.Undefined{Err: func() error { return value.Errorf(value.UndefinedError, "%s", value.Str(items[0])) }}, nil
}

func (c *Codec) mapping(handle value.Value) (value.Mapping, error) {
	if at, _ := value.AsIndex(handle); at < len(c.Lazy) {
		return c.Lazy[at], nil
	}
	return nil, errors.New("a plugin has kept variables from an earlier call")
}

// Answerer answers a call's questions about the Lazy mappings itself, and leaves the others to answer.
func (c *Codec) Answerer(answer func(question string, args []value.Value) (value.Value, error)) Answerer {
	return func(message *value.Dict) *value.Dict {
		result, err := c.answer(message, answer)
		if err == nil {
			result, err = c.Encode(result)
		}
		if err != nil {
			return value.DictOf("error", strings.ToValidUTF8(err.Error(), "?"), "undefined", jinja.IsUndefined(err))
		}
		return value.DictOf("value", result)
	}
}

func (c *Codec) answer(message *value.Dict, other func(string, []value.Value) (value.Value, error)) (value.Value, error) {
	decoded, err := c.Decode(message.Get("args"))
	if err != nil {
		return nil, err
	}
	args, _ := value.AsSlice(decoded)
	question := message.GetString("question")
	if question != "keys" && question != "item" {
		return other(question, args)
	}
	mapping, err := c.mapping(args[0])
	if err != nil {
		return nil, err
	}
	if question == "keys" {
		return value.NewList(mapping.Keys()...), nil
	}
	item, found, err := mapping.Lookup(args[1])
	if !found {
		return value.NewList(), err
	}
	return value.NewList(item), err
}

func decodeTime(items []value.Value) value.Time {
	var n [8]int
	for i, item := range items {
		n[i], _ = value.AsIndex(item)
	}
	t, zone := value.Time{DateOnly: len(items) == 3, Aware: len(items) == 8 && items[7] != nil}, time.UTC
	if n[7] != 0 {
		zone = time.FixedZone("", n[7])
	}
	t.At = time.Date(n[0], time.Month(n[1]), n[2], n[3], n[4], n[5], n[6]*1000, zone)
	return t
}
