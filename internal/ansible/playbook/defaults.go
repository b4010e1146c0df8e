package playbook

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// moduleDefault is one entry of module_defaults.
type moduleDefault struct {
	// group is empty for an entry that names one module.
	group   string
	modules []string
	args    value.Value
}

// stockGroups are the groups that Ansible knows by a short name. Their modules are all in collections.
const stockGroups = " acme aws azure cpm docker gcp k8s os ovirt vmware "

// DefaultsFor returns the default arguments of a module, unrendered: those of its groups, then its own.
func (f *Frame) DefaultsFor(module string) []value.Value {
	var ofGroups, own []value.Value
	for _, d := range f.moduleDefaults {
		switch {
		case d.args == nil || !slices.Contains(d.modules, module):
		case d.group != "":
			ofGroups = append(ofGroups, d.args)
		default:
			own = append(own, d.args)
		}
	}
	return append(ofGroups, own...)
}

// addDefaults reads module_defaults into f. An entry replaces an outer one of the same name.
func (l *Loader) addDefaults(f *Frame, node *yaml.Node) error {
	f.moduleDefaults = slices.Clone(f.moduleDefaults)
	for _, part := range AsList(node) {
		if !part.IsDict() {
			return diag.Errorf(part.Pos, "The field 'module_defaults' is supposed to be a dictionary or list of dictionaries, "+
				"the keys of which must be static action, module, or group names.").WithHint("only the arguments may be templates")
		}
		for _, entry := range part.Entries {
			added, err := l.moduleDefault(entry, f.Play.Dir)
			if err != nil {
				return err
			}
			same := func(d moduleDefault) bool { return d.group == added.group && slices.Equal(d.modules, added.modules) }
			if at := slices.IndexFunc(f.moduleDefaults, same); at >= 0 {
				f.moduleDefaults[at] = added
			} else {
				f.moduleDefaults = append(f.moduleDefaults, added)
			}
		}
	}
	return nil
}

func (l *Loader) moduleDefault(entry yaml.Entry, playDir string) (moduleDefault, error) {
	d := moduleDefault{args: entry.Value.Value}
	group, isGroup := strings.CutPrefix(entry.Name(), "group/")
	if !isGroup {
		module, err := l.Resolve(entry.Name(), nil)
		if err != nil {
			return d, diag.Errorf(entry.Key.Pos, "Could not resolve action %s in module_defaults", entry.Name()).WithHint("%s", diag.Locate(err).Hint)
		}
		d.modules = []string{module.Name}
		return d, nil
	}
	d.group = module.ShortName(group)
	found := has(stockGroups, d.group)
	for _, full := range fullGroupNames(d.group) {
		members, listed, err := l.groupMembers(full, playDir, map[string]bool{})
		if err != nil {
			return d, err
		}
		d.modules, found = append(d.modules, members...), found || listed
	}
	if !found {
		return d, diag.Errorf(entry.Key.Pos, "Error loading module_defaults: could not resolve the module_defaults group %s", group).
			WithHint("a group is listed under action_groups in an installed collection's meta/runtime.yml")
	}
	return d, nil
}

// fullGroupNames returns the groups that a name stands for.
func fullGroupNames(group string) []string {
	switch group {
	case "k8s":
		return []string{"kubernetes.core.k8s"}
	case "aws":
		return []string{"amazon.aws.aws", "community.aws.aws"}
	}
	return []string{group}
}

// groupMembers returns the modules of a collection's action group, and of the groups that it extends.
func (l *Loader) groupMembers(group, playDir string, seen map[string]bool) (modules []string, found bool, err error) {
	if seen[group] || !plugins.IsQualified(group) {
		return nil, false, nil
	}
	seen[group] = true
	collection, short := plugins.Split(group)
	dir := l.Plugins.CollectionDir(collection, playDir)
	path := filepath.Join(dir, "meta", "runtime.yml")
	for _, name := range slices.Sorted(maps.Keys(l.Actions)) {
		if native := l.Actions[name]; native.Collection == currentName(collection) && native.Group == short {
			modules = append(modules, name)
		}
	}
	if dir == "" || !datafile.IsFile(path) {
		return modules, modules != nil, nil
	}
	runtime, err := l.Files.Load(path)
	if err != nil {
		return nil, false, err
	}
	members := runtime.Get("action_groups").Get(group)
	if members == nil {
		members = runtime.Get("action_groups").Get(short)
	}
	// To name a group is not to use its deprecated members.
	quiet := &Loader{Config: l.Config, Files: l.Files, Actions: l.Actions, Plugins: l.Plugins, Warn: func(string) {}}
	for _, member := range AsList(members) {
		for _, name := range texts(AsList(member.Get("metadata").Get("extend_group"))) {
			for _, extended := range qualified(name, []string{collection}) {
				more, _, err := l.groupMembers(extended, playDir, seen)
				if err != nil {
					return nil, false, err
				}
				modules = append(modules, more...)
			}
		}
		for _, name := range qualified(value.Str(member.Value), []string{collection}) {
			if module, err := quiet.Resolve(name, nil); err == nil { // a group may list modules that are not installed
				modules = append(modules, module.Name)
			}
		}
	}
	return modules, members != nil, nil
}
