// Package pyjson reads and writes JSON exactly as Python's json module does.
package pyjson

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/value"
)

// maxDepth bounds nesting, and so also stops a container that holds itself.
const maxDepth = 1000

// Options are the arguments of json.dumps. The zero value gives its defaults.
type Options struct {
	// Multiline puts each item on its own line, indented by Indent for each level.
	Multiline bool
	Indent    string
	// The separators have Python's defaults when empty.
	ItemSeparator, KeySeparator string
	SortKeys                    bool
	KeepUnicode                 bool // ensure_ascii=False
	SkipKeys                    bool
	RefuseNaN                   bool // allow_nan=False
	// SortAsText makes SortKeys go by how the keys are written, so that 100 comes before 20.
	SortAsText bool
	// Default converts a value that JSON has no spelling for. Without it that is a TypeError.
	Default func(value.Value) (value.Value, error)
	// Memo, if set, saves writing again what documents with these same options share.
	Memo *Memo
}

// Memo remembers how lists and dicts, which must not change, were written. The zero Memo is ready.
type Memo struct {
	texts map[placed]string
	// lastSize is that of the last document, and a guess at the next one's.
	lastSize int
}

type placed struct {
	container value.Value
	depth     int
}

// memoSize bounds a Memo, whose texts keep their whole documents in memory.
const memoSize = 20_000

// Encode is json.dumps.
func Encode(v value.Value, options Options) (string, error) {
	if options.ItemSeparator == "" {
		options.ItemSeparator = ", "
		if options.Multiline {
			options.ItemSeparator = ","
		}
	}
	if options.KeySeparator == "" {
		options.KeySeparator = ": "
	}
	e := encoder{Options: options}
	if e.Memo != nil {
		e.out.Grow(e.Memo.lastSize * 9 / 8)
		defer func() { e.Memo.lastSize = e.out.Len() }()
	}
	if err := e.write(v, 0); err != nil {
		return "", err
	}
	return e.out.String(), nil
}

// Show writes any value for people to read, and never fails: what JSON cannot spell becomes text,
// and keys that cannot be sorted keep their order. An indent of 0 gives one line.
func Show(v value.Value, indent int) string {
	options := Options{
		Multiline: indent > 0, Indent: strings.Repeat(" ", indent), SortKeys: true, KeepUnicode: true, Default: AsText,
	}
	text, err := Encode(v, options)
	if err != nil {
		options.SortKeys, options.SkipKeys = false, true
		if text, err = Encode(v, options); err != nil {
			return value.Repr(v)
		}
	}
	return text
}

// AsText is a Default that never fails: it gives a list for a collection, and text for the rest.
func AsText(v value.Value) (value.Value, error) {
	switch v := v.(type) {
	case value.Time:
		return v.ISO("T"), nil
	case value.Bytes:
		return string(v), nil
	case value.Iterable:
		return value.NewList(slices.Collect(v.Iterate())...), nil
	}
	return value.Str(v), nil
}

type encoder struct {
	Options
	out strings.Builder
}

func (e *encoder) write(v value.Value, depth int) error {
	switch v.(type) {
	case *value.Dict, *value.List:
		if e.Memo != nil {
			return e.recall(placed{v, depth})
		}
	}
	return e.spell(v, depth)
}

func (e *encoder) recall(key placed) error {
	if text, known := e.Memo.texts[key]; known {
		e.out.WriteString(text)
		return nil
	}
	start := e.out.Len()
	if err := e.spell(key.container, key.depth); err != nil {
		return err
	}
	if e.Memo.texts == nil || len(e.Memo.texts) >= memoSize {
		e.Memo.texts = map[placed]string{}
	}
	e.Memo.texts[key] = e.out.String()[start:]
	return nil
}

