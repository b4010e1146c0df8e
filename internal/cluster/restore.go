package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"filippo.io/age"

	"github.com/slipway-project/slipway/internal/cluster/backup"
	"github.com/slipway-project/slipway/internal/cluster/keyring"
	"github.com/slipway-project/slipway/internal/cluster/plan"
	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/survey"
	"github.com/slipway-project/slipway/internal/ui"
)

// Restore founds the cluster again from a backup, on the hosts of the file. keyFile may be empty.
func (s *Session) Restore(ctx context.Context, path, keyFile string, mayDestroy bool) error {
	dir, err := os.MkdirTemp("", "slipway-restore-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	header, err := backup.Unpack(path, dir, func() ([]age.Identity, error) {
		keys, err := openingKeys(keyFile)
		if keyFile != "" { // it is to open the backups to come too
			s.recipients = recipientsOf(keys)
		}
		return keys, err
	})
	if err != nil {
		return err
	}
	ring, err := savedKeyring(dir)
	if err != nil {
		return err
	}
	authority, err := os.ReadFile(filepath.Join(dir, survey.Authority))
	if err != nil {
		return err
	}
	saved := plan.Backup{Version: spec.ParseVersion(header.Version), Authority: survey.HashAuthority(authority), Identity: header.Identity}
	site, err := s.look(ctx)
	if err != nil {
		return err
	}
	p, stale, err := plan.Restore(site, saved)
	if err != nil {
		return err
	}
	supplies, err := s.gather(ctx)
	if err != nil {
		return err
	}
	holdsData := func(n *plan.Node) bool { return n.Found.HasEtcdData() && !n.Found.Has("has", "restoring") }
	if slices.ContainsFunc(stale, holdsData) && !mayDestroy {
		return needsFlag("this replaces the cluster's data with that of " + header.Made.Format(time.DateTime+" MST"))
	}
	// Whatever can still refuse must do so before a running cluster is stopped.
	w, err := s.prepare(ctx, p, supplies, keysWanted{restored: ring})
	if err != nil {
		return err
	}
	if len(stale) > 0 {
		if _, err := s.backupFacts(p); err != nil { // this also remembers the hosts' recipients
			return err
		}
		w.facts.Set("restore", dir)
		if err := s.play(ctx, "restore_trial.yml", w.facts, s.Progress); err != nil {
			return err
		}
		s.Console.Print(ui.Red, "To clear first: "+listed(nodeNames(stale)))
		if p, err = s.clearForRestore(ctx, stale, saved, dir); err != nil {
			return err
		} else if w, err = s.prepare(ctx, p, supplies, keysWanted{restored: ring}); err != nil {
			return err
		}
	}
	w.facts.Set("restore", dir)
	w.facts.Set("own_files", append([]string{}, header.OwnFiles...))
	return s.converge(ctx, w)
}

func (s *Session) clearForRestore(ctx context.Context, stale []*plan.Node, saved plan.Backup, dir string) (*plan.Plan, error) {
	if err := s.clear(ctx, stale, dir); err != nil {
		return nil, err
	}
	site, err := s.look(ctx)
	if err != nil {
		return nil, err
	}
	p, stale, err := plan.Restore(site, saved)
	if err == nil && len(stale) > 0 {
		return nil, fmt.Errorf("cannot clear %s", listed(nodeNames(stale)))
	}
	return p, err
}

// savedKeyring returns the keys that the Secrets of an unpacked backup may need.
func savedKeyring(dir string) (keyring.Ring, error) {
	text, err := os.ReadFile(filepath.Join(dir, keyring.File))
	if errors.Is(err, fs.ErrNotExist) {
		return keyring.Plain(), nil
	} else if err != nil {
		return nil, err
	}
	ring, err := keyring.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("the backup's %s: %w", keyring.File, err)
	}
	return ring, nil
}
