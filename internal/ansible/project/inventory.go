package project

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/control"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/inventory/source"
	"github.com/slipway-project/slipway/internal/value"
)

// LoadInventory reads every source anew, and lets no plugin answer from its cache.
func (p *Project) LoadInventory() error { return p.loadInventory(false) }

func (p *Project) loadInventory(mayUseCache bool) error {
	c, inv := p.Config, inventory.New()
	others := &inventoryPlugins{Project: p, inv: inv, mayUseCache: mayUseCache}
	inv.LocalVars.Set("ansible_python_interpreter", controllerPython())
	loader := &source.Loader{
		Inventory: inv, Files: p.Files, Mark: datafile.MarkAll, Combine: p.Vars.Combine, GroupName: p.groupName,
		Formats: others.formats(), YAMLExtensions: p.Files.Extensions, Warn: p.Warn, Note: p.Note,
		IgnoredExtensions: c.List("INVENTORY_IGNORE_EXTS"), IgnoredPatterns: c.List("INVENTORY_IGNORE_PATTERNS"),
		Noted: p.Ledger.Note, Plugin: others.runNamed, Broken: p.unparsed, NeedsAll: c.Bool("INVENTORY_ANY_UNPARSED_IS_FAILED"),
		NamesPluginAlone: c.Follows().Has(rules.NewWording),
	}
	if c.Follows().Has(rules.INIFilesInFolders) && !c.IsSet("INVENTORY_IGNORE_EXTS") {
		loader.IgnoredExtensions = slices.DeleteFunc(loader.IgnoredExtensions, func(suffix string) bool { return suffix == ".ini" })
	}
	paths, parsed := make([]string, len(p.Sources)), false
	for i, name := range p.Sources {
		if paths[i] = name; !strings.Contains(name, ",") {
			paths[i] = config.ExpandPath(name, "")
		}
		p.Vars.SetInventory(inv, paths[:i]) // for a source that builds on the earlier ones
		others.earlier = paths[:i]
		err := loader.Load(paths[i])
		if parsed = parsed || err == nil; err != nil {
			if err := p.unparsed(paths[i], err); err != nil {
				return err
			}
		}
	}
	if !parsed && c.Bool("INVENTORY_UNPARSED_IS_FAILED") {
		return errors.New("No inventory was parsed, please check your configuration and options.")
	} else if !parsed && c.Bool("INVENTORY_UNPARSED_WARNING") {
		p.Warn("No inventory was parsed, only implicit localhost is available")
	}
	if parsed { // otherwise "all" stays empty, whatever a broken file listed before its mistake
		inv.Reconcile()
	}
	for _, membership := range p.joined {
		if _, err := p.join(inv, membership); err != nil {
			return err
		}
	}
	p.Vars.SetInventory(inv, paths)
	return nil
}

// unparsed warns of a source that could not be read, or returns the error if that is fatal.
func (p *Project) unparsed(path string, err error) error {
	missing := errors.Is(err, source.ErrNoSource)
	switch {
	case missing && len(p.Sources) == 1 && path == "/etc/ansible/hosts":
		return nil
	case !missing && p.StrictInventory:
		return err
	case !missing:
		p.Warn(strings.TrimSpace(fmt.Sprintf("Failed to parse %s: %v\n%s", path, err, diag.Context(err))))
	}
	if p.Config.Bool("INVENTORY_ANY_UNPARSED_IS_FAILED") {
		return fmt.Errorf("Completely failed to parse inventory source %s", path)
	}
	p.Warn(fmt.Sprintf("Unable to parse %s as an inventory source", path))
	return nil
}

var unsafeInGroupName = regexp.MustCompile(`^\pN|[^\pL\pN_]`)

func (p *Project) groupName(name string) string {
	safe := unsafeInGroupName.ReplaceAllString(name, "_")
	switch policy := p.Config.String("TRANSFORM_INVALID_GROUP_CHARS"); {
	case safe == name || policy == "ignore":
		return name
	case policy == "never":
		p.Warn("Invalid characters were found in group names but not replaced, use -vvvv to see details")
		return name
	case policy == "always":
		p.Warn("Invalid characters were found in group names and automatically replaced, use -vvvv to see details")
	}
	return safe
}

// CanonicalName returns the inventory's name for a host, which differs only for the controller.
func (p *Project) CanonicalName(name string) string {
	if inventory.IsLocalName(name) {
		p.Vars.WithInventory(false, func(inv *inventory.Inventory) { name = inv.Host(name).Name })
	}
	return name
}

// Join carries out add_host or group_by, and reports whether that changed anything.
func (p *Project) Join(m *control.Membership) (changed bool, err error) {
	p.Vars.WithInventory(true, func(inv *inventory.Inventory) {
		changed, err = p.join(inv, m)
		p.joined = append(p.joined, m)
	})
	return changed, err
}

func (p *Project) join(inv *inventory.Inventory, m *control.Membership) (changed bool, err error) {
	var host *inventory.Host
	if m.Vars == nil {
		if host = inv.Host(m.Host); host == nil {
			return false, nil // a refresh has removed it
		}
	} else if host, changed = inv.AddHost(m.Host); changed {
		host.Vars = value.DictOf("inventory_file", nil, "inventory_dir", nil)
		inv.Group(inventory.All).AddHost(host)
	}
	defer inv.ReconcileHosts(host)
	if merged := p.Vars.Merge(host.Vars, m.Vars); !sameVars(merged, host.Vars) {
		host.Vars, changed = merged, true
	}
	for _, name := range m.Groups {
		group := inv.AddGroup(p.groupName(name))
		// For group_by, a member of one of the group's children is a member already.
		if m.Vars != nil || !slices.Contains(host.Groups(), group) {
			changed = group.AddHost(host) || changed
		}
		for _, name := range m.Parents {
			parent := inv.AddGroup(p.groupName(name))
			changed = changed || !slices.Contains(group.Parents, parent)
			if err := parent.AddChild(group); err != nil {
				return changed, err
			}
		}
	}
	return changed, nil
}

func sameVars(a, b *value.Dict) bool {
	for name, v := range a.All() {
		if other, found, _ := b.Lookup(name); !found || !value.Equal(templar.Unwrap(v), templar.Unwrap(other)) {
			return false
		}
	}
	return a.Len() == b.Len()
}
