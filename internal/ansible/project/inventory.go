package project

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/control"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/inventory/source"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// LoadInventory reads every source anew.
func (p *Project) LoadInventory() error {
	c, inv := p.Config, inventory.New()
	inv.LocalVars.Set("ansible_python_interpreter", controllerPython())
	loader := &source.Loader{
		Inventory: inv, Files: p.Files, Mark: datafile.MarkAll, Combine: p.Vars.Combine, GroupName: p.groupName,
		Formats: c.List("INVENTORY_ENABLED"), YAMLExtensions: p.Files.Extensions, Warn: p.Warn, Note: p.Note,
		IgnoredExtensions: c.List("INVENTORY_IGNORE_EXTS"), IgnoredPatterns: c.List("INVENTORY_IGNORE_PATTERNS"),
		Plugin: func(name string, settings *yaml.Node) error { return p.runPlugin(inv, name, settings) },
	}
	if c.IsModern() && !c.IsSet("INVENTORY_IGNORE_EXTS") {
		loader.IgnoredExtensions = slices.DeleteFunc(loader.IgnoredExtensions, func(suffix string) bool { return suffix == ".ini" })
	}
	paths, parsed := make([]string, len(p.Sources)), false
	for i, name := range p.Sources {
		if paths[i] = name; !strings.Contains(name, ",") {
			paths[i] = config.ExpandPath(name, "")
		}
		p.Vars.SetInventory(inv, paths[:i]) // for a source that builds on the earlier ones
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

func (p *Project) readLimit() error {
	for _, term := range inventory.SplitPattern(p.Limit) {
		file, isFile := strings.CutPrefix(term, "@")
		if !isFile {
			p.limit = append(p.limit, term)
			continue
		}
		data, err := os.ReadFile(file)
		if errors.Is(err, syscall.EISDIR) {
			return fmt.Errorf(`Limit starting with "@" must be a file, not a directory: %s`, file)
		} else if err != nil {
			return fmt.Errorf("Unable to find limit file %s", file)
		}
		p.limit = append(p.limit, strings.Fields(strings.TrimPrefix(string(data), "\ufeff"))...)
		if len(p.limit) == 0 {
			p.Warn("The limit file " + file + " is empty, so it limits nothing")
		}
	}
	return nil
}

// Select returns the hosts that the patterns pick, within --limit.
func (p *Project) Select(patterns []string) (names []string, err error) {
	var terms, unmatched, known []string
	for _, pattern := range patterns {
		terms = append(terms, inventory.SplitPattern(pattern)...)
	}
	p.Vars.WithInventory(false, func(inv *inventory.Inventory) {
		var hosts, allowed []*inventory.Host
		var more []string
		if hosts, unmatched, err = inv.Select(terms); err == nil && len(p.limit) > 0 {
			allowed, more, err = inv.Select(p.limit)
			hosts, unmatched = inventory.Keep(hosts, allowed, true), append(unmatched, more...)
		}
		names, known = inventory.Names(hosts), inventory.Names(inv.Hosts)
		for _, group := range inv.Groups {
			known = append(known, group.Name)
		}
	})
	for _, term := range unmatched {
		message := "Could not match supplied host pattern, ignoring: " + term
		switch p.Config.String("HOST_PATTERN_MISMATCH") {
		case "warning":
			p.Warn(message)
		case "error":
			return nil, diag.Errorf(diag.Pos{}, "%s", message).Suggesting(term, known)
		}
	}
	return names, err
}

// CheckTargets warns of an empty inventory, and refuses a --limit that leaves no host.
func (p *Project) CheckTargets(pattern string) error {
	empty := false
	p.Vars.WithInventory(false, func(inv *inventory.Inventory) { empty = len(inv.Hosts) == 0 })
	if empty {
		if p.Config.Bool("LOCALHOST_WARNING") && !inventory.IsLocalName(pattern) {
			p.Warn("provided hosts list is empty, only localhost is available. Note that the implicit localhost does not match 'all'")
		}
		return nil
	}
	hosts, err := p.Select([]string{pattern})
	if err == nil && len(hosts) == 0 {
		return ErrNoTargets
	}
	return err
}

// ErrNoTargets means that the inventory has hosts, but none was picked.
var ErrNoTargets = errors.New("Specified inventory, host pattern and/or --limit leaves us with no hosts to target.")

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
	defer inv.Reconcile()
	var host *inventory.Host
	if m.Vars == nil {
		if host = inv.Host(m.Host); host == nil {
			return false, nil // a refresh has removed it
		}
	} else if host, changed = inv.AddHost(m.Host); changed {
		host.Vars = value.DictOf("inventory_file", nil, "inventory_dir", nil)
		inv.Group(inventory.All).AddHost(host)
	}
	if merged := p.Vars.Merge(host.Vars, m.Vars); !sameVars(merged, host.Vars) {
		host.Vars, changed = merged, true
	}
	for _, name := range m.Groups {
		group := inv.AddGroup(p.groupName(name))
		changed = group.AddHost(host) || changed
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
