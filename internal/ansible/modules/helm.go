//go:build !nohttp

package modules

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

func helmModule() *module.Module {
	off := offByDefault
	return define(module.Spec{
		Name: "helm", Collection: "kubernetes.core", Group: "helm", Summary: "Install, upgrade or remove a Helm release.", CheckMode: true,
		Options: helmOptions([]module.Option{
			{Name: "release_name", Aliases: []string{"name"}, Required: true, Doc: "The release."},
			{Name: "release_namespace", Aliases: []string{"namespace"}, Required: true, Doc: "Its namespace."},
			{Name: "release_state", Aliases: []string{"state"}, Default: "present", Choices: []string{"present", "absent"}, Doc: "Whether it should exist."},
			{Name: "chart_ref", Type: module.Path, Doc: "The chart: a name in a repository, a path or a URL."},
			{Name: "chart_repo_url", Doc: "The chart's repository."},
			{Name: "chart_version", Doc: "The chart's version, if not the latest."},
			{Name: "release_values", Aliases: []string{"values"}, Type: module.Dict, Doc: "Values for the chart."},
			{Name: "values_files", Type: module.List, Elements: module.Str, Doc: "Files of values, on the host."},
			{Name: "set_values", Type: module.List, Elements: module.Dict, Doc: "Each has a `value`, and a `value_type` of raw, string, file or json."},
			{Name: "reset_values", Type: module.Bool, Default: true, Doc: "Start an upgrade from the chart's own values."},
			{Name: "reuse_values", Type: module.Bool, Doc: "Start it from the last release's."},
			{Name: "wait_timeout", Doc: "How long `wait` may take."},
			{Name: "timeout", Doc: "How long any one operation may take."},
			{Name: "history_max", Type: module.Int, Doc: "How many revisions to keep."},
			{Name: "post_renderer", Doc: "A program that changes the manifests."},
			{Name: "purge", Type: module.Bool, Default: true, Doc: "Forget a removed release's history."},
			off("reset_then_reuse_values", "Start an upgrade from the chart's values, and then the last release's."),
			off("dependency_update", "Fetch the chart's dependencies first.", "dep_up"), off("update_repo_cache", "Update the repositories first."),
			off("disable_hook", "Run no hooks."), off("force", "Upgrade even if nothing differs, replacing resources."),
			off("wait", "Wait until the resources are ready."), off("atomic", "Undo an installation that fails."),
			off("create_namespace", "Make the namespace if need be."), off("replace", "Use the name of a removed release again."),
			off("skip_crds", "Install no custom resource definitions."), off("plain_http", "Fetch the chart over HTTP."),
			off("take_ownership", "Adopt resources that exist."), off("skip_schema_validation", "Do not check the values."),
		}...),
		RequiredIf:        []module.Requirement{{Option: "release_state", Value: "present", Needs: []string{"chart_ref"}}},
		MutuallyExclusive: [][]string{{"context", "ca_cert"}, {"replace", "history_max"}, {"wait_timeout", "timeout"}},
	}, withHelm(runHelm))
}

func runHelm(h *helm) (*value.Dict, error) {
	if h.Bool("update_repo_cache") {
		if _, err := h.change("", "repo", "update"); err != nil {
			return nil, err
		}
	}
	removing := h.Str("release_state") == "absent"
	release, err := h.release(removing)
	if err != nil {
		return nil, err
	}
	result := value.DictOf("stdout", "", "stderr", "", "status", nil)
	var plan []string
	if removing {
		plan, err = h.planRemoval(release)
	} else {
		plan, err = h.planDeployment(release, result)
	}
	if err != nil {
		return nil, err
	}
	args := plan
	if !removing {
		args = slices.Concat(h.chartSource(), plan)
	}
	if plan != nil {
		ran, err := h.change("", args...)
		if err != nil {
			return nil, err
		}
		result.Update(value.DictOf("stdout", ran.Stdout, "stderr", ran.Stderr))
	}
	if plan != nil && !h.Check { // a prediction shows the release as it was
		if release, err = h.release(true); err != nil {
			return nil, err
		}
	}
	if h.Check {
		preview := value.DictOf("current", release.GetDict("values").Copy(), "declared", release.Copy())
		result.Set("status", value.DictOf("values", preview, "release_values", preview))
	} else if release != nil {
		result.Set("status", release)
	}
	result.Update(value.DictOf("changed", plan != nil, "command", h.commandLine(args)))
	return result, nil
}

