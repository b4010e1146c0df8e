package run

import (
	"context"
	"slices"
	"sync"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/vars"
	"github.com/slipway-project/slipway/internal/value"
)

// batch walks a play's tree with a set of hosts. In lockstep there is one walk for all of them;
// otherwise each host has its own. A walk holds mu except while its hosts work.
type batch struct {
	*Runner
	plan  *Plan
	hosts []*host
	// size also counts the hosts that had failed before the play.
	size int

	mu sync.Mutex
	// playVars is replaced when a role joins the play or a host leaves it.
	playVars *vars.Play
	handlers handlerList
	slots    chan struct{}
	// throttles limit the hosts in one task when each goes at its own pace.
	throttles map[string]chan struct{}
	// fault stops every walk.
	fault                   error
	ended, playEnded, broke bool
}

// host is one host's place in the play.
type host struct {
	name string
	// failing hosts skip everything but rescue and always sections.
	failing bool
	// gone hosts do nothing more: they are unreachable, or were told to end.
	gone, unreachable bool
	// removed hosts are out of ansible_play_hosts.
	removed bool
	// forgiven hosts count as sound once the play is over.
	forgiven bool
	// rescuers counts the blocks around the host whose rescue would catch a failure.
	rescuers int
	// endingRole is set from end_role until the host leaves that role.
	endingRole *playbook.Role
	// By Role.Key: whether a task of the role has run, and whether the role is finished.
	roleRan, roleDone map[string]bool

	notifications []string
	due           map[*playbook.Task]bool
	inHandlers    bool
}

func (h *host) isActive() bool { return !h.failing && !h.gone && h.endingRole == nil }

func hostsWhere(hosts []*host, keep func(*host) bool) []*host {
	return slices.DeleteFunc(slices.Clone(hosts), func(h *host) bool { return !keep(h) })
}

func newBatch(r *Runner, plan *Plan, names []string) *batch {
	b := &batch{
		Runner: r, plan: plan, size: len(names), playVars: plan.vars, slots: make(chan struct{}, r.forks()), throttles: map[string]chan struct{}{},
		handlers: handlerList{groups: slices.Clone(plan.Play.Handlers)},
	}
	for _, name := range names {
		if !r.failed[name] && !r.unreachable[name] {
			b.hosts = append(b.hosts, &host{name: name, roleRan: map[string]bool{}, roleDone: map[string]bool{}, due: map[*playbook.Task]bool{}})
		}
	}
	b.listHosts()
	b.ended = len(b.hosts) == 0
	return b
}

// listHosts brings ansible_play_hosts and its kind up to date.
func (b *batch) listHosts() {
	var inBatch []string
	removed := map[string]bool{}
	for _, h := range b.hosts {
		if removed[h.name] = h.removed; !h.removed {
			inBatch = append(inBatch, h.name)
		}
	}
	inPlay := slices.DeleteFunc(slices.Clone(b.plan.Hosts), func(name string) bool {
		return removed[name] || b.failed[name] || b.unreachable[name]
	})
	b.playVars = b.playVars.WithMagic(value.DictOf("ansible_play_hosts", inPlay, "ansible_play_batch", inBatch, "play_hosts", inBatch))
}

func (b *batch) run(ctx context.Context) error {
	if b.plan.strategy == linear {
		b.walk(ctx, b.hosts)
	} else {
		var walks sync.WaitGroup
		for _, h := range b.hosts {
			if b.plan.strategy == hostPinned {
				b.slots <- struct{}{}
			}
			walks.Go(func() {
				if b.walk(ctx, []*host{h}); b.plan.strategy == hostPinned {
					<-b.slots
				}
			})
		}
		walks.Wait()
	}
	if b.fault != nil {
		return b.fault
	}
	lost := 0
	for _, h := range b.hosts {
		switch {
		case h.forgiven:
			continue
		case h.unreachable:
			b.unreachable[h.name] = true
		case h.failing:
			b.failed[h.name] = true
		default:
			continue
		}
		lost++
	}
	if b.broke || lost == b.size {
		return errStopPlaybook
	}
	return nil
}

