package python

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"time"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/value"
)

// codec carries the values of one call, as lib/slipway_plugins/values.py spells them.
type codec struct {
	scope *templar.Scope
	// lazy holds the mappings that the plugin reads key by key. The first is the variables.
	lazy []value.Mapping
	// inert holds the text that the plugin was given which looks like a template, but is none.
	inert []string
	// written holds the templates that it was given, and vouched those that it declared itself.
	written, vouched []string
}

func tagged(tag string, items ...value.Value) value.Value {
	return value.NewList(append([]value.Value{tag}, items...)...)
}

func (c *codec) encode(v value.Value) (value.Value, error) {
	switch v := v.(type) {
	case nil, bool, int64, *big.Int, float64:
		return v, nil
	case *value.Template:
		c.written = append(c.written, v.Source)
		return tagged("template", encodeText(v.Source)), nil
	case templar.Final, templar.Untrusted:
		return c.encode(templar.Unwrap(v))
	case templar.HostTable, *vault.Value:
		opened, err := c.scope.Open(v)
		if err != nil {
			return nil, err
		}
		return c.encode(opened)
	case value.Bytes:
		return tagged("bytes", base64.StdEncoding.EncodeToString([]byte(v))), nil
	case value.Time:
		return encodeTime(v), nil
	case value.Duration:
		return tagged("timedelta", int64(v)), nil
	case *value.Undefined:
		return tagged("undefined", v.Err().Error()), nil
	case *value.Dict:
		var flat []value.Value
		for key, item := range v.All() {
			flat = append(flat, key, item)
		}
		return c.encodeAll("dict", flat)
	case value.Mapping:
		c.lazy = append(c.lazy, v)
		return tagged("lazy", int64(len(c.lazy)-1)), nil
	case value.Tuple:
		return c.encodeAll("tuple", v)
	case *value.NamedTuple:
		return c.encodeAll("tuple", v.Items)
	case *value.Set:
		return c.encodeAll("set", v.Members())
	}
	if text, isText := value.AsString(v); isText {
		if datafile.HasTemplate(text) {
			c.inert = append(c.inert, text)
			return tagged("inert", encodeText(text)), nil
		}
		return encodeText(text), nil
	}
	items, err := value.Items(v)
	if err != nil {
		return nil, fmt.Errorf("a %s cannot be passed to a Python plugin", value.TypeName(v))
	}
	return c.encodeAll("list", items)
}

func (c *codec) encodeAll(tag string, items []value.Value) (_ value.Value, err error) {
	encoded := make([]value.Value, len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		encoded[i], err = c.encode(items[i])
	}
	return tagged(tag, encoded...), err
}

func encodeText(text string) value.Value {
	if utf8.ValidString(text) {
		return text
	}
	return tagged("text", base64.StdEncoding.EncodeToString([]byte(text)))
}

func encodeTime(t value.Time) value.Value {
	fields := []value.Value{int64(t.At.Year()), int64(t.At.Month()), int64(t.At.Day())}
	if t.DateOnly {
		return tagged("date", fields...)
	}
	fields = append(fields, int64(t.At.Hour()), int64(t.At.Minute()), int64(t.At.Second()), int64(t.At.Nanosecond()/1000), nil)
	if _, offset := t.At.Zone(); t.Aware {
		fields[7] = int64(offset)
	}
	return tagged("datetime", fields...)
}

func (c *codec) decode(data value.Value) (_ value.Value, err error) {
	parts, isTagged := value.AsSlice(data)
	if !isTagged {
		return data, nil
	}
	tag, items := parts[0], parts[1:]
	for i := range items {
		if items[i], err = c.decode(items[i]); err != nil {
			return nil, err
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
	case "template":
		c.vouched = append(c.vouched, value.Str(items[0]))
		return items[0], nil
	case "lazy":
		return c.mapping(items[0])
	}
	return &value.Undefined{Err: func() error { return value.Errorf(value.UndefinedError, "%s", value.Str(items[0])) }}, nil
}

func (c *codec) mapping(handle value.Value) (value.Mapping, error) {
	if at, _ := value.AsIndex(handle); at < len(c.lazy) {
		return c.lazy[at], nil
	}
	return nil, errors.New("a plugin has kept variables from an earlier call")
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
