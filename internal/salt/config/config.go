// Package config reads Salt's own files: the master's and the minion's configuration, the roster and the Saltfile.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/bounded"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/data"
	"github.com/slipway-project/slipway/internal/salt/master"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

const defaultDir = "/etc/salt"

// Config is a master's configuration, or that of a minion which has no master.
type Config struct {
	master.Settings
	// ID is the minion's, if it has one written down.
	ID string
	// Reclass is set if a reclass model gives pillars or states.
	Reclass *Reclass

	dir     string
	entries entries
	grains  *value.Dict
	// pythonPillars are the items of ext_pillar other than reclass.
	pythonPillars []yaml.Entry
	warn          func(string)
}

// entries are the settings of a file and of those that it includes.
type entries map[string]yaml.Entry

func (e entries) get(key string) value.Value {
	if entry, found := e[key]; found {
		return entry.Value.Value
	}
	return nil
}

func (e entries) text(key string) string {
	if e.get(key) == nil {
		return ""
	}
	return value.Str(e.get(key))
}

// ReadMaster reads the master's configuration from dir, or from Salt's own folder if dir is empty.
func ReadMaster(dir string, warn func(string)) (*Config, error) {
	c, err := read(dir, "master", warn)
	if err != nil {
		return nil, err
	}
	c.MinionOptions = c.options(sharedWithMinions)
	c.MinionOptions.Set("gpg_keydir", cmp.Or(c.entries.text("gpg_keydir"), filepath.Join(c.dir, "gpgkeys")))
	return c, c.interpret()
}

// ReadMinion reads a minion's configuration. Unless it is local, or says that it is, its files
// and pillar are those of the master whose configuration is in the same folder.
func ReadMinion(dir string, isLocal bool, warn func(string)) (*Config, error) {
	c, err := read(dir, "minion", warn)
	if err != nil {
		return nil, err
	}
	if isLocal = isLocal || c.entries.text("file_client") == "local" || c.entries.text("master_type") == "disable"; !isLocal {
		if err := c.adoptMaster(); err != nil {
			return nil, err
		}
	}
	c.MinionOptions = c.options(func(key string) bool { return key != "id" && key != "file_roots" && key != "pillar_roots" })
	c.MinionOptions.Update(value.DictOf("config_dir", c.dir, "conf_file", filepath.Join(c.dir, "minion")))
	c.MinionOptions.Set("cachedir", c.belowRoot(cmp.Or(c.entries.text("cachedir"), salt.CacheDir)))
	followOldNames(c.MinionOptions)
	c.IsMinion = true
	if isLocal {
		c.MinionOptions.Set("file_client", "local")
	}
	if c.ID = c.entries.text("id"); c.ID == "" {
		cached, _ := bounded.ReadFile(filepath.Join(c.dir, "minion_id")) // Salt works one out if there is none
		c.ID = strings.TrimSpace(strings.TrimPrefix(string(cached), "\ufeff"))
	}
	if err := c.checkIdentity(); err != nil {
		return nil, err
	}
	if _, err := c.savedGrains(); err != nil {
		return nil, err
	}
	c.grains = c.MinionOptions.GetDict("grains").Copy()
	return c, c.interpret()
}

// savedGrains reads the file that grains.setval writes.
func (c *Config) savedGrains() (*value.Dict, error) {
	static, err := readDict(filepath.Join(c.dir, "grains"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	saved, _ := static.Value.(*value.Dict)
	return saved, nil
}

// belowRoot puts root_dir before a path of Salt's own, unless it is there already.
func (c *Config) belowRoot(path string) string {
	root := filepath.Clean(cmp.Or(c.entries.text("root_dir"), "/"))
	if strings.HasPrefix(path+"/", root+"/") {
		return path
	}
	return filepath.Join(root, path)
}

// followOldNames lets "environment" stand for "saltenv", as it still does in Salt.
func followOldNames(options *value.Dict) {
	if options.Get("saltenv") == nil && options.Get("environment") != nil {
		options.Set("saltenv", options.Get("environment"))
	}
}

func (c *Config) adoptMaster() error {
	boss, err := read(c.dir, "master", c.warn)
	if err != nil {
		return err
	}
	if named, found := c.entries["master"]; found && len(boss.entries) == 0 {
		return diag.Errorf(named.Key.Pos, "this minion gets its states from a master, which Slipway cannot ask").
			WithHint("use --local with this machine's own file_roots, or run 'slipway salt' where the states are")
	}
	for key, entry := range boss.entries {
		if sharedWithMinions(key) || slices.Contains(strings.Fields(aboutSources), key) {
			c.entries[key] = entry
		}
	}
	return nil
}

func (c *Config) options(wanted func(key string) bool) *value.Dict {
	options := &value.Dict{}
	for _, key := range c.entries.keys() {
		if wanted(key) {
			options.Set(key, c.entries.get(key))
		}
	}
	return options
}

func read(dir, role string, warn func(string)) (*Config, error) {
	if info, err := os.Stat(dir); dir != "" && (err != nil || !info.IsDir()) {
		return nil, fmt.Errorf("the configuration folder %s does not exist", dir)
	}
	c := &Config{dir: cmp.Or(dir, defaultDir), entries: entries{}, warn: warn}
	if err := c.readFile(filepath.Join(c.dir, role)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	included := map[string]bool{}
	for queue := append([]string{cmp.Or(c.entries.text("default_include"), role+".d/*.conf")}, c.takeIncludes()...); len(queue) > 0; queue = queue[1:] {
		files, err := filepath.Glob(c.path(queue[0]))
		if err != nil {
			return nil, fmt.Errorf("include: %s: %w", queue[0], err)
		}
		for _, file := range slices.DeleteFunc(files, func(file string) bool { return included[file] }) {
			if err := c.readFile(file); err != nil {
				return nil, err
			}
			included[file], queue = true, append(queue, c.takeIncludes()...)
		}
	}
	return c, nil
}

func (c *Config) takeIncludes() []string {
	defer delete(c.entries, "include")
	return texts(c.entries.get("include"))
}

// path resolves a name in the configuration against its folder.
func (c *Config) path(name string) string {
	if name = expandHome(name); filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(c.dir, name)
}

func expandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return home + path[1:]
	}
	return path
}

func (c *Config) readFile(path string) error {
	root, err := readDict(path)
	if err != nil {
		return err
	}
	for _, entry := range root.Entries {
		c.entries[entry.Name()] = entry
	}
	return nil
}

func readDict(path string) (*yaml.Node, error) {
	text, err := bounded.ReadFile(path)
	if err != nil {
		return nil, err
	}
	root, err := data.ParseYAML(string(text), path, false)
	if err == nil && !root.IsNull() && !root.IsDict() {
		err = diag.Errorf(root.Pos, "%s must hold a dictionary", filepath.Base(path)).WithHint("write each entry as 'name: value'")
	}
	return root, err
}

// texts reads a list, or a lone value.
func texts(v value.Value) (all []string) {
	items, isList := value.AsSlice(v)
	if !isList && v != nil {
		items = []value.Value{v}
	}
	for _, item := range items {
		all = append(all, value.Str(item))
	}
	return all
}
