package run

import (
	"context"
	"slices"
	"sync"

	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// This file knows which tasks a walk will come to next, if nothing fails.

// maxUpcoming bounds the tasks that are worked out for one round trip.
const maxUpcoming = 24

// remainder is the steps that are left at one level of a walk. After them come those of outer, if that is known.
type remainder struct {
	steps []playbook.Step
	outer *remainder
}

type remainderKey struct{}

func remainderIn(ctx context.Context) *remainder {
	rest, _ := ctx.Value(remainderKey{}).(*remainder)
	return rest
}

// followedBy returns the context for work after which steps come.
func followedBy(ctx context.Context, steps []playbook.Step) context.Context {
	return context.WithValue(ctx, remainderKey{}, &remainder{steps, remainderIn(ctx)})
}

// followedByInclusions is followedBy for one of the files that a task has included.
func followedByInclusions(ctx context.Context, current *inclusion, later []*inclusion) context.Context {
	rest := &remainder{outer: remainderIn(ctx)}
	for i, in := range later {
		if i == maxUpcoming || !slices.Equal(in.hosts, current.hosts) {
			rest.outer = nil
			break
		}
		rest.steps = append(rest.steps, asBlock(in.steps)...)
	}
	return context.WithValue(ctx, remainderKey{}, rest)
}

// upcoming returns a function that lists the next tasks, once for all the hosts.
func (b *batch) upcoming(ctx context.Context, hosts []*host) func() []*playbook.Task {
	return sync.OnceValue(func() []*playbook.Task {
		b.mu.Lock()
		defer b.mu.Unlock()
		list := taskList{batch: b, hosts: hosts, roles: map[string]bool{}}
		for rest := remainderIn(ctx); rest != nil && list.add(rest.steps); {
			rest = rest.outer
		}
		return list.tasks
	})
}

// taskList gathers the tasks that some hosts will all come to.
type taskList struct {
	*batch
	hosts []*host
	tasks []*playbook.Task
	// roles marks those that the list has entered.
	roles map[string]bool
}

// add reports whether the list may go on after steps.
func (l *taskList) add(steps []playbook.Step) bool {
	for _, step := range steps {
		switch step := step.(type) {
		case *playbook.Task:
			hasTemplate := slices.ContainsFunc(step.Tags, func(tag *yaml.Node) bool { return value.IsTemplate(tag.Value) })
			if hasTemplate || len(l.tasks) == maxUpcoming {
				return false
			}
			if tags, err := l.plan.Tags(step.Frame); err == nil && l.Selects(tags) {
				l.tasks = append(l.tasks, step)
			}
		case *playbook.Block:
			if !l.enters(step.Role) || !l.add(step.Steps) || !l.add(step.Always) {
				return false
			}
		}
	}
	return true
}

// enters is false for a role that may have run by then, and so be passed over.
func (l *taskList) enters(role *playbook.Role) bool {
	if role == nil || role.AllowDuplicates {
		return true
	}
	isRepeat := l.roles[role.Key] || slices.ContainsFunc(l.hosts, func(h *host) bool { return h.roleRan[role.Key] })
	l.roles[role.Key] = true
	return !isRepeat
}
