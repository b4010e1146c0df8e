package engine

import (
	"context"
	"crypto/rand"
	"io"
	"os"

	"github.com/slipway-project/slipway/internal/record"
)

// Job is a run of one language.
type Job struct {
	// Start describes the run. Run fills in its folder.
	Start record.Start
	// Walk goes through the files. Its error is what the command ends with.
	Walk func(*Journal) error
	// Review goes through them as Walk does, from a fresh start and with no output. Only a resumed run calls it.
	Review func(*Journal) error
	// ListsHosts is set for a language whose files can see which hosts have failed.
	ListsHosts bool
	// FailsQuietly is set for a command whose Walk may return no error although a step has failed.
	FailsQuietly bool
	// Routes give the passwords of the hosts whose steps have no Route.
	Routes []RouteTo
}

// Recording says what is to be kept of a run.
type Recording struct {
	// IsWanted asks for a record. A Resumption goes on in the one that it has opened.
	IsWanted bool
	// KeepsUndo has the hosts keep what a recorded run replaces.
	KeepsUndo  bool
	Resumption *Resumption
	// Events, if set, gets a line of JSON for each event.
	Events  io.Writer
	Secrets *record.Secrets
	// Warn hears of trouble with the record, which never stops a run.
	Warn func(string)
}

// Ending is how a run ended.
type Ending struct {
	Status record.Status
	// ResumableID is set if the run has work left, and a record to go on from.
	ResumableID string
}

// Run carries out a job, and records it.
func (e *Engine) Run(ctx context.Context, recording Recording, job Job) (Ending, error) {
	start := job.Start
	start.Dir, _ = os.Getwd() // without one, resuming says that the folder is gone
	recorder := &record.Recorder{Secrets: recording.Secrets, Warn: recording.Warn, Events: recording.Events}
	store, storeErr := record.UserStore()
	journal, isPartial := newJournal(recorder, nil, nil), false
	switch r := recording.Resumption; {
	case r != nil:
		if err := r.settle(ctx, e, job, recorder); err != nil {
			return Ending{}, err
		}
		journal.past = r.past
		start, isPartial = r.nextStart(start)
		start.UndoKey = r.past.Starts[0].UndoKey
	case recording.IsWanted:
		if createRecord(recorder, store, storeErr, start); recording.KeepsUndo && recorder.IsWhole() {
			start.UndoKey = rand.Text()
		}
	case recording.Events == nil && e.options.Plan == nil && e.options.Screen == nil:
		journal = nil
	}
	if journal != nil {
		journal.plan, journal.undo = e.options.Plan, undoOf(start)
	}
	if id := recorder.Name(); id != "" {
		defer e.feed.Serve(store.FeedPath(id))()
	}
	recorder.Start(start)
	e.recorder.Store(recorder)
	// Both before and after, in case this process is killed, and in case the record breaks on the way.
	markIfUnrecorded := func() {
		if storeErr == nil && !start.IsAdHoc && !recorder.IsWhole() {
			store.MarkUnrecorded(start.Dir)
		}
	}
	markIfUnrecorded()
	err := job.Walk(journal)
	markIfUnrecorded()

	ending := Ending{Status: record.OK}
	switch {
	case ctx.Err() != nil:
		ending.Status = record.Interrupted
	case err != nil || (job.FailsQuietly && journal != nil && journal.hasFailures):
		ending.Status = record.Failed
	case isPartial:
		ending.Status = record.Partial
	}
	recorder.Close(ending.Status)
	if ending.Status != record.OK && !start.IsAdHoc && start.Obstacle == "" {
		ending.ResumableID = recorder.ID()
	}
	return ending, err
}

func createRecord(recorder *record.Recorder, store record.Store, err error, start record.Start) {
	if err == nil {
		err = recorder.Create(store)
	}
	if err != nil {
		recorder.Warn("This run is not recorded: " + err.Error())
	} else if !start.IsAdHoc {
		store.PrepareMark(start.Dir)
	}
}
