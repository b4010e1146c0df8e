package engine

import (
	"maps"
	"sync"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/record"
)

// review is what a walk without effects has found out about the record.
type review struct {
	past *past
	// first is set in the second review, and is the one before it. See Journal.ExpectsReturns.
	first *review

	mu sync.Mutex
	// steps are those that the record has work for, as the files have them now.
	steps map[*record.PastWork]*Step
	// routes have the passwords that the record lacks.
	routes map[record.Route]Route
	// trails are by lane, and passed has every place on one.
	trails map[string]*trail
	passed map[record.Place]*stop
	// seen marks the hosts that have come to any step.
	seen map[string]bool
	// failingTasks had stopped some host. The user is expected to edit those.
	failingTasks map[string]bool
	// newWork is each host's first step that the record knows nothing of.
	newWork map[string]*Step
	// excused is each host's finished work whose place an edited task has taken.
	excused map[string][]*record.PastWork
	// dropped are the places that were done, and whose conditions now fail.
	dropped  map[record.Place]bool
	edits    []edit
	findings []*finding
}

// trail is the tasks that one lane has come to, in order. A lane is a host or, in a plan, the whole plan.
type trail struct {
	stops []*stop
	// end is the first at which the record ends, if the lane has not finished.
	end *stop
}

type stop struct {
	record.Place
	trail *trail
	pos   diag.Pos
	names []string
	// hasEffect is set if a step there does more than look.
	hasEffect bool
}

func newReview(p *past, first *review) *review {
	r := &review{
		past: p, first: first, steps: map[*record.PastWork]*Step{}, routes: map[record.Route]Route{},
		trails: map[string]*trail{}, passed: map[record.Place]*stop{}, seen: map[string]bool{}, failingTasks: map[string]bool{},
		newWork: map[string]*Step{}, excused: map[string][]*record.PastWork{}, dropped: map[record.Place]bool{},
	}
	for at := range p.Failing {
		r.failingTasks[at.Task] = true
	}
	return r
}

// Pass tells a review that a lane has come to a task, whether or not that has any step. names are those that a user may call it by.
func (j *Journal) Pass(lane string, at record.Place, pos diag.Pos, names ...string) {
	if !j.IsReview() {
		return
	}
	r := j.review
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.trails[lane] == nil {
		r.trails[lane] = &trail{}
	}
	if r.passed[at] == nil {
		t := r.trails[lane]
		r.passed[at] = &stop{Place: at, trail: t, pos: pos, names: names}
		t.stops = append(t.stops, r.passed[at])
	}
}

// HaltsAt reports whether a review must stop a host at a task, as the run did, even if it would now pass.
func (j *Journal) HaltsAt(at record.Place) bool {
	if !j.IsReview() || !j.past.Failing[at] {
		return false
	}
	j.review.mu.Lock()
	defer j.review.mu.Unlock()
	j.review.endAt(at)
	return true
}

func (r *review) endAt(at record.Place) {
	if s := r.passed[at.Whole()]; s != nil && s.trail.end == nil {
		s.trail.end = s
	}
}

// meet notes a step, and the record's work for it if there is any.
func (r *review) meet(step *Step, old *record.PastWork) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen[step.Host] = true
	r.routes[step.Route.stored()] = step.Route
	if s := r.passed[step.Whole()]; s != nil && !step.Traits.Has(trait.ReadsOnly) {
		s.hasEffect = true
	}
	if old != nil {
		r.steps[old] = step
	}
}

// halt is for a step that the record cannot answer.
func (r *review) halt(step *Step, old *record.PastWork) Outcome {
	if r.first != nil && r.past.wentWell(step.Place) {
		return Outcome{Source: Assumed}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.endAt(step.Place)
	if old == nil && !r.past.Failing[step.Whole()] && r.newWork[step.Host] == nil {
		r.newWork[step.Host] = step
	}
	for _, other := range r.excused[step.Host] {
		if other.Name == step.Name && maps.Equal(other.Inputs, step.Inputs) {
			r.add(unsafe(step.Pos, "'%s' had finished, and would run again because a task of the same name was put before it", step.Name), step.Host)
		}
	}
	return Outcome{Source: Halted}
}
