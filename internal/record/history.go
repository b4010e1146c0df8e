package record

import (
	"errors"
	"fmt"
	"os"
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

	Past

	file     *file
	goodSize int64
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
	h := &History{file: f, Past: newPast(f.version)}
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
		if err := f.lock(); err != nil {
			return err
		}
		if err := f.readHeader(key); err != nil {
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
		h.Results = shown.with(h.InFlight(), h.Status == Running)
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
		if err != nil {
			return err
		}
		for _, e := range entries {
			if err := h.learn(e, shown); err != nil {
				return err
			}
		}
		h.goodSize = next
	}
	return nil
}

func (h *History) learn(e entry, shown *results) error {
	if shown != nil {
		e.blob = []byte{} // results are needed only to resume, and hold secrets
	}
	switch {
	case e.kind == kindStart:
		if shown != nil {
			shown.resume()
		}
		return take(e, func(start Start) {
			h.Starts = append(h.Starts, start)
			h.resume()
		})
	case e.kind == kindEvent && shown != nil:
		return take(e, func(event Event) {
			if h.Version == 1 {
				event.withholdAsVersion1()
			}
			shown.add(event)
		})
	}
	return h.Past.learn(e)
}

// Reveal adds to the results what the run did not print, such as the output of tasks that succeeded.
func (h *History) Reveal() {
	for _, result := range h.Results {
		result.Reveal()
		for i := range result.Items {
			result.Items[i].Reveal()
		}
	}
}
