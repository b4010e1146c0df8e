package services

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/tool"
)

// SysV manages the scripts in /etc/init.d.
type SysV struct {
	Env process.Environment
	// Runlevels narrows Enabled and SetEnabled.
	Runlevels []string
	// Arguments follow the action.
	Arguments []string
	// Pause is the time between the two halves of a restart.
	Pause time.Duration
	// Direct makes Control run the script itself, in Env, not through service(8), which clears it.
	Direct bool
}

// InitScript returns the path of a service's script. An absolute name is that path already.
func InitScript(name string) string { return files.Join("/etc/init.d", name) }

// hasRunlevelLink looks for a start (S) or kill (K) link in one runlevel, or in any if that is empty.
func hasRunlevelLink(kind, name, runlevel string) bool {
	base := choose(files.IsDir("/etc/rc0.d"), "/etc", "/etc/init.d")
	links, _ := filepath.Glob(base + "/rc" + cmp.Or(runlevel, "?") + ".d/" + kind + "??*")
	return slices.ContainsFunc(links, func(link string) bool { return filepath.Base(link)[3:] == name })
}

// Exists implements Manager.
func (s *SysV) Exists(_ context.Context, name string) (bool, error) {
	return files.Exists(InitScript(name)), nil
}

func (s *SysV) command(name, action string, direct bool) (string, []string) {
	args := append([]string{action}, s.Arguments...)
	if direct || filepath.IsAbs(name) || !tool.Exists(s.Env, "service") {
		return InitScript(name), args
	}
	return "service", append([]string{name}, args...)
}

// Running implements Manager.
func (s *SysV) Running(ctx context.Context, name string) (bool, error) {
	program, args := s.command(name, "status", false)
	if s.Direct {
		args = args[:len(args)-len(s.Arguments)]
	}
	status, err := tool.Ask(ctx, tool.InEnglish(s.Env), program, args...)
	if err != nil {
		return false, err
	}
	return readStatus(name, status)
}

// readStatus trusts an LSB exit code that says "not running". Many scripts exit with 0 whatever
// the state, so then a one-line answer is read too.
func readStatus(name string, status process.Result) (bool, error) {
	if slices.Contains([]int{1, 2, 3, 4, 69}, status.Code) {
		return false, nil
	}
	if strings.Count(status.Stdout, "\n") <= 1 {
		line := strings.ReplaceAll(strings.ToLower(status.Stdout), strings.ToLower(name), "")
		says := func(words ...string) bool {
			return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(line, word) })
		}
		if says("stop", "is dead ", "dead but ", "inactive", "could not access pid file") {
			return false, nil
		} else if says("run", "start", "active") {
			return !says("not "), nil
		}
	}
	if status.Code != 0 {
		return false, fmt.Errorf("failed determining service state: the status command of %s exited with code %d", name, status.Code)
	}
	return true, nil
}

// Enabled reports whether the service starts in every one of Runlevels or, without those, in any.
func (s *SysV) Enabled(_ context.Context, name string) (bool, error) {
	if len(s.Runlevels) == 0 {
		return hasRunlevelLink("S", name, ""), nil
	}
	return !slices.ContainsFunc(s.Runlevels, func(level string) bool { return !hasRunlevelLink("S", name, level) }), nil
}

// SetEnabled implements Manager.
func (s *SysV) SetEnabled(ctx context.Context, name string, enabled bool) (process.Result, error) {
	// The links are one change, so that check mode needs none of the programs that make them.
	return change.Produce(ctx, change.Write("/etc/rc?.d/???"+name), func() (process.Result, error) {
		return s.setEnabled(ctx, name, enabled)
	})
}

func (s *SysV) setEnabled(ctx context.Context, name string, enabled bool) (process.Result, error) {
	switch {
	case tool.Exists(s.Env, "update-rc.d"):
		// "enable" only turns links that exist, and "defaults" only makes those that do not.
		if enabled && !hasRunlevelLink("K", name, "") && !hasRunlevelLink("S", name, "") {
			if made, err := tool.Change(ctx, s.Env, "update-rc.d", name, "defaults"); err != nil || len(s.Runlevels) == 0 {
				return made, err
			}
		}
		return tool.Change(ctx, s.Env, "update-rc.d",
			append([]string{name, choose(enabled, "enable", "disable")}, s.Runlevels...)...)
	case tool.Exists(s.Env, "chkconfig"):
		args := []string{name, choose(enabled, "on", "off")}
		if len(s.Runlevels) > 0 {
			args = append([]string{"--level", strings.Join(s.Runlevels, "")}, args...)
		}
		return tool.Change(ctx, s.Env, "chkconfig", args...)
	case tool.Exists(s.Env, "insserv") && len(s.Runlevels) == 0:
		if enabled {
			return tool.Change(ctx, s.Env, "insserv", name)
		}
		return tool.Change(ctx, s.Env, "insserv", "-r", name)
	}
	return process.Result{}, errors.New("neither update-rc.d nor chkconfig is installed, so what starts at boot cannot be changed")
}

// Control restarts by stopping and starting, since not every script knows "restart".
func (s *SysV) Control(ctx context.Context, name string, action Action) (process.Result, error) {
	// A restart is one change, so that check mode does not sit through its pause.
	return change.Produce(ctx, change.Program(InitScript(name), string(action)), func() (process.Result, error) {
		return s.control(ctx, name, action)
	})
}

func (s *SysV) control(ctx context.Context, name string, action Action) (process.Result, error) {
	if action == Restart {
		// Through service(8) a failed stop is forgiven: many scripts refuse to stop what is not running.
		if stopped, err := s.control(ctx, name, Stop); err != nil && s.Direct {
			return stopped, err
		}
		select {
		case <-time.After(s.Pause):
		case <-ctx.Done():
		}
		action = Start
	}
	program, args := s.command(name, string(action), s.Direct)
	return tool.Change(ctx, s.Env, program, args...)
}

// List returns the scripts that can tell their status.
func (s *SysV) List(ctx context.Context) (list []Service, err error) {
	env := tool.InEnglish(s.Env)
	if tool.Exists(env, "chkconfig") {
		return s.listByChkconfig(ctx, env)
	} else if !tool.Exists(env, "service") || !files.IsDir("/etc/init.d") {
		return nil, nil
	}
	listed, err := tool.Read(ctx, env, "service", "--status-all")
	for line := range strings.Lines(listed.Stdout) {
		if mark, name, _ := strings.Cut(strings.TrimSpace(line), "]"); mark == "[ + " || mark == "[ - " {
			list = append(list, Service{Name: strings.TrimSpace(name), Running: mark == "[ + "})
		}
	}
	return list, err
}

func (s *SysV) listByChkconfig(ctx context.Context, env process.Environment) (list []Service, err error) {
	listed, err := tool.Ask(ctx, env, "chkconfig", "--list")
	for line := range strings.Lines(listed.Stdout) {
		if row := strings.Fields(line); len(row) >= 8 && strings.HasPrefix(row[1], "0:") {
			program, args := s.command(row[0], "status", false)
			status, err := tool.Ask(ctx, env, program, args...)
			list = append(list, Service{Name: row[0], Running: err == nil && status.Code == 0, Startup: choose(row[4] == "3:on", "enabled", "disabled")})
		}
	}
	return list, err
}
