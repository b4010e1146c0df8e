package packages

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
)

// Apt manages Debian's packages.
type Apt struct {
	Host
	// DpkgOptions are dpkg's long options, without their dashes.
	DpkgOptions []string
	// Release is the suite to prefer.
	Release string
	// Recommends, if set, overrides the host's choice of whether to install recommended packages.
	Recommends *bool
	// ServicePolicy, if set, is what policy-rc.d answers meanwhile: 101 keeps services from starting.
	ServicePolicy *int64

	Force, AutoRemove, NeverRemove, OnlyUpgrade, FixBroken bool
	AllowUnauthenticated, AllowDowngrade, AllowHeld        bool
}

// Pin implements Manager.
func (a *Apt) Pin(name, version string) string { return name + "=" + version }

// Refresh implements Manager. An index that could not be fetched is an error, though apt only warns.
func (a *Apt) Refresh(ctx context.Context) error {
	out, err := a.fetch(ctx, []string{"apt-get", "-q", "update"})
	if err == nil && strings.Contains(out.Stderr, "Some index files failed to download") {
		refusal := &CommandError{Command: out.Command}
		refusal.Stdout, refusal.Stderr = out.Stdout, out.Stderr
		return refusal
	}
	return err
}

// Refreshed returns when the indexes last changed.
func (a *Apt) Refreshed() time.Time {
	for _, path := range []string{"/var/lib/apt/periodic/update-success-stamp", "/var/lib/apt/lists"} {
		if info, err := os.Stat(path); err == nil {
			return info.ModTime()
		}
	}
	return time.Unix(0, 0)
}

// change runs apt-get or aptitude, which in check mode only says what it would do.
func (a *Apt) change(ctx context.Context, tool string, words ...[]string) (Outcome, error) {
	argv := []string{tool, "-y"}
	for _, option := range a.DpkgOptions {
		argv = append(argv, "-o", "Dpkg::Options::=--"+option)
	}
	force := "--force-yes"
	if tool == "aptitude" {
		force = "--allow-untrusted"
	}
	return a.transact(ctx, slices.Concat(argv, when(a.Force, force)), slices.Concat(words...))
}

// transact runs apt-get, aptitude or dpkg, all of which can simulate.
func (a *Apt) transact(ctx context.Context, program, words []string) (Outcome, error) {
	argv := slices.Concat(program, words)
	apply := func() (Outcome, error) { return a.underPolicy(ctx, argv) }
	predict := func() (Outcome, error) { return a.run(ctx, program, []string{"--simulate"}, words) }
	return change.ApplyOrPredict(ctx, change.Program(argv...), apply, predict)
}

// underPolicy runs a command with ServicePolicy in place of the host's own policy.
func (a *Apt) underPolicy(ctx context.Context, argv []string) (out Outcome, err error) {
	const path, aside = "/usr/sbin/policy-rc.d", "/usr/sbin/policy-rc.d.slipway-saved"
	if a.ServicePolicy == nil {
		return a.finish(ctx, "", argv)
	}
	if _, err := os.Lstat(aside); err == nil {
		return out, fmt.Errorf("%s is left from a run that was cut short; move it back to %s", aside, path)
	}
	restore := func() error { return os.Rename(aside, path) }
	if err := os.Rename(path, aside); files.IsMissing(err) {
		restore = func() error { return os.Remove(path) }
	} else if err != nil {
		return out, err
	}
	script := files.FromText(fmt.Sprintf("#!/bin/sh\nexit %d\n", *a.ServicePolicy))
	// The file is there only meanwhile, so the door need not hear of it.
	if _, err = new(files.Editor).Replace(change.Through(ctx, change.Door{}), path, files.Replacement{Write: script, Attributes: files.Attributes{Mode: files.ExactMode(0o755)}}); err == nil {
		out, err = a.finish(ctx, "", argv)
	}
	return out, errors.Join(err, restore())
}

func (a *Apt) installFlags() []string {
	return slices.Concat(when(a.NeverRemove, "--no-remove"), when(a.Release != "", "-t", a.Release),
		when(a.AllowUnauthenticated, "--allow-unauthenticated"), when(a.AllowDowngrade, "--allow-downgrades"))
}

func (a *Apt) installCommand(ctx context.Context, command string, targets []string) (Outcome, error) {
	out, err := a.change(ctx, "apt-get", a.installFlags(),
		when(a.OnlyUpgrade, "--only-upgrade"), when(a.FixBroken, "--fix-broken"), when(a.AutoRemove && command == "install", "--auto-remove"),
		when(a.Recommends != nil && *a.Recommends, "-o", "APT::Install-Recommends=yes"),
		when(a.Recommends != nil && !*a.Recommends, "-o", "APT::Install-Recommends=no"),
		when(a.AllowHeld, "--allow-change-held-packages"), []string{command, "--"}, targets)
	out.Changed, out.Targets = err == nil, targets
	return out, err
}

