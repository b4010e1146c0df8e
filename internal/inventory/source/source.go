// Package source fills an inventory from files, folders, reclass models, scripts and lists of hosts.
package source

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/reclass"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Files reads the operator's files in one language's way.
type Files interface {
	Read(path string) (data []byte, wasEncrypted bool, err error)
	Parse(data []byte, file string) (*yaml.Node, error)
}

// Loader adds sources to Inventory.
type Loader struct {
	// NamesPluginAlone leaves the source out of the message for a list of hosts that cannot be read.
	NamesPluginAlone bool
	Inventory        *inventory.Inventory
	Files            Files
	// Mark converts each variable's value that did not come through Files.Parse.
	Mark func(v value.Value, pos diag.Pos) value.Value
	// Combine gives a variable's value when it is set again.
	Combine func(old, next value.Value) value.Value
	// GroupName vets or rewrites the name of each group.
	GroupName func(name string) string
	// Plugin runs a YAML source that has a "plugin" key.
	Plugin func(name string, settings *yaml.Node) error
	// Formats are the enabled ones, in the order in which they are offered a source.
	Formats []Format
	// YAMLExtensions are tried as YAML. The Ignored ones are left out of folders.
	YAMLExtensions, IgnoredExtensions, IgnoredPatterns []string
	Warn, Note                                         func(string)
	// Broken, if set, hears of a file in a folder that cannot be read. The other files are read unless it returns an error.
	Broken func(path string, err error) error
	// NeedsAll makes it an error if anything in a folder is no source.
	NeedsAll bool
	// Noted, if set, hears that variables which were read at pos have been laid over a host's or a group's.
	Noted func(into, from *value.Dict, pos diag.Pos)

	current string
	pos     diag.Pos
}

// ErrNoSource means that nothing enabled could be a source of that name.
var ErrNoSource = errors.New("no such inventory source")

// Load adds one source. Reconcile the inventory after the last.
func (l *Loader) Load(source string) error {
	info, err := os.Stat(source)
	l.current = ""
	switch {
	case err != nil && strings.Contains(source, ","):
		return l.readInTurn(source, reading{"host_list", func() error { return l.hostList(source) }})
	case err != nil:
		return l.readInTurn(source, failedReading("", ErrNoSource))
	case info.IsDir() && reclass.IsModel(source):
		return l.model(source)
	case info.IsDir():
		return l.folder(source)
	}
	l.current, l.pos = source, diag.Pos{File: source}
	return diag.At(diag.Pos{File: source}, l.readInTurn(source, l.file(source, info.Mode()&0o111 != 0)))
}

func (l *Loader) folder(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	outcome := ErrNoSource
	for _, entry := range entries {
		if ignored, err := l.ignored(entry.Name()); err != nil {
			return err
		} else if ignored {
			continue
		}
		if err := l.Load(filepath.Join(dir, entry.Name())); err == nil {
			outcome = nil
		} else if !errors.Is(err, ErrNoSource) {
			if l.Broken != nil {
				err = l.Broken(filepath.Join(dir, entry.Name()), err)
			}
			if err != nil {
				return err
			}
		} else if l.NeedsAll {
			return fmt.Errorf("%s holds no inventory", filepath.Join(dir, entry.Name()))
		}
	}
	return outcome
}

func (l *Loader) ignored(name string) (bool, error) {
	for _, pattern := range l.IgnoredPatterns {
		re, err := pyre.Compile(pattern, 0)
		if err != nil {
			return false, fmt.Errorf("invalid inventory_ignore_patterns entry %q: %w", pattern, err)
		}
		if match, err := re.Search(name); match != nil || err != nil {
			return true, err
		}
	}
	return name[0] == '.' || name == "group_vars" || name == "host_vars" || name == "vars_plugins" ||
		slices.ContainsFunc(l.IgnoredExtensions, func(suffix string) bool { return strings.HasSuffix(name, suffix) }), nil
}

