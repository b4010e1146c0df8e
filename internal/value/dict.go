package value

import (
	"iter"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"
)

// indexThreshold is the size up to which scanning beats hashing.
const indexThreshold = 8

// Dict is Python's dict: ordered by insertion, with 1, 1.0 and True as one key.
// The zero Dict is empty, and a nil *Dict can be read. Concurrent reads are safe.
type Dict struct {
	entries []entry
	// The indexes exist only above indexThreshold.
	byString map[string]int
	byOther  map[string]int
	// shared, if set, holds the entries and their indexes.
	shared *sharedEntries
	// borrowed is set while the indexes are another dict's.
	borrowed bool
	// Ordered marks an OrderedDict, whose keys the YAML writer does not sort. Copies keep the mark.
	Ordered bool
}

type entry struct{ key, value Value }

// NewDict returns an empty dict with room for capacity entries.
func NewDict(capacity int) *Dict { return &Dict{entries: make([]entry, 0, capacity)} }

// DictOf builds a dict from alternating keys and values, converting the values with From.
func DictOf(pairs ...any) *Dict {
	d := NewDict(len(pairs) / 2)
	for i := 0; i+1 < len(pairs); i += 2 {
		d.Set(pairs[i], pairs[i+1])
	}
	return d
}

// Len returns the number of entries.
func (d *Dict) Len() int {
	if d == nil {
		return 0
	}
	return len(d.entries)
}

// Get returns the value of a string key, or nil.
func (d *Dict) Get(key string) Value {
	v, _ := d.Find(key)
	return v
}

// Find returns the value of a string key, and whether it is there.
func (d *Dict) Find(key string) (Value, bool) {
	if i := d.indexOfString(key); i >= 0 {
		return d.entries[i].value, true
	}
	return nil, false
}

// Has reports whether the string key is there.
func (d *Dict) Has(key string) bool { return d.indexOfString(key) >= 0 }

// GetString returns the str under key, or "" if there is none.
func (d *Dict) GetString(key string) string {
	s, _ := AsString(d.Get(key))
	return s
}

// GetDict returns the dict under key, or nil if there is none.
func (d *Dict) GetDict(key string) *Dict {
	child, _ := d.Get(key).(*Dict)
	return child
}

// Lookup returns the value of any key. It never fails.
func (d *Dict) Lookup(key Value) (Value, bool, error) {
	if i := d.indexOf(key); i >= 0 {
		return d.entries[i].value, true, nil
	}
	return nil, false, nil
}

// Set stores From(v) under key, which should be Hashable. A marked string key loses its mark.
func (d *Dict) Set(key, v Value) {
	v = From(v)
	if text, ok := key.(Text); ok {
		key = text.Text()
	}
	if d.shared != nil && d.extendShared(key, v) {
		return
	}
	d.own()
	if i := d.indexOf(key); i >= 0 {
		d.entries[i].value = v
		return
	}
	d.entries = append(d.entries, entry{key, v})
	switch {
	case d.byString != nil && !d.borrowed:
		d.addToIndex(len(d.entries) - 1)
	case len(d.entries) > indexThreshold:
		d.reindex()
	}
}

// Delete removes key and returns the value it had.
func (d *Dict) Delete(key Value) (Value, bool) {
	i := d.indexOf(key)
	if i < 0 {
		return nil, false
	}
	d.own()
	old := d.entries[i].value
	d.entries = slices.Delete(d.entries, i, i+1)
	d.reindex()
	return old, true
}

// Clear removes every entry.
func (d *Dict) Clear() { *d = Dict{Ordered: d.Ordered} }

// Update sets every entry of other in d.
func (d *Dict) Update(other *Dict) {
	for key, v := range other.All() {
		d.Set(key, v)
	}
}

// WithValues returns a dict of d's keys and the given values, in order. It shares d's indexes, which
// saves most of the time and memory, so d must never change afterwards.
func (d *Dict) WithValues(values []Value) *Dict {
	if d.shared != nil {
		d = d.Copy()
	}
	entries := slices.Clone(d.entries)
	for i := range entries {
		entries[i].value = values[i]
	}
	return &Dict{entries: entries, byString: d.byString, byOther: d.byOther, borrowed: true}
}

