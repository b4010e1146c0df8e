package value

import "sync/atomic"

// A list or dict that grows in a loop is searched at every stage, for undefined values, templates and the like. Shared memory
// remembers how many of its first items are plain data, so that only the new ones are searched.

// plainStart describes the first items of some shared memory.
type plainStart struct {
	count  int
	extent Extent
}

// plainNote returns the place of a container's plainStart, or nil if its memory is not shared.
func plainNote(v Value) (note *atomic.Pointer[plainStart], length int) {
	switch v := v.(type) {
	case *List:
		if v.isShared() {
			return &v.spare.plain, len(v.Items)
		}
	case *Dict:
		if v != nil && v.shared != nil {
			return &v.shared.plain, v.Len()
		}
	}
	return nil, 0
}

func plainStartOf(v Value) plainStart {
	if note, length := plainNote(v); note != nil {
		if start := note.Load(); start != nil && start.count <= length {
			return *start
		}
	}
	return plainStart{}
}

// PlainCount returns how many of the first items of a list or dict NotePlain has found to be plain.
func PlainCount(v Value) int { return plainStartOf(v).count }

// NotePlain remembers which parts of v are plain, and reports whether all is. Plain data is made of lists, ordinary dicts,
// and leaves for which isPlain holds. Nothing in v may be changed afterwards.
func NotePlain(v Value, isPlain func(leaf Value) bool) bool {
	start, allPlain := plainStartOf(v), true
	note, _ := plainNote(v)
	visit := func(key string, item Value) {
		allPlain = NotePlain(item, isPlain) && allPlain
		if allPlain && note != nil {
			start.count++
			start.extent.Bytes += len(key)
			_ = start.extent.Add(item) // the next Add to meet it reports a limit
		}
	}
	switch v := v.(type) {
	case *List:
		for _, item := range v.Items[start.count:] {
			visit("", item)
		}
	case *Dict:
		allPlain = v != nil && !v.Ordered
		for key, item := range v.From(start.count) {
			text, _ := key.(string)
			visit(text, item)
		}
	default:
		return isPlain(v)
	}
	if note != nil {
		note.Store(new(start))
	}
	return allPlain
}
