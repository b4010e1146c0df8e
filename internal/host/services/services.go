// Package services controls services through systemd, SysV scripts or OpenRC.
package services

import (
	"context"
	"os"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/tool"
)

// Action is something done to a service.
type Action string

// The actions, as every init system spells them.
const (
	Start   Action = "start"
	Stop    Action = "stop"
	Restart Action = "restart"
	Reload  Action = "reload"
)

// Manager is an init system. It remembers what it has read until it changes something, so use one
// for a single request. A refusal is a *tool.Error.
type Manager interface {
	Exists(ctx context.Context, name string) (bool, error)
	Running(ctx context.Context, name string) (bool, error)
	// Enabled reports whether the service starts at boot.
	Enabled(ctx context.Context, name string) (bool, error)
	Control(ctx context.Context, name string, action Action) (process.Result, error)
	SetEnabled(ctx context.Context, name string, enabled bool) (process.Result, error)
	List(ctx context.Context) ([]Service, error)
}

// Service is one line of a Manager's list.
type Service struct {
	Name    string
	Running bool
	// State and Startup are in the init system's own words, where it has any.
	State, Startup string
	Runlevels      []string
}

// Detect returns the manager of the running system.
func Detect(env process.Environment) Manager {
	switch {
	case (facts.Host{Env: env}).InitSystem() == "systemd" && tool.Exists(env, "systemctl"):
		return &Systemd{Env: env}
	case tool.Exists(env, "rc-service"):
		return &OpenRC{Env: env}
	}
	return &SysV{Env: env}
}

// Needed returns what it takes to carry out wish, or "" if the service is already as wished.
func Needed(wish Action, running bool) Action {
	switch {
	case wish == Start && running, wish == Stop && !running:
		return ""
	case !running:
		return Start
	}
	return wish
}

// ProcessMatches reports whether another process has text in its command line. It serves services
// that cannot tell their own status.
func ProcessMatches(text string) (bool, error) {
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err != nil || pid == os.Getpid() {
			continue
		}
		line, _ := files.Read("/proc/"+entry.Name()+"/cmdline", files.ReadLimit)
		if line == "" {
			name, _ := files.Read("/proc/"+entry.Name()+"/comm", files.ReadLimit)
			line = "[" + strings.TrimSpace(name) + "]"
		}
		if strings.Contains(strings.ReplaceAll(line, "\x00", " "), text) {
			return true, nil
		}
	}
	return false, err
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
