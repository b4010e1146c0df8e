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

// upcoming returns a function that lists the next tasks, once for all the hosts.
func (b *batch) upcoming(ctx context.Context, hosts []*host) func() []*playbook.Task {
	return sync.OnceValue(func() []*playbook.Task {
		b.mu.Lock()
		defer b.mu.Unlock()
		list := taskList{batch: b, hosts: hosts, roles: map[string]bool{}}
		for rest := remainderIn(ctx); rest != nil && list.add(rest.certainSteps()) && !rest.isUncertain; {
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
