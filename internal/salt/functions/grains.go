package functions

import (
	"cmp"
	"slices"

	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/data"
	"github.com/slipway-project/slipway/internal/value"
)

func grainsFunctions() table {
	return table{
		"grains.get": withGrains(grainsGet), "grains.fetch": withGrains(grainsGet), "grains.item": withGrains(grainsItem),
		"grains.items": withGrains(func(c *call, grains *value.Dict) (value.Value, error) {
			var sanitize value.Value
			err := c.bind("sanitize?", &sanitize)
			return grains.Copy(), cmp.Or(err, c.refuse("sanitize", sanitize))
		}),
		"grains.ls": withGrains(func(c *call, grains *value.Dict) (value.Value, error) {
			return slices.Sorted(slices.Values(grains.Names())), c.bind("")
		}),
		"grains.has_value": withGrains(func(c *call, grains *value.Dict) (value.Value, error) {
			var key value.Value
			err := c.bind("key", &key)
			_, found := data.Find(grains, key, ":")
			return found, err
		}),
		"grains.equals": withGrains(func(c *call, grains *value.Dict) (value.Value, error) {
			var key, wanted value.Value
			err := c.bind("key value", &key, &wanted)
			return value.Str(wanted) == value.Str(data.Get(grains, key, "", ":")), err
		}),
		"grains.filter_by": func(c *call) (value.Value, error) { return filterBy(c, "grain?", c.grains) },
	}
}

func withGrains(f func(*call, *value.Dict) (value.Value, error)) function {
	return func(c *call) (value.Value, error) {
		grains, err := c.grains()
		if err != nil {
			return nil, err
		}
		for _, key := range c.grainKeys() {
			if err := salt.CheckGrain(c.ctx, c.minion, value.Str(key)); err != nil {
				return nil, err
			}
		}
		return f(c, grains)
	}
}

// grainKeys returns the keys that a function of grains is asked for.
func (c *call) grainKeys() []value.Value {
	switch {
	case c.Function == "grains.item":
		return c.Args
	case len(c.Args) > 0:
		return c.Args[:1]
	}
	return []value.Value{c.Keywords.Get("key")}
}

func grainsGet(c *call, grains *value.Dict) (value.Value, error) {
	var key value.Value
	var otherwise value.Value = ""
	delimiter, ordered := ":", true
	err := c.bind("key default? delimiter? ordered?", &key, &otherwise, &delimiter, &ordered)
	return data.Get(grains, key, otherwise, delimiter), err
}

func grainsItem(c *call, grains *value.Dict) (value.Value, error) {
	var keys []value.Value
	var otherwise, sanitize value.Value = "", nil
	delimiter := ":"
	err := c.bind("* default? delimiter? sanitize?", &keys, &otherwise, &delimiter, &sanitize)
	return pick(grains, keys, otherwise, delimiter), cmp.Or(err, c.refuse("sanitize", sanitize))
}

// filterBy picks the entry of a table whose key is a glob for a grain's or a pillar's value.
func filterBy(c *call, keyParameter string, source func() (*value.Dict, error)) (value.Value, error) {
	var choices *value.Dict
	var key, merge, otherwise, base value.Value = "os_family", nil, "default", nil
	if err := c.bind("lookup_dict "+keyParameter+" merge? default? base?", &choices, &key, &merge, &otherwise, &base); err != nil {
		return nil, err
	}
	if c.Function == "grains.filter_by" {
		if err := salt.CheckGrain(c.ctx, c.minion, value.Str(key)); err != nil {
			return nil, err
		}
	}
	facts, err := source()
	if err != nil {
		return nil, err
	}
	chosen := choose(choices, data.Get(facts, key, value.NewList(), ":"))
	if chosen == nil {
		chosen, _, _ = choices.Lookup(otherwise)
	}
	if common, found, _ := choices.Lookup(base); found && value.Truthy(base) {
		under, baseIsDict := common.(*value.Dict)
		over, isDict := chosen.(*value.Dict)
		switch {
		case chosen == nil:
			chosen = common
		case baseIsDict && !isDict:
			return nil, value.Errorf("SaltException", "filter_by default and look-up values must both be dictionaries.")
		case baseIsDict:
			chosen = data.Merge(value.DeepCopy(under).(*value.Dict), over, false)
		}
	}
	return mergeInto(chosen, merge, false)
}

func choose(choices *value.Dict, fact value.Value) value.Value {
	candidates := []value.Value{fact}
	if list, isList := fact.(*value.List); isList {
		candidates = list.Items
	}
	for _, candidate := range candidates {
		for glob, choice := range choices.All() {
			if pyre.Glob(value.Str(glob), value.Str(candidate)) {
				if choice != nil {
					return choice
				}
				break
			}
		}
	}
	return nil
}

// mergeInto applies the "merge" argument of a filter_by to the entry that it chose, in place.
func mergeInto(chosen, merge value.Value, mergeLists bool) (value.Value, error) {
	over, isDict := merge.(*value.Dict)
	switch {
	case !value.Truthy(merge):
		return chosen, nil
	case !isDict:
		return nil, value.Errorf("SaltException", "filter_by merge argument must be a dictionary.")
	case chosen == nil:
		return merge, nil
	}
	dest, isDict := chosen.(*value.Dict)
	if !isDict {
		return nil, errNotDicts()
	}
	return dest, data.Update(dest, value.DeepCopy(over).(*value.Dict), mergeLists)
}

func errNotDicts() error {
	return value.Errorf("TypeError", "Cannot update using non-dict types in dictupdate.update()")
}
