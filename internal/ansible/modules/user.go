package modules

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/users"
	"github.com/slipway-project/slipway/internal/value"
)

func userModule() *module.Module {
	const elsewhere = "Has no meaning on Linux."
	return define(module.Spec{
		Name: "user", Summary: "Create, change or remove a user account.", CheckMode: true,
		Traits: trait.FileEdit,
		Options: []module.Option{
			{Name: "name", Aliases: []string{"user"}, Required: true, Doc: "The user's name."},
			{Name: "state", Default: "present", Choices: []string{"absent", "present"}, Doc: "Whether the account should exist."},
			{Name: "uid", Type: module.Int, Doc: "Its number."},
			{Name: "non_unique", Type: module.Bool, Default: false, Doc: "Allow a `uid` that another user has."},
			{Name: "uid_min", Type: module.Int, Doc: "The lowest number to give a new account."},
			{Name: "uid_max", Type: module.Int, Doc: "The highest number to give a new account."},
			{Name: "system", Type: module.Bool, Default: false, Doc: "Make a new account a system account."},
			{Name: "group", Doc: "The primary group."},
			{Name: "groups", Type: module.List, Elements: module.Str, Doc: "All the other groups; empty for none."},
			{Name: "append", Type: module.Bool, Default: false, Doc: "Add to `groups` without leaving others."},
			{Name: "comment", Doc: "The description (GECOS)."},
			{Name: "shell", Type: module.Path, Doc: "The login shell."},
			{Name: "home", Type: module.Path, Doc: "The home folder."},
			{Name: "create_home", Aliases: []string{"createhome"}, Type: module.Bool, Default: true, Doc: "Create the home folder if it is missing."},
			{Name: "move_home", Type: module.Bool, Default: false, Doc: "Move the old home folder to a new `home`."},
			{Name: "skeleton", Doc: "The folder that a new home is copied from."},
			{Name: "umask", Doc: "The umask for a new account's home."},
			{Name: "seuser", Doc: "The SELinux user of a new account."},
			{Name: "password", Secret: true, Doc: "The password's hash."},
			{Name: "update_password", Default: "always", Choices: []string{"always", "on_create"}, Doc: "When `password` is set."},
			{Name: "password_lock", Type: module.Bool, Doc: "Lock or unlock the password."},
			{Name: "password_expire_min", Type: module.Int, Doc: "The fewest days between changes of password."},
			{Name: "password_expire_max", Type: module.Int, Doc: "The most days between changes of password."},
			{Name: "password_expire_warn", Type: module.Int, Doc: "Days of warning before the password expires."},
			{Name: "password_expire_account_disable", Type: module.Int, Doc: "Days from the password's expiry until the account is disabled."},
			{Name: "expires", Type: module.Float, Doc: "When the account expires, in seconds since 1970; negative for never."},
			{Name: "remove", Type: module.Bool, Default: false, Doc: "With `absent`, remove the home folder too."},
			{Name: "force", Type: module.Bool, Default: false, Doc: "Remove a user who is logged in, or replace an SSH key."},
			{Name: "generate_ssh_key", Type: module.Bool, Doc: "Give the user an SSH key pair if there is none."},
			{Name: "ssh_key_type", Default: "rsa", Doc: "That key's type."},
			{Name: "ssh_key_bits", Type: module.Int, Doc: "That key's size."},
			{Name: "ssh_key_file", Type: module.Path, Doc: "That key's file, from the home folder; `.ssh/id_TYPE` by default."},
			{Name: "ssh_key_comment", Doc: "That key's comment."},
			{Name: "ssh_key_passphrase", Secret: true, Doc: "That key's passphrase."},
			localAccountOption(),
			{Name: "hidden", Type: module.Bool, Doc: elsewhere}, {Name: "login_class", Doc: elsewhere},
			{Name: "profile", Doc: elsewhere}, {Name: "authorization", Doc: elsewhere}, {Name: "role", Doc: elsewhere},
		},
	}, managingAccounts(runUser))
}

