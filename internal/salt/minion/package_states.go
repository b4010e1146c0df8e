package minion

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/packages"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

func packageStates() map[string]*State {
	const options = "refresh cache_valid_time fromrepo repo skip_verify force_yes install_recommends only_upgrade force_conf_new"
	const refused = "sources reinstall pkg_verify update_holds resolve_capabilities normalize=True"
	state := func(takes string, run func(*task, software) error) *State {
		return &State{Takes: takes, Refuses: refused, Traits: trait.Repeatable, apply: func(t *task) error {
			if t.flag(NewRun) {
				t.index.forget()
			}
			s, err := t.software(t.arguments)
			if err != nil {
				return err
			}
			return run(t, s)
		}}
	}
	return map[string]*State{
		"pkg.installed": state(options+" pkgs version allow_updates ignore_epoch hold skip_suggestions", func(t *task, s software) error { return t.install(s, false) }),
		"pkg.latest":    state(options+" pkgs", func(t *task, s software) error { return t.install(s, true) }),
		"pkg.removed":   state("pkgs version", func(t *task, s software) error { return t.remove(s, false) }),
		"pkg.purged":    state("pkgs version", func(t *task, s software) error { return t.remove(s, true) }),
		"pkg.uptodate":  state("refresh cache_valid_time dist_upgrade force_conf_new", upgradeAll),
		"pkg.held":      state("pkgs", func(t *task, s software) error { return t.wantHeld(s, true) }),
		"pkg.unheld":    state("pkgs", func(t *task, s software) error { return t.wantHeld(s, false) }),
	}
}

// wish is a package, and perhaps a version such as "1.2", "1.*", ">=1,<2" or "latest".
type wish struct{ name, version string }

func (w wish) String() string {
	if w.version == "" || w.version == "latest" {
		return w.name
	}
	return w.name + pick(strings.ContainsAny(w.version[:1], "<>=!"), "", "=") + w.version
}

func (t *task) wishes() (all []wish) {
	if !t.has("pkgs") {
		name, version, _ := strings.Cut(t.name, "=")
		return []wish{{name, t.textOr("version", version)}}
	}
	for _, item := range t.list("pkgs") {
		if versions, ok := item.(*value.Dict); ok {
			for _, name := range versions.Names() {
				all = append(all, wish{name, arguments{versions}.text(name)})
			}
		} else {
			name, version, _ := strings.Cut(value.Str(item), "=")
			all = append(all, wish{name, version})
		}
	}
	return all
}

// fits reports whether a version is one that is wished for.
func (s software) fits(version, wished string) bool {
	if version == "" || wished == "" {
		return version != ""
	}
	for bound := range strings.SplitSeq(wished, ",") {
		bound = strings.TrimSpace(bound)
		limit := strings.TrimLeft(bound, "<>=! ")
		operator, have := strings.TrimSpace(strings.TrimSuffix(bound, limit)), version
		if _, bare, hasEpoch := strings.Cut(have, ":"); hasEpoch && (s.flag("ignore_epoch") || !s.has("ignore_epoch") && !strings.Contains(limit, ":")) {
			have = bare
		}
		if operator == "" {
			operator = pick(s.flag("allow_updates"), ">=", "==")
		}
		order := pick(pyre.Glob(limit, have), 0, s.compare(have, limit))
		if !map[string]bool{"==": order == 0, "=": order == 0, "!=": order != 0, "<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0}[operator] {
			return false
		}
	}
	return true
}

// spec returns what to ask the manager for. A range of versions is left to it, and checked afterwards.
func (s software) spec(w wish) string {
	exact := strings.TrimLeft(w.version, "=")
	if exact == "" || strings.ContainsAny(exact, "<>!,") {
		return w.name
	}
	return s.Pin(w.name, exact)
}

func listed(wishes []wish) string {
	texts := make([]string, len(wishes))
	for i, w := range wishes {
		texts[i] = w.String()
	}
	return strings.Join(texts, ", ")
}

// settleLatest replaces each wish for the latest version with that version.
func (s software) settleLatest(wishes []wish, installed map[string]string, all bool) error {
	refresh := sync.OnceValue(s.refresh)
	for i, w := range wishes {
		if !all && w.version != "latest" {
			continue
		}
		if err := refresh(); err != nil {
			return err
		}
		newer, err := s.newer(w.name, installed[w.name])
		if wishes[i].version = cmp.Or(newer, installed[w.name]); err != nil || wishes[i].version == "" {
			return cmp.Or(err, fmt.Errorf("No information found for '%s'.", w.name))
		}
	}
	return nil
}

func (t *task) install(s software, latest bool) error {
	wishes := t.wishes()
	if len(wishes) == 0 {
		return t.done("No packages to install provided")
	}
	installed, err := s.versions()
	if err != nil {
		return err
	}
	if err := s.settleLatest(wishes, installed, latest); err != nil {
		return err
	}
	met := func(w wish) bool { return s.fits(installed[w.name], w.version) }
	needed := slices.DeleteFunc(slices.Clone(wishes), met)
	present := slices.DeleteFunc(slices.Clone(wishes), func(w wish) bool { return !met(w) })
	if len(needed) > 0 {
		// Salt's test does not ask the manager, since an earlier state may add the repository.
		err := change.Apply(t.ctx, change.Program("pkg.install", listed(needed)), func() error {
			return t.installWishes(s, needed, !latest)
		})
		if err != nil {
			return err
		}
	}
	if latest {
		return t.reportLatest(needed, present)
	}
	t.reportInstalled(needed, present)
	if !t.has("hold") {
		return nil
	}
	holding := newTask(t.host, t.args)
	if err = holding.hold(s, wishes, t.flag("hold")); holding.changes.Len() > 0 {
		t.result, t.comment, t.changes = holding.result, t.comment+"\n"+holding.comment, mergedChanges(holding.changes, t.changes)
	}
	return err
}

