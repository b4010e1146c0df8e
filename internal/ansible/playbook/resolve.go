package playbook

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/slipway-project/slipway/internal/ansible/action"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/diag"
)

// ansibleModules are the modules that a stock Ansible finds by their short names, whether or not
// Slipway has them. It tells a module that is missing here from a misspelt one.
const ansibleModules = " apt apt_key apt_repository cron deb822_repository debconf dnf dnf5 dpkg_selections expect git group" +
	" hostname iptables known_hosts mount_facts package package_facts pip reboot rpm_key service service_facts subversion systemd" +
	" systemd_service sysvinit user wait_for_connection yum yum_repository acl alternatives apk archive authorized_key" +
	" filesystem firewalld homebrew ini_file locale_gen lvol modprobe mount pacman pam_limits pkgng redhat_subscription" +
	" rhsm_repository seboolean selinux synchronize sysctl timezone ufw zypper zypper_repository "

var qualifiedPattern = regexp.MustCompile(`^\w+\.\w+(\.\w+)+$`)

// qualified returns the full names that name may stand for.
func qualified(name string, collections []string) (names []string) {
	if qualifiedPattern.MatchString(name) {
		return []string{name}
	}
	for _, collection := range collections {
		if full := collection + "." + name; qualifiedPattern.MatchString(full) {
			names = append(names, full)
		}
	}
	return names
}

func splitQualified(name string) (collection, rest string) {
	parts := strings.SplitN(name, ".", 3)
	return parts[0] + "." + parts[1], parts[2]
}

// collectionDir returns the folder of an installed collection, or "".
func (l *Loader) collectionDir(collection, playDir string) string {
	for _, root := range slices.Concat(l.plugins.collectionRoots(), []string{filepath.Join(playDir, "collections")}, l.Config.List("COLLECTIONS_PATHS")) {
		if filepath.Base(root) != "ansible_collections" {
			root = filepath.Join(root, "ansible_collections")
		}
		if dir := filepath.Join(root, strings.Replace(collection, ".", "/", 1)); datafile.IsDir(dir) {
			return dir
		}
	}
	return ""
}

var inCollectionPattern = regexp.MustCompile(`/ansible_collections/(\w+)/(\w+)/`)

// collectionOf returns the collection that a playbook is part of, if any: short names are sought there first.
func collectionOf(path string) []string {
	if parts := inCollectionPattern.FindStringSubmatch(path); parts != nil {
		return []string{parts[1] + "." + parts[2]}
	}
	return nil
}

func (l *Loader) collectionPlaybook(name, playDir string) string {
	if !qualifiedPattern.MatchString(name) {
		return ""
	}
	collection, rest := splitQualified(name)
	dir := l.collectionDir(collection, playDir)
	rest = strings.TrimSuffix(strings.TrimSuffix(rest, ".yml"), ".yaml")
	for _, extension := range []string{".yml", ".yaml"} {
		if path := filepath.Join(dir, "playbooks", strings.ReplaceAll(rest, ".", "/")+extension); dir != "" && datafile.IsFile(path) {
			return path
		}
	}
	return ""
}

// Resolve finds the module that a task names.
func (l *Loader) Resolve(name string, collections []string, playDir string) (*Module, error) {
	short := module.ShortName(name)
	for _, full := range qualified(name, collections) {
		collection, rest := splitQualified(full)
		if native := l.Actions[rest]; native != nil && native.Collection == collection {
			return &Module{Action: native}, nil
		}
		if dir := l.collectionDir(collection, playDir); dir != "" {
			if found, _ := filepath.Glob(filepath.Join(dir, "plugins", "[am]*", strings.ReplaceAll(rest, ".", "/")+".*")); len(found) > 0 {
				return unsupported(full, "it is Python code in "+found[0]), nil
			}
		}
	}
	if path := l.plugins.find(ownModule, short); path != "" && !strings.HasPrefix(name, "ansible.builtin.") {
		return unsupported(name, "it is the project's own code in "+path), nil
	}
	if builtin := l.Actions[short]; builtin != nil {
		return &Module{Action: builtin}, nil
	}
	if has(ansibleModules, short) || (qualifiedPattern.MatchString(short) && has(ansibleModules, short[strings.LastIndexByte(short, '.')+1:])) {
		return unsupported(name, "Slipway has no native version of it"), nil
	}
	known := slices.Concat(slices.Collect(maps.Keys(l.Actions)), strings.Fields(ansibleModules))
	return nil, diag.Errorf(diag.Pos{}, "couldn't resolve module/action '%s'. This often indicates a misspelling, "+
		"missing collection, or incorrect module path.", name).WithHint("'slipway doc -l' lists the modules").Suggesting(short, known)
}

