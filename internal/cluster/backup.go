package cluster

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/slipway-project/slipway/internal/cluster/backup"
	"github.com/slipway-project/slipway/internal/cluster/plan"
	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/supply"
	"github.com/slipway-project/slipway/internal/cluster/survey"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/value"
)

// Backup saves etcd and the authorities to a new file. Without a path, that goes beside the cluster's file.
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
	site, err := s.look(ctx)
	if err != nil {
		return nil, err
	}
	return plan.Read(site)
}

func (s *Session) backUp(ctx context.Context, p *plan.Plan, facts *value.Dict, path string) error {
	made, first := time.Now().UTC().Truncate(time.Second), p.Node(p.First).Found
	path = cmp.Or(path, filepath.Join(s.Spec.Dir, s.fileStem()+made.Format("-20060102-150405")+".backup"))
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
	facts = facts.Copy()
	facts.Set("outbox", outbox)
	if err := s.play(ctx, "backup.yml", facts, s.Progress); err != nil {
		return err
	}
	header := backup.Header{Made: made, Version: first.Version().String(), Identity: map[string]string{}}
	for _, key := range s.identity(p).Names() {
		header.Identity[key] = first.Fact("identity." + key)
	}
	if err := s.keepOutOfGit(path); err != nil {
		return err
	}
	if err := backup.Write(path, header, outbox); err != nil {
		return err
	}
	s.Console.Say(fmt.Sprintf("Wrote %s. It holds every Secret and the cluster's keys.", path))
	return nil
}

// Restore founds the cluster again from a backup, on the hosts of the file.
func (s *Session) Restore(ctx context.Context, path string, mayDestroy bool) error {
	dir, err := os.MkdirTemp("", "slipway-restore-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	header, err := backup.Unpack(path, dir)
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
	facts, pools, err := s.prepare(ctx, p, supplies)
	if err != nil {
		return err
	}
	if len(stale) > 0 {
		s.Console.Print(ui.Red, "To clear first: "+listed(nodeNames(stale)))
		if p, err = s.clearForRestore(ctx, stale, saved, dir); err != nil {
			return err
		} else if facts, pools, err = s.prepare(ctx, p, supplies); err != nil {
			return err
		}
	}
	facts.Set("restore", dir)
	facts.Set("own_files", append([]string{}, header.OwnFiles...))
	return s.converge(ctx, p, facts, pools)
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
