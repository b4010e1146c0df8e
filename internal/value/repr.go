package value

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Reprer is a value with its own repr(). A fmt.Stringer has its own str().
type Reprer interface{ Repr() string }

// Str is Python's str(v). An Undefined is empty; strict callers check for it first.
func Str(v Value) string {
	switch v := v.(type) {
	case string:
		return v
	case int64:
		return strconv.FormatInt(v, 10)
	case Text:
		return v.Text()
	case *Undefined:
		return ""
	case fmt.Stringer:
		return v.String()
	}
	return Repr(v)
}

// Repr is Python's repr(v).
func Repr(v Value) string {
	var w reprWriter
	w.write(v)
	return w.String()
}

type reprWriter struct {
	strings.Builder
	open []Value // the containers being written, to notice one that holds itself
}

func (w *reprWriter) write(v Value) {
	switch v := v.(type) {
	case nil:
		w.WriteString("None")
	case bool:
		if v {
			w.WriteString("True")
		} else {
			w.WriteString("False")
		}
	case int64:
		w.WriteString(strconv.FormatInt(v, 10))
	case *big.Int:
		w.WriteString(v.String())
	case float64:
		w.WriteString(FormatFloat(v))
	case string:
		w.quote(v, false)
	case Bytes:
		w.WriteByte('b')
		w.quote(string(v), true)
	case *Undefined:
		w.WriteString("Undefined")
	case Reprer:
		w.WriteString(v.Repr())
	case Text:
		w.quote(v.Text(), false)
	case *List:
		w.container(v, '[', ']', func() { w.items(v.Items) })
	case Tuple:
		w.WriteByte('(')
		w.items(v)
		if len(v) == 1 {
			w.WriteByte(',')
		}
		w.WriteByte(')')
	case *Dict:
		w.container(v, '{', '}', func() { w.pairs(v) })
	case Mapping:
		w.WriteByte('{')
		w.pairs(v)
		w.WriteByte('}')
	default:
		w.WriteString("<" + TypeName(v) + ">")
	}
}

func (w *reprWriter) container(v Value, open, closing byte, body func()) {
	w.WriteByte(open)
	if slices.Contains(w.open, v) {
		w.WriteString("...")
	} else {
		w.open = append(w.open, v)
		body()
		w.open = w.open[:len(w.open)-1]
	}
	w.WriteByte(closing)
}

func (w *reprWriter) items(items []Value) {
	for i, item := range items {
		if i > 0 {
			w.WriteString(", ")
		}
		w.write(item)
	}
}

func (w *reprWriter) pairs(m Mapping) {
	for i, key := range m.Keys() {
		if i > 0 {
			w.WriteString(", ")
		}
		w.write(key)
		w.WriteString(": ")
		if item, _, err := m.Lookup(key); err != nil {
			w.WriteString("<" + err.Error() + ">")
		} else {
			w.write(item)
		}
	}
}

func (w *reprWriter) quote(s string, isBytes bool) {
	quote := '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		quote = '"'
	}
	w.WriteRune(quote)
	for len(s) > 0 {
		r, size := rune(s[0]), 1
		if !isBytes {
			if r, size = utf8.DecodeRuneInString(s); r == utf8.RuneError && size == 1 {
				r = 0xdc00 + rune(s[0]) // Python's surrogateescape
			}
		}
		s = s[size:]
		switch {
		case r == quote || r == '\\':
			w.WriteByte('\\')
			w.WriteRune(r)
		case r == '\n':
			w.WriteString(`\n`)
		case r == '\r':
			w.WriteString(`\r`)
		case r == '\t':
			w.WriteString(`\t`)
		case unicode.IsPrint(r) && (r < utf8.RuneSelf || !isBytes):
			w.WriteRune(r)
		case r <= 0xff:
			fmt.Fprintf(w, `\x%02x`, r)
		case r <= 0xffff:
			fmt.Fprintf(w, `\u%04x`, r)
		default:
			fmt.Fprintf(w, `\U%08x`, r)
		}
	}
	w.WriteRune(quote)
}

// FormatFloat is Python's repr of a float.
func FormatFloat(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case size >= 1e16 || (size < 1e-4 && size != 0):
		return strconv.FormatFloat(f, 'e', -1, 64)
	}
	s := strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(s, ".") {
		s += ".0"
	}
	return s
}

// ISO is Python's isoformat, with sep between the date and the time.
func (t Time) ISO(sep string) string {
	s := t.At.Format("2006-01-02")
	if t.DateOnly {
		return s
	}
	s += sep + t.At.Format("15:04:05")
	if micros := t.At.Nanosecond() / 1000; micros != 0 {
		s += fmt.Sprintf(".%06d", micros)
	}
	if t.Aware {
		s += t.At.Format("-07:00")
	}
	return s
}

func (t Time) String() string { return t.ISO(" ") }

// Repr spells the constructor call, as Python does.
func (t Time) Repr() string {
	s := fmt.Sprintf("%d, %d, %d", t.At.Year(), t.At.Month(), t.At.Day())
	if t.DateOnly {
		return "datetime.date(" + s + ")"
	}
	s += fmt.Sprintf(", %d, %d", t.At.Hour(), t.At.Minute())
	if micros := t.At.Nanosecond() / 1000; micros != 0 {
		s += fmt.Sprintf(", %d, %d", t.At.Second(), micros)
	} else if t.At.Second() != 0 {
		s += fmt.Sprintf(", %d", t.At.Second())
	}
	const day = 24 * 60 * 60
	switch _, offset := t.At.Zone(); {
	case !t.Aware:
	case offset == 0:
		s += ", tzinfo=datetime.timezone.utc"
	case offset > 0:
		s += fmt.Sprintf(", tzinfo=datetime.timezone(datetime.timedelta(seconds=%d))", offset)
	default:
		s += fmt.Sprintf(", tzinfo=datetime.timezone(datetime.timedelta(days=-1, seconds=%d))", day+offset)
	}
	return "datetime.datetime(" + s + ")"
}
