package functions

import (
	"cmp"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/salt/data"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
)

func mergeFunctions() table {
	return table{
		"defaults.get": defaultsGet, "defaults.merge": defaultsMerge, "defaults.update": defaultsUpdate,
		"defaults.deepcopy": unary("source", func(v value.Value) (value.Value, error) { return value.DeepCopy(v), nil }),
		"slsutil.update":    slsutilUpdate,
		"slsutil.merge": func(c *call) (value.Value, error) {
			both := make([]value.Value, 2)
			return mergeAll(c, &both, "obj_a obj_b", &both[0], &both[1])
		},
		"slsutil.merge_all": func(c *call) (value.Value, error) {
			var all []value.Value
			return mergeAll(c, &all, "lst", &all)
		},
	}
}

// mergeAll binds the first parameters to targets, and then merges what that has put in all.
func mergeAll(c *call, all *[]value.Value, signature string, targets ...any) (value.Value, error) {
	strategy, renderer, mergeLists := "smart", "yaml", false
	err := c.bind(signature+" strategy? renderer? merge_lists?", append(targets, &strategy, &renderer, &mergeLists)...)
	if err = cmp.Or(err, c.refuse("renderer", strings.Contains(renderer, "yamlex"))); err != nil {
		return nil, err
	}
	merged := &value.Dict{}
	for i, item := range *all {
		over, isDict := item.(*value.Dict)
		if !isDict {
			return nil, errNotDicts()
		} else if i == 0 && c.Function == "slsutil.merge" {
			merged = over
			continue
		}
		if strategy == "overwrite" && !value.Holds(over, merged) { // which in Salt changes the first dict too
			for key := range merged.All() {
				if v, found, _ := over.Lookup(key); found {
					merged.Set(key, v)
				}
			}
		}
		if merged, err = data.MergeBy(strategy, merged, over, mergeLists); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

func slsutilUpdate(c *call) (value.Value, error) {
	var dest, over *value.Dict
	recursive, mergeLists := true, false
	if err := c.bind("dest upd recursive_update? merge_lists?", &dest, &over, &recursive, &mergeLists); err != nil {
		return nil, err
	}
	if recursive || value.Holds(over, dest) {
		return dest, data.Update(dest, over, mergeLists)
	}
	dest.Update(over)
	return dest, nil
}

// mergeArguments are those of defaults.merge and defaults.update.
type mergeArguments struct {
	dest, other *value.Dict
	mergeLists  bool
}

// bind leaves in dest what is to be changed: the argument itself, or a copy.
func (a *mergeArguments) bind(c *call, other string) error {
	var dest, source value.Value
	inPlace, convertNone := true, true
	if err := c.bind("dest "+other+" merge_lists? in_place? convert_none?", &dest, &source, &a.mergeLists, &inPlace, &convertNone); err != nil {
		return err
	}
	if source == nil && convertNone {
		source = &value.Dict{}
	}
	if dest == nil && inPlace {
		return value.Errorf("TypeError", "Can't perform in-place %s into NoneType", strings.TrimPrefix(c.Function, "defaults."))
	} else if dest == nil && convertNone {
		dest = &value.Dict{}
	} else if !inPlace {
		dest = value.DeepCopy(dest)
	}
	a.dest, _ = dest.(*value.Dict)
	if a.other, _ = source.(*value.Dict); a.dest == nil || a.other == nil {
		return errNotDicts()
	}
	return nil
}

func defaultsMerge(c *call) (value.Value, error) {
	var a mergeArguments
	if err := a.bind(c, "src"); err != nil {
		return nil, err
	}
	return a.dest, data.Update(a.dest, a.other, a.mergeLists)
}

// defaultsUpdate lays each value of a dict over the same defaults.
func defaultsUpdate(c *call) (value.Value, error) {
	a := mergeArguments{mergeLists: true}
	if err := a.bind(c, "defaults"); err != nil {
		return nil, err
	}
	for name, v := range a.dest.All() {
		own, isDict := v.(*value.Dict)
		if !isDict && v != nil {
			return nil, errNotDicts()
		}
		a.dest.Set(name, data.Merge(value.DeepCopy(a.other).(*value.Dict), own, a.mergeLists))
	}
	return a.dest, nil
}

// defaultsGet reads "formula:key" from that formula's defaults.yaml or defaults.json.
func defaultsGet(c *call) (value.Value, error) {
	var key string
	var otherwise value.Value = ""
	if err := c.bind("key default?", &key, &otherwise); err != nil {
		return nil, err
	}
	formula, key, _ := strings.Cut(key, ":")
	defaults, err := loadDefaults(c, formula)
	if key == "" {
		return defaults, err
	}
	return data.Get(defaults, key, otherwise, ":"), err
}

func loadDefaults(c *call, formula string) (value.Value, error) {
	for _, format := range []string{"yaml", "json"} {
		file, err := render.Find(c.minion.Files(), "", formula+"/defaults."+format)
		if err != nil {
			continue
		}
		text, err := c.renderer.Read(file)
		if err != nil {
			return nil, err
		} else if format == "json" {
			return pyjson.Decode(text)
		}
		root, err := data.ParseYAML(text, file, false)
		if err != nil || !value.Truthy(root.Value) {
			return &value.Dict{}, err
		}
		return root.Value, nil
	}
	return nil, nil
}
