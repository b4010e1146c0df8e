package jinja

import (
	"fmt"
	"math"
	"math/big"

	"github.com/slipway-project/slipway/internal/value"
)

// valueFilters returns the filters for numbers, and for values of any type.
func valueFilters() map[string]Func {
	return map[string]Func{
		"default": defaultFilter, "d": defaultFilter, "abs": absFilter, "int": intFilter, "float": floatFilter,
		"round": roundFilter, "filesizeformat": fileSizeFilter, "attr": attrFilter, "pprint": pprintFilter,
	}
}

func defaultFilter(c *Call) (value.Value, error) {
	v, fallback, whenFalse := Any{}, Any{""}, false
	if len(c.Args) == 2 && c.Kwargs == nil {
		v.Value, fallback.Value = c.Args[0], c.Args[1]
	} else if err := c.Unpack("value default_value? boolean?", &v, &fallback, &whenFalse); err != nil {
		return nil, err
	}
	if is[*value.Undefined](v.Value) || whenFalse && !value.Truthy(v.Value) {
		return fallback.Value, failureOf(v.Value)
	}
	return v.Value, nil
}

func absFilter(c *Call) (value.Value, error) {
	var v value.Value
	if err := c.Unpack("x", &v); err != nil {
		return nil, err
	}
	switch v := v.(type) {
	case float64:
		return math.Abs(v), nil
	case value.Duration:
		return max(v, -v), nil
	}
	if n, ok := value.AsBig(v); ok {
		return value.Int(new(big.Int).Abs(n)), nil
	}
	return nil, typeError("bad operand type for abs(): '%s'", value.TypeName(v))
}

func intFilter(c *Call) (value.Value, error) {
	var v value.Value
	fallback, base := Any{int64(0)}, value.Value(int64(10))
	if err := c.Unpack("value default? base?", &v, &fallback, &base); err != nil {
		return nil, err
	}
	if s, ok := value.AsString(v); !ok {
		if n, err := value.ToInt(v); !isKind(err, "TypeError", "ValueError") {
			return n, err
		}
	} else if radix, ok := value.AsIndex(base); ok {
		if n, err := value.ParseInt(s, radix); err == nil {
			return n, nil
		}
	}
	if f, err := value.ToFloat(v); err == nil {
		if n, err := value.ToInt(f); err == nil {
			return n, nil
		}
	}
	return fallback.Value, nil
}

func floatFilter(c *Call) (value.Value, error) {
	var v value.Value
	fallback := Any{0.0}
	if err := c.Unpack("value default?", &v, &fallback); err != nil {
		return nil, err
	}
	if f, err := value.ToFloat(v); !isKind(err, "TypeError", "ValueError") {
		return f, err
	}
	return fallback.Value, nil
}

func roundFilter(c *Call) (value.Value, error) {
	var v, precision, how value.Value = nil, int64(0), "common"
	if err := c.Unpack("value precision? method?", &v, &precision, &how); err != nil {
		return nil, err
	}
	switch name, _ := value.AsString(how); name {
	case "ceil":
		return roundToward(v, precision, math.Ceil)
	case "floor":
		return roundToward(v, precision, math.Floor)
	case "common":
	default:
		return nil, argumentError("method must be common, ceil or floor")
	}
	digits, ok := value.AsIndex(precision)
	if !ok && precision != nil {
		return nil, typeError("'%s' object cannot be interpreted as an integer", value.TypeName(precision))
	}
	rounded, err := value.Round(v, digits)
	if err == nil && precision == nil {
		return value.ToInt(rounded)
	}
	return rounded, err
}

func roundToward(v, precision value.Value, toward func(float64) float64) (value.Value, error) {
	if !value.IsNumber(v) {
		return nil, typeError("must be real number, not %s", value.TypeName(v))
	}
	scale, err := value.Binary("**", int64(10), precision)
	if err != nil {
		return nil, err
	}
	scaled, err := value.Binary("*", v, scale)
	if f, isFloat := scaled.(float64); isFloat && err == nil {
		scaled, err = value.ToInt(toward(f))
	}
	if err != nil {
		return nil, err
	}
	return value.Binary("/", scaled, scale)
}

func argumentError(format string, args ...any) error {
	return value.Errorf("FilterArgumentError", format, args...)
}

func fileSizeFilter(c *Call) (value.Value, error) {
	var v value.Value
	var binary bool
	if err := c.Unpack("value binary?", &v, &binary); err != nil {
		return nil, err
	}
	size, err := value.ToFloat(v)
	base, prefixes, unit := 1000.0, "kMGTPEZY", "B"
	if binary {
		base, prefixes, unit = 1024, "KMGTPEZY", "iB"
	}
	switch {
	case err != nil:
		return nil, err
	case size == 1:
		return "1 Byte", nil
	case size < base:
		whole, err := value.ToInt(size)
		return value.Str(whole) + " Bytes", err
	}
	i, limit := 0, base*base
	for ; (size >= limit || math.IsNaN(size)) && i < len(prefixes)-1; i++ {
		limit *= base
	}
	number, err := value.Format(base*size/limit, ".1f")
	return fmt.Sprintf("%s %c%s", number, prefixes[i], unit), err
}

func attrFilter(c *Call) (value.Value, error) {
	var of Any
	var name string
	if err := c.Unpack("obj name", &of, &name); err != nil {
		return nil, err
	}
	if u, ok := of.Value.(*value.Undefined); ok {
		return c.renderer.chain(u)
	}
	if v, found, err := attribute(of.Value, name); found || err != nil {
		return v, err
	}
	return c.renderer.missing(c.frame, c.at, of.Value, name), nil
}
