package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/steps"
	"github.com/slipway-project/slipway/internal/ui"
)

// driftCommand is a dry run that ends with a verdict on each host.
type driftCommand struct {
	*app
	stepsFlags
	strict bool

	config *config.Config
	view   *ui.View
	// isCutShort is set if a failure kept even the other hosts from some of their tasks.
	isCutShort bool
}

func newDriftCommand(a *app) *cobra.Command {
	d := &driftCommand{app: a}
	command := &cobra.Command{
		Use:   "drift (PLAYBOOK... | PLAN | --states DIR [SLS...] [KEY=VALUE...])",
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
	d.registerReach(flags)
	d.salt.register(flags)
	flags.StringArrayVarP(&d.onlyTags, "tags", "t", nil, "of a playbook, check only what has one of these tags")
	flags.StringArrayVar(&d.skipTags, "skip-tags", nil, "of a playbook, leave out what has one of these tags")
	flags.StringVar(&d.stepsFlags.config, "plan-config", "", "a YAML file that a plan's templates see as config")
	flags.BoolVar(&d.strict, "strict", false, "exit 3 if check mode cannot judge a task")
	flags.BoolP("diff", "D", false, "show how each task would change its host")
	flags.StringP("module-path", "M", "", "folders that hold the project's own modules")
	bind(flags, "diff", "DIFF_ALWAYS")
	bind(flags, "module-path", "DEFAULT_MODULE_PATH")
	a.ansibleCommand(command, d.run)
	a.addRecordFlags(flags)
	return command
}

func (d *driftCommand) run(ctx context.Context, settings *config.Config, args []string) error {
	isFile := func(name string) bool {
		return slices.Contains([]string{".yml", ".yaml", ".json"}, filepath.Ext(name)) || (d.salt.states == nil && !isStatesArgument(name))
	}
	files, look := slices.DeleteFunc(slices.Clone(args), func(name string) bool { return isStatesArgument(name) || !isFile(name) }), d.states
	switch hasPlan := slices.ContainsFunc(files, steps.IsPlan); {
	case len(files) == 0 && d.salt.states == nil:
		return usageError{errors.New("give playbooks, a step plan, or --states")}
	case len(files) > 0 && len(files) < len(args), hasPlan && len(files) > 1:
		return usageError{errors.New("give either playbooks, one step plan, or the names of states")}
	case !hasPlan && len(files) > 0 && d.salt.states == nil && d.salt.pillar == nil:
		look = d.playbooks
	case !hasPlan && len(files) > 0:
		if _, err := os.Stat(files[0]); err != nil {
			return err
		}
		return usageError{errors.New("--states and --pillar are not for playbooks")}
	case d.onlyTags != nil || d.skipTags != nil:
		return usageError{errors.New("--tags and --skip-tags are only for playbooks")}
	case hasPlan:
		look = d.plan
	}
	d.config, d.check, d.view = settings, true, d.newView()
	isVerbose := settings.Int("DEFAULT_VERBOSITY") > 0
	d.view.HideOK, d.view.HideSkipped, d.view.Adjust = !isVerbose, !isVerbose, d.adjust
	err := look(ctx, args)
	if chosen, hasCode := errors.AsType[exit](err); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil && (!hasCode || chosen.err != nil) {
		return err
	}
	return d.conclude(err != nil)
}

var keywordArgument = regexp.MustCompile(`^\w+=`)

func isStatesArgument(arg string) bool { return keywordArgument.MatchString(arg) }

// start describes the run for its record.
func (d *driftCommand) start(args []string) record.Start {
	flags := d.runFlags
	flags.check = false
	return record.Start{
		Title:   flags.title("drift", slices.DeleteFunc(slices.Clone(args), isStatesArgument)...),
		IsAdHoc: true, Obstacle: "it only looked for drift",
	}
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
