package modules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/packages"
	"github.com/slipway-project/slipway/internal/value"
)

func packageFactsModule() *module.Module {
	return define(module.Spec{
		Name: "package_facts", Summary: "List the installed packages as the fact `packages`.", CheckMode: true,
		Traits: trait.Probe,
		Options: []module.Option{
			{Name: "manager", Type: module.List, Elements: module.Str, Default: []string{"auto"}, Doc: "Whom to ask: `auto`, `apk`, `apt`, `pacman` or `rpm` (also as `dnf`, `dnf5`, `yum` or `zypper`)."},
			{Name: "strategy", Default: "first", Choices: []string{"first", "all"}, Doc: "Stop at the first manager that has packages, or ask them all."},
		},
	}, runPackageFacts)
}

// packageLister describes the packages of one manager, if the host has its tool.
type packageLister struct {
	tool string
	list func(*task) ([]*value.Dict, error)
}

func runPackageFacts(t *task) (*value.Dict, error) {
	listers := map[string]packageLister{"apk": {"apk", apkFacts}, "apt": {"apt-get", aptFacts}, "pacman": {"pacman", pacmanFacts}, "rpm": {"rpm", rpmFacts}}
	var managers, automatic []string
	for _, name := range t.Strings("manager") {
		if name = strings.ToLower(name); name == "auto" {
			automatic = []string{"apk", "apt", "pacman", "rpm"}
		} else if slices.Contains([]string{"dnf", "dnf5", "yum", "zypper"}, name) {
			managers = append(managers, "rpm")
		} else if _, known := listers[name]; known {
			managers = append(managers, name)
		} else {
			return nil, fmt.Errorf("Unsupported package managers requested: %s", name)
		}
	}
	byName := &value.Dict{}
	all := slices.Concat(managers, automatic)
	for i, name := range all {
		if slices.Contains(all[:i], name) || (byName.Len() > 0 && t.Str("strategy") == "first") {
			continue
		}
		if _, err := t.tool(listers[name].tool); err != nil {
			if i < len(managers) {
				t.Warn("Requested package manager %s was not usable by this module: %s", name, err)
			}
			continue
		}
		found, err := listers[name].list(t)
		if err != nil {
			t.Warn("Failed to retrieve packages with %s: %s", name, err)
			continue
		} else if len(found) == 0 {
			t.Warn("Found %q but no associated packages", name)
		}
		for _, entry := range found {
			entry.Set("source", name)
			others, _ := value.AsSlice(byName.Get(entry.GetString("name")))
			byName.Set(entry.GetString("name"), value.NewList(append(others, entry)...))
		}
	}
	if byName.Len() == 0 {
		return nil, fmt.Errorf("Could not detect a supported package manager from the following list: %s. Check warnings for details.", value.Repr(value.StringList(all)))
	}
	return value.DictOf("ansible_facts", value.DictOf("packages", byName)), nil
}

func aptFacts(t *task) (entries []*value.Dict, err error) {
	apt := t.apt()
	installed, err := apt.Installed(t.ctx)
	if err != nil {
		return nil, err
	}
	from, err := apt.Provenances(t.ctx, installed)
	for _, p := range installed {
		entries = append(entries, value.DictOf("name", p.Name, "version", p.Version, "arch", p.Arch, "category", from[p.Name].Section, "origin", from[p.Name].Origin))
	}
	return entries, err
}

func rpmFacts(t *task) (entries []*value.Dict, err error) {
	installed, err := packages.RPM{Host: t.packageHost()}.Installed(t.ctx)
	for _, p := range installed {
		entry := value.DictOf("name", p.Name, "version", p.Version, "release", p.Release, "epoch", nil, "arch", textOrNone(p.Arch))
		if epoch, err := strconv.ParseInt(p.Epoch, 10, 64); err == nil {
			entry.Set("epoch", epoch)
		}
		entries = append(entries, entry)
	}
	return entries, err
}

func pacmanFacts(t *task) (entries []*value.Dict, err error) {
	installed, err := (&packages.Pacman{Host: t.packageHost()}).Installed(t.ctx)
	for _, p := range installed {
		entry := value.DictOf("name", p.Name, "version", p.Version, "arch", p.Arch, "provides", nil)
		if p.Provides != nil {
			entry.Set("provides", value.StringList(p.Provides))
		}
		entries = append(entries, entry)
	}
	return entries, err
}

func apkFacts(t *task) (entries []*value.Dict, err error) {
	installed, err := (&packages.Apk{Host: t.packageHost()}).Installed(t.ctx)
	for _, p := range installed {
		entries = append(entries, value.DictOf("name", p.Name, "version", p.Version, "release", p.Release))
	}
	return entries, err
}
