package packages

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
)

// Dnf manages the packages of the Red Hat family, with dnf 4 or 5.
type Dnf struct {
	RPM
	// Program is "dnf" if empty.
	Program string
	// Settings override dnf.conf, each as NAME=VALUE.
	Settings                                 []string
	Config, ReleaseVersion, DownloadDir      string
	EnableRepos, DisableRepos                []string
	EnablePlugins, DisablePlugins            []string
	Exclude                                  []string
	DisableExcludes                          string
	AllowDowngrade, AllowErasing, SkipBroken bool
	OnlyUpgrade, OnlySecurity, OnlyBugfix    bool
	DownloadOnly, CacheOnly, SkipSignatures  bool
	// AutoRemove makes Remove also take every dependency that nothing needs.
	AutoRemove bool
}

func (d *Dnf) program() string { return cmp.Or(d.Program, "dnf") }

func (d *Dnf) isFive() bool {
	path, _ := d.Env.FindTool(d.program())
	return filepath.Base(files.RealPath(path)) == "dnf5"
}

func (d *Dnf) base() []string {
	argv := slices.Concat([]string{d.program()}, when(d.Config != "", "--config="+d.Config), when(d.CacheOnly, "--cacheonly"),
		when(d.Root != "" && d.Root != "/", "--installroot="+d.Root), when(d.ReleaseVersion != "", "--releasever="+d.ReleaseVersion),
		when(d.SkipSignatures, "--nogpgcheck"), when(d.DisableExcludes != "" && d.isFive(), "--setopt=disable_excludes="+strings.Replace(d.DisableExcludes, "all", "*", 1)),
		when(d.DisableExcludes != "" && !d.isFive(), "--disableexcludes="+d.DisableExcludes))
	add := func(flag string, items []string) {
		for _, item := range items {
			argv = append(argv, when(item != "", flag+item)...)
		}
	}
	add("--setopt=", d.Settings)
	add("--disablerepo=", d.DisableRepos)
	add("--enablerepo=", d.EnableRepos)
	add("--disableplugin=", d.DisablePlugins)
	add("--enableplugin=", d.EnablePlugins)
	add("--exclude=", d.Exclude)
	return argv
}

// Pin implements Manager.
func (d *Dnf) Pin(name, version string) string { return name + "-" + version }

// Refresh implements Manager.
func (d *Dnf) Refresh(ctx context.Context) error {
	_, err := d.fetch(ctx, d.base(), []string{"-y", "--refresh", "makecache"})
	return err
}

// Offered is a package in a repository.
type Offered struct {
	Package
	Repository string
}

// Available returns the repositories' packages that have one of the names, or with none, all.
// With upgrades it returns only those that would upgrade something installed.
func (d *Dnf) Available(ctx context.Context, upgrades bool, names ...string) (all []Offered, err error) {
	if err := refuseOptions(names); err != nil {
		return nil, err
	}
	out, err := d.run(ctx, d.base(), []string{"-q", "-y", "repoquery", "--qf", "%{name}|%{epoch}|%{version}|%{release}|%{arch}|%{repoid}\n"}, when(upgrades, "--upgrades"), names)
	for _, line := range lines(out.Stdout) {
		if f := strings.Split(line, "|"); len(f) == 6 {
			all = append(all, Offered{Package{Name: f[0], Epoch: f[1], Version: f[2], Release: f[3], Arch: f[4]}, f[5]})
		}
	}
	return all, err
}

