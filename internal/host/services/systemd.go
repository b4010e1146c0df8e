package services

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/tool"
)

// Systemd manages units of any type.
type Systemd struct {
	Env process.Environment
	// Scope is "system" (or empty), "user" or "global".
	Scope          string
	NoBlock, Force bool
	// Arguments are more words for systemctl in Control.
	Arguments []string

	units      map[string]*Unit
	fileStates map[string]process.Result
}

// Unit is what systemd knows of a unit.
type Unit struct {
	// Properties is empty where systemd is not running, as in a chroot.
	Properties map[string]string
	Known      bool
}

func (s *Systemd) isSystem() bool { return s.Scope == "" || s.Scope == "system" }

func (s *Systemd) environment() process.Environment {
	if _, isSet := s.Env.Lookup("XDG_RUNTIME_DIR"); isSet {
		return s.Env
	}
	return s.Env.With(fmt.Sprintf("XDG_RUNTIME_DIR=/run/user/%d", os.Geteuid()))
}

func (s *Systemd) withFlags(args []string) []string {
	var flags []string
	if !s.isSystem() {
		flags = append(flags, "--"+s.Scope)
	}
	if s.NoBlock {
		flags = append(flags, "--no-block")
	}
	if s.Force {
		flags = append(flags, "--force")
	}
	return append(flags, args...)
}

func (s *Systemd) ask(ctx context.Context, args ...string) (process.Result, error) {
	return tool.Ask(ctx, s.environment(), "systemctl", s.withFlags(args)...)
}

func (s *Systemd) read(ctx context.Context, args ...string) (process.Result, error) {
	return tool.Read(ctx, s.environment(), "systemctl", s.withFlags(args)...)
}

// change forgets what has been read, since that may no longer be true.
func (s *Systemd) change(ctx context.Context, args ...string) (process.Result, error) {
	s.units, s.fileStates = nil, nil
	return tool.Change(ctx, s.environment(), "systemctl", s.withFlags(args)...)
}

// ReloadUnits makes systemd read its unit files again.
func (s *Systemd) ReloadUnits(ctx context.Context) (process.Result, error) {
	return s.change(ctx, "daemon-reload")
}

// Reexecute restarts systemd itself.
func (s *Systemd) Reexecute(ctx context.Context) (process.Result, error) {
	return s.change(ctx, "daemon-reexec")
}

// Show describes a unit.
func (s *Systemd) Show(ctx context.Context, name string) (*Unit, error) {
	if unit := s.units[name]; unit != nil {
		return unit, nil
	}
	shown, err := s.ask(ctx, "show", "--", name)
	if err != nil {
		return nil, err
	}
	unit := &Unit{Properties: parseProperties(shown.Stdout)}
	if state, answered := unit.Properties["LoadState"]; answered && shown.Code == 0 {
		unit.Known = state != "not-found"
	} else if unit.Known, err = s.hasUnitFile(ctx, name); err != nil {
		return nil, err
	}
	// Some releases of systemctl stop half way through a property that they cannot decode.
	if strings.Contains(shown.Stderr, "Failed to parse bus message") {
		active, err := s.ask(ctx, "is-active", "--", name)
		if err != nil {
			return nil, err
		}
		unit.Properties["ActiveState"] = strings.TrimSpace(active.Stdout)
	}
	if s.units == nil {
		s.units = map[string]*Unit{}
	}
	s.units[name] = unit
	return unit, nil
}

// parseProperties reads `systemctl show`, in which only a command in braces may span lines.
func parseProperties(text string) map[string]string {
	properties := map[string]string{}
	for lines := strings.Split(text, "\n"); len(lines) > 0; lines = lines[1:] {
		name, content, found := strings.Cut(lines[0], "=")
		if !found {
			continue
		}
		isCommand := strings.HasPrefix(name, "Exec") && strings.HasPrefix(strings.TrimSpace(content), "{")
		for isCommand && len(lines) > 1 && !strings.HasSuffix(strings.TrimSpace(content), "}") {
			lines = lines[1:]
			content += "\n" + lines[0]
		}
		properties[name] = strings.TrimSpace(content)
	}
	return properties
}

