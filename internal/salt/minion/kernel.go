package minion

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/kmod"
	"github.com/slipway-project/slipway/internal/host/sysctl"
	"github.com/slipway-project/slipway/internal/host/tool"
)

func kernelStates() map[string]*State {
	return map[string]*State{
		"sysctl.present": {Takes: "value config", Traits: trait.Repeatable, apply: setKernelParameter},
		"kmod.present":   {Takes: "persist mods", Traits: trait.Repeatable, apply: func(t *task) error { return t.wantModules(true) }},
		"kmod.absent": {
			Takes: "persist mods", Refuses: "comment=True",
			Traits: trait.Repeatable, apply: func(t *task) error { return t.wantModules(false) },
		},
	}
}

func setKernelParameter(t *task) error {
	if !t.has("value") {
		return errors.New("Missing parameter value for state sysctl.present")
	}
	wanted, kernel := t.text("value"), sysctl.Kernel{Env: t.env}
	path := t.textOr("config", pick(files.IsDir("/run/systemd/system"), "/etc/sysctl.d/99-salt.conf", "/etc/sysctl.conf"))
	text, err := files.ReadSettings(path)
	if err != nil {
		return err
	}
	current, err := kernel.Get(t.name)
	if err != nil {
		return err
	}
	saved, isSaved := sysctl.Parse(text).Get(t.name)
	isSaved, isSet := isSaved && sysctl.Equal(saved, wanted), sysctl.Equal(current, wanted)
	switch {
	case isSet && isSaved:
		return t.done("Sysctl value %s = %s is already set", t.name, wanted)
	case !isSet:
		err = kernel.Set(t.ctx, t.name, wanted)
	}
	if err == nil && !isSaved {
		if !files.Exists(path) {
			text = "#\n# Kernel sysctl configuration\n#\n"
		}
		if _, _, err = t.disk.MakeDirs(t.ctx, filepath.Dir(path), files.Attributes{}); err == nil {
			err = t.disk.WriteSettings(t.ctx, path, sysctl.Parse(text).With(t.name, wanted).String())
		}
	}
	if err != nil {
		return fmt.Errorf("Failed to set %s to %s: %w", t.name, wanted, err)
	}
	switch {
	case t.test && isSet:
		return t.pending("Sysctl value is currently set on the running system but not in a config file. "+
			"Sysctl option %s set to be changed to %s in config file.", t.name, wanted)
	case t.test:
		return t.pending("Sysctl option %s set to be changed to %s", t.name, wanted)
	}
	t.changes.Set(t.name, t.args.Get("value"))
	return t.done("Updated sysctl value %s = %s", t.name, wanted)
}

func (t *task) wantModules(present bool) error {
	kernel := kmod.Kernel{Env: t.env}
	var settled, altered []string
	for _, name := range pick(t.has("mods"), t.texts("mods"), []string{t.name}) {
		loaded, err := kernel.Loaded(name)
		if err == nil && loaded != present {
			// Salt's test does not ask modprobe, since an earlier state may install the module.
			err = change.Apply(t.ctx, change.Program("modprobe", name), func() error {
				if present {
					return kernel.Load(t.ctx, name)
				}
				return kernel.Unload(t.ctx, name)
			})
		}
		edited := false
		if err == nil && t.flag("persist") {
			edited, err = t.loadAtBoot(name, present)
		}
		if err != nil {
			return fmt.Errorf("Failed to %s kernel module %s: %w", pick(present, "load", "remove"), name, err)
		}
		if loaded == present && !edited {
			settled = append(settled, name)
		} else if altered = append(altered, name); !t.test {
			t.changes.Set(name, pick(present, "loaded", "removed"))
		}
	}
	if altered == nil {
		return t.done("Kernel module%s %s %s already %s", pick(len(settled) > 1, "s", ""), strings.Join(settled, ", "), pick(len(settled) > 1, "are", "is"), pick(present, "present", "removed"))
	}
	plural, names := pick(len(altered) > 1, "s", ""), strings.Join(altered, ", ")
	if t.test {
		return t.pending("Kernel module%s %s %s set to be %s", plural, names, pick(len(altered) > 1, "are", "is"), pick(present, "loaded", "removed"))
	}
	return t.done("%s kernel module%s %s", pick(present, "Loaded", "Removed"), plural, names)
}

// loadAtBoot lists a module, or comments it out, in the one file where Salt keeps such modules.
func (t *task) loadAtBoot(module string, load bool) (edited bool, _ error) {
	path := "/etc/modules"
	if tool.Exists(t.env, "systemctl") && tool.Exists(t.env, "localectl") {
		path = "/etc/modules-load.d/salt_managed.conf"
	}
	before, err := files.ReadSettings(path)
	if err != nil {
		return false, err
	}
	after := withBootModule(before, module, load)
	if after == before {
		return false, nil
	}
	if _, _, err := t.disk.MakeDirs(t.ctx, filepath.Dir(path), files.Attributes{}); err != nil {
		return false, err
	}
	return true, t.disk.WriteSettings(t.ctx, path, after)
}

func withBootModule(text, module string, load bool) string {
	lines := slices.Collect(strings.Lines(text))
	lists := func(line string) bool {
		words := strings.Fields(line)
		return len(words) > 0 && strings.ReplaceAll(words[0], "-", "_") == strings.ReplaceAll(module, "-", "_")
	}
	if !load {
		for i, line := range lines {
			if lists(line) {
				lines[i] = "#" + line
			}
		}
		return strings.Join(lines, "")
	}
	if slices.ContainsFunc(lines, lists) {
		return text
	}
	for i, line := range lines {
		if rest, isComment := strings.CutPrefix(line, "#"); isComment && strings.TrimSpace(rest) == module {
			lines[i] = rest
			return strings.Join(lines, "")
		}
	}
	return terminated(text) + module + "\n"
}