// Copy returns a shallow copy, which is never nil.
func (d *Dict) Copy() *Dict {
	if d == nil {
		return &Dict{}
	}
	if d.shared != nil {
		return d.copyOfShared()
	}
	return &Dict{
		entries: slices.Clone(d.entries), byString: maps.Clone(d.byString), byOther: maps.Clone(d.byOther), Ordered: d.Ordered,
	}
}

// All yields the entries in order.
func (d *Dict) All() iter.Seq2[Value, Value] { return d.From(0) }

// From yields the entries after the first so many.
func (d *Dict) From(start int) iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for i := start; i < d.Len(); i++ {
			if !yield(d.entries[i].key, d.entries[i].value) {
				return
			}
		}
	}
}

// Keys returns the keys in order, in a new slice.
func (d *Dict) Keys() []Value {
	keys := make([]Value, d.Len())
	for i := range keys {
		keys[i] = d.entries[i].key
	}
	return keys
}

// Names returns the keys in order, as text.
func (d *Dict) Names() []string {
	names := make([]string, d.Len())
	for i := range names {
		names[i] = Str(d.entries[i].key)
	}
	return names
}

// AsDict returns v itself if it is a *Dict, or a dict of all that a Mapping holds.
func AsDict(v Value) (d *Dict, isMapping bool, err error) {
	switch v := v.(type) {
	case *Dict:
		return v, true, nil
	case Mapping:
		d = NewDict(v.Len())
		for _, key := range v.Keys() {
			item, _, err := v.Lookup(key)
			if err != nil {
				return nil, true, err
			}
			d.Set(key, item)
		}
		return d, true, nil
	}
	return nil, false, nil
}

func (d *Dict) indexOfString(key string) int {
	if d == nil {
		return -1
	}
	if d.byString != nil {
		return indexIn(d.byString, key)
	}
	if d.shared != nil {
		return d.indexInShared(key)
	}
	for i := range d.entries {
		if s, ok := d.entries[i].key.(string); ok && s == key {
			return i
		}
	}
	return -1
}

func (d *Dict) indexOf(key Value) int {
	if s, ok := AsString(key); ok || d == nil {
		return d.indexOfString(s)
	}
	if d.byString != nil {
		return indexIn(d.byOther, hashKey(key))
	}
	if d.shared != nil {
		return d.indexInShared(key)
	}
	return slices.IndexFunc(d.entries, func(e entry) bool { return Equal(e.key, key) })
}

func indexIn(index map[string]int, key string) int {
	if i, ok := index[key]; ok {
		return i
	}
	return -1
}

func (d *Dict) reindex() {
	d.byString, d.byOther, d.borrowed = nil, nil, false
	if len(d.entries) <= indexThreshold {
		return
	}
	d.byString = make(map[string]int, cap(d.entries))
	for i := range d.entries {
		d.addToIndex(i)
	}
}

func (d *Dict) addToIndex(i int) {
	if s, ok := d.entries[i].key.(string); ok {
		d.byString[s] = i
		return
	}
	if d.byOther == nil {
		d.byOther = map[string]int{}
	}
	d.byOther[hashKey(d.entries[i].key)] = i
}

// hashKey spells a key so that keys that are Equal are spelt alike.
func hashKey(key Value) string {
	switch key := plainTuple(key).(type) {
	case bool:
		if key {
			return "1"
		}
		return "0"
	case float64:
		if key == math.Trunc(key) && !math.IsInf(key, 0) {
			whole, _ := big.NewFloat(key).Int(nil)
			return whole.String()
		}
	case Tuple:
		parts := make([]string, len(key))
		for i, item := range key {
			parts[i] = hashKey(item)
		}
		return "(" + strings.Join(parts, ",") + ")"
	case Text:
		return Repr(key.Text())
	}
	return Repr(key)
}

// Hashable returns Python's TypeError if v cannot be a dict key or a set member.
func Hashable(v Value) error {
	switch v := plainTuple(v).(type) {
	case *List, Mapping, *Set, *View:
		return Errorf("TypeError", "unhashable type: '%s'", TypeName(v))
	case *Undefined:
		return Defined(v)
	case Tuple:
		for _, item := range v {
			if err := Hashable(item); err != nil {
				return err
			}
		}
	}
	return nil
}
