package filters

import (
	"slices"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// installCollections adds the filters from outside ansible.builtin that cluster playbooks rely on.
func installCollections(env *jinja.Env) {
	env.Filters["community.general.dict"] = unary(func(v value.Value) (value.Value, error) { return jinja.ToDict(v) })
	env.Filters["community.general.version_sort"] = sortVersions
}

func sortVersions(c *jinja.Call) (value.Value, error) {
	var items []value.Value
	var reverse bool
	if err := c.Unpack("value reverse?", &items, &reverse); err != nil {
		return nil, err
	}
	items, keys := slices.Clone(items), make([]value.Value, len(items))
	for i, item := range items {
		version, ok := value.AsString(item)
		if !ok {
			return nil, typeError("version_sort() needs strings, not %s", value.TypeName(item))
		}
		keys[i] = looseKey(version)
	}
	return value.NewList(items...), value.SortBy(items, keys, reverse)
}
