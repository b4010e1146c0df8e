// Package users creates, changes and removes accounts with the shadow tools, such as useradd.
package users

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/process"
)

// Manager makes the changes of one request, and keeps what the tools printed.
type Manager struct {
	Env process.Environment
	// Local goes by the files in /etc, whatever a directory such as LDAP has, and uses the tools of libuser.
	Local bool

	Changed        bool
	Stdout, Stderr string
}

// ToolError is a tool's own refusal.
type ToolError struct{ process.Result }

func (e *ToolError) Error() string { return e.Stderr }

func (m *Manager) run(ctx context.Context, input string, argv ...string) error {
	tool, found := m.Env.FindTool(argv[0])
	if !found {
		return fmt.Errorf("Failed to find required executable %q in paths: %s", argv[0], m.Env.Get("PATH"))
	}
	ran, err := change.Produce(ctx, change.Program(argv...), func() (process.Result, error) {
		return m.Env.RunWithInput(ctx, input, append([]string{tool}, argv[1:]...)...)
	})
	if err != nil {
		return err
	}
	if ran.Code != 0 {
		return &ToolError{ran}
	}
	m.Stdout, m.Stderr = m.Stdout+ran.Stdout, m.Stderr+ran.Stderr
	m.Changed = true
	return nil
}

// flags collects a tool's arguments.
type flags []string

func (f *flags) add(wanted bool, words ...string) {
	if wanted {
		*f = append(*f, words...)
	}
}

// set adds a flag with its value, if there is one and it is not what the account has.
func (f *flags) set(flag string, want *string, have ...string) bool {
	differs := want != nil && !slices.Contains(have, *want)
	if differs {
		*f = append(*f, flag, *want)
	}
	return differs
}

// limit adds a setting of login.defs, for this one account.
func (f *flags) limit(name string, want *string) {
	if want != nil {
		*f = append(*f, "-K", name+"="+*want)
	}
}

// apply runs a tool on an account, if there is anything to tell it.
func (m *Manager) apply(ctx context.Context, tool string, f flags, name string) error {
	if len(f) == 0 && (tool == "usermod" || tool == "groupmod" || tool == "chage") {
		return nil
	}
	if m.Local && tool != "chage" {
		tool = "l" + tool
	}
	return m.run(ctx, "", slices.Concat([]string{tool}, f, []string{"--", name})...)
}

// Group is a wanted group. Nil fields are left alone.
type Group struct {
	Name                string
	GID, MinGID, MaxGID *string
	System, NonUnique   bool
}

// EnsureGroup creates or renumbers a group.
func (m *Manager) EnsureGroup(ctx context.Context, want Group) error {
	var f flags
	if err := m.checkGIDIsFree(want); err != nil {
		return err
	}
	if have, exists := m.FindGroup(want.Name); exists {
		f.add(f.set("-g", want.GID, strconv.Itoa(have.GID)) && want.NonUnique, "-o")
		return m.apply(ctx, "groupmod", f, want.Name)
	}
	f.add(f.set("-g", want.GID) && want.NonUnique, "-o")
	f.add(want.System, "-r")
	f.limit("GID_MIN", want.MinGID)
	f.limit("GID_MAX", want.MaxGID)
	return m.apply(ctx, "groupadd", f, want.Name)
}

// RemoveGroup with force also removes a user's primary group.
func (m *Manager) RemoveGroup(ctx context.Context, name string, force bool) error {
	if _, exists := m.FindGroup(name); !exists {
		return nil
	}
	var f flags
	f.add(force, "-f")
	return m.apply(ctx, "groupdel", f, name)
}

// RemoveUser with force also removes one who is logged in.
func (m *Manager) RemoveUser(ctx context.Context, name string, force, withHome bool) error {
	if _, exists := m.FindUser(name); !exists {
		return nil
	}
	var f flags
	f.add(force && !m.Local, "-f")
	f.add(withHome, "-r")
	return m.apply(ctx, "userdel", f, name)
}
