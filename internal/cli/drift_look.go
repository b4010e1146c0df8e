package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/output"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/salt/master"
	"github.com/slipway-project/slipway/internal/steps"
	"github.com/slipway-project/slipway/internal/ui"
)

// This file has the dry run of each language. Those of states go through state.test, which no setting turns into a real run.

func (d *drift) playbooks(ctx context.Context, names []string) error {
	if err := d.config.Override("RETRY_FILES_ENABLED", "false"); err != nil {
		return err
	}
	r, books, err := d.loadPlaybooks(ctx, d.config, &d.runFlags, names)
	if err != nil {
		return err
	}
	events := &coverage{Sink: output.ToView(d.view, output.ForPart, d.Console, d.config, nil), started: map[*playbook.Play]bool{}}
	err = d.runRecorded(ctx, d.start(names), r, &d.runFlags, events, books, nil)
	d.isCutShort = events.isStopped || slices.ContainsFunc(books, func(book *playbook.Playbook) bool {
		return slices.ContainsFunc(book.Plays, func(play *playbook.Play) bool { return !events.started[play] })
	})
	return err
}

// coverage notes how far a playbook gets.
type coverage struct {
	event.Sink
	started   map[*playbook.Play]bool
	isStopped bool
}

func (c *coverage) Emit(e event.Event) {
	switch e := e.(type) {
	case event.PlayStarted:
		c.started[e.Play] = true
	case event.NoHostsLeft:
		c.isStopped = true
	}
	c.Sink.Emit(e)
}

func (d *drift) states(ctx context.Context, args []string) error {
	r, err := d.newRunner(ctx, d.config, &d.runFlags)
	if err != nil {
		return err
	}
	m, err := d.openMaster(ctx, r, &d.runFlags, &d.salt)
	if err != nil {
		return err
	}
	argv := []string{"--", "*", "state.test"}
	if names := slices.DeleteFunc(slices.Clone(args), isStatesArgument); len(names) > 0 {
		argv = append(argv, strings.Join(names, ","))
	}
	argv = append(argv, slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !isStatesArgument(arg) })...)
	return d.recorded(ctx, d.start(args), nil, func(journal *record.Journal) error { return d.testStates(ctx, m, argv, journal) })
}

func (d *drift) testStates(ctx context.Context, m *master.Master, argv []string, journal *record.Journal) error {
	inv := master.Invocation{Program: master.Salt, Args: argv, Stdout: io.Discard, Stderr: d.Above(d.Err), Journal: journal, View: d.view}
	if m.Run(ctx, inv) != 0 {
		return exit{code: exitError}
	}
	return nil
}

func (d *drift) plan(ctx context.Context, args []string) error {
	plan, err := d.load(args[0], d.Warn)
	if err != nil {
		return unloadable(err)
	}
	r, err := d.newRunner(ctx, d.config, &d.runFlags)
	if err != nil {
		return err
	}
	runner, m, err := d.stepsRunner(ctx, r, &d.stepsFlags)
	if err != nil {
		return err
	} else if err := runner.Check(plan); err != nil {
		return exit{exitUnparsable, err}
	}
	return d.recorded(ctx, d.start(args), nil, func(journal *record.Journal) (failure error) {
		contacts := map[string]error{}
		for _, s := range plan {
			switch {
			case s.Kind == "" || ctx.Err() != nil:
			case s.Kind == steps.Do && s.Enforces && m != nil:
				for _, argv := range s.TestCalls() {
					if err := d.testStates(ctx, m, argv, journal); err != nil {
						failure = err
					}
				}
			default:
				task, host := stepTask(s, len(plan)), stepHost(s)
				d.view.Begin(task, host)
				if _, isKnown := contacts[host]; !isKnown && s.Node != "" {
					contacts[host] = runner.Contact(ctx, host)
				}
				if d.view.End(task, ui.Result{Host: host, Outcome: unrunStep(contacts[host])}); contacts[host] != nil {
					failure = exit{code: exitError}
				}
			}
		}
		return failure
	})
}

// unrunStep is the outcome of a step that has no dry run, given that of contacting its node.
func unrunStep(contact error) ui.Outcome {
	if contact == nil {
		return ui.Outcome{Status: ui.Unjudged}
	}
	outcome := ui.Outcome{Status: ui.Failed, Details: ui.Details{Message: contact.Error(), Source: diag.Context(contact)}}
	if _, isLost := errors.AsType[*remote.UnreachableError](contact); isLost {
		outcome.Status = ui.Unreachable
	}
	return outcome
}
