package value

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"
)

// formatSpec is Python's format mini-language, which % conversions are also reduced to.
type formatSpec struct {
	fill             string
	align, sign      byte
	alternate        bool
	noNegativeZero   bool
	width, precision int // precision is -1 when not given
	grouping, verb   byte
}

// Format is Python's format(v, spec).
func Format(v Value, spec string) (string, error) {
	if spec == "" {
		return ToStr(v)
	}
	if t, ok := v.(Time); ok {
		return t.Strftime(spec), nil
	}
	s, isString := AsString(v)
	if !isString && !IsNumber(v) {
		if err := Defined(v); err != nil {
			return "", err
		}
		return "", Errorf("TypeError", "unsupported format string passed to %s.__format__", TypeName(v))
	}
	f, err := parseFormatSpec(spec, isString)
	if err != nil {
		return "", err
	}
	n, isInt := AsBig(v)
	switch verb := string(f.verb); {
	case isString && (f.verb == 0 || f.verb == 's'):
		if f.sign != 0 || f.alternate || f.grouping != 0 || f.align == '=' || f.noNegativeZero {
			return "", Errorf("ValueError", "'%s' is not allowed in a string format specifier", spec)
		}
		return f.text(s), nil
	case isInt && strings.Contains("\x00bcdnoxX", verb):
		if f.precision >= 0 || f.noNegativeZero {
			return "", Errorf("ValueError", "Precision not allowed in integer format specifier")
		}
		if f.grouping == ',' && f.verb != 0 && f.verb != 'd' {
			return "", Errorf("ValueError", "Cannot specify ',' with '%s'.", verb)
		}
		return f.integer(n)
	case !isString && strings.Contains("\x00eEfFgGn%", verb):
		x, err := ToFloat(v)
		return f.float(x), err
	}
	return "", Errorf("ValueError", "Unknown format code '%c' for object of type '%s'", f.verb, TypeName(v))
}

func parseFormatSpec(spec string, isString bool) (formatSpec, error) {
	f := formatSpec{precision: -1}
	rest := spec
	take := func(choices string) byte {
		if rest == "" || strings.IndexByte(choices, rest[0]) < 0 {
			return 0
		}
		c := rest[0]
		rest = rest[1:]
		return c
	}
	if _, size := utf8.DecodeRuneInString(rest); len(rest) > size && strings.IndexByte("<>=^", rest[size]) >= 0 {
		f.fill, rest = rest[:size], rest[size:]
	}
	f.align, f.sign = take("<>=^"), take("+- ")
	f.noNegativeZero, f.alternate = take("z") != 0, take("#") != 0
	if f.fill == "" && take("0") != 0 {
		if f.fill = "0"; f.align == 0 && !isString {
			f.align = '='
		}
	}
	if f.align == 0 && isString {
		f.align = '<'
	}
	f.width, rest = cutNumber(rest)
	f.grouping = take(",_")
	if take(".") != 0 {
		before := rest
		if f.precision, rest = cutNumber(rest); rest == before {
			return f, Errorf("ValueError", "Format specifier missing precision")
		}
	}
	if len(rest) > 1 {
		return f, Errorf("ValueError", "Invalid format specifier '%s'", spec)
	} else if rest != "" {
		f.verb = rest[0]
	}
	return f, CheckTextSize(utf8.UTFMax, max(f.width, f.precision))
}

func cutNumber(s string) (int, string) {
	rest := strings.TrimLeft(s, "0123456789")
	n, _ := strconv.Atoi(s[:len(s)-len(rest)]) // too many digits give the largest int, which is then refused
	return n, rest
}

func (f formatSpec) text(s string) string {
	if f.precision >= 0 && f.precision < utf8.RuneCountInString(s) {
		s = strings.Join(Chars(s)[:f.precision], "")
	}
	return f.pad("", s)
}

