package packages

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/change"
)

// standing is how a spec relates to what is installed.
type standing int

const (
	missing standing = iota
	met
	older     // it names a version before the installed one
	newer     // it names a version after the installed one
	openEnded // a group, or a pattern that matches something installed, may stand for more
)

func isGroup(spec string) bool { return strings.HasPrefix(spec, "@") }

func standingOf(wanted Package, installed []Package) standing {
	found := missing
	for _, have := range installed {
		if have.Name == wanted.Name && have.Arch == wanted.Arch {
			order := CompareRPM(wanted.FullVersion(), have.FullVersion())
			if order == 0 {
				return met
			} else if order < 0 || found == older {
				found = older
			} else {
				found = newer
			}
		}
	}
	return found
}

// standing asks dnf, which is slow to start, only where rpm's database leaves a doubt.
func (d *Dnf) standing(ctx context.Context, spec string, installed []Package) (standing, error) {
	matches := slices.ContainsFunc(installed, func(p Package) bool { return p.AnswersTo(spec) })
	switch {
	case isGroup(spec) || (matches && IsPattern(spec)):
		return openEnded, nil
	case matches:
		return met, nil
	case strings.HasSuffix(spec, ".rpm"):
		inFile, err := d.list(ctx, "--package", spec)
		if err != nil || len(inFile) == 0 {
			return missing, err
		}
		return standingOf(inFile[0], installed), nil
	}
	provided, err := d.provides(ctx, spec)
	if err != nil || (provided && strings.ContainsAny(spec, "/ (")) {
		return met, err
	}
	hasVersion := slices.ContainsFunc(installed, func(p Package) bool {
		rest, ok := strings.CutPrefix(spec, p.Name+"-")
		return ok && rest != "" && isDigit(rest[0])
	})
	if IsPattern(spec) || (!provided && !hasVersion) {
		return missing, nil
	}
	// A package of that very name wins over another that provides it.
	offered, err := d.Available(ctx, false, spec)
	offered = slices.DeleteFunc(offered, func(p Offered) bool { return p.Arch == "src" })
	if len(offered) > 0 {
		newest := slices.MaxFunc(offered, func(a, b Offered) int { return CompareRPM(a.FullVersion(), b.FullVersion()) })
		return standingOf(newest.Package, installed), err
	} else if provided {
		return met, err
	}
	return missing, err
}

// Install implements Manager. A spec may also be an @group, a capability or the path of an .rpm file.
func (d *Dnf) Install(ctx context.Context, specs []string) (Outcome, error) {
	return d.install(ctx, specs, d.OnlyUpgrade)
}

// Upgrade implements Manager.
func (d *Dnf) Upgrade(ctx context.Context, specs []string) (Outcome, error) {
	return d.install(ctx, specs, true)
}

func (d *Dnf) install(ctx context.Context, specs []string, upgrade bool) (out Outcome, err error) {
	installed, err := d.Installed(ctx)
	if err != nil {
		return out, err
	}
	var toInstall, toUpgrade []string
	for _, spec := range specs {
		is, err := d.standing(ctx, spec, installed)
		if err != nil {
			return out, err
		}
		isFile := strings.HasSuffix(spec, ".rpm")
		toInstall = append(toInstall, when(!d.OnlyUpgrade && is != met && (is != older || d.AllowDowngrade), spec)...)
		toUpgrade = append(toUpgrade, when(upgrade && ((is == met && !isFile) || is == openEnded || (is == newer && isFile && d.OnlyUpgrade)), spec)...)
	}
	if toInstall != nil {
		if out, err = d.transact(ctx, "install", toInstall); change.Checking(ctx) && out.Changed {
			// dnf cannot upgrade a group that it only pretended to install.
			toUpgrade = slices.DeleteFunc(toUpgrade, isGroup)
		}
	}
	if err != nil || len(toUpgrade) == 0 {
		return out, err
	}
	upgraded, err := d.transact(ctx, "upgrade", toUpgrade)
	return out.then(upgraded), err
}

// UpgradeAll implements Manager.
func (d *Dnf) UpgradeAll(ctx context.Context) (Outcome, error) {
	return d.transact(ctx, "upgrade", nil)
}

// Remove implements Manager. rpm has no purge.
func (d *Dnf) Remove(ctx context.Context, specs []string, _ bool) (out Outcome, err error) {
	installed, err := d.Installed(ctx)
	if err != nil {
		return out, err
	}
	var targets []string
	for _, spec := range specs {
		if isGroup(spec) && strings.Contains(spec, ":") {
			return out, fmt.Errorf("removing a module stream (%s) is not supported; run 'dnf module remove' and 'dnf module reset'", spec)
		}
		present := isGroup(spec) || slices.ContainsFunc(installed, func(p Package) bool { return p.AnswersTo(spec) })
		if !present {
			if present, err = d.provides(ctx, spec); err != nil {
				return out, err
			}
		}
		targets = append(targets, when(present, spec)...)
	}
	if targets != nil {
		out, err = d.transact(ctx, "remove", targets)
	}
	if err != nil || !d.AutoRemove {
		return out, err
	}
	unused, err := d.transact(ctx, "autoremove", nil)
	return out.then(unused), err
}
