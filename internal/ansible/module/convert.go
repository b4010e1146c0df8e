package module

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/pylib/pyliteral"
	"github.com/slipway-project/slipway/internal/value"
)

func (t Type) orStr() Type {
	if t == "" {
		return Str
	}
	return t
}

func className(v value.Value) string { return "<class '" + value.TypeName(v) + "'>" }

// ToBool reads the spellings of true and false that Ansible accepts for an option.
func ToBool(v value.Value) (b, ok bool) {
	if s, isString := value.AsString(v); isString {
		switch strings.ToLower(strings.TrimSpace(s)) {
		case "y", "yes", "on", "1", "true", "t":
			return true, true
		case "n", "no", "off", "0", "false", "f":
			return false, true
		}
		return false, false
	}
	b = value.Equal(v, int64(1))
	return b, b || value.Equal(v, int64(0))
}

// Convert returns v as type t, by Ansible's rules for arguments.
func Convert(t Type, v value.Value) (value.Value, error) {
	switch t.orStr() {
	case Str, Path:
		if v == nil {
			return nil, errors.New("'None' is not a string and conversion is not allowed")
		}
		if b, ok := v.(value.Bytes); ok {
			return string(b), nil
		}
		return value.Str(v), nil
	case Bool:
		return toBoolean(v)
	case Int:
		return toInt(v)
	case Float:
		return toFloat(v)
	case List:
		return toList(v)
	case Dict:
		return toDict(v)
	}
	if text, ok := value.AsString(v); ok {
		return text, nil
	}
	return v, nil
}

func toBoolean(v value.Value) (value.Value, error) {
	if b, ok := ToBool(v); ok {
		return b, nil
	}
	if _, isString := value.AsString(v); !isString && !value.IsNumber(v) {
		return nil, fmt.Errorf("%s cannot be converted to a bool", className(v))
	}
	return nil, fmt.Errorf("The value '%s' is not a valid boolean.  Valid booleans include: "+
		"0, 1, 'y', 'n', 'yes', 'no', 'on', 'off', '1', '0', 'true', 'false', 't', 'f'", value.Str(v))
}

func numberText(v value.Value) string {
	if b, ok := v.(bool); ok {
		return map[bool]string{false: "0", true: "1"}[b]
	}
	text := strings.ReplaceAll(strings.TrimSpace(value.Str(v)), "_", "")
	if strings.ContainsAny(text, "xX") { // Go alone reads hexadecimal floats
		return ""
	}
	return text
}

func toInt(v value.Value) (value.Value, error) {
	if n, ok := v.(int64); ok {
		return n, nil
	}
	text := numberText(v)
	if n, ok := new(big.Int).SetString(text, 10); ok {
		return value.Int(n), nil
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
		return int64(f), nil
	}
	return nil, fmt.Errorf(`"%s" cannot be converted to an int`, value.Repr(v))
}

func toFloat(v value.Value) (value.Value, error) {
	f, err := strconv.ParseFloat(numberText(v), 64)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be converted to a float", className(v))
	}
	return f, nil
}

func toList(v value.Value) (value.Value, error) {
	if items, ok := value.AsSlice(v); ok {
		return value.NewList(items...), nil
	}
	if s, ok := value.AsString(v); ok {
		return value.StringList(strings.Split(s, ",")), nil
	}
	if value.IsNumber(v) {
		return value.NewList(value.Str(v)), nil
	}
	return nil, fmt.Errorf("%s cannot be converted to a list", className(v))
}

func toDict(v value.Value) (value.Value, error) {
	if d, ok, err := value.AsDict(v); ok {
		return d, err
	}
	s, ok := value.AsString(v)
	switch {
	case !ok:
		return nil, fmt.Errorf("%s cannot be converted to a dict", className(v))
	case strings.HasPrefix(s, "{"):
		if parsed, err := pyjson.Decode(s); err == nil {
			return parsed, nil
		}
		// This is how a template writes a dictionary into text.
		parsed, _ := pyliteral.Eval(s)
		if d, isDict := parsed.(*value.Dict); isDict {
			return d, nil
		}
		return nil, errors.New("unable to evaluate string as dictionary")
	case strings.Contains(s, "="):
		return parsePairs(strings.TrimSpace(s))
	}
	return nil, errors.New("dictionary requested, could not parse JSON or key=value")
}

// parsePairs reads `a=1, b="x y"`.
func parsePairs(s string) (value.Value, error) {
	var fields []string
	var field []byte
	var quote byte
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\' && i+1 < len(s):
			i++
			field = append(field, s[i])
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == ',' || c == ' '):
			fields, field = append(fields, string(field)), nil
		default:
			field = append(field, c)
		}
	}
	pairs := &value.Dict{}
	for _, field := range append(fields, string(field)) {
		if key, text, ok := strings.Cut(field, "="); ok {
			pairs.Set(key, text)
		} else if field != "" {
			return nil, errors.New(`unable to evaluate string in the "key=value" format as dictionary`)
		}
	}
	return pairs, nil
}
