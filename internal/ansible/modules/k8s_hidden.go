//go:build !nohttp

package modules

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/value"
)

func hiddenFieldsOption() module.Option {
	return module.Option{Name: "hidden_fields", Type: module.List, Elements: module.Str,
		Doc: "Fields to leave out of the result, such as `metadata.annotations[a.b/c]` or `spec.ports[0]`."}
}

var fieldStep = regexp.MustCompile(`\[([^\]]*)\]|([^.\[]+)`)

// shown returns an object, or an empty dict for none, without the task's hidden_fields.
func (t *task) shown(object *value.Dict) value.Value {
	var paths [][]string
	for _, field := range t.Strings("hidden_fields") {
		var path []string
		for _, step := range fieldStep.FindAllStringSubmatch(field, -1) {
			path = append(path, step[1]+step[2])
		}
		paths = append(paths, path)
	}
	return withoutFields(object.Copy(), paths)
}

// withoutFields also drops a list or a dict that it leaves empty.
func withoutFields(v value.Value, paths [][]string) value.Value {
	prune := func(key string, item value.Value) (_ value.Value, keep bool) {
		var below [][]string
		for _, path := range paths {
			if len(path) > 0 && path[0] == key {
				below = append(below, path[1:])
			}
		}
		if below == nil {
			return item, true
		}
		item = withoutFields(item, below)
		emptied := value.Equal(item, &value.Dict{}) || value.Equal(item, value.NewList())
		return item, !emptied && !slices.ContainsFunc(below, func(rest []string) bool { return len(rest) == 0 })
	}
	switch v := v.(type) {
	case *value.Dict:
		kept := &value.Dict{}
		for key, item := range v.All() {
			if item, keep := prune(value.Str(key), item); keep {
				kept.Set(key, item)
			}
		}
		return kept
	case *value.List:
		kept := value.NewList()
		for i, item := range v.Items {
			if item, keep := prune(strconv.Itoa(i), item); keep {
				kept.Append(item)
			}
		}
		return kept
	}
	return v
}
