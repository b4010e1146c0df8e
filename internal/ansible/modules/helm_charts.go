//go:build !nohttp

package modules

import (
	"crypto/rand"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
)

// This file has the modules that work on charts and registries, and reach no cluster.

func offByDefault(name, doc string, aliases ...string) module.Option {
	return module.Option{Name: name, Aliases: aliases, Type: module.Bool, Default: false, Doc: doc}
}

func helmTemplateModule() *module.Module {
	return define(module.Spec{
		Name: "helm_template", Collection: kubernetesCollection, Summary: "Render a Helm chart.", CheckMode: true,
		Traits: trait.Repeatable,
		Options: []module.Option{
			helmProgramOption(),
			{Name: "chart_ref", Type: module.Path, Required: true, Doc: "The chart: a name in a repository, a path or a URL."},
			{Name: "chart_repo_url", Doc: "The chart's repository."},
			{Name: "chart_version", Doc: "The chart's version, if not the latest."},
			{Name: "release_name", Aliases: []string{"name"}, Doc: "The release to render it as."},
			{Name: "release_namespace", Doc: "Its namespace."},
			{Name: "release_values", Aliases: []string{"values"}, Type: module.Dict, Doc: "Values for the chart."},
			{Name: "values_files", Type: module.List, Elements: module.Str, Doc: "Files of values, on the host."},
			{Name: "set_values", Type: module.List, Elements: module.Dict, Doc: "As for `helm`."},
			{Name: "show_only", Type: module.List, Elements: module.Str, Doc: "Only these templates."},
			{Name: "output_dir", Type: module.Path, Doc: "A folder for the manifests, which are otherwise in `stdout`."},
			offByDefault("dependency_update", "Fetch the chart's dependencies first.", "dep_up"), offByDefault("update_repo_cache", "Update the repositories first."),
			offByDefault("disable_hook", "Leave out the hooks."), offByDefault("include_crds", "Include the custom resource definitions."),
			offByDefault("insecure_registry", "Do not check the repository's certificate."), offByDefault("plain_http", "Fetch the chart over HTTP."),
		},
	}, withHelm(runHelmTemplate))
}

func runHelmTemplate(h *helm) (*value.Dict, error) {
	if h.Bool("update_repo_cache") {
		if _, err := h.change("", "repo", "update"); err != nil {
			return nil, err
		}
	}
	rendering, err := h.rendering()
	if err != nil {
		return nil, err
	}
	args := []string{"template"}
	if h.Str("release_name") != "" {
		args = append(args, h.Str("release_name"))
	}
	args = slices.Concat(args, []string{h.Str("chart_ref")}, h.chartSource(), h.switches("dependency_update", "--dependency-update",
		"disable_hook", "--no-hooks", "output_dir", "--output-dir=", "insecure_registry", "--insecure-skip-tls-verify",
		"release_namespace", "--namespace=", "include_crds", "--include-crds"), rendering)
	for _, template := range h.Strings("show_only") {
		args = append(args, "--show-only="+template)
	}
	ran, err := h.change("", args...)
	return h.outcome(args, ran, err == nil), err
}

func helmPullModule() *module.Module {
	return define(module.Spec{
		Name: "helm_pull", Collection: kubernetesCollection, Summary: "Download a Helm chart.", CheckMode: true,
		Options: []module.Option{
			helmProgramOption(),
			{Name: "chart_ref", Required: true, Doc: "The chart: a name in a repository, or a URL."},
			{Name: "destination", Type: module.Path, Required: true, Doc: "The folder to put it in."},
			{Name: "chart_version", Doc: "Its version. If that is there already, nothing is done."},
			{Name: "chart_devel", Type: module.Bool, Doc: "Take a version that is still in development."},
			{Name: "repo_url", Aliases: []string{"url", "chart_repo_url"}, Doc: "The chart's repository."},
			{Name: "repo_username", Aliases: []string{"username", "chart_repo_username"}, Doc: "Whom to log in as."},
			{Name: "repo_password", Aliases: []string{"password", "chart_repo_password"}, Secret: true, Doc: "Their password, which helm takes only as an argument."},
			{Name: "verify_chart_keyring", Type: module.Path, Doc: "The keys for `verify_chart`."},
			{Name: "chart_ca_cert", Type: module.Path, Doc: "The repository's CA."},
			{Name: "chart_ssl_cert_file", Type: module.Path, Doc: "A client's certificate."},
			{Name: "chart_ssl_key_file", Type: module.Path, Doc: "Its key."},
			offByDefault("untar_chart", "Unpack it."), offByDefault("force", "Download it even if it is there."),
			offByDefault("verify_chart", "Check its signature."), offByDefault("provenance", "Also fetch its provenance file."),
			offByDefault("pass_credentials", "Send the password to every domain."), offByDefault("plain_http", "Fetch it over HTTP."),
			offByDefault("skip_tls_certs_check", "Do not check the repository's certificate.", "insecure_skip_tls_verify"),
		},
		RequiredTogether:  [][]string{{"repo_username", "repo_password"}},
		MutuallyExclusive: [][]string{{"chart_version", "chart_devel"}},
	}, withHelm(runHelmPull))
}

