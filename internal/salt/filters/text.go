package filters

import (
	"cmp"
	"encoding/hex"
	"math"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/salt/data"
	"github.com/slipway-project/slipway/internal/value"
)

func textFilters() table {
	return table{
		"skip":  unary(func(jinja.Any) (value.Value, error) { return "", nil }),
		"quote": unary(quote), "to_bool": unary(toBool), "to_num": unary(toNumber), "str_to_num": unary(toNumber),
		"to_bytes": unary(func(v value.Value) (value.Value, error) {
			raw, err := data.BytesOf(v)
			return value.Bytes(raw), err
		}),
		"is_hex": unary(func(v value.Value) (value.Value, error) {
			text, _ := value.AsString(v)
			_, err := value.ParseInt(text, 16)
			return err == nil, nil
		}),
		"contains_whitespace": unary(func(s string) (value.Value, error) { return strings.ContainsFunc(s, value.IsSpace), nil }),
		"to_snake_case":       unary(snakeCase), "to_camelcase": binary("snake_input uppercamel?", camelCase),
		"human_to_bytes": humanToBytes, "path_join": joinPath, "strftime": formatDate, "date_format": formatDate,
		"mac_str_to_bytes": unary(macBytes), "method_call": callMethod,
	}
}

func quote(v value.Value) (value.Value, error) {
	text, isText := value.AsString(v)
	if !isText && value.Truthy(v) {
		return nil, value.Errorf("TypeError", "expected string or bytes-like object")
	}
	return shellwords.Quote(text), nil
}

func toBool(v value.Value) (value.Value, error) {
	if text, isText := value.AsString(v); isText {
		return slices.Contains([]string{"yes", "1", "true"}, strings.ToLower(text)), nil
	} else if n, isInt := value.AsBig(v); isInt {
		return n.Sign() > 0, nil
	}
	return value.Hashable(v) != nil && value.Truthy(v), nil
}

func toNumber(v value.Value) (value.Value, error) {
	n, err := value.ToInt(v)
	if _, isText := value.AsString(v); err == nil || !isText {
		return n, err
	} else if f, err := value.ToFloat(v); err == nil {
		return f, nil
	}
	return v, nil
}

func snakeCase(text string) (value.Value, error) {
	var out strings.Builder
	letters := []rune(text)
	for i, r := range letters {
		if i > 0 && unicode.IsUpper(r) && (unicode.IsLower(letters[i-1]) || i+1 < len(letters) && unicode.IsLower(letters[i+1])) {
			out.WriteByte('_')
		}
		out.WriteRune(unicode.ToLower(r))
	}
	return out.String(), nil
}

func camelCase(text string, firstToo bool) (value.Value, error) {
	words := strings.Split(text, "_")
	for i, word := range words {
		if letters := []rune(strings.ToLower(word)); len(letters) > 0 && (i > 0 || firstToo) {
			letters[0] = unicode.ToTitle(letters[0])
			words[i] = string(letters)
		}
	}
	return strings.Join(words, ""), nil
}

// humanToBytes gives 0 for what it cannot read, as Salt does.
func humanToBytes(c *jinja.Call) (value.Value, error) {
	var size jinja.Printed
	usualUnit, metric := "B", false
	if err := c.Unpack("size default_unit? handle_metric?", &size, &usualUnit, &metric); err != nil {
		return nil, err
	}
	text := strings.TrimSpace(string(size))
	rest := strings.TrimLeft(text, "0123456789.")
	number, _ := toNumber(text[:len(text)-len(rest)]) // text stays text
	unit := strings.ToLower(cmp.Or(strings.TrimSpace(rest), usualUnit, "?"))
	power, suffix, base := strings.IndexByte("bkmgtpezy", unit[0]), unit[1:], int64(1024)
	if !value.IsNumber(number) || power < 0 || suffix != "" && (power == 0 || suffix != "b" && suffix != "ib") {
		return int64(0), nil
	} else if metric && suffix == "b" {
		base = 1000
	}
	factor, _ := value.Binary("**", base, int64(power)) // of small numbers
	product, err := value.Binary("*", number, factor)
	if err != nil {
		return nil, err
	}
	return value.ToInt(product)
}

func joinPath(c *jinja.Call) (value.Value, error) {
	parts := make([]string, len(c.Args))
	for i, part := range c.Args {
		if err := c.With(c.Name, nil, part).Unpack("part", &parts[i]); err != nil {
			return nil, err
		}
		parts[i] = path.Clean(parts[i])
	}
	return path.Join(parts...), c.With(c.Name, c.Kwargs).Unpack("use_posixpath?", new(bool))
}

func formatDate(c *jinja.Call) (value.Value, error) { return FormatDate(c, OwnTime) }

// OwnTime is the localTime of this machine.
func OwnTime(at *time.Time) (time.Time, error) {
	if at == nil {
		return time.Now(), nil
	}
	return *at, nil
}

// FormatDate is the filter strftime. localTime puts an instant, or the present for nil, into a time zone.
func FormatDate(c *jinja.Call, localTime func(at *time.Time) (time.Time, error)) (value.Value, error) {
	var date value.Value
	format := "%Y-%m-%d"
	if err := c.Unpack("date format?", &date, &format); err != nil {
		return nil, err
	}
	if when, isTime := date.(value.Time); isTime {
		return when.Strftime(format), nil
	}
	var instant *time.Time
	if date != nil {
		seconds, err := value.ToFloat(date)
		if err != nil {
			return nil, value.Errorf("RuntimeError", "Unable to parse %s: a date must be None or a number of seconds", value.Str(date))
		}
		instant = new(time.UnixMicro(int64(math.Round(seconds * 1e6))))
	}
	local, err := localTime(instant)
	return value.Time{At: local}.Strftime(format), err
}

func macBytes(text string) (value.Value, error) {
	if len(text) == len("00:00:00:00:00:00") {
		text = strings.ReplaceAll(text, text[2:3], "")
	}
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != 6 {
		return nil, value.Errorf("ValueError", "Invalid MAC address")
	}
	return value.Bytes(raw), nil
}

// callMethod gives None for a method that the value lacks.
func callMethod(c *jinja.Call) (value.Value, error) {
	var receiver value.Value
	var name string
	if err := c.With(c.Name, nil, c.Args...).Unpack("obj f_name *", &receiver, &name); err != nil {
		return nil, err
	}
	attribute, err := c.Attr(receiver, name)
	if method, isMethod := attribute.(jinja.Callable); isMethod {
		return method.Call(c.With(name, c.Kwargs, c.Args[2:]...))
	}
	return nil, err
}
