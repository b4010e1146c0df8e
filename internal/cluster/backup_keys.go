package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"filippo.io/age"

	"github.com/slipway-project/slipway/internal/cluster/plan"
	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/value"
)

// userDir is a folder of Slipway's in one of the user's, as the XDG base directory specification says.
func userDir(variable, inHome, name string) (string, error) {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, "slipway", name), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, inHome, "slipway", name), err
}

func keysDir() (string, error) { return userDir("XDG_CONFIG_HOME", ".config", "backup-keys") }

func readKeys(path string) ([]age.Identity, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	keys, err := age.ParseIdentities(file)
	if err != nil { // its words might quote the key
		return nil, diag.Errorf(diag.Pos{}, "%s is not a file of age's private keys", path).
			WithHint("each line must be a comment, or start with AGE-SECRET-KEY-; 'age -d' opens one that has a passphrase")
	}
	return keys, nil
}

// openingKeys reads the named file or, with none, every key that Slipway has made for this user.
func openingKeys(named string) (all []age.Identity, err error) {
	if named != "" {
		return readKeys(named)
	}
	dir, err := keysDir()
	if err != nil {
		return nil, err
	}
	names, _ := fs.Glob(os.DirFS(dir), "*.key") // the pattern is valid
	for _, name := range names {
		keys, err := readKeys(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		all = append(all, keys...)
	}
	return all, nil
}

func recipientsOf(keys []age.Identity) (recipients []string) {
	for _, key := range keys {
		switch key := key.(type) {
		case *age.HybridIdentity:
			recipients = withRecipients(recipients, key.Recipient().String())
		case *age.X25519Identity:
			recipients = withRecipients(recipients, key.Recipient().String())
		}
	}
	return recipients
}

// withRecipients adds those that age can use beside the ones that are there.
func withRecipients(recipients []string, more ...string) []string {
	for _, recipient := range more {
		if longer := append(slices.Clone(recipients), recipient); !spec.MixesKinds(longer) {
			recipients = longer
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(recipients)))
}

// ownRecipients returns the public half of this user's key for the cluster, which it makes if there is none.
func (s *Session) ownRecipients() ([]string, error) {
	dir, err := keysDir()
	if err != nil {
		return nil, diag.Errorf(diag.Pos{}, "there is no place for the backups' key: %w", err).
			WithHint("list public keys under 'backups: {recipients: ...}'")
	}
	path := filepath.Join(dir, s.fileStem()+".key")
	keys, err := readKeys(path)
	if errors.Is(err, fs.ErrNotExist) && s.Project.CheckMode {
		return []string{"a new key, in " + path}, nil
	} else if errors.Is(err, fs.ErrNotExist) {
		if err := makeKey(path); err != nil {
			return nil, err
		}
		s.Console.Print(ui.Yellow, fmt.Sprintf("Wrote the backups' key to %s. Keep a copy elsewhere: no backup opens without it.", path))
		keys, err = readKeys(path)
	}
	return recipientsOf(keys), err
}

// makeKey never replaces a file. Of several commands that make the key at once, the first wins.
func makeKey(path string) error {
	key, err := age.GenerateHybridIdentity()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".key-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = fmt.Fprintf(draft, "# public key: %s\n%s\n", key.Recipient(), key)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// clusterRecipients are those of the file, or else those that the control planes have, so that any operator can run 'up'.
func (s *Session) clusterRecipients(p *plan.Plan) []string {
	if given := s.Spec.Backups.Recipients; len(given) > 0 {
		return given
	}
	for _, n := range p.ControlPlanes() {
		s.recipients = withRecipients(s.recipients, n.Found.Recipients()...)
	}
	return s.recipients
}

func (s *Session) backupFacts(p *plan.Plan) (facts *value.Dict, err error) {
	wanted, recipients := s.Spec.Backups, s.clusterRecipients(p)
	if len(recipients) == 0 && wanted.Schedule != "" {
		if recipients, err = s.ownRecipients(); err != nil {
			return nil, err
		}
	}
	if s.Lab != nil && s.Lab.Online && wanted.Send != "" { // they would pass for the real cluster's
		s.Console.Warn("The backups of an online lab are not sent anywhere")
		wanted.Send = ""
	}
	return value.DictOf("schedule", wanted.Schedule, "folder", wanted.Folder, "keep", wanted.Keep, "send", wanted.Send,
		"recipients", value.StringList(recipients)), nil
}

// askedRecipients also hold this user's key, unless the file says who may open a backup.
func (s *Session) askedRecipients(p *plan.Plan) ([]string, error) {
	known := s.clusterRecipients(p)
	if len(s.Spec.Backups.Recipients) > 0 {
		return known, nil
	}
	own, err := s.ownRecipients()
	if spec.MixesKinds(slices.Concat(known, own)) {
		s.Console.Warn("Only the cluster's own keys open this backup, since age cannot use yours beside keys of their kind")
	}
	return withRecipients(known, own...), err
}
