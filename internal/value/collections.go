package value

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// Range is Python's range. Step is never zero.
type Range struct{ Start, Stop, Step int64 }

// Len returns the number of items.
func (r Range) Len() int {
	var span, step uint64
	switch {
	case r.Step > 0 && r.Start < r.Stop:
		span, step = uint64(r.Stop-r.Start), uint64(r.Step)
	case r.Step < 0 && r.Start > r.Stop:
		span, step = uint64(r.Start-r.Stop), uint64(-r.Step)
	default:
		return 0
	}
	return int(min((span-1)/step+1, math.MaxInt))
}

// At returns item i.
func (r Range) At(i int) int64 { return r.Start + int64(i)*r.Step }

// Iterate yields the items.
func (r Range) Iterate() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for i := range r.Len() {
			if !yield(r.At(i)) {
				return
			}
		}
	}
}

// Equal reports whether other is a range of the same items.
func (r Range) Equal(other Value) bool {
	o, ok := other.(Range)
	n := r.Len()
	return ok && n == o.Len() && (n == 0 || r.Start == o.Start && (n == 1 || r.Step == o.Step))
}

// TypeName returns "range".
func (Range) TypeName() string { return "range" }

// Repr spells the constructor call.
func (r Range) Repr() string {
	if r.Step == 1 {
		return fmt.Sprintf("range(%d, %d)", r.Start, r.Stop)
	}
	return fmt.Sprintf("range(%d, %d, %d)", r.Start, r.Stop, r.Step)
}

// View is what a dict's keys(), values() or items() held when it was called.
type View struct {
	Kind  string // such as "dict_keys"
	Items []Value
}

// Len returns the number of items.
func (v *View) Len() int { return len(v.Items) }

// Iterate yields the items.
func (v *View) Iterate() iter.Seq[Value] { return slices.Values(v.Items) }

// TypeName returns the view's kind.
func (v *View) TypeName() string { return v.Kind }

// Repr shows the kind and the items.
func (v *View) Repr() string { return v.Kind + "(" + Repr(NewList(v.Items...)) + ")" }

// Equal compares keys and items as sets.
func (v *View) Equal(other Value) bool { return v == other || equalAsSets(v, other) }

// Iterator is a Python generator: it has no length, is always true, and can be read once.
type Iterator struct{ Rest []Value }

// Iterate yields and drops the items that are left.
func (it *Iterator) Iterate() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for len(it.Rest) > 0 {
			item := it.Rest[0]
			it.Rest = it.Rest[1:]
			if !yield(item) {
				return
			}
		}
	}
}

// TypeName returns "generator".
func (*Iterator) TypeName() string { return "generator" }

// Repr hides the items, as Python does.
func (*Iterator) Repr() string { return "<generator object>" }

// NamedTuple is a tuple whose items can also be reached by name.
type NamedTuple struct {
	Names []string
	Items Tuple
}

// Len returns the number of items.
func (t *NamedTuple) Len() int { return len(t.Items) }

// TypeName returns "tuple".
func (*NamedTuple) TypeName() string { return "tuple" }

// Repr is that of a plain tuple.
func (t *NamedTuple) Repr() string { return Repr(t.Items) }

func plainTuple(v Value) Value {
	if t, ok := v.(*NamedTuple); ok {
		return t.Items
	}
	return v
}

// Chars splits s into characters. A byte that is not UTF-8 counts as one, and is kept.
func Chars(s string) []string { return strings.Split(s, "") }

// Len is Python's len(v).
func Len(v Value) (int, error) {
	if s, ok := AsString(v); ok {
		return utf8.RuneCountInString(s), nil
	}
	switch v := v.(type) {
	case *List:
		return len(v.Items), nil
	case Tuple:
		return len(v), nil
	case Bytes:
		return len(v), nil
	case Sized:
		return v.Len(), nil
	case *Undefined:
		return 0, Defined(v)
	}
	return 0, Errorf("TypeError", "object of type '%s' has no len()", TypeName(v))
}

// KeyChecker is a lazy Mapping that can tell whether it has a key without computing the value.
type KeyChecker interface{ HasKey(key Value) bool }

// Contains is Python's "item in container".
func Contains(container, item Value) (bool, error) {
	if s, ok := AsString(container); ok {
		part, ok := AsString(item)
		if !ok {
			if err := Defined(item); err != nil {
				return false, err
			}
			return false, Errorf("TypeError", "'in <string>' requires string as left operand, not %s", TypeName(item))
		}
		return strings.Contains(s, part), nil
	}
	switch c := container.(type) {
	case Mapping:
		if err := Hashable(item); err != nil {
			return false, err
		}
		if checker, ok := c.(KeyChecker); ok {
			return checker.HasKey(item), nil
		}
		_, found, err := c.Lookup(item)
		return found, err
	case *Set:
		return c.Has(item), Hashable(item)
	case Bytes:
		if part, ok := item.(Bytes); ok {
			return strings.Contains(string(c), string(part)), nil
		}
		if n, ok := AsInt(item); ok && n >= 0 && n < 256 {
			return strings.IndexByte(string(c), byte(n)) >= 0, nil
		}
		return false, Errorf("TypeError", "a bytes-like object is required, not '%s'", TypeName(item))
	case Range:
		if n, ok := AsInt(item); ok {
			inside := c.Start <= n && n < c.Stop
			if c.Step < 0 {
				inside = c.Stop < n && n <= c.Start
			}
			return inside && (n-c.Start)%c.Step == 0, nil
		}
	case *View:
		if err := Hashable(item); err != nil && c.Kind == "dict_keys" {
			return false, err
		}
	case *List, Tuple, *NamedTuple, Iterable, *Undefined:
	default:
		return false, Errorf("TypeError", "argument of type '%s' is not iterable", TypeName(container))
	}
	items, err := Items(container)
	if err != nil {
		return false, err
	}
	i, err := Index(items, item)
	return i >= 0, err
}

// Index returns the position of the first item equal to want, or -1.
func Index(items []Value, want Value) (int, error) {
	for i, item := range items {
		if same, err := CheckedEqual(item, want); err != nil {
			return -1, err
		} else if same {
			return i, nil
		}
	}
	return -1, nil
}

// SortBy sorts items in place, stably, by the keys at the same positions.
func SortBy(items, keys []Value, reverse bool) error {
	pairs := make([]entry, len(items))
	for i := range items {
		pairs[i] = entry{keys[i], items[i]}
	}
	var failure error
	slices.SortStableFunc(pairs, func(a, b entry) int {
		if reverse {
			a, b = b, a
		}
		order, err := Compare("<", a.key, b.key)
		if failure == nil {
			failure = err
		}
		return order
	})
	for i := range items {
		items[i] = pairs[i].value
	}
	return failure
}

// Holds reports whether container can be reached from v, which storing v in it would make a cycle.
func Holds(v, container Value) bool {
	switch v := v.(type) {
	case *Dict:
		return container == Value(v) || slices.ContainsFunc(v.Keys(), func(key Value) bool {
			item, _, _ := v.Lookup(key)
			return Holds(item, container)
		})
	case *View:
		return Holds(Tuple(v.Items), container)
	case *Iterator:
		return Holds(Tuple(v.Rest), container)
	case *List:
		if container == Value(v) {
			return true
		}
	}
	items, _ := AsSlice(v)
	return slices.ContainsFunc(items, func(item Value) bool { return Holds(item, container) })
}
