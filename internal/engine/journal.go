package engine

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// Journal records one walk through the operator's files, and answers for what a resumed run has done. A run is
// resumed by walking it again from the start: the journal answers each Step that had finished, and the language
// derives all else, such as variables and due handlers, as it did before.
//
// It is safe for concurrent use. A nil Journal records nothing, and has every step performed.
type Journal struct {
	// recorder is nil in a review, and review is nil outside one. past is nil in a run that is not resumed.
	recorder *record.Recorder
	review   *review
	past     *past
	// plan is nil in a real run. undo has a Run if the hosts are to keep what is replaced.
	plan *Plan
	undo wire.Undo

	mu          sync.Mutex
	visits      map[record.Place]int
	hasWorked   map[string]bool
	hasFailures bool
	// lockers marks the paths that the record has a route for.
	lockers map[string]bool
}

func newJournal(recorder *record.Recorder, review *review, past *past) *Journal {
	return &Journal{
		recorder: recorder, review: review, past: past,
		visits: map[record.Place]int{}, hasWorked: map[string]bool{}, lockers: map[string]bool{},
	}
}

// IsReview reports whether this walk must have no effects. A review comes before a run is resumed,
// and finds out whether the files still lead where the record went.
func (j *Journal) IsReview() bool { return j != nil && j.review != nil }

// IsResumed reports whether the run has a past.
func (j *Journal) IsResumed() bool { return j != nil && j.past != nil }

// RunID names the run's record, which a resumed run goes on with. It is empty if there is none.
func (j *Journal) RunID() string {
	if j == nil || j.recorder == nil {
		return ""
	}
	return j.recorder.ID()
}

// IsVersion1 reports whether the run goes on in a record of that version, whose tasks must keep the names that it gave them.
func (j *Journal) IsVersion1() bool { return j.IsResumed() && j.past.Version == 1 }

// Visit returns the place of a host's next visit to a task. identity must not depend on line numbers.
func (j *Journal) Visit(host, identity string) record.Place {
	if j == nil {
		return record.Place{}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.visits[record.Place{Host: host, Task: identity}]++
	return j.visit(host, identity, 0)
}

// NextVisit returns what Visit will.
func (j *Journal) NextVisit(host, identity string) record.Place {
	if j == nil {
		return record.Place{}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.visit(host, identity, 1)
}

func (j *Journal) visit(host, identity string, ahead int) record.Place {
	count := j.visits[record.Place{Host: host, Task: identity}] + ahead
	return record.Place{Host: host, Task: identity + "." + strconv.Itoa(count)}
}

// WasVisited reports whether the record has work or memories from that visit.
func (j *Journal) WasVisited(at record.Place) bool {
	return j.IsResumed() && j.past.Visited[at.Whole()]
}

// HadReached reports whether the record has anything of that visit, even if only how it ended.
func (j *Journal) HadReached(at record.Place) bool {
	if !j.IsResumed() {
		return false
	}
	_, hadEnded := j.past.Statuses[at.Whole()]
	return hadEnded || j.WasVisited(at)
}

// IsCatchingUp reports whether a host had been past a task, and has done no work since the run was resumed.
func (j *Journal) IsCatchingUp(at record.Place) bool {
	if !j.IsResumed() {
		return false
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	status, hadEnded := j.past.Statuses[at]
	return j.IsReview() || (hadEnded && !status.IsFailure() && !j.hasWorked[at.Host])
}

// Do has a step performed and records its result, unless the record answers for it.
func (j *Journal) Do(ctx context.Context, step *Step, perform Perform) Outcome {
	if j == nil || step.Traits.Has(trait.Computed) {
		return Outcome{Value: perform(ctx).Value}
	}
	var old *record.PastWork
	if j.IsResumed() {
		old = j.past.Work(step.Try)
	}
	if j.IsReview() {
		j.review.meet(step, old)
	}
	if old != nil && old.Result != nil && !step.IsDue {
		return j.replay(ctx, step, old)
	}
	if j.IsReview() {
		return j.review.halt(step, old)
	}
	if j.IsResumed() && j.past.doubtful[old] {
		j.recorder.Intend(step.work(), true)
		j.recorder.Finish(record.Done{Try: step.Try, Changed: true}, assumedResult())
		return Outcome{Source: Assumed, ChangedBefore: true}
	}
	return j.begin(step, old).run(ctx, perform)
}

// assumedResult is None, where any other result is a dict.
func assumedResult() []byte {
	encoded, _ := wire.Marshal(nil) // it cannot fail
	return encoded
}

func (j *Journal) replay(ctx context.Context, step *Step, old *record.PastWork) Outcome {
	j.compare(ctx, step, old)
	outcome := Outcome{Source: Replayed, IsOld: true, ChangedBefore: j.past.ChangedBefore[step.Place]}
	decoded, _ := wire.Unmarshal(old.Result) // an activity encoded it, and the frame is authentic
	if outcome.Value, _ = decoded.(*value.Dict); outcome.Value == nil {
		outcome.Source = Assumed
	}
	return outcome
}

// begin starts a step, or takes it up where it was if its host has answered for all that was sent.
func (j *Journal) begin(step *Step, old *record.PastWork) *activity {
	a := &activity{journal: j, step: step}
	if j.plan != nil {
		return a
	} else if !j.IsResumed() {
		j.recorder.Intend(step.work(), false)
		return a
	}
	j.mu.Lock()
	j.hasWorked[step.Host] = true
	j.mu.Unlock()
	_, isDoubtful := j.past.doubtful[old]
	a.changedBefore = j.past.ChangedBefore[step.Place] || (isDoubtful && !step.Traits.Has(trait.ReadsOnly))
	if old != nil && old.IsInFlight() && !isDoubtful && !step.IsDue {
		a.takeUp(old)
	} else {
		j.recorder.Intend(step.work(), a.changedBefore)
	}
	return a
}

// Fail notes a failure that stops its host, so that a resumed run tries that place again.
// changed says whether the host was changed there all the same.
func (j *Journal) Fail(at record.Place, changed bool) {
	j.noteFailure()
	j.retract(record.Retraction{Place: at, Changed: changed})
}

// CleanedUp notes a place that was reached on the way out from a failure. A resumed run goes back
// to before that, and so owes the host whatever was done there again.
func (j *Journal) CleanedUp(at record.Place) {
	j.retract(record.Retraction{Place: at, IsCleanup: true})
}

// Forget has a resumed run work a place out anew.
func (j *Journal) Forget(at record.Place) { j.retract(record.Retraction{Place: at, IsRewind: true}) }

func (j *Journal) isWriting() bool { return j != nil && j.recorder != nil }

func (j *Journal) retract(r record.Retraction) {
	if j.isWriting() {
		j.recorder.Retract(r)
	}
}

func (j *Journal) noteFailure() {
	if j != nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.hasFailures = true
	}
}

// Show notes an event that took so long.
func (j *Journal) Show(e record.Event, elapsed time.Duration) {
	if j.isWriting() {
		j.recorder.Show(e, elapsed)
	}
}

// Conceal keeps the texts in v from being shown from now on.
func (j *Journal) Conceal(v value.Value) {
	if j.isWriting() {
		j.recorder.Secrets.Add(v)
	}
}
