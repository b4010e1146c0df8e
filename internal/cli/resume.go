package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/ui"
)

// The answers about work in flight.
const (
	repeatInFlight = "repeat"
	skipInFlight   = "skip"
)

// resumption is a run that is being resumed.
type resumption struct {
	*ui.Console
	past     *record.History
	force    bool
	inFlight string
	// successor is a later run of the same command, if there is one.
	successor string
}

func newResumeCommand(a *app) *cobra.Command {
	r := &resumption{Console: a.Console}
	var extraVars []string
	var events string
	command := &cobra.Command{
		Use:   "resume [RUN] [-- FLAGS]",
		Short: "Continue each host from where a run stopped",
		Long: "Continue each host from where a run stopped. No finished task runs again.\n" +
			"Without RUN, it is the latest playbook, states or plan that was started in this folder.\n" +
			"FLAGS are added to the run's own command line.",
		Example: "  slipway resume\n  slipway resume 3fa9c1 -e version=1.2 --in-flight=repeat\n  slipway resume -- --ask-become-pass",
		Args: checked(func(command *cobra.Command, args []string) error {
			return cobra.MaximumNArgs(1)(command, args[:beforeDash(command, args)])
		}),
		RunE: func(command *cobra.Command, args []string) error {
			if !slices.Contains([]string{"", repeatInFlight, skipInFlight}, r.inFlight) {
				return usageError{fmt.Errorf("--in-flight is repeat or skip, not '%s'", r.inFlight)}
			}
			more := slices.Clone(args[beforeDash(command, args):])
			for _, vars := range extraVars {
				more = append(more, "--extra-vars="+vars)
			}
			if events != "" {
				events, _ = filepath.Abs(events) // without a current folder, opening it reports that
			}
			return a.resume(command.Context(), r, args[:beforeDash(command, args)], more, events)
		},
	}
	flags := command.Flags()
	flags.StringArrayVarP(&extraVars, "extra-vars", "e", nil, "more variables, as name=value, YAML, JSON or @FILE")
	flags.StringVar(&r.inFlight, "in-flight", "", "`repeat` or skip what was in flight and is not known to be safe to repeat")
	flags.BoolVar(&r.force, "force", false, "go on although the hosts may not end as after an unbroken run")
	flags.StringVar(&events, "events", "", "add what happens to this `FILE`, as JSON Lines")
	abbreviate(command, nil)
	return command
}

func beforeDash(command *cobra.Command, args []string) int {
	if at := command.ArgsLenAtDash(); at >= 0 {
		return at
	}
	return len(args)
}

func (a *app) resume(ctx context.Context, r *resumption, named, more []string, events string) error {
	here, _ := os.Getwd() // without one, no run was started here
	store, id, err := chooseRun(named, "no playbook, states or plan has been run in this folder", func(run record.Summary) bool {
		return !run.IsAdHoc && run.Dir == here
	})
	if err != nil {
		return err
	}
	if r.past, err = store.Claim(id); err != nil {
		return err
	}
	defer r.past.Release()
	start := r.past.Starts[len(r.past.Starts)-1]
	if r.past.Status == record.OK {
		a.Say(fmt.Sprintf("The run %s (%s) has finished; there is nothing to resume.", id, start.Title))
		return nil
	} else if start.Obstacle != "" {
		return fmt.Errorf("the run %s cannot be resumed: %s", id, start.Obstacle)
	} else if err := enter(start); err != nil {
		return err
	}
	runs, err := store.List()
	if err != nil {
		return err
	}
	for _, run := range runs {
		if !run.IsAdHoc && run.Title == start.Title && run.Dir == start.Dir && run.Time.After(start.Time) {
			r.successor = run.ID
		}
	}
	// Flags go before a -- of the run's own.
	at := slices.Index(append(slices.Clone(start.Args), "--"), "--")
	a.args, a.resumed = slices.Insert(slices.Clone(start.Args), at, more...), r
	root := a.rootCommand(a.args[0])
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(a.args[1:])
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usageError{err} })
	if events != "" {
		root.PersistentPreRun = func(*cobra.Command, []string) { a.eventsFile = events }
	}
	return root.ExecuteContext(ctx)
}

