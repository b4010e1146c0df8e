package modules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/packages"
	"github.com/slipway-project/slipway/internal/value"
)

func apkModule() *module.Module {
	return define(module.Spec{
		Name: "apk", Collection: "community.general", Summary: "Install, upgrade or remove Alpine's packages.", CheckMode: true,
		Traits: trait.Repeatable,
		Options: []module.Option{
			namesOption("name", "The packages, each with an optional version."),
			{Name: "state", Default: "present", Choices: []string{"present", "installed", "absent", "removed", "latest"}, Doc: "What should become of them."},
			namesOption("repository", "Repositories to use in place of the host's own."),
			{Name: "world", Default: "/etc/apk/world", Doc: "The list of the packages that were asked for."},
			switchOption("update_cache", false, "Fetch the indexes first."),
			switchOption("no_cache", false, "Keep no index on the disk."),
			switchOption("upgrade", false, "Upgrade everything."),
			switchOption("available", false, "Let `upgrade` take the repositories' versions, even older ones."),
		},
		MutuallyExclusive: [][]string{{"name", "upgrade"}},
	}, runApk)
}

func runApk(t *task) (*value.Dict, error) {
	apk := &packages.Apk{Host: t.packageHost(), Repositories: t.Strings("repository"), World: t.Str("world"), NoCache: t.Bool("no_cache"), Available: t.Bool("available")}
	names := t.Strings("name")
	if slices.ContainsFunc(names, func(name string) bool { return strings.TrimSpace(name) == "" }) {
		return nil, errors.New("Package name(s) cannot be empty or whitespace-only")
	}
	if t.Bool("update_cache") {
		if err := apk.Refresh(t.ctx); err != nil {
			return nil, withToolOutput(fmt.Errorf("could not update package db: %w", err))
		} else if len(names) == 0 && !t.Bool("upgrade") {
			return value.DictOf("changed", true, "msg", "updated repository indexes"), nil
		}
	}
	var out packages.Outcome
	var err error
	verb, done := "install", "installed"
	switch state := t.Str("state"); {
	case t.Bool("upgrade"):
		out, err = apk.UpgradeAll(t.ctx)
		verb, done = "upgrade", "upgraded"
	case state == "absent" || state == "removed":
		out, err = apk.Remove(t.ctx, names, true)
		verb, done = "remove", "removed"
	case state == "latest":
		out, err = apk.Upgrade(t.ctx, names)
	default:
		out, err = apk.Install(t.ctx, names)
	}
	what, all := value.Repr(value.StringList(out.Targets))+" package(s)", "package(s)"
	if t.Bool("upgrade") {
		what, all = "packages", "packages"
	}
	result := value.DictOf("changed", out.Changed, "msg", all+" already "+done)
	if out.Command != nil {
		touched := slices.Compact(slices.Sorted(slices.Values(packageNames(slices.Concat(out.Added, out.Removed)))))
		result.Update(value.DictOf("stdout", out.Stdout, "stderr", out.Stderr, "packages", value.StringList(touched)))
	}
	if err != nil {
		return result, fmt.Errorf("failed to %s %s: %w", verb, what, err)
	} else if out.Changed {
		result.Set("msg", done+" "+what)
	}
	return result, nil
}
