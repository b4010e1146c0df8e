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
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/knownhosts"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/value"
)

func knownHostsStates() map[string]*State {
	return map[string]*State{
		"ssh_known_hosts.present": {
			Takes:  "user config fingerprint fingerprint_hash_type key enc port hash_known_hosts timeout",
			Traits: trait.FileEdit, apply: onKnownHosts(wantKnownHost),
		},
		"ssh_known_hosts.absent": {Takes: "user config", Traits: trait.FileEdit, apply: onKnownHosts(wantUnknownHost)},
	}
}

// knownHost is one host in one file of keys.
type knownHost struct {
	*task
	// shown is the file as the state names it, and address the host as the file does.
	shown, path, address string
	lines                []string
	entries              []knownhosts.Entry
}

func onKnownHosts(run func(*knownHost) error) func(*task) error {
	return func(t *task) error {
		user := t.text("user")
		k := &knownHost{task: t, shown: cmp.Or(t.text("config"), pick(user == "", "/etc/ssh/ssh_known_hosts", ".ssh/known_hosts"))}
		k.address = pick(t.flag("port") && t.text("port") != "22", "["+t.name+"]:"+t.text("port"), t.name)
		account, exists := t.disk.Accounts.UserByName(user)
		switch k.path = k.shown; {
		case filepath.IsAbs(k.shown):
		case user == "":
			return errors.New(`If not specifying a "user", specify an absolute "config".`)
		case !exists && t.test: // an earlier state may make the account
			return t.pending("The keys of %s would be kept in %s, once the user %s exists", t.name, k.shown, user)
		case !exists:
			return fmt.Errorf("User %s does not exist", user)
		default:
			k.path = filepath.Join(account.Home, k.shown)
		}
		defer files.LockEdits(t.ctx, k.path)()
		text, err := files.ReadSettings(k.path)
		if err != nil {
			return err
		}
		k.lines = slices.Collect(strings.Lines(terminated(text)))
		k.entries = k.entriesIn(text)
		return run(k)
	}
}

// entriesIn returns the host's keys. Revocations and authorities are not among them.
func (k *knownHost) entriesIn(text string) (entries []knownhosts.Entry) {
	for line := range strings.Lines(text) {
		if entry, ok := knownhosts.Parse(line); ok && entry.Marker == "" && entry.Matches(k.address) {
			entries = append(entries, entry)
		}
	}
	return entries
}

func (k *knownHost) fingerprint(entry knownhosts.Entry) string {
	key, err := base64.StdEncoding.DecodeString(entry.Key)
	hash, fault := files.NewHash(strings.ToLower(k.textOr("fingerprint_hash_type", "sha256")))
	if err != nil || fault != nil {
		return "" // which matches no fingerprint
	}
	hash.Write(key)
	return strings.ToLower(colonHex(hash.Sum(nil)))
}

func (k *knownHost) describe(entries []knownhosts.Entry) value.Value {
	if entries == nil {
		return nil
	}
	described := value.NewList()
	for _, entry := range entries {
		described.Append(value.DictOf("hostname", entry.Hosts, "key", entry.Key, "enc", entry.Type,
			"fingerprint", k.fingerprint(entry)))
	}
	return described
}

// isWanted reports whether an entry has the state's key or fingerprint, if it gives one.
func (k *knownHost) isWanted(entry knownhosts.Entry) bool {
	if k.flag("key") {
		return entry.Key == k.text("key")
	}
	return !k.flag("fingerprint") || k.fingerprint(entry) == k.text("fingerprint")
}

