package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/ui"
)

func newResumeCommand(a *app) *cobra.Command {
	var options engine.ResumeOptions
	var extraVars []string
	var events, inFlight string
	command := &cobra.Command{
		Use:   "resume [RUN] [-- FLAGS]",
		Short: "Continue each host from where a run stopped",
		Long: "Continue each host from where a run stopped. No finished task runs again.\n" +
			"Without RUN, it is the latest playbook, states or step plan that was started in this folder.\n" +
			"FLAGS are added to the run's own command line. Those that choose other hosts or tasks hold for this once.",
		Example: "  slipway resume\n  slipway resume 3fa9c1 -e version=1.2 --in-flight=repeat\n" +
			"  slipway resume --from 'Look at the disk'\n  slipway resume -- --limit web1",
		Args: checked(func(command *cobra.Command, args []string) error {
			return cobra.MaximumNArgs(1)(command, args[:beforeDash(command, args)])
		}),
		RunE: func(command *cobra.Command, args []string) error {
			options.Choice = engine.Choice(inFlight)
			if !slices.Contains([]engine.Choice{"", engine.Repeat, engine.Skip}, options.Choice) {
				return usageError{fmt.Errorf("--in-flight is repeat or skip, not '%s'", inFlight)}
			}
			options.Flags = args[beforeDash(command, args):]
			for _, vars := range extraVars {
				options.Variables = append(options.Variables, "--extra-vars="+vars)
			}
			if events != "" {
				events, _ = filepath.Abs(events) // without a current folder, opening it reports that
			}
			return a.resume(command.Context(), options, args[:beforeDash(command, args)], events)
		},
	}
	flags := command.Flags()
	flags.StringArrayVarP(&extraVars, "extra-vars", "e", nil, "more variables, as name=value, YAML, JSON or @FILE")
	flags.StringVar(&inFlight, "in-flight", "", "`repeat` or skip what may or may not have been done, and is not known to be safe to repeat")
	flags.StringVar(&options.From, "from", "", "go back to this `TASK`, given by its name or as FILE:LINE, and do it and all after it again")
	flags.BoolVar(&options.Force, "force", false, "go on although the hosts may not end as after an unbroken run")
	flags.StringVar(&events, "events", "", "add what happens to this `FILE`, as JSON Lines")
	abbreviate(command, map[string]string{"f": "force"})
	return command
}

func beforeDash(command *cobra.Command, args []string) int {
	if at := command.ArgsLenAtDash(); at >= 0 {
		return at
	}
	return len(args)
}

func (a *app) resume(ctx context.Context, options engine.ResumeOptions, named []string, events string) error {
	here, _ := os.Getwd() // without one, no run was started here
	store, id, err := chooseRun(named, "no playbook, states or step plan has been run in this folder", func(run record.Summary) bool {
		return !run.IsAdHoc && run.Dir == here
	})
	if err != nil {
		return err
	}
	options.Warn, options.Tell = a.Warn, func(message string) { a.PrintError(ui.Plain, message) }
	if a.IsInteractive() {
		options.Ask = func(ctx context.Context, question string) (string, error) { return a.Ask(ctx, question, true) }
	}
	a.resumed, err = engine.Claim(store, id, options)
	if errors.Is(err, engine.ErrFinished) {
		a.Say(err.Error() + ".")
		return nil
	} else if err != nil {
		return err
	}
	defer a.resumed.Release()
	if a.args, err = a.resumed.Enter(); err != nil {
		return err
	}
	return a.runAgain(ctx, func() { a.eventsFile = cmp.Or(events, a.eventsFile) })
}
