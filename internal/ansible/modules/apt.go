package modules

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/packages"
	"github.com/slipway-project/slipway/internal/value"
)

func aptRetryOptions(own ...module.Option) []module.Option {
	return append(own,
		module.Option{Name: "update_cache_retries", Type: module.Int, Default: 5, Doc: "How often to try to fetch the indexes."},
		module.Option{Name: "update_cache_retry_max_delay", Type: module.Int, Default: 12, Doc: "The longest pause between those tries, in seconds."},
	)
}

func aptModule() *module.Module {
	return define(module.Spec{
		Name: "apt", Summary: "Install, upgrade or remove Debian packages.", CheckMode: true,
		Traits: trait.Repeatable,
		Options: aptRetryOptions(
			namesOption("package", "Names, each with an optional `=VERSION` or `>=VERSION`. Names and exact versions may have wildcards.", "name", "pkg"),
			module.Option{Name: "state", Default: "present", Choices: []string{"absent", "build-dep", "fixed", "latest", "present"}, Doc: "What should become of the packages."},
			module.Option{Name: "deb", Type: module.Path, Doc: "The path or address of a .deb file to install."},
			module.Option{Name: "upgrade", Default: "no", Choices: []string{"dist", "full", "no", "safe", "yes"}, Doc: "Upgrade everything; `dist` and `full` may remove packages."},
			module.Option{Name: "update_cache", Aliases: []string{"update-cache"}, Type: module.Bool, Doc: "Fetch the indexes first."},
			module.Option{Name: "cache_valid_time", Type: module.Int, Default: 0, Doc: "Fetch the indexes if they are older than so many seconds."},
			module.Option{Name: "default_release", Aliases: []string{"default-release"}, Doc: "The suite to prefer."},
			module.Option{Name: "install_recommends", Aliases: []string{"install-recommends"}, Type: module.Bool, Doc: "Override the host's choice of whether to install recommended packages."},
			module.Option{Name: "dpkg_options", Default: "force-confdef,force-confold", Doc: "dpkg's long options, with commas between them."},
			module.Option{Name: "policy_rc_d", Type: module.Int, Doc: "What policy-rc.d answers meanwhile: 101 keeps services from starting."},
			module.Option{Name: "lock_timeout", Type: module.Int, Default: 60, Doc: "How many seconds to wait for a held lock."},
			switchOption("purge", false, "Also delete the configuration of what is removed."),
			switchOption("autoremove", false, "Remove the dependencies that nothing needs."),
			switchOption("autoclean", false, "Delete the downloads that no repository offers."),
			switchOption("clean", false, "Delete every download."),
			switchOption("only_upgrade", false, "Leave out the packages that are not installed."),
			switchOption("fail_on_autoremove", false, "Fail rather than remove a package."),
			switchOption("force", false, "Turn off apt's and dpkg's safety checks."),
			switchOption("force_apt_get", false, "Upgrade with apt-get even if aptitude is installed."),
			switchOption("allow_unauthenticated", false, "Accept packages without a trusted signature.", "allow-unauthenticated"),
			switchOption("allow_downgrade", false, "Accept an older version than the installed one.", "allow-downgrade", "allow_downgrades", "allow-downgrades"),
			switchOption("allow_change_held_packages", false, "Also change packages that are on hold."),
			switchOption("auto_install_module_deps", true, "Has no effect: nothing needs installing first."),
		),
		MutuallyExclusive: [][]string{{"deb", "package", "upgrade"}},
	}, func(t *task) (*value.Dict, error) {
		result, err := runApt(t)
		if unknown, ok := errors.AsType[*packages.UnknownError](err); ok && packages.IsPattern(unknown.Spec) {
			return nil, fmt.Errorf("No package(s) matching '%s' available", unknown.Spec)
		} else if ok {
			return nil, fmt.Errorf("No package matching '%s' is available", unknown.Spec)
		}
		return result, withToolOutput(err)
	})
}

func (t *task) apt() *packages.Apt {
	apt := &packages.Apt{
		Host: t.packageHost(), Release: t.Str("default_release"), Recommends: t.optionalBool("install_recommends"),
		DpkgOptions: strings.FieldsFunc(t.Str("dpkg_options"), func(r rune) bool { return r == ',' }),
		Force:       t.Bool("force"), AutoRemove: t.Bool("autoremove"), NeverRemove: t.Bool("fail_on_autoremove"),
		OnlyUpgrade: t.Bool("only_upgrade"), FixBroken: t.Str("state") == "fixed", AllowHeld: t.Bool("allow_change_held_packages"),
		AllowUnauthenticated: t.Bool("allow_unauthenticated"), AllowDowngrade: t.Bool("allow_downgrade"),
	}
	if t.Has("policy_rc_d") {
		apt.ServicePolicy = new(t.Int("policy_rc_d"))
	}
	return apt
}

func runApt(t *task) (*value.Dict, error) {
	apt := t.apt()
	hasWork := t.Bool("package") || t.Str("upgrade") != "no" || t.Bool("deb")
	if t.Bool("clean") {
		if out, err := apt.Clean(t.ctx); err != nil || !hasWork {
			return t.aptResult(out, "msg", out.Stdout), err
		}
	}
	refreshed, updated := apt.Refreshed(), false
	wantsIndexes := t.Bool("update_cache") || t.Bool("cache_valid_time")
	if wantsIndexes && time.Since(refreshed).Seconds() > float64(t.Int("cache_valid_time")) {
		if err := t.refreshApt(apt); err != nil {
			return nil, err
		}
		updated = t.Check || apt.Refreshed().Unix() != refreshed.Unix()
	}
	cache := []any{"cache_updated", updated, "cache_update_time", apt.Refreshed().Unix()}
	switch {
	case wantsIndexes && !hasWork:
		return value.DictOf(append([]any{"changed", updated}, cache...)...), nil
	case t.Str("upgrade") != "no":
		return t.upgradeApt(apt, t.Str("upgrade"))
	case t.Bool("deb"):
		return t.installDeb(apt)
	}
	return t.convergeApt(apt, cache)
}

