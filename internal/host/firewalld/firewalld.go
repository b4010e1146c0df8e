// Package firewalld changes the zones of firewalld, through its command-line clients.
package firewalld

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/tool"
)

// The exit codes by which firewall-cmd says that it cannot reach the daemon.
const (
	exitNotRunning = 252
	exitNoBus      = 36
)

// Firewall is the host's firewalld. A refusal is a *tool.Error.
type Firewall struct {
	DefaultZone string
	// Offline means that the daemon is down, so only the stored configuration can be changed.
	Offline bool

	env process.Environment
}

// Open finds out whether the daemon runs, and its default zone.
func Open(ctx context.Context, env process.Environment) (Firewall, error) {
	answer, err := tool.Read(ctx, env, "firewall-cmd", "--get-default-zone")
	offline := answer.Code == exitNotRunning || answer.Code == exitNoBus
	if offline {
		answer, err = tool.Read(ctx, env, "firewall-offline-cmd", "--get-default-zone")
	}
	return Firewall{DefaultZone: strings.TrimSpace(answer.Stdout), Offline: offline, env: env}, err
}

// SetStored adds a setting to the stored configuration or removes it, and reports whether that was a change.
func (f Firewall) SetStored(ctx context.Context, s Setting, wanted bool) (bool, error) {
	if f.Offline {
		s.remove = cmp.Or(s.removeOffline, s.remove)
		return f.set(ctx, "firewall-offline-cmd", nil, s, wanted)
	}
	return f.set(ctx, "firewall-cmd", []string{"--permanent"}, s, wanted)
}

// SetRunning is SetStored for the running firewall, which drops an added setting after timeout seconds unless that is 0.
func (f Firewall) SetRunning(ctx context.Context, s Setting, wanted bool, timeout int64) (bool, error) {
	if wanted && s.canExpire && timeout > 0 {
		s.timeout = timeout
	}
	return f.set(ctx, "firewall-cmd", nil, s, wanted)
}

func (f Firewall) set(ctx context.Context, program string, args []string, s Setting, wanted bool) (bool, error) {
	if s.zone != "" {
		args = append(args, "--zone="+s.zone)
	}
	answer, err := tool.Read(ctx, tool.InEnglish(f.env), program, append(args, s.query)...)
	saidNo := answer.Code == 1 && strings.TrimSpace(answer.Stdout) == "no"
	if err != nil && !saidNo {
		return false, err
	}
	if s.isIn(answer) == wanted {
		return false, nil
	}
	if s.timeout > 0 {
		args = append(args, fmt.Sprintf("--timeout=%d", s.timeout))
	}
	action := s.remove
	if wanted {
		action = s.add
	}
	_, err = tool.Change(ctx, f.env, program, append(args, action)...)
	return true, err
}
