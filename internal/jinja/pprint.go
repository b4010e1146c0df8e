package jinja

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/value"
)

const pprintWidth = 80

func pprintFilter(c *Call) (value.Value, error) {
	var v value.Value
	if err := c.Unpack("value", &v); err != nil {
		return nil, err
	}
	return PrettyPrint(v), value.DeepDefined(v)
}

// PrettyPrint is Python's pprint.pformat.
func PrettyPrint(v value.Value) string { return pretty(sortDicts(v), 0, 0, true) }

// sortDicts orders every dict by its keys, and keys that have no order by their types.
func sortDicts(v value.Value) value.Value {
	sorted, _ := mapLeaves(v, func(leaf value.Value) (value.Value, error) {
		d, ok := leaf.(*value.Dict)
		if !ok {
			return leaf, nil
		}
		keys := d.Keys()
		slices.SortStableFunc(keys, func(a, b value.Value) int {
			if order, err := value.Compare("<", a, b); err == nil {
				return order
			}
			return strings.Compare(value.TypeName(a), value.TypeName(b))
		})
		sorted := value.NewDict(len(keys))
		for _, key := range keys {
			item, _, _ := d.Lookup(key)
			sorted.Set(key, sortDicts(item))
		}
		return sorted, nil
	})
	return sorted
}

// pretty is Python's pprint.pformat for a value that starts at column indent, and that is followed
// on its last line by trailing characters.
func pretty(v value.Value, indent, trailing int, isTop bool) string {
	flat := value.Repr(v)
	if utf8.RuneCountInString(flat) <= pprintWidth-indent-trailing {
		return flat
	}
	var labels []string
	items, isSequence := value.AsSlice(v)
	if d, ok := v.(*value.Dict); ok {
		for key, item := range d.All() {
			labels, items = append(labels, value.Repr(key)+": "), append(items, item)
		}
	} else if s, ok := value.AsString(v); ok && !isMarkup(v) {
		return prettyString(s, indent, trailing, isTop)
	} else if isSequence {
		labels = make([]string, len(items))
	} else {
		return flat
	}
	closer := flat[len(flat)-1:]
	if closer == ")" && len(items) == 1 {
		closer = ",)"
	}
	for i, item := range items {
		after := 1
		if i == len(items)-1 {
			after = trailing + len(closer)
		}
		labels[i] += pretty(item, indent+1+utf8.RuneCountInString(labels[i]), after, false)
	}
	return flat[:1] + strings.Join(labels, ",\n"+strings.Repeat(" ", indent+1)) + closer
}

// prettyString breaks a string into adjacent literals, at line ends and between words.
func prettyString(s string, indent, trailing int, isTop bool) string {
	if isTop {
		indent, trailing = indent+1, trailing+1
	}
	var chunks []string
	lines := SplitLines(s, true)
	for i, line := range lines {
		current := ""
		for line != "" {
			rest := strings.TrimLeftFunc(strings.TrimLeftFunc(line, func(r rune) bool { return !value.IsSpace(r) }), value.IsSpace)
			word, room := line[:len(line)-len(rest)], pprintWidth-indent
			if rest == "" && i == len(lines)-1 {
				room -= trailing
			}
			if current != "" && utf8.RuneCountInString(value.Repr(current+word)) > room {
				chunks, current = append(chunks, value.Repr(current)), ""
			}
			current, line = current+word, rest
		}
		chunks = append(chunks, value.Repr(current))
	}
	if len(chunks) < 2 {
		return value.Repr(s)
	}
	text := strings.Join(chunks, "\n"+strings.Repeat(" ", indent))
	if isTop {
		return "(" + text + ")"
	}
	return text
}
