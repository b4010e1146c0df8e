package packages

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// Pacman manages Arch's packages. A spec may also be a group, REPOSITORY/NAME, or a file's path or address.
type Pacman struct {
	Host
	// Program is "pacman" if empty.
	Program string
	// Args go to Install, Upgrade and Remove, and the others to the method that they name.
	Args, UpgradeAllArgs, RefreshArgs []string
	// Force makes Refresh fetch what seems fresh, and Remove ignore dependencies.
	Force bool
}

func (p *Pacman) call(ctx context.Context, words ...[]string) (Outcome, error) {
	return p.run(ctx, []string{cmp.Or(p.Program, "pacman")}, slices.Concat(words...))
}

// change is also for refreshing, because a pacman that is killed leaves its lock file behind.
func (p *Pacman) change(ctx context.Context, words ...[]string) (Outcome, error) {
	return p.commit(ctx, "", []string{cmp.Or(p.Program, "pacman")}, slices.Concat(words...))
}

// table returns the words of each line of a query that may find nothing.
func (p *Pacman) table(ctx context.Context, words ...string) (rows [][]string, err error) {
	out, err := p.call(ctx, words)
	for _, line := range lines(out.Stdout) {
		if row := strings.Fields(line); len(row) > 1 && !strings.Contains(line, "Avoid running") {
			rows = append(rows, row)
		}
	}
	if !strings.Contains(out.Stderr, "error:") {
		err = unlessExited(err, 1)
	}
	return rows, err
}

// Installed implements Manager.
func (p *Pacman) Installed(ctx context.Context) (all []Package, err error) {
	out, err := p.call(ctx, []string{"--query", "--info"})
	for block := range strings.SplitSeq(out.Stdout, "\n\n") {
		fields := map[string]string{}
		var last string
		for _, line := range lines(block) {
			if label, rest, found := strings.Cut(line, " : "); found && line[0] != ' ' {
				last, line = strings.TrimSpace(label), rest
			}
			fields[last] = strings.TrimSpace(fields[last] + " " + line)
		}
		found := Package{Name: fields["Name"], Version: fields["Version"], Arch: fields["Architecture"]}
		for provided := range strings.FieldsSeq(fields["Provides"]) {
			name, _, _ := strings.Cut(provided, "=")
			found.Provides = append(found.Provides, when(name != "None", name)...)
		}
		if found.Name != "" {
			all = append(all, found)
		}
	}
	if out.Stdout == "" && !strings.Contains(out.Stderr, "error:") {
		err = unlessExited(err, 1)
	}
	return all, err
}

// Offered returns every package in the repositories' indexes.
func (p *Pacman) Offered(ctx context.Context) (all []Offered, err error) {
	rows, err := p.table(ctx, "--sync", "--list")
	for _, row := range rows {
		if len(row) > 2 {
			all = append(all, Offered{Package{Name: row[1], Version: row[2]}, row[0]})
		}
	}
	return all, err
}

// Candidate implements Manager.
func (p *Pacman) Candidate(ctx context.Context, name string) (string, error) {
	all, err := p.Offered(ctx)
	if i := slices.IndexFunc(all, func(o Offered) bool { return o.Name == name }); i >= 0 {
		return all[i].Version, err
	}
	return "", err
}

// Pin implements Manager. Repositories keep only one version.
func (p *Pacman) Pin(name, version string) string { return name + "=" + version }

// Refresh implements Manager.
func (p *Pacman) Refresh(ctx context.Context) error {
	_, err := p.change(ctx, []string{"--sync", "--refresh"}, p.RefreshArgs, when(p.Force, "--refresh"))
	return err
}

// pacmanTarget is a package, and the spec by which pacman finds it.
type pacmanTarget struct {
	name, spec string
	isFile     bool
}

// resolve skips what is unknown unless it is required.
func (p *Pacman) resolve(ctx context.Context, specs []string, installed []Package, required bool) (targets []pacmanTarget, err error) {
	groups, err := p.table(ctx, "--sync", "--groups", "--groups")
	if err != nil {
		return nil, err
	}
	for _, spec := range specs {
		count := len(targets)
		for _, row := range groups {
			if row[0] == spec {
				targets = append(targets, pacmanTarget{name: row[1], spec: row[1]})
			}
		}
		if len(targets) > count || spec == "" {
			continue
		} else if _, present := Named(installed, spec); present {
			targets = append(targets, pacmanTarget{name: spec, spec: spec})
			continue
		}
		for _, verb := range []string{"--sync", "--upgrade"} {
			out, _ := p.call(ctx, []string{verb, "--nodeps", "--nodeps", "--noconfirm", "--print-format", "=%n", "--", spec})
			if _, name, found := strings.Cut("\n"+out.Stdout, "\n="); found {
				targets = append(targets, pacmanTarget{strings.TrimSpace(name), spec, verb == "--upgrade"})
				break
			}
		}
		if len(targets) == count && required {
			return nil, &UnknownError{spec}
		}
	}
	return targets, ctx.Err()
}