// enter restores a run's folder, and its settings unless the environment has others now.
func enter(start record.Start) error {
	if err := os.Chdir(start.Dir); err != nil {
		return fmt.Errorf("cannot enter the folder that the run was started in: %w", err)
	}
	err := os.Setenv("PWD", start.Dir)
	for _, pair := range start.Env {
		name, text, _ := strings.Cut(pair, "=")
		if _, isSet := os.LookupEnv(name); !isSet {
			err = cmp.Or(err, os.Setenv(name, text))
		}
	}
	return err
}

// begin checks the record against the files, and settles with the user all that is in doubt.
func (r *resumption) begin(ctx context.Context, recorder *record.Recorder, rehearse func(*record.Journal) error) error {
	r.PrintError(ui.Plain, fmt.Sprintf("Resuming %s (%s)", r.past.ID, r.past.Title))
	journal := r.past.Rehearsal()
	if err := cmp.Or(rehearse(journal), ctx.Err()); err != nil {
		return err
	}
	if r.successor != "" {
		journal.Object(diag.Pos{}, "the same command has been run since, as "+r.successor, "")
	}
	var unsafe diag.List
	for _, f := range journal.Findings() {
		text := recorder.Secrets.Hide(f.Text) + onHosts(f.Hosts)
		if f.IsUnsafe && !r.force {
			unsafe = append(unsafe, diag.Errorf(f.Pos, "%s", text))
		} else if f.Pos.IsKnown() {
			r.Warn(f.Pos.String() + ": " + text)
		} else {
			r.Warn(text)
		}
	}
	decided, undecided, err := r.decideInFlight(ctx, unsafe == nil && r.IsInteractive())
	if err != nil {
		return err
	}
	if unsafe != nil {
		unsafe = append(unsafe, diag.Errorf(diag.Pos{}, "the record is not safe to follow, and nothing was run").
			WithHint("undo any edit, or start a new run; --force goes on regardless, and keeps the results of what had finished"))
	}
	if problems := append(unsafe, undecided...); problems != nil {
		return problems
	}
	for _, decision := range decided {
		r.PrintError(ui.Yellow, decision)
	}
	if err := recorder.Continue(r.past); err != nil {
		return fmt.Errorf("cannot go on with the record: %w", err)
	}
	return nil
}

func onHosts(hosts []string) string {
	const named = 10
	switch {
	case len(hosts) == 0:
		return ""
	case len(hosts) > named:
		return fmt.Sprintf(" (on %s and %d more)", strings.Join(hosts[:named], ", "), len(hosts)-named)
	}
	return " (on " + strings.Join(hosts, ", ") + ")"
}

// decideInFlight says what becomes of all that was in flight, and what the user has yet to decide.
func (r *resumption) decideInFlight(ctx context.Context, mayAsk bool) (decided []string, undecided diag.List, err error) {
	for _, w := range r.past.InFlight() {
		what, choice := fmt.Sprintf("'%s' was in flight on %s", w.Name, w.Host), r.inFlight
		for mayAsk && !w.IsIdempotent && choice == "" {
			answer, err := r.Ask(ctx, what+", and may have been done. (r)epeat it, (s)kip it or (q)uit? ", true)
			if answer = strings.ToLower(strings.TrimSpace(answer)); err != nil || answer == "q" || answer == "quit" {
				return nil, nil, cmp.Or(ctx.Err(), errors.New("nothing was run"))
			}
			choice = map[string]string{"r": repeatInFlight, repeatInFlight: repeatInFlight, "s": skipInFlight, skipInFlight: skipInFlight}[answer]
		}
		switch {
		case w.IsIdempotent:
			decided = append(decided, what+"; it is idempotent, and is repeated")
		case choice == repeatInFlight:
			decided = append(decided, what+"; it is repeated")
		case choice == skipInFlight:
			decided = append(decided, what+"; it is taken as finished")
			r.past.Assume(w)
		default:
			undecided = append(undecided, diag.Errorf(w.Pos, "%s, and may or may not have been done", what).
				WithHint("look at the host, and give --in-flight=repeat or --in-flight=skip; a terminal asks about each"))
		}
	}
	return decided, undecided, nil
}
