package jinja

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/slipway-project/slipway/internal/value"
)

// formatter is one run of str.format.
type formatter struct {
	args     []value.Value
	keywords *value.Dict
	// Fields are numbered either all automatically or all by hand.
	automatic int
	manual    bool
}

func formatMethod(c *Call, s string) (value.Value, error) {
	f := formatter{args: c.Args, keywords: c.Kwargs}
	if c.Name == "format_map" {
		f.args = nil
		if err := c.Unpack("mapping", &f.keywords); err != nil {
			return nil, err
		}
	}
	return f.expand(s, 0)
}

func (f *formatter) expand(s string, depth int) (string, error) {
	var out strings.Builder
	for {
		i := strings.IndexAny(s, "{}")
		if i < 0 {
			return out.String() + s, nil
		}
		out.WriteString(s[:i])
		if s = s[i:]; len(s) > 1 && s[0] == s[1] {
			out.WriteByte(s[0])
			s = s[2:]
			continue
		}
		end := closingBrace(s)
		if end < 0 {
			return "", valueError("Single '%c' encountered in format string", s[0])
		} else if depth > 1 {
			return "", valueError("Max string recursion exceeded")
		}
		text, err := f.field(s[1:end], depth)
		if err != nil {
			return "", err
		}
		out.WriteString(text)
		s = s[end+1:]
	}
}

func closingBrace(s string) int {
	for i, open := 0, 0; i < len(s) && s[0] == '{'; i++ {
		switch s[i] {
		case '{':
			open++
		case '}':
			if open--; open == 0 {
				return i
			}
		}
	}
	return -1
}

func (f *formatter) field(field string, depth int) (string, error) {
	v, rest, err := f.resolve(field)
	if err != nil {
		return "", err
	}
	conversion, spec, _ := strings.Cut(rest, ":")
	if err := value.DeepDefined(v); err != nil {
		return "", err
	}
	switch conversion {
	case "":
	case "!s":
		v = value.Str(v)
	case "!r":
		v = value.Repr(v)
	case "!a":
		v = value.ASCII(v)
	default:
		return "", valueError("Unknown conversion specifier %s", conversion[1:])
	}
	if spec, err = f.expand(spec, depth+1); err != nil {
		return "", err
	}
	return value.Format(v, spec)
}

func cutName(s string) (name, rest string) {
	if i := strings.IndexAny(s, ".[!:"); i >= 0 {
		return s[:i], s[i:]
	}
	return s, ""
}

// resolve finds the value that a field such as 0.name[key] starts with.
func (f *formatter) resolve(field string) (v value.Value, rest string, err error) {
	name, rest := cutName(field)
	v, err = f.argument(name)
	for err == nil && rest != "" {
		var found bool
		switch of := v; rest[0] {
		case '.':
			name, rest = cutName(rest[1:])
			if v, found, err = attribute(of, name); !found && err == nil {
				err = value.Errorf("AttributeError", "'%s' object has no attribute '%s'", value.TypeName(of), name)
			}
		case '[':
			if name, rest, found = strings.Cut(rest[1:], "]"); !found {
				return nil, "", valueError("Missing ']' in format string")
			}
			v, err = formatItem(of, name)
		default:
			return v, rest, nil
		}
	}
	return v, rest, err
}

func formatItem(of value.Value, name string) (v value.Value, err error) {
	var key value.Value = name
	found := false
	if every(name, unicode.IsDigit) {
		i, _ := strconv.Atoi(name)
		key = int64(i)
		v, found = element(of, i)
	}
	if m, ok := of.(value.Mapping); ok {
		v, found, err = m.Lookup(key)
	}
	if !found && err == nil {
		err = keyError(key)
	}
	return v, err
}

func (f *formatter) argument(name string) (value.Value, error) {
	index := f.automatic
	switch {
	case name == "":
		f.automatic++
	case every(name, unicode.IsDigit):
		index, _ = strconv.Atoi(name)
		f.manual = true
	default:
		if v, found := f.keywords.Find(name); found {
			return v, nil
		}
		return nil, keyError(name)
	}
	if f.manual && f.automatic > 0 {
		return nil, valueError("cannot switch between automatic field numbering and manual field specification")
	} else if index >= len(f.args) {
		return nil, value.Errorf("IndexError", "Replacement index %d out of range for positional args tuple", index)
	}
	return f.args[index], nil
}
