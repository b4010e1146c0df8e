package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/inventory/target"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/salt/master"
	"github.com/slipway-project/slipway/internal/steps"
)

type stepsFlags struct {
	runFlags
	salt         saltFlags
	list         bool
	from, config string
}

func newStepsCommand(a *app) *cobra.Command {
	var f stepsFlags
	command := &cobra.Command{
		Use:     "steps FILE",
		Short:   "Run a plan of steps",
		Example: "  slipway steps plan.yaml -i model --states formulas\n  slipway steps plan.yaml --list",
		Args:    checked(cobra.ExactArgs(1)),
	}
	flags := command.Flags()
	f.registerReach(flags)
	f.salt.register(flags)
	flags.BoolVar(&f.list, "list", false, "list the steps, and run nothing")
	flags.StringVar(&f.from, "from", "", "start at the step with this number or description")
	flags.StringVar(&f.config, "plan-config", "", "a YAML file that the plan's templates see as config")
	a.ansibleCommand(command, func(ctx context.Context, settings *config.Config, args []string) error {
		return a.steps(ctx, settings, &f, args[0])
	})
	a.addRecordFlags(flags)
	return command
}

func (a *app) steps(ctx context.Context, settings *config.Config, f *stepsFlags, path string) error {
	plan, err := f.load(path, a.Warn)
	if err != nil {
		return unloadable(err)
	}
	view := &stepsView{Console: a.Console, total: len(plan)}
	if plan, err = stepsFrom(plan, f.from); err != nil {
		return exit{exitBadOptions, err}
	}
	if f.list {
		view.list(plan)
		return nil
	}
	runner, m, err := a.stepsRunner(ctx, settings, f)
	if err != nil {
		return err
	}
	if err := runner.Check(plan); err != nil {
		return exit{exitUnparsable, err}
	}
	if runner.Progress = view; a.mayShowView() && a.Log == nil {
		view.live = a.newView()
		runner.Progress = &liveSteps{Console: a.Console, view: view.live, total: view.total}
	}
	job := engine.Job{Start: record.Start{Title: f.title("steps", path), Scope: scope(f.from, f.limit)}}
	job.Routes = []engine.RouteTo{runner.RouteTo}
	if m != nil {
		job.Routes = append(job.Routes, m.RouteTo)
	}
	job.Review = func(journal *engine.Journal) error {
		runner.Journal = journal
		runner.Run(ctx, plan)
		return nil
	}
	job.Walk = func(journal *engine.Journal) error {
		runner.Journal = journal
		results := runner.Run(ctx, plan)
		view.summary(results, len(plan))
		return stepsOutcome(results, view.live == nil)
	}
	return a.recorded(ctx, runner.Hosts, job)
}

func stepsOutcome(results []steps.Result, showsSource bool) error {
	if len(results) == 0 || results[len(results)-1].Status != steps.Failed {
		return nil
	}
	last, code := results[len(results)-1], exitHostsFailed
	if remote.IsUnreachable(last.Err) {
		code = exitUnreachable
	}
	var pos diag.Pos
	if showsSource {
		pos = last.Pos
	}
	return exit{code, diag.Errorf(pos, "step %d failed: %w", last.Number, last.Err).WithHint("go on from there with --from %d", last.Number)}
}

func (f *stepsFlags) load(path string, warn func(string)) ([]*steps.Step, error) {
	if f.config == "" {
		return steps.Load(path, nil, warn)
	}
	given, err := steps.LoadConfig(f.config)
	if err != nil {
		return nil, err
	}
	return steps.Load(path, given, warn)
}

func stepsFrom(plan []*steps.Step, from string) ([]*steps.Step, error) {
	if from == "" {
		return plan, nil
	}
	var found, descriptions []string
	for _, s := range plan {
		if descriptions = append(descriptions, s.Description); strconv.Itoa(s.Number) == from || s.Description == from {
			found = append(found, strconv.Itoa(s.Number))
		}
	}
	if len(found) == 0 {
		return nil, diag.Errorf(diag.Pos{}, "the plan has no step '%s'", from).WithHint("--list shows their numbers").Suggesting(from, descriptions)
	} else if len(found) > 1 {
		return nil, diag.Errorf(diag.Pos{}, "'%s' describes the steps %s", from, strings.Join(found, ", ")).WithHint("give the number")
	}
	return plan[slices.IndexFunc(plan, func(s *steps.Step) bool { return strconv.Itoa(s.Number) == found[0] }):], nil
}

// stepsRunner also returns the master that answers for Salt, if there is one.
func (a *app) stepsRunner(ctx context.Context, settings *config.Config, f *stepsFlags) (*steps.Runner, *master.Master, error) {
	inv, err := a.openInventory(ctx, settings, &f.runFlags)
	if err != nil {
		return nil, nil, err
	}
	nodes, err := inv.Select([]string{inventory.All})
	if err != nil {
		return nil, nil, err
	}
	runner := &steps.Runner{Nodes: nodes, Hosts: inv.Hosts, RouteTo: inv.RouteTo}
	if len(f.salt.states) == 0 {
		hasMaster, _ := target.Parse("I@salt:master", nil) // it is well formed
		masters, err := inv.Pick(hasMaster)
		if len(masters) == 1 {
			runner.SaltMaster = masters[0]
		}
		return runner, nil, err
	}
	m, err := openMaster(inv, &f.salt, master.Settings{})
	runner.Salt = func(ctx context.Context, node string, argv []string, stdout, stderr io.Writer) int {
		return m.Run(ctx, master.Invocation{Program: argv[0], Args: argv[1:], Host: node, Restricted: true, Stdout: stdout, Stderr: stderr})
	}
	return runner, m, err
}

func firstLine(text string) string {
	const width = 100
	line, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if rest != "" || len([]rune(line)) > width {
		return fmt.Sprintf("%.*s...", width, line)
	}
	return line
}