// release returns what helm knows of the task's release, with its values, or nil.
func (h *helm) release(inAnyState bool) (*value.Dict, error) {
	if inAnyState {
		return h.releaseIn([]string{"--all"}, nil)
	}
	return h.releaseIn(nil, nil)
}

// releaseIn is release with more flags for "helm list" and for "helm get values".
func (h *helm) releaseIn(listFlags, valuesFlags []string) (*value.Dict, error) {
	name := h.Str("release_name")
	listing, err := h.read(append([]string{"list", "--output=yaml", "--filter", regexp.QuoteMeta(name)}, listFlags...)...)
	release := named(listing, name)
	if release == nil {
		return nil, err
	}
	given, err := h.read(append([]string{"get", "values", "--output=yaml", name}, valuesFlags...)...)
	values, _ := given.(*value.Dict)
	release.Update(value.DictOf("release_values", values.Copy(), "values", values.Copy()))
	return release, err
}

func (h *helm) planRemoval(release *value.Dict) ([]string, error) {
	if release == nil || strings.HasPrefix(release.GetString("status"), "uninstall") {
		return nil, nil
	} else if h.Bool("replace") {
		return nil, errors.New("replace is not applicable when state is absent")
	}
	args := []string{"uninstall"}
	if !h.Bool("purge") {
		args = append(args, "--keep-history")
	}
	return slices.Concat(args, h.switches("disable_hook", "--no-hooks", "wait", "--wait", "wait_timeout", "--timeout="), []string{h.Str("release_name")}), nil
}

func (h *helm) chartSource() []string {
	return h.switches("chart_version", "--version=", "chart_repo_url", "--repo=")
}

func (h *helm) transport() []string {
	return h.switches("insecure_skip_tls_verify", "--insecure-skip-tls-verify", "plain_http", "--plain-http")
}

// planDeployment returns the arguments that install or upgrade the release, or nil if it is as it should be.
func (h *helm) planDeployment(release, result *value.Dict) ([]string, error) {
	shown, err := h.read(slices.Concat(h.chartSource(), []string{"show", "chart", h.Str("chart_ref")}, h.transport())...)
	if err != nil {
		return nil, err
	}
	chart, _ := shown.(*value.Dict)
	args, err := h.verb(chart)
	if err != nil {
		return nil, err
	}
	rendering, err := h.rendering()
	if err != nil {
		return nil, err
	}
	if release != nil {
		if differs, err := h.differs(release, chart, rendering, result); err != nil || (!differs && !h.Bool("force")) {
			return nil, err
		}
		args = append(args, h.switches("force", "--force", "take_ownership", "--take-ownership")...)
	}
	if h.Bool("wait") {
		args = append(args, h.switches("wait", "--wait", "wait_timeout", "--timeout=")...)
	}
	return slices.Concat(args, h.switches("atomic", "--atomic", "timeout", "--timeout=", "disable_hook", "--no-hooks",
		"create_namespace", "--create-namespace", "skip_crds", "--skip-crds", "history_max", "--history-max="),
		rendering, []string{h.Str("release_name"), h.Str("chart_ref")}), nil
}

