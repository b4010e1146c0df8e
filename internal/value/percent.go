package value

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Percent is Python's format % args.
func Percent(format string, args Value) (string, error) { return percent(format, args, false) }

type percentFormatter struct {
	rest    string
	source  Value
	args    []Value
	inBytes bool
}

func percent(format string, args Value, inBytes bool) (string, error) {
	p := percentFormatter{rest: format, source: args, args: []Value{args}, inBytes: inBytes}
	if tuple, ok := plainTuple(args).(Tuple); ok {
		p.args = tuple
	}
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(p.rest, "%")
		out.WriteString(before)
		if !found {
			break
		}
		p.rest = rest
		text, err := p.conversion()
		if err != nil {
			return "", err
		}
		out.WriteString(text)
	}
	switch args.(type) {
	case Mapping, *List, Range, Bytes: // Python takes whatever has [] for a mapping, which may go unused
	case *Undefined:
		return out.String(), Defined(args)
	default:
		if len(p.args) > 0 {
			return "", Errorf("TypeError", "not all arguments converted during string formatting")
		}
	}
	return out.String(), nil
}

func (p *percentFormatter) take(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *percentFormatter) next() (Value, error) {
	if len(p.args) == 0 {
		return nil, Errorf("TypeError", "not enough arguments for format string")
	}
	v := p.args[0]
	p.args = p.args[1:]
	return v, nil
}

func (p *percentFormatter) selectKey() error {
	m, ok := p.source.(Mapping)
	if !ok {
		return Errorf("TypeError", "format requires a mapping")
	}
	for i, depth := 0, 1; i < len(p.rest); i++ {
		switch p.rest[i] {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth == 0 {
			v, found, err := m.Lookup(p.rest[:i])
			if err == nil && !found {
				err = Errorf("KeyError", "%s", Repr(p.rest[:i]))
			}
			p.args, p.rest = []Value{v}, p.rest[i+1:]
			return err
		}
	}
	return Errorf("ValueError", "incomplete format key")
}

func (p *percentFormatter) number() (n int, err error) {
	if !p.take("*") {
		n, p.rest = cutNumber(p.rest)
		return n, CheckTextSize(1, n)
	}
	v, err := p.next()
	if err != nil {
		return 0, err
	}
	given, ok := AsInt(v)
	if !ok {
		return 0, Errorf("TypeError", "* wants int")
	}
	given = max(given, -MaxTextBytes-1)
	return int(given), CheckTextSize(1, int(max(given, -given)))
}

func (p *percentFormatter) conversion() (string, error) {
	if p.take("%") {
		return "%", nil
	}
	if p.take("(") {
		if err := p.selectKey(); err != nil {
			return "", err
		}
	}
	afterFlags := strings.TrimLeft(p.rest, "-+ #0")
	flags := p.rest[:len(p.rest)-len(afterFlags)]
	p.rest = afterFlags
	f := formatSpec{precision: -1, alternate: strings.Contains(flags, "#")}
	var err error
	if f.width, err = p.number(); err != nil {
		return "", err
	}
	if p.take(".") {
		if f.precision, err = p.number(); err != nil {
			return "", err
		}
		f.precision = max(f.precision, 0)
	}
	_ = p.take("h") || p.take("l") || p.take("L")
	if p.rest == "" {
		return "", Errorf("ValueError", "incomplete format")
	}
	f.verb, p.rest = p.rest[0], p.rest[1:]
	if strings.Contains(flags, "-") || f.width < 0 {
		f.align, f.width = '<', max(f.width, -f.width)
	} else if strings.Contains(flags, "0") && strings.IndexByte("srac", f.verb) < 0 {
		f.align, f.fill = '=', "0"
	}
	if strings.Contains(flags, "+") {
		f.sign = '+'
	} else if strings.Contains(flags, " ") {
		f.sign = ' '
	}
	v, err := p.next()
	if err != nil {
		return "", err
	}
	return p.convert(f, v)
}

func (p *percentFormatter) convert(f formatSpec, v Value) (string, error) {
	if u, ok := v.(*Undefined); ok && u.Shown != "" && f.verb == 'r' {
		return f.text(u.Shown), nil
	} else if err := DeepDefined(v); err != nil {
		return "", err
	}
	switch f.verb {
	case 's':
		if data, ok := v.(Bytes); ok && p.inBytes {
			return f.text(string(data)), nil
		} else if p.inBytes {
			return "", Errorf("TypeError", "%%b requires a bytes-like object, not '%s'", TypeName(v))
		}
		s, err := ToStr(v)
		return f.text(s), err
	case 'r':
		return f.text(Repr(v)), nil
	case 'a':
		return f.text(ASCII(v)), nil
	case 'c':
		if s, ok := AsString(v); ok && utf8.RuneCountInString(s) == 1 {
			return f.pad("", s), nil
		}
	case 'd', 'i', 'u':
		if !IsNumber(v) {
			return "", Errorf("TypeError", "%%%c format: a real number is required, not %s", f.verb, TypeName(v))
		}
		var err error
		if v, err = ToInt(v); err != nil {
			return "", err
		}
	case 'o', 'x', 'X':
	case 'e', 'E', 'f', 'F', 'g', 'G':
		if !IsNumber(v) {
			return "", Errorf("TypeError", "must be real number, not %s", TypeName(v))
		}
		x, err := ToFloat(v)
		return f.float(x), err
	default:
		return "", Errorf("ValueError", "unsupported format character '%c' (%#x)", f.verb, f.verb)
	}
	n, ok := AsBig(v)
	if !ok {
		return "", Errorf("TypeError", "%%%c format: an integer is required, not %s", f.verb, TypeName(v))
	}
	return f.integer(n)
}

// ASCII is Python's ascii(v).
func ASCII(v Value) string {
	var out strings.Builder
	for _, r := range Repr(v) {
		out.WriteString(BackslashReplace(r))
	}
	return out.String()
}

// BackslashReplace spells r as Python's escape for it, unless it is ASCII.
func BackslashReplace(r rune) string {
	switch {
	case r < utf8.RuneSelf:
		return string(r)
	case r <= 0xff:
		return fmt.Sprintf(`\x%02x`, r)
	case r <= 0xffff:
		return fmt.Sprintf(`\u%04x`, r)
	}
	return fmt.Sprintf(`\U%08x`, r)
}