func runUser(t *task, manager *users.Manager, result *value.Dict) error {
	name := t.Str("name")
	_, existed := manager.FindUser(name)
	if t.Str("state") == "absent" {
		if existed {
			result.Update(value.DictOf("force", t.Bool("force"), "remove", t.Bool("remove")))
		}
		return manager.RemoveUser(t.ctx, name, t.Bool("force"), t.Bool("remove"))
	}
	if err := manager.EnsureUser(t.ctx, t.wantedUser()); err != nil {
		return err
	}
	if existed {
		result.Update(value.DictOf("append", t.Bool("append"), "move_home", t.Bool("move_home")))
	} else {
		result.Update(value.DictOf("system", t.Bool("system"), "create_home", t.Bool("create_home")))
	}
	if t.Has("password") {
		result.Set("password", "NOT_LOGGING_PASSWORD")
	}
	user, exists := t.disk.Accounts.UserByName(name)
	if !exists {
		return nil
	}
	result.Update(value.DictOf("uid", user.UID, "group", user.GID, "comment", user.Gecos, "home", user.Home, "shell", user.Shell))
	if t.Has("groups") {
		result.Set("groups", strings.Join(t.Strings("groups"), ","))
	}
	if !t.Bool("generate_ssh_key") {
		return nil
	}
	generated, err := t.ensureSSHKey(user, result)
	manager.Changed = manager.Changed || generated
	return err
}

func (t *task) wantedUser() users.User {
	want := users.User{
		Name: t.Str("name"), UID: t.optional("uid"), Group: t.optional("group"), Comment: t.optional("comment"),
		Home: t.optional("home"), Shell: t.optional("shell"), Append: t.Bool("append"), NonUnique: t.Bool("non_unique"),
		System: t.Bool("system"), CreateHome: t.Bool("create_home"), MoveHome: t.Bool("move_home"), Skeleton: t.optional("skeleton"),
		Umask: t.optional("umask"), MinUID: t.optional("uid_min"), MaxUID: t.optional("uid_max"), SELinuxUser: t.optional("seuser"),
		Password: t.optional("password"), KeepPassword: t.Str("update_password") == "on_create",
		MinAge: t.optional("password_expire_min"), MaxAge: t.optional("password_expire_max"),
		WarnDays: t.optional("password_expire_warn"), InactiveDays: t.optional("password_expire_account_disable"),
	}
	if t.Has("groups") {
		want.Groups = []string{}
		for name := range strings.SplitSeq(strings.Join(t.Strings("groups"), ","), ",") {
			if name = strings.TrimSpace(name); name != "" {
				want.Groups = append(want.Groups, name)
			}
		}
	} else if want.Append {
		t.Warn("'append' is set, but no 'groups' are specified. Use 'groups' for appending new groups.")
	}
	if t.Has("password_lock") {
		want.Locked = new(t.Bool("password_lock"))
	}
	if seconds, given := t.Args.Get("expires").(float64); given {
		want.ExpiresOn = new(fmt.Sprint(max(int64(math.Floor(seconds/(24*60*60))), -1)))
	}
	if hash := t.Str("password"); strings.Trim(hash, "*!") != "" && !looksHashed(hash) {
		t.Warn("The input password appears not to have been hashed. The 'password' argument must be encrypted for this module to work properly.")
	}
	return want
}

// looksHashed checks for crypt's $ID$...$DIGEST, and the digest's length where the ID is known.
func looksHashed(password string) bool {
	parts := strings.Split(password, "$")
	if len(parts) < 3 || strings.ContainsAny(password, ":*!") {
		return false
	}
	digest := parts[len(parts)-1]
	length, known := map[string]int{"1": 22, "5": 43, "6": 86, "y": 43}[parts[1]]
	return regexp.MustCompile(`^[a-zA-Z0-9./=]*$`).MatchString(digest) && (!known || len(digest) == length)
}
