package packages

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
)

// zypper's exit codes that are no failure, or that call for a second run.
const (
	zypperNoRepositories = 6
	zypperNeedsReboot    = 102
	zypperUpdatedItself  = 103
	zypperNotFound       = 104
	zypperSkippedRepo    = 106
	zypperScriptFailed   = 107
)

// Zypper manages SUSE's packages. A spec may start with "-" or "~" to remove, or "+" to install.
type Zypper struct {
	RPM
	// Kind is what specs name: "package" if empty, or "patch", "pattern" and so on.
	Kind string
	// GlobalArgs go before the command, and Args after it.
	GlobalArgs, Args                                  []string
	SkipSignatures, ImportKeys, NoRecommends, Verbose bool
	Force, ForceResolution, AllowDowngrade            bool
	ReplaceFiles, AllowVendorChange, AutoRemove       bool
	// RetryScriptErrors runs a command again if only a package's script failed.
	RetryScriptErrors bool
}

type zypperSolvable struct {
	Name    string `xml:"name,attr"`
	Edition string `xml:"edition,attr"`
	Old     string `xml:"edition-old,attr"`
	Arch    string `xml:"arch,attr"`
}

type zypperReply struct {
	Messages []string         `xml:"message"`
	Found    []zypperSolvable `xml:"search-result>solvable-list>solvable"`
	Summary  struct {
		Groups []struct {
			XMLName   xml.Name
			Solvables []zypperSolvable `xml:"solvable"`
		} `xml:",any"`
	} `xml:"install-summary"`
	Repositories []ZypperRepository `xml:"repo-list>repo"`
}

// ZypperMessages returns the messages in zypper's XML output.
func ZypperMessages(output string) []string {
	var reply zypperReply
	_ = xml.Unmarshal([]byte(output), &reply) // what came before a fault is still worth showing
	return reply.Messages
}

func (z *Zypper) command(words ...[]string) []string {
	program := []string{"zypper", "--non-interactive", "--xmlout"}
	return slices.Concat(program, when(!z.Verbose, "--quiet"), z.GlobalArgs, slices.Concat(words...))
}

// withReply adds to what zypper did the XML that it printed.
func withReply(out Outcome, err error) (Outcome, zypperReply, error) {
	var reply zypperReply
	malformed := xml.Unmarshal([]byte(out.Stdout), &reply)
	return out, reply, cmp.Or(err, malformed)
}

func (z *Zypper) call(ctx context.Context, words ...[]string) (Outcome, zypperReply, error) {
	return withReply(z.run(ctx, z.command(words...)))
}

func (z *Zypper) kind() []string { return []string{"--type", cmp.Or(z.Kind, "package")} }

func (z *Zypper) search(ctx context.Context, onlyInstalled bool, names []string) ([]zypperSolvable, error) {
	if len(names) == 0 {
		return nil, nil
	}
	_, reply, err := z.call(ctx, when(onlyInstalled, "--disable-repositories"), []string{"search", "--match-exact", "--details"}, z.kind(),
		when(onlyInstalled, "--installed-only"), []string{"--"}, names)
	return reply.Found, unlessExited(err, zypperNotFound, zypperSkippedRepo)
}

// Pin implements Manager.
func (z *Zypper) Pin(name, version string) string { return name + "=" + version }

// Candidate implements Manager.
func (z *Zypper) Candidate(ctx context.Context, name string) (best string, err error) {
	found, err := z.search(ctx, false, []string{name})
	for _, s := range found {
		if best == "" || CompareRPM(s.Edition, best) > 0 {
			best = s.Edition
		}
	}
	return best, err
}

func (z *Zypper) trust() []string {
	return slices.Concat(when(z.SkipSignatures, "--no-gpg-checks"), when(z.ImportKeys, "--gpg-auto-import-keys"))
}

// Refresh implements Manager.
func (z *Zypper) Refresh(ctx context.Context) error {
	_, err := z.fetch(ctx, z.command(z.trust(), []string{"refresh"}))
	return err
}