func (t *task) convergeApt(apt *packages.Apt, cache []any) (*value.Dict, error) {
	var specs []string
	for _, spec := range t.Strings("package") {
		if strings.Count(spec, "=") > 1 {
			return nil, fmt.Errorf("invalid package spec: %s", spec)
		} else if spec != "*" {
			specs = append(specs, strings.TrimSpace(spec))
		}
	}
	var out packages.Outcome
	var err error
	switch state := t.Str("state"); {
	case state == "latest" && slices.Contains(t.Strings("package"), "*"):
		if specs != nil {
			return nil, errors.New("unable to install additional packages when upgrading all installed packages")
		}
		return t.upgradeApt(apt, "yes")
	case specs == nil && t.Bool("autoclean"):
		out, err = apt.CleanObsolete(t.ctx)
		cache = nil
	case specs == nil && t.Bool("autoremove"):
		out, err = apt.RemoveUnused(t.ctx, t.Bool("purge"))
		cache = nil
	case state == "absent":
		out, err = apt.Remove(t.ctx, specs, t.Bool("purge"))
		cache = nil
	case state == "build-dep":
		out, err = apt.InstallBuildDependencies(t.ctx, specs)
	case state == "latest":
		out, err = apt.Upgrade(t.ctx, specs)
	default:
		out, err = apt.Install(t.ctx, specs)
	}
	if err != nil {
		return value.DictOf(cache...), err
	}
	return t.aptResult(out, cache...), nil
}

func (t *task) aptResult(out packages.Outcome, more ...any) *value.Dict {
	result := value.DictOf("changed", out.Changed)
	if out.Command != nil || out.Changed {
		diff := &value.Dict{}
		if t.Diff {
			diff.Set("prepared", aptPlan(out.Stdout))
		}
		result.Update(value.DictOf("stdout", out.Stdout, "stderr", out.Stderr, "diff", diff))
	}
	result.Update(value.DictOf(more...))
	return result
}

// aptPlan returns the part of apt's output that says what it is about to do.
func aptPlan(output string) string {
	var plan []string
	for line := range strings.Lines(output) {
		line = strings.TrimRight(line, "\r\n")
		if plan = append(plan, line); line == "Reading state information..." || line == "Resolving dependencies..." {
			plan = nil
		}
		if rest := strings.TrimLeft(line, "0123456789"); rest != line && strings.HasPrefix(strings.TrimPrefix(rest, " packages"), " upgraded") {
			break
		}
	}
	return strings.Join(plan, "\n")
}

func (t *task) upgradeApt(apt *packages.Apt, mode string) (*value.Dict, error) {
	var out packages.Outcome
	var err error
	switch _, hasAptitude := t.env.FindTool("aptitude"); {
	case hasAptitude && mode != "dist" && !t.Bool("force_apt_get"):
		for _, lacking := range [][2]string{{"--no-remove", "fail_on_autoremove"}, {"--allow-downgrades", "allow_downgrade"}} {
			if t.Bool(lacking[1]) {
				t.Warn("APTITUDE does not support '%s', ignoring the '%s' parameter.", lacking[0], lacking[1])
			}
		}
		out, err = apt.UpgradeWithAptitude(t.ctx, map[bool]string{false: "safe-upgrade", true: "full-upgrade"}[mode == "full"])
	case mode == "dist" || mode == "full":
		out, err = apt.UpgradeDistribution(t.ctx)
	default:
		out, err = apt.UpgradeAll(t.ctx)
	}
	result := t.aptResult(out, "msg", out.Stdout)
	if !out.Changed {
		result.Delete("diff")
	}
	return result, err
}

func (t *task) installDeb(apt *packages.Apt) (*value.Dict, error) {
	if t.Str("state") != "present" {
		return nil, errors.New("deb only supports state=present")
	}
	paths := strings.Split(t.Str("deb"), ",")
	if strings.Contains(t.Str("deb"), "://") {
		path, discard, err := t.downloadPackage(t.Str("deb"), ".deb")
		if err != nil {
			return nil, err
		}
		defer discard()
		paths = []string{path}
	}
	out, err := apt.InstallFiles(t.ctx, paths)
	if err != nil {
		return nil, err
	} else if !out.Changed {
		return value.DictOf("changed", false, "stdout", "", "stderr", "", "diff", ""), nil
	}
	return t.aptResult(out), nil
}

// refreshApt fetches the indexes, with growing pauses between the tries.
func (t *task) refreshApt(apt *packages.Apt) error {
	tries, reason := t.Int("update_cache_retries"), "unknown reason"
	for try := range tries {
		if try > 0 {
			pause := time.Duration(min(1<<min(try-1, 20), t.Int("update_cache_retry_max_delay")))*time.Second + rand.N(time.Second)
			t.Warn("Failed to update cache after %d retries due to %s, retrying", try, reason)
			if err := t.sleep(pause); err != nil {
				return err
			}
		}
		err := apt.Refresh(t.ctx)
		refusal, ok := errors.AsType[*packages.CommandError](err)
		if !ok {
			return err
		}
		reason = strings.NewReplacer("\n", ", ", "W: ", "W:", "E: ", "E:").Replace(strings.TrimSpace(refusal.Stderr))
		if refusal.Locked() || strings.Contains(reason, "Could not open lock file") {
			return fmt.Errorf("Failed to lock apt for exclusive operation: %s", reason)
		}
	}
	return fmt.Errorf("Failed to update apt cache after %d retries: %s", tries, reason)
}
