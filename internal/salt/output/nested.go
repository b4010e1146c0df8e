package output

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// tree collects the lines of the nested outputter.
type tree struct {
	painter
	keyColor, listColor color
	lines               []string
}

func nested(data value.Value, indent int, p painter, failed bool) string {
	t := tree{painter: p, keyColor: cyan, listColor: green}
	if failed {
		t.keyColor, t.listColor = red, red
	}
	t.add(data, indent, "")
	return strings.Join(t.lines, "\n")
}

func (t *tree) line(indent int, c color, text, suffix string) {
	t.lines = append(t.lines, strings.Repeat(" ", indent)+t.paint(c, text)+suffix)
}

func (t *tree) add(v value.Value, indent int, bullet string) {
	if raw, isBytes := v.(value.Bytes); isBytes && utf8.ValidString(string(raw)) {
		v = string(raw)
	}
	_, isBool := v.(bool)
	if items, isList := value.AsSlice(v); isList {
		t.addItems(items, indent)
	} else if d, isDict := v.(*value.Dict); isDict {
		t.addEntries(d, indent)
	} else if v == nil || isBool || value.IsNumber(v) {
		t.line(indent, yellow, bullet+value.Repr(v), "")
	} else {
		for _, line := range jinja.SplitLines(value.Str(v), false) {
			t.line(indent, green, bullet+line, "")
			bullet = strings.Repeat(" ", len(bullet))
		}
	}
}

func (t *tree) addItems(items []value.Value, indent int) {
	for _, item := range items {
		switch item.(type) {
		case *value.List, value.Tuple, *value.Dict:
			t.line(indent, t.listColor, "|_", "")
			t.add(item, indent+2, "")
		default:
			t.add(item, indent, "- ")
		}
	}
}

func (t *tree) addEntries(d *value.Dict, indent int) {
	if indent > 0 {
		t.line(indent, t.keyColor, "----------", "")
	}
	keys := d.Keys()
	if !d.Ordered && value.SortBy(keys, d.Keys(), false) != nil {
		slices.SortFunc(keys, func(a, b value.Value) int { return strings.Compare(value.Str(a), value.Str(b)) })
	}
	for _, key := range keys {
		item, _, _ := d.Lookup(key)
		t.line(indent, t.keyColor, value.Str(key), ":")
		t.add(item, indent+4, "")
	}
}