func (z *Zypper) transact(ctx context.Context, command string, targets []string) (all Outcome, err error) {
	if files.Exists("/usr/sbin/transactional-update") && rootIsReadOnly() {
		return all, errors.New("a host that is updated with transactional-update is not supported")
	}
	flags := when(z.AutoRemove, "--clean-deps")
	if command != "remove" {
		pinned := slices.ContainsFunc(targets, func(spec string) bool { return strings.ContainsAny(spec, "<=>") })
		flags = slices.Concat([]string{"--auto-agree-with-licenses"}, when(z.NoRecommends, "--no-recommends"), when(z.Force, "--force"),
			when(z.ForceResolution, "--force-resolution"), when(z.AllowDowngrade || pinned, "--oldpackage"), when(z.ReplaceFiles, "--replacefiles"),
			when(z.AllowVendorChange && command == "dist-upgrade", "--allow-vendor-change"))
	}
	for attempt := range 2 {
		var out Outcome
		var reply zypperReply
		out, reply, err = withReply(z.commitOrSimulate(ctx, func(simulate bool) []string {
			return z.command(when(command != "remove", z.trust()...), []string{command},
				when(command != "patch" && command != "dist-upgrade", z.kind()...),
				when(simulate, "--dry-run"), flags, z.Args, when(targets != nil, "--"), targets)
		}))
		for _, group := range reply.Summary.Groups {
			for _, s := range group.Solvables {
				if p := (Package{Name: s.Name, Version: s.Edition, Arch: s.Arch}); group.XMLName.Local == "to-remove" {
					out.Removed = append(out.Removed, p)
				} else if out.Added = append(out.Added, p); s.Old != "" {
					out.Removed = append(out.Removed, Package{Name: s.Name, Version: s.Old, Arch: s.Arch})
				}
			}
		}
		all = all.then(out)
		if again := exitedWith(err, zypperUpdatedItself) || (z.RetryScriptErrors && exitedWith(err, zypperScriptFailed)); !again || attempt > 0 {
			break
		}
	}
	err = unlessExited(err, zypperNeedsReboot)
	all.Changed, all.Targets = err == nil && len(all.Added)+len(all.Removed) > 0, targets
	return all, err
}

func rootIsReadOnly() bool {
	mounts, _ := files.Read("/proc/mounts", files.ReadLimit)
	return strings.Contains(mounts, " / btrfs ro,")
}

// pending returns the specs, each with its sign, that what is installed does not settle.
func (z *Zypper) pending(ctx context.Context, specs []string, sign string, trustInstalled bool) (targets []string, err error) {
	var signed, names []string
	for _, spec := range specs {
		if rest, ok := strings.CutPrefix(spec, "~"); ok {
			spec = "-" + rest
		}
		if strings.Contains(spec, "://") || strings.HasSuffix(spec, ".rpm") {
			targets = append(targets, spec)
		} else if spec != "" {
			if spec[0] != '+' && spec[0] != '-' {
				spec = sign + spec
			}
			signed, names = append(signed, spec), append(names, spec[1:strings.IndexAny(spec+"=", "<=>")])
		}
	}
	if !trustInstalled {
		return append(targets, signed...), nil
	}
	found, err := z.search(ctx, true, names)
	for i, spec := range signed {
		present := slices.ContainsFunc(found, func(s zypperSolvable) bool { return s.Name == names[i] })
		targets = append(targets, when(present != (spec[0] == '+') || (spec[0] == '+' && spec[1:] != names[i]), spec)...)
	}
	return targets, err
}

func (z *Zypper) install(ctx context.Context, specs []string, upgrade bool) (Outcome, error) {
	targets, err := z.pending(ctx, specs, "+", !upgrade)
	if err != nil || targets == nil {
		return Outcome{}, err
	}
	return z.transact(ctx, "install", targets)
}

// Install implements Manager.
func (z *Zypper) Install(ctx context.Context, specs []string) (Outcome, error) {
	return z.install(ctx, specs, false)
}

// Upgrade implements Manager.
func (z *Zypper) Upgrade(ctx context.Context, specs []string) (Outcome, error) {
	return z.install(ctx, specs, true)
}

// UpgradeAll implements Manager. If Kind is "patch", it applies the patches.
func (z *Zypper) UpgradeAll(ctx context.Context) (Outcome, error) {
	if z.Kind == "patch" {
		return z.transact(ctx, "patch", nil)
	}
	return z.transact(ctx, "update", nil)
}

// UpgradeDistribution is UpgradeAll that may remove and downgrade packages.
func (z *Zypper) UpgradeDistribution(ctx context.Context) (Outcome, error) {
	return z.transact(ctx, "dist-upgrade", nil)
}

// Remove implements Manager. rpm has no purge.
func (z *Zypper) Remove(ctx context.Context, specs []string, _ bool) (Outcome, error) {
	for _, spec := range specs {
		if strings.HasPrefix(spec, "+") {
			return Outcome{}, errors.New("Can not combine '+' prefix with state=remove/absent.")
		} else if strings.Contains(spec, "://") || strings.HasSuffix(spec, ".rpm") {
			return Outcome{}, errors.New("Can not remove via URL.")
		}
	}
	if z.Kind == "patch" {
		return Outcome{}, errors.New("Can not remove patches.")
	}
	targets, err := z.pending(ctx, specs, "-", true)
	if err != nil || targets == nil {
		return Outcome{}, err
	}
	for i := range targets {
		targets[i] = targets[i][1:]
	}
	return z.transact(ctx, "remove", targets)
}
