// Package plugins finds the modules and plugins of a project and of its collections. It runs none.
package plugins

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
)

// Kind is a kind of plugin, spelt as its folder in a collection.
type Kind string

// The kinds that a project can have.
const (
	Module      Kind = "modules"
	ModuleUtils Kind = "module_utils"
	Action      Kind = "action"
	Filter      Kind = "filter"
	Test        Kind = "test"
	Lookup      Kind = "lookup"
	Vars        Kind = "vars"
	Callback    Kind = "callback"
	Connection  Kind = "connection"
	Strategy    Kind = "strategy"
	Become      Kind = "become"
	Inventory   Kind = "inventory"
	Cache       Kind = "cache"
)

// folder returns the name of the kind's folder beside a playbook, and the setting that lists more.
func (k Kind) folder() (name, setting string) {
	switch k {
	case Module:
		return "library", "DEFAULT_MODULE_PATH"
	case ModuleUtils:
		return "module_utils", "DEFAULT_MODULE_UTILS_PATH"
	case Become:
		return "become_plugins", "BECOME_PLUGIN_PATH"
	}
	return string(k) + "_plugins", "DEFAULT_" + strings.ToUpper(string(k)) + "_PLUGIN_PATH"
}

// Catalog grows as playbooks and roles are loaded. It is safe for concurrent use.
type Catalog struct {
	Config *config.Config
	Files  *datafile.Reader
	// CoreDir returns the folder of the installed ansible-core's package, or "".
	CoreDir func() string
	// FoundVarsPlugin, if set, is called when a playbook or role brings one, since variables may then differ.
	FoundVarsPlugin func()

	rejected    rejectList
	noting      sync.Mutex
	current     atomic.Pointer[listing]
	collections sync.Map // by name and play's folder: the collection's folder
}

// listing is replaced, never changed, so that templates can read it without a lock.
type listing struct {
	// bases are the folders of the playbooks and roles, in the order in which they were loaded.
	bases []string
	// own and configured hold files, best first.
	own, configured map[Kind][]string
}

func fileKinds() []Kind {
	return []Kind{Module, Action, Filter, Test, Lookup, Vars, Callback, Connection, Strategy, Become, Inventory, Cache}
}

func (c *Catalog) listing() *listing {
	if l := c.current.Load(); l != nil {
		return l
	}
	first := &listing{configured: map[Kind][]string{}}
	for _, kind := range fileKinds() {
		_, setting := kind.folder()
		for _, dir := range c.Config.List(setting) {
			first.configured[kind] = append(first.configured[kind], filesIn(dir, kind, 2)...)
		}
	}
	c.current.CompareAndSwap(nil, first)
	return c.current.Load()
}

// Note adds the plugin folders of a playbook or role.
func (c *Catalog) Note(base string) {
	c.noting.Lock()
	defer c.noting.Unlock()
	old := c.listing()
	if slices.Contains(old.bases, base) {
		return
	}
	next := &listing{bases: append(slices.Clone(old.bases), base), own: map[Kind][]string{}, configured: old.configured}
	for _, kind := range fileKinds() {
		name, _ := kind.folder()
		next.own[kind] = slices.Concat(old.own[kind], filesIn(filepath.Join(base, name), kind, 0))
	}
	c.current.Store(next)
	if len(next.own[Vars]) > len(old.own[Vars]) && c.FoundVarsPlugin != nil {
		c.FoundVarsPlugin()
	}
}

// Bases returns the folders of the playbooks and roles that are known so far. The result must not be changed.
func (c *Catalog) Bases() []string { return c.listing().bases }

func filesIn(dir string, kind Kind, depth int) (files []string) {
	entries, _ := os.ReadDir(dir) // most of these folders do not exist
	var nested []string
	for _, entry := range entries {
		name := entry.Name()
		switch path := filepath.Join(dir, name); {
		case strings.HasPrefix(name, "__") || strings.HasPrefix(name, "."):
		case datafile.IsDir(path):
			if depth > 0 {
				nested = append(nested, filesIn(path, kind, depth-1)...)
			}
		case kind.holds(name):
			files = append(files, path)
		}
	}
	return append(nested, files...)
}

// holds reports whether a file of that name can be a plugin. A module may be in any language.
func (k Kind) holds(name string) bool {
	if k != Module {
		return filepath.Ext(name) == ".py"
	}
	ignored := []string{".pyc", ".pyo", ".swp", ".bak", ".rpm", ".md", ".txt", ".rst", ".yaml", ".yml", ".ini"}
	return !strings.HasSuffix(name, "~") && !slices.Contains(ignored, filepath.Ext(name))
}

// OwnFiles returns the project's files of a kind, best first. The result must not be changed.
func (c *Catalog) OwnFiles(kind Kind) []string {
	l := c.listing()
	if len(l.configured[kind]) == 0 {
		return l.own[kind]
	}
	return slices.Concat(l.own[kind], l.configured[kind])
}

// Own returns the project's file of that name, or "".
func (c *Catalog) Own(kind Kind, name string) string { return named(c.OwnFiles(kind), name) }

// named picks the file that a name stands for. A leading underscore marks a deprecated one.
func named(files []string, name string) (found string) {
	for _, wanted := range []string{name, "_" + name} {
		for _, path := range files {
			if file := filepath.Base(path); file != wanted && strings.TrimSuffix(file, filepath.Ext(file)) != wanted {
				continue
			}
			if filepath.Ext(path) != ".ps1" {
				return path
			}
			found = path
		}
	}
	return found
}

// ModuleUtilsDirs returns the folders that extend ansible.module_utils, best first.
func (c *Catalog) ModuleUtilsDirs() (dirs []string) {
	name, setting := ModuleUtils.folder()
	for _, base := range c.listing().bases {
		dirs = append(dirs, filepath.Join(base, name))
	}
	return slices.DeleteFunc(append(dirs, c.Config.List(setting)...), func(dir string) bool { return !datafile.IsDir(dir) })
}
