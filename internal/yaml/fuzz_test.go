package yaml_test

import (
	"testing"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

func expectRoundTrip(t *testing.T, v value.Value, layout uint8) {
	text, err := yaml.Dump(v, yaml.DumpOptions{KeepOrder: true, Layout: yaml.Layout(layout % 3), Width: int(layout), EscapeUnicode: layout&4 != 0})
	if err != nil {
		t.Fatalf("cannot write %s: %v", value.Repr(v), err)
	}
	again, err := yaml.Decode([]byte(text))
	if err != nil || value.Repr(again) != value.Repr(withoutTuples(v)) {
		t.Fatalf("%s was written as %q, and came back as %s, %v", value.Repr(v), text, value.Repr(again), err)
	}
}

// withoutTuples turns the pairs of !!omap into the lists that they are written as.
func withoutTuples(v value.Value) value.Value {
	if items, ok := value.AsSlice(v); ok {
		list := value.NewList()
		for _, item := range items {
			list.Append(withoutTuples(item))
		}
		return list
	} else if d, ok := v.(*value.Dict); ok {
		plain := value.NewDict(d.Len())
		for key, item := range d.All() {
			plain.Set(key, withoutTuples(item))
		}
		return plain
	}
	return v
}

// What is read can be written, and is then read as the same. What is refused has a place.
func FuzzDocuments(f *testing.F) {
	for i, seed := range []string{
		"a: [1, 0644, 0x1f, 1:30, -1_0.5e+3, .inf, ~, yes, 2001-02-03, 2001-02-03 04:05:06.7 -08:00]\n",
		"base: &b {x: 1, y: [a]}\nmore:\n  <<: [*b, {z: 2}]\n  x: 3\n  x: 4\n",
		"- |+\n  kept\n\n- >-\n  folded\n  text\n- 'it''s'\n- \"\\t\\u00e9\"\n",
		"\ufeff? 1\r\n: !!binary aGk=\r\ns: !!set {a, b}\r\no: !!omap [k: v]\r\nt: !!str 1\r\n",
		"a:\n  b: {\nc: 1,\nd: 2}\n",
	} {
		f.Add([]byte(seed), uint8(i))
	}
	f.Fuzz(func(t *testing.T, data []byte, layout uint8) {
		node, err := yaml.Parse(data, "f.yml", yaml.Dialect{})
		if err != nil {
			if diag.Locate(err).Pos.File != "f.yml" {
				t.Fatalf("%v has no place", err)
			}
			return
		}
		if size := (value.Extent{}); size.Add(node.Value) == nil && size.Values < 10_000 {
			expectRoundTrip(t, node.Value, layout)
		}
	})
}

// Text stays text, however much it looks like something else.
func FuzzScalars(f *testing.F) {
	for i, seed := range []string{"", "no", "0o17", "1_000", "-0b1", "190:20:30.15", "2001-2-3t4:05:06Z", "<<", "=", "a: b #c", " x\n\n", "\u2028"} {
		f.Add(seed, uint8(i))
	}
	f.Fuzz(func(t *testing.T, text string, layout uint8) {
		if utf8.ValidString(text) {
			expectRoundTrip(t, value.DictOf(text, value.NewList(text)), layout)
		}
	})
}
