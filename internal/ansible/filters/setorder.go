package filters

import (
	"slices"

	"github.com/slipway-project/slipway/internal/value"
)

// numberSet orders integers as a Python set does, by their slots in an open hash table, so that a
// list of ports made with union is written to a file just as Ansible wrote it.
type numberSet struct {
	slots []value.Value // nil when free, or removed{}
	// filled counts the slots that are not free, and used those that hold a member.
	filled, used int
}

type removed struct{}

const (
	smallestTable = 8
	linearProbes  = 9
)

func newNumberSet(items []value.Value) *numberSet {
	s := &numberSet{slots: make([]value.Value, smallestTable)}
	for _, item := range items {
		s.add(item)
	}
	return s
}

// slot returns where item is, or else where it would go.
func (s *numberSet) slot(item value.Value) (position int, found bool) {
	n, _ := value.AsInt(item)
	if n %= 1<<61 - 1; n == -1 {
		n = -2
	}
	mask, perturb := uint64(len(s.slots)-1), uint64(n)
	reusable := -1
	for i := perturb & mask; ; i = (i*5 + 1 + perturb) & mask {
		last := i
		if i+linearProbes <= mask {
			last += linearProbes
		}
		for j := int(i); j <= int(last); j++ {
			switch member := s.slots[j]; {
			case member == nil && reusable >= 0:
				return reusable, false
			case member == nil:
				return j, false
			case member == removed{}:
				reusable = j
			case value.Equal(member, item):
				return j, true
			}
		}
		perturb >>= 5
	}
}

func (s *numberSet) has(item value.Value) bool {
	_, found := s.slot(item)
	return found
}

func (s *numberSet) add(item value.Value) {
	i, found := s.slot(item)
	if found {
		return
	} else if s.slots[i] == nil {
		s.filled++
	}
	s.slots[i] = item
	if s.used++; s.filled*5 < (len(s.slots)-1)*3 {
		return
	} else if s.used > 50000 {
		s.resize(s.used * 2)
	} else {
		s.resize(s.used * 4)
	}
}

func (s *numberSet) remove(item value.Value) bool {
	i, found := s.slot(item)
	if found {
		s.slots[i], s.used = removed{}, s.used-1
	}
	return found
}

func (s *numberSet) resize(above int) {
	members, size := s.members(), smallestTable
	for size <= above {
		size *= 2
	}
	s.slots, s.filled = make([]value.Value, size), s.used
	for _, member := range members {
		i, _ := s.slot(member)
		s.slots[i] = member
	}
}

func (s *numberSet) members() []value.Value {
	return slices.DeleteFunc(slices.Clone(s.slots), func(v value.Value) bool { return v == nil || v == removed{} })
}

// merge makes room once for all of other, and adds it.
func (s *numberSet) merge(other *numberSet) *numberSet {
	if other.used > 0 && (s.filled+other.used)*5 >= (len(s.slots)-1)*3 {
		s.resize((s.used + other.used) * 2)
	}
	if s.filled == 0 && len(s.slots) == len(other.slots) {
		s.slots, s.filled, s.used = slices.Clone(other.slots), other.filled, other.used
		return s
	}
	for _, member := range other.members() {
		s.add(member)
	}
	return s
}

// combineNumbers reports false unless every item is an integer.
func combineNumbers(operation setOperation, left, right []value.Value) ([]value.Value, bool) {
	notInteger := func(v value.Value) bool { return !is[int64](v) && !is[bool](v) }
	if slices.ContainsFunc(left, notInteger) || slices.ContainsFunc(right, notInteger) {
		return nil, false
	}
	a, b, result := newNumberSet(left), newNumberSet(right), newNumberSet(nil)
	switch {
	case operation == union:
		result.merge(a).merge(b)
	case operation == intersection:
		if b.used > a.used {
			a, b = b, a
		}
		result = newNumberSet(slices.DeleteFunc(b.members(), func(v value.Value) bool { return !a.has(v) }))
	case operation == symmetricDifference:
		result.merge(b)
		for _, member := range a.members() {
			if !result.remove(member) {
				result.add(member)
			}
		}
	case a.used/4 > b.used:
		return slices.DeleteFunc(result.merge(a).members(), b.has), true
	default:
		result = newNumberSet(slices.DeleteFunc(a.members(), b.has))
	}
	return result.members(), true
}

// InSetOrder returns a set of integers in the order in which Python would print it, and anything else as it is.
func InSetOrder(v value.Value) value.Value {
	set, isSet := v.(*value.Set)
	if !isSet {
		return v
	}
	if members, ok := combineNumbers(union, set.Members(), nil); ok {
		set, _ = value.NewSet(members) // they come from a set
	}
	return set
}
