package analysis

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/check"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// unknown stands for a value that only a run can know.
type unknown struct{}

// source is where a definition comes from, and so who sees it: every task, unless play or isLocal is set.
type source struct {
	play    *play
	isLocal bool
	// isDefault marks a value that is there to be replaced.
	isDefault bool
	pos       diag.Pos
}

// variable is all that is known of one name.
type variable struct {
	// values are all that it is ever given, as written.
	values   []value.Value
	isGlobal bool
	plays    []*play
	// isSettled is set if some definition is more than a default.
	isSettled bool
	pos       diag.Pos
	// isInput is set if the playbook shows that it expects the variable from outside, or not at all.
	isInput   bool
	mayBeFact bool
}

func (a *analysis) variable(name string) *variable {
	if a.variables[name] == nil {
		a.variables[name] = &variable{}
	}
	return a.variables[name]
}

func (v *variable) isDefined() bool { return v != nil && len(v.values) > 0 }

func (v *variable) add(given value.Value, from source) {
	if given != nil || len(v.values) == 0 {
		v.values = append(v.values, given)
	}
	v.note(from)
}

func (v *variable) note(from source) {
	v.isGlobal, v.isSettled = v.isGlobal || (from.play == nil && !from.isLocal), v.isSettled || !from.isDefault
	if from.play != nil && !slices.Contains(v.plays, from.play) {
		v.plays = append(v.plays, from.play)
	}
	if !v.pos.IsKnown() {
		v.pos = from.pos
	}
}

func (a *analysis) define(name string, given value.Value, from source) {
	type definition struct {
		name  string
		value value.Value
	}
	switch given.(type) {
	case value.Tuple: // which cannot be a map's key
	default:
		if !a.isFirst(definition{name, given}) {
			a.variable(name).note(from)
			return
		}
	}
	a.variable(name).add(given, from)
	a.scan(given, site{reach: possible, variable: name})
}

func (a *analysis) defineAll(vars *value.Dict, from source) {
	type definitions struct {
		vars *value.Dict
		from source
	}
	if vars.Len() == 0 || !a.isFirst(definitions{vars, from}) {
		return
	}
	for name, given := range vars.All() {
		a.define(value.Str(name), given, from)
	}
}

func (a *analysis) readInventory() {
	var sources []*value.Dict
	a.Vars.WithInventory(false, func(inv *inventory.Inventory) {
		a.groups = inv.GroupNames()
		for _, group := range inv.Groups {
			sources = append(sources, group.Vars)
		}
		for _, host := range inv.Hosts {
			sources = append(sources, host.Vars)
		}
	})
	for _, vars := range append(sources, a.Vars.Extra) {
		if a.ctx.Err() == nil {
			a.defineAll(vars, source{})
		}
	}
	for _, dir := range a.Vars.SourceDirs() {
		a.readVarsFolders(dir)
	}
}

// readVarsFolders reads the files of every group and host, since a play may add any.
func (a *analysis) readVarsFolders(dir string) {
	if !a.isFirst("variables beside " + dir) {
		return
	}
	for _, kind := range []string{"group_vars", "host_vars"} {
		entries, _ := os.ReadDir(filepath.Join(dir, kind)) // the folder is optional
		for _, entry := range entries {
			name, extension := entry.Name(), filepath.Ext(entry.Name())
			if slices.Contains(a.Files.Extensions, extension) {
				name = strings.TrimSuffix(name, extension)
			}
			isListed := slices.Contains(a.groups, name)
			a.Vars.WithInventory(false, func(inv *inventory.Inventory) { isListed = isListed || inv.Listed(name) != nil })
			if strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~") || a.ctx.Err() != nil {
				continue
			}
			for _, path := range a.Files.VarsFiles(filepath.Join(dir, kind), entry.Name()) {
				a.readVars(match{path, isListed}, source{}, site{reach: possible})
			}
		}
	}
}

// readVars defines what a file holds.
func (a *analysis) readVars(file match, from source, s site) {
	if root, err := a.Files.Load(file.path); err == nil && root.IsList() && !file.isExact {
		return // a playbook or tasks, which only fit the name
	}
	vars, err := a.Files.LoadVars(file.path)
	switch {
	case err == nil:
		a.defineAll(vars, from)
	case vault.IsError(err):
		a.hasUnreadFile = true
		a.report.Add(check.Finding{
			Rule: check.Unchecked, Severity: check.Warning, Pos: diag.Pos{File: file.path},
			Message: "this vault cannot be opened, so any variable may be in it", Hint: "give its password, as for a run",
		})
	case file.isExact:
		a.hasUnreadFile = true
		a.add(s, check.FromError(check.Syntax, check.Error, diag.At(diag.Pos{File: file.path}, err)))
	}
}

// placeOf returns where a variable is defined, for a hint.
func (a *analysis) placeOf(name string) diag.Pos {
	v := a.variables[name]
	if !v.isDefined() {
		return diag.Pos{}
	}
	for _, path := range a.Files.Loaded() {
		if root, err := a.Files.Load(path); err == nil && !v.pos.IsKnown() {
			v.pos = definitionIn(root, name, true)
		}
	}
	return v.pos
}

func definitionIn(node *yaml.Node, name string, holdsVars bool) diag.Pos {
	for _, entry := range node.Entries {
		if holdsVars && entry.Name() == name {
			return entry.Key.Pos
		} else if pos := definitionIn(entry.Value, name, entry.Name() == "vars"); pos.IsKnown() {
			return pos
		}
	}
	for _, item := range node.Items {
		if pos := definitionIn(item, name, false); pos.IsKnown() {
			return pos
		}
	}
	return diag.Pos{}
}
