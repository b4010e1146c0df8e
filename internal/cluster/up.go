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

// Up brings the hosts to what the file says, and writes the kubeconfig.
func (s *Session) Up(ctx context.Context) error {
	site, err := s.look(ctx)
	if err != nil {
		return err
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
	facts, pools, err := s.prepare(ctx, p, supplies)
	if err != nil {
		return err
	}
	s.announce(p)
	if removes := pools.announce(); (removes || len(p.Leaving) > 0) && !s.Project.CheckMode {
		if err := s.Confirm(ctx, "Remove them from the cluster?"); err != nil {
			return err
		}
	}
	if !p.IsFounding && p.Registered == nil {
		s.Console.Warn("The API is down, so no worker or pool can be removed now. If the file has lost one, run 'up' once more.")
	}
	return s.converge(ctx, p, facts, pools)
}

func (s *Session) prepare(ctx context.Context, p *plan.Plan, supplies supply.Supplies) (*value.Dict, *pools, error) {
	facts, err := s.brief(p, supplies)
	if err != nil {
		return nil, nil, err
	}
	pools, err := s.planPools(ctx, p, facts)
	return facts, pools, err
}

// converge writes the kubeconfig before the pools and add-ons, so that it is there if one of them fails.
func (s *Session) converge(ctx context.Context, p *plan.Plan, facts *value.Dict, pools *pools) error {
	if err := s.play(ctx, "up.yml", facts, s.Progress); err != nil {
		return err
	}
	if !s.Project.CheckMode {
		if err := s.saveKubeconfig(ctx, p, ""); err != nil {
			return err
		}
	}
	if err := pools.keep(ctx); err != nil {
		return err
	}
	return s.play(ctx, "addons.yml", facts, s.Progress)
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
			s.Console.Warn(l.Name + " does not answer as this cluster's host, so it cannot be cleared. If it still has its disk, wipe it before it starts again.")
		}
	}
}

// Upgrade moves the hosts to the file's version, after saving a backup to that file.
func (s *Session) Upgrade(ctx context.Context, backupFile string) error {
	site, err := s.look(ctx)
	if err != nil {
		return err
	}
	p, err := plan.Upgrade(site)
	if err != nil {
		return err
	}
	supplies, err := s.gather(ctx)
	if err != nil {
		return err
	}
	facts, err := s.brief(p, supplies)
	if err != nil {
		return err
	}
	if outdated := s.groups(p)["outdated"]; len(outdated) > 0 {
		s.Console.Say(fmt.Sprintf("To upgrade to %s: %s", s.Spec.Version, listed(outdated)))
		if !s.Project.CheckMode && !p.HasBegunUpgrade(s.Spec.Version) {
			if err := s.backUp(ctx, p, facts, backupFile); err != nil {
				return err
			}
		} else if backupFile != "" && !s.Project.CheckMode {
			s.Console.Warn("This upgrade saved its backup when it began, so " + backupFile + " is not written")
		}
		if err := s.play(ctx, "upgrade.yml", facts, s.Progress); err != nil || s.Project.CheckMode {
			return err
		}
	}
	return s.Up(ctx)
}

// Renew gives the control planes new certificates from the same authorities.
func (s *Session) Renew(ctx context.Context) error {
	site, err := s.look(ctx)
	if err != nil {
		return err
	}
	p, err := plan.Renew(site)
	if err != nil {
		return err
	}
	facts, err := s.brief(p, supply.Supplies{})
	if err != nil {
		return err
	}
	if err := s.play(ctx, "renew.yml", facts, s.Progress); err != nil {
		return err
	}
	return s.saveKubeconfig(ctx, p, "")
}

// Reset clears the named hosts or, with no names, destroys the cluster.
func (s *Session) Reset(ctx context.Context, names []string, mayDestroy bool) error {
	site, err := s.look(ctx)
	if err != nil {
		return err
	}
	p, err := plan.Reset(site, names)
	if err != nil {
		return err
	}
	if len(p.Nodes) == 0 {
		s.Console.Say("No host has anything of this cluster.")
		return nil
	}
	if !mayDestroy {
		return needsFlag("this deletes all of the cluster's data on " + listed(nodeNames(p.Nodes)))
	}
	if len(names) == 0 && len(s.Spec.Pools) > 0 {
		s.Console.Warn("The pools' machines are left running, and come back with a restore. To be rid of them, take the pools out of the file and run 'up' first.")
	}
	return s.clear(ctx, p.Nodes, "")
}

// clear keeps etcd's old data aside if it is for a restore.
func (s *Session) clear(ctx context.Context, nodes []*plan.Node, restoreDir string) error {
	s.setGroups(map[string][]string{"cleared": nodeNames(nodes)})
	return s.play(ctx, "reset.yml", value.DictOf("restore", restoreDir), s.Progress)
}

func needsFlag(loss string) error {
	return diag.Errorf(diag.Pos{}, "%s", loss).WithHint("if you mean it, add --destroy-data; 'slipway cluster backup' saves it first")
}

func nodeNames(nodes []*plan.Node) (names []string) {
	for _, n := range nodes {
		names = append(names, n.Name)
	}
	return names
}
