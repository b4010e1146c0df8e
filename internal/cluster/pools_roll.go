package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/cluster/pool"
	"github.com/slipway-project/slipway/internal/cluster/survey"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/value"
)

// instanceLabel is the ID that cloud-init gave a node's machine.
const instanceLabel = "slipway/instance"

// Scale sets how many nodes a pool has, within its range, and waits for them.
func (s *Session) Scale(ctx context.Context, name string, count int) error {
	if wanted, err := s.Spec.Pool(name); err == nil && !wanted.IsOnAWS() {
		return diag.Errorf(wanted.Pos(), "the pool '%s' is not on AWS", name).
			WithHint("start its machines from 'slipway cluster user-data %s'", name)
	} else if err == nil && (count < wanted.Min || count > wanted.Max) {
		return diag.Errorf(wanted.Pos("size"), "%d is outside the pool's range, from %d to %d", count, wanted.Min, wanted.Max).
			WithHint("widen the range, and run 'up'")
	}
	all, wanted, err := s.openPool(ctx, name)
	if err != nil {
		return err
	}
	n, err := all.find(ctx, wanted, all.tokens[name].region, true)
	if err != nil {
		return err
	} else if n.group == nil || !n.group.Exists || count < n.group.Min {
		return diag.Errorf(wanted.Pos(), "the pool's group is not as the file says").WithHint("run 'slipway cluster up'")
	}
	if count > n.group.Desired {
		all.changed("Grow %s from %d to %d", name, n.group.Desired, count)
		err = n.group.Set(ctx, "DesiredCapacity", count)
	} else {
		err = all.shrink(ctx, n, n.group.Min, count)
	}
	if err != nil {
		return err
	}
	return all.settle(ctx, n)
}

func (all *pools) changed(format string, args ...any) {
	all.Changes++
	all.Console.Print(ui.Yellow, progressIndent+fmt.Sprintf(format, args...))
}

func (all *pools) nodesOf(n *nodePool) []survey.Node {
	return slices.DeleteFunc(slices.Clone(all.nodes), func(node survey.Node) bool { return node.Labels[pool.NameTag] != n.Name })
}

func (all *pools) isReady(n *nodePool, instance string) bool {
	return slices.ContainsFunc(all.nodesOf(n), func(node survey.Node) bool { return node.Labels[instanceLabel] == instance && node.IsReady })
}

// roll replaces outdated instances one at a time. Each is drained only once the pool is whole without it.
func (all *pools) roll(ctx context.Context, n *nodePool) error {
	for {
		if err := n.group.Refresh(ctx); err != nil {
			return err
		}
		// A machine that never became a node may be why the pool was changed. Waiting for it would be in vain.
		var broken, outdated []string
		for _, member := range n.group.Members {
			if member.IsOutdated && !all.isReady(n, member.ID) {
				broken = append(broken, member.ID)
			} else if member.IsOutdated {
				outdated = append(outdated, member.ID)
			}
		}
		if len(broken) == 0 && len(n.group.Retiring) == 0 {
			broken = outdated[:min(1, len(outdated))]
		}
		if len(broken) > 0 {
			all.changed("Replace %s in %s", listed(broken), n.Name)
			if err := n.group.Retire(ctx, broken, false); err != nil {
				return err
			}
		}
		if err := all.settle(ctx, n, broken...); err != nil || len(broken)+len(outdated) == 0 {
			return err
		}
	}
}

func (all *pools) tidy(ctx context.Context, g *pool.Group) error {
	deleted, err := g.DeleteOldTemplates(ctx)
	if err == nil && len(deleted) > 0 {
		all.changed("Delete the launch template %s", listed(deleted))
	}
	return err
}

// settle waits until the pool is whole without the instances that have just left it, and then ends all that have.
func (all *pools) settle(ctx context.Context, n *nodePool, left ...string) error {
	seconds, _ := value.ToFloat(all.variable(all.plan.First, "pool_patience"))
	var missing, shown string
	err := aws.Await(ctx, time.Duration(seconds)*time.Second, func() (bool, error) {
		if err := errors.Join(n.group.Refresh(ctx), all.ask(ctx)); err != nil {
			return false, err
		}
		if missing = all.missing(n, left); missing != "" && missing != shown {
			shown = missing
			all.Console.Print(ui.Gray, progressIndent+"waiting: "+missing)
		}
		return missing == "", nil
	})
	if errors.Is(err, aws.ErrTimeout) {
		return diag.Errorf(n.Pos(), "gave up waiting: %s", missing).
			WithHint("see the group's activities in AWS, and /var/log/cloud-init-output.log on an instance; 'up' goes on from here")
	} else if err != nil {
		return err
	}
	return all.endRetiring(ctx, n)
}

