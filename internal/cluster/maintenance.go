package cluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/slipway-project/slipway/internal/cluster/plan"
	"github.com/slipway-project/slipway/internal/cluster/supply"
	"github.com/slipway-project/slipway/internal/cluster/survey"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// decide surveys the hosts within the limit, plans, and gathers the supplies. It returns the blueprint's variable "cluster" too.
func (s *Session) decide(ctx context.Context, planner func(plan.Site) (*plan.Plan, error)) (*plan.Plan, *value.Dict, error) {
	if err := s.leaveWorkersOut(); err != nil {
		return nil, nil, err
	}
	site, err := s.look(ctx)
	if err != nil {
		return nil, nil, err
	}
	p, err := planner(site)
	if err != nil {
		return nil, nil, err
	}
	supplies, err := s.gather(ctx)
	if err != nil {
		return nil, nil, err
	}
	facts, err := s.brief(p, supplies)
	return p, facts, err
}

// Upgrade moves the hosts to the file's version, after saving a backup to that file.
func (s *Session) Upgrade(ctx context.Context, backupFile string) error {
	p, facts, err := s.decide(ctx, plan.Upgrade)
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

// Patch updates each host's system and runtime in turn, with its pods elsewhere. With reboots, every host reboots.
func (s *Session) Patch(ctx context.Context, reboots bool) error {
	outside, err := s.outsideLimit()
	if err != nil {
		return err
	}
	p, facts, err := s.decide(ctx, plan.Patch)
	if err != nil {
		return err
	}
	facts.Set("reboots", reboots)
	// A host that an earlier run left cordoned comes first, so that no two are ever out of service.
	var interrupted, others []string
	for _, n := range p.Nodes {
		if node, _ := p.Registration(n.Name); node.Annotations[plan.CordonAnnotation] != "" {
			interrupted = append(interrupted, n.Name)
		} else {
			others = append(others, n.Name)
		}
	}
	isOutside := func(name string) bool { return slices.Contains(outside, name) }
	s.setGroups(map[string][]string{"patched": slices.DeleteFunc(append(interrupted, others...), isOutside)})
	return s.play(ctx, "patch.yml", facts, s.Progress)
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
func (s *Session) Reset(ctx context.Context, names []string, mayDestroy bool) (err error) {
	if s.leftOut, err = s.outsideLimit(); err != nil {
		return err
	}
	site, err := s.look(ctx)
	if err != nil {
		return err
	}
	p, err := plan.Reset(site, names)
	if err != nil {
		return err
	}
	if len(names) == 0 && s.Limit != "" {
		if err := checkNoneLeftRunning(p, s.leftOut); err != nil {
			return err
		}
	}
	if len(p.Nodes) == 0 {
		s.Console.Say("No host has anything of this cluster.")
		return nil
	}
	if !mayDestroy {
		return needsFlag("this deletes all of the cluster's data on " + listed(nodeNames(p.Nodes)))
	}
	if len(names) == 0 && len(s.Spec.Pools) > 0 {
		s.Console.Warn("The pools' machines are left running, and come back with a restore. " +
			"To be rid of them, take the pools out of the file and run 'up' first.")
	}
	return s.clear(ctx, p.Nodes, "")
}

// checkNoneLeftRunning keeps --limit from being taken for a way to clear some hosts of a cluster that is to live on.
func checkNoneLeftRunning(p *plan.Plan, leftOut []string) error {
	for _, name := range leftOut {
		isRunning := p.Etcd != nil && slices.ContainsFunc(p.Etcd.Members, func(m survey.Member) bool { return m.Name == name && m.IsHealthy })
		if node, _ := p.Registration(name); isRunning || node.IsReady {
			return diag.Errorf(diag.Pos{}, "this destroys the cluster, and --limit leaves out %s, which still runs", name).
				WithHint("--limit is for hosts that are down; to clear only some hosts, name them")
		}
	}
	return nil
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
