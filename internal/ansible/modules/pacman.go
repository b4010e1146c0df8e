package modules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/packages"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/value"
)

func pacmanModule() *module.Module {
	return define(module.Spec{
		Name: "pacman", Collection: "community.general", Summary: "Install, upgrade or remove Arch's packages.", CheckMode: true,
		Traits: trait.Repeatable,
		Options: []module.Option{
			namesOption("name", "Packages, groups, or the paths or addresses of package files.", "pkg", "package"),
			{Name: "state", Default: "present", Choices: []string{"present", "installed", "latest", "absent", "removed"}, Doc: "What should become of them."},
			{Name: "update_cache", Type: module.Bool, Doc: "Fetch the indexes first."},
			{Name: "upgrade", Type: module.Bool, Doc: "Upgrade everything."},
			{Name: "reason", Choices: []string{"explicit", "dependency"}, Doc: "What to record as the reason for installing them."},
			{Name: "reason_for", Default: "new", Choices: []string{"new", "all"}, Doc: "Whether `reason` also applies to what is installed already."},
			{Name: "executable", Default: "pacman", Doc: "pacman, or a program that takes its options."},
			{Name: "extra_args", Default: "", Doc: "More options for installing and removing."},
			{Name: "upgrade_extra_args", Default: "", Doc: "More options for `upgrade`."},
			{Name: "update_cache_extra_args", Default: "", Doc: "More options for `update_cache`."},
			switchOption("force", false, "Fetch indexes that seem fresh, and remove without regard to dependencies."),
			switchOption("remove_nosave", false, "Keep no copy of changed configuration files."),
		},
		RequiredOneOf:     [][]string{{"name", "update_cache", "upgrade"}},
		MutuallyExclusive: [][]string{{"name", "upgrade"}},
	}, runPacman)
}

// pacmanRun gathers the result of a task's steps.
type pacmanRun struct {
	*task
	pacman   *packages.Pacman
	result   *value.Dict
	messages []string
}

func runPacman(t *task) (_ *value.Dict, err error) {
	pacman := &packages.Pacman{Host: t.packageHost(), Program: t.Str("executable"), Force: t.Bool("force")}
	for option, args := range map[string]*[]string{"extra_args": &pacman.Args, "upgrade_extra_args": &pacman.UpgradeAllArgs, "update_cache_extra_args": &pacman.RefreshArgs} {
		if *args, err = shellwords.Split(t.Str(option)); err != nil {
			return nil, fmt.Errorf("%s: %w", option, err)
		}
	}
	r := &pacmanRun{task: t, pacman: pacman, result: value.DictOf("changed", false)}
	if t.Bool("update_cache") {
		err = r.refresh()
	}
	switch state := t.Str("state"); {
	case err != nil:
	case t.Bool("upgrade"):
		err = r.upgradeAll()
	case t.Bool("name") && (state == "absent" || state == "removed"):
		err = r.remove()
	case t.Bool("name"):
		err = r.install()
	case !t.Bool("update_cache"):
		r.messages = append(r.messages, "Nothing to do")
	}
	if unknown, ok := errors.AsType[*packages.UnknownError](err); ok {
		err = withKeys(errors.New("Failed to list package "+unknown.Spec), "rc", 1)
	}
	r.result.Set("msg", strings.Join(r.messages, "\n"))
	return r.result, withToolOutput(err)
}

// changed notes a change, with the words for check mode or those for a real run.
func (r *pacmanRun) changed(out packages.Outcome, would, did string) {
	r.result.Set("changed", true)
	r.messages = append(r.messages, map[bool]string{true: would, false: did}[r.Check])
	for key, text := range map[string]string{"stdout": out.Stdout, "stderr": out.Stderr} {
		if text != "" {
			r.result.Set(key, text)
		}
	}
}

