// Package ufw drives the Uncomplicated Firewall.
package ufw

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
)

// Firewall is the host's ufw, for one request. A refusal is a *tool.Error.
type Firewall struct {
	Env process.Environment
	// Program is the path of ufw.
	Program string
	// Commands are the command lines that have been run.
	Commands []string
}

// Settings are what the firewall should have. Empty fields are left alone.
type Settings struct {
	// Action is "enable", "disable", "reload" or "reset".
	Action string
	// Policy is the default verdict for Direction, or for incoming packets if that is empty.
	Policy, Direction string
	// Logging is "on", "off" or a level.
	Logging string
	Rule    *Rule
}

// Outcome is what Converge did. Status is what ufw says afterwards, and is empty in check mode.
type Outcome struct {
	Changed bool
	Status  string
}

// state is what ufw says of itself, and the rules in its files.
type state struct {
	status string
	rules  []string
}

func (f *Firewall) run(ctx context.Context, args ...string) (string, error) {
	f.Commands = append(f.Commands, f.Program+" "+shellwords.Join(args))
	done, err := tool.Read(ctx, tool.InEnglish(f.Env), f.Program, args...)
	return done.Stdout, err
}

func (f *Firewall) change(ctx context.Context, args ...string) error {
	f.Commands = append(f.Commands, f.Program+" "+shellwords.Join(args))
	_, err := tool.Change(ctx, tool.InEnglish(f.Env), f.Program, args...)
	return err
}

func (f *Firewall) read(ctx context.Context) (now state, err error) {
	if now.status, err = f.run(ctx, "status", "verbose"); err != nil {
		return now, err
	}
	now.rules, err = storedRules()
	return now, err
}

// Converge gives the firewall its settings.
func (f *Firewall) Converge(ctx context.Context, want Settings) (Outcome, error) {
	before, err := f.read(ctx)
	if err != nil {
		return Outcome{}, err
	}
	apply := func() (Outcome, error) { return f.apply(ctx, want, before) }
	predict := func() (Outcome, error) { return f.predict(ctx, want, before) }
	outcome, err := change.ApplyOrPredict(ctx, change.Tree("/etc/ufw"), apply, predict)
	if err != nil {
		return Outcome{}, err
	}
	alwaysActs := want.Action == "reload" || want.Action == "reset"
	outcome.Changed = outcome.Changed || alwaysActs || !logsAt(before.status, want.Logging)
	return outcome, nil
}

func logsAt(status, level string) bool {
	if level == "on" || level == "off" {
		return strings.Contains(status, "Logging: "+level)
	}
	return level == "" || strings.Contains(status, "Logging: on ("+level+")")
}

func (f *Firewall) apply(ctx context.Context, want Settings, before state) (Outcome, error) {
	var err error
	if want.Action != "" {
		err = f.change(ctx, "-f", want.Action)
	}
	if err == nil && want.Policy != "" {
		err = f.change(ctx, append([]string{"default", want.Policy}, strings.Fields(want.Direction)...)...)
	}
	if err == nil && want.Rule != nil {
		err = f.applyRule(ctx, want.Rule)
	}
	if err == nil && want.Logging != "" {
		err = f.change(ctx, "logging", want.Logging)
	}
	if err != nil {
		return Outcome{}, err
	}
	after, err := f.read(ctx)
	changed := after.status != before.status || !slices.Equal(after.rules, before.rules)
	return Outcome{Changed: changed, Status: after.status}, err
}

func (f *Firewall) predict(ctx context.Context, want Settings, now state) (Outcome, error) {
	active := strings.Contains(now.status, " active")
	changed := (active && want.Action == "disable") || (!active && want.Action == "enable")
	if want.Policy != "" {
		direction := " (" + cmp.Or(want.Direction, "incoming") + ")"
		isSettled := strings.Contains(now.status, want.Policy+direction) || strings.Contains(now.status, "disabled"+direction)
		changed = changed || !isSettled
	}
	if want.Rule == nil {
		return Outcome{Changed: changed}, nil
	}
	differs, err := f.predictRule(ctx, want.Rule, now.rules)
	return Outcome{Changed: changed || differs}, err
}