func (e *encoder) spell(v value.Value, depth int) error {
	if depth > maxDepth {
		return value.Errorf("ValueError", "Circular reference detected, or more than %d levels", maxDepth)
	}
	if s, ok := value.AsString(v); ok {
		e.quote(s)
		return nil
	}
	if text, ok, err := e.literal(v); ok {
		e.out.WriteString(text)
		return err
	}
	if items, ok := value.AsSlice(v); ok {
		return e.container("[]", len(items), depth, func(i int) error { return e.write(items[i], depth+1) })
	}
	switch v := v.(type) {
	case value.Mapping:
		return e.mapping(v, depth)
	case *value.Undefined:
		return v.Err()
	}
	if e.Default == nil {
		return value.Errorf("TypeError", "Object of type %s is not JSON serializable", value.TypeName(v))
	}
	converted, err := e.Default(v)
	if err != nil {
		return err
	}
	return e.write(converted, depth)
}

// literal spells None, a bool or a number.
func (e *encoder) literal(v value.Value) (text string, ok bool, err error) {
	switch v := v.(type) {
	case nil:
		return "null", true, nil
	case bool:
		return fmt.Sprint(v), true, nil
	case int64, *big.Int:
		return value.Str(v), true, nil
	case float64:
		text = value.FormatFloat(v)
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			return text, true, nil
		}
		if e.RefuseNaN {
			err = value.Errorf("ValueError", "Out of range float values are not JSON compliant: %s", text)
		}
		return strings.NewReplacer("nan", "NaN", "inf", "Infinity").Replace(text), true, err
	}
	return "", false, nil
}

func (e *encoder) mapping(m value.Mapping, depth int) error {
	keys := m.Keys()
	var err error
	if e.SortKeys {
		slices.SortStableFunc(keys, func(a, b value.Value) int {
			if e.SortAsText {
				a, b = keyText(a), keyText(b)
			}
			order, failure := value.Compare("<", a, b)
			if err == nil {
				err = failure
			}
			return order
		})
	}
	var names []string
	kept := keys[:0]
	for _, key := range keys {
		name, ok := value.AsString(key)
		if !ok && err == nil {
			name, ok, err = e.literal(key)
		}
		if ok {
			names, kept = append(names, name), append(kept, key)
		} else if !e.SkipKeys && err == nil {
			err = value.Errorf("TypeError", "keys must be str, int, float, bool or None, not %s", value.TypeName(key))
		}
	}
	if err != nil {
		return err
	}
	return e.container("{}", len(kept), depth, func(i int) error {
		item, _, err := m.Lookup(kept[i])
		if err != nil {
			return err
		}
		e.quote(names[i])
		e.out.WriteString(e.KeySeparator)
		return e.write(item, depth+1)
	})
}

func (e *encoder) container(brackets string, count, depth int, item func(int) error) error {
	e.out.WriteByte(brackets[0])
	for i := range count {
		if i > 0 {
			e.out.WriteString(e.ItemSeparator)
		}
		e.newline(depth + 1)
		if err := item(i); err != nil {
			return err
		}
	}
	if count > 0 {
		e.newline(depth)
	}
	e.out.WriteByte(brackets[1])
	return nil
}

func (e *encoder) newline(depth int) {
	if e.Multiline {
		e.out.WriteByte('\n')
		for range depth {
			e.out.WriteString(e.Indent)
		}
	}
}

// The characters that have a short escape, and the letters that stand for them.
const (
	escapable     = "\"\\\b\f\n\r\t/"
	escapeLetters = `"\bfnrt/`
)

func (e *encoder) quote(s string) {
	e.out.WriteByte('"')
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 {
			r = 0xdc00 + rune(s[0]) // Python's surrogateescape
		}
		switch {
		case r >= ' ' && r != '"' && r != '\\' && (r < 0x7f || e.KeepUnicode):
			e.out.WriteString(s[:size])
		case r < 0x7f && strings.IndexByte(escapable, byte(r)) >= 0:
			e.out.WriteByte('\\')
			e.out.WriteByte(escapeLetters[strings.IndexByte(escapable, byte(r))])
		case r > 0xffff:
			high, low := utf16.EncodeRune(r)
			fmt.Fprintf(&e.out, `\u%04x\u%04x`, high, low)
		default:
			fmt.Fprintf(&e.out, `\u%04x`, r)
		}
		s = s[size:]
	}
	e.out.WriteByte('"')
}

func keyText(key value.Value) string {
	if text, isText := value.AsString(key); isText {
		return text
	}
	return Show(key, 0)
}
