package value

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"
)

// AsInt returns a bool or an int that fits in 64 bits.
func AsInt(v Value) (int64, bool) {
	switch v := v.(type) {
	case int64:
		return v, true
	case bool:
		if v {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

// AsBig returns a bool or any int. The result must not be changed.
func AsBig(v Value) (*big.Int, bool) {
	if n, ok := AsInt(v); ok {
		return big.NewInt(n), true
	}
	n, ok := v.(*big.Int)
	return n, ok
}

// AsFloat returns any number as a float; an int that is too large gives an infinity.
func AsFloat(v Value) (float64, bool) {
	switch v := v.(type) {
	case float64:
		return v, true
	case *big.Int:
		f, _ := new(big.Float).SetInt(v).Float64()
		return f, true
	}
	n, ok := AsInt(v)
	return float64(n), ok
}

// IsSpace is Python's str.isspace for one character.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f }

// ToInt is Python's int(v).
func ToInt(v Value) (Value, error) {
	if s, ok := AsString(v); ok {
		return ParseInt(s, 10)
	}
	switch v := v.(type) {
	case Bytes:
		return ParseInt(string(v), 10)
	case float64:
		switch {
		case math.IsNaN(v):
			return nil, Errorf("ValueError", "cannot convert float NaN to integer")
		case math.IsInf(v, 0):
			return nil, Errorf("OverflowError", "cannot convert float infinity to integer")
		}
		whole, _ := big.NewFloat(v).Int(nil)
		return Int(whole), nil
	case *big.Int:
		return v, nil
	case *Undefined:
		return nil, v.Err()
	}
	if n, ok := AsInt(v); ok {
		return n, nil
	}
	return nil, Errorf("TypeError",
		"int() argument must be a string, a bytes-like object or a real number, not '%s'", TypeName(v))
}

// ParseInt is Python's int(s, base).
func ParseInt(s string, base int) (Value, error) {
	if base != 0 && (base < 2 || base > 36) {
		return nil, Errorf("ValueError", "int() base must be >= 2 and <= 36, or 0")
	}
	digits, negative := cutSign(numberText(s))
	radix, valid := base, true
	if len(digits) > 2 && digits[0] == '0' {
		if i := strings.IndexByte("box", digits[1]); i >= 0 && (base == 0 || base == [...]int{2, 8, 16}[i]) {
			radix, digits = [...]int{2, 8, 16}[i], strings.TrimPrefix(digits[2:], "_")
		}
	}
	if radix == 0 {
		radix, valid = 10, !strings.HasPrefix(digits, "0") || strings.Trim(digits, "0_") == ""
	}
	if valid && digits != "" && len(digits) <= MaxIntDigits && !strings.ContainsAny(digits, "+-") &&
		!strings.Contains("_"+digits+"_", "__") {
		if n, ok := new(big.Int).SetString(strings.ReplaceAll(digits, "_", ""), radix); ok {
			if negative {
				n.Neg(n)
			}
			return Int(n), nil
		}
	}
	return nil, Errorf("ValueError", "invalid literal for int() with base %d: %s", base, Repr(s))
}

// numberText trims and lowers s, and spells the digits of every script in ASCII.
func numberText(s string) string {
	return strings.Map(func(r rune) rune {
		if r <= unicode.MaxASCII || !unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		zero := r
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return '0' + (r-zero)%10
	}, strings.TrimFunc(s, IsSpace))
}

func cutSign(s string) (rest string, negative bool) {
	if rest, negative = strings.CutPrefix(s, "-"); negative {
		return rest, true
	}
	return strings.TrimPrefix(s, "+"), false
}

// ToFloat is Python's float(v).
func ToFloat(v Value) (float64, error) {
	if s, ok := AsString(v); ok {
		return ParseFloat(s)
	}
	switch v := v.(type) {
	case Bytes:
		return ParseFloat(string(v))
	case *Undefined:
		return 0, v.Err()
	}
	f, ok := AsFloat(v)
	if !ok {
		return 0, Errorf("TypeError", "float() argument must be a string or a real number, not '%s'", TypeName(v))
	}
	if _, isBig := v.(*big.Int); isBig && math.IsInf(f, 0) {
		return 0, Errorf("OverflowError", "int too large to convert to float")
	}
	return f, nil
}

// ParseFloat is Python's float(s).
func ParseFloat(s string) (float64, error) {
	text := numberText(s)
	if unsigned, _ := cutSign(text); unsigned == "nan" {
		return math.NaN(), nil
	}
	isDigit := func(i int) bool { return i >= 0 && i < len(text) && text[i] >= '0' && text[i] <= '9' }
	valid := !strings.Contains(text, "x")
	for i := range len(text) {
		valid = valid && (text[i] != '_' || isDigit(i-1) && isDigit(i+1))
	}
	f, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if !valid || err != nil && !errors.Is(err, strconv.ErrRange) {
		return 0, Errorf("ValueError", "could not convert string to float: %s", Repr(s))
	}
	return f, nil
}

// Round is Python's round(v, digits): to the nearest, and to even on an exact tie.
func Round(v Value, digits int) (Value, error) {
	const beyondAnyFloat = 400
	f, isFloat := v.(float64)
	n, isInt := AsBig(v)
	var exact big.Rat
	switch {
	case isInt && digits >= 0:
		return Int(n), nil
	case isInt:
		exact.SetInt(n)
		digits = max(digits, -n.BitLen()-1)
	case !isFloat:
		return nil, Errorf("TypeError", "type %s doesn't define __round__ method", TypeName(v))
	case math.IsInf(f, 0) || math.IsNaN(f) || digits > beyondAnyFloat:
		return f, nil
	default:
		exact.SetFloat64(f)
		digits = max(digits, -beyondAnyFloat)
	}
	scale := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(digits, -digits))), nil))
	if digits < 0 {
		scale.Inv(scale)
	}
	exact.SetInt(roundHalfEven(exact.Mul(&exact, scale))).Quo(&exact, scale)
	if isInt {
		return Int(exact.Num()), nil
	}
	rounded, _ := exact.Float64()
	return math.Copysign(rounded, f), nil
}

func roundHalfEven(r *big.Rat) *big.Int {
	whole, rest := new(big.Int).DivMod(r.Num(), r.Denom(), new(big.Int))
	if order := rest.Lsh(rest, 1).Cmp(r.Denom()); order > 0 || order == 0 && whole.Bit(0) == 1 {
		whole.Add(whole, big.NewInt(1))
	}
	return whole
}