func runHelmPull(h *helm) (*value.Dict, error) {
	ref, version := h.Str("chart_ref"), h.Str("chart_version")
	name := ref[strings.LastIndexByte(ref, '/')+1:]
	if end := strings.IndexAny(name, "?#"); end >= 0 {
		name = name[:end]
	}
	name = strings.TrimSuffix(name, ".tgz")
	pulled := h.at(filepath.Join(h.Str("destination"), name))
	if !h.Bool("untar_chart") {
		pulled += "-" + version + ".tgz"
	}
	if version != "" && !h.Bool("force") && h.isChart(pulled, name, version) {
		return value.DictOf("changed", false, "msg", "Chart "+ref+" version "+version+" already exists in destination directory",
			"command", "", "stdout", "", "stderr", "", "rc", 0), nil
	}
	args := append([]string{"pull", ref}, h.switches("chart_version", "--version=", "verify_chart_keyring", "--keyring=", "repo_url", "--repo=",
		"repo_username", "--username=", "repo_password", "--password=", "destination", "--destination=", "chart_ca_cert", "--ca-file=",
		"chart_ssl_cert_file", "--cert-file=", "chart_ssl_key_file", "--key-file=", "verify_chart", "--verify", "provenance", "--prov",
		"pass_credentials", "--pass-credentials", "skip_tls_certs_check", "--insecure-skip-tls-verify", "chart_devel", "--devel",
		"untar_chart", "--untar", "plain_http", "--plain-http")...)

	// Helm will not unpack over a chart, so the old one stands aside until the new one is whole.
	aside := ""
	if h.Bool("untar_chart") && h.Bool("force") && files.Exists(filepath.Join(pulled, "Chart.yaml")) {
		aside = filepath.Join(filepath.Dir(pulled), "."+name+"_backup_"+rand.Text()[:8])
		if err := h.disk.Move(h.ctx, pulled, aside); err != nil {
			return nil, err
		}
	}
	ran, err := h.change("", args...)
	if aside != "" && err == nil {
		err = h.disk.Remove(h.ctx, aside)
	} else if aside != "" && !files.Exists(pulled) {
		err = errors.Join(err, h.disk.Move(h.ctx, aside, pulled))
	}
	return h.outcome(args, ran, err == nil), err
}

func (h *helm) isChart(path, name, version string) bool {
	if !files.Exists(path) {
		return false
	}
	shown, _ := h.read("show", "chart", path) // one that helm cannot read is fetched again
	chart, _ := shown.(*value.Dict)
	return chart.GetString("name") == name && chart.GetString("version") == version
}

func helmRegistryAuthModule() *module.Module {
	return define(module.Spec{
		Name: "helm_registry_auth", Collection: kubernetesCollection, Summary: "Log Helm in to a registry, or out.", CheckMode: true,
		Traits: trait.Repeatable,
		Options: []module.Option{
			helmProgramOption(),
			{Name: "host", Aliases: []string{"registry_url"}, Required: true, Doc: "The registry."},
			{Name: "state", Default: "present", Choices: []string{"present", "absent"}, Doc: "Whether to be logged in."},
			{Name: "username", Aliases: []string{"repo_username"}, Doc: "Whom to log in as."},
			{Name: "password", Aliases: []string{"repo_password"}, Secret: true, Doc: "Their password."},
			{Name: "ca_file", Type: module.Path, Doc: "The registry's CA."},
			{Name: "cert_file", Type: module.Path, Doc: "A client's certificate."},
			{Name: "key_file", Type: module.Path, Doc: "Its key."},
			offByDefault("insecure", "Do not check the registry's certificate."),
		},
		RequiredTogether: [][]string{{"username", "password"}},
	}, withHelm(runHelmRegistryAuth))
}

func runHelmRegistryAuth(h *helm) (*value.Dict, error) {
	args := []string{"registry", "logout", h.Str("host")}
	if h.Str("state") == "present" {
		args = append([]string{"registry", "login", h.Str("host")}, h.switches("username", "--username=", "password", "--password-stdin",
			"insecure", "--insecure", "key_file", "--key-file=", "cert_file", "--cert-file=", "ca_file", "--ca-file=")...)
	}
	ran, err := h.change(h.Str("password"), args...)
	result := value.DictOf("changed", err == nil, "command", h.commandLine(args))
	if !h.Check {
		result.Update(value.DictOf("stdout", ran.Stdout, "stderr", ran.Stderr))
	}
	if h.Str("state") == "absent" && strings.Contains(ran.Stderr, "Error: not logged in") {
		return result, nil
	}
	return result, err
}
