package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/output"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/run"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/value"
)

// playbookJob is a run of playbooks that is to be recorded.
type playbookJob struct {
	start  record.Start
	runner *run.Runner
	flags  *runFlags
	events event.Sink
	books  []*playbook.Playbook
	// printed is what the command prints without -v.
	printed output.Printed
	// load gives the likes of runner and books again, for a review.
	load func() (*run.Runner, []*playbook.Playbook, error)
}

// runRecorded is runBooks with a record.
func (a *app) runRecorded(ctx context.Context, p playbookJob) error {
	r := p.runner
	job := engine.Job{Start: p.start, ListsHosts: true}
	job.Start.Scope = p.scope()
	if r.Step {
		job.Start.Obstacle = "the answers to --step are not recorded"
	}
	if r.Config.Int("DEFAULT_VERBOSITY") > 0 {
		p.printed = output.PrintsAll
	}
	job.Review = func(journal *engine.Journal) error { return a.reviewBooks(ctx, p, journal) }
	job.Walk = func(journal *engine.Journal) error {
		events := p.events
		if journal != nil {
			events = output.WithRecord(events, journal, p.printed, !r.Config.Bool("DISPLAY_OK_HOSTS"))
		}
		r.Journal = journal
		return a.runBooks(ctx, r, p.flags, events, p.books)
	}
	if err := a.startEngine(p.flags); err != nil {
		return err
	}
	return a.recorded(ctx, p.flags.hosts, job)
}

func (p playbookJob) scope() string {
	r := p.runner
	choices := []string{p.flags.limit, strings.Join(r.OnlyTags, ","), strings.Join(r.SkipTags, ","), r.StartAtTask, "", ""}
	if choices[1] == "all" {
		choices[1] = ""
	}
	if r.Slice != (run.Slice{}) {
		choices[4] = fmt.Sprint(r.Slice)
	}
	if r.Step {
		choices[5] = "step"
	}
	return scope(choices...)
}

func (a *app) reviewBooks(ctx context.Context, p playbookJob, journal *engine.Journal) error {
	r, books, err := p.load()
	if err != nil {
		return err
	}
	if r.Reach, err = a.reach(ctx, r.Project, p.flags); err != nil {
		return err
	}
	if p.runner.Answers == nil {
		p.runner.Answers = map[string]value.Value{}
	}
	r.Options, r.Journal, r.Events = p.runner.Options, journal, silence{}
	r.Step = false
	for _, book := range books {
		if err := r.Preflight(book); err != nil {
			return exit{exitUnparsable, err}
		}
	}
	for _, book := range books {
		if err := r.Playbook(ctx, book); errors.As(err, &run.LoadError{}) {
			return unloadable(err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

type silence struct{}

func (silence) Emit(event.Event) {}
