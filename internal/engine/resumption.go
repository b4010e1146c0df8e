package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/record"
)

// Choice is what the user says about work that is in doubt.
type Choice string

// The choices. With none, a terminal is asked, and otherwise nothing is run.
const (
	Repeat Choice = "repeat"
	Skip   Choice = "skip"
)

// ResumeOptions are what the user asks of a resumed run.
type ResumeOptions struct {
	// Force goes on although the hosts may not end as after an unbroken run.
	Force  bool
	Choice Choice
	// From names a finished task to go back to.
	From string
	// Variables are flags that are added to the run for good. So are Flags, unless they choose other hosts or tasks.
	Variables, Flags []string
	// Tell and Warn show a message. Ask is nil if there is no terminal to ask on.
	Tell, Warn func(message string)
	Ask        func(ctx context.Context, question string) (string, error)
}

// Resumption is a stopped run that this process has claimed.
type Resumption struct {
	ResumeOptions
	store record.Store
	past  *past
	// last is how the run was last started.
	last record.Start
}

// ErrFinished is what Claim returns for a run that has nothing left to do.
var ErrFinished = errors.New("has finished; there is nothing to resume")

// Claim opens a run in order to resume it. No one else can until Release.
func Claim(store record.Store, id string, options ResumeOptions) (*Resumption, error) {
	history, err := store.Claim(id)
	if err != nil {
		return nil, err
	}
	last := history.Starts[len(history.Starts)-1]
	if history.Status == record.OK && options.From == "" {
		err = fmt.Errorf("The run %s (%s) %w", id, last.Title, ErrFinished)
	} else if last.Obstacle != "" {
		err = fmt.Errorf("the run %s cannot be resumed: %s", id, last.Obstacle)
	}
	if err != nil {
		history.Release()
		return nil, err
	}
	return &Resumption{ResumeOptions: options, store: store, past: newPast(history), last: last}, nil
}

// Release closes the record.
func (r *Resumption) Release() { r.past.Release() }

// Rules returns those that the run was last started with, if the record says.
func (r *Resumption) Rules() string { return r.last.Rules }

// Enter restores the run's folder, and its settings unless the environment has others now.
// It returns the command line to run again.
func (r *Resumption) Enter() (args []string, err error) {
	return withFlags(r.last.Args, slices.Concat(r.Flags, r.Variables)), r.last.Enter()
}

// withFlags puts flags before a -- of the run's own.
func withFlags(args, flags []string) []string {
	at := slices.Index(append(slices.Clone(args), "--"), "--")
	return slices.Insert(slices.Clone(args), at, flags...)
}

// nextStart returns what the record is to say of this start. If it chooses other hosts or tasks than the
// run does, that holds for this once, and the run stays open.
func (r *Resumption) nextStart(start record.Start) (next record.Start, isPartial bool) {
	isScopeKnown := r.past.Version > 1 || len(r.Flags) > 0
	if start.Scope == r.last.Scope || !isScopeKnown {
		return start, false
	}
	next = r.last
	next.Args = withFlags(next.Args, r.Variables)
	return next, true
}

// settle checks the record against the files and the hosts, and settles with the user all that is in doubt.
func (r *Resumption) settle(ctx context.Context, e *Engine, job Job, recorder *record.Recorder) error {
	if job.Start.IsAdHoc && !r.last.IsAdHoc {
		return diag.Errorf(diag.Pos{}, "a real run cannot go on as a dry run, and nothing was run").
			WithHint("start a dry run of its own; that leaves this run as it is")
	}
	r.Tell(fmt.Sprintf("Resuming %s (%s)", r.past.ID, r.past.Title))
	first, second, err := r.review(ctx, job)
	if err != nil {
		return err
	}
	retractions, err := r.rewind(first)
	if err != nil {
		return err
	}
	if err := r.findLaterRuns(first); err != nil {
		return err
	}
	collected := r.collect(ctx, e, first, job.Routes)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	retractions = append(retractions, r.past.retractCleanups()...)
	doubts := append(r.doubtsInFlight(first), r.doubtsOfMovedTasks(second)...)
	if err := r.decide(ctx, first.conclude(), doubts, recorder.Secrets); err != nil {
		return err
	}

	if err := recorder.Continue(r.past.History); err != nil {
		return fmt.Errorf("cannot go on with the record: %w", err)
	}
	var discarding sync.WaitGroup
	defer discarding.Wait()
	for locker, route := range collected {
		recorder.Collect(locker.Locker, locker.Outcomes)
		discarding.Go(func() { e.discard(ctx, route, []string{locker.Path}) })
	}
	for _, retraction := range retractions {
		recorder.Retract(retraction)
	}
	for _, pin := range r.past.Pins {
		recorder.Pin(pin)
	}
	e.noteLeftovers(r.past)
	return nil
}

// review walks the files without effects. second is nil unless a host that has failed could be missed by the others.
func (r *Resumption) review(ctx context.Context, job Job) (first, second *review, err error) {
	walk := func(current *review) error {
		if err := job.Review(newJournal(nil, current, r.past)); err != nil {
			return err
		}
		return ctx.Err()
	}
	first = newReview(r.past, nil)
	if err := walk(first); err != nil || !job.ListsHosts || !first.hasLostSome() {
		return first, nil, err
	}
	second = newReview(r.past, first)
	if err := walk(second); err != nil {
		return nil, nil, err
	}
	second.findDiverted()
	return first, second, nil
}

func (r *Resumption) rewind(first *review) ([]record.Retraction, error) {
	if r.From != "" {
		tasks, err := first.tasksFrom(r.From)
		return r.past.rewind(tasks, true), err
	}
	probes := first.staleProbes()
	for _, at := range probes {
		r.past.readAgain[at] = true
	}
	return r.past.rewind(probes, false), nil
}

// findLaterRuns objects if the hosts may have been changed since, by a run that this record knows nothing of.
func (r *Resumption) findLaterRuns(first *review) error {
	runs, err := r.store.List()
	for _, run := range runs {
		if !run.IsAdHoc && run.Title == r.last.Title && run.Dir == r.last.Dir && run.Time.After(r.last.Time) {
			first.add(unsafe(diag.Pos{}, "the same command has been run since, as %s", run.ID), "")
			break
		}
	}
	if at := r.store.LastUnrecorded(r.last.Dir); at.After(r.last.Time) && r.past.Gap == "" {
		const text = "a run in this folder at %s was not recorded, and may have done what this one has left"
		first.add(unsafe(diag.Pos{}, text, at.Format("2006-01-02 15:04:05")), "")
	}
	return err
}
