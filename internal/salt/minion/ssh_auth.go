package minion

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/authkeys"
	"github.com/slipway-project/slipway/internal/host/files"
)

func authorizationStates() map[string]*State {
	state := func(present bool) *State {
		return &State{
			Takes: "user enc comment options config fingerprint_hash_type", Refuses: "source",
			Traits: trait.FileEdit, apply: func(t *task) error { return t.authorize(present) },
		}
	}
	return map[string]*State{"ssh_auth.present": state(true), "ssh_auth.absent": state(false)}
}

// namedKey reads a name that is a whole line, or only the key with perhaps a comment.
func (t *task) namedKey() authkeys.Key {
	key := authkeys.ParseKey(strings.TrimSpace(t.name))
	if key.Type == "" {
		kind := t.textOr("enc", "ssh-rsa")
		key.Type = cmp.Or(map[string]string{"rsa": "ssh-rsa", "dss": "ssh-dss", "ed25519": "ssh-ed25519", "ecdsa": "ecdsa-sha2-nistp521"}[kind], kind)
		key.Blob, key.Comment, _ = strings.Cut(strings.TrimSpace(t.name), " ")
	}
	if key.Comment = cmp.Or(key.Comment, t.text("comment")); len(key.Options) == 0 {
		key.Options = t.texts("options")
	}
	return key
}

func (t *task) authorize(present bool) error {
	key := t.namedKey()
	user, ok := t.disk.Accounts.UserByName(t.text("user"))
	if !ok && t.test && present {
		return t.pending("Key %s for user %s is set to be added", key.Blob, t.text("user"))
	} else if !ok && t.test {
		return t.done("Key is already absent")
	} else if !ok {
		return fmt.Errorf("User '%s' does not exist", t.text("user"))
	}
	if _, err := base64.StdEncoding.DecodeString(key.Blob); err != nil || strings.ContainsAny(key.String(), "\r\n") {
		return errors.New("Invalid public ssh key, most likely has spaces or invalid syntax")
	}
	path := files.Join(user.Home, strings.NewReplacer("%u", user.Name, "%h", user.Home, "%%", "%").Replace(t.textOr("config", ".ssh/authorized_keys")))
	text, err := files.ReadSettings(path)
	if err != nil {
		return err
	}
	keys, same := authkeys.Parse(text), func(other authkeys.Key) bool { return other.Type != "" && other.Blob == key.Blob }
	known := slices.ContainsFunc(keys, same)
	switch {
	case !present && !keys.Remove(same):
		return t.done("%s", pick(t.test, "Key is already absent", "Key not present"))
	case present && !keys.Add(key):
		return t.done("The authorized host key %s is already present for user %s", key.Blob, user.Name)
	case !files.IsDir(filepath.Dir(path)):
		if err := authkeys.SecureFolder(t.ctx, t.disk, filepath.Dir(path), user); err != nil {
			return err
		}
	}
	if err := keys.Save(t.ctx, t.disk, path, user); err != nil {
		return err
	}
	if t.test {
		return t.pending("Key %s for user %s is set %s", key.Blob, user.Name,
			pick(present, pick(known, "to be updated", "to be added"), "for removal"))
	}
	if t.changes.Set(key.Blob, pick(present, pick(known, "Updated", "New"), "Removed")); !present {
		return t.done("Key removed")
	}
	return t.done("The authorized host key %s for user %s was %s", key.Blob, user.Name, pick(known, "updated", "added"))
}
