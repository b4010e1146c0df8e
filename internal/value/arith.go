package value

import (
	"math"
	"math/big"
	"slices"
	"strings"
)

// Binary is Python's a op b, for op one of + - * / // % and **.
func Binary(op string, a, b Value) (Value, error) {
	if x, ok := a.(int64); ok {
		if y, ok := b.(int64); ok {
			if result, ok := smallIntArithmetic(op, x, y); ok {
				return result, nil
			}
		}
	}
	if IsNumber(a) && IsNumber(b) {
		return arithmetic(op, a, b)
	}
	a, b = plainTuple(a), plainTuple(b)
	if op == "%" {
		if format, ok := AsString(a); ok {
			return Percent(format, b)
		}
		if format, ok := a.(Bytes); ok {
			s, err := percent(string(format), b, true)
			return Bytes(s), err
		}
	}
	if err := bothPresent(a, b); err != nil {
		return nil, err
	}
	if result, ok, err := timeArithmetic(op, a, b); ok {
		return result, err
	}
	switch op {
	case "+":
		return concatenate(a, b)
	case "-":
		return subtractSets(a, b)
	case "*":
		if isSequence(a) {
			return repeat(a, b)
		} else if isSequence(b) {
			return repeat(b, a)
		}
	}
	return nil, unsupported(op, a, b)
}

func unsupported(op string, a, b Value) error {
	if op == "**" {
		op = "** or pow()"
	}
	return Errorf("TypeError", "unsupported operand type(s) for %s: '%s' and '%s'", op, TypeName(a), TypeName(b))
}

// Unary is Python's -v or +v.
func Unary(op string, v Value) (Value, error) {
	switch v := v.(type) {
	case *Undefined:
		return nil, v.Err()
	case float64:
		if op == "-" {
			return -v, nil
		}
		return v, nil
	case Duration:
		return Binary(op, Duration(0), v)
	}
	if IsNumber(v) {
		return Binary(op, int64(0), v)
	}
	return nil, Errorf("TypeError", "bad operand type for unary %s: '%s'", op, TypeName(v))
}

// Sum is Python's sum, which carries what adding floats rounds away (Neumaier's summation).
func Sum(total Value, items []Value) (_ Value, err error) {
	lost := 0.0
	for _, item := range items {
		sum, summing := total.(float64)
		if x, ok := AsFloat(item); ok && summing {
			if math.Abs(sum) < math.Abs(x) {
				sum, x = x, sum
			}
			lost += sum - (sum + x) + x
		}
		if total, err = Binary("+", total, item); err != nil {
			return nil, err
		}
	}
	if sum, ok := total.(float64); ok && lost != 0 && !math.IsNaN(lost) && !math.IsInf(lost, 0) {
		return sum + lost, nil
	}
	return total, nil
}

// smallIntArithmetic handles the common cases that cannot overflow.
func smallIntArithmetic(op string, x, y int64) (int64, bool) {
	small := func(n int64, bits int) bool { return n > -1<<bits && n < 1<<bits }
	switch op {
	case "+":
		return x + y, small(x, 62) && small(y, 62)
	case "-":
		return x - y, small(x, 62) && small(y, 62)
	case "*":
		return x * y, small(x, 31) && small(y, 31)
	case "//":
		if x >= 0 && y > 0 {
			return x / y, true
		}
	case "%":
		if x >= 0 && y > 0 {
			return x % y, true
		}
	}
	return 0, false
}

func arithmetic(op string, a, b Value) (Value, error) {
	x, aIsInt := AsBig(a)
	y, bIsInt := AsBig(b)
	if aIsInt && bIsInt && (op != "**" || y.Sign() >= 0) {
		return intArithmetic(op, x, y)
	}
	f, err := ToFloat(a)
	if err != nil {
		return nil, err
	}
	g, err := ToFloat(b)
	if err != nil {
		return nil, err
	}
	return floatArithmetic(op, f, g)
}

func intArithmetic(op string, x, y *big.Int) (Value, error) {
	z := new(big.Int)
	switch op {
	case "+":
		z.Add(x, y)
	case "-":
		z.Sub(x, y)
	case "*":
		if x.BitLen()+y.BitLen() > MaxIntBits {
			return nil, tooLarge("an integer", MaxIntBits, "bits")
		}
		z.Mul(x, y)
	case "**":
		if x.BitLen() > 1 && (!y.IsInt64() || y.Int64() > int64(MaxIntBits/(x.BitLen()-1))) {
			return nil, tooLarge("an integer", MaxIntBits, "bits")
		}
		z.Exp(x, y, nil)
	case "/":
		if y.Sign() == 0 {
			return nil, Errorf("ZeroDivisionError", "division by zero")
		}
		f, _ := new(big.Rat).SetFrac(x, y).Float64()
		if math.IsInf(f, 0) {
			return nil, Errorf("OverflowError", "integer division result too large for a float")
		}
		if x.Sign() == 0 {
			f = math.Copysign(0, float64(y.Sign()))
		}
		return f, nil
	default:
		if y.Sign() == 0 {
			return nil, Errorf("ZeroDivisionError", "integer division or modulo by zero")
		}
		_, rest := z.QuoRem(x, y, new(big.Int))
		if rest.Sign() != 0 && rest.Sign() != y.Sign() {
			z.Sub(z, big.NewInt(1))
			rest.Add(rest, y)
		}
		if op == "%" {
			z = rest
		}
	}
	return Int(z), nil
}

