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
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/packages"
	"github.com/slipway-project/slipway/internal/value"
)

// dnfModule serves dnf, dnf5 and yum, which differ only in the program that they prefer.
func dnfModule(name string) *module.Module {
	return define(module.Spec{
		Name: name, Summary: "Install, upgrade or remove packages of the Red Hat family.", CheckMode: true,
		Traits: trait.Repeatable,
		Options: []module.Option{
			namesOption("name", "Names, capabilities, `@groups`, or the paths or addresses of .rpm files. `*` with `latest` is everything.", "pkg"),
			{Name: "state", Choices: []string{"absent", "installed", "latest", "present", "removed"}, Doc: "`present`, unless `autoremove` is on."},
			{Name: "list", Doc: "Change nothing, but list `installed`, `updates`, `available`, `repos` or the packages with this name."},
			{Name: "use_backend", Default: "auto", Choices: []string{"auto", "dnf", "yum", "yum4", "dnf4", "dnf5"}, Doc: "The generation of dnf."},
			{Name: "conf_file", Doc: "The file to read in place of dnf.conf."},
			{Name: "installroot", Default: "/", Doc: "The folder that holds the system."},
			{Name: "releasever", Doc: "The release to install from."},
			{Name: "download_dir", Doc: "Where `download_only` puts the files."},
			{Name: "disable_excludes", Doc: "Whose excludes to ignore: `all`, `main` or a repository's."},
			{Name: "best", Type: module.Bool, Doc: "Fail unless the newest version can be installed."},
			{Name: "nobest", Type: module.Bool, Doc: "The opposite of `best`."},
			{Name: "lock_timeout", Type: module.Int, Default: 30, Doc: "Has no effect: dnf itself waits for its lock."},
			namesOption("enablerepo", "Repositories to use for this task."),
			namesOption("disablerepo", "Repositories not to use for this task."),
			namesOption("enable_plugin", "Plugins to turn on for this task."),
			namesOption("disable_plugin", "Plugins to turn off for this task."),
			namesOption("exclude", "Packages to leave out."),
			switchOption("update_cache", false, "Fetch the indexes first.", "expire-cache"),
			switchOption("update_only", false, "Upgrade what is installed, and add nothing."),
			switchOption("allow_downgrade", false, "Accept an older version than the installed one."),
			switchOption("allowerasing", false, "Remove the packages that are in the way."),
			switchOption("autoremove", false, "Remove the dependencies that nothing needs."),
			switchOption("security", false, "Take only the upgrades that are marked as security fixes."),
			switchOption("bugfix", false, "Take only the upgrades that are marked as bug fixes."),
			switchOption("cacheonly", false, "Fetch no index."),
			switchOption("download_only", false, "Fetch the packages, but do not install them."),
			switchOption("disable_gpg_check", false, "Accept packages without a trusted signature."),
			switchOption("install_weak_deps", true, "Also install what is recommended."),
			switchOption("skip_broken", false, "Leave out what cannot be installed."),
			switchOption("sslverify", true, "Check the repositories' certificates."),
			switchOption("validate_certs", true, "Check the certificate of an address in `name`."),
			switchOption("auto_install_module_deps", true, "Has no effect: nothing needs installing first."),
		},
		MutuallyExclusive: [][]string{{"name", "list"}, {"best", "nobest"}},
	}, func(t *task) (*value.Dict, error) {
		result, err := runDnf(t, t.dnf(name))
		if refusal, ok := errors.AsType[*packages.CommandError](err); ok {
			return dnfFailure(refusal)
		} else if err != nil && !value.Truthy(result.Get("changed")) {
			return value.DictOf("results", value.NewList()), err
		}
		return result, err
	})
}