func (b *batch) walk(ctx context.Context, hosts []*host) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.plan.gatherFacts {
		smart := b.Config.String("DEFAULT_GATHERING") == "smart"
		b.steps(ctx, []playbook.Step{b.plan.Play.GatherFacts}, hostsWhere(hosts, func(h *host) bool { return !smart || !b.Vars.HasGathered(h.name) }))
	}
	for _, section := range b.plan.Play.Sections {
		entered := hostsWhere(hosts, (*host).isActive)
		b.steps(ctx, section, entered)
		if b.plan.force {
			b.despiteFailure(entered, func() { b.flush(ctx, entered) })
		} else {
			b.flush(ctx, entered)
		}
	}
}

// stop ends the run because of a fault in the playbook, or an interrupt.
func (b *batch) stop(err error) {
	if b.fault == nil {
		b.fault = err
	}
}

func (b *batch) steps(ctx context.Context, steps []playbook.Step, hosts []*host) {
	for _, step := range steps {
		b.stop(ctx.Err())
		active := hostsWhere(hosts, (*host).isActive)
		if len(active) == 0 || b.ended || b.fault != nil {
			return
		}
		switch step := step.(type) {
		case *playbook.Task:
			if tags, err := b.plan.Tags(step.Frame); err != nil {
				b.stop(err)
			} else if step.IsHandler || (step == b.plan.Play.GatherFacts || b.reachedStart(step)) && b.Selects(tags) {
				b.task(ctx, step, active)
			}
		case *playbook.Block:
			if step.Role != nil {
				b.role(ctx, step, active)
			} else {
				b.block(ctx, step, active)
			}
		}
	}
}

func (b *batch) block(ctx context.Context, block *playbook.Block, hosts []*host) {
	if len(block.Rescue) == 0 {
		b.steps(ctx, block.Steps, hosts)
	} else {
		for _, h := range hosts {
			h.rescuers++
		}
		b.steps(ctx, block.Steps, hosts)
		var rescued []*host
		for _, h := range hosts {
			if h.rescuers--; h.failing && !h.gone {
				h.failing, rescued = false, append(rescued, h)
			}
		}
		b.steps(ctx, block.Rescue, rescued)
	}
	if len(block.Always) > 0 {
		b.despiteFailure(hosts, func() { b.steps(ctx, block.Always, hosts) })
	}
}

// despiteFailure lets failing hosts take part in work, after which they are failing again.
func (b *batch) despiteFailure(hosts []*host, work func()) {
	failing := hostsWhere(hosts, func(h *host) bool { return h.failing })
	for _, h := range failing {
		h.failing = false
	}
	work()
	for _, h := range failing {
		h.failing = !h.forgiven && (!h.gone || h.unreachable || h.rescuers == 0)
	}
}

func (b *batch) role(ctx context.Context, block *playbook.Block, hosts []*host) {
	role := block.Role
	hosts = hostsWhere(hosts, func(h *host) bool { return role.AllowDuplicates || !h.roleDone[role.Key] })
	b.steps(ctx, block.Steps, hosts)
	for _, h := range hosts {
		if h.endingRole == role {
			h.endingRole = nil
		}
		if h.isActive() && h.roleRan[role.Key] {
			h.roleDone[role.Key] = true
		}
	}
}

// fail marks a host as failing, and reports whether a rescue section will catch it.
func (b *batch) fail(h *host) (rescued bool) {
	h.failing, h.forgiven = true, false
	h.removed = h.removed || h.rescuers == 0
	return h.rescuers > 0
}

// afterFailures applies the rules by which some hosts' failures stop the others.
func (b *batch) afterFailures(fatal bool) {
	lost := len(hostsWhere(b.hosts, func(h *host) bool { return h.failing && h.removed }))
	tooMany := b.plan.maxFailPercent >= 0 && float64(lost)/float64(b.size) > b.plan.maxFailPercent/100
	if b.plan.strategy == linear && (fatal || tooMany) {
		for _, h := range b.hosts {
			if !h.gone {
				b.fail(h)
			}
		}
		if tooMany {
			b.ended, b.broke = true, true
			b.emit(event.NoHostsLeft{}, event.NoHostsLeft{})
		}
	}
	b.listHosts()
}