// Repositories returns the ids of the enabled ones.
func (d *Dnf) Repositories(ctx context.Context) (ids []string, err error) {
	out, err := d.run(ctx, d.base(), []string{"-q", "repolist"})
	for _, line := range lines(out.Stdout) {
		if id, _, _ := strings.Cut(line, " "); !strings.HasPrefix(line, "repo id ") {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// Candidate implements Manager.
func (d *Dnf) Candidate(ctx context.Context, name string) (best string, err error) {
	offered, err := d.Available(ctx, false, name)
	for _, p := range offered {
		if p.Arch != "src" && (best == "" || CompareRPM(p.FullVersion(), best) > 0) {
			best = p.FullVersion()
		}
	}
	return best, err
}

// refuseOptions is for the tools that do not take "--".
func refuseOptions(specs []string) error {
	for _, spec := range specs {
		if strings.HasPrefix(spec, "-") {
			return fmt.Errorf("'%s' is an option, not a package", spec)
		}
	}
	return nil
}

// transact runs one transaction, which in check mode dnf only describes.
func (d *Dnf) transact(ctx context.Context, command string, targets []string) (Outcome, error) {
	if err := refuseOptions(targets); err != nil {
		return Outcome{}, err
	}
	before, err := d.Installed(ctx)
	if err != nil {
		return Outcome{}, err
	}
	adds := command == "install" || command == "upgrade"
	destination := "--destdir="
	if d.isFive() {
		destination = "--setopt=destdir="
	}
	words := slices.Concat([]string{fmt.Sprint("--setopt=clean_requirements_on_remove=", d.AutoRemove), command},
		when(adds && d.AllowErasing, "--allowerasing"), when(adds && d.DownloadOnly, "--downloadonly"),
		when(adds && d.DownloadOnly && d.DownloadDir != "", destination+d.DownloadDir),
		when(d.SkipBroken && !d.isFive(), "--setopt=strict=false"), when(d.SkipBroken && d.isFive(), "--setopt=skip_broken=true", "--setopt=skip_unavailable=true"),
		when(command == "upgrade" && d.OnlySecurity, "--security"), when(command == "upgrade" && d.OnlyBugfix, "--bugfix"), targets)
	out, err := d.commitOrSimulate(ctx, func(simulate bool) []string {
		return slices.Concat(d.base(), when(simulate, "--assumeno"), when(!simulate, "--assumeyes"), words)
	})
	if change.Checking(ctx) && exitedWith(err, 1) && strings.Contains(out.Stderr+out.Stdout, "Operation aborted") {
		err = nil
	}
	if err != nil {
		return out, err
	}
	out.Targets = targets
	if change.Checking(ctx) || d.DownloadOnly {
		out.Added, out.Removed = parseTransaction(out.Stdout, before)
	} else {
		var after []Package
		after, err = d.Installed(context.WithoutCancel(ctx)) // a cancelled task still reports what it did
		out.Added, out.Removed = onlyIn(after, before), onlyIn(before, after)
	}
	// "Installing Groups" is no sign of a change: dnf says that each time.
	out.Changed = len(out.Added)+len(out.Removed) > 0 || strings.Contains(out.Stdout, "\nEnabling module streams")
	return out, err
}

func onlyIn(these, those []Package) []Package {
	known := map[string]bool{}
	for _, p := range those {
		known[p.NEVRA()] = true
	}
	return slices.DeleteFunc(slices.Clone(these), func(p Package) bool { return known[p.NEVRA()] || p.Name == "gpg-pubkey" })
}

// parseTransaction reads dnf's table, in which a long name may have a line to itself.
func parseTransaction(text string, installed []Package) (added, removed []Package) {
	var verb string
	var row []string
	for _, line := range lines(text) {
		if line[0] != ' ' {
			verb, _, _ = strings.Cut(strings.TrimSuffix(line, ":"), " ")
			if row = nil; strings.HasPrefix(line, "Transaction Summary") {
				break
			} else if strings.Contains(strings.ToLower(line), "groups") || strings.Contains(line, "module profiles") {
				verb = ""
			}
			continue
		}
		if row = append(row, strings.Fields(line)...); len(row) < 5 && !slices.Contains(row, "replacing") {
			continue
		}
		if row[0] != "replacing" {
			parts := splitDebian(row[2])
			p := Package{Name: row[0], Arch: row[1], Epoch: parts[0], Version: parts[1], Release: parts[2]}
			switch verb {
			case "Removing":
				removed = append(removed, p)
			case "Upgrading", "Downgrading":
				removed = append(removed, slices.DeleteFunc(slices.Clone(installed), func(old Package) bool { return !old.AnswersTo(p.Name + "." + p.Arch) })...)
				fallthrough
			case "Installing", "Reinstalling":
				added = append(added, p)
			}
		}
		row = nil
	}
	return added, removed
}
