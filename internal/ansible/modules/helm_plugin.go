//go:build !nohttp

package modules

import (
	"errors"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/value"
)

func helmPluginModule() *module.Module {
	needs := func(state, option string) module.Requirement {
		return module.Requirement{Option: "state", Value: state, Needs: []string{option}}
	}
	return define(module.Spec{
		Name: "helm_plugin", Collection: kubernetesCollection, Summary: "Install, update or remove a plugin of Helm.", CheckMode: true,
		Traits: trait.Repeatable,
		Options: helmClusterOptions([]module.Option{
			{Name: "state", Default: "present", Choices: []string{"present", "absent", "latest"}, Doc: "`latest` updates one that is installed."},
			{Name: "plugin_path", Doc: "The path or URL to install it from."},
			{Name: "plugin_version", Doc: "The version to install."},
			{Name: "plugin_name", Doc: "The one to update or remove."},
		}...),
		RequiredIf:        []module.Requirement{needs("present", "plugin_path"), needs("absent", "plugin_name"), needs("latest", "plugin_name")},
		MutuallyExclusive: [][]string{{"plugin_name", "plugin_path"}},
	}, withHelm(runHelmPlugin))
}

func helmPluginInfoModule() *module.Module {
	return define(module.Spec{
		Name: "helm_plugin_info", Collection: kubernetesCollection, Summary: "List the plugins of Helm.", CheckMode: true,
		Traits:  trait.Probe,
		Options: helmClusterOptions(module.Option{Name: "plugin_name", Doc: "Only this one."}),
	}, withHelm(func(h *helm) (*value.Dict, error) {
		found, result, err := h.plugins()
		result.Update(value.DictOf("changed", err == nil, "plugin_list", found)) // Ansible, too, reports a change
		return result, err
	}))
}

// outcome describes a run of helm.
func (h *helm) outcome(args []string, ran process.Result, changed bool) *value.Dict {
	return value.DictOf("changed", changed, "command", h.commandLine(args), "stdout", ran.Stdout, "stderr", ran.Stderr, "rc", ran.Code)
}

// plugins lists those that are installed, or only the one that plugin_name names.
func (h *helm) plugins() (found *value.List, result *value.Dict, err error) {
	args := []string{"plugin", "list"}
	ran, err := h.run("", args...)
	found = value.NewList()
	_, table, _ := strings.Cut(ran.Stdout, "\n")
	for line := range strings.Lines(table) {
		columns := strings.SplitN(line, "\t", 3)
		name := strings.TrimSpace(columns[0])
		if len(columns) == 3 && name != "" && (!h.Has("plugin_name") || name == h.Str("plugin_name")) {
			found.Append(value.DictOf("name", name, "version", strings.TrimSpace(columns[1]), "description", strings.TrimSpace(columns[2])))
		}
	}
	return found, h.outcome(args, ran, false), err
}

func runHelmPlugin(h *helm) (*value.Dict, error) {
	args, done := append([]string{"plugin", "install", h.Str("plugin_path")}, h.switches("plugin_version", "--version=")...), "installed"
	if state := h.Str("state"); state != "present" {
		found, result, err := h.plugins()
		if err != nil || len(found.Items) == 0 {
			result.Set("msg", map[string]string{"absent": "Plugin not found or is already uninstalled", "latest": "Plugin not found"}[state])
			return result, err
		}
		args, done = []string{"plugin", "uninstall", h.Str("plugin_name")}, "uninstalled"
		if state == "latest" {
			args[1], done = "update", "updated"
		}
	}
	ran, err := h.change("", args...)
	result := h.outcome(args, ran, err == nil)
	switch {
	case err == nil:
		result.Set("msg", "Plugin "+done+" successfully")
	case done == "installed" && strings.Contains(ran.Stderr, "plugin already exists"):
		result.Update(value.DictOf("msg", "Plugin already exists", "failed", false))
	case ran.Code != 0:
		return result, errors.New("Failure when executing Helm command.")
	default:
		return nil, err
	}
	return result, nil
}
