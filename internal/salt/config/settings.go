package config

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory/target"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// aboutSources are the settings that say where a master's files and pillar come from.
const aboutSources = "file_roots pillar_roots ext_pillar ext_pillar_first master_tops fileserver_backend gitfs_remotes decrypt_pillar " +
	"extension_modules gpg_keydir external_nodes file_ignore_regex file_ignore_glob pillar_opts " +
	"fileserver_followsymlinks fileserver_ignoresymlinks hgfs_remotes svnfs_remotes env_order pillarenv_from_saltenv"

// sharedWithMinions reports whether a master's setting governs how its minions' states and pillars are compiled.
func sharedWithMinions(key string) bool {
	return slices.Contains(strings.Fields("state_top state_top_saltenv top_file_merging_strategy renderer failhard state_auto_order nodegroups "+
		"jinja_env jinja_sls_env jinja_trim_blocks jinja_lstrip_blocks allow_undefined pillarenv "+
		"pillar_source_merging_strategy pillar_merge_lists pillar_includes_override_sls"), key)
}

func (e entries) keys() []string { return slices.Sorted(maps.Keys(e)) }

func refusal(entry yaml.Entry) *diag.Error {
	return diag.Errorf(entry.Key.Pos, "the setting '%s' is not supported", entry.Name()).WithToken(entry.Name())
}

func (c *Config) interpret() error {
	var mistakes diag.List
	c.Files, c.Pillar = salt.BaseRoots("/srv/salt", "/srv/spm/salt"), salt.BaseRoots("/srv/pillar", "/srv/spm/pillar")
	for _, key := range c.entries.keys() {
		if entry := c.entries[key]; !entry.Value.IsNull() {
			if err := c.apply(entry); err != nil {
				mistakes = append(mistakes, diag.At(entry.Value.Pos, err))
			}
		}
	}
	if err := c.findPythonPillars(); err != nil {
		mistakes = append(mistakes, err)
	}
	if mistakes != nil {
		return mistakes
	}
	return nil
}

func (c *Config) apply(entry yaml.Entry) (err error) {
	v := entry.Value.Value
	switch key := entry.Name(); key {
	case "file_roots":
		c.Files.Folders, err = roots(entry)
	case "pillar_roots":
		c.Pillar.Folders, err = roots(entry)
	case "file_ignore_glob", "file_ignore_regex":
		err = c.ignoreFiles(key, texts(v))
	case "nodegroups":
		c.NodeGroups = map[string][]string{}
		for _, group := range entry.Value.Entries {
			c.NodeGroups[group.Name()] = groupWords(group.Value.Value)
		}
	case "ext_pillar", "master_tops":
		err = c.readExternal(entry)
	case "fileserver_backend":
		if backends := texts(v); slices.ContainsFunc(backends, func(name string) bool { return name != "roots" }) {
			err = refusal(entry).WithHint("only the backend 'roots' is supported; check the states out, and list the folders in file_roots")
		}
	case "roster":
		if v != "flat" {
			err = refusal(entry).WithHint("only the flat roster is supported; 'slipway salt -i' reads other inventories")
		}
	case "output":
		c.Style.Outputter = value.Str(v)
		err = c.Style.Check()
	case "state_output":
		c.Style.StateOutput = value.Str(v)
		err = c.Style.Check()
	case "output_indent", "timeout", "ssh_max_procs":
		err = c.applyNumber(key, v)
	case "state_verbose":
		c.Style.HideClean = !value.Truthy(v)
	case "state_output_profile":
		c.Style.HideTimes = !value.Truthy(v)
	case "failhard":
		c.FailHard = value.Truthy(v)
	case "cli_summary":
		c.Summary = value.Truthy(v)
	case "return", "ext_job_cache", "event_return", "reactor":
		if value.Truthy(v) {
			c.warn(entry.Key.Pos.String() + ": '" + key + "' has no effect, since Slipway has no returners and no event bus")
		}
	default:
		err = refuseUnsupported(entry)
	}
	return err
}

func (c *Config) applyNumber(key string, v value.Value) error {
	number, isInt := value.AsIndex(v)
	switch {
	case !isInt || (number < 0 && key != "output_indent"):
		return diag.Errorf(diag.Pos{}, "'%s' must be a whole number, not %s", key, value.Repr(v))
	case key == "timeout":
		c.Timeout = time.Duration(number) * time.Second
	case key == "ssh_max_procs":
		c.Forks = number
	default:
		c.Style.Indent = &number
	}
	return nil
}

func (c *Config) ignoreFiles(key string, patterns []string) error {
	for _, pattern := range patterns {
		matches := func(path string) bool { return pyre.Glob(pattern, path) }
		if key == "file_ignore_regex" {
			compiled, err := pyre.Compile(pattern, 0)
			if err != nil {
				return err
			}
			matches = func(path string) bool {
				found, err := compiled.Search(path)
				return found != nil || err != nil // when in doubt, a file is kept from the hosts
			}
		}
		c.Files.Ignored = append(c.Files.Ignored, matches)
	}
	return nil
}

func roots(entry yaml.Entry) (map[string][]string, error) {
	if !entry.Value.IsDict() {
		return nil, diag.Errorf(entry.Value.Pos, "'%s' must list folders by environment", entry.Name()).WithHint("write it as 'base: [/srv/salt]'")
	}
	all := map[string][]string{}
	for _, env := range entry.Value.Entries {
		all[env.Name()] = nil
		for _, dir := range append(texts(env.Value.Value), "") {
			if env.Name() == "__env__" || strings.Contains(dir, "__env__") {
				return nil, diag.Errorf(env.Key.Pos, "__env__ is not supported in '%s'", entry.Name()).WithHint("list each environment")
			}
			matches, _ := filepath.Glob(dir) // what is no valid pattern is a folder's name
			if matches == nil && dir != "" {
				matches = []string{dir}
			}
			all[env.Name()] = append(all[env.Name()], matches...)
		}
	}
	return all, nil
}

// groupWords reads a node group: a compound target, its words, or a list of names.
func groupWords(definition value.Value) []string {
	text := strings.Join(texts(definition), " ")
	words := append([]string{}, strings.Fields(text)...)
	switch {
	case len(words) == 0 || strings.Contains(text, "*") || target.IsCompound(text, func(string) bool { return false }):
		return words
	case strings.ContainsAny(text, `([{\?}])`):
		return []string{"E@" + strings.Join(words, ",")}
	}
	return []string{"L@" + strings.Join(words, ",")}
}
