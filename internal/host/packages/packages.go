// Package packages installs and removes software, with whichever package manager a host has.
package packages

import (
	"context"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
)

// Manager is a package manager. A spec is a name, or whatever else the manager's own command line
// takes in place of one; Pin makes the spec of a version. Options that only one manager has are
// fields of its type.
type Manager interface {
	// Installed lists what is installed.
	Installed(ctx context.Context) ([]Package, error)
	// Candidate returns the newest version that Upgrade could leave installed, or "" if there is none.
	Candidate(ctx context.Context, name string) (string, error)
	// Pin returns the spec of one version of a package, as Package.FullVersion spells it.
	Pin(name, version string) string
	// Refresh fetches the repositories' indexes.
	Refresh(ctx context.Context) error
	// Install adds what is missing, and leaves alone what already fits its spec.
	Install(ctx context.Context, specs []string) (Outcome, error)
	// Upgrade is Install that also brings each package to its candidate.
	Upgrade(ctx context.Context, specs []string) (Outcome, error)
	// UpgradeAll upgrades everything that is installed.
	UpgradeAll(ctx context.Context) (Outcome, error)
	// Remove with purge also deletes configuration, where the manager would otherwise keep it.
	Remove(ctx context.Context, specs []string, purge bool) (Outcome, error)
}

// Package is an installed package.
type Package struct {
	Name, Version, Arch string
	// Epoch and Release are set by the managers that keep them apart from Version.
	Epoch, Release string
	Provides       []string
}

// FullVersion returns the version with its epoch and release.
func (p Package) FullVersion() string {
	version := p.Version
	if p.Epoch != "" && p.Epoch != "0" {
		version = p.Epoch + ":" + version
	}
	if p.Release != "" {
		version += "-" + p.Release
	}
	return version
}

// Outcome is what an operation did, or in check mode would do.
type Outcome struct {
	Changed bool
	// Targets are the specs that needed work.
	Targets []string
	// Added and Removed include dependencies, and an upgrade is in both. Apt leaves them empty.
	Added, Removed []Package
	// Command is the last that was run to make the change, if any was.
	Command        []string
	Stdout, Stderr string
}

// then adds a later step's outcome.
func (o Outcome) then(next Outcome) Outcome {
	if next.Command == nil {
		next.Command = o.Command
	}
	return Outcome{
		Changed: o.Changed || next.Changed, Targets: slices.Concat(o.Targets, next.Targets), Command: next.Command,
		Added: slices.Concat(o.Added, next.Added), Removed: slices.Concat(o.Removed, next.Removed),
		Stdout: o.Stdout + next.Stdout, Stderr: o.Stderr + next.Stderr,
	}
}

// UnknownError is a name or pattern that no repository has.
type UnknownError struct{ Spec string }

func (e *UnknownError) Error() string { return "no package matches '" + e.Spec + "'" }

// NoCandidateError is a known package of which no fitting version can be installed.
type NoCandidateError struct{ Spec string }

func (e *NoCandidateError) Error() string { return "no available installation candidate for " + e.Spec }

// IsPattern reports whether a name has wildcards.
func IsPattern(name string) bool { return strings.ContainsAny(name, "*?[]!") }

// when returns the words if they are wanted.
func when(wanted bool, words ...string) []string {
	if wanted {
		return words
	}
	return nil
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// Named returns the first package with a name.
func Named(all []Package, name string) (Package, bool) {
	if i := slices.IndexFunc(all, func(p Package) bool { return p.Name == name }); i >= 0 {
		return all[i], true
	}
	return Package{}, false
}

// Detect returns the host's package manager with its default options, or nil if it has none that is known.
func Detect(on Host) Manager {
	has := func(program string) bool {
		_, found := on.Env.FindTool(program)
		return found
	}
	switch {
	case has("apt-get") && files.Exists("/var/lib/dpkg/status"):
		return &Apt{Host: on, DpkgOptions: []string{"force-confold", "force-confdef"}}
	case has("dnf"):
		return &Dnf{RPM: RPM{Host: on}}
	case has("zypper"):
		return &Zypper{RPM: RPM{Host: on}}
	case has("pacman"):
		return &Pacman{Host: on}
	case has("apk"):
		return &Apk{Host: on}
	}
	return nil
}

// Versions returns the version of each installed package. Several of one name, as of a kernel, are joined by spaces.
func Versions(ctx context.Context, m Manager) (map[string]string, error) {
	versions := map[string]string{}
	if m == nil {
		return versions, nil
	}
	installed, err := m.Installed(ctx)
	for _, p := range installed {
		versions[p.Name] = strings.TrimSpace(versions[p.Name] + " " + p.FullVersion())
	}
	return versions, err
}
