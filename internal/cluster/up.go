package cluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/slipway-project/slipway/internal/cluster/plan"
	"github.com/slipway-project/slipway/internal/cluster/supply"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/value"
)

// work is all that has been decided before any host is changed.
type work struct {
	plan     *plan.Plan
	supplies supply.Supplies
	facts    *value.Dict
	pools    *pools
	safeguards
}

// Up brings the hosts to what the file says, and writes the kubeconfig.
func (s *Session) Up(ctx context.Context) error { return s.up(ctx, keysWanted{}) }

// RotateKeys is Up, with a new key for the Secrets.
func (s *Session) RotateKeys(ctx context.Context) error { return s.up(ctx, keysWanted{rotate: true}) }

func (s *Session) up(ctx context.Context, keys keysWanted) error {
	if err := s.leaveWorkersOut(); err != nil {
		return err
	}
	site, err := s.look(ctx)
	if err != nil {
		return err
	}
	if keys.rotate { // this must not found a cluster
		if _, err := plan.Read(site); err != nil {
			return err
		}
	}
	p, err := plan.Up(site)
	if err != nil {
		return err
	}
	supplies, err := s.gather(ctx)
	if err != nil {
		return err
	}
	if err := s.findLeavers(ctx, p); err != nil {
		return err
	}
	w, err := s.prepare(ctx, p, supplies, keys)
	if err != nil {
		return err
	}
	if err := s.agree(ctx, w); err != nil {
		return err
	}
	if !p.IsFounding && p.Registered == nil {
		s.Console.Warn("The API is down, so no worker or pool can be removed now. If the file has lost one, run 'up' once more.")
	}
	if err := s.converge(ctx, w); err != nil {
		return err
	}
	if len(p.Unreached) > 0 {
		return diag.Errorf(diag.Pos{}, "all is done but for %s, which is down", listed(p.Unreached)).
			WithHint("run 'up' again once it is back, or take it out of the file; --limit '!%s' leaves it out with no error", p.Unreached[0])
	}
	return nil
}

// agree shows the plan, and asks if it removes anything or could cut traffic.
func (s *Session) agree(ctx context.Context, w *work) error {
	s.announce(w.plan)
	removes := w.pools.announce() || len(w.plan.Leaving) > 0
	isRisky := s.announceSafeguards(w)
	behind := slices.DeleteFunc(slices.Clone(w.plan.Nodes), func(n *plan.Node) bool { return n.IsNew() || !s.hasOtherRuntime(n, w.supplies) })
	if len(behind) > 0 {
		s.Console.Say("To get the pinned containerd, which needs a drain, run 'slipway cluster patch' for: " + listed(nodeNames(behind)))
	}
	switch {
	case s.Project.CheckMode:
	case isRisky:
		return s.Confirm(ctx, "Go on?")
	case removes:
		return s.Confirm(ctx, "Remove them from the cluster?")
	}
	return nil
}

func (s *Session) prepare(ctx context.Context, p *plan.Plan, supplies supply.Supplies, keys keysWanted) (w *work, err error) {
	w = &work{plan: p, supplies: supplies}
	if w.facts, err = s.brief(p, supplies); err != nil {
		return nil, err
	}
	if w.safeguards, err = s.planSafeguards(p, w.facts, keys); err != nil {
		return nil, err
	}
	w.pools, err = s.planPools(ctx, p, w.facts)
	return w, err
}

func (s *Session) playUp(ctx context.Context, w *work) error {
	backups, err := s.backupFacts(w.plan)
	if err != nil {
		return err
	}
	w.facts.Set("backups", backups)
	return s.play(ctx, "up.yml", w.facts, s.Progress)
}

// converge writes the kubeconfig before the pools and add-ons, so that it is there if one of them fails.
func (s *Session) converge(ctx context.Context, w *work) error {
	if err := s.playUp(ctx, w); err != nil {
		return err
	}
	if !s.Project.CheckMode {
		if err := s.saveKubeconfig(ctx, w.plan, ""); err != nil {
			return err
		}
	}
	if err := s.dropOlderKeys(ctx, w.safeguards, w.facts); err != nil {
		return err
	}
	if err := w.pools.keep(ctx); err != nil {
		return err
	}
	if err := s.play(ctx, "addons.yml", w.facts, s.Progress); err != nil {
		return err
	}
	if !s.runsPods(w.plan) {
		s.Console.Say("No node is ready until your network plugin runs. Then run 'up' again, which checks DNS and the add-ons.")
	}
	return s.finishSafeguards(ctx, w.safeguards, w.supplies)
}

// announce says who joins and who leaves.
func (s *Session) announce(p *plan.Plan) {
	var joining, rejoining []string
	for _, n := range p.Nodes {
		if n.LostMember != "" {
			rejoining = append(rejoining, n.Name)
		} else if n.IsNew() || n.JoinsEtcd {
			joining = append(joining, n.Name)
		}
	}
	if p.IsFounding {
		s.Console.Say(fmt.Sprintf("A new cluster '%s', of Kubernetes %s, at https://%s", s.Spec.Name, s.Spec.Version, p.API.Endpoint()))
	}
	if !p.IsFounding && !p.Etcd.HasQuorum() {
		s.Console.Warn("etcd has no quorum, so the control planes are worked on together, and not one at a time")
	}
	if len(joining) > 0 {
		s.Console.Print(ui.Green, "To join: "+listed(joining))
	}
	if len(rejoining) > 0 {
		s.Console.Print(ui.Yellow, "To join etcd anew, having lost its data: "+listed(rejoining))
	}
	for _, l := range p.Leaving {
		steps := []string{"delete the node"}
		for _, step := range []struct {
			applies bool
			text    string
		}{{l.IsOurs, "clear the host"}, {l.Member != "", "leave etcd"}, {l.IsReady, "drain"}} {
			if step.applies {
				steps = slices.Insert(steps, 0, step.text)
			}
		}
		s.Console.Print(ui.Red, fmt.Sprintf("To remove: %s (%s)", l.Name, listed(steps)))
		if !l.IsOurs {
			s.Console.Warn(l.Name + " does not answer as this cluster's host, so it cannot be cleared. " +
				"If it still has its disk, wipe it before it starts again.")
		}
	}
}
