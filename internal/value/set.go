package value

import (
	"iter"
	"slices"
)

// Set is Python's set. It keeps the order of insertion, where Python promises none.
type Set struct{ members Dict }

// NewSet returns the set of items, which must be Hashable.
func NewSet(items []Value) (*Set, error) {
	s := &Set{}
	for _, item := range items {
		if err := s.Add(item); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Add puts item in the set.
func (s *Set) Add(item Value) error {
	if err := Hashable(item); err != nil {
		return err
	}
	s.members.Set(item, nil)
	return nil
}

// Remove takes item out, and reports whether it was there.
func (s *Set) Remove(item Value) bool {
	_, found := s.members.Delete(item)
	return found
}

// Has reports whether item is a member.
func (s *Set) Has(item Value) bool { return s.members.indexOf(item) >= 0 }

// Len returns the number of members.
func (s *Set) Len() int { return s.members.Len() }

// Members returns the members in a new slice.
func (s *Set) Members() []Value { return s.members.Keys() }

// Iterate yields the members.
func (s *Set) Iterate() iter.Seq[Value] { return slices.Values(s.Members()) }

// Copy returns a set of the same members.
func (s *Set) Copy() *Set { return &Set{members: *s.members.Copy()} }

// Union returns the members of either set.
func (s *Set) Union(other *Set) *Set {
	result := s.Copy()
	result.members.Update(&other.members)
	return result
}

// Intersection returns the members of both sets.
func (s *Set) Intersection(other *Set) *Set { return s.keeping(other, true) }

// Difference returns the members that other lacks.
func (s *Set) Difference(other *Set) *Set { return s.keeping(other, false) }

// SymmetricDifference returns the members of exactly one of the sets.
func (s *Set) SymmetricDifference(other *Set) *Set {
	return s.Difference(other).Union(other.Difference(s))
}

func (s *Set) keeping(other *Set, shared bool) *Set {
	result := &Set{}
	for member := range s.members.All() {
		if other.Has(member) == shared {
			result.members.Set(member, nil)
		}
	}
	return result
}

// IsSubset reports whether other has every member of s.
func (s *Set) IsSubset(other *Set) bool { return s.Difference(other).Len() == 0 }

// Equal reports whether other is a set, or a dict's keys or items, with the same members.
func (s *Set) Equal(other Value) bool { return equalAsSets(s, other) }

// TypeName returns "set".
func (*Set) TypeName() string { return "set" }

// Repr spells the set as a literal.
func (s *Set) Repr() string {
	if s.Len() == 0 {
		return "set()"
	}
	list := Repr(NewList(s.Members()...))
	return "{" + list[1:len(list)-1] + "}"
}

// setLike returns the members of a set, or of a dict's keys or items.
func setLike(v Value) ([]Value, bool) {
	switch v := v.(type) {
	case *Set:
		return v.Members(), true
	case *View:
		return v.Items, v.Kind != "dict_values"
	}
	return nil, false
}

func equalAsSets(a, b Value) bool {
	left, leftOK := setLike(a)
	right, rightOK := setLike(b)
	return leftOK && rightOK && len(left) == len(right) && allIn(left, right)
}

func allIn(items, others []Value) bool {
	if set, err := NewSet(others); err == nil {
		return !slices.ContainsFunc(items, func(item Value) bool { return !set.Has(item) })
	}
	return !slices.ContainsFunc(items, func(item Value) bool {
		i, _ := Index(others, item)
		return i < 0
	})
}

// Ordered is Python's a op b, for op one of <, <=, > and >=.
func Ordered(op string, a, b Value) (bool, error) {
	if left, ok := setLike(a); ok {
		if right, ok := setLike(b); ok {
			if op[0] == '>' {
				left, right = right, left
			}
			return allIn(left, right) && (len(op) == 2 || len(left) < len(right)), nil
		}
	}
	order, err := Compare(op, a, b)
	switch {
	case err != nil || isNaN(a) || isNaN(b):
		return false, err
	case order == 0:
		return len(op) == 2, nil
	}
	return order < 0 == (op[0] == '<'), nil
}