// verb chooses between install and upgrade, and fetches a local chart's dependencies.
func (h *helm) verb(chart *value.Dict) ([]string, error) {
	args := append([]string{"upgrade", "-i"}, h.switches("reset_values", "--reset-values")...)
	if h.Bool("replace") {
		args = []string{"install", "--replace"}
	}
	switch ref := h.Str("chart_ref"); {
	case !h.Bool("dependency_update"):
	case !value.Truthy(chart.Get("dependencies")):
		h.Warn("dependency_update has no effect, since the chart has no dependencies.")
	case !h.Has("chart_repo_url") && !strings.HasPrefix(ref, "http://") && !strings.HasPrefix(ref, "https://"):
		_, err := h.change("", "dependency", "update", ref)
		return args, err
	case h.Bool("replace"):
		args = append(args, "--dependency-update")
	default:
		return nil, errors.New("dependency_update needs a chart on the host, or else 'replace'")
	}
	return args, nil
}

// rendering returns the arguments that decide what the manifests are.
func (h *helm) rendering() ([]string, error) {
	args := append(h.transport(), h.switches("reuse_values", "--reuse-values=", "reset_then_reuse_values", "--reset-then-reuse-values",
		"post_renderer", "--post-renderer=", "skip_schema_validation", "--skip-schema-validation")...)
	for _, path := range h.Strings("values_files") {
		args = append(args, "--values="+path)
	}
	if values := h.Args.GetDict("release_values"); values.Len() > 0 {
		path, err := h.save("values.yml", values)
		if err != nil {
			return nil, err
		}
		args = append(args, "-f="+path)
	}
	settings, _ := value.AsSlice(h.Args.Get("set_values"))
	for _, item := range settings {
		setting := item.(*value.Dict)
		text := value.Str(setting.Get("value"))
		if kind := cmp.Or(setting.GetString("value_type"), "raw"); kind != "raw" {
			args = append(args, "--set-"+kind, text)
			continue
		}
		// Playbooks quote a raw value as for a shell.
		words, err := shellwords.Split(text)
		if err != nil || len(words) != 1 {
			return nil, fmt.Errorf("the raw item '%s' of set_values must be one word: quote its spaces, or use value_type string", text)
		}
		args = append(args, "--set", words[0])
	}
	return args, nil
}

var helmDiffPattern = regexp.MustCompile(`(?m)^diff\s`)

func (h *helm) differs(release, chart *value.Dict, rendering []string, result *value.Dict) (bool, error) {
	plugins, err := h.run("", "plugin", "list")
	if err != nil {
		return false, err
	}
	if helmDiffPattern.MatchString(plugins.Stdout) {
		args := slices.Concat([]string{"diff", "upgrade", h.Str("release_name"), h.Str("chart_ref")}, h.chartSource(), rendering)
		if !h.Bool("replace") {
			args = append(args, h.switches("reset_values", "--reset-values=")...)
		}
		ran, err := h.run("", args...)
		if err != nil && h.Check && h.Bool("dependency_update") {
			return true, nil // the chart cannot be rendered without the dependencies that a real run would have fetched
		}
		difference := strings.TrimSpace(ran.Stdout)
		if h.Diff && difference != "" {
			result.Set("diff", value.DictOf("prepared", difference))
		}
		return difference != "", err
	}
	h.Warn("Without the plugin helm-diff, a release counts as changed only if its chart's version or its values differ.")
	wanted, err := h.declaredValues()
	return !value.Equal(release.Get("values"), wanted) ||
		value.Str(chart.Get("name"))+"-"+value.Str(chart.Get("version")) != release.GetString("chart") ||
		!value.Equal(cmp.Or(chart.Get("appVersion"), ""), release.Get("app_version")), err
}

// declaredValues are what Ansible compares with the release's: those of the files, if there are any.
func (h *helm) declaredValues() (*value.Dict, error) {
	paths, values := h.Strings("values_files"), &value.Dict{}
	if len(paths) == 0 {
		return h.Args.GetDict("release_values").Copy(), nil
	}
	for _, path := range paths {
		data, err := os.ReadFile(h.at(path))
		if err != nil {
			return nil, err
		}
		root, err := yaml.Parse(data, path, yaml.Dialect{})
		if err != nil {
			return nil, err
		}
		more, _ := root.Value.(*value.Dict)
		values.Update(more)
	}
	return values, nil
}
