package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/ansible/reach"
	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/value"
)

// This file turns the flags that say how hosts are reached into an engine and an inventory.

// openRunProject opens a project that reaches hosts only for a target that needs their grains.
func (a *app) openRunProject(ctx context.Context, settings *config.Config, f *runFlags) (*project.Project, error) {
	if settings.Int("DEFAULT_FORKS") < 1 {
		return nil, usageError{errors.New("The number of processes (--forks) must be >= 1")}
	}
	if settings.File != "" {
		a.note(settings, 1)("Using " + settings.File + " as config file")
	} else {
		a.note(settings, 1)("No config file found; using defaults")
	}
	if err := a.keepRules(settings); err != nil {
		return nil, err
	}
	p, err := a.openProject(ctx, settings, &f.projectFlags)
	if err != nil {
		return nil, err
	}
	a.rules = settings.Release()
	p.Survey = func(hosts []string) (map[string]*value.Dict, error) {
		inv, err := a.reach(ctx, p, f)
		if err != nil {
			return nil, err
		}
		return inv.AskGrains(ctx, hosts), ctx.Err()
	}
	return p, nil
}

// openInventory is for the languages that take only hosts and variables from a project.
func (a *app) openInventory(ctx context.Context, settings *config.Config, f *runFlags) (*reach.Inventory, error) {
	f.needsWholeAgent = true
	p, err := a.openRunProject(ctx, settings, f)
	if err != nil {
		return nil, err
	}
	return a.reach(ctx, p, f)
}

// reach readies a project's hosts to be contacted. It asks for the passwords only once.
func (a *app) reach(ctx context.Context, p *project.Project, f *runFlags) (inv *reach.Inventory, err error) {
	if f.passwords == nil {
		if f.passwords, err = a.readPasswords(ctx, p.Config); err != nil {
			return nil, err
		}
	}
	if err := a.startEngine(f); err != nil {
		return nil, err
	}
	inv = &reach.Inventory{Project: p, Hosts: f.hosts, Password: f.passwords.login, BecomePassword: f.passwords.become, WantsRoot: f.plan != nil}
	if first := a.onReach; first != nil {
		a.onReach = nil
		err = first(ctx, inv)
	}
	return inv, err
}

// startEngine sets f.hosts, unless it is set.
func (a *app) startEngine(f *runFlags) (err error) {
	if f.hosts != nil {
		return nil
	}
	options := engine.Options{Warn: a.Warn, Ask: a.askForConnection, Confined: f.isConfined(), Plan: f.plan}
	options.SkipsCoreAgent = f.needsWholeAgent || f.plan != nil
	if options.LookAhead, err = engine.ParseLookAhead(os.Getenv("SLIPWAY_LOOK_AHEAD")); err != nil {
		return fmt.Errorf("SLIPWAY_LOOK_AHEAD: %w", err)
	}
	if a.mayShowView() {
		options.Screen = a.showOutput
	}
	if f.lab != "" {
		if options.Redirect, err = labRedirect(f.lab); err != nil {
			return err
		}
	}
	hosts := engine.New(options)
	f.hosts, a.atExit = hosts, append(a.atExit, func() { hosts.Close(a.isInterrupted) })
	return nil
}

type passwords struct{ login, become string }

func (a *app) readPasswords(ctx context.Context, settings *config.Config) (*passwords, error) {
	login, err := a.password(ctx, settings, "DEFAULT_ASK_PASS", "CONNECTION_PASSWORD_FILE", "SSH password: ")
	if err != nil {
		return nil, err
	}
	become, err := a.password(ctx, settings, "DEFAULT_BECOME_ASK_PASS", "BECOME_PASSWORD_FILE", "BECOME password: ")
	if err != nil {
		return nil, err
	}
	if become == "" && settings.Bool("DEFAULT_BECOME_ASK_PASS") {
		become = login
	}
	return &passwords{login, become}, nil
}

func (a *app) password(ctx context.Context, settings *config.Config, askSetting, fileSetting, prompt string) (string, error) {
	path := settings.String(fileSetting)
	switch {
	case settings.Bool(askSetting):
		return a.Ask(ctx, prompt, false)
	case path == "":
		return "", nil
	case path == config.ExpandPath("-", ""):
		data, err := io.ReadAll(os.Stdin)
		return strings.Trim(string(data), "\r\n"), err
	}
	password, err := new(vault.Keyring).ReadPassword(path, "")
	if err != nil {
		return "", fmt.Errorf("the password file %s is missing, empty or failed to run", path)
	}
	return string(password), nil
}