// missing says what keeps a pool from being whole, or is empty.
func (all *pools) missing(n *nodePool, left []string) string {
	var absent []string
	ready := 0
	for _, member := range n.group.Members {
		if slices.Contains(left, member.ID) { // AWS may list it for a while yet
			return member.ID + " has yet to leave " + n.Name
		} else if all.isReady(n, member.ID) {
			ready++
		} else {
			absent = append(absent, member.ID)
		}
	}
	if ready >= n.group.Desired {
		return ""
	}
	slices.Sort(absent)
	if unstarted := n.group.Desired - ready - len(absent); unstarted > 0 {
		absent = append(absent, fmt.Sprintf("%d that AWS has not started", unstarted))
	}
	return fmt.Sprintf("%s has %d of %d nodes ready; missing: %s", n.Name, ready, n.group.Desired, strings.Join(absent, ", "))
}

// endRetiring also deletes the nodes of instances that are gone, which nothing else in the cluster does.
func (all *pools) endRetiring(ctx context.Context, n *nodePool) error {
	var drained, forgotten []string
	for _, node := range all.nodesOf(n) {
		id := node.Labels[instanceLabel]
		isRetiring := slices.Contains(n.group.Retiring, id)
		if isRetiring && node.IsReady {
			drained = append(drained, node.Name)
		}
		if isRetiring || !node.IsReady && !n.group.IsAlive(id) {
			forgotten = append(forgotten, node.Name)
		}
	}
	if err := all.retire(ctx, "drained", drained); err != nil {
		return err
	}
	if len(n.group.Retiring) > 0 {
		all.changed("Terminate %s", listed(n.group.Retiring))
		if err := n.group.Terminate(ctx, n.group.Retiring); err != nil {
			return err
		}
	}
	return all.retire(ctx, "forgotten", forgotten)
}

// retire runs the part of pools_retire.yml that takes one list: drained, forgotten or revoked.
func (all *pools) retire(ctx context.Context, list string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	facts := all.facts.Copy()
	facts.Set(list, names)
	return all.play(ctx, "pools_retire.yml", facts, all.Progress)
}

// shrink drains and ends what the group has beyond most, starting with what is least missed.
func (all *pools) shrink(ctx context.Context, n *nodePool, least, most int) error {
	g := n.group
	if err := g.Refresh(ctx); err != nil || g.Desired <= most {
		return err
	}
	all.changed("Shrink %s from %d to %d", n.Name, g.Desired, most)
	if least < g.Min {
		if err := g.Set(ctx, "MinSize", least); err != nil {
			return err
		}
	}
	var victims []string
	for _, isFirst := range []func(pool.Instance) bool{
		func(i pool.Instance) bool { return !all.isReady(n, i.ID) }, func(i pool.Instance) bool { return i.IsOutdated },
		func(pool.Instance) bool { return true },
	} {
		for _, member := range g.Members {
			if len(g.Members)-len(victims) > most && isFirst(member) && !slices.Contains(victims, member.ID) {
				victims = append(victims, member.ID)
			}
		}
	}
	if err := g.Retire(ctx, victims, true); err != nil {
		return err
	} else if err := g.Set(ctx, "DesiredCapacity", most); err != nil {
		return err
	}
	g.Retiring = append(g.Retiring, victims...)
	return all.endRetiring(ctx, n)
}

// remove takes the token away last, since that is the cluster's record of the pool.
func (all *pools) remove(ctx context.Context, n *nodePool) error {
	if g := n.group; g != nil {
		if err := all.shrink(ctx, n, 0, 0); err != nil {
			return err
		} else if err := all.settle(ctx, n, g.Retiring...); err != nil {
			return err
		}
		all.changed("Delete the group %s", g.Name)
		if err := g.Delete(ctx); err != nil {
			return err
		} else if err := all.tidy(ctx, g); err != nil {
			return err
		}
	} else if left := all.nodesOf(n); len(left) > 0 {
		var ready, names []string
		for _, node := range left {
			if names = append(names, node.Name); node.IsReady {
				ready = append(ready, node.Name)
			}
		}
		all.Console.Warn("Slipway did not start these machines, and cannot stop them: " + listed(names))
		if err := all.retire(ctx, "drained", ready); err != nil {
			return err
		} else if err := all.retire(ctx, "forgotten", names); err != nil {
			return err
		}
	}
	id, _, _ := strings.Cut(all.tokens[n.Name].text, ".")
	return all.retire(ctx, "revoked", []string{"slipway-pool-" + n.Name, "bootstrap-token-" + id})
}
