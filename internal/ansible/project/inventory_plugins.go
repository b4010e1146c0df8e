package project

import (
	"errors"
	"fmt"
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/external"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/inventory/source"
	"github.com/slipway-project/slipway/internal/yaml"
)

// inventoryPlugins runs the plugins of one reading of the inventory.
type inventoryPlugins struct {
	*Project
	inv         *inventory.Inventory
	mayUseCache bool
	// earlier are the sources that have been read.
	earlier []string
}

// runNamed runs the plugin that a source's settings name.
func (p *inventoryPlugins) runNamed(name string, settings *yaml.Node) error {
	pos := settings.Get("plugin").Pos
	found, err := p.Python.Catalog.Locate(plugins.Inventory, name)
	switch {
	case err != nil:
		return diag.At(pos, err)
	case found.Name == "":
		return diag.At(pos, plugins.NotFound(plugins.Inventory, name))
	case found.IsNative():
		return p.runPlugin(p.inv, found.Name, settings)
	}
	found.Name = name // the plugin checks that its settings name it as it was loaded
	err = p.runPython(found, pos.File)
	if errors.Is(err, source.ErrNoSource) {
		return diag.Errorf(pos, "inventory source '%s' could not be verified by inventory plugin '%s'", pos.File, name).
			WithHint("most plugins take only a file whose name ends in a certain way, such as .NAME.yml")
	}
	return err
}

// formats returns the names in enable_plugins, with a way to run each that is not native.
func (p *inventoryPlugins) formats() (formats []source.Format) {
	for _, name := range p.Config.List("INVENTORY_ENABLED") {
		found, err := p.Python.Catalog.Locate(plugins.Inventory, name)
		switch {
		case err != nil:
			p.Warn(fmt.Sprintf("Failed to load inventory plugin, skipping %s: %v", name, err))
		case found.Name == "":
			p.Warn("Failed to load inventory plugin, skipping " + name)
		case found.IsNative():
			formats = append(formats, source.Format{Name: found.Name})
		default:
			found.Name = name
			formats = append(formats, source.Format{Name: found.Name, Load: func(path string) error { return p.runPython(found, path) }})
		}
	}
	return formats
}

func (p *inventoryPlugins) runPython(plugin plugins.Located, path string) error {
	offered := external.InventorySource{Path: path, Earlier: slices.Clone(p.earlier), MayUseCache: p.mayUseCache}
	isTaken, err := p.Python.ParseInventory(plugin, p.inventoryScope(templar.Overlay(nil, p.Vars.Extra)), p.inv, offered)
	if !isTaken && err == nil {
		return source.ErrNoSource
	}
	p.usedPlugins = append(p.usedPlugins, plugin)
	return err
}

// UsedInventoryPlugins returns those that are not native, and that have read a source.
func (p *Project) UsedInventoryPlugins() []plugins.Located { return p.usedPlugins }
