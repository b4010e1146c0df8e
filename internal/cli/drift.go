package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/ui"
)

// driftCommand is a dry run that ends with a verdict on each host.
type driftCommand struct {
	subject
	strict bool
}

func newDriftCommand(a *app) *cobra.Command {
	d := &driftCommand{subject: subject{app: a}}
	command := &cobra.Command{
		Use:   "drift" + subjectUsage,
		Short: "Find the hosts that a run would change; exit 2 if there are any",
		Long: "Run playbooks, a step plan or states in check mode, and sum up each host.\n" +
			"With --states and no SLS, the top file chooses the states.\n\n" +
			"Exit codes: 0 nothing would change; 2 something would; 1 a task failed, or an error;\n" +
			"4 a host was unreachable, or a file could not be loaded; 5 a bad command line;\n" +
			"3 nothing could be judged or, with --strict, something could not.",
		Example: "  slipway drift -i hosts.ini site.yml --diff\n" +
			"  slipway drift -i model --states formulas --limit 'I@etcd:server' etcd.server\n" +
			"  slipway drift -i model --states formulas plan.yaml",
		Annotations: map[string]string{reservesExitTwo: ""},
	}
	flags := command.Flags()
	d.registerSubject(flags)
	flags.Lookup("diff").Usage = "show how each task would change its host"
	flags.BoolVar(&d.strict, "strict", false, "exit 3 if check mode cannot judge a task")
	a.ansibleCommand(command, d.run)
	a.addRecordFlags(flags)
	return command
}

func (d *driftCommand) run(ctx context.Context, settings *config.Config, args []string) error {
	language, err := d.language(args)
	if err != nil {
		return err
	}
	look := map[string]func(context.Context, []string) error{inPlaybooks: d.playbooks, inSteps: d.plan, inStates: d.states}[language]
	d.start = record.Start{Title: d.titleOf("drift", args), IsAdHoc: true, Obstacle: "it only looked for drift"}
	d.config, d.check, d.view, d.keepsNoUndo = settings, true, d.newView(), true
	isVerbose := settings.Int("DEFAULT_VERBOSITY") > 0
	d.view.HideOK, d.view.HideSkipped, d.view.Adjust = !isVerbose, !isVerbose, d.adjust
	err = look(ctx, args)
	if chosen, hasCode := errors.AsType[exit](err); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil && (!hasCode || chosen.err != nil) {
		return err
	}
	return d.conclude(err != nil)
}

// adjust keeps secrets, and what hosts hold, out of the output, which is often mailed, unless it is asked for.
func (d *driftCommand) adjust(r *ui.Result) {
	for _, text := range []*string{&r.Label, &r.Message, &r.Command, &r.Stdout, &r.Stderr} {
		*text = d.secrets.Hide(*text)
	}
	switch r.Status {
	case ui.Failed, ui.Unreachable:
	case ui.Ignored, ui.Rescued: // it failed, so it has not said what it would do
		r.Status, r.Details, r.IsSaid = ui.Unjudged, ui.Details{}, false
	case ui.Changed, ui.WouldChange:
		if !d.config.Bool("DIFF_ALWAYS") {
			r.Details = ui.Details{}
		}
	default:
		r.Details, r.IsSaid = ui.Details{}, false
	}
}
