package value

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Playbooks build a mapping with "combine" in a loop, whose results keep every stage. Long ones therefore share their memory.

// sharedEntries is memory of which each of some dicts has a first part. Entries are only ever added to it.
type sharedEntries struct {
	mu      sync.RWMutex
	longest *Dict
	plain   atomic.Pointer[plainStart]
}

// CopyToExtend is Copy for a caller that is likely to do no more than add keys.
func (d *Dict) CopyToExtend() *Dict {
	if d.Len() < shortestShared {
		return d.Copy()
	}
	if d.shared != nil {
		return new(*d)
	}
	longest := d.Copy()
	return &Dict{entries: slices.Clip(longest.entries), shared: &sharedEntries{longest: longest}, Ordered: d.Ordered}
}

// extendShared adds an entry, and reports whether it could: the key must be new, and no other dict may have grown past d.
func (d *Dict) extendShared(key, v Value) bool {
	s := d.shared
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.longest.Len() != d.Len() || s.longest.indexOf(key) >= 0 {
		return false
	}
	s.longest.Set(key, v)
	d.entries = slices.Clip(s.longest.entries)
	return true
}

func (d *Dict) indexInShared(key Value) int {
	d.shared.mu.RLock()
	defer d.shared.mu.RUnlock()
	if i := d.shared.longest.indexOf(key); i < d.Len() {
		return i
	}
	return -1
}

// own must come before any other change to d's entries.
func (d *Dict) own() {
	if d.shared != nil {
		*d = *d.Copy()
	}
}

func (d *Dict) copyOfShared() *Dict {
	d.shared.mu.RLock()
	defer d.shared.mu.RUnlock()
	copied := d.shared.longest
	if copied.Len() == d.Len() {
		copied = copied.Copy() // cloning the indexes is quicker than building them
	} else {
		copied = &Dict{entries: slices.Clone(d.entries)}
		copied.reindex()
	}
	copied.Ordered = d.Ordered
	return copied
}