// Install implements Manager. It also marks the packages as wanted for their own sake.
func (a *Apt) Install(ctx context.Context, specs []string) (Outcome, error) {
	return a.install(ctx, specs, false)
}

// Upgrade implements Manager.
func (a *Apt) Upgrade(ctx context.Context, specs []string) (Outcome, error) {
	return a.install(ctx, specs, true)
}

func (a *Apt) read(ctx context.Context, specs []string) (dpkgStatus, []aptSpec, error) {
	status, err := readDpkgStatus()
	if err != nil {
		return status, nil, err
	}
	expanded, err := a.expand(ctx, specs)
	return status, expanded, err
}

func (a *Apt) install(ctx context.Context, specs []string, upgrade bool) (out Outcome, err error) {
	status, expanded, err := a.read(ctx, specs)
	if err != nil {
		return out, err
	}
	targets, names, err := a.plan(ctx, status, expanded, upgrade)
	if len(targets) > 0 {
		out, err = a.installCommand(ctx, "install", targets)
	}
	if err != nil {
		return out, err
	}
	if names, err = status.automatic(names); len(names) > 0 { // this completes the installation, so it too ignores a cancellation
		_, err = a.commit(context.WithoutCancel(ctx), "", []string{"apt-mark", "manual", "--"}, names)
	}
	return out, err
}

// InstallBuildDependencies installs what it takes to build the source packages.
func (a *Apt) InstallBuildDependencies(ctx context.Context, specs []string) (Outcome, error) {
	_, expanded, err := a.read(ctx, specs)
	if err != nil || len(expanded) == 0 {
		return Outcome{}, err
	}
	var targets []string
	for _, spec := range expanded {
		targets = append(targets, spec.String())
	}
	return judged(a.installCommand(ctx, "build-dep", targets))
}

// judged sets Changed from the summary that apt-get or aptitude printed.
func judged(out Outcome, err error) (Outcome, error) {
	summary := strings.Replace(out.Stdout, "\n0 packages upgraded", "\n0 upgraded", 1)
	out.Changed = err == nil && !strings.Contains(summary, "\n0 upgraded, 0 newly installed, 0 to remove")
	return out, err
}

// UpgradeAll implements Manager. It installs new dependencies, but removes nothing to make room.
func (a *Apt) UpgradeAll(ctx context.Context) (Outcome, error) {
	return judged(a.change(ctx, "apt-get", a.installFlags(), []string{"upgrade", "--with-new-pkgs"}, when(a.AutoRemove, "--auto-remove")))
}

// UpgradeDistribution is UpgradeAll that may remove packages.
func (a *Apt) UpgradeDistribution(ctx context.Context) (Outcome, error) {
	return judged(a.change(ctx, "apt-get", a.installFlags(), []string{"dist-upgrade"}, when(a.AutoRemove, "--auto-remove")))
}

// UpgradeWithAptitude runs "safe-upgrade" or "full-upgrade". aptitude has no NeverRemove or AllowDowngrade.
func (a *Apt) UpgradeWithAptitude(ctx context.Context, command string) (Outcome, error) {
	return judged(a.change(ctx, "aptitude", when(a.AllowUnauthenticated, "--allow-untrusted"), when(a.Release != "", "-t", a.Release), []string{command}))
}

// Remove implements Manager.
func (a *Apt) Remove(ctx context.Context, specs []string, purge bool) (Outcome, error) {
	status, expanded, err := a.read(ctx, specs)
	var targets []string
	for _, spec := range expanded {
		if have := status.find(spec.name); spec.metBy(have) || (purge && have.leftFiles()) {
			targets = append(targets, spec.name)
		}
	}
	if err != nil || targets == nil {
		return Outcome{}, err
	}
	out, err := a.change(ctx, "apt-get", []string{"-q"}, when(purge, "--purge"), when(a.AutoRemove, "--auto-remove"),
		when(a.AllowHeld, "--allow-change-held-packages"), []string{"remove", "--"}, targets)
	out.Changed, out.Targets = err == nil, targets
	return out, err
}

// RemoveUnused removes the dependencies that nothing needs any more.
func (a *Apt) RemoveUnused(ctx context.Context, purge bool) (Outcome, error) {
	out, err := a.change(ctx, "apt-get", when(purge, "--purge"), []string{"autoremove"})
	out.Changed = strings.Contains(out.Stdout, "The following packages will be REMOVED")
	return out, err
}

// CleanObsolete deletes the downloads that no repository offers any more.
func (a *Apt) CleanObsolete(ctx context.Context) (Outcome, error) {
	out, err := a.change(ctx, "apt-get", []string{"autoclean"})
	out.Changed = strings.Contains(out.Stdout, "Del ")
	return out, err
}

// Clean deletes every download.
func (a *Apt) Clean(ctx context.Context) (out Outcome, err error) {
	out, err = a.commit(ctx, "", []string{"apt-get", "clean"})
	out.Changed = err == nil
	return out, err
}
