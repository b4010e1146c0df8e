package record

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"
)

// Summary is what the two ends of a record say.
type Summary struct {
	ID string
	Start
	Status Status
	// Ended is zero unless the run closed its record.
	Ended time.Time
	// Err is why the run is Unreadable.
	Err error
}

func (s Store) summarize(id string, key []byte) Summary {
	f, err := openFile(s.path(id), key, os.O_RDONLY)
	if err != nil {
		return Summary{ID: id, Status: Unreadable, Err: err}
	}
	defer f.Close()
	return f.summarize(id, isInUse(f.File))
}

func (f *file) summarize(id string, isRunning bool) Summary {
	summary := Summary{ID: id, Status: Crashed}
	first, _, err := f.frameAt(headerSize)
	if err == nil {
		err = takeOnly(first, kindStart, func(start Start) { summary.Start = start })
	}
	if err != nil {
		return Summary{ID: id, Status: Unreadable, Err: err}
	}
	if last, err := f.lastFrame(); err == nil {
		_ = takeOnly(last, kindEnd, func(e end) { summary.Status, summary.Ended = e.Status, e.Time }) // a crash leaves none
	}
	if isRunning {
		summary.Status, summary.Ended = Running, time.Time{}
	} else if f.isIncomplete {
		summary.Status = Incomplete
	}
	return summary
}

func takeOnly[T any](frame []byte, k kind, use func(T)) error {
	entries, err := decodeEntries(frame)
	if err != nil || len(entries) != 1 || entries[0].kind != k {
		return errDamaged
	}
	return take(entries[0], use)
}

// History is a whole record.
type History struct {
	Summary
	// Starts has one more for each time that the run was resumed.
	Starts []Start
	// Gap says why the record may lack things that were done, if it may.
	Gap string
	// Results are the latest of each task on each host. A record that is claimed has none.
	Results []*Result

	file     *file
	goodSize int64
	works    map[Place][]*pastWork // by try
	memories map[Place][]byte
	// visited are the tasks at which each host has work or memories. Their Part is empty.
	visited map[Place]bool
	// passed are the tasks that a host had got through, work or not, and failing those that had stopped it.
	passed  map[Place]bool
	failing map[Place]bool
	// cleanups changed a host on its way out from a failure.
	cleanups []*pastWork
	// announced is the finished work whose edits a rehearsal has reported.
	announced map[*pastWork]bool
	count     int
}

type pastWork struct {
	Work
	order   int
	began   time.Time
	changed bool
	// result is nil while the work is in flight.
	result []byte
	// isAssumed is set if the user says that work in flight has finished.
	isAssumed bool
}

// Read returns a run in order to show it.
func (s Store) Read(id string) (*History, error) {
	h, err := s.open(id, false)
	if err == nil {
		h.Release()
	}
	return h, err
}

// Claim returns a run in order to resume it. No one else can until Release.
func (s Store) Claim(id string) (*History, error) { return s.open(id, true) }

// Release closes the record.
func (h *History) Release() { h.file.Close() }

func (s Store) open(id string, claim bool) (*History, error) {
	key, err := s.readKey()
	if err != nil {
		return nil, err
	}
	flag := os.O_RDONLY
	if claim {
		flag = os.O_RDWR
	}
	f, err := openFile(s.path(id), key, flag)
	if err != nil {
		return nil, fmt.Errorf("cannot open the run %s: %w", id, err)
	}
	h := &History{
		file: f, works: map[Place][]*pastWork{}, memories: map[Place][]byte{},
		visited: map[Place]bool{}, passed: map[Place]bool{}, failing: map[Place]bool{}, announced: map[*pastWork]bool{},
	}
	if err := h.load(id, key, claim); err != nil {
		f.Close()
		return nil, fmt.Errorf("cannot open the run %s: %w", id, err)
	}
	return h, nil
}

