//go:build !nohttp

package modules

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/value"
)

func helmInfoModule() *module.Module {
	return define(module.Spec{
		Name: "helm_info", Collection: kubernetesCollection, Group: "helm", Summary: "Read a Helm release.", CheckMode: true,
		Traits: trait.Probe,
		Options: helmClusterOptions([]module.Option{
			{Name: "release_name", Aliases: []string{"name"}, Required: true, Doc: "The release."},
			{Name: "release_namespace", Aliases: []string{"namespace"}, Required: true, Doc: "Its namespace."},
			{Name: "release_state", Type: module.List, Elements: module.Str, Doc: "The states in which it counts, if not deployed or failed. `all` is any."},
			{Name: "get_all_values", Type: module.Bool, Default: false, Doc: "Include the chart's own values."},
		}...),
		MutuallyExclusive: [][]string{{"context", "ca_cert"}, {"context", "validate_certs"}},
	}, withHelm(runHelmInfo))
}

func runHelmInfo(h *helm) (*value.Dict, error) {
	var states []string
	for _, state := range strings.Fields("all deployed failed pending superseded uninstalled uninstalling") {
		if slices.Contains(h.Strings("release_state"), state) {
			states = append(states, "--"+state)
		}
	}
	release, err := h.releaseIn(states, h.switches("get_all_values", "--all"))
	if release == nil || err != nil {
		return value.DictOf("changed", false), err
	}
	for _, part := range []string{"manifest", "notes", "hooks"} {
		ran, err := h.run("", "get", part, h.Str("release_name"))
		if err != nil {
			return nil, err
		}
		if release.Set(part, ran.Stdout); part == "notes" {
			continue
		}
		documents, err := kube.Documents(ran.Stdout, "the release's "+part)
		if err != nil {
			return nil, err
		}
		objects := value.NewList()
		for _, document := range documents {
			objects.Append(document.Value)
		}
		release.Set(part, objects)
	}
	return value.DictOf("changed", false, "status", release), nil
}
