package packages

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
)

// Apk manages Alpine's packages.
type Apk struct {
	Host
	// Repositories, if any, replace the host's own.
	Repositories []string
	// World is the list of what was asked for, if not /etc/apk/world.
	World   string
	NoCache bool
	// Available makes UpgradeAll take the repositories' versions, even older ones.
	Available bool
}

func (a *Apk) command(words ...[]string) []string {
	argv := slices.Concat([]string{"apk"}, when(a.NoCache, "--no-cache"))
	argv = append(argv, when(len(a.Repositories) > 0, "--repositories-file", "/dev/null")...)
	for _, repository := range a.Repositories {
		argv = append(argv, "--repository", repository)
	}
	return append(argv, slices.Concat(words...)...)
}

func (a *Apk) call(ctx context.Context, words ...[]string) (Outcome, error) {
	return a.run(ctx, a.command(words...))
}

// parseApkName splits NAME-VERSION-rRELEASE.
func parseApkName(text string) Package {
	parts := strings.Split(text, "-")
	if n := len(parts); n > 2 {
		return Package{Name: strings.Join(parts[:n-2], "-"), Version: parts[n-2], Release: parts[n-1]}
	}
	return Package{Name: text}
}

// Installed implements Manager.
func (a *Apk) Installed(ctx context.Context) (all []Package, err error) {
	out, err := a.call(ctx, []string{"info", "-v"})
	for _, line := range lines(out.Stdout) {
		if !strings.Contains(line, " ") {
			all = append(all, parseApkName(line))
		}
	}
	return all, err
}

// Candidate implements Manager.
func (a *Apk) Candidate(ctx context.Context, name string) (string, error) {
	out, err := a.call(ctx, []string{"search", "--exact", "--", name})
	for _, line := range lines(out.Stdout) {
		if p := parseApkName(line); p.Name == name {
			return p.FullVersion(), err
		}
	}
	return "", err
}

// Pin implements Manager.
func (a *Apk) Pin(name, version string) string { return name + "=" + version }

// Refresh implements Manager.
func (a *Apk) Refresh(ctx context.Context) error {
	_, err := a.fetch(ctx, a.command([]string{"update"}))
	return err
}

func (a *Apk) transact(ctx context.Context, command, targets []string) (Outcome, error) {
	out, err := a.commitOrSimulate(ctx, func(simulate bool) []string {
		return a.command(command, when(simulate, "--simulate"), when(targets != nil, "--"), targets)
	})
	out.Targets = targets
	out.Added, out.Removed = parseApkSteps(out.Stdout)
	out.Changed = err == nil && len(out.Added)+len(out.Removed) > 0
	return out, err
}

// parseApkSteps reads lines such as "(1/2) Upgrading curl (8.0-r0 -> 8.1-r0)".
func parseApkSteps(text string) (added, removed []Package) {
	for _, line := range lines(text) {
		_, step, _ := strings.Cut(line, ") ")
		words := strings.Fields(strings.NewReplacer("(", "", ")", "").Replace(step))
		if line[0] != '(' || len(words) < 3 {
			continue
		}
		first, last := Package{Name: words[1], Version: words[2]}, Package{Name: words[1], Version: words[len(words)-1]}
		if words[0] != "Installing" {
			removed = append(removed, first)
		}
		if words[0] != "Purging" {
			added = append(added, last)
		}
	}
	return added, removed
}

func (a *Apk) install(ctx context.Context, specs []string, upgrade bool) (Outcome, error) {
	world, err := files.Read(a.Env.Resolve(cmp.Or(a.World, "/etc/apk/world")), files.ReadLimit)
	if err != nil {
		return Outcome{}, err
	}
	unlisted := slices.DeleteFunc(slices.Clone(specs), func(spec string) bool {
		return slices.ContainsFunc(strings.Fields(world), func(entry string) bool {
			return entry == spec || entry[:strings.IndexAny(entry+"=", "@=<>~")] == spec
		})
	})
	targets := unlisted
	if upgrade {
		if err := a.refuseVirtual(ctx, specs); err != nil {
			return Outcome{}, err
		}
		out, err := a.call(ctx, []string{"version", "--limit", "<"})
		if err != nil {
			return out, err
		}
		targets = slices.DeleteFunc(slices.Clone(specs), func(spec string) bool {
			return !slices.Contains(unlisted, spec) && !slices.ContainsFunc(strings.Fields(out.Stdout), func(word string) bool { return parseApkName(word).Name == spec })
		})
	}
	if len(targets) == 0 {
		return Outcome{}, nil
	}
	out, err := a.transact(ctx, append([]string{"add"}, when(len(targets) > len(unlisted), "--upgrade")...), targets)
	out.Changed = err == nil // the world changed, even if all was installed as a dependency
	return out, err
}

// refuseVirtual fails for a name made by "apk add --virtual". It has no newer version, though its members may.
func (a *Apk) refuseVirtual(ctx context.Context, specs []string) error {
	for _, spec := range specs {
		out, err := a.call(ctx, []string{"info", "--description", "--", spec})
		if err := unlessExited(err, 1); err != nil {
			return err
		}
		if strings.Contains(out.Stdout, "virtual meta package") {
			return fmt.Errorf("upgrading the virtual package %s is not supported; name the packages that it holds", spec)
		}
	}
	return nil
}

// Install implements Manager.
func (a *Apk) Install(ctx context.Context, specs []string) (Outcome, error) {
	return a.install(ctx, specs, false)
}

// Upgrade implements Manager.
func (a *Apk) Upgrade(ctx context.Context, specs []string) (Outcome, error) {
	return a.install(ctx, specs, true)
}

// UpgradeAll implements Manager.
func (a *Apk) UpgradeAll(ctx context.Context) (Outcome, error) {
	return a.transact(ctx, append([]string{"upgrade"}, when(a.Available, "--available")...), nil)
}

func (a *Apk) present(ctx context.Context, specs []string) (found []string, err error) {
	for _, spec := range specs {
		if _, err := a.call(ctx, []string{"info", "--installed", "--", spec}); err == nil {
			found = append(found, spec)
		} else if !exitedWith(err, 1) {
			return nil, err
		}
	}
	return found, nil
}

// Remove implements Manager.
func (a *Apk) Remove(ctx context.Context, specs []string, purge bool) (Outcome, error) {
	targets, err := a.present(ctx, specs)
	if err != nil || targets == nil {
		return Outcome{}, err
	}
	out, err := a.transact(ctx, append([]string{"del"}, when(purge, "--purge")...), targets)
	if err != nil || change.Checking(ctx) {
		return out, err
	}
	// apk reports success for a package that it keeps because another needs it.
	kept, err := a.present(context.WithoutCancel(ctx), targets)
	if kept != nil {
		err = fmt.Errorf("other packages still need %s", strings.Join(kept, ", "))
	}
	return out, err
}
