package external

import (
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/value"
)

// InventorySource is a source that is offered to an inventory plugin.
type InventorySource struct {
	Path string
	// Earlier are the sources that have been read before it.
	Earlier []string
	// MayUseCache lets the plugin answer from its cache.
	MayUseCache bool
}

// ParseInventory lets a plugin add to inv. isTaken is false if the plugin says that the source is not for it.
// After an error of the plugin's, inv is as it was.
func (r *Runtime) ParseInventory(plugin plugins.Located, scope *templar.Scope, inv *inventory.Inventory, source InventorySource) (
	isTaken bool, err error,
) {
	p, c := corePlugin{plugin, plugins.Inventory, r}, r.sealedCodec(scope)
	accepts, err := p.call(r.ctx, &r.serialWorker, c, "accepts_source", source.Path)
	if err != nil || accepts != true {
		return false, err
	}
	changes, err := p.call(r.ctx, &r.serialWorker, c, "parse_source",
		source.Path, value.StringList(source.Earlier), source.MayUseCache, describeInventory(inv))
	if err != nil {
		return true, err
	}
	return true, c.changeInventory(inv, changes.(*value.Dict), diag.Pos{File: source.Path})
}

// describeInventory returns what lib/slipway_plugins/mirror.py builds Ansible's inventory from.
func describeInventory(inv *inventory.Inventory) *value.Dict {
	hosts, groups := &value.Dict{}, &value.Dict{}
	for _, host := range inv.Hosts {
		hosts.Set(host.Name, host.Vars.Copy())
	}
	for _, group := range inv.Groups {
		children := &value.List{}
		for _, child := range group.Children {
			children.Append(child.Name)
		}
		groups.Set(group.Name, value.DictOf(
			"vars", group.Vars.Copy(), "priority", group.Priority, "hosts", inventory.Names(group.Hosts), "children", children))
	}
	return value.DictOf("hosts", hosts, "groups", groups)
}

// changeInventory does to inv what a plugin has done to its mirror.
func (c *codec) changeInventory(inv *inventory.Inventory, changes *value.Dict, pos diag.Pos) error {
	for name, changed := range changes.GetDict("hosts").All() {
		host, _ := inv.AddHost(value.Str(name))
		host.Vars = c.withChanges(host.Vars, changed.(*value.Dict), pos)
	}
	for _, name := range changes.GetDict("groups").Names() {
		inv.AddGroup(name)
	}
	for name, changed := range changes.GetDict("groups").All() {
		group, about := inv.Group(value.Str(name)), changed.(*value.Dict)
		group.Vars = c.withChanges(group.Vars, about.GetDict("vars"), pos)
		group.Priority, _ = value.AsIndex(about.Get("priority"))
		if names, isChanged := value.AsSlice(about.Get("hosts")); isChanged {
			members := make([]*inventory.Host, len(names))
			for i, member := range names {
				members[i], _ = inv.AddHost(value.Str(member))
			}
			group.SetHosts(members)
		}
		children, _ := value.AsSlice(about.Get("children"))
		for _, child := range children {
			if err := group.AddChild(inv.AddGroup(value.Str(child))); err != nil {
				return err
			}
		}
	}
	return nil
}

// withChanges returns a copy of vars, since those of an inventory in use are replaced and never changed.
func (c *codec) withChanges(vars, changes *value.Dict, pos diag.Pos) *value.Dict {
	marked, _ := templar.MapLeaves(changes, func(leaf value.Value) (value.Value, error) { // the function never fails
		if text, isText := leaf.(string); isText && datafile.HasTemplate(text) && c.mayRender(text) {
			return datafile.Mark(text, pos), nil
		}
		return leaf, nil
	})
	vars = vars.Copy()
	vars.Update(marked.(*value.Dict))
	return vars
}
