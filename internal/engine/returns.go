package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/record"
)

// When a host fails, work that was meant for "the first of the hosts" falls to another. Once the host is back,
// it is the first again, and would do that work a second time. A second review finds such work: it walks the
// files as if the stopped hosts had never left, and looks for finished work that is then no longer done.

// ExpectsReturns reports whether this is that review. Hosts that it halts must stay on every list of hosts.
func (j *Journal) ExpectsReturns() bool { return j.IsReview() && j.review.first != nil }

// MustGetPast reports whether that review is to ignore a failure at a place. It knows nothing of the halted
// hosts' variables, so it meets failures that the run will not.
func (j *Journal) MustGetPast(at record.Place) bool { return j.ExpectsReturns() && j.past.wentWell(at) }

// Condition returns whether a host is to do a task, given whether the task's condition holds now.
// leadsToWork is for a task with no step of its own that brings in others, such as an include.
func (j *Journal) Condition(at record.Place, holds, leadsToWork bool) bool {
	if !j.IsResumed() {
		return holds
	}
	if pin, isPinned := j.past.Pins[at.Task]; isPinned {
		return slices.Contains(pin.Done, at) || (holds && (!pin.SkipsOthers || j.past.Works[at] != nil))
	}
	r, status := j.review, j.past.Statuses[at.Whole()]
	if r == nil {
		return holds
	} else if holds {
		return r.first == nil || status != record.Skipped
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	wasDone := j.past.Works[at] != nil || (leadsToWork && status == record.OK)
	if r.first == nil {
		r.dropped[at] = wasDone
		return false
	}
	// What the first review has dropped too is the doing of an edit, and has been reported.
	before := r.first.passed[at.Whole()]
	r.dropped[at] = wasDone && !r.first.dropped[at] && before != nil && (before.hasEffect || leadsToWork)
	return r.dropped[at]
}

// movedTasks returns, after the second review, the tasks that would now fall to other hosts.
func (r *review) movedTasks() []record.Pin {
	byTask := map[string]record.Pin{}
	for at, isDropped := range r.dropped {
		if isDropped {
			byTask[at.Task] = record.Pin{Task: at.Task, Done: append(byTask[at.Task].Done, at)}
		}
	}
	return slices.SortedFunc(maps.Values(byTask), func(a, b record.Pin) int {
		first, second := r.passed[a.Done[0].Whole()].pos, r.passed[b.Done[0].Whole()].pos
		return cmp.Or(strings.Compare(first.File, second.File), first.Line-second.Line)
	})
}

// findDiverted tells the first review of finished work that the second did not even come near, as after an end_host.
func (r *review) findDiverted() {
	told := map[string]bool{}
	for _, old := range r.past.AllWork() {
		before := r.first.passed[old.Whole()]
		if old.Result == nil || before == nil || !before.hasEffect || r.passed[old.Whole()] != nil || told[old.Host] {
			continue
		}
		// A lane that has halted earlier than before says nothing of what follows.
		if t := r.trails[old.Host]; t != nil && t.end != nil && (before.trail.end == nil || before.trail.end.Place != t.end.Place) {
			continue
		}
		told[old.Host] = true
		const text = "'%s' had finished, and is not reached once the stopped hosts are back; one of those may do it again"
		r.first.add(unsafe(old.Pos, text, old.Name), old.Host)
	}
}

// hasLostSome reports whether the first review has halted a host while others are there to miss it.
func (r *review) hasLostSome() bool {
	isHalted := func(t *trail) bool { return t.end != nil }
	return len(r.trails) > 1 && slices.ContainsFunc(slices.Collect(maps.Values(r.trails)), isHalted)
}
