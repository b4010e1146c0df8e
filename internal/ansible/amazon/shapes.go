package amazon

import (
	"slices"
	"strings"
	"unicode"

	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/value"
)

// snakeName spells a name of the API as Ansible does: a word starts at a capital that follows a
// small letter or a digit, or that a small letter follows. A plural such as ARNs is one word.
func snakeName(name string) string {
	stem, isPlural := strings.CutSuffix(name, "s")
	if acronym := len(strings.TrimRightFunc(stem, unicode.IsUpper)); isPlural && len(stem)-acronym >= 3 {
		return strings.TrimPrefix(snakeName(stem[:acronym])+"_"+strings.ToLower(name[acronym:]), "_")
	}
	var out strings.Builder
	for i, c := range name {
		if i > 0 && unicode.IsUpper(c) && (!unicode.IsUpper(rune(name[i-1])) || (i+1 < len(name) && unicode.IsLower(rune(name[i+1])))) {
			out.WriteByte('_')
		}
		out.WriteRune(unicode.ToLower(c))
	}
	return out.String()
}

func camelName(name string) string {
	var out strings.Builder
	for word := range strings.SplitSeq(name, "_") {
		if word != "" {
			out.WriteString(strings.ToUpper(word[:1]) + word[1:])
		}
	}
	return out.String()
}

// renamed copies v with each key, at every depth, spelled anew. It leaves out what is None.
func renamed(v value.Value, spell func(string) string) value.Value {
	switch v := v.(type) {
	case *value.Dict:
		copied := value.NewDict(v.Len())
		for key, item := range v.All() {
			if item != nil {
				copied.Set(spell(value.Str(key)), renamed(item, spell))
			}
		}
		return copied
	case *value.List:
		copied := &value.List{}
		for _, item := range v.Items {
			copied.Append(renamed(item, spell))
		}
		return copied
	}
	return v
}

func snake(d *value.Dict) *value.Dict { return renamed(d, snakeName).(*value.Dict) }
func camel(d *value.Dict) *value.Dict { return renamed(d, camelName).(*value.Dict) }

// described is a resource as most modules return it.
func described(resource *value.Dict) *value.Dict {
	return with(snake(resource), "tags", tagsOf(resource))
}

// with sets pairs of names and values in d, and returns it.
func with(d *value.Dict, pairs ...any) *value.Dict {
	d.Update(value.DictOf(pairs...))
	return d
}

// pick copies the keys that d has.
func pick(d *value.Dict, keys ...string) *value.Dict {
	picked := &value.Dict{}
	for _, key := range keys {
		if v := d.Get(key); v != nil {
			picked.Set(key, v)
		}
	}
	return picked
}

// project makes a dict from pairs such as "id=InstanceId" or "zone=Placement.AvailabilityZone".
// What d lacks is None.
func project(d *value.Dict, pairs string) *value.Dict {
	projected := &value.Dict{}
	for pair := range strings.FieldsSeq(pairs) {
		name, source, _ := strings.Cut(pair, "=")
		projected.Set(name, dig(d, source))
	}
	return projected
}

// dig follows a dotted path.
func dig(d *value.Dict, path string) value.Value {
	if key, rest, deeper := strings.Cut(path, "."); deeper {
		return dig(d.GetDict(key), rest)
	}
	return d.Get(path)
}

func listOf[T, R any](items []T, shape func(T) R) *value.List {
	list := &value.List{}
	for _, item := range items {
		list.Append(value.From(shape(item)))
	}
	return list
}

func asIs(d *value.Dict) *value.Dict { return d }

func first(items []*value.Dict) *value.Dict {
	if len(items) == 0 {
		return nil
	}
	return items[0]
}

// where returns the items that have one of the values at a dotted path.
func where(items []*value.Dict, path string, values ...value.Value) []*value.Dict {
	return slices.DeleteFunc(slices.Clone(items), func(d *value.Dict) bool {
		return !slices.ContainsFunc(values, func(v value.Value) bool { return value.Equal(dig(d, path), v) })
	})
}

func column(items []*value.Dict, key string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.GetString(key)
	}
	return texts
}

func textsIn(d *value.Dict, key string) []string {
	items, _ := value.AsSlice(d.Get(key))
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = value.Str(item)
	}
	return texts
}

func integer(d *value.Dict, key string) int64 {
	n, _ := d.Get(key).(int64)
	return n
}

func orNone(v value.Value) value.Value {
	if v = value.From(v); value.Truthy(v) {
		return v
	}
	return nil
}

// without returns the items that are not among the others, once each.
func without(items, others []string) (rest []string) {
	for _, item := range items {
		if !slices.Contains(others, item) && !slices.Contains(rest, item) {
			rest = append(rest, item)
		}
	}
	return rest
}

func sameSet(a, b []string) bool { return without(a, b) == nil && without(b, a) == nil }

// boxed is how EC2 takes an attribute's value.
func boxed(v value.Value) *value.Dict { return value.DictOf("Value", v) }

// filters turns a dict into EC2's list.
func (j *job) filters(filters *value.Dict) *value.List {
	list := &value.List{}
	for name, wanted := range filters.All() {
		items, isList := value.AsSlice(wanted)
		if !isList {
			items = []value.Value{wanted}
		}
		if len(items) == 0 || slices.Contains(items, nil) {
			j.fail("the filter '%s' has no value", value.Str(name)).hint("give it one, or leave it out to match everything")
		}
		list.Append(value.DictOf("Name", name, "Values", listOf(items, func(v value.Value) value.Value {
			if _, isBool := v.(bool); isBool {
				return strings.ToLower(value.Str(v))
			}
			return v
		})))
	}
	return list
}

func (j *job) filter(pairs ...any) *value.List { return j.filters(value.DictOf(pairs...)) }

// dashed lets filters other than tags be written with underscores.
func dashed(filters *value.Dict) *value.Dict {
	spelled := &value.Dict{}
	for key, wanted := range filters.All() {
		name := value.Str(key)
		if !strings.HasPrefix(name, "tag:") {
			name = strings.ReplaceAll(name, "_", "-")
		}
		spelled.Set(name, wanted)
	}
	return spelled
}

func tagsOf(resource *value.Dict) *value.Dict {
	tags := &value.Dict{}
	for _, tag := range aws.Items(resource, "Tags") {
		tags.Set(tag.GetString("Key"), tag.GetString("Value"))
	}
	return tags
}