func floatArithmetic(op string, x, y float64) (Value, error) {
	switch op {
	case "+":
		return x + y, nil
	case "-":
		return x - y, nil
	case "*":
		return x * y, nil
	case "**":
		return floatPower(x, y)
	}
	if y == 0 {
		return nil, Errorf("ZeroDivisionError", "float division by zero")
	}
	if op == "/" {
		return x / y, nil
	}
	rest := math.Mod(x, y)
	quotient := (x - rest) / y
	if rest == 0 {
		rest = math.Copysign(0, y)
	} else if rest < 0 != (y < 0) {
		rest += y
		quotient--
	}
	switch {
	case op == "%":
		return rest, nil
	case quotient == 0:
		return math.Copysign(0, x/y), nil
	}
	return math.Round(quotient), nil
}

func floatPower(x, y float64) (Value, error) {
	finite := !math.IsInf(x, 0) && !math.IsInf(y, 0) && !math.IsNaN(y)
	switch {
	case x == 0 && y < 0 && finite:
		return nil, Errorf("ZeroDivisionError", "0.0 cannot be raised to a negative power")
	case x < 0 && finite && y != math.Trunc(y):
		return nil, Errorf("ValueError", "a fractional power of a negative number is complex, which is not supported")
	}
	result := Pow(x, y)
	if finite && math.IsInf(result, 0) {
		return nil, Errorf("OverflowError", "(34, 'Numerical result out of range')")
	}
	return result, nil
}

func concatenate(a, b Value) (Value, error) {
	switch x := a.(type) {
	case string, Text:
		if t, ok := AsString(b); ok {
			s := Str(a)
			if err := CheckTextSize(1, len(s)+len(t)); err != nil {
				return nil, err
			}
			return s + t, nil
		}
	case Bytes:
		if y, ok := b.(Bytes); ok {
			return x + y, CheckTextSize(1, len(x)+len(y))
		}
		return nil, Errorf("TypeError", "can't concat %s to bytes", TypeName(b))
	case *List:
		if y, ok := b.(*List); ok {
			if err := CheckListSize(1, len(x.Items)+len(y.Items)); err != nil {
				return nil, err
			}
			return x.Concat(y), nil
		}
	case Tuple:
		if y, ok := b.(Tuple); ok {
			return slices.Concat(x, y), CheckListSize(1, len(x)+len(y))
		}
	default:
		return nil, unsupported("+", a, b)
	}
	return nil, Errorf("TypeError", `can only concatenate %s (not "%s") to %[1]s`, TypeName(a), TypeName(b))
}

// subtractSets takes two sets, or a dict's keys or items and any iterable.
func subtractSets(a, b Value) (Value, error) {
	_, aIsSet := setLike(a)
	_, bIsSet := setLike(b)
	_, aIsView := a.(*View)
	_, bIsView := b.(*View)
	if allowed := aIsSet && (bIsSet || aIsView) || bIsSet && bIsView; !allowed {
		return nil, unsupported("-", a, b)
	}
	left, err := ToSet(a)
	if err != nil {
		return nil, err
	}
	right, err := ToSet(b)
	if err != nil {
		return nil, err
	}
	return left.Difference(right), nil
}

// ToSet is Python's set(v).
func ToSet(v Value) (*Set, error) {
	items, err := Items(v)
	if err != nil {
		return nil, err
	}
	return NewSet(items)
}

func isSequence(v Value) bool {
	switch v.(type) {
	case string, Text, Bytes, *List, Tuple:
		return true
	}
	return false
}

func repeat(sequence, times Value) (Value, error) {
	if _, ok := times.(*big.Int); ok {
		return nil, Errorf("OverflowError", "cannot fit 'int' into an index-sized integer")
	}
	n, ok := AsInt(times)
	if !ok {
		return nil, Errorf("TypeError", "can't multiply sequence by non-int of type '%s'", TypeName(times))
	}
	count := int(max(n, 0))
	if items, ok := AsSlice(sequence); ok {
		if err := checkRepeat(count, items); err != nil {
			return nil, err
		}
		if _, isTuple := sequence.(Tuple); isTuple {
			return Tuple(slices.Repeat(items, count)), nil
		}
		return NewList(slices.Repeat(items, count)...), nil
	}
	data, isBytes := sequence.(Bytes)
	if !isBytes {
		data = Bytes(Str(sequence))
	}
	if err := CheckTextSize(count, len(data)); err != nil {
		return nil, err
	}
	if isBytes {
		return Bytes(strings.Repeat(string(data), count)), nil
	}
	return strings.Repeat(string(data), count), nil
}
