package packages

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// InstallFiles installs .deb files whose versions are not installed, after what they depend on.
func (a *Apt) InstallFiles(ctx context.Context, paths []string) (Outcome, error) {
	status, err := readDpkgStatus()
	if err != nil {
		return Outcome{}, err
	}
	after := dpkgStatus{status.native, maps.Clone(status.byKey)}
	var controls []stanza
	var targets []string
	for _, path := range paths {
		text, err := a.query(ctx, "dpkg-deb", "--field", "--", path)
		parsed := parseStanzas(strings.ReplaceAll(text, "\n ", " "))
		if err != nil || len(parsed) == 0 {
			return Outcome{}, fmt.Errorf("Unable to install package: %w", errors.Join(err, fmt.Errorf("%s is not a Debian package", path)))
		}
		control, have := parsed[0], status.byKey[status.keyOf(parsed[0])]
		if order := CompareDebian(control["Version"], have["Version"]); have.configured() && order == 0 {
			continue
		} else if have.unpacked() && order < 0 && !a.AllowDowngrade && !a.Force {
			return Outcome{}, errors.New("A later version is already installed")
		}
		control["Status"] = "install ok installed"
		after.byKey[status.keyOf(control)] = control
		controls, targets = append(controls, control), append(targets, path)
	}
	if targets == nil {
		return Outcome{}, nil
	}
	if err := status.checkDependents(after, controls); err != nil && !a.Force {
		return Outcome{}, err
	}
	first, err := a.installDependencies(ctx, after, controls)
	if err != nil {
		return first, err
	}
	argv := []string{"dpkg"}
	for _, option := range a.DpkgOptions {
		argv = append(argv, "--"+option)
	}
	out, err := a.transact(ctx, argv, slices.Concat(when(a.Force, "--force-all"), []string{"-i", "--"}, targets))
	out.Changed, out.Targets, out.Stdout, out.Stderr = err == nil, targets, first.Stdout+out.Stdout, first.Stderr+out.Stderr
	return out, err
}

func (s stanza) dependencies() [][]relation {
	return parseRelations(s["Pre-Depends"] + "," + s["Depends"])
}

// meets reports whether something installed fits one of the alternatives.
func (d dpkgStatus) meets(alternatives []relation) bool {
	for _, r := range alternatives {
		if have := d.find(r.name); have.unpacked() && r.allows(have["Version"]) {
			return true
		}
		for _, have := range d.byKey {
			if have.unpacked() && strings.Contains(have["Provides"], d.key(r.name)) &&
				slices.ContainsFunc(parseRelations(have["Provides"]), func(p []relation) bool { return p[0].name == d.key(r.name) && r.allows(p[0].version) }) {
				return true
			}
		}
	}
	return false
}

// checkDependents refuses new versions that installed packages cannot use, which dpkg would allow.
func (d dpkgStatus) checkDependents(after dpkgStatus, controls []stanza) error {
	isNew := func(r relation) bool {
		return slices.ContainsFunc(controls, func(c stanza) bool { return c["Package"] == d.key(r.name) })
	}
	for _, key := range slices.Sorted(maps.Keys(after.byKey)) {
		for _, group := range after.byKey[key].dependencies() {
			if after.byKey[key].unpacked() && slices.ContainsFunc(group, isNew) && d.meets(group) && !after.meets(group) {
				return fmt.Errorf("Breaks existing package '%s' dependency %s", key, group[0])
			}
		}
	}
	return nil
}

func (a *Apt) installDependencies(ctx context.Context, status dpkgStatus, controls []stanza) (Outcome, error) {
	var targets, added []string
	for _, control := range controls {
		groups := control.dependencies()
		required := len(groups)
		if a.Recommends != nil && *a.Recommends {
			groups = append(groups, parseRelations(control["Recommends"])...)
		}
		for i, group := range groups {
			if status.meets(group) {
				continue
			}
			name, err := a.choose(ctx, status, group)
			if err != nil {
				return Outcome{}, err
			} else if name != "" {
				targets, added = append(targets, name), append(added, when(!status.find(name).unpacked(), name)...)
			} else if i < required && !a.Force {
				return Outcome{}, fmt.Errorf("Dependency is not satisfiable: %s\n", group[0])
			}
		}
	}
	if targets == nil {
		return Outcome{}, nil
	}
	out, err := a.installCommand(ctx, "install", targets)
	if err == nil && added != nil {
		_, err = a.commit(context.WithoutCancel(ctx), "", []string{"apt-mark", "auto", "--"}, added)
	}
	return out, err
}

// choose returns the first alternative that can be installed, or "".
func (a *Apt) choose(ctx context.Context, status dpkgStatus, alternatives []relation) (string, error) {
	for _, r := range alternatives {
		name := status.key(r.name)
		candidate, err := a.Candidate(ctx, name)
		if err != nil || (candidate != "" && r.allows(candidate)) {
			return name, err
		}
		providers, _, err := a.providers(ctx, status, name)
		if err != nil {
			return "", err
		} else if candidate == "" && len(providers) == 1 {
			return providers[0], nil
		}
	}
	return "", nil
}
