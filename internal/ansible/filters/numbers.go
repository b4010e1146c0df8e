package filters

import (
	"math"
	"strings"
	"unicode"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

func numberFilters() table {
	return table{"log": logarithm, "pow": power, "root": root, "human_readable": humanReadable, "human_to_bytes": humanToBytes}
}

// operands unpacks two numbers, of which the second may have a default.
func operands(c *jinja.Call, signature string, second value.Value) (x, y float64, err error) {
	var first value.Value
	if err := c.Unpack(signature, &first, &second); err != nil {
		return 0, 0, err
	}
	x, okX := value.AsFloat(first)
	y, okY := value.AsFloat(second)
	if !okX || !okY {
		return 0, 0, typeError("%s() can only be used on numbers", c.Name[strings.LastIndexByte(c.Name, '.')+1:])
	}
	return x, y, nil
}

func logarithm(c *jinja.Call) (value.Value, error) {
	switch x, base, err := operands(c, "x base?", math.E); {
	case err != nil:
		return nil, err
	case x <= 0 || base <= 0:
		return nil, filterError("math domain error")
	case base == 10:
		return value.Log10(x), nil
	default:
		return value.Binary("/", value.Log(x), value.Log(base))
	}
}

func power(c *jinja.Call) (value.Value, error) {
	x, y, err := operands(c, "x y", nil)
	if err != nil {
		return nil, err
	}
	return value.Binary("**", x, y)
}

func root(c *jinja.Call) (value.Value, error) {
	switch x, degree, err := operands(c, "x base?", 2.0); {
	case err != nil:
		return nil, err
	case degree == 0 || degree == 2 && x < 0:
		return nil, filterError("root() can only be used on numbers: math domain error")
	case degree == 2:
		return math.Sqrt(x), nil
	default:
		return value.Binary("**", x, 1/degree)
	}
}

// sizePrefixes has the letter for 1024 to the power of each position.
const sizePrefixes = "BKMGTPEZY"

func humanReadable(c *jinja.Call) (value.Value, error) {
	var v, unit value.Value
	var inBits bool
	if err := c.Unpack("size isbits? unit?", &v, &inBits, &unit); err != nil {
		return nil, err
	}
	size, isNumber := value.AsFloat(v)
	letter, isText := value.AsString(unit)
	if !isNumber || unit != nil && !isText {
		return nil, typeError("human_readable() failed on bad input: %s", value.Repr(v))
	}
	scale := len(sizePrefixes) - 1
	for scale > 0 && (unit == nil && size < math.Ldexp(1, 10*scale) || unit != nil && strings.ToUpper(letter) != sizePrefixes[scale:scale+1]) {
		scale--
	}
	name := "Bytes"
	if inBits {
		name = "bits"
	}
	if scale > 0 {
		name = sizePrefixes[scale:scale+1] + name[:1]
	}
	number, err := value.Format(math.Ldexp(size, -10*scale), ".2f")
	return number + " " + name, err
}

func humanToBytes(c *jinja.Call) (value.Value, error) {
	var size jinja.Printed
	var unit string
	var inBits bool
	if err := c.Unpack("size default_unit?? isbits?", &size, &unit, &inBits); err != nil {
		return nil, err
	}
	return ParseSize(string(size), unit, inBits)
}

// ParseSize reads a size such as 1.5G. unit holds if the text names none.
func ParseSize(size, unit string, inBits bool) (value.Value, error) {
	rest := strings.TrimLeft(size, "0123456789.")
	digits := strings.TrimSuffix(size, rest)
	if given := strings.TrimFunc(rest, unicode.IsSpace); given != "" {
		unit = given
	}
	number, err := value.ParseFloat(digits)
	scale, known := scaleOf(unit, inBits)
	if err != nil || !known || strings.HasSuffix(digits, ".") {
		return nil, filterError("human_to_bytes() can't interpret following string: %s", size)
	}
	return value.ToInt(math.RoundToEven(math.Ldexp(number, 10*scale)))
}

// scaleOf reads a unit such as K, KB or kilobyte as a power of 1024.
func scaleOf(unit string, inBits bool) (scale int, known bool) {
	if unit == "" {
		return 0, true
	}
	if scale = strings.Index(sizePrefixes, strings.ToUpper(unit[:1])); scale < 0 || len(unit) == 1 {
		return scale, scale >= 0
	}
	short, long := "B", "byte"
	if inBits {
		short, long = "b", "bit"
	}
	prefix := [...]string{"", "kilo", "mega", "giga", "tera", "peta", "exa", "zeta", "yotta"}[scale]
	return scale, strings.ToLower(unit) == prefix+long || scale > 0 && unit == sizePrefixes[scale:scale+1]+short
}