func (f formatSpec) pad(prefix, body string) string {
	missing := max(0, f.width-len(prefix)-utf8.RuneCountInString(body))
	if f.fill == "" {
		f.fill = " "
	}
	switch f.align {
	case '<':
		return prefix + body + strings.Repeat(f.fill, missing)
	case '^':
		return strings.Repeat(f.fill, missing/2) + prefix + body + strings.Repeat(f.fill, missing-missing/2)
	case '=':
		return prefix + strings.Repeat(f.fill, missing) + body
	}
	return strings.Repeat(f.fill, missing) + prefix + body
}

// number puts a number together from its digits and what follows them.
func (f formatSpec) number(negative bool, prefix, digits, suffix string, groupSize int) string {
	if negative {
		prefix = "-" + prefix
	} else if f.sign == '+' || f.sign == ' ' {
		prefix = string(f.sign) + prefix
	}
	if f.grouping != 0 && digits != "" {
		count := len(digits)
		for f.fill == "0" && f.align == '=' && len(prefix)+count+(count-1)/groupSize+len(suffix) < f.width {
			count++
		}
		var grouped []byte
		for i, digit := range []byte(strings.Repeat("0", count-len(digits)) + digits) {
			if i > 0 && (count-i)%groupSize == 0 {
				grouped = append(grouped, f.grouping)
			}
			grouped = append(grouped, digit)
		}
		digits = string(grouped)
	}
	return f.pad(prefix, digits+suffix)
}

func (f formatSpec) integer(n *big.Int) (string, error) {
	base, groupSize, prefix := 10, 3, ""
	if f.verb == 'c' {
		if !n.IsInt64() || n.Sign() < 0 || n.Int64() > utf8.MaxRune {
			return "", Errorf("OverflowError", "%%c arg not in range(0x110000)")
		}
		return f.pad("", string(rune(n.Int64()))), nil
	}
	if i := strings.IndexByte("boxX", f.verb); i >= 0 {
		if base, groupSize = [...]int{2, 8, 16, 16}[i], 4; f.alternate {
			prefix = "0" + string(f.verb)
		}
	}
	digits := new(big.Int).Abs(n).Text(base)
	if f.verb == 'X' {
		digits = strings.ToUpper(digits)
	}
	digits = strings.Repeat("0", max(0, f.precision-len(digits))) + digits
	return f.number(n.Sign() < 0, prefix, digits, "", groupSize), nil
}

func (f formatSpec) float(x float64) string {
	if f.verb == '%' {
		x *= 100
	}
	text := f.floatDigits(math.Abs(x))
	negative := math.Signbit(x) && !math.IsNaN(x)
	if f.noNegativeZero && !strings.ContainsAny(text, "123456789n") {
		negative = false
	}
	switch f.verb {
	case '%':
		text += "%"
	case 'E', 'F', 'G':
		text = strings.ToUpper(text)
	}
	suffix := strings.TrimLeft(text, "0123456789")
	return f.number(negative, "", text[:len(text)-len(suffix)], suffix, 3)
}

func (f formatSpec) floatDigits(x float64) string {
	if math.IsInf(x, 0) || math.IsNaN(x) || f.verb == 0 && f.precision < 0 {
		return FormatFloat(x)
	}
	precision := f.precision
	if precision < 0 {
		precision = 6
	}
	style, general := byte('f'), false
	switch f.verb {
	case 'e', 'E':
		style = 'e'
	case 0, 'g', 'G', 'n':
		general, precision = true, max(precision, 1)
		_, power, _ := strings.Cut(strconv.FormatFloat(x, 'e', precision-1, 64), "e")
		exponent, _ := strconv.Atoi(power)
		// Without a verb, a fixed result keeps a digit after the point, so it has room for one less.
		if exponent < -4 || exponent >= precision || f.verb == 0 && exponent == precision-1 {
			style, precision = 'e', precision-1
		} else {
			precision -= exponent + 1
		}
	}
	mantissa, power, hasPower := strings.Cut(strconv.FormatFloat(x, style, precision, 64), "e")
	switch hasPoint := strings.Contains(mantissa, "."); {
	case f.alternate && !hasPoint:
		mantissa += "."
	case general && hasPoint && !f.alternate:
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	if hasPower {
		return mantissa + "e" + power
	}
	if f.verb == 0 && !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	return mantissa
}
