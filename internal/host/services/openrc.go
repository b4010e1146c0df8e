package services

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/tool"
)

// OpenRC manages services as Alpine and Gentoo do.
type OpenRC struct {
	Env process.Environment
	// Runlevel is that of Enabled and SetEnabled; "default" if empty.
	Runlevel string
	// Arguments follow the action.
	Arguments []string
}

const openRCCrashed = 32

// Exists implements Manager.
func (o *OpenRC) Exists(ctx context.Context, name string) (bool, error) {
	answer, err := tool.Ask(ctx, o.Env, "rc-service", "--exists", name)
	return err == nil && answer.Code == 0, err
}

// Running implements Manager.
func (o *OpenRC) Running(ctx context.Context, name string) (bool, error) {
	status, err := tool.Ask(ctx, o.Env, "rc-service", name, "status")
	return err == nil && status.Code == 0, err
}

func (o *OpenRC) runlevels(ctx context.Context) (map[string][]string, error) {
	shown, err := tool.Read(ctx, tool.InEnglish(o.Env), "rc-update", "show", "-v")
	levels := map[string][]string{}
	for line := range strings.Lines(shown.Stdout) {
		if name, list, found := strings.Cut(line, "|"); found {
			levels[strings.TrimSpace(name)] = strings.Fields(list)
		}
	}
	return levels, err
}

// Enabled implements Manager.
func (o *OpenRC) Enabled(ctx context.Context, name string) (bool, error) {
	levels, err := o.runlevels(ctx)
	return slices.Contains(levels[name], cmp.Or(o.Runlevel, "default")), err
}

// SetEnabled implements Manager.
func (o *OpenRC) SetEnabled(ctx context.Context, name string, enabled bool) (process.Result, error) {
	return tool.Change(ctx, o.Env, "rc-update", choose(enabled, "add", "delete"), name, cmp.Or(o.Runlevel, "default"))
}

// Control first clears the record of a crashed service, which OpenRC would refuse to start.
func (o *OpenRC) Control(ctx context.Context, name string, action Action) (process.Result, error) {
	if action == Start {
		if status, _ := tool.Ask(ctx, o.Env, "rc-service", name, "status"); status.Code == openRCCrashed {
			if cleared, err := tool.Change(ctx, o.Env, "rc-service", name, "zap"); err != nil {
				return cleared, err
			}
		}
	}
	return tool.Change(ctx, o.Env, "rc-service", append([]string{name, string(action)}, o.Arguments...)...)
}

// List implements Manager.
func (o *OpenRC) List(ctx context.Context) (list []Service, err error) {
	levels, err := o.runlevels(ctx)
	if err != nil {
		return nil, err
	}
	shown, err := tool.Ask(ctx, tool.InEnglish(o.Env), "rc-status", "--servicelist")
	for line := range strings.Lines(shown.Stdout) {
		if row := strings.Fields(strings.NewReplacer("[", " ", "]", " ").Replace(line)); len(row) >= 2 && line[0] == ' ' && row[0] != "*" {
			list = append(list, Service{Name: row[0], Running: row[1] == "started", State: row[1], Runlevels: levels[row[0]]})
		}
	}
	return list, err
}
