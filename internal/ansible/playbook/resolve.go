package playbook

import (
	"cmp"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/action"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/diag"
)

// wellKnownModules are often named in tasks that most hosts skip. A playbook that names one loads
// even if it is not installed, and fails only where it is reached.
const wellKnownModules = " ansible.posix.acl ansible.posix.seboolean community.general.archive community.general.filesystem" +
	" community.general.homebrew community.general.locale_gen community.general.lvol community.general.pkgng" +
	" community.general.redhat_subscription community.general.rhsm_repository "

// languageActions are part of the playbook's grammar, so no file replaces them.
const languageActions = " meta include include_tasks include_role import_tasks import_role import_playbook "

// search is one attempt to resolve a name.
type search struct {
	*Loader
	skipsActionPlugins bool
}

// Resolve finds the module or action plugin that a task names.
func (l *Loader) Resolve(name string, collections []string) (*Module, error) {
	return search{Loader: l}.resolve(name, collections)
}

// ResolveModule is Resolve for an action plugin that asks for a module, often the one of its own name.
func (l *Loader) ResolveModule(name string, collections []string) (*Module, error) {
	return search{Loader: l, skipsActionPlugins: true}.resolve(name, collections)
}

func (l search) resolve(name string, collections []string) (*Module, error) {
	if err := l.Plugins.CheckRejected(name); err != nil {
		return nil, err
	}
	found, err := l.findModule(name, collections, 0)
	if found != nil && found.File == "" && found.Unsupported == nil {
		found.Unsupported = l.replacedHelper(found.Name)
	}
	if found != nil && l.Refused[found.Action] != nil {
		found.Unsupported = l.Refused[found.Action]
	}
	if found != nil || err != nil {
		return found, err
	}
	short, known := module.ShortName(name), slices.Collect(maps.Keys(l.Actions))
	for full := range strings.FieldsSeq(wellKnownModules) {
		collection, rest := plugins.Split(full)
		if known = append(known, rest); short == full || short == rest {
			return unsupported(name, "it needs the collection "+collection+", which is not installed",
				"run 'slipway galaxy collection install "+collection+"'"), nil
		}
	}
	return nil, diag.Errorf(diag.Pos{}, "couldn't resolve module/action '%s'. This often indicates a misspelling, "+
		"missing collection, or incorrect module path.", name).WithHint("'slipway doc -l' lists the modules").Suggesting(short, known)
}

// helpersOf names the modules that one of Ansible's actions hands its work to. There, a project's own module of such a
// name takes the place of the built-in one.
func helpersOf(action string) string {
	return map[string]string{
		"package": "apt dnf dnf5 yum apk pacman zypper", "service": "service systemd sysvinit", "shell": "command", "command": "command",
		"copy": "copy file stat", "template": "copy file stat", "assemble": "assemble copy file stat", "unarchive": "unarchive stat",
		"fetch": "slurp stat", "uri": "uri", "dnf": "dnf dnf5", "wait_for_connection": "ping",
	}[action]
}

// replacedHelper refuses a native action that would pass over one of the project's own modules.
func (l search) replacedHelper(action string) error {
	var path string
	for helper := range strings.FieldsSeq(helpersOf(action)) {
		path = cmp.Or(path, l.Plugins.Own(plugins.Module, helper))
	}
	if helper := map[string]string{"template": "copy", "shell": "command"}[action]; helper != "" && !l.skipsActionPlugins {
		path = cmp.Or(path, l.Plugins.Own(plugins.Action, helper))
	}
	if path == "" {
		return nil
	}
	why := "Ansible would hand its work to " + path + ", and Slipway's does that work itself"
	return unsupported(action, why, "rename the file, and use the new name in the tasks that need it").Unsupported
}

// findModule returns nil if there is no such module.
func (l search) findModule(name string, collections []string, redirects int) (*Module, error) {
	if redirects > plugins.MaxRedirects {
		return nil, diag.Errorf(diag.Pos{}, "plugin redirect loop resolving %s", name).WithHint("see plugin_routing in its collection's meta/runtime.yml")
	}
	if own := l.Actions[strings.TrimPrefix(name, "slipway.")]; own != nil && own.FullName() == name {
		return &Module{Action: own}, nil
	}
	short := module.ShortName(name)
	if short == name && !has(languageActions, name) {
		for _, full := range qualified(name, collections) {
			if builtin := l.Actions[module.ShortName(full)]; builtin != nil && strings.HasPrefix(full, "ansible.builtin.") {
				return &Module{Action: builtin}, nil
			}
			if found, err := l.collectionModule(full, redirects); found != nil || err != nil {
				return found, err
			}
		}
	}
	if !strings.HasPrefix(name, "ansible.builtin.") && !has(languageActions, short) {
		if own := l.ownModule(short); own != nil {
			return own, nil
		}
	}
	if builtin := l.Actions[short]; builtin != nil {
		return &Module{Action: builtin}, nil
	}
	if strings.Contains(short, ".") {
		return nil, nil
	}
	moved, err := l.Plugins.Moved(plugins.Module, short)
	if moved == "" || err != nil {
		return nil, err
	}
	return l.findModule(moved, nil, redirects+1)
}

