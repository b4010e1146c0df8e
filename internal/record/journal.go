package record

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// Journal is a language's side of the record. It is safe for concurrent use.
type Journal struct {
	// recorder is nil in a rehearsal, and past is nil in a run that is not resumed.
	recorder *Recorder
	past     *History

	mu          sync.Mutex
	visits      map[Place]int
	hasFailures bool
	hasWorked   map[string]bool
	review
}

func newJournal(recorder *Recorder, past *History) *Journal {
	j := &Journal{recorder: recorder, past: past, visits: map[Place]int{}, hasWorked: map[string]bool{}}
	if past != nil {
		j.review = newReview(past)
	}
	return j
}

// Rehearsal returns a journal for a walk that does no work and writes nothing. It finds out, before
// any host is touched, whether the files still lead where the record went.
func (h *History) Rehearsal() *Journal { return newJournal(nil, h) }

// IsRehearsal reports whether the walk must have no effects.
func (j *Journal) IsRehearsal() bool { return j.recorder == nil }

// IsResumed reports whether the run has a past.
func (j *Journal) IsResumed() bool { return j.past != nil }

// Digest returns a short text that differs if any of the values does.
func Digest(values ...value.Value) string {
	encoded, err := wire.Marshal(value.Tuple(values))
	if err != nil {
		encoded = []byte(value.Repr(value.Tuple(values)))
	}
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}

// Visit returns the place of a host's next visit to a task. identity must not depend on line numbers.
func (j *Journal) Visit(host, identity string) Place {
	j.mu.Lock()
	defer j.mu.Unlock()
	at := Place{Host: host, Task: identity}
	j.visits[at]++
	at.Task += "." + strconv.Itoa(j.visits[at])
	return at
}

// WasNextVisited reports whether the record knows of a host's next visit to a task.
func (j *Journal) WasNextVisited(host, identity string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.WasVisited(Place{Host: host, Task: identity + "." + strconv.Itoa(j.visits[Place{Host: host, Task: identity}]+1)})
}

// WasVisited reports whether the record has work or memories from that visit.
func (j *Journal) WasVisited(at Place) bool { return j.past != nil && j.past.visited[at.whole()] }

// HaltsAt reports whether a rehearsal must stop a host at a task, as the run did, even if it would now pass.
func (j *Journal) HaltsAt(at Place) bool { return j.IsRehearsal() && j.past.failing[at] }

// IsCatchingUp reports whether a host had been past a task, and has done no work since the run was resumed.
func (j *Journal) IsCatchingUp(at Place) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.past != nil && j.past.passed[at] && !j.hasWorked[at.Host]
}

// Verdict is what to do about some work.
type Verdict int

// After Perform, Repeat and Assume, call Finish.
const (
	// Perform is for work that has not been done, or had failed.
	Perform Verdict = iota
	// Repeat is for work that was in flight. What that try changed will not be seen as a change now.
	Repeat
	// Assume is for work that was in flight and is taken as finished, with an unknown result.
	Assume
	// Replay comes with the result that the work had.
	Replay
	// Halt is a rehearsal's answer to all that would be work.
	Halt
)

// Begin notes that work is about to be done, unless the record answers for it. prepare, which may
// be nil, must go through the work with its requests shown to the parcel, which lets none pass.
func (j *Journal) Begin(w *Work, prepare func(*Parcel)) (Verdict, *value.Dict) {
	var old *pastWork
	if j.past != nil {
		old = j.past.work(w.Try)
	}
	if !j.IsRehearsal() {
		w.Name = shorten(j.recorder.Secrets.Hide(w.Name), maxText)
	}
	if old != nil && old.result != nil {
		j.reach(old)
		decoded, _ := wire.Unmarshal(old.result) // Finish encoded it, and the frame is authentic
		if result, isKept := decoded.(*value.Dict); isKept && !w.IsStale {
			j.compare(w, old, prepare)
			return Replay, result
		}
	}
	if j.IsRehearsal() {
		j.halt(w, old != nil)
		return Halt, nil
	}
	if j.past != nil {
		j.mu.Lock()
		j.hasWorked[w.Host] = true
		j.mu.Unlock()
	}
	j.recorder.write(kindIntent, intent{*w, time.Now()}, nil)
	switch {
	case old == nil || old.result != nil:
		return Perform, nil
	case old.isAssumed:
		return Assume, nil
	}
	return Repeat, nil
}

// Finish notes the result of work. Without it, the work stays in flight.
func (j *Journal) Finish(w *Work, result *value.Dict, changed bool) {
	blob, err := wire.Marshal(result)
	if err != nil {
		j.recorder.Warn(fmt.Sprintf("The result of '%s' cannot be recorded: %v", w.Name, err))
		return
	}
	j.recorder.write(kindDone, done{w.Try, w.Files, changed}, blob)
}

// Fail notes a failure that stops its host, so that a resumed run tries that place again.
func (j *Journal) Fail(at Place) {
	j.mu.Lock()
	j.hasFailures = true
	j.mu.Unlock()
	j.write(kindRetract, retraction{Place: at}, nil)
}

// HasFailures reports whether Fail was called.
func (j *Journal) HasFailures() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.hasFailures
}

// CleanedUp notes a place that was reached on the way out from a failure. A resumed run goes back
// to before that, and so owes the host whatever was done there again.
func (j *Journal) CleanedUp(at Place) { j.write(kindRetract, retraction{at, true}, nil) }

func (j *Journal) write(k kind, fields any, blob []byte) {
	if !j.IsRehearsal() {
		j.recorder.write(k, fields, blob)
	}
}

// Show notes an event that took so long.
func (j *Journal) Show(e Event, elapsed time.Duration) {
	if !j.IsRehearsal() {
		e.Seconds = seconds(elapsed)
		j.recorder.emit(e)
	}
}

// Conceal keeps the texts in v from being shown from now on.
func (j *Journal) Conceal(v value.Value) {
	if !j.IsRehearsal() {
		j.recorder.Secrets.Add(v)
	}
}
