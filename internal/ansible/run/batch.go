package run

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/vars"
)

// batch walks a play's tree with a set of hosts. In lockstep there is one walk for all of them;
// otherwise each host has its own. A walk holds mu except while its hosts work.
type batch struct {
	*Runner
	plan  *Plan
	hosts []*host
	// names also has the hosts that had failed before the play.
	names []string

	mu sync.Mutex
	// playVars is replaced when a role joins the play or a host leaves it.
	playVars *vars.Play
	handlers handlerList
	// identities are the record's names for the tasks that have been loaded.
	identities map[*playbook.Task]string
	slots      chan struct{}
	// throttles limit the hosts in one task when each goes at its own pace.
	throttles map[string]chan struct{}
	// fault stops every walk.
	fault                   error
	ended, playEnded, broke bool
}

func newBatch(r *Runner, plan *Plan, names []string) *batch {
	b := &batch{
		Runner: r, plan: plan, names: names, playVars: plan.vars, identities: map[*playbook.Task]string{},
		slots: make(chan struct{}, r.slots(plan.strategy)), throttles: map[string]chan struct{}{},
		handlers: handlerList{groups: slices.Clone(plan.Play.Handlers)},
	}
	for _, name := range r.dropped {
		r.failed[name] = true
	}
	r.dropped = nil
	for _, name := range names {
		if !r.failed[name] && !r.unreachable[name] {
			b.hosts = append(b.hosts, newHost(name))
		}
	}
	b.identifyPlay()
	b.listHosts()
	b.ended = len(b.hosts) == 0
	return b
}

// listHosts brings ansible_play_hosts and its kind up to date.
func (b *batch) listHosts() {
	isExpectedBack := func(name string) bool { return b.halted[name] && b.Journal.ExpectsReturns() }
	isUnlisted := map[string]bool{}
	for _, h := range b.hosts {
		isUnlisted[h.name] = h.isUnlisted
	}
	gone := map[string]bool{}
	for _, leavers := range []map[string]bool{isUnlisted, b.failed, b.unreachable} {
		for name, hasLeft := range leavers {
			if hasLeft && !isExpectedBack(name) {
				gone[name] = true
			}
		}
	}
	// Under serial, most batches find the same hosts in the play as the one before.
	if p := b.plan; p.inPlay == nil || !maps.Equal(gone, p.gone) {
		p.gone, p.inPlay = gone, vars.ListOf(slices.DeleteFunc(slices.Clone(p.listed), func(name string) bool { return gone[name] }))
	}
	inBatch := slices.DeleteFunc(slices.Clone(b.names), func(name string) bool {
		unlisted, hasStarted := isUnlisted[name]
		return (unlisted || !hasStarted) && !isExpectedBack(name)
	})
	b.playVars = b.playVars.WithValue(b.plan.inPlay, "ansible_play_hosts").WithList(inBatch, "ansible_play_batch", "play_hosts")
	b.listFailures()
}

// listAddedHosts puts the hosts that add_host has made among the play's, as Ansible does, although they run no task there.
func (b *batch) listAddedHosts(x *execution) {
	var isListed map[string]bool
	for _, item := range x.items {
		if !item.addsHost || item.effects.Membership == nil {
			continue
		}
		if isListed == nil {
			isListed = map[string]bool{}
			for _, name := range b.plan.listed {
				isListed[name] = true
			}
		}
		if name := item.effects.Membership.Host; !isListed[name] {
			isListed[name], b.plan.listed, b.plan.inPlay = true, append(b.plan.listed, name), nil
		}
	}
	if b.plan.inPlay == nil {
		b.playVars = b.playVars.WithList(b.plan.listed, "ansible_play_hosts_all")
		b.listHosts()
	}
}

// listFailures brings ansible_current_hosts and ansible_failed_hosts up to date.
func (b *batch) listFailures() {
	var current, failed []string
	hasFailed, isLost := map[string]bool{}, map[string]bool{}
	for _, h := range b.hosts {
		hasFailed[h.name], isLost[h.name] = h.verdict == countsAsFailed, h.presence == unreachable
	}
	for _, name := range b.names {
		if b.failed[name] || hasFailed[name] {
			failed = append(failed, name)
		} else if !b.unreachable[name] && !isLost[name] {
			current = append(current, name)
		}
	}
	b.playVars = b.playVars.WithList(current, "ansible_current_hosts").WithList(failed, "ansible_failed_hosts")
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
				b.walk(ctx, []*host{h})
				if b.plan.strategy == hostPinned {
					<-b.slots
				}
			})
		}
		walks.Wait()
	}
	b.bringBack(ctx)
	if b.fault != nil {
		return b.fault
	}
	lost := 0
	for _, h := range b.hosts {
		switch {
		case h.verdict == errorsCleared:
			continue
		case h.presence == unreachable:
			b.unreachable[h.name] = true
		case h.isSkipping:
			b.failed[h.name] = true
		case h.verdict == countsAsFailed:
			b.dropped = append(b.dropped, h.name)
		default:
			continue
		}
		lost++
	}
	if b.broke || lost == len(b.names) {
		return errStopPlaybook
	}
	return nil
}

func (b *batch) walk(ctx context.Context, hosts []*host) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.fromTheStart(ctx, hosts)
}

func (b *batch) fromTheStart(ctx context.Context, hosts []*host) {
	if b.plan.gatherFacts {
		smart := b.Config.String("DEFAULT_GATHERING") == "smart"
		b.steps(ctx, []playbook.Step{b.plan.Play.GatherFacts}, hostsWhere(hosts, func(h *host) bool { return !smart || b.needsFacts(h) }))
	}
	b.sectionsFrom(ctx, 0, hosts)
}

