package functions

import (
	"cmp"
	"slices"

	"github.com/slipway-project/slipway/internal/salt/data"
	"github.com/slipway-project/slipway/internal/value"
)

func pillarFunctions() table {
	return table{
		"pillar.get": pillarGet, "pillar.fetch": pillarGet, "pillar.items": pillarItems, "pillar.data": pillarItems,
		"pillar.item": pillarItem, "pillar.raw": pillarRaw, "pillar.keys": pillarKeys, "pillar.filter_by": pillarFilterBy,
		"pillar.ls":        afterItems(func(d *value.Dict) value.Value { return value.NewList(d.Keys()...) }),
		"pillar.obfuscate": afterItems(func(d *value.Dict) value.Value { return obfuscate(d) }),
	}
}

// sameEnv refuses to compile the pillar of another environment.
func (c *call) sameEnv(pillarenv, saltenv string) error {
	current := cmp.Or(c.minion.Options().GetString("pillarenv"), "base")
	if pillarenv != "" && pillarenv != current || saltenv != "" && saltenv != current {
		return failure("%s cannot read the pillar of another environment", c.Function)
	}
	return nil
}

// unset marks a default that was not given.
type unset struct{}

func pillarGet(c *call) (value.Value, error) {
	var key value.Value
	var otherwise value.Value = unset{}
	var merge bool
	var pillarenv, saltenv string
	mergeLists, delimiter := value.Truthy(c.minion.Options().Get("pillar_merge_lists")), ":"
	err := c.bind("key default? merge? merge_nested_lists?? delimiter? pillarenv?? saltenv??",
		&key, &otherwise, &merge, &mergeLists, &delimiter, &pillarenv, &saltenv)
	if err = cmp.Or(err, c.sameEnv(pillarenv, saltenv)); err != nil {
		return nil, err
	}
	pillar, err := c.pillar()
	if err != nil {
		return nil, err
	}
	v, found := data.Find(pillar, key, delimiter)
	if _, isUnset := otherwise.(unset); isUnset {
		if otherwise = ""; !found && value.Truthy(c.minion.Options().Get("pillar_raise_on_missing")) {
			return nil, missingKey(key)
		}
	}
	switch {
	case !merge && found:
		return v, nil
	case !merge:
		return otherwise, nil
	case !found:
		return value.DeepCopy(otherwise), nil
	}
	if under, isList := otherwise.(*value.List); isList {
		if over, isList := v.(*value.List); isList {
			return value.NewList(slices.Concat(value.DeepCopy(under).(*value.List).Items, data.Without(over.Items, under.Items))...), nil
		}
	} else if under, isDict := otherwise.(*value.Dict); isDict {
		if over, isDict := v.(*value.Dict); isDict {
			return data.MergeBy("recurse", under, over, mergeLists)
		}
	}
	return v, nil
}

func missingKey(key value.Value) error {
	return value.Errorf("KeyError", "%s", value.Repr("Pillar key not found: "+value.Str(key)))
}

// pillarItems gives the pillar afresh, without what templates have changed.
func pillarItems(c *call) (value.Value, error) {
	var keys []value.Value
	var more *value.Dict
	var pillarenv, saltenv string
	var cipher value.Value
	err := c.bind("* pillar?? pillar_enc? pillarenv?? saltenv??", &keys, &more, &cipher, &pillarenv, &saltenv)
	if err = cmp.Or(err, c.refuse("pillar_enc", cipher), c.sameEnv(pillarenv, saltenv)); err != nil {
		return nil, err
	}
	if len(keys) > 0 {
		pillar, err := c.pillar()
		return pick(pillar, keys, "", ":"), err
	}
	pillar, err := c.minion.Pillar(c.ctx)
	return value.DeepCopy(data.Merge(pillar, more, false)), err
}

func afterItems(show func(*value.Dict) value.Value) function {
	return func(c *call) (value.Value, error) {
		items, err := pillarItems(c)
		if err != nil {
			return nil, err
		}
		return show(items.(*value.Dict)), nil
	}
}

func obfuscate(v value.Value) value.Value {
	switch v := v.(type) {
	case *value.Dict:
		hidden := value.NewDict(v.Len())
		for key, item := range v.All() {
			hidden.Set(key, obfuscate(item))
		}
		return hidden
	case *value.List:
		hidden := value.NewList()
		for _, item := range v.Items {
			hidden.Append(obfuscate(item))
		}
		return hidden
	}
	return "<" + value.TypeName(v) + ">"
}

func pick(from *value.Dict, keys []value.Value, otherwise value.Value, delimiter string) *value.Dict {
	picked := value.NewDict(len(keys))
	for _, key := range keys {
		if value.Hashable(key) != nil {
			key = value.Str(key)
		}
		picked.Set(key, data.Get(from, key, otherwise, delimiter))
	}
	return picked
}

func pillarItem(c *call) (value.Value, error) {
	var keys []value.Value
	var otherwise value.Value = ""
	delimiter, pillarenv, saltenv := ":", "", ""
	err := c.bind("* default? delimiter? pillarenv?? saltenv??", &keys, &otherwise, &delimiter, &pillarenv, &saltenv)
	if err = cmp.Or(err, c.sameEnv(pillarenv, saltenv)); err != nil {
		return nil, err
	}
	pillar, err := c.pillar()
	return pick(pillar, keys, otherwise, delimiter), err
}

func pillarRaw(c *call) (value.Value, error) {
	var key string
	if err := c.bind("key??", &key); err != nil {
		return nil, err
	}
	pillar, err := c.pillar()
	if key == "" {
		return pillar.Copy(), err
	} else if v, found := pillar.Find(key); found {
		return v, err
	}
	return &value.Dict{}, err
}

func pillarKeys(c *call) (value.Value, error) {
	var key value.Value
	delimiter := ":"
	if err := c.bind("key delimiter?", &key, &delimiter); err != nil {
		return nil, err
	}
	pillar, err := c.pillar()
	if err != nil {
		return nil, err
	}
	v, found := data.Find(pillar, key, delimiter)
	if d, isDict := v.(*value.Dict); isDict {
		return value.NewList(d.Keys()...), nil
	} else if !found {
		return nil, missingKey(key)
	}
	return nil, value.Errorf("ValueError", "Pillar value in key %s is not a dict", value.Str(key))
}

func pillarFilterBy(c *call) (value.Value, error) { return filterBy(c, "pillar", c.pillar) }