// Names returns the packages that specs stand for.
func (p *Pacman) Names(ctx context.Context, specs []string) (names []string, err error) {
	installed, err := p.Installed(ctx)
	if err != nil {
		return nil, err
	}
	targets, err := p.resolve(ctx, specs, installed, true)
	for _, target := range targets {
		names = append(names, target.name)
	}
	return names, err
}

// transact asks pacman what a command would touch, and then runs it if that is anything.
func (p *Pacman) transact(ctx context.Context, command, afterAsking, specs []string) (out Outcome, touched []Package, err error) {
	command = slices.Concat([]string{"--noconfirm", "--noprogressbar"}, command)
	plan, err := p.call(ctx, command, []string{"--print-format", "=%n %v", "--"}, specs)
	for _, line := range lines(plan.Stdout) {
		if name, version, _ := strings.Cut(line, " "); name != "" && name[0] == '=' {
			touched = append(touched, Package{Name: name[1:], Version: version})
		}
	}
	if err == nil && touched != nil {
		out, err = p.change(ctx, command, afterAsking, []string{"--"}, specs)
	}
	out.Changed, out.Targets = err == nil && touched != nil, specs
	return out, touched, err
}

func (p *Pacman) add(ctx context.Context, installed []Package, command, specs []string) (Outcome, error) {
	out, added, err := p.transact(ctx, command, nil, specs)
	out.Added = added
	for _, fresh := range added {
		if old, present := Named(installed, fresh.Name); present {
			out.Removed = append(out.Removed, old)
		}
	}
	return out, err
}

func (p *Pacman) install(ctx context.Context, specs []string, upgrade bool) (all Outcome, err error) {
	installed, err := p.Installed(ctx)
	if err != nil {
		return all, err
	}
	targets, err := p.resolve(ctx, specs, installed, true)
	var outdated [][]string
	if err == nil && upgrade {
		outdated, err = p.table(ctx, "--query", "--upgrades")
	}
	byVerb := map[string][]string{}
	for _, target := range targets {
		_, present := Named(installed, target.name)
		if target.isFile {
			byVerb["--upgrade"] = append(byVerb["--upgrade"], target.spec)
		} else if !present || slices.ContainsFunc(outdated, func(row []string) bool { return row[0] == target.name && !slices.Contains(row, "[ignored]") }) {
			byVerb["--sync"] = append(byVerb["--sync"], target.spec)
		}
	}
	for _, verb := range []string{"--sync", "--upgrade"} {
		if err == nil && byVerb[verb] != nil {
			var out Outcome
			out, err = p.add(ctx, installed, append([]string{verb, "--needed"}, p.Args...), byVerb[verb])
			all = all.then(out)
		}
	}
	return all, err
}

// Install implements Manager.
func (p *Pacman) Install(ctx context.Context, specs []string) (Outcome, error) {
	return p.install(ctx, specs, false)
}

// Upgrade implements Manager.
func (p *Pacman) Upgrade(ctx context.Context, specs []string) (Outcome, error) {
	return p.install(ctx, specs, true)
}

// UpgradeAll implements Manager.
func (p *Pacman) UpgradeAll(ctx context.Context) (Outcome, error) {
	installed, err := p.Installed(ctx)
	if err != nil {
		return Outcome{}, err
	}
	return p.add(ctx, installed, append([]string{"--sync", "--sysupgrade"}, p.UpgradeAllArgs...), nil)
}

// Remove implements Manager.
func (p *Pacman) Remove(ctx context.Context, specs []string, purge bool) (Outcome, error) {
	installed, err := p.Installed(ctx)
	if err != nil {
		return Outcome{}, err
	}
	targets, err := p.resolve(ctx, specs, installed, false)
	var names []string
	for _, target := range targets {
		_, present := Named(installed, target.name)
		names = append(names, when(present, target.name)...)
	}
	if err != nil || names == nil {
		return Outcome{}, err
	}
	out, removed, err := p.transact(ctx, slices.Concat([]string{"--remove"}, p.Args, when(p.Force, "--nodeps", "--nodeps")), when(purge, "--nosave"), names)
	out.Removed = removed
	return out, err
}

// Explicit returns, for each installed package, whether it was asked for rather than depended on.
func (p *Pacman) Explicit(ctx context.Context) (map[string]bool, error) {
	explicit := map[string]bool{}
	for _, filter := range []string{"--explicit", "--deps"} {
		rows, err := p.table(ctx, "--query", filter)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			explicit[row[0]] = filter == "--explicit"
		}
	}
	return explicit, nil
}

// Mark records why packages are installed. It completes their installation, so it ignores a cancellation.
func (p *Pacman) Mark(ctx context.Context, names []string, explicit bool) (err error) {
	if len(names) > 0 {
		_, err = p.change(context.WithoutCancel(ctx), []string{"--database"},
			when(explicit, "--asexplicit"), when(!explicit, "--asdeps"), []string{"--"}, names)
	}
	return err
}
