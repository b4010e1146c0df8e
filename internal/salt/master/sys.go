package master

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/params"
	"github.com/slipway-project/slipway/internal/value"
)

// sysFunctions tell what there is, which scripts ask before they call a function.
func (m *Master) sysFunctions() salt.Functions {
	functionNames := func() []string { return slices.Sorted(maps.Keys(m.functions)) }
	stateNames := func() []string { return slices.Sorted(maps.Keys(m.states)) }
	list := func(names []string) value.Value { return value.StringList(names) }
	return salt.Functions{
		"sys.list_functions":       lister(functionNames, list),
		"sys.list_state_functions": lister(stateNames, list),
		"sys.list_modules":         lister(func() []string { return modulesOf(functionNames()) }, list),
		"sys.list_state_modules":   lister(func() []string { return modulesOf(stateNames()) }, list),
		"sys.doc": lister(functionNames, func(names []string) value.Value {
			docs := value.NewDict(len(names))
			for _, name := range names {
				docs.Set(name, "\n    Slipway runs this function. See the documentation of Salt "+salt.Version+" for its arguments.\n")
			}
			return docs
		}),
	}
}

// lister returns a function that shows the names that fit any of its arguments: globs, modules or whole names.
func lister(names func() []string, show func([]string) value.Value) salt.Function {
	return func(_ context.Context, _ salt.Minion, call salt.Call) (salt.Return, error) {
		var patterns []value.Value
		if err := params.Bind(call.Function, call.Args, call.Keywords, "*", &patterns); err != nil {
			return salt.Return{}, err
		}
		return salt.Return{Value: show(slices.DeleteFunc(names(), func(name string) bool {
			return len(patterns) > 0 && !slices.ContainsFunc(patterns, func(pattern value.Value) bool {
				return pyre.Glob(value.Str(pattern), name) || strings.HasPrefix(name, strings.TrimSuffix(value.Str(pattern), ".")+".")
			})
		}))}, nil
	}
}

func modulesOf(names []string) []string {
	for i, name := range names {
		names[i], _, _ = strings.Cut(name, ".")
	}
	return slices.Compact(names)
}
