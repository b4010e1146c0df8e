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

func zypperModule() *module.Module {
	return define(module.Spec{
		Name: "zypper", Collection: "community.general", Summary: "Install, upgrade or remove SUSE's packages.", CheckMode: true,
		Traits: trait.Repeatable,
		Options: []module.Option{
			{Name: "name", Aliases: []string{"pkg"}, Type: module.List, Elements: module.Str, Required: true, Doc: "Names with optional versions, or .rpm files. A leading `-` removes; `*` is everything."},
			{Name: "state", Default: "present", Choices: []string{"absent", "installed", "latest", "present", "removed", "dist-upgrade"}, Doc: "What should become of them."},
			{Name: "type", Default: "package", Choices: []string{"package", "patch", "pattern", "product", "srcpackage", "application"}, Doc: "What the names stand for."},
			{Name: "extra_args_precommand", Doc: "More of zypper's global options."},
			{Name: "extra_args", Doc: "More options for its command."},
			switchOption("update_cache", false, "Fetch the indexes first.", "refresh"),
			switchOption("disable_gpg_check", false, "Accept packages without a trusted signature."),
			switchOption("auto_import_keys", false, "Trust the repositories' new keys."),
			switchOption("disable_recommends", true, "Leave out what is only recommended."),
			switchOption("force", false, "Install even what is installed, or older."),
			switchOption("force_resolution", false, "Let the solver remove what is in the way."),
			switchOption("oldpackage", false, "Accept an older version than the installed one."),
			switchOption("allow_vendor_change", false, "Let `dist-upgrade` change a package's vendor."),
			switchOption("replacefiles", false, "Overwrite other packages' files."),
			switchOption("clean_deps", false, "Also remove the dependencies that nothing else needs."),
			switchOption("simple_errors", false, "On failure, return zypper's messages rather than its XML."),
			switchOption("quiet", true, "Have zypper print less."),
			switchOption("skip_post_errors", false, "Run zypper again if only a package's script failed."),
		},
	}, runZypper)
}

func runZypper(t *task) (*value.Dict, error) {
	zypper := &packages.Zypper{
		RPM: packages.RPM{Host: t.packageHost()}, Kind: t.Str("type"),
		GlobalArgs: strings.Fields(t.Str("extra_args_precommand")), Args: strings.Fields(t.Str("extra_args")),
		SkipSignatures: t.Bool("disable_gpg_check"), ImportKeys: t.Bool("auto_import_keys"), NoRecommends: t.Bool("disable_recommends"),
		Verbose: !t.Bool("quiet"), Force: t.Bool("force"), ForceResolution: t.Bool("force_resolution"), AllowDowngrade: t.Bool("oldpackage"),
		ReplaceFiles: t.Bool("replacefiles"), AllowVendorChange: t.Bool("allow_vendor_change"), AutoRemove: t.Bool("clean_deps"),
		RetryScriptErrors: t.Bool("skip_post_errors"),
	}
	names, state := slices.DeleteFunc(t.Strings("name"), func(name string) bool { return name == "" }), t.Str("state")
	var out packages.Outcome
	var err error
	if t.Bool("update_cache") {
		err = zypper.Refresh(t.ctx)
	}
	switch everything := slices.Equal(names, []string{"*"}); {
	case err != nil:
	case state == "dist-upgrade" && !everything:
		err = errors.New("Can not dist-upgrade specific packages.")
	case state == "dist-upgrade":
		out, err = zypper.UpgradeDistribution(t.ctx)
	case state == "latest" && everything:
		out, err = zypper.UpgradeAll(t.ctx)
	case state == "latest":
		out, err = zypper.Upgrade(t.ctx, names)
	case state == "absent" || state == "removed":
		out, err = zypper.Remove(t.ctx, names, false)
	default:
		out, err = zypper.Install(t.ctx, names)
	}
	if err != nil {
		return nil, t.zypperFailure(err)
	}
	result := value.DictOf("name", value.StringList(names), "state", state, "update_cache", t.Bool("update_cache"), "rc", 0, "changed", out.Changed)
	if out.Command != nil {
		result.Set("cmd", value.StringList(out.Command))
	}
	if out.Changed {
		result.Update(value.DictOf("stdout", out.Stdout, "stderr", out.Stderr))
	}
	if t.Diff {
		result.Set("diff", value.DictOf("prepared", zypperSummary(out)))
	}
	return result, nil
}

func (t *task) zypperFailure(err error) error {
	refusal, ok := errors.AsType[*packages.CommandError](err)
	if !ok {
		return err
	}
	messages, stdout := packages.ZypperMessages(refusal.Stdout), refusal.Stdout
	if err = fmt.Errorf("Zypper run command failed with return code %d.", refusal.Code); refusal.Code == 104 && messages != nil {
		err = errors.New(messages[len(messages)-1])
	} else if t.Bool("simple_errors") && messages != nil {
		stdout = strings.Join(messages, " \n")
	}
	return withKeys(err, "rc", refusal.Code, "stdout", stdout, "stderr", refusal.Stderr, "cmd", value.StringList(refusal.Command))
}

func zypperSummary(out packages.Outcome) (summary string) {
	byFate := map[string][]string{}
	for _, p := range out.Added {
		if old, replaced := packages.Named(out.Removed, p.Name); !replaced {
			byFate["installed"] = append(byFate["installed"], p.Name)
		} else {
			byFate["upgraded"] = append(byFate["upgraded"], fmt.Sprintf("%s (%s => %s)", p.Name, old.Version, p.Version))
		}
	}
	for _, p := range out.Removed {
		if _, replaced := packages.Named(out.Added, p.Name); !replaced {
			byFate["removed"] = append(byFate["removed"], p.Name)
		}
	}
	for _, fate := range []string{"installed", "removed", "upgraded"} {
		if byFate[fate] != nil {
			summary += fate + ": " + strings.Join(byFate[fate], ", ") + "\n"
		}
	}
	return summary
}