func (r *pacmanRun) refresh() error {
	before, _ := r.pacman.Offered(r.ctx) // there may be no index yet
	if err := r.pacman.Refresh(r.ctx); err != nil {
		return err
	}
	after, err := r.pacman.Offered(r.ctx)
	updated := r.Check || r.pacman.Force || !slices.EqualFunc(before, after, func(a, b packages.Offered) bool { return a.NEVRA() == b.NEVRA() })
	r.changed(packages.Outcome{}, "Would have updated the package db", "Updated package db")
	r.result.Update(value.DictOf("changed", updated, "cache_updated", updated))
	return err
}

func versionLines(all []packages.Package, suffix func(name string) string) (labels []string, text string) {
	for _, p := range all {
		labels = append(labels, p.Name+"-"+p.Version+suffix(p.Name))
		text += labels[len(labels)-1] + "\n"
	}
	return labels, text
}

func noSuffix(string) string { return "" }

func packageNames(all []packages.Package) (names []string) {
	for _, p := range all {
		names = append(names, p.Name)
	}
	return names
}

func (r *pacmanRun) upgradeAll() error {
	out, err := r.pacman.UpgradeAll(r.ctx)
	if !out.Changed {
		r.messages = append(r.messages, "Nothing to upgrade")
		return err
	}
	_, before := versionLines(out.Removed, noSuffix)
	_, after := versionLines(out.Added, noSuffix)
	r.changed(out, fmt.Sprintf("%d packages would have been upgraded", len(out.Added)), "System upgraded")
	r.result.Update(value.DictOf("packages", value.StringList(packageNames(out.Added)), "diff", value.DictOf("before", before, "after", after)))
	return err
}

func (r *pacmanRun) remove() error {
	out, err := r.pacman.Remove(r.ctx, r.Strings("name"), r.Bool("remove_nosave"))
	labels, before := versionLines(out.Removed, noSuffix)
	if r.result.Set("packages", value.StringList(labels)); !out.Changed {
		r.messages = append(r.messages, "package(s) already absent")
		return err
	}
	r.changed(out, fmt.Sprintf("Would have removed %d packages", len(labels)), fmt.Sprintf("Removed %d package(s)", len(labels)))
	r.result.Set("diff", value.DictOf("before", before, "after", ""))
	return err
}

// toMark returns the packages whose reason is to be recorded, and the reasons as they are.
func (r *pacmanRun) toMark() (names []string, reasons map[string]string, err error) {
	explicit, err := r.pacman.Explicit(r.ctx)
	reasons = map[string]string{}
	for name, isExplicit := range explicit {
		reasons[name] = map[bool]string{true: "-explicit", false: "-dependency"}[isExplicit]
	}
	if err == nil && r.Has("reason") {
		names, err = r.pacman.Names(r.ctx, r.Strings("name"))
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return reasons[name] != "" && (r.Str("reason_for") == "new" || reasons[name] == "-"+r.Str("reason"))
	}), reasons, err
}

func (r *pacmanRun) install() error {
	marked, reasons, err := r.toMark()
	if err != nil {
		return err
	}
	install := r.pacman.Install
	if r.Str("state") == "latest" {
		install = r.pacman.Upgrade
	}
	out, err := install(r.ctx, r.Strings("name"))
	if err == nil {
		err = r.pacman.Mark(r.ctx, marked, r.Str("reason") == "explicit")
	}
	if err != nil {
		return err
	}
	names := slices.Compact(slices.Sorted(slices.Values(append(packageNames(out.Added), marked...))))
	if r.result.Set("packages", value.StringList(names)); len(names) == 0 {
		r.messages = append(r.messages, "package(s) already installed")
		return nil
	}
	sorted := func(all []packages.Package) string {
		_, text := versionLines(all, func(name string) string { return reasons[name] })
		return strings.Join(slices.Sorted(strings.Lines(text)), "")
	}
	diff := value.DictOf("before", sorted(out.Removed))
	for _, name := range marked {
		reasons[name] = "-" + r.Str("reason")
	}
	diff.Set("after", sorted(out.Added))
	r.result.Set("diff", diff)
	r.changed(out, fmt.Sprintf("Would have installed %d packages", len(names)), fmt.Sprintf("Installed %d package(s)", len(names)))
	return nil
}