// commaList returns a List option whose items may themselves be lists with commas.
func (t *task) commaList(option string) (items []string) {
	for item := range strings.SplitSeq(strings.Join(t.Strings(option), ","), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func (t *task) dnf(moduleName string) *packages.Dnf {
	dnf := &packages.Dnf{
		RPM:    packages.RPM{Host: t.packageHost(), Root: t.at(t.Str("installroot"))},
		Config: t.Str("conf_file"), ReleaseVersion: t.Str("releasever"), DownloadDir: t.Str("download_dir"), DisableExcludes: t.Str("disable_excludes"),
		EnableRepos: t.commaList("enablerepo"), DisableRepos: t.commaList("disablerepo"), Exclude: t.commaList("exclude"),
		EnablePlugins: t.commaList("enable_plugin"), DisablePlugins: t.commaList("disable_plugin"),
		AllowDowngrade: t.Bool("allow_downgrade"), AllowErasing: t.Bool("allowerasing"), SkipBroken: t.Bool("skip_broken"), AutoRemove: t.Bool("autoremove"),
		OnlyUpgrade: t.Bool("update_only"), OnlySecurity: t.Bool("security"), OnlyBugfix: t.Bool("bugfix"),
		DownloadOnly: t.Bool("download_only"), CacheOnly: t.Bool("cacheonly"), SkipSignatures: t.Bool("disable_gpg_check"),
	}
	signed := !dnf.SkipSignatures
	dnf.Settings = []string{
		fmt.Sprint("gpgcheck=", signed), fmt.Sprint("localpkg_gpgcheck=", signed),
		fmt.Sprint("sslverify=", t.Bool("sslverify")), fmt.Sprint("install_weak_deps=", t.Bool("install_weak_deps")),
	}
	if t.Has("best") || t.Has("nobest") {
		dnf.Settings = append(dnf.Settings, fmt.Sprint("best=", t.Bool("best") || (t.Has("nobest") && !t.Bool("nobest"))))
	}
	_, hasDnf := t.env.FindTool("dnf")
	_, hasFour := t.env.FindTool("dnf-3")
	_, hasFive := t.env.FindTool("dnf5")
	if backend := t.Str("use_backend"); moduleName == "dnf5" || backend == "dnf5" || (!hasDnf && hasFive) {
		dnf.Program = "dnf5"
	} else if hasFour && strings.HasSuffix(backend, "4") {
		dnf.Program = "dnf-3"
	}
	return dnf
}

func dnfFailure(refusal *packages.CommandError) (*value.Dict, error) {
	var failures []string
	for _, match := range regexp.MustCompile(`(?m)^No match for argument: (.*)`).FindAllStringSubmatch(refusal.Stdout+"\n"+refusal.Stderr, -1) {
		failures = append(failures, "No package "+match[1]+" available.")
	}
	result := value.DictOf("rc", 1, "results", value.NewList(), "failures", value.StringList(failures))
	reason := strings.TrimSpace(cmp.Or(refusal.Stderr, refusal.Stdout))
	if _, problem, found := strings.Cut(reason, "\n Problem"); found {
		return result, errors.New("Depsolve Error occurred: \n Problem" + problem)
	} else if failures != nil {
		return result, errors.New("Failed to install some of the specified packages")
	} else if strings.Contains(reason, "GPG check FAILED") {
		return result, errors.New("Failed to validate GPG signature: " + reason)
	}
	return result, errors.New(strings.TrimPrefix(reason, "Error: "))
}

func runDnf(t *task, dnf *packages.Dnf) (*value.Dict, error) {
	names, state := t.commaList("name"), t.Str("state")
	removing := state == "absent" || state == "removed" || (state == "" && dnf.AutoRemove)
	switch {
	case slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, " ") && !strings.ContainsAny(name, "@<=>") }):
		return nil, errors.New("It appears that a space separated string of packages was passed in as an argument. " +
			"To operate on several packages, pass a comma separated string of packages or a list of packages.")
	case dnf.AutoRemove && !removing:
		return nil, errors.New("Autoremove should be used alone or with state=absent")
	case !files.IsDir(dnf.Root):
		return nil, fmt.Errorf("Installroot %s must be a directory", dnf.Root)
	}
	if t.Bool("update_cache") {
		if err := dnf.Refresh(t.ctx); err != nil || (names == nil && !t.Bool("list")) {
			return value.DictOf("msg", "Cache updated", "changed", false, "results", value.NewList(), "rc", 0), err
		}
	}
	if t.Bool("list") {
		return t.listDnf(dnf)
	} else if os.Geteuid() != 0 && !dnf.DownloadOnly {
		return nil, errors.New("This command has to be run under the root user.")
	}
	var notes []string
	for i, name := range names {
		if isFile := strings.HasSuffix(name, ".rpm") || strings.Contains(name, "://"); !isFile {
			continue
		} else if removing {
			return nil, errors.New("Cannot remove paths -- please specify package name.")
		} else if strings.Contains(name, "://") {
			path, discard, err := t.downloadPackage(name, ".rpm")
			if err != nil {
				return nil, err
			}
			defer discard()
			names[i] = path
		}
		notes = append(notes, "Installed "+names[i])
	}
	var out packages.Outcome
	var err error
	switch {
	case removing:
		out, err = dnf.Remove(t.ctx, names, false)
	case state == "latest" && slices.Equal(names, []string{"*"}):
		out, err = dnf.UpgradeAll(t.ctx)
	case state == "latest":
		out, err = dnf.Upgrade(t.ctx, names)
	default:
		out, err = dnf.Install(t.ctx, names)
	}
	return t.dnfResult(out, notes), err
}

