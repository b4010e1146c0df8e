//go:build !nohttp

package modules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/value"
)

func helmRepositoryModule() *module.Module {
	return define(module.Spec{
		Name: "helm_repository", Collection: "kubernetes.core", Group: "helm", Summary: "Add or remove a repository of Helm charts.", CheckMode: true,
		Traits: trait.Repeatable,
		Options: helmOptions([]module.Option{
			{Name: "repo_name", Aliases: []string{"name"}, Required: true, Doc: "What to call it."},
			{Name: "repo_url", Aliases: []string{"url"}, Doc: "Where it is."},
			{Name: "repo_state", Aliases: []string{"state"}, Default: "present", Choices: []string{"present", "absent"}, Doc: "Whether helm should know it."},
			{Name: "repo_username", Aliases: []string{"username"}, Doc: "Whom to log in as."},
			{Name: "repo_password", Aliases: []string{"password"}, Secret: true, Doc: "Their password."},
			{Name: "pass_credentials", Type: module.Bool, Default: false, Doc: "Send those to every domain."},
			{Name: "force_update", Aliases: []string{"force"}, Type: module.Bool, Default: false, Doc: "Add it again, even if it is known."},
		}...),
		RequiredTogether:  [][]string{{"repo_username", "repo_password"}},
		RequiredIf:        []module.Requirement{{Option: "repo_state", Value: "present", Needs: []string{"repo_url"}}},
		MutuallyExclusive: [][]string{{"context", "ca_cert"}, {"context", "validate_certs"}},
	}, withHelm(runHelmRepository))
}

func runHelmRepository(h *helm) (*value.Dict, error) {
	name, url := h.Str("repo_name"), h.Str("repo_url")
	listing, err := h.read("repo", "list", "--output=yaml")
	if err != nil && !strings.Contains(err.Error(), "no repositories to show") {
		return nil, err
	}
	var args []string
	switch known, wanted := named(listing, name), h.Str("repo_state") == "present"; {
	case !wanted && known != nil:
		args = []string{"repo", "rm", name}
	case wanted && (known == nil || h.Bool("force_update")):
		args = slices.Concat([]string{"repo", "add", name, url}, h.switches("repo_username", "--username=", "repo_password", "--password-stdin",
			"pass_credentials", "--pass-credentials", "force_update", "--force-update", "insecure_skip_tls_verify", "--insecure-skip-tls-verify"))
	case wanted && known.GetString("url") != url:
		return nil, fmt.Errorf("Repository already have a repository named %s", name)
	}
	var ran process.Result
	if args != nil {
		ran, err = h.change(h.Str("repo_password"), args...)
	}
	switch {
	case h.Check:
		return value.DictOf("changed", args != nil), nil
	case args == nil:
		return value.DictOf("changed", false, "repo_name", name, "repo_url", h.Args.Get("repo_url")), nil
	}
	return value.DictOf("changed", err == nil, "stdout", ran.Stdout, "stderr", ran.Stderr, "command", h.commandLine(args)), err
}