func (b *batch) sectionsFrom(ctx context.Context, first int, hosts []*host) {
	for i := first; i < len(b.plan.Play.Sections); i++ {
		entered := hostsWhere(hosts, (*host).isActive)
		for _, h := range entered {
			h.nextSection = i + 1
		}
		b.section(ctx, b.plan.Play.Sections[i], entered)
	}
}

// section runs steps, and then the handlers that they have notified.
func (b *batch) section(ctx context.Context, steps []playbook.Step, hosts []*host) {
	work, flush := func() { b.steps(ctx, asBlock(steps), hosts) }, func() { b.flush(ctx, hosts) }
	if b.plan.force {
		withCleanup(hosts, work, flush)
	} else {
		work()
		flush()
	}
}

func asBlock(steps []playbook.Step) []playbook.Step {
	return []playbook.Step{&playbook.Block{Steps: steps}}
}

// stop ends the run because of a fault in the playbook, or an interrupt.
func (b *batch) stop(err error) {
	if b.fault == nil {
		b.fault = err
	}
}

func (b *batch) steps(ctx context.Context, steps []playbook.Step, hosts []*host) {
	outer := ctx
	for i, step := range steps {
		ctx := followedBy(outer, remainder{steps: steps[i+1:]})
		b.stop(ctx.Err())
		active := hostsWhere(hosts, (*host).isActive)
		if len(active) == 0 || b.ended || b.fault != nil {
			return
		}
		switch step := step.(type) {
		case *playbook.Task:
			if tags, err := b.plan.Tags(step.Frame); err != nil {
				b.stop(err)
			} else if step.IsHandler || (b.isPreamble(step) || b.reachedStart(step)) && b.Selects(tags) {
				b.task(ctx, step, active)
			}
		case *playbook.Block:
			if step.Role != nil {
				b.role(ctx, step, active)
			} else {
				b.block(ctx, step, active)
			}
			for _, h := range active {
				h.leaveBlock()
			}
		}
	}
}

// isPreamble reports whether a task is one that the play's keywords have made, which --start-at-task does not pass over.
func (b *batch) isPreamble(task *playbook.Task) bool {
	return task == b.plan.Play.GatherFacts || task == b.plan.Play.Validation
}

func (b *batch) block(ctx context.Context, block *playbook.Block, hosts []*host) {
	if len(block.Always) == 0 {
		b.withRescue(ctx, block, hosts)
		return
	}
	work := func() {
		b.withRescue(followedBy(ctx, remainder{block: &playbook.Block{Always: block.Always}}), block, hosts)
	}
	withCleanup(hosts, work, func() { b.steps(ctx, block.Always, hosts) })
}

func (b *batch) withRescue(ctx context.Context, block *playbook.Block, hosts []*host) {
	if len(block.Rescue) == 0 {
		b.steps(ctx, block.Steps, hosts)
		return
	}
	sound := hostsWhere(hosts, func(h *host) bool { return h.failure == noFailure })
	for _, h := range hosts {
		h.rescuers++
	}
	b.steps(followedBy(ctx, remainder{block: &playbook.Block{Rescue: block.Rescue}}), block.Steps, hosts)
	var rescued, waiting []*host
	for _, h := range hosts {
		h.rescuers--
		if !h.isSkipping {
			waiting = append(waiting, h)
		} else if h.presence == present && !b.ended && h.enterSection() {
			rescued = append(rescued, h)
		}
	}
	b.steps(ctx, block.Rescue, rescued)
	for _, h := range waiting {
		// A host that fails twice with one in the rescue section spends a failure on that section, and so keeps its always.
		if h.isSkipping && h.extraFailures > 0 {
			h.extraFailures--
		}
	}
	for _, h := range sound {
		h.leaveRescue()
	}
}

// withCleanup lets the hosts that fail in work take part in cleanup, after which they are failing again.
func withCleanup(hosts []*host, work, cleanup func()) {
	for _, h := range hosts {
		h.cleanups++
	}
	work()
	for _, h := range hosts {
		h.cleanups--
	}
	var failing []*host
	for _, h := range hosts {
		if h.isSkipping && h.enterSection() {
			failing = append(failing, h)
		}
	}
	cleanup()
	for _, h := range failing {
		h.leaveCleanup()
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

// afterFailures applies the rules by which the failures of culprits stop the other hosts.
func (b *batch) afterFailures(d *dispatch, culprits map[*host]event.Status) {
	defer b.listHosts()
	if b.plan.strategy != linear {
		return
	}
	// Under force_handlers a failed host still has its handlers ahead of it. With none to run, it is finished at once.
	for h, status := range culprits {
		if b.plan.force && status == event.Failed && h.rescuers == 0 && h.cleanups == 1 && len(h.notifications)+len(h.due) == 0 {
			h.verdict = countsAsFailed
		}
	}
	failOthers := func() {
		for _, h := range b.hosts {
			if _, isCulprit := culprits[h]; h.presence == present && !isCulprit {
				h.failWithOthers()
				if h.failure == pastRescue {
					b.retract(h)
				}
			}
		}
	}
	if d.once && slices.Contains(slices.Collect(maps.Values(culprits)), event.Failed) {
		failOthers() // Ansible fails them once for run_once, and again because that is fatal
	}
	if d.fatal {
		failOthers()
	}
	failed := len(hostsWhere(b.hosts, func(h *host) bool { return h.verdict == countsAsFailed }))
	if b.plan.maxFailPercent >= 0 && float64(failed)/float64(len(b.names)) > b.plan.maxFailPercent/100 {
		failOthers()
		b.ended, b.broke = true, true
		b.emit(event.NoHostsLeft{}, event.NoHostsLeft{})
	}
}