// file tells which of the loader's own formats a file has.
func (l *Loader) file(path string, executable bool) reading {
	if executable && l.enabled("script") && isProgram(path) {
		return reading{"script", func() error { return l.script(path) }}
	}
	data, _, err := l.Files.Read(path)
	if err != nil {
		return failedReading("", err)
	}
	extension := filepath.Ext(path)
	if extension == ".toml" && l.enabled("toml") {
		return reading{"toml", func() error { return l.toml(data, path) }}
	}
	if extension == ".config" && l.enabled("constructed") {
		if root, err := l.Files.Parse(data, path); err == nil && root.Get("plugin") != nil {
			return l.settings(root)
		}
	}
	if declared := slices.Contains(l.YAMLExtensions, extension); declared || extension == "" {
		root, err := l.Files.Parse(data, path)
		switch {
		case err != nil && declared && !looksLikeINI.Match(data):
			return failedReading("yaml", err)
		case err != nil || !root.IsDict():
		case root.Get("plugin") != nil && !root.Get("plugin").IsDict():
			return l.settings(root)
		case l.enabled("yaml"):
			return reading{"yaml", func() error { return l.yamlGroups(root) }}
		}
	}
	if !l.enabled("ini") {
		return failedReading("", ErrNoSource)
	}
	return reading{"ini", func() error { return l.ini(string(data), path) }}
}

// settings is the reading of a plugin's file of settings: by that plugin if it is enabled by name, and otherwise by auto.
func (l *Loader) settings(root *yaml.Node) reading {
	plugin := value.Str(root.Get("plugin").Value)
	format := strings.TrimPrefix(plugin, "ansible.builtin.")
	if !l.enabled(format) {
		format = "auto"
	}
	return reading{format, func() error { return l.Plugin(plugin, root) }}
}

var looksLikeINI = regexp.MustCompile(`(?m)^\[[^\s\]]+\]\s*$`)

func isProgram(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, 4)
	_, _ = file.Read(head) // a short file is no program
	return slices.ContainsFunc([]string{"#!", "\x7fELF", "\xcf\xfa\xed\xfe"}, func(magic string) bool {
		return bytes.HasPrefix(head, []byte(magic))
	})
}

func (l *Loader) hostList(list string) error {
	expand := l.enabled("advanced_host_list")
	if !expand && !l.enabled("host_list") {
		return ErrNoSource
	}
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		name, port, _ := inventory.ParseAddress(item)
		names := []string{name}
		if expand {
			expanded, err := inventory.ExpandRanges(name)
			if err != nil && !strings.Contains(name, ":]") {
				if l.NamesPluginAlone {
					return fmt.Errorf("Failed to parse inventory with 'advanced_host_list' plugin: %w", err)
				}
				return fmt.Errorf("Failed to parse %s with advanced_host_list plugin: %w", list, err)
			} else if err != nil {
				l.Note("Unable to parse address from hostname, leaving unchanged: " + err.Error())
			} else {
				names = expanded
			}
		}
		l.current = list
		for _, name := range names {
			if l.Inventory.Listed(name) == nil {
				l.Inventory.Group(inventory.Ungrouped).AddHost(l.addHost(name, port))
			}
		}
	}
	return nil
}

func (l *Loader) addHost(name string, port int) *inventory.Host {
	host, added := l.Inventory.AddHost(name)
	if added {
		host.Vars.Set("inventory_file", l.current)
		if host.Vars.Set("inventory_dir", "None"); filepath.IsAbs(l.current) { // Ansible has that text for a list of hosts
			host.Vars.Set("inventory_dir", filepath.Dir(l.current))
		}
		if port != 0 {
			host.Vars.Set("ansible_port", port)
		}
	}
	return host
}

// addHosts adds every host that a name with ranges and a port stands for.
func (l *Loader) addHosts(pattern string, group *inventory.Group, vars *value.Dict) error {
	name, port, _ := inventory.ParseAddress(pattern)
	names, err := inventory.ExpandRanges(name)
	for _, name := range names {
		host := l.addHost(name, port)
		group.AddHost(host)
		l.setHostVars(host, vars)
	}
	return err
}

func (l *Loader) setHostVars(host *inventory.Host, vars *value.Dict) {
	l.note(host.Vars, vars)
	for key, v := range vars.All() {
		old, _, _ := host.Vars.Lookup(key)
		host.Vars.Set(key, l.Combine(old, v))
	}
}

func (l *Loader) setGroupVars(group *inventory.Group, vars *value.Dict) error {
	l.note(group.Vars, vars)
	for key, v := range vars.All() {
		old, _, _ := group.Vars.Lookup(key)
		if err := group.SetVar(key, l.Combine(old, v)); err != nil {
			return err
		}
	}
	return nil
}

func (l *Loader) note(into, from *value.Dict) {
	if l.Noted != nil {
		l.Noted(into, from, l.pos)
	}
}

func (l *Loader) addGroup(name string) *inventory.Group {
	return l.Inventory.AddGroup(l.GroupName(name))
}
