package cli

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/output"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/salt/master"
	"github.com/slipway-project/slipway/internal/steps"
	"github.com/slipway-project/slipway/internal/ui"
)

// This file has the dry run of each language. Those of states go through state.test, which no setting turns into a real run.

func (d *driftCommand) playbooks(ctx context.Context, names []string) error {
	if err := d.config.Override("RETRY_FILES_ENABLED", "false"); err != nil {
		return err
	}
	r, books, err := d.loadPlaybooks(ctx, d.config, &d.runFlags, names)
	if err != nil {
		return err
	}
	events := &coverage{Sink: output.ToView(d.view, output.ForPart, d.Console, d.config, nil), started: map[*playbook.Play]bool{}}
	err = d.runRecorded(ctx, playbookJob{start: d.start(names), runner: r, flags: &d.runFlags, events: events, books: books})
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

func (d *driftCommand) states(ctx context.Context, args []string) error {
	inv, err := d.openInventory(ctx, d.config, &d.runFlags)
	if err != nil {
		return err
	}
	m, err := openMaster(inv, &d.salt, master.Settings{})
	if err != nil {
		return err
	}
	argv := []string{"--", "*", "state.test"}
	if names := slices.DeleteFunc(slices.Clone(args), isStatesArgument); len(names) > 0 {
		argv = append(argv, strings.Join(names, ","))
	}
	argv = append(argv, slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !isStatesArgument(arg) })...)
	return d.dryRun(ctx, inv.Hosts, args, func(journal *engine.Journal) bool { return d.testStates(ctx, m, argv, journal) })
}

// dryRun records a walk that reports whether it went well.
func (d *driftCommand) dryRun(ctx context.Context, hosts *engine.Engine, args []string, walk func(*engine.Journal) bool) error {
	return d.recorded(ctx, hosts, engine.Job{Start: d.start(args), Walk: func(journal *engine.Journal) error {
		if !walk(journal) {
			return exit{code: exitError}
		}
		return nil
	}})
}

func (d *driftCommand) testStates(ctx context.Context, m *master.Master, argv []string, journal *engine.Journal) (wentWell bool) {
	inv := master.Invocation{Program: master.Salt, Args: argv, Stdout: io.Discard, Stderr: d.Above(d.Err), Journal: journal, View: d.view}
	return m.Run(ctx, inv) == 0
}

func (d *driftCommand) plan(ctx context.Context, args []string) error {
	plan, err := d.load(args[0], d.Warn)
	if err != nil {
		return unloadable(err)
	}
	runner, m, err := d.stepsRunner(ctx, d.config, &d.stepsFlags)
	if err != nil {
		return err
	} else if err := runner.Check(plan); err != nil {
		return exit{exitUnparsable, err}
	}
	return d.dryRun(ctx, runner.Hosts, args, func(journal *engine.Journal) bool {
		dry := steps.DryRun{Unjudged: func(s *steps.Step, contact error) {
			task, host := stepTask(s, len(plan)), stepHost(s)
			d.view.Begin(task, host)
			d.view.End(task, ui.Result{Host: host, Outcome: unrunStep(contact)})
		}}
		if m != nil {
			dry.TestStates = func(argv []string) bool { return d.testStates(ctx, m, argv, journal) }
		}
		return runner.Dry(ctx, plan, dry)
	})
}

// unrunStep is the outcome of a step that has no dry run, given that of contacting its node.
func unrunStep(contact error) ui.Outcome {
	if contact == nil {
		return ui.Outcome{Status: ui.Unjudged}
	}
	outcome := ui.Outcome{Status: ui.Failed, Details: ui.Details{Message: contact.Error(), Source: diag.Context(contact)}}
	if remote.IsUnreachable(contact) {
		outcome.Status = ui.Unreachable
	}
	return outcome
}
