package record

import (
	"maps"
	"slices"
	"time"
)

// Past is what a record knows of the work that has been done.
type Past struct {
	// Version is that of the record's format.
	Version int
	// Works holds each place's tries, and Memories its encoded values.
	Works    map[Place][]*PastWork
	Memories map[Place][]byte
	// ChangedBefore marks the places where a try whose result was not kept had changed the host, or may have.
	ChangedBefore map[Place]bool

	// These are by whole task. Visited are those with work or memories, Statuses say how each last ended,
	// and Failing are those that have stopped their host.
	Visited  map[Place]bool
	Statuses map[Place]Status
	Failing  map[Place]bool

	// Cleanups holds, by host, the work that changed it on its way out from a failure.
	Cleanups map[string][]*PastWork
	// Lockers are by path, and Pins by task.
	Lockers map[string]*PastLocker
	Pins    map[string]Pin

	count int
	// wentOn marks the hosts that have begun work since the latest start.
	wentOn map[string]bool
}

// PastWork is one try at a place.
type PastWork struct {
	Work
	Changed bool
	// Result is nil while the work is in flight, and Requests are kept only until then.
	Result   []byte
	Requests []*PastRequest

	endedInDoubt bool
	order        int
	began        time.Time
}

// PastRequest is a request of work in flight. Its Answer is nil unless the record has it.
type PastRequest struct {
	Sent
	Answer []byte
}

// PastLocker is a locker that the run has used.
type PastLocker struct {
	Locker
	// Outcomes is what it held, once IsCollected is set.
	Outcomes    []byte
	IsCollected bool
}

func newPast(version int) Past {
	return Past{
		Version: version, Works: map[Place][]*PastWork{}, Memories: map[Place][]byte{}, ChangedBefore: map[Place]bool{},
		Visited: map[Place]bool{}, Statuses: map[Place]Status{}, Failing: map[Place]bool{},
		Cleanups: map[string][]*PastWork{}, Lockers: map[string]*PastLocker{}, Pins: map[string]Pin{}, wentOn: map[string]bool{},
	}
}

func (p *Past) resume() { clear(p.wentOn) }

func (p *Past) learn(e entry) error {
	switch e.kind {
	case kindEvent:
		return take(e, p.end)
	case kindIntent:
		return take(e, p.begin)
	case kindSent, kindAnswer:
		return take(e, func(sent Sent) { p.send(sent, e) })
	case kindDone:
		return take(e, func(d Done) {
			if w := p.Work(d.Try); w != nil {
				w.Files, w.Changed, w.Result, w.Requests = d.Files, d.Changed, e.blob, nil
				w.endedInDoubt = d.InDoubt
			}
		})
	case kindAmend:
		return take(e, func(amended Work) {
			if w := p.Work(amended.Try); w != nil {
				w.Work = amended
			}
		})
	case kindLocker, kindCollect:
		return take(e, func(l Locker) { p.Lockers[l.Path] = &PastLocker{l, e.blob, e.kind == kindCollect} })
	case kindMemory:
		return take(e, func(at Place) { p.Memories[at], p.Visited[at.Whole()] = e.blob, true })
	case kindRetract:
		return take(e, p.Retract)
	case kindPin:
		return take(e, func(pin Pin) { p.Pins[pin.Task] = pin })
	case kindStart, kindEnd:
	}
	return nil
}

func (p *Past) end(e Event) {
	if e.Kind != TaskEnded {
		return
	}
	at := Place{Host: e.Host, Task: e.Task}
	p.Statuses[at] = e.Status
	if !e.Status.IsFailure() {
		delete(p.Failing, at)
	}
}

func (p *Past) begin(i intent) {
	// The user has agreed to go on in spite of what was cleaned up on this host.
	if !p.wentOn[i.Host] {
		p.wentOn[i.Host] = true
		delete(p.Cleanups, i.Host)
	}
	p.count++
	earlier := slices.DeleteFunc(p.Works[i.Place], func(w *PastWork) bool { return w.Number >= i.Number })
	p.Works[i.Place] = append(earlier, &PastWork{Work: i.Work, order: p.count, began: i.Time})
	p.Visited[i.Whole()] = true
	if i.ChangedBefore {
		p.ChangedBefore[i.Place] = true
	}
}

func (p *Past) send(sent Sent, e entry) {
	w := p.Work(sent.Try)
	if w == nil {
		return
	}
	request := &PastRequest{Sent: sent}
	if e.kind == kindAnswer {
		request.Answer = e.blob
	}
	if at := slices.IndexFunc(w.Requests, func(r *PastRequest) bool { return r.Index == sent.Index }); at >= 0 {
		w.Requests[at] = request
	} else {
		w.Requests = append(w.Requests, request)
	}
}

// Work returns nil for a try that the record does not have.
func (p *Past) Work(try Try) *PastWork {
	for _, w := range p.Works[try.Place] {
		if w.Number == try.Number {
			return w
		}
	}
	return nil
}

// Retract forgets a place.
func (p *Past) Retract(r Retraction) {
	var last *PastWork
	if tries := p.Works[r.Place]; len(tries) > 0 {
		last = tries[len(tries)-1]
	}
	hadChanged := last != nil && (last.Changed || last.IsInFlight())
	switch {
	case r.IsCleanup && hadChanged:
		p.Cleanups[r.Host] = append(p.Cleanups[r.Host], last)
	case !r.IsCleanup && !r.IsRewind:
		p.Failing[r.Whole()] = true
	}
	if r.Changed || (p.Version == 1 && hadChanged && !r.IsCleanup) {
		p.ChangedBefore[r.Place] = true
	}
	// Work that may have been done must not pass for work that has failed.
	if last != nil && last.endedInDoubt && !r.IsRewind {
		last.Result, last.HasReceipts = nil, false
		return
	}
	delete(p.Works, r.Place)
	delete(p.Memories, r.Place)
}

// AllWork is in the order in which it began.
func (p *Past) AllWork() []*PastWork {
	all := slices.Concat(slices.Collect(maps.Values(p.Works))...)
	slices.SortFunc(all, func(a, b *PastWork) int { return a.order - b.order })
	return all
}

// InFlight returns the work that may have had an effect, and has no result.
func (p *Past) InFlight() []*PastWork {
	return slices.DeleteFunc(p.AllWork(), func(w *PastWork) bool { return !w.IsInFlight() })
}

// IsInFlight reports whether the work may have had an effect, and has no result.
func (w *PastWork) IsInFlight() bool {
	return w.Result == nil && (!w.HasReceipts || len(w.Requests) > 0)
}
