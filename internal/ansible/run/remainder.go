package run

import (
	"context"
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/playbook"
)

// remainder is what is left of a walk at one level, and through outer, of its whole section of the play.
type remainder struct {
	steps []playbook.Step
	// block, if set, is the one whose rescue and always sections follow.
	block *playbook.Block
	// inclusions are the further files that the task has included, for whichever hosts.
	inclusions []*inclusion
	// isUncertain is set if those are not all for the hosts of this walk.
	isUncertain bool
	outer       *remainder
}

type remainderKey struct{}

func remainderIn(ctx context.Context) *remainder {
	rest, _ := ctx.Value(remainderKey{}).(*remainder)
	return rest
}

// followedBy returns the context for work after which rest comes.
func followedBy(ctx context.Context, rest remainder) context.Context {
	rest.outer = remainderIn(ctx)
	return context.WithValue(ctx, remainderKey{}, &rest)
}

// certainSteps are those at this level that every host of the walk comes to, if it does not fail.
func (r *remainder) certainSteps() []playbook.Step {
	switch {
	case r.block != nil:
		return r.block.Always
	case r.inclusions == nil:
		return r.steps
	case r.isUncertain:
		return nil
	}
	var steps []playbook.Step
	for _, in := range r.inclusions {
		if steps = append(steps, in.steps...); len(steps) > maxUpcoming {
			break
		}
	}
	return steps
}

// stepsOf returns all that is left for a host, still inside the blocks that it was in.
func (r *remainder) stepsOf(h *host) (steps []playbook.Step) {
	for ; r != nil; r = r.outer {
		if r.block != nil {
			steps = []playbook.Step{&playbook.Block{Steps: steps, Rescue: r.block.Rescue, Always: r.block.Always}}
		}
		steps = slices.Concat(steps, r.steps)
		for _, in := range r.inclusions {
			if slices.Contains(in.hosts, h) {
				steps = slices.Concat(steps, asBlock(in.steps))
			}
		}
	}
	return steps
}

// lossPoint is where a host became unreachable.
type lossPoint struct {
	// rest is nil if that was in an earlier play.
	rest *remainder
	// nextSection is the first section of the play that it had not entered.
	nextSection int
}

// bringBack takes the hosts whose loss was cleared through the rest of the play, each from where it was lost.
// As in Ansible, that comes after the others have finished.
func (b *batch) bringBack(ctx context.Context) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for !b.ended && b.fault == nil {
		waiting := hostsWhere(b.hosts, func(h *host) bool { return h.presence == returning })
		if len(waiting) == 0 {
			return
		}
		// Those that were lost at one task go on together, unless their includes differ.
		first := waiting[0]
		steps := first.lostAt.rest.stepsOf(first)
		group := hostsWhere(waiting, func(h *host) bool { return h.lostAt == first.lostAt && (h == first || !h.lostAt.rest.isAnyUncertain()) })
		for _, h := range group {
			h.comeBack()
		}
		b.listHosts()
		if lostAt := first.lostAt; lostAt.rest == nil {
			b.fromTheStart(ctx, group)
		} else {
			b.section(ctx, steps, group)
			b.sectionsFrom(ctx, lostAt.nextSection, group)
		}
	}
}

func (r *remainder) isAnyUncertain() bool {
	return r != nil && (r.isUncertain || r.outer.isAnyUncertain())
}