func (l search) collectionModule(name string, redirects int) (*Module, error) {
	collection, rest := plugins.Split(name)
	if native := l.Actions[rest]; native != nil && native.Collection == currentName(collection) {
		return &Module{Action: native}, nil
	}
	route, err := l.Plugins.Route(plugins.Module, name)
	if err != nil {
		return nil, err
	}
	if route.Deprecation != "" && l.Config.Bool("DEPRECATION_WARNINGS") {
		if _, warned := l.warned.LoadOrStore(name, true); !warned {
			l.Warn(route.Deprecation)
		}
	}
	if path := l.Plugins.InCollection(plugins.Action, name); path != "" && !l.skipsActionPlugins {
		return actionPlugin(name, name, path), nil
	}
	if route.Redirect != "" {
		return l.findModule(route.Redirect, nil, redirects+1)
	}
	actionRoute, err := l.Plugins.Route(plugins.Action, name)
	if err != nil {
		return nil, err
	}
	if handler := route.Action + actionRoute.Redirect; handler != "" && !l.skipsActionPlugins {
		return l.sharedActionPlugin(name, handler)
	}
	if path := l.Plugins.InCollection(plugins.Module, name); path != "" {
		return external(name, path), nil
	}
	return nil, nil
}

func (l search) ownModule(name string) *Module {
	if path := l.Plugins.Own(plugins.Action, name); path != "" && !l.skipsActionPlugins {
		own := actionPlugin("ansible.legacy."+name, "ansible.legacy."+name, path)
		own.FreeForm = own.FreeForm || (l.Actions[name] != nil && l.Actions[name].FreeForm)
		return own
	}
	path := l.Plugins.Own(plugins.Module, name)
	if path == "" {
		return nil
	}
	// In Ansible, these names belong to action plugins, which may or may not call a module of the same name.
	const builtinActions = " add_host assemble assert async_status command copy debug dnf fail fetch gather_facts group_by include_vars package" +
		" pause raw reboot script service set_fact set_stats shell template unarchive uri validate_argument_spec wait_for_connection "
	if has(builtinActions, name) {
		return unsupported(name, path+" would replace a part of a built-in action", "rename the file")
	}
	return external("ansible.legacy."+name, path)
}

func external(name, path string) *Module {
	return &Module{Action: &action.Action{Spec: module.Spec{Name: name, AnyOptions: true}}, File: path}
}

var (
	bypassesHostLoop = regexp.MustCompile(`(?m)^\s+BYPASS_HOST_LOOP\b[^=\n]*=\s*True`)
	takesFreeForm    = regexp.MustCompile(`(?m)^\s+supports_raw_params\b[^=\n]*=\s*True`)
)

// actionPlugin has no traits, and counts as calling an API: it may have effects that no host knows of.
func actionPlugin(name, pluginName, path string) *Module {
	text, _ := os.ReadFile(path) // whoever runs it reports a file that cannot be read
	spec := module.Spec{Name: name, AnyOptions: true, OncePerBatch: bypassesHostLoop.Match(text), FreeForm: takesFreeForm.Match(text)}
	return &Module{Action: &action.Action{Spec: spec, CallsAPI: true}, File: path, PluginName: pluginName}
}

// sharedActionPlugin resolves a module that its collection's routing hands to the action plugin called handler.
func (l search) sharedActionPlugin(name, handler string) (*Module, error) {
	if !plugins.IsQualified(handler) {
		collection, _ := plugins.Split(name)
		handler = collection + "." + handler
	}
	for range plugins.MaxRedirects {
		if path := l.Plugins.InCollection(plugins.Action, handler); path != "" {
			return actionPlugin(name, handler, path), nil
		}
		route, err := l.Plugins.Route(plugins.Action, handler)
		if err != nil {
			return nil, err
		}
		if !plugins.IsQualified(route.Redirect) {
			break
		}
		handler = route.Redirect
	}
	return unsupported(name, "its action plugin "+handler+" is in no installed collection", "see plugin_routing in its meta/runtime.yml"), nil
}

func unsupported(name, why, hint string) *Module {
	return &Module{
		Action:      &action.Action{Spec: module.Spec{Name: "unsupported " + name, AnyOptions: true, FreeForm: true}},
		Unsupported: diag.Errorf(diag.Pos{}, "the module '%s' is not supported: %s", name, why).WithToken(name).WithHint("%s", hint),
	}
}

// currentName returns what a collection that was renamed is called now.
func currentName(collection string) string {
	if collection == "community.kubernetes" {
		return "kubernetes.core"
	}
	return collection
}