// hasUnitFile is for what `show` cannot describe: a template, or any unit while systemd is down.
func (s *Systemd) hasUnitFile(ctx context.Context, name string) (bool, error) {
	state, err := s.fileState(ctx, name)
	if word, _, _ := strings.Cut(state.Stdout, "\n"); err != nil || (word != "" && word != "not-found" && word != "bad") {
		return err == nil, err
	}
	if listed, err := s.ask(ctx, "list-unit-files", "--", name); err != nil || listed.Code == 0 {
		return err == nil, err
	}
	// A systemctl that cannot work at all should say why, rather than have the unit called missing.
	_, err = s.read(ctx)
	return false, err
}

func (s *Systemd) fileState(ctx context.Context, name string) (state process.Result, err error) {
	if state, asked := s.fileStates[name]; asked {
		return state, nil
	}
	if s.isPlainlyEnabled(name) {
		return process.Result{Stdout: "enabled"}, nil
	}
	if state, err = s.ask(ctx, "is-enabled", "--full", "--", name); err == nil {
		if s.fileStates == nil {
			s.fileStates = map[string]process.Result{}
		}
		s.fileStates[name] = state
	}
	return state, err
}

// isPlainlyEnabled saves a program in the usual case. systemd caches UnitFileState, so the disk
// has to agree with it.
func (s *Systemd) isPlainlyEnabled(name string) bool {
	unit := s.units[name]
	if unit == nil || !s.isSystem() {
		return false
	}
	id := unit.Properties["Id"]
	if (id != name && id != name+".service") || unit.Properties["UnitFileState"] != "enabled" || unit.Properties["NeedDaemonReload"] != "no" {
		return false
	}
	for _, dir := range []string{"/etc/systemd/system/", "/run/systemd/system/"} {
		if info, _ := files.Stat(dir + id); info != nil && info.Size == 0 {
			return false // masked
		}
	}
	return slices.ContainsFunc(files.Glob("/etc/systemd/system", "*.wants"), func(dir string) bool {
		return files.Exists(files.Join(files.Join("/etc/systemd/system", dir), id))
	})
}

// Exists also counts an init script that systemd has not yet seen.
func (s *Systemd) Exists(ctx context.Context, name string) (bool, error) {
	unit, err := s.Show(ctx, name)
	return err == nil && (unit.Known || files.Exists(InitScript(name))), err
}

// Running also holds for a unit that is still starting.
func (s *Systemd) Running(ctx context.Context, name string) (bool, error) {
	unit, err := s.Show(ctx, name)
	return err == nil && unit.Running(), err
}

// Running reports whether the unit is active or starting.
func (u *Unit) Running() bool {
	return u.Properties["ActiveState"] == "active" || u.Properties["ActiveState"] == "activating"
}

// Enabled counts an alias, or a unit that is enabled indirectly or until the next boot, only if
// systemctl lists links for it after that word.
func (s *Systemd) Enabled(ctx context.Context, name string) (bool, error) {
	state, err := s.fileState(ctx, name)
	switch word := strings.TrimSpace(state.Stdout); {
	case err != nil:
		return false, err
	case state.Code == 0:
		return word != "alias" && word != "indirect" && word != "enabled-runtime", nil
	case state.Code == 1 && s.isSystem() && !strings.HasSuffix(word, "disabled"):
		return files.Exists(InitScript(name)) && hasRunlevelLink("S", name, ""), nil
	}
	return false, nil
}

// Masked reports whether the unit is forbidden to start.
func (s *Systemd) Masked(ctx context.Context, name string) (bool, error) {
	state, err := s.fileState(ctx, name)
	return strings.HasPrefix(state.Stdout, "masked\n"), err
}

// SetMasked forbids or allows a unit, which need not exist.
func (s *Systemd) SetMasked(ctx context.Context, name string, masked bool) (process.Result, error) {
	return s.change(ctx, choose(masked, "mask", "unmask"), "--", name)
}

// SetEnabled implements Manager.
func (s *Systemd) SetEnabled(ctx context.Context, name string, enabled bool) (process.Result, error) {
	return s.change(ctx, choose(enabled, "enable", "disable"), "--", name)
}

// Control implements Manager.
func (s *Systemd) Control(ctx context.Context, name string, action Action) (process.Result, error) {
	return s.change(ctx, slices.Concat([]string{string(action)}, s.Arguments, []string{"--", name})...)
}
