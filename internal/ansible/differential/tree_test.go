package differential

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
)

// object is a YAML mapping. Shrinking may drop its optional keys, and looks inside all its values.
type object struct{ fixed, optional fields }

type fields = map[string]any

// list is a YAML sequence from which shrinking may drop any item but the last one left.
type list []any

func (o object) MarshalJSON() ([]byte, error) {
	all := maps.Clone(o.fixed)
	maps.Copy(all, o.optional)
	return json.Marshal(all)
}

func newObject(fixed fields) object { return object{fixed, fields{}} }

// smaller returns every copy of v that lacks one thing.
func smaller(v any) (variants []any) {
	switch v := v.(type) {
	case list:
		for i, item := range v {
			if len(v) > 1 {
				variants = append(variants, slices.Delete(slices.Clone(v), i, i+1))
			}
			for _, variant := range smaller(item) {
				variants = append(variants, slices.Replace(slices.Clone(v), i, i+1, variant))
			}
		}
	case object:
		for _, key := range slices.Sorted(maps.Keys(v.optional)) {
			rest := maps.Clone(v.optional)
			delete(rest, key)
			variants = append(variants, object{v.fixed, rest})
		}
		for _, changed := range smallerFields(v.optional) {
			variants = append(variants, object{v.fixed, changed})
		}
		for _, changed := range smallerFields(v.fixed) {
			variants = append(variants, object{changed, v.optional})
		}
	}
	return variants
}

func smallerFields(all fields) (variants []fields) {
	for _, key := range slices.Sorted(maps.Keys(all)) {
		for _, variant := range smaller(all[key]) {
			changed := maps.Clone(all)
			changed[key] = variant
			variants = append(variants, changed)
		}
	}
	return variants
}

// text writes v as JSON, which is also YAML.
func text(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// dice makes a generator's choices.
type dice struct {
	*rand.Rand
	// minor is that of the release under test.
	minor int
}

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func (d dice) oneOf(choices ...any) any { return choices[d.IntN(len(choices))] }

// maybe gives o an optional key, that often.
func (d dice) maybe(o object, percent int, key string, choices ...any) {
	if d.chance(percent) {
		o.optional[key] = d.oneOf(choices...)
	}
}