func (h *History) load(id string, key []byte, claim bool) error {
	f := h.file
	if claim {
		// The run may have gone on until the lock was had.
		if err := cmp.Or(f.lock(), f.readHeader(key)); err != nil {
			return err
		}
	}
	if h.Summary = f.summarize(id, !claim && isInUse(f.File)); h.Err != nil {
		return h.Err
	}
	var shown *results
	if !claim {
		shown = newResults()
	}
	err := h.scan(shown)
	if _, lastErr := f.lastFrame(); errors.Is(err, errTorn) && lastErr == nil {
		err = errDamaged // a crash leaves nothing whole after the tear
	}
	switch {
	case errors.Is(err, errDamaged):
		h.Gap = "it is damaged"
	case err != nil && !errors.Is(err, errTorn):
		return err
	case f.isIncomplete:
		h.Gap = "it could not be written to the end, as on a full disk"
	case h.Status == Crashed && h.Starts[len(h.Starts)-1].Boot != bootID():
		h.Gap = "this machine went down during the run, and may have lost the last entries"
	}
	if shown != nil {
		h.Results = shown.with(h.inFlight(), h.Status == Running)
	}
	return nil
}

func (h *History) scan(shown *results) error {
	for h.goodSize = headerSize; h.goodSize < h.file.size; {
		frame, next, err := h.file.frameAt(h.goodSize)
		if err != nil {
			return err
		}
		entries, err := decodeEntries(frame)
		for _, e := range entries {
			err = cmp.Or(err, h.learn(e, shown))
		}
		if err != nil {
			return err
		}
		h.goodSize = next
	}
	return nil
}

func (h *History) learn(e entry, shown *results) error {
	if shown != nil {
		e.blob = []byte{} // results are needed only to resume, and hold secrets
	}
	switch e.kind {
	case kindStart:
		if shown != nil {
			shown.dropFailures()
		}
		return take(e, func(start Start) { h.Starts, h.cleanups = append(h.Starts, start), nil })
	case kindEvent:
		if shown != nil {
			return take(e, shown.add)
		}
		return take(e, func(e Event) {
			if e.Kind == TaskEnded {
				at := Place{Host: e.Host, Task: e.Task}
				if h.passed[at] = !e.Status.IsFailure(); h.passed[at] {
					delete(h.failing, at)
				}
			}
		})
	case kindIntent:
		return take(e, h.begin)
	case kindDone:
		return take(e, func(d done) {
			if w := h.work(d.Try); w != nil {
				w.Files, w.changed, w.result = d.Files, d.Changed, e.blob
			}
		})
	case kindAmend:
		return take(e, func(amended Work) {
			if w := h.work(amended.Try); w != nil {
				w.Work = amended
			}
		})
	case kindMemory:
		return take(e, func(at Place) { h.memories[at], h.visited[at.whole()] = e.blob, true })
	case kindRetract:
		return take(e, h.retract)
	case kindEnd:
	}
	return nil
}

func (p Place) whole() Place { return Place{Host: p.Host, Task: p.Task} }

func (h *History) begin(i intent) {
	h.count++
	earlier := slices.DeleteFunc(h.works[i.Place], func(w *pastWork) bool { return w.Number >= i.Number })
	h.works[i.Place], h.visited[i.whole()] = append(earlier, &pastWork{Work: i.Work, order: h.count, began: i.Time}), true
}

func (h *History) work(try Try) *pastWork {
	for _, w := range h.works[try.Place] {
		if w.Number == try.Number {
			return w
		}
	}
	return nil
}

func (h *History) retract(r retraction) {
	tries := h.works[r.Place]
	if !r.IsCleanup {
		h.failing[r.whole()] = true
	} else if len(tries) > 0 && tries[len(tries)-1].changed {
		h.cleanups = append(h.cleanups, tries[len(tries)-1])
	}
	delete(h.works, r.Place)
	delete(h.memories, r.Place)
}

// allWork is in the order in which it began.
func (h *History) allWork() []*pastWork {
	all := slices.Concat(slices.Collect(maps.Values(h.works))...)
	slices.SortFunc(all, func(a, b *pastWork) int { return a.order - b.order })
	return all
}

func (h *History) inFlight() []*pastWork {
	return slices.DeleteFunc(h.allWork(), func(w *pastWork) bool { return w.result != nil })
}

// InFlight returns the work that was begun and has no result, so that it may or may not have been done.
func (h *History) InFlight() (works []Work) {
	for _, w := range h.inFlight() {
		works = append(works, w.Work)
	}
	return works
}

// Assume takes work that was in flight as finished.
func (h *History) Assume(w Work) { h.work(w.Try).isAssumed = true }
