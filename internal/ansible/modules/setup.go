package modules

import (
	"context"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/modules/setup"
	"github.com/slipway-project/slipway/internal/value"
)

// DiscoverPython is the option of setup that asks for discovered_interpreter_python.
const DiscoverPython = "_discover_python"

// setupModule adds to the facts the Python that a Python module would run with.
func setupModule() *module.Module {
	m := setup.Module()
	gather := m.Run
	m.Options = append(m.Options, module.Option{Name: DiscoverPython, Type: module.Int, Doc: "The newest minor version to look for."})
	m.Run = func(ctx context.Context, call *module.Call) (*value.Dict, error) {
		result, err := gather(ctx, call)
		if err != nil || !call.Has(DiscoverPython) {
			return result, err
		}
		if path := discoverPython(ctx, call.Int(DiscoverPython)); path != "" {
			result.GetDict("ansible_facts").Set("discovered_interpreter_python", path)
		}
		return result, nil
	}
	return m
}
