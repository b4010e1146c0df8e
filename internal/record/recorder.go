package record

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
)

// Events wait this long, or for this many bytes, to share a write with something that cannot wait.
const (
	flushAfter = 200 * time.Millisecond
	flushBytes = 256 << 10
)

// Recorder writes one run to its record, to a stream of events, or to both. It is safe for
// concurrent use. A failure to write is one warning, and never stops the run.
type Recorder struct {
	Secrets *Secrets
	Warn    func(string)
	// Events, if set, gets a line of JSON for each event.
	Events io.Writer

	mu      sync.Mutex
	id      string
	file    *file
	pending []byte
	timer   *time.Timer
	// past is set in a resumed run.
	past             *History
	started          time.Time
	isUsed, isBroken bool
}

func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // only Linux has one
	return strings.TrimSpace(string(id))
}

// Create gives the run a record in the store. Call it before Start.
func (r *Recorder) Create(s Store) error {
	key, err := s.ensureKey()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return err
	}
	s.prune(time.Now())
	id := newID(time.Now())
	if r.file, err = createFile(s.path(id), key); err == nil {
		r.id = id
	}
	return err
}

// Continue makes the run go on in the record that Claim opened. Call it before Start.
func (r *Recorder) Continue(past *History) error {
	r.id, r.file, r.past, r.isUsed = past.ID, past.file, past, true
	return r.file.cutAt(past.goodSize)
}

// Start opens the run.
func (r *Recorder) Start(start Start) {
	start.Time, start.Boot, start.Title = time.Now(), bootID(), r.Secrets.Hide(start.Title)
	r.started = start.Time
	r.write(kindStart, start, nil)
	opening := Event{Kind: RunStarted, Time: start.Time, Run: r.id, Name: start.Title}
	if r.past != nil {
		opening.Kind = RunResumed
	}
	r.stream(opening)
}

// ID is empty unless the run has a record that holds all it did.
func (r *Recorder) ID() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.isBroken || !r.isUsed {
		return ""
	}
	return r.id
}

// Name is the ID of the run's record, even before anything has happened. It is empty if there is none.
func (r *Recorder) Name() string { return r.id }

// IsWhole reports whether the run has a record that has taken every entry so far.
func (r *Recorder) IsWhole() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.file != nil && !r.isBroken
}

// Close ends the run. A record in which nothing happened is removed.
func (r *Recorder) Close(status Status) {
	now := time.Now()
	r.stream(Event{Kind: RunFinished, Time: r.started, Seconds: seconds(now.Sub(r.started)), Run: r.id, Status: status})
	r.Flush()
	r.write(kindEnd, end{now, status}, nil)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file != nil && r.isUsed {
		r.file.Close()
	} else if r.file != nil {
		r.file.discard()
	}
	r.file = nil
}

func seconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1e6 }

// Show notes an event that took so long.
func (r *Recorder) Show(e Event, elapsed time.Duration) {
	e.Seconds = seconds(elapsed)
	e.fitToShow(r.Secrets)
	if !e.IsReplayed {
		r.stream(e)
	}
	if e.Kind == TaskEnded || e.Status.IsFailure() || e.Details != (Details{Item: e.Item}) || e.Withheld != (Details{}) {
		r.queue(kindEvent, e, nil)
	}
}

func (r *Recorder) stream(e Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.Events == nil {
		return
	}
	e.Withheld = Details{}
	if err := json.NewEncoder(r.Events).Encode(e); err != nil {
		r.Events = nil
		r.Warn(fmt.Sprintf("No more events are written: %v", err))
	}
}

// write returns once the entry, and all before it, would survive the process.
func (r *Recorder) write(k kind, fields any, blob []byte) {
	r.queue(k, fields, blob)
	r.Flush()
}

// queue lets the entry wait a moment for a write.
func (r *Recorder) queue(k kind, fields any, blob []byte) {
	entry := encodeEntry(k, fields, blob)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.isUsed = r.isUsed || k == kindEvent || k == kindIntent
	r.pending = append(r.pending, entry...)
	if len(r.pending) > flushBytes {
		r.flushLocked()
	} else if r.timer == nil {
		r.timer = time.AfterFunc(flushAfter, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.timer = nil
			r.flushLocked()
		})
	}
}

// Flush returns once every entry so far would survive the process.
func (r *Recorder) Flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.flushLocked()
}

func (r *Recorder) flushLocked() {
	if r.file != nil && !r.isBroken && len(r.pending) > 0 {
		if err := r.file.append(r.pending); err != nil {
			r.isBroken = true
			r.file.markIncomplete()
			r.Warn(fmt.Sprintf("The run goes on, but its record stops here: %v", err))
		}
	}
	r.pending = r.pending[:0]
}