func (t *task) dnfResult(out packages.Outcome, notes []string) *value.Dict {
	for _, p := range out.Added {
		notes = append(notes, map[bool]string{false: "Installed: ", true: "Downloaded: "}[t.Bool("download_only")]+p.NEVRA())
	}
	for _, p := range out.Removed {
		notes = append(notes, "Removed: "+p.NEVRA())
	}
	message := ""
	if !out.Changed {
		message = "Nothing to do"
	} else if t.Check {
		message = "Check mode: No changes made, but would have if not in check mode"
	}
	return value.DictOf("msg", message, "changed", out.Changed, "results", value.StringList(notes), "rc", 0)
}

func (t *task) listDnf(dnf *packages.Dnf) (*value.Dict, error) {
	results := value.NewList()
	result := value.DictOf("msg", "", "results", results)
	var found []packages.Offered
	var installed []packages.Package
	var err error
	switch what := t.Str("list"); what {
	case "repos", "repositories":
		ids, err := dnf.Repositories(t.ctx)
		for _, id := range ids {
			results.Items = append(results.Items, value.DictOf("repoid", id, "state", "enabled"))
		}
		return result, err
	case "installed":
		installed, err = dnf.Installed(t.ctx)
	case "available", "updates", "upgrades":
		found, err = dnf.Available(t.ctx, what != "available")
	default:
		if installed, err = dnf.Installed(t.ctx); err == nil {
			installed = slices.DeleteFunc(installed, func(p packages.Package) bool { return !p.AnswersTo(what) })
			found, err = dnf.Available(t.ctx, false, what)
		}
	}
	describe := func(p packages.Package, repository, state string) {
		epoch := cmp.Or(p.Epoch, "0")
		envra := fmt.Sprintf("%s:%s-%s-%s.%s", epoch, p.Name, p.Version, p.Release, p.Arch)
		results.Items = append(results.Items, value.DictOf("name", p.Name, "arch", p.Arch, "epoch", epoch, "release", p.Release,
			"version", p.Version, "repo", repository, "envra", envra, "nevra", envra, "yumstate", state))
	}
	for _, p := range installed {
		if p.Name != "gpg-pubkey" {
			describe(p, "@System", "installed")
		}
	}
	for _, p := range found {
		describe(p.Package, p.Repository, "available")
	}
	return result, err
}