// installWishes fails unless every wish is met afterwards.
func (t *task) installWishes(s software, wishes []wish, refresh bool) (err error) {
	var specs []string
	for _, w := range wishes {
		specs = append(specs, s.spec(w))
	}
	if refresh {
		err = s.refresh()
	}
	if err == nil {
		err = s.track(t.changes, func() (packages.Outcome, error) { return s.Upgrade(t.ctx, specs) })
	}
	if err != nil {
		return fmt.Errorf("Problem encountered installing package(s). Additional info follows:\n\nerrors:\n    - %w", err)
	}
	s.ctx = context.WithoutCancel(s.ctx)
	installed, err := s.versions()
	if err != nil {
		return err
	}
	failed := slices.DeleteFunc(slices.Clone(wishes), func(w wish) bool { return s.fits(installed[w.name], w.version) })
	if len(failed) > 0 {
		return fmt.Errorf("The following packages failed to install/update: %s", listed(failed))
	}
	return nil
}

func mergedChanges(base, more *value.Dict) *value.Dict {
	base.Update(more)
	return base
}

func (t *task) reportInstalled(needed, present []wish) {
	switch summary := listed(needed); {
	case len(needed) == 0:
		versioned := slices.ContainsFunc(present, func(w wish) bool { return w.version != "" })
		t.comment = "All specified packages are already installed" + pick(versioned, " and are at the desired version", "")
		return
	case t.test:
		for _, w := range needed {
			t.changes.Set(w.name, value.DictOf("new", "installed", "old", ""))
		}
		t.result, t.comment = nil, "The following packages would be installed/updated: "+summary
		return
	case len(summary) < 20:
		t.comment = "The following packages were installed/updated: " + summary
	default:
		t.comment = fmt.Sprintf("%d targeted package%s installed/updated.", len(needed), pick(len(needed) > 1, "s were", " was"))
	}
	if len(present) > 20 {
		t.comment += fmt.Sprintf("\n%d targeted packages were already installed", len(present))
	} else if len(present) > 0 {
		t.comment += "\nThe following packages were already installed: " + listed(present)
	}
}

func (t *task) reportLatest(needed, present []wish) error {
	names := func(wishes []wish) string {
		var all []string
		for _, w := range wishes {
			all = append(all, w.name)
		}
		slices.Sort(all)
		return strings.Join(all, ", ")
	}
	switch {
	case len(needed) == 0 && len(present) == 1:
		return t.done("Package %s is already up-to-date", present[0].name)
	case len(needed) == 0:
		return t.done("All packages are up-to-date (%s).", names(present))
	case t.test:
		return t.pending("The following packages would be installed/upgraded: %s", names(needed))
	case len(present) > 0:
		return t.done("The following packages were successfully installed/upgraded: %s The following packages were already up-to-date: %s", names(needed), names(present))
	}
	return t.done("The following packages were successfully installed/upgraded: %s", names(needed))
}

func (t *task) remove(s software, purge bool) error {
	installed, err := s.versions()
	if err != nil {
		return err
	}
	word := pick(purge, "purged", "removed")
	var targets []string
	for _, w := range t.wishes() {
		if s.fits(installed[w.name], w.version) || purge && w.version == "" && files.Exists("/var/lib/dpkg/info/"+w.name+".list") {
			targets = append(targets, w.name)
		}
	}
	slices.Sort(targets)
	switch {
	case len(targets) == 0 && purge:
		return t.done("None of the targeted packages are installed or partially installed")
	case len(targets) == 0:
		return t.done("All specified packages are already absent")
	}
	predict := func() error {
		for _, name := range targets {
			t.changes.Set(name, value.DictOf("new", word, "old", ""))
		}
		return t.pending("The following packages will be %s: %s.", word, strings.Join(targets, ", "))
	}
	return t.change(change.Program("pkg.remove", strings.Join(targets, ", ")), predict, func() error {
		leftovers := &value.Dict{}
		for _, name := range targets {
			if installed[name] == "" {
				version, _ := facts.Host{Env: t.env}.Output(t.ctx, "dpkg-query", "-W", "-f=${Version}", "--", name)
				leftovers.Set(name, value.DictOf("old", version, "new", ""))
			}
		}
		err = s.track(t.changes, func() (packages.Outcome, error) { return s.Remove(t.ctx, targets, purge) })
		if purge && err == nil {
			t.changes = value.DictOf("installed", t.changes, "removed", leftovers)
		}
		if err != nil {
			return err
		}
		return t.done("All targeted packages were %s.", word)
	})
}

func upgradeAll(t *task, s software) error {
	if t.flag("refresh") {
		if err := s.refresh(); err != nil {
			return err
		}
	}
	upgrade := s.UpgradeAll
	if apt, err := s.apt(); err == nil && t.flag("dist_upgrade") {
		upgrade = apt.UpgradeDistribution
	}
	var outcome packages.Outcome
	err := s.track(t.changes, func() (_ packages.Outcome, err error) {
		outcome, err = upgrade(t.ctx)
		return outcome, err
	})
	if err != nil {
		return err
	}
	if !outcome.Changed {
		return t.done("System is already up-to-date")
	}
	return t.changed("System update will be performed", "Upgrade ran successfully")
}
