package value

import (
	"cmp"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
)

// Equaler is a value with its own idea of ==.
type Equaler interface{ Equal(other Value) bool }

// Equal is Python's a == b.
func Equal(a, b Value) bool {
	if s, ok := AsString(a); ok {
		t, ok := AsString(b)
		return ok && s == t
	}
	if order, ok := compareNumbers(a, b); ok {
		return order == 0 && !isNaN(a) && !isNaN(b)
	}
	a, b = plainTuple(a), plainTuple(b)
	switch a := a.(type) {
	case nil:
		return b == nil
	case *Undefined:
		_, ok := b.(*Undefined)
		return ok
	case *List:
		b, ok := b.(*List)
		return ok && slices.EqualFunc(a.Items, b.Items, Equal)
	case Tuple:
		b, ok := b.(Tuple)
		return ok && slices.EqualFunc(a, b, Equal)
	case Time:
		b, ok := b.(Time)
		return ok && a.DateOnly == b.DateOnly && a.Aware == b.Aware && a.instant().Equal(b.instant())
	case Equaler:
		return a.Equal(b)
	case Mapping:
		b, ok := b.(Mapping)
		return ok && equalMappings(a, b)
	}
	return reflect.ValueOf(a).Comparable() && a == b
}

func equalMappings(a, b Mapping) bool {
	if a.Len() != b.Len() {
		return false
	}
	for _, key := range a.Keys() {
		x, _, errA := a.Lookup(key)
		y, found, errB := b.Lookup(key)
		if errA != nil || errB != nil || !found || !Equal(x, y) {
			return false
		}
	}
	return true
}

// Compare orders a and b as Python does, or returns its TypeError, which names the operator op.
// NaN sorts first.
func Compare(op string, a, b Value) (int, error) {
	if order, ok := compareNumbers(a, b); ok {
		return order, nil
	}
	if s, ok := AsString(a); ok {
		if t, ok := AsString(b); ok {
			return strings.Compare(s, t), nil
		}
	}
	a, b = plainTuple(a), plainTuple(b)
	switch a := a.(type) {
	case Duration:
		if b, ok := b.(Duration); ok {
			return cmp.Compare(a, b), nil
		}
	case Bytes:
		if b, ok := b.(Bytes); ok {
			return cmp.Compare(a, b), nil
		}
	case *List:
		if b, ok := b.(*List); ok {
			return compareItems(op, a.Items, b.Items)
		}
	case Tuple:
		if b, ok := b.(Tuple); ok {
			return compareItems(op, a, b)
		}
	case Time:
		if b, ok := b.(Time); ok && a.DateOnly == b.DateOnly && a.Aware == b.Aware {
			return a.instant().Compare(b.instant()), nil
		}
	}
	if err := bothPresent(a, b); err != nil {
		return 0, err
	}
	return 0, Errorf("TypeError", "'%s' not supported between instances of '%s' and '%s'", op, TypeName(a), TypeName(b))
}

func compareItems(op string, a, b []Value) (int, error) {
	for i := range min(len(a), len(b)) {
		if !Equal(a[i], b[i]) {
			return Compare(op, a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b)), nil
}

func isNaN(v Value) bool {
	f, ok := v.(float64)
	return ok && math.IsNaN(f)
}

// compareNumbers compares exactly, also between an int and a float.
func compareNumbers(a, b Value) (order int, bothNumbers bool) {
	switch a := a.(type) {
	case int64:
		if b, ok := b.(int64); ok {
			return cmp.Compare(a, b), true
		}
	case float64:
		if b, ok := b.(float64); ok {
			return cmp.Compare(a, b), true
		}
	}
	if !IsNumber(a) || !IsNumber(b) {
		return 0, false
	}
	switch {
	case isNaN(a):
		return -1, true
	case isNaN(b):
		return 1, true
	}
	return exactNumber(a).Cmp(exactNumber(b)), true
}

// IsNumber reports whether v is a bool, an int or a float.
func IsNumber(v Value) bool {
	switch v.(type) {
	case bool, int64, *big.Int, float64:
		return true
	}
	return false
}

func exactNumber(v Value) *big.Float {
	switch v := v.(type) {
	case int64:
		return new(big.Float).SetInt64(v)
	case *big.Int:
		return new(big.Float).SetInt(v)
	case float64:
		return big.NewFloat(v)
	}
	if Truthy(v) {
		return big.NewFloat(1)
	}
	return new(big.Float)
}
