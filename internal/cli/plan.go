package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/planfile"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/steps"
	"github.com/slipway-project/slipway/internal/ui"
)

// planCommand runs the real tasks in a shadow of each host, and shows their net effect.
type planCommand struct {
	subject
	strict, asJSON bool
	output         string
	megabytes      int64

	basis     planfile.Basis
	variables map[string]string
	forecasts []*engine.Forecast
	// lost is set if some host has no forecast, or only part of one.
	lost error
}

func newPlanCommand(a *app) *cobra.Command {
	p := &planCommand{subject: subject{app: a}}
	command := &cobra.Command{
		Use:   "plan" + subjectUsage,
		Short: "Show what a run would change, by running it in a throw-away shadow of each host",
		Long: "Run playbooks, a step plan or states in a throw-away shadow of each host, and show the net effect.\n" +
			"Nothing is changed. A task that needs what a shadow lacks is named as unknown. It needs root on each host.\n\n" +
			"Exit codes: 0 nothing would change; 2 something would; 1 a task failed, or an error;\n" +
			"4 a host was unreachable, or a file could not be loaded; 5 a bad command line;\n" +
			"3 nothing could be judged or, with --strict, something is unknown.",
		Example: "  slipway plan -i hosts.ini site.yml\n  slipway plan -i hosts.ini site.yml -o site.plan\n" +
			"  slipway plan -i model --states formulas etcd.server --json",
		Annotations: map[string]string{reservesExitTwo: ""},
	}
	flags := command.Flags()
	p.registerSubject(flags)
	flags.Lookup("diff").Usage = "also show the diffs of files that not everyone on the host may read"
	flags.BoolVar(&p.strict, "strict", false, "exit 3 if a task is unknown")
	flags.BoolVar(&p.asJSON, "json", false, "print the plan as JSON")
	flags.StringVarP(&p.output, "output", "o", "", "keep the plan in this `FILE`, for 'slipway apply'")
	flags.Int64Var(&p.megabytes, "shadow-size", 0, "how many `MiB` of memory a shadow may fill (default: a quarter of what is free, up to 4096)")
	a.ansibleCommand(command, func(ctx context.Context, settings *config.Config, args []string) error {
		return p.run(ctx, settings, flags, args)
	})
	a.addRecordFlags(flags)
	return command
}

func (p *planCommand) run(ctx context.Context, settings *config.Config, flags *pflag.FlagSet, args []string) error {
	language, err := p.language(args)
	if err != nil {
		return err
	} else if p.megabytes < 0 || p.megabytes > 1<<30 {
		return usageError{fmt.Errorf("--shadow-size cannot be %d MiB", p.megabytes)}
	}
	if p.output != "" {
		if err := planfile.CheckPlace(p.output); err != nil {
			return exit{exitBadOptions, fmt.Errorf("--output: %w", err)}
		}
	}
	out := p.Out
	if p.asJSON {
		p.Out = p.Err // failures are shown there
	}
	p.prepare(ctx, settings, args)
	err = map[string]func(context.Context, []string) error{inPlaybooks: p.playbooks, inSteps: p.planSteps, inStates: p.states}[language](ctx, args)
	if chosen, hasCode := errors.AsType[exit](err); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil && (!hasCode || chosen.err != nil) {
		return err
	}
	p.view.Settle()
	code := p.exitCode(err != nil)
	if p.asJSON {
		err = p.printJSON(out, code)
	} else {
		p.show()
		err = nil
	}
	if p.output != "" && (code == exitError || code == exitUnreachable) {
		p.PrintError(ui.Plain, p.output+" is not written, since the plan is not whole.")
	} else if p.output != "" && err == nil {
		err = p.save(language, flags, args)
	}
	if err != nil {
		return err
	} else if code == 0 {
		return nil
	}
	return exit{code, p.lost}
}

