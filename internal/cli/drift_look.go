package cli

import (
	"context"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/steps"
	"github.com/slipway-project/slipway/internal/ui"
)

// This file has the dry runs of states and of steps. Those of states go through state.test, which no setting turns into a real run.

func (d *driftCommand) states(ctx context.Context, args []string) error {
	return d.callStates(ctx, "state.test", args)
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
	return d.dryRun(ctx, runner.Hosts, func(journal *engine.Journal) bool {
		dry := steps.DryRun{Unjudged: func(s *steps.Step, contact error) {
			task, host := stepTask(s, len(plan)), stepHost(s)
			d.view.Begin(task, host)
			d.view.End(task, ui.Result{Host: host, Outcome: unrunStep(contact)})
		}}
		if m != nil {
			dry.TestStates = func(argv []string) bool { return d.runStates(ctx, m, argv, journal) }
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
