package minion

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/account"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/host/users"
	"github.com/slipway-project/slipway/internal/value"
)

func accountStates() map[string]*State {
	return map[string]*State{
		"group.present": {Takes: "gid system addusers delusers members non_unique", Traits: trait.Repeatable, apply: wantGroup},
		"group.absent":  {Traits: trait.Repeatable, apply: removeGroup},
		"user.absent":   {Takes: "purge force", Traits: trait.Rule(userRemovalTraits), apply: removeUser},
		"user.present": {
			Takes: "uid gid gid_from_name groups optional_groups remove_groups home createhome password enforce_password empty_password shell unique system " +
				"fullname roomnumber workphone homephone other mindays maxdays inactdays warndays expire allow_uid_change allow_gid_change password_lock",
			Refuses: "hash_password usergroup date nologinit loginclass", Traits: trait.Repeatable, apply: wantUser,
		},
	}
}

// userRemovalTraits allows for purge: once the account is gone, a second run leaves what remains of its home.
func userRemovalTraits(args *value.Dict) trait.Set {
	if value.Truthy(args.Get("purge")) {
		return Unknowable
	}
	return trait.Repeatable
}

func (h host) accounts() *users.Manager { return &users.Manager{Env: h.env} }

func sortedSet(names []string) []string {
	return slices.Compact(append([]string{}, slices.Sorted(slices.Values(names))...))
}

func without(names, drop []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(drop, name) })
}

func spellChanges(heading string, changes *value.Dict) string {
	for key, v := range changes.All() {
		heading += fmt.Sprintf("%s: %s\n", key, value.Str(v))
	}
	return heading
}

func wantGroup(t *task) error {
	if t.has("members") && (t.has("addusers") || t.has("delusers")) {
		return errors.New(`Error: Conflicting options "members" with "addusers" and/or "delusers" can not be used together. `)
	}
	before := groupInfo(t.name)
	have := textsOf(AsList(before.Get("members")))
	members := pick(t.has("members"), t.texts("members"), without(slices.Concat(have, without(t.texts("addusers"), have)), t.texts("delusers")))
	needed, regroup := &value.Dict{}, !slices.Equal(sortedSet(have), sortedSet(members))
	if t.has("gid") && t.text("gid") != value.Str(before.Get("gid")) {
		needed.Set("gid", t.args.Get("gid"))
	}
	for arg, names := range map[string][]string{"members": members, "addusers": without(members, have), "delusers": without(have, members)} {
		if regroup && t.has(arg) && (len(names) > 0 || arg == "members") {
			needed.Set(arg, names)
		}
	}
	summary := spellChanges("The following group attributes are set to be changed:\n", needed)
	switch {
	case before.Len() > 0 && needed.Len() == 0:
		return t.done("Group %s is present and up to date", t.name)
	}
	predict := t.would("%s", pick(before.Len() > 0, summary, "Group "+t.name+" set to be added"))
	return t.change(change.Write("/etc/group"), predict, func() error {
		err := t.accounts().EnsureGroup(t.ctx, users.Group{Name: t.name, GID: t.optional("gid"), System: t.flag("system"),
			NonUnique: t.flag("non_unique")})
		if err == nil && regroup {
			_, err = tool.Change(t.ctx, t.env, "gpasswd", "--members", strings.Join(members, ","), "--", t.name)
		}
		if err != nil {
			return err
		}
		if before.Len() == 0 {
			t.changes = groupInfo(t.name)
			return t.done("New group %s created", t.name)
		}
		t.changes.Set("Final", "All changes applied successfully")
		return t.done("%s", summary)
	})
}

func removeGroup(t *task) error {
	if groupInfo(t.name).Len() == 0 {
		return t.done("Group not present")
	}
	if err := t.accounts().RemoveGroup(t.ctx, t.name, false); err != nil {
		return fmt.Errorf("Failed to remove group %s: %w", t.name, err)
	}
	if !t.test {
		t.changes.Set(t.name, "")
	}
	return t.changed("Group %s is set for removal", "Removed group %s", t.name)
}

func removeUser(t *task) error {
	before := userInfo(t.name)
	if before.Len() == 0 {
		return t.done("User %s is not present", t.name)
	}
	if err := t.accounts().RemoveUser(t.ctx, t.name, t.flag("force"), t.flag("purge")); err != nil {
		return fmt.Errorf("Failed to remove user %s: %w", t.name, err)
	}
	if !t.test {
		for _, group := range textsOf(AsList(before.Get("groups"))) {
			if groupInfo(group).Len() == 0 {
				t.changes.Set(group+" group", "removed")
			}
		}
		t.changes.Set(t.name, "removed")
	}
	return t.changed("User %s set for removal", "Removed user %s", t.name)
}