func (p *planCommand) prepare(ctx context.Context, settings *config.Config, args []string) {
	p.plan = &engine.Plan{Size: p.megabytes << 20, NotesReads: p.output != ""}
	p.planHooks = &project.PlanHooks{Variable: p.basis.NoteVariable, File: func(path string) error {
		if p.output != "" {
			p.basis.NoteFile(path)
		}
		return p.plan.CheckFile(path)
	}}
	if p.output != "" {
		p.onReach = p.noteInventory
	}
	p.config, p.view, p.keepsNoUndo = settings, p.newView(), true
	p.start = record.Start{Title: p.titleOf("plan", args), IsAdHoc: true, Obstacle: "it was only a plan"}
	isVerbose := settings.Int("DEFAULT_VERBOSITY") > 0
	p.view.HideOK, p.view.HideSkipped = !isVerbose, !isVerbose
	p.view.Adjust = func(r *ui.Result) { p.adjust(r, isVerbose) }
	p.afterWalk = func(hosts *engine.Engine, journal *engine.Journal) {
		if ctx.Err() == nil {
			p.forecasts, p.lost = hosts.Foresee(ctx, &p.secrets, settings.Bool("DIFF_ALWAYS"))
			journal.ShowForecasts(p.forecasts)
		}
	}
}

// adjust leaves only the failures among the tasks, since the net effect comes at the end.
func (p *planCommand) adjust(r *ui.Result, isVerbose bool) {
	for _, text := range []*string{&r.Label, &r.Message, &r.Command, &r.Stdout, &r.Stderr} {
		*text = p.secrets.Hide(*text)
	}
	switch {
	case r.Status == ui.Failed || r.Status == ui.Unreachable:
	case r.Status == ui.Skipped:
		r.Outcome, r.IsSaid = ui.Outcome{Status: ui.Skipped}, false
	case r.Status == ui.Changed && isVerbose:
		r.Outcome, r.IsSaid = ui.Outcome{Status: ui.WouldChange, Label: r.Label}, false
	default:
		r.Outcome, r.IsSaid = ui.Outcome{Status: ui.OK}, false
	}
}

func (p *planCommand) states(ctx context.Context, args []string) error {
	return p.callStates(ctx, "state.apply", args)
}

func (p *planCommand) planSteps(ctx context.Context, args []string) error {
	all, err := p.load(args[0], p.Warn)
	if err != nil {
		return unloadable(err)
	}
	runner, _, err := p.stepsRunner(ctx, p.config, &p.stepsFlags)
	if err != nil {
		return err
	} else if err := runner.Check(all); err != nil {
		return exit{exitUnparsable, err}
	}
	// A result is shown only once the plan has judged it.
	shown := &liveSteps{Console: p.Console, view: p.view, total: len(all), isQuiet: true}
	runner.Progress = unended{shown}
	return p.dryRun(ctx, runner.Hosts, func(journal *engine.Journal) bool {
		runner.Journal = journal
		for _, step := range all {
			result := runner.Run(ctx, []*steps.Step{step})[0]
			if result.Tries > 0 {
				shown.Ended(result)
			}
			if result.Status == steps.Failed {
				return false
			}
		}
		return true
	})
}

type unended struct{ *liveSteps }

func (unended) Ended(steps.Result) {}

func (p *planCommand) exitCode(hasFailed bool) int {
	all := ui.Tally{}
	for _, tally := range p.view.Tallies() {
		for status, count := range tally {
			all[status] += count
		}
	}
	hasEffects := slices.ContainsFunc(p.forecasts, func(f *engine.Forecast) bool { return len(f.Effects)+len(f.Packaged) > 0 })
	hasUnknown := slices.ContainsFunc(p.forecasts, func(f *engine.Forecast) bool { return len(f.Unknown) > 0 })
	switch {
	case all[ui.Unreachable] > 0:
		return exitUnreachable
	case all[ui.Failed] > 0 || hasFailed || p.lost != nil:
		return exitError
	case hasEffects:
		return exitDiffers
	case all[ui.OK]+all[ui.WouldChange] == 0, p.strict && hasUnknown:
		return exitUnjudged
	}
	return 0
}

func (p *planCommand) printJSON(out io.Writer, code int) error {
	stopped := []string{}
	for host, tally := range p.view.Tallies() {
		if tally[ui.Failed]+tally[ui.Unreachable] > 0 {
			stopped = append(stopped, host)
		}
	}
	slices.Sort(stopped)
	encoded, err := json.MarshalIndent(map[string]any{
		"version": 1, "exit_code": code, "hosts": append([]*engine.Forecast{}, p.forecasts...), "failed_hosts": stopped,
	}, "", "  ")
	if err == nil {
		_, err = io.WriteString(out, diag.Printable(string(encoded))+"\n")
	}
	return err
}