func wantKnownHost(k *knownHost) error {
	isHashed, isKnown := k.unlessOff("hash_known_hosts"), slices.ContainsFunc(k.entries, k.isWanted)
	switch {
	case k.flag("key") && k.flag("fingerprint") && k.test: // Salt's real run takes the key
		return errors.New(`Specify either "key" or "fingerprint", not both.`)
	case k.flag("key") && !k.flag("enc"):
		return errors.New(`Required argument "enc" if using "key" argument.`)
	case strings.ContainsAny(k.address+k.text("key")+k.text("enc"), " \t\r\n"):
		return errors.New("the name, 'key' and 'enc' must each be one word")
	case isKnown && k.test:
		return k.done("Host %s is already in %s", k.name, k.shown)
	case isKnown && (k.flag("key") || k.flag("fingerprint")):
		return k.done("%s already exists in %s", k.name, k.shown)
	}
	predict := k.would("Key for %s is set to be %s %s", k.name, pick(k.entries == nil, "added to", "updated in"), k.shown)
	return k.change(change.Write(k.path), predict, func() error {
		wanted, err := k.wantedEntries()
		if err != nil {
			return err
		}
		if slices.ContainsFunc(wanted, func(entry knownhosts.Entry) bool {
			return slices.ContainsFunc(k.entries, func(old knownhosts.Entry) bool { return old.Key == entry.Key && k.isWanted(old) })
		}) {
			return k.done("%s already exists in %s", k.name, k.shown)
		}
		for _, entry := range wanted {
			k.dropEntries(entry.Type)
		}
		for _, entry := range wanted {
			k.lines = append(k.lines, pick(isHashed, knownhosts.Hash(k.address), k.address)+" "+entry.Type+" "+entry.Key+"\n")
		}
		if err := k.save(); err != nil {
			return err
		}
		if k.changes.Update(value.DictOf("old", k.describe(k.entries), "new", k.describe(wanted))); k.flag("key") {
			entry := value.DictOf("hostname", k.name, "enc", k.text("enc"), "key", k.text("key"))
			if k.address != k.name {
				entry.Set("port", k.args.Get("port"))
			}
			k.changes.Set("new", value.NewList(entry))
			return k.done("%s's key saved to %s (key: %s)", k.name, k.shown, k.text("key"))
		}
		return k.done("%s's key saved to %s (fingerprint: %s)", k.name, k.shown, k.fingerprint(wanted[0]))
	})
}

// wantedEntries returns the state's key, or else asks the host for its keys.
func (k *knownHost) wantedEntries() ([]knownhosts.Entry, error) {
	if k.flag("key") {
		return []knownhosts.Entry{{Hosts: k.address, Type: k.text("enc"), Key: k.text("key")}}, nil
	}
	args := []string{"-T", k.textOr("timeout", "5"), "-p", pick(k.flag("port"), k.text("port"), "22")}
	if k.flag("enc") {
		args = append(args, "-t", k.text("enc"))
	}
	scanned, err := tool.Ask(k.ctx, k.env, "ssh-keyscan", append(args, "--", k.name)...)
	entries := k.entriesIn(scanned.Stdout)
	switch {
	case err != nil:
		return nil, err
	case entries == nil:
		return nil, errors.New("Unable to receive remote host keys")
	case !slices.ContainsFunc(entries, k.isWanted):
		return nil, errors.New("Remote host public keys found but none of their fingerprints match the one you have provided")
	}
	return entries, nil
}

// dropEntries drops the host's keys of one type, or all of them.
func (k *knownHost) dropEntries(keyType string) {
	k.lines = slices.DeleteFunc(k.lines, func(line string) bool {
		entries := k.entriesIn(line)
		return entries != nil && (keyType == "" || entries[0].Type == keyType)
	})
}

func (k *knownHost) save() error {
	var folder, file files.Attributes
	if account, exists := k.disk.Accounts.UserByName(k.text("user")); exists {
		file = files.Attributes{Owner: k.text("user"), Group: fmt.Sprint(account.GID)}
		folder = files.Attributes{Owner: file.Owner, Group: file.Group, Mode: files.ExactMode(0o700)}
	}
	if !files.Exists(k.path) {
		file.Mode = files.ExactMode(0o600)
	}
	if _, _, err := k.disk.MakeDirs(k.ctx, filepath.Dir(k.path), folder); err != nil {
		return err
	}
	_, err := k.disk.Replace(k.ctx, k.path, files.Replacement{Write: files.FromText(strings.Join(k.lines, "")), Attributes: file})
	return err
}

func wantUnknownHost(k *knownHost) error {
	if k.entries == nil {
		return k.done("Host is already absent")
	}
	k.dropEntries("")
	if err := k.save(); err != nil {
		return err
	}
	k.made("old", k.describe(k.entries))
	k.made("new", nil)
	return k.changed("Key for %s is set to be removed from %s", "Key for %s removed from %s", k.name, k.shown)
}
