package modules

import (
	"errors"
	"fmt"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/users"
	"github.com/slipway-project/slipway/internal/value"
)

func localAccountOption() module.Option {
	return module.Option{Name: "local", Type: module.Bool, Doc: "Go by the files in /etc alone, and use the tools of libuser, such as luseradd."}
}

func groupModule() *module.Module {
	return define(module.Spec{
		Name: "group", Summary: "Create, renumber or remove a group.", CheckMode: true,
		Traits: trait.FileEdit,
		Options: []module.Option{
			{Name: "name", Required: true, Doc: "The group's name."},
			{Name: "state", Default: "present", Choices: []string{"absent", "present"}, Doc: "Whether the group should exist."},
			{Name: "gid", Type: module.Int, Doc: "Its number."},
			{Name: "non_unique", Type: module.Bool, Default: false, Doc: "Allow a `gid` that another group has."},
			{Name: "system", Type: module.Bool, Default: false, Doc: "Number a new group as a system group."},
			{Name: "gid_min", Type: module.Int, Doc: "The lowest number to give a new group."},
			{Name: "gid_max", Type: module.Int, Doc: "The highest number to give a new group."},
			{Name: "force", Type: module.Bool, Default: false, Doc: "Remove it even if it is a user's primary group."},
			localAccountOption(),
		},
	}, managingAccounts(runGroup))
}

// managingAccounts gives run a Manager and the start of a result, and reports what the tools did.
func managingAccounts(run func(*task, *users.Manager, *value.Dict) error) runFunc {
	return func(t *task) (*value.Dict, error) {
		for _, name := range []string{"umask", "uid_min", "uid_max", "gid_min", "gid_max"} {
			if t.Bool("local") && t.Has(name) {
				return nil, fmt.Errorf("'%s' can not be used with 'local'", name)
			}
		}
		manager := &users.Manager{Env: t.env, Local: t.Bool("local")}
		if t.Check && t.accountExists(manager) != (t.Str("state") == "present") {
			// Nothing more is looked at, since an earlier task may be about to make the groups that it names.
			err := users.CheckPassword(t.optional("password"))
			return value.DictOf("changed", err == nil), err
		}
		result := value.DictOf("name", t.Str("name"), "state", t.Str("state"))
		if err := run(t, manager, result); err != nil {
			if refusal, ok := errors.AsType[*users.ToolError](err); ok {
				err = withKeys(err, "rc", refusal.Code)
			}
			return value.DictOf("name", t.Str("name")), err
		}
		result.Set("changed", manager.Changed)
		if manager.Stdout != "" {
			result.Set("stdout", manager.Stdout)
		}
		if manager.Stderr != "" {
			result.Set("stderr", manager.Stderr)
		}
		return result, nil
	}
}

func (t *task) accountExists(manager *users.Manager) (exists bool) {
	if t.Op == "user" {
		_, exists = manager.FindUser(t.Str("name"))
	} else {
		_, exists = manager.FindGroup(t.Str("name"))
	}
	return exists
}

// optional returns an option as text, or nil if it was not given.
func (t *task) optional(name string) *string {
	if !t.Has(name) {
		return nil
	}
	return new(value.Str(t.Args.Get(name)))
}

func runGroup(t *task, manager *users.Manager, result *value.Dict) error {
	if t.Str("state") == "absent" {
		return manager.RemoveGroup(t.ctx, t.Str("name"), t.Bool("force"))
	}
	if t.Bool("non_unique") && !t.Has("gid") {
		return errors.New("non_unique is True but all of the following are missing: gid")
	}
	err := manager.EnsureGroup(t.ctx, users.Group{
		Name: t.Str("name"), GID: t.optional("gid"), MinGID: t.optional("gid_min"), MaxGID: t.optional("gid_max"),
		System: t.Bool("system"), NonUnique: t.Bool("non_unique"),
	})
	if group, exists := t.disk.Accounts.GroupByName(t.Str("name")); exists {
		result.Update(value.DictOf("system", t.Bool("system"), "gid", group.GID))
	}
	return err
}