func unsupported(name, why string) *Module {
	return &Module{
		Action: &action.Action{Spec: module.Spec{Name: "unsupported " + name, AnyOptions: true, FreeForm: true}},
		Unsupported: diag.Errorf(diag.Pos{}, "the module '%s' is not supported: %s", name, why).
			WithToken(name).WithHint("'slipway doc -l' lists the modules that are"),
	}
}

// The kinds of the project's own plugins that are found by their file's name.
const (
	ownModule = "module"
	ownLookup = "lookup"
)

// pluginIndex remembers the project's own plugins, which Ansible would prefer to the built-in ones.
type pluginIndex struct {
	mu          sync.Mutex
	visited     map[string]bool
	paths       map[[2]string]string
	collections []string
}

func (p *pluginIndex) find(kind, name string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.paths[[2]string{kind, name}]
}

func (p *pluginIndex) collectionRoots() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.collections
}

// OwnLookup returns the file of the project's own lookup plugin of that name, or "".
func (l *Loader) OwnLookup(name string) string { return l.plugins.find(ownLookup, name) }

// notePlugins looks through the plugin folders of a playbook or role, and those of the configuration.
func (l *Loader) notePlugins(dir string) error {
	p := &l.plugins
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.visited[dir] {
		return nil
	}
	first := p.visited == nil
	if first {
		p.visited, p.paths = map[string]bool{}, map[[2]string]string{}
		p.collections = []string{filepath.Join(dir, "collections")}
	}
	p.visited[dir] = true
	for _, folder := range []struct{ name, setting, kind string }{
		{"library", "DEFAULT_MODULE_PATH", ownModule}, {"action_plugins", "DEFAULT_ACTION_PLUGIN_PATH", ownModule},
		{"lookup_plugins", "DEFAULT_LOOKUP_PLUGIN_PATH", ownLookup}, {"filter_plugins", "DEFAULT_FILTER_PLUGIN_PATH", "filter"},
		{"test_plugins", "DEFAULT_TEST_PLUGIN_PATH", "test"}, {"vars_plugins", "DEFAULT_VARS_PLUGIN_PATH", "vars"},
	} {
		dirs := []string{filepath.Join(dir, folder.name)}
		if first {
			dirs = append(dirs, l.Config.List(folder.setting)...)
		}
		for _, dir := range dirs {
			if err := l.notePluginsIn(dir, folder.kind); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *Loader) notePluginsIn(dir, kind string) error {
	for _, file := range namesIn(dir) {
		path, extension := filepath.Join(dir, file), filepath.Ext(file)
		switch {
		case strings.HasPrefix(file, "__") || has(" .yml .yaml .md .txt .rst ", extension):
		case kind == ownModule || kind == ownLookup:
			l.plugins.paths[[2]string{kind, strings.TrimSuffix(file, extension)}] = path
		case extension != ".py":
		case kind == "vars":
			return diag.Errorf(diag.Pos{File: path}, "vars plugins are not supported").WithHint("put the variables in group_vars or host_vars")
		default:
			l.Warn(fmt.Sprintf("The Python %s plugin %s is not run: a template that needs it will fail", kind, path))
		}
	}
	return nil
}
