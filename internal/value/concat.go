package value

import (
	"slices"
	"sync/atomic"
)

// Playbooks build a list with "list + [item]" in a loop, whose results keep every stage. Long ones therefore share their memory.
const shortestShared = 256

// spare is memory of which each of some lists has a first part. The longest of them may grow into the rest.
type spare struct {
	items []Value
	used  atomic.Int64
	plain atomic.Pointer[plainStart]
}

// Concat returns the sum of two lists.
func (l *List) Concat(more *List) *List {
	before, total := len(l.Items), len(l.Items)+len(more.Items)
	if before < shortestShared {
		return NewList(slices.Concat(l.Items, more.Items)...)
	}
	s := l.spare
	if !l.isShared() || total > len(s.items) || !s.used.CompareAndSwap(int64(before), int64(total)) {
		s = &spare{items: make([]Value, total+total/4)}
		s.used.Store(int64(total))
		copy(s.items, l.Items)
	}
	copy(s.items[before:], more.Items)
	return &List{Items: s.items[:total:total], spare: s}
}

func (l *List) isShared() bool {
	return l.spare != nil && len(l.Items) > 0 && &l.spare.items[0] == &l.Items[0]
}

// Own must come before a change to the items that a list has, unless it is known not to come from a sum.
func (l *List) Own() {
	if l.spare != nil {
		l.Items, l.spare = slices.Clone(l.Items), nil
	}
}
