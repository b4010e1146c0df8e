package pyjson

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/value"
)

var numberPattern = regexp.MustCompile(`^-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?`)

// Decode is json.loads: it keeps the order of keys and the size of integers, and reads NaN and Infinity.
func Decode(text string) (value.Value, error) {
	d := decoder{text: text}
	v, err := d.value(0)
	if d.skipSpace(); err == nil && d.at < len(text) {
		return nil, d.fail("Extra data")
	}
	return v, err
}

type decoder struct {
	text string
	at   int
}

func (d *decoder) fail(message string) error {
	before := d.text[:min(d.at, len(d.text))]
	column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
	return value.Errorf("JSONDecodeError", "%s: line %d column %d (char %d)",
		message, strings.Count(before, "\n")+1, column, utf8.RuneCountInString(before))
}

func (d *decoder) skipSpace() {
	d.at = len(d.text) - len(strings.TrimLeft(d.text[d.at:], " \t\n\r"))
}

func (d *decoder) accept(word string) bool {
	d.skipSpace()
	found := strings.HasPrefix(d.text[d.at:], word)
	if found {
		d.at += len(word)
	}
	return found
}

func (d *decoder) value(depth int) (value.Value, error) {
	switch {
	case depth > maxDepth:
		return nil, d.fail("Nested too deeply")
	case d.accept(`"`):
		return d.string()
	case d.accept("["):
		list := &value.List{}
		return list, d.items("]", func() error {
			item, err := d.value(depth + 1)
			list.Append(item)
			return err
		})
	case d.accept("{"):
		dict := &value.Dict{}
		return dict, d.items("}", func() error { return d.entry(dict, depth) })
	case d.accept("null"):
		return nil, nil
	case d.accept("true"):
		return true, nil
	case d.accept("false"):
		return false, nil
	case d.accept("NaN"):
		return math.NaN(), nil
	case d.accept("Infinity"):
		return math.Inf(1), nil
	case d.accept("-Infinity"):
		return math.Inf(-1), nil
	}
	return d.number()
}

func (d *decoder) number() (value.Value, error) {
	end := d.at
	for end < len(d.text) && strings.IndexByte("+-.0123456789eE", d.text[end]) >= 0 {
		end++
	}
	digits := numberPattern.FindString(d.text[d.at:end])
	if digits == "" {
		return nil, d.fail("Expecting value")
	}
	isInt := !strings.ContainsAny(digits, ".eE")
	if err := value.CheckIntDigits(digits); isInt && err != nil {
		return nil, d.fail(err.Error())
	}
	d.at += len(digits)
	if isInt {
		n, _ := new(big.Int).SetString(digits, 10)
		return value.Int(n), nil
	}
	f, _ := strconv.ParseFloat(digits, 64) // out of range gives an infinity, as in Python
	return f, nil
}

func (d *decoder) items(closing string, item func() error) error {
	if d.accept(closing) {
		return nil
	}
	for {
		if err := item(); err != nil || d.accept(closing) {
			return err
		}
		if !d.accept(",") {
			return d.fail("Expecting ',' delimiter")
		}
	}
}

func (d *decoder) entry(dict *value.Dict, depth int) error {
	if !d.accept(`"`) {
		return d.fail("Expecting property name enclosed in double quotes")
	}
	key, err := d.string()
	if err != nil {
		return err
	}
	if !d.accept(":") {
		return d.fail("Expecting ':' delimiter")
	}
	item, err := d.value(depth + 1)
	dict.Set(key, item)
	return err
}

func (d *decoder) string() (string, error) {
	var out strings.Builder
	for start := d.at - 1; ; {
		length := strings.IndexFunc(d.text[d.at:], func(r rune) bool { return r == '"' || r == '\\' || r < ' ' })
		if length < 0 || d.text[d.at+length:] == `\` {
			d.at = start
			return "", d.fail("Unterminated string starting at")
		}
		out.WriteString(d.text[d.at : d.at+length])
		d.at += length
		switch c := d.text[d.at]; {
		case c == '"':
			d.at++
			return out.String(), nil
		case c < ' ':
			return "", d.fail("Invalid control character at")
		}
		if err := d.escape(&out); err != nil {
			return "", err
		}
	}
}

func (d *decoder) escape(out *strings.Builder) error {
	if i := strings.IndexByte(escapeLetters, d.text[d.at+1]); i >= 0 {
		out.WriteByte(escapable[i])
		d.at += 2
		return nil
	}
	r, ok := d.unit()
	if !ok {
		return d.fail(`Invalid \escape`)
	}
	d.at += 6
	if low, ok := d.unit(); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
		r = utf16.DecodeRune(r, low)
		d.at += 6
	}
	if r >= 0xdc80 && r <= 0xdcff {
		out.WriteByte(byte(r - 0xdc00)) // Python's surrogateescape
	} else {
		out.WriteRune(r)
	}
	return nil
}

// unit reads \uXXXX without moving on.
func (d *decoder) unit() (rune, bool) {
	rest := d.text[d.at:]
	if len(rest) < 6 || !strings.HasPrefix(rest, `\u`) {
		return 0, false
	}
	n, err := strconv.ParseUint(rest[2:6], 16, 16)
	return rune(n), err == nil
}
