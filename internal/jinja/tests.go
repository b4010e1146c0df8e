package jinja

import (
	"math/big"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

func builtinTests() map[string]Func {
	tests := map[string]Func{
		"defined":   definedTest(true),
		"undefined": definedTest(false),
		"none":      kindTest(func(v value.Value) bool { return v == nil }),
		"boolean":   kindTest(is[bool]),
		"true":      kindTest(func(v value.Value) bool { return v == true }),
		"false":     kindTest(func(v value.Value) bool { return v == false }),
		"integer":   kindTest(func(v value.Value) bool { return is[int64](v) || is[*big.Int](v) }),
		"float":     kindTest(is[float64]),
		"number":    kindTest(value.IsNumber),
		"string":    kindTest(isString),
		"mapping":   kindTest(is[value.Mapping]),
		"sequence":  kindTest(isSequence),
		"escaped":   kindTest(isMarkup),
		"callable":  kindTest(func(v value.Value) bool { return is[Callable](v) || is[*value.Undefined](v) }),
		"iterable": func(c *Call) (value.Value, error) {
			var v value.Value
			err := c.Unpack("value", &v)
			return isSequence(v) || is[value.Iterable](v), err
		},
		"lower":       textTest("islower"),
		"upper":       textTest("isupper"),
		"odd":         parityTest(1),
		"even":        parityTest(0),
		"divisibleby": divisibleTest,
		"sameas":      sameTest,
		"filter":      pluginTest(false),
		"test":        pluginTest(true),
		"in": func(c *Call) (value.Value, error) {
			var v Any
			var container value.Value
			if err := c.Unpack("value seq", &v, &container); err != nil {
				return nil, err
			}
			return value.Contains(container, v.Value)
		},
	}
	for op, names := range map[string][]string{
		"==": {"eq", "equalto"}, "!=": {"ne"}, "<": {"lt", "lessthan"}, "<=": {"le"}, ">": {"gt", "greaterthan"}, ">=": {"ge"},
	} {
		for _, name := range append(names, op) {
			tests[name] = comparisonTest(op)
		}
	}
	return tests
}

func is[T any](v value.Value) bool {
	_, ok := v.(T)
	return ok
}

func isString(v value.Value) bool {
	_, ok := value.AsString(v)
	return ok
}

// isSequence reports whether v has a length and [].
func isSequence(v value.Value) bool {
	switch v := v.(type) {
	case string, value.Text, value.Bytes, *value.List, value.Tuple, *value.NamedTuple, value.Mapping, value.Range:
		return true
	case *value.Undefined:
		return v.Lenient
	}
	return false
}

// kindTest makes a test that any value, even an undefined one, can be put to.
func kindTest(holds func(value.Value) bool) Func {
	return func(c *Call) (value.Value, error) {
		if len(c.Args) == 1 && c.Kwargs == nil {
			return holds(c.Args[0]), nil
		}
		var v Any
		err := c.Unpack("value", &v)
		return holds(v.Value), err
	}
}

// failureOf returns the error of a value whose computation failed, which is not the same as missing.
func failureOf(v value.Value) error {
	if u, ok := v.(*value.Undefined); ok && u.Failed {
		return u.Err()
	}
	return nil
}

func definedTest(want bool) Func {
	test := kindTest(func(v value.Value) bool { return is[*value.Undefined](v) != want })
	return func(c *Call) (value.Value, error) {
		if err := failureOf(c.subject()); err != nil {
			return nil, err
		}
		return test(c)
	}
}

func textTest(predicate string) Func {
	holds := textPredicate(predicate)
	return func(c *Call) (value.Value, error) {
		var s Printed
		err := c.Unpack("value", &s)
		return holds(string(s)), err
	}
}

func leavesRemainder(v, divisor value.Value, want int64) (value.Value, error) {
	remainder, err := value.Binary("%", v, divisor)
	return value.Equal(remainder, want), err
}

func parityTest(remainder int64) Func {
	return func(c *Call) (value.Value, error) {
		var v value.Value
		if err := c.Unpack("value", &v); err != nil {
			return nil, err
		}
		return leavesRemainder(v, int64(2), remainder)
	}
}

func divisibleTest(c *Call) (value.Value, error) {
	var v, divisor value.Value
	if err := c.Unpack("value num", &v, &divisor); err != nil {
		return nil, err
	}
	return leavesRemainder(v, divisor, 0)
}

// sameTest is Python's "is". Values that cannot change have no identity here, so equal ones are the same.
func sameTest(c *Call) (value.Value, error) {
	var a, b Any
	if err := c.Unpack("value other", &a, &b); err != nil {
		return nil, err
	}
	switch a.Value.(type) {
	case *value.List, *value.Dict, *value.Set, *value.Undefined:
		return a.Value == b.Value, nil
	}
	if value.TypeName(a.Value) != value.TypeName(b.Value) || !value.Equal(a.Value, b.Value) {
		return false, nil
	}
	// Python has one object for each of these. Other equal values may or may not be one.
	small, isInt := a.Value.(int64)
	if _, isBool := a.Value.(bool); isBool || a.Value == nil || (isInt && small >= -5 && small <= 256) {
		return true, nil
	}
	return nil, diag.Errorf(diag.Pos{},
		"sameas is not supported for two equal values of type %s: Python's answer depends on where each was made",
		value.TypeName(a.Value)).WithHint("compare them with ==")
}

func pluginTest(isTest bool) Func {
	return func(c *Call) (value.Value, error) {
		var name value.Value
		if err := c.Unpack("value", &name); err != nil {
			return nil, err
		}
		_, err := c.renderer.env.plugin(value.Str(name), isTest)
		return err == nil, value.Hashable(name)
	}
}

func comparisonTest(op string) Func {
	return func(c *Call) (value.Value, error) {
		var a, b value.Value
		if err := c.Unpack("a b", &a, &b); err != nil {
			return nil, err
		}
		return compare(op, a, b)
	}
}
