package project

import (
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/value"
)

// withVarsPlugins is a vars.PluginLayers.
func (p *Project) withVarsPlugins(dir string, host *inventory.Host, groups []*inventory.Group, files []*value.Dict) (
	layers []*value.Dict, err error,
) {
	found, err := p.Python.VarsPlugins()
	if err != nil {
		return nil, err
	}
	for _, plugin := range found {
		if plugin.File == "" {
			layers = slices.Concat(layers, files)
		} else if !p.Inert {
			vars, err := plugin.Vars(p.inventoryScope(templar.Overlay(nil, p.Vars.Extra)), dir, host, groups)
			if err != nil {
				return nil, err
			}
			layers = append(layers, vars)
		}
	}
	return layers, nil
}
