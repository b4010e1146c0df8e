package reclass

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

type cellKind uint8

const (
	scalarCell cellKind = iota
	dictCell
	listCell
	// A textCell has references or queries.
	textCell
	// A stackCell's parts were set on one key, and are merged once their references are known.
	stackCell
	// An aliasCell stands for its one part, without that part's prefixes.
	aliasCell
)

// cell is a value before its references are resolved. It is not changed once it is in use.
type cell struct {
	kind              cellKind
	replace, constant bool
	// prefixed says that a dict's keys are text, with their ~ and = read. That is not so within a list.
	prefixed bool
	// A static cell has no reference in it. A shared one comes from classes alone.
	static, shared bool
	pos            diag.Pos
	// literal is a scalar's value, and otherwise the value as it was written, if it was.
	literal value.Value
	text    *text
	*keySet
	parts []*cell
	// last is what the cell came to for some node. An equal result is dropped in its favour.
	last atomic.Pointer[sized]
}

func (c *cell) clone() *cell {
	return &cell{
		kind: c.kind, replace: c.replace, constant: c.constant, prefixed: c.prefixed, static: c.static, shared: c.shared,
		pos: c.pos, literal: c.literal, text: c.text, keySet: c.keySet, parts: c.parts,
	}
}

func (c *cell) add(part *cell) { c.parts, c.static = append(c.parts, part), c.static && part.static }

func (c *cell) put(key value.Value, part *cell) {
	c.add(part)
	c.addKey(key)
}

// newDict returns an empty dict that is ready to merge.
func newDict() *cell { return &cell{kind: dictCell, prefixed: true, static: true, keySet: &keySet{}} }

func (c *cell) isPlainDict() bool {
	return c.kind == dictCell && c.prefixed && !c.replace && !c.constant
}

// layers returns what was set on a key, in order.
func (c *cell) layers() []*cell {
	if c.kind == stackCell {
		return c.parts
	}
	return []*cell{c}
}

// cellOf wraps data in which nothing is a reference.
func cellOf(v value.Value, pos diag.Pos) *cell {
	c := &cell{pos: pos, literal: v, static: true}
	switch v := v.(type) {
	case *value.Dict:
		c.kind, c.keySet = dictCell, &keySet{}
		for key, item := range v.All() {
			c.put(key, cellOf(item, pos))
		}
	case *value.List:
		c.kind = listCell
		for _, item := range v.Items {
			c.add(cellOf(item, pos))
		}
	}
	return c
}

// withPrefixesRead makes a dict ready to merge. The keys below a prefixed one stay as they are
// until something is merged with it.
func (m *Model) withPrefixesRead(c *cell) *cell {
	if c.kind != dictCell || c.prefixed {
		return c
	}
	read := newDict()
	read.shared, read.pos, read.literal = c.shared, c.pos, c.literal
	for i, part := range c.parts {
		key, replace := strings.CutPrefix(value.Str(c.keys[i]), m.OverridePrefix)
		constant := false
		if !replace {
			key, constant = strings.CutPrefix(key, m.ConstantPrefix)
		}
		if replace || constant {
			part = part.clone()
			part.replace, part.constant = replace, constant
		} else {
			part = m.withPrefixesRead(part)
		}
		if at := read.find(key); at >= 0 {
			read.parts[at], read.static = m.merge(read.parts[at], part), read.static && part.static
		} else {
			read.put(key, part)
		}
	}
	return read
}

// merge lays over on under. Either may be nil.
func (m *Model) merge(under, over *cell) *cell {
	if under == nil {
		return over
	} else if over == nil {
		return under
	}
	shared := under.shared && over.shared
	if shared {
		if known := m.merges.get(under, over); known != nil {
			return known
		}
	}
	merged := &cell{kind: stackCell, static: under.static && over.static, shared: shared, pos: over.pos}
	if under.isPlainDict() && over.isPlainDict() {
		m.mergeDicts(merged, under, over)
	} else {
		merged.parts = slices.Concat(under.layers(), over.layers())
	}
	if shared {
		m.merges.put(under, over, merged)
	}
	return merged
}

func (m *Model) mergeDicts(merged, under, over *cell) {
	merged.kind, merged.prefixed, merged.parts = dictCell, true, slices.Clone(under.parts)
	var added []string
	for i, part := range over.parts {
		key := value.Str(over.keys[i])
		if at := under.find(key); at >= 0 {
			merged.parts[at] = m.merge(merged.parts[at], part)
		} else {
			added, merged.parts = append(added, key), append(merged.parts, part)
		}
	}
	merged.keySet = under.with(added)
}

// maxCachedMerges bounds the memory of a model in which no two nodes have the same classes.
const maxCachedMerges = 100_000

type mergeCache struct {
	mu    sync.RWMutex
	known map[[2]*cell]*cell
}

func (c *mergeCache) get(under, over *cell) *cell {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.known[[2]*cell{under, over}]
}

func (c *mergeCache) put(under, over, merged *cell) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known == nil || len(c.known) >= maxCachedMerges {
		c.known = map[[2]*cell]*cell{}
	}
	c.known[[2]*cell{under, over}] = merged
}
