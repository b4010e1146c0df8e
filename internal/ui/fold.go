package ui

import (
	"cmp"
	"slices"
	"time"
)

// fold gathers a task's results, with the hosts that have each.
type fold struct {
	task   Task
	ended  map[string]bool
	groups []*group
	byText map[Outcome]*group
	// since is when the first result came, and isUrgent is set if one has more to say than its status.
	since    time.Time
	isUrgent bool
}

type group struct {
	Outcome
	hosts   []string
	slowest time.Duration
}

func newFold(task Task) *fold {
	return &fold{task: task, ended: map[string]bool{}, byText: map[Outcome]*group{}, since: time.Now()}
}

func (f *fold) add(r Result) {
	if !r.IsItem {
		f.ended[r.Host] = true
	}
	if r.IsSaid || (r.IsItem && r.Details == Details{}) {
		return
	}
	g := f.byText[r.Outcome]
	if g == nil {
		g = &group{Outcome: r.Outcome}
		f.byText[r.Outcome], f.groups = g, append(f.groups, g)
	}
	g.hosts, g.slowest = append(g.hosts, r.Host), max(g.slowest, r.Elapsed)
	if r.Details != (Details{}) && !f.isUrgent {
		f.isUrgent, f.since = true, time.Now()
	}
}

func (f *fold) isOverdue(now time.Time) bool {
	return (f.isUrgent || f.task.IsFree) && now.Sub(f.since) > patience
}

// sorted returns the groups, the worst last, where the eye is.
func (f *fold) sorted() []*group {
	order := statuses()
	for _, g := range f.groups {
		slices.SortFunc(g.hosts, CompareHosts)
	}
	return slices.SortedStableFunc(slices.Values(f.groups), func(a, b *group) int {
		return cmp.Or(slices.Index(order, a.Status)-slices.Index(order, b.Status), CompareHosts(a.hosts[0], b.hosts[0]))
	})
}
