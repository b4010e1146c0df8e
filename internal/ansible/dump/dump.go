// Package dump writes an inventory out in the forms of ansible-inventory.
package dump

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Dumper reads a project that nothing else is changing. The first mistake it meets is kept in Err.
type Dumper struct {
	// NamesProfile adds the name that the releases from 2.19 give to their form of JSON.
	NamesProfile bool
	Project      *project.Project
	Inventory    *inventory.Inventory
	// PlaybookDir, if set, also has group_vars and host_vars.
	PlaybookDir string
	// Export leaves each variable on the group or host that has it.
	Export bool
	// Selected are the hosts to show.
	Selected map[string]bool
	Err      error
}

func (d *Dumper) keep(vars *value.Dict, err error) *value.Dict {
	if d.Err == nil {
		d.Err = err
	}
	vars = vars.Copy()
	vars.Delete("inventory_file")
	vars.Delete("inventory_dir")
	return vars
}

// HostVars returns a host's variables as they were written.
func (d *Dumper) HostVars(host *inventory.Host) *value.Dict {
	store := d.Project.Vars
	if d.Export {
		return d.keep(store.OwnVars(host.Vars, "host_vars", host.Name, d.PlaybookDir))
	}
	vars, err := store.InventoryVars(host.Name, d.PlaybookDir)
	_, facts := store.Expose(store.Cache.Load(host.Name))
	return d.keep(store.Merge(store.Merge(vars, facts), store.Extra), err)
}

func (d *Dumper) groupVars(group *inventory.Group) *value.Dict {
	vars := d.keep(d.Project.Vars.OwnVars(group.Vars, "group_vars", group.Name, d.PlaybookDir))
	if group.Priority != 1 {
		vars.Set("ansible_group_priority", group.Priority)
	}
	return vars
}

func (d *Dumper) hosts(group *inventory.Group) []*inventory.Host {
	return slices.DeleteFunc(slices.Clone(group.Hosts), func(h *inventory.Host) bool { return group.Name == inventory.All || !d.Selected[h.Name] })
}

func setFilled(d *value.Dict, key string, v value.Value) {
	if v = value.From(v); value.Truthy(v) {
		d.Set(key, v)
	}
}

// List is the form that an inventory script prints.
func (d *Dumper) List() *value.Dict {
	listing, hostvars := &value.Dict{}, &value.Dict{}
	for _, group := range d.Inventory.Groups {
		entry := &value.Dict{}
		var children []string
		for _, child := range group.Children {
			children = append(children, child.Name)
		}
		setFilled(entry, "hosts", inventory.Names(d.hosts(group)))
		setFilled(entry, "children", children)
		if d.Export {
			setFilled(entry, "vars", d.groupVars(group))
		}
		setFilled(listing, group.Name, entry)
	}
	for _, host := range d.Inventory.Hosts {
		if d.Selected[host.Name] {
			setFilled(hostvars, host.Name, d.HostVars(host))
		}
	}
	meta := value.DictOf("hostvars", hostvars)
	if d.NamesProfile {
		meta.Set("profile", "inventory_legacy")
	}
	listing.Set("_meta", meta)
	return listing
}

// Tree is the form of a YAML inventory. Each host and group is spelt out only where it first comes.
func (d *Dumper) Tree() *value.Dict {
	tree := &value.Dict{}
	setFilled(tree, inventory.All, d.subtree(d.Inventory.Group(inventory.All), map[any]bool{}))
	return tree
}

func (d *Dumper) subtree(group *inventory.Group, seen map[any]bool) *value.Dict {
	entry, children, hosts := &value.Dict{}, &value.Dict{}, &value.Dict{}
	for _, child := range group.Children {
		if seen[child] {
			children.Set(child.Name, &value.Dict{})
			continue
		}
		seen[child] = true
		setFilled(children, child.Name, d.subtree(child, seen))
	}
	for _, host := range d.hosts(group) {
		if hosts.Set(host.Name, &value.Dict{}); !seen[host] {
			seen[host] = true
			hosts.Set(host.Name, d.HostVars(host))
		}
	}
	setFilled(entry, "children", children)
	setFilled(entry, "hosts", hosts)
	if d.Export {
		setFilled(entry, "vars", d.groupVars(group))
	}
	return entry
}

// Graph draws the groups and hosts under group.
func (d *Dumper) Graph(group *inventory.Group, withVars bool) string {
	var out strings.Builder
	d.graph(&out, group, 0, withVars)
	return out.String()
}

func (d *Dumper) graph(out *strings.Builder, group *inventory.Group, depth int, withVars bool) {
	line := func(depth int, text string) {
		if depth > 0 {
			text = strings.Repeat("  |", depth) + "--" + text
		}
		out.WriteString(text + "\n")
	}
	showVars := func(depth int, vars *value.Dict) {
		for _, name := range slices.Sorted(slices.Values(vars.Names())) {
			line(depth, "{"+name+" = "+value.Str(templar.Unwrap(vars.Get(name)))+"}")
		}
	}
	line(depth, "@"+group.Name+":")
	for _, child := range group.Children {
		d.graph(out, child, depth+1, withVars)
	}
	for _, host := range d.hosts(group) {
		if line(depth+1, host.Name); withVars {
			showVars(depth+2, d.HostVars(host))
		}
	}
	if withVars {
		showVars(depth+1, d.groupVars(group))
	}
}

// JSON writes variables so that vaults stay encrypted and inert text stays inert when it is read back.
func JSON(v value.Value) string { return pyjson.Show(forJSON(v), 4) }

func forJSON(v value.Value) value.Value {
	switch v := templar.Unwrap(v).(type) {
	case *vault.Value:
		return value.DictOf("__ansible_vault", v.Envelope)
	case string:
		if datafile.HasTemplate(v) {
			return value.DictOf("__ansible_unsafe", v)
		}
	case *value.List:
		list := &value.List{}
		for _, item := range v.Items {
			list.Append(forJSON(item))
		}
		return list
	case *value.Dict:
		dict := value.NewDict(v.Len())
		for key, item := range v.All() {
			dict.Set(key, forJSON(item))
		}
		return dict
	}
	return templar.Unwrap(v)
}

// YAML is like JSON.
func YAML(v value.Value) (string, error) {
	return yaml.Dump(v, yaml.DumpOptions{Represent: func(v value.Value) (value.Value, error) {
		switch v := templar.Unwrap(v).(type) {
		case *vault.Value:
			return yaml.Scalar{Tag: "!vault", Text: v.Envelope, Style: '|'}, nil
		case string:
			if datafile.HasTemplate(v) {
				return yaml.Scalar{Tag: "!unsafe", Text: v, Style: '\''}, nil
			}
		}
		return templar.Unwrap(v), nil
	}})
}