// wantedUser puts the state's arguments in the terms of the host's operation.
func (t *task) wantedUser(before *value.Dict) (want users.User, _ error) {
	want = users.User{
		Name: t.name, UID: t.optional("uid"), Group: t.optional("gid"), Home: t.optional("home"), Shell: t.optional("shell"),
		System: t.flag("system"), NonUnique: !t.unlessOff("unique"), CreateHome: t.unlessOff("createhome"), Append: !t.unlessOff("remove_groups"),
		Password: t.optional("password"), KeepPassword: !t.unlessOff("enforce_password"),
		MinAge: t.optional("mindays"), MaxAge: t.optional("maxdays"), WarnDays: t.optional("warndays"), InactiveDays: t.optional("inactdays"), ExpiresOn: t.optional("expire"),
	}
	if t.flag("empty_password") {
		want.Password = new("")
	}
	if t.has("password_lock") {
		want.Locked = new(t.flag("password_lock"))
	}
	exists := func(group string) bool { return groupInfo(group).Len() > 0 }
	if t.flag("gid_from_name") && exists(t.name) { // otherwise useradd makes that group
		want.Group = &t.name
	}
	if missing := slices.DeleteFunc(t.texts("groups"), exists); len(missing) > 0 {
		return want, fmt.Errorf("The following group(s) are not present: %s", strings.Join(missing, ","))
	}
	if t.has("groups") || t.has("optional_groups") {
		want.Groups = sortedSet(slices.DeleteFunc(append(t.texts("groups"), t.texts("optional_groups")...), func(group string) bool { return !exists(group) }))
		want.Groups = listedGroups(want.Groups, textsOf(AsList(before.Get("groups"))), t.primaryGroup(want, before))
	}
	if slices.ContainsFunc(gecosFields(), t.has) {
		var gecos []string
		for _, field := range gecosFields() {
			if gecos = append(gecos, t.textOr(field, before.GetString(field))); field != "other" && strings.Contains(t.text(field), ",") {
				return want, fmt.Errorf("Unsupported char ',' in %s", t.text(field))
			}
		}
		if slices.ContainsFunc(gecosFields(), func(field string) bool { return t.has(field) && t.text(field) != before.GetString(field) }) {
			want.Comment = new(strings.TrimRight(strings.Join(gecos, ","), ","))
		}
	}
	for arg, given := range map[string]*string{"uid": want.UID, "gid": want.Group} {
		if given == nil || before.Len() == 0 || t.flag("allow_"+arg+"_change") {
			continue
		}
		id := *given
		if named := groupInfo(id); arg == "gid" && named.Len() > 0 {
			id = value.Str(named.Get("gid"))
		}
		if now := value.Str(before.Get(arg)); id != now {
			return want, fmt.Errorf("Changing %s (%s -> %s) not permitted, set allow_%[1]s_change to True to force this change. Note that this will not change file ownership.", arg, now, id)
		}
	}
	return want, nil
}

// withShadow adds what the shadow file says of a user.
func withShadow(name string) *value.Dict {
	info := userInfo(name)
	if entry := account.Entry("shadow", name); len(entry) >= 8 {
		info.Set("passwd", entry[1])
		for i, key := range []string{"min", "max", "warn", "inact", "expire"} {
			info.Set(key, facts.Number(cmp.Or(entry[3+i], "-1")))
		}
	}
	return info
}

const hiddenPassword = "XXX-REDACTED-XXX"

func (t *task) addUser(want users.User) error {
	if err := t.accounts().EnsureUser(t.ctx, want); err != nil {
		return err
	}
	t.changes = userInfo(t.name)
	if t.flag("password") {
		t.changes.Set("password", hiddenPassword)
	}
	return t.done("New user %s created", t.name)
}

func wantUser(t *task) error {
	before, manager := withShadow(t.name), t.accounts()
	want, err := t.wantedUser(before)
	if err != nil {
		return err
	}
	if before.Len() == 0 {
		return t.change(change.Write("/etc/passwd"), t.would("User %s set to be added", t.name), func() error {
			return t.addUser(want)
		})
	}
	if err := manager.EnsureUser(t.ctx, want); err != nil {
		return err
	}
	switch {
	case !manager.Changed:
		return t.done("User %s is present and up to date", t.name)
	case t.test:
		differing := &value.Dict{}
		groups := without(textsOf(AsList(before.Get("groups"))), []string{t.primaryGroup(want, before)})
		if len(without(want.Groups, groups)) > 0 || want.Groups != nil && !want.Append && len(without(groups, want.Groups)) > 0 {
			differing.Set("groups", want.Groups)
		}
		for key, now := range before.All() {
			if arg := value.Str(key); arg != "name" && arg != "groups" && t.has(arg) && !value.Equal(now, t.args.Get(arg)) {
				differing.Set(arg, t.args.Get(arg))
			}
		}
		return t.pending("%s", spellChanges("The following user attributes are set to be changed:\n", differing))
	}
	for key, now := range withShadow(t.name).All() {
		if !value.Equal(now, before.Get(value.Str(key))) {
			t.changes.Set(key, pick[value.Value](key == "passwd", hiddenPassword, now))
		}
	}
	if t.changes.Len() == 0 {
		t.changes.Set("home", before.Get("home"))
	}
	return t.done("Updated user %s", t.name)
}
