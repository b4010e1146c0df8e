package project

import (
	"path/filepath"
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// maxGenerated bounds the product of a generator's layers.
const maxGenerated = 100_000

// generator makes a host, and the groups above it, for each combination of its layers' values.
type generator struct {
	*Project
	inv   *inventory.Inventory
	hosts *yaml.Node
}

func (p *Project) runGenerator(inv *inventory.Inventory, settings *yaml.Node) error {
	known := []string{"plugin", "hosts", "layers", "use_extra_vars"}
	for _, entry := range settings.Entries {
		if !slices.Contains(known, entry.Name()) {
			return diag.Errorf(entry.Key.Pos, "generator has no option '%s'", entry.Name()).Suggesting(entry.Name(), known)
		}
	}
	g, layers := generator{p, inv, settings.Get("hosts")}, settings.Get("layers")
	if g.hosts.Get("name").IsNull() || !layers.IsDict() {
		return diag.Errorf(settings.Pos, "generator needs 'hosts' with a 'name', and 'layers'").WithHint("layers maps names to lists")
	}
	count := 1
	for _, layer := range layers.Entries {
		if !layer.Value.IsList() {
			return diag.Errorf(layer.Value.Pos, "the layer '%s' must be a list", layer.Name()).WithHint("write [a, b]")
		}
		if count *= len(layer.Value.Items); count > maxGenerated {
			return diag.Errorf(layers.Pos, "these layers would make more than %d hosts", maxGenerated)
		}
	}
	var vars *value.Dict
	if flagIn(settings, "use_extra_vars", p.Config.Bool("INVENTORY_USE_EXTRA_VARS")) {
		vars = p.Vars.Extra
	}
	return g.combine(layers.Entries, vars.Copy())
}

// combine gives each of the layers each of its values in turn.
func (g generator) combine(layers []yaml.Entry, vars *value.Dict) error {
	if len(layers) == 0 {
		return g.addHost(g.inventoryScope(templar.Overlay(nil, vars)))
	}
	for _, item := range layers[0].Value.Items {
		vars.Set(layers[0].Name(), item.Value)
		if err := g.combine(layers[1:], vars); err != nil {
			return err
		}
	}
	return nil
}

func (g generator) addHost(scope *templar.Scope) error {
	name, err := scope.Render(g.hosts.Get("name").Value)
	if err != nil {
		return err
	}
	host, isNew := g.inv.AddHost(value.Str(name))
	if file := g.hosts.Pos.File; isNew {
		host.Vars.Update(value.DictOf("inventory_file", file, "inventory_dir", filepath.Dir(file)))
	}
	return g.addParents(scope, g.hosts, func(parent *inventory.Group) error {
		parent.AddHost(host)
		return nil
	})
}

// addParents makes the groups above child, and hands each to adopt.
func (g generator) addParents(scope *templar.Scope, child *yaml.Node, adopt func(*inventory.Group) error) error {
	for _, parent := range playbook.AsList(child.Get("parents")) {
		if parent.Get("name").IsNull() {
			return diag.Errorf(parent.Pos, "Element %s has a parent with no name.", value.Str(child.Get("name").Value)).WithHint("write '- name: ...'")
		}
		name, err := scope.Render(parent.Get("name").Value)
		if err != nil {
			return err
		}
		group := g.inv.AddGroup(g.groupName(value.Str(name)))
		if err := setGenerated(scope, group, entriesIn(parent, "vars")); err != nil {
			return err
		}
		if err := adopt(group); err != nil {
			return diag.At(parent.Pos, err)
		}
		if err := g.addParents(scope, parent, func(above *inventory.Group) error { return above.AddChild(group) }); err != nil {
			return err
		}
	}
	return nil
}

// setGenerated renders a group's variables that are text. As in Ansible, lists and dictionaries are left for the play.
func setGenerated(scope *templar.Scope, group *inventory.Group, vars []yaml.Entry) (err error) {
	for _, entry := range vars {
		v := entry.Value.Value
		if value.IsTemplate(v) {
			if v, err = scope.Render(v); err != nil {
				return err
			}
		}
		if err := group.SetVar(entry.Name(), v); err != nil {
			return diag.At(entry.Key.Pos, err)
		}
	}
	return nil
}
