package target

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Traverse returns the value that keys lead to. In a list, a key is that of a dict in it, or else an index.
func Traverse(data value.Value, keys []string) (v value.Value, found bool, err error) {
	for _, key := range keys {
		if data, found, err = step(data, key); !found || err != nil {
			return nil, false, err
		}
	}
	return data, true, nil
}

func step(data value.Value, key string) (value.Value, bool, error) {
	if mapping, isMapping := data.(value.Mapping); isMapping {
		v, found, err := mapping.Lookup(key)
		if found || err != nil || yaml.ImplicitTag(key) == "!!str" {
			return v, found, err
		}
		typed, _ := yaml.Decode([]byte(key)) // so that 80 finds a number's key; what is not YAML finds nothing
		return mapping.Lookup(typed)
	}
	items, _ := value.AsSlice(data)
	var wanted value.Value = key
	index, notNumber := strconv.Atoi(key)
	if notNumber == nil {
		wanted = int64(index)
	}
	for _, item := range items {
		if dict, isDict := item.(*value.Dict); isDict {
			if v, found, _ := dict.Lookup(wanted); found {
				return v, true, nil
			}
		}
	}
	if notNumber != nil || index < -len(items) || index >= len(items) {
		return nil, false, nil
	}
	return items[(index+len(items))%len(items)], true, nil
}

// DataPattern is keys and then a value, as in "etcd:server:enabled:true". Keys are exact. The value
// is a glob or a regular expression, ignores case, and may itself hold the delimiter.
type DataPattern struct {
	Text, Delimiter string
	Regexp, Exact   bool
	compiled        *pyre.Cache
}

// check refuses a pattern that is no regular expression, wherever its keys may end.
func (p DataPattern) check() (err error) {
	for _, rest, found := strings.Cut(p.Text, p.Delimiter); found; _, rest, found = strings.Cut(rest, p.Delimiter) {
		if _, err = pyre.Compile(strings.ToLower(rest), 0); err == nil || rest == "*" {
			return nil
		}
	}
	return err
}

// Match reports whether data holds what the pattern describes.
func (p DataPattern) Match(data value.Value) (bool, error) {
	m := &dataMatch{DataPattern: p}
	m.compiled = cmp.Or(m.compiled, &pyre.Cache{})
	return m.anySplit(data, p.Text, cmp.Or(p.Delimiter, ":")), m.err
}

type dataMatch struct {
	DataPattern
	err error
}

func (m *dataMatch) anySplit(data value.Value, text, delimiter string) bool {
	parts := strings.Split(text, delimiter)
	for cut := len(parts) - 1; cut > 0; cut-- {
		v, found, wanted := data, true, text
		if cut > 1 || parts[0] != "*" {
			var err error
			v, found, err = Traverse(data, parts[:cut])
			m.err, wanted = cmp.Or(m.err, err, value.Defined(v)), strings.Join(parts[cut:], delimiter)
		}
		if found && m.fits(v, wanted) {
			return true
		}
	}
	return false
}

func (m *dataMatch) fits(v value.Value, wanted string) bool {
	if mapping, isMapping := v.(value.Mapping); isMapping {
		return mapping.Len() > 0 && m.within(mapping, wanted)
	}
	if items, isList := value.AsSlice(v); isList {
		return slices.ContainsFunc(items, func(item value.Value) bool {
			dict, isDict := item.(*value.Dict)
			return (isDict && m.within(dict, wanted)) || m.spelt(item, wanted)
		})
	}
	return m.spelt(v, wanted)
}

// within matches a key of a dict, or with "*:" any value below it.
func (m *dataMatch) within(mapping value.Mapping, wanted string) bool {
	wanted, anyKey := strings.CutPrefix(wanted, "*:")
	if _, has, _ := mapping.Lookup(wanted); has || wanted == "*" || m.anySplit(mapping, wanted, ":") {
		return true
	}
	return anyKey && slices.ContainsFunc(mapping.Keys(), func(key value.Value) bool {
		v, _, _ := mapping.Lookup(key) // a variable that cannot be rendered matches nothing
		if inner, isMapping := v.(value.Mapping); isMapping {
			return m.within(inner, wanted)
		}
		items, isList := value.AsSlice(v)
		if !isList {
			items = []value.Value{v}
		}
		return slices.ContainsFunc(items, func(item value.Value) bool { return m.spelt(item, wanted) })
	})
}

func (m *dataMatch) spelt(v value.Value, wanted string) bool {
	text, wanted := strings.ToLower(value.Str(v)), strings.ToLower(wanted)
	if !m.Regexp {
		return text == wanted && m.Exact || !m.Exact && pyre.Glob(wanted, text)
	}
	re, invalid := m.compiled.Compile(wanted, 0)
	if invalid != nil {
		return false // another split of the pattern is valid
	}
	match, err := re.Match(text)
	m.err = cmp.Or(m.err, err)
	return match != nil
}
