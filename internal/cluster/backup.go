package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/slipway-project/slipway/internal/cluster/plan"
	"github.com/slipway-project/slipway/internal/cluster/supply"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// Backup saves etcd and the authorities to a new file. Without a path, that goes to the user's folder of backups.
func (s *Session) Backup(ctx context.Context, path string) error {
	p, err := s.read(ctx)
	if err != nil {
		return err
	}
	if p.Node(p.First).Found.Etcd == nil {
		return diag.Errorf(diag.Pos{}, "etcd answers on no control plane").WithHint("see 'slipway cluster status'")
	} else if !p.Etcd.HasQuorum() {
		s.Console.Warn("etcd has no quorum, so the snapshot of " + p.First + " may lack the last writes")
	}
	facts, err := s.brief(p, supply.Supplies{})
	if err != nil {
		return err
	}
	return s.backUp(ctx, p, facts, path)
}

// read plans for a command that only needs one control plane.
func (s *Session) read(ctx context.Context) (*plan.Plan, error) {
	site, err := s.glance(ctx)
	if err != nil {
		return nil, err
	}
	return plan.Read(site)
}

// usualBackupPath is outside any project, so that no commit or archive of one can take a backup along.
func (s *Session) usualBackupPath() (string, error) {
	dir, err := userDir("XDG_DATA_HOME", ".local/share", "backups")
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, s.fileStem()+time.Now().UTC().Format("-20060102-150405")+".backup"), os.MkdirAll(dir, 0o700)
}

// backUp has the first control plane encrypt the backup, so it is never in plain text on the controller.
func (s *Session) backUp(ctx context.Context, p *plan.Plan, facts *value.Dict, path string) (err error) {
	if path == "" {
		if path, err = s.usualBackupPath(); err != nil {
			return err
		}
	}
	if _, err := os.Lstat(path); err == nil {
		return diag.Errorf(diag.Pos{}, "%s: %w", path, fs.ErrExist).WithHint("a backup never replaces a file; name another")
	}
	outbox, err := os.MkdirTemp(filepath.Dir(path), ".backup-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(outbox)
	if outbox, err = filepath.Abs(outbox); err != nil {
		return err
	}
	recipients, err := s.askedRecipients(p)
	if err != nil {
		return err
	}
	facts = facts.Copy()
	facts.Update(value.DictOf("outbox", outbox, "recipients", recipients))
	if err := s.play(ctx, "backup.yml", facts, s.Progress); err != nil {
		return err
	}
	if err := s.keepOutOfGit(path); err != nil {
		return err
	}
	fetched, err := os.Open(filepath.Join(outbox, "backup"))
	if err != nil {
		return err
	}
	if err := errors.Join(fetched.Chmod(0o600), fetched.Sync(), fetched.Close()); err != nil {
		return err
	}
	if err := os.Rename(fetched.Name(), path); err != nil {
		return err
	}
	s.Console.Say(fmt.Sprintf("Wrote %s, which is encrypted.", path))
	return nil
}
