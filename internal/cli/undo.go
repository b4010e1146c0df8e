package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/undo"
)

// undoCommand puts back what a run has replaced.
type undoCommand struct {
	*app
	runFlags
	isAgreed bool

	run  *record.History
	view *ui.View
	// pace is how many hosts work at once.
	pace int
}

func newUndoCommand(a *app) *cobra.Command {
	u := &undoCommand{app: a}
	command := &cobra.Command{
		Use:   "undo [RUN]",
		Short: "Put back what a run has changed",
		Long: "Show what can be put back of a run, ask, and then reverse what its native modules and states changed.\n" +
			"Without RUN, it is the latest run in this folder that had its hosts keep what it replaced, even if that was nothing.\n" +
			"Commands cannot be undone, and whatever has changed since the run is left alone. Both are named.\n" +
			"Hosts are reached as the run reached them. The flags of the inventory are needed only if those have changed.",
		Example: "  slipway undo\n  slipway undo 3fa9c1 --limit web1 --yes",
		Args:    checked(cobra.MaximumNArgs(1)),
	}
	flags := command.Flags()
	u.registerReach(flags)
	flags.BoolVarP(&u.isAgreed, "yes", "y", false, "do not ask")
	abbreviate(command, nil)
	a.addRecordFlags(flags)
	command.RunE = func(command *cobra.Command, args []string) error { return u.undo(command.Context(), flags, args) }
	return command
}

func (u *undoCommand) undo(ctx context.Context, flags *pflag.FlagSet, named []string) error {
	if err := u.choose(named); err != nil {
		return err
	}
	if u.pace, _ = flags.GetInt("forks"); u.pace < 1 { // it is defined
		u.pace = engine.DefaultPace
	}
	isWanted, routeTo, err := u.findHosts(ctx, flags)
	if err != nil {
		return err
	}
	u.view, u.keepsNoUndo = u.newView(), true
	reversals := u.hosts.Reversals(ctx, u.run, isWanted, routeTo)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	u.view.Heading(fmt.Sprintf("Undo of %s (%s)", u.run.ID, firstLine(u.run.Title)))
	hasWork, failure := u.preview(reversals, isWanted)
	if !hasWork && u.resumed == nil {
		u.Say("There is nothing to put back.")
		return failure
	}
	if err := u.confirm(ctx); err != nil {
		return err
	}
	job := engine.Job{Start: record.Start{Title: "undo " + u.run.ID, Scope: scope(u.limit)}}
	job.Review = func(*engine.Journal) error { return nil } // each host knows how far it has come
	job.Walk = func(journal *engine.Journal) error { return cmp.Or(u.revert(ctx, journal, reversals), failure) }
	return u.recorded(ctx, u.hosts, job)
}

func (u *undoCommand) choose(named []string) error {
	here, _ := os.Getwd() // without one, no run was started here
	store, id, err := chooseRun(named, "no run in this folder can be undone", func(run record.Summary) bool {
		return run.UndoKey != "" && run.Dir == here
	})
	if err != nil {
		return err
	}
	if u.run, err = store.Read(id); err != nil {
		return err
	}
	switch {
	case u.run.Status == record.Running:
		return fmt.Errorf("the run %s is still going on", id)
	case u.run.UndoKey == "":
		return diag.Errorf(diag.Pos{}, "the run %s (%s) kept nothing to undo it with", id, u.run.Title).
			WithHint("that is kept by play, exec, steps and salt when they are called as slipway commands")
	}
	if len(named) == 0 { // a resumed undo must not choose anew
		u.args = append(u.args, id)
	}
	return nil
}

// findHosts opens the run's inventory if that is needed for --limit, or for passwords.
func (u *undoCommand) findHosts(ctx context.Context, flags *pflag.FlagSet) (isWanted func(string) bool, routeTo engine.RouteTo, err error) {
	isWanted = func(string) bool { return true }
	if u.limit == "" && !engine.NeedsInventory(u.run) {
		return isWanted, nil, u.startEngine(&u.runFlags)
	}
	if u.sources == nil {
		if err := errors.Join(u.run.Enter(), inheritFlags(flags, u.run.Args)); err != nil {
			return nil, nil, err
		}
	}
	settings, err := u.settings(flags)
	if err != nil {
		return nil, nil, err
	}
	inv, err := u.openInventory(ctx, settings, &u.runFlags)
	if err != nil {
		return nil, nil, err
	}
	if inv.WantsRoot = true; u.limit == "" {
		return isWanted, inv.RouteTo, nil
	}
	chosen, err := inv.Select([]string{"all", "localhost"})
	if err == nil && len(chosen) == 0 {
		err = fmt.Errorf("--limit %s leaves no host", u.limit)
	}
	return func(host string) bool { return slices.Contains(chosen, host) }, inv.RouteTo, err
}

// inheritFlags gives the flags that the user has not set the values that they had in another command line.
func inheritFlags(flags *pflag.FlagSet, args []string) (err error) {
	command, rest, err := Commands().Find(args[1:])
	if err != nil {
		return err
	} else if err := command.ParseFlags(rest); err != nil {
		return err
	}
	command.Flags().Visit(func(old *pflag.Flag) {
		own := flags.Lookup(old.Name)
		if own == nil || own.Name != old.Name || own.Changed || slices.Contains([]string{"limit", "lab", "events", "timeout"}, old.Name) {
			return
		}
		for _, text := range textsOf(old) {
			err = errors.Join(err, flags.Set(old.Name, text))
		}
	})
	return err
}

func (u *undoCommand) confirm(ctx context.Context) error {
	switch {
	case u.isAgreed || u.resumed != nil:
		return nil
	case !u.IsInteractive():
		return diag.Errorf(diag.Pos{}, "there is no terminal to ask on, and nothing was changed").WithHint("add --yes")
	}
	answer, err := u.Ask(ctx, "\nPut these back? [y/N] ", true)
	if err == nil && !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
		u.Say("Nothing was changed.")
		return exit{code: exitError}
	}
	return err
}

// revert works on as many hosts at once as a run disturbs.
func (u *undoCommand) revert(ctx context.Context, journal *engine.Journal, reversals []*engine.Reversal) error {
	failures := make([]error, len(reversals))
	outcomes := make([][]undo.Outcome, len(reversals))
	var working sync.WaitGroup
	slots := make(chan struct{}, u.pace)
	for i, r := range reversals {
		if r.Err != nil || len(r.Requests) == 0 {
			continue
		}
		slots <- struct{}{}
		working.Go(func() {
			defer func() { <-slots }()
			task, began := ui.Task{Name: "putting back", Hosts: len(reversals), IsFree: true}, time.Now()
			u.view.Begin(task, r.Host)
			// With this in the record, an undo that is killed at once can be resumed.
			journal.Show(record.Event{Kind: record.TaskEnded, Time: began, Host: r.Host, Task: "begin", Name: "find what was kept", Status: record.OK}, 0)
			failures[i] = u.hosts.Revert(ctx, r, func(request undo.Request, more []undo.Outcome) {
				outcomes[i] = append(outcomes[i], more...)
				journal.Show(undoEvent(r.Host, request, more, began), time.Since(began))
				began = time.Now()
			})
			u.view.Pass(task, r.Host)
		})
	}
	working.Wait()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	u.showOutcomes(reversals, outcomes, failures)
	return undoFailure(failures)
}

func undoFailure(failures []error) error {
	switch {
	case slices.ContainsFunc(failures, remote.IsUnreachable):
		return exit{code: exitUnreachable}
	case errors.Join(failures...) != nil:
		return exit{code: exitHostsFailed}
	}
	return nil
}

func undoEvent(host string, request undo.Request, outcomes []undo.Outcome, began time.Time) record.Event {
	e := record.Event{Kind: record.TaskEnded, Time: began, Host: host, Task: "undo " + request.ID, Name: "undo: " + request.Name, Status: record.OK}
	for _, o := range outcomes {
		e.Message += strings.TrimSpace(fmt.Sprintf("%s %s: %s %s", o.Kind, o.Name, o.Fate, o.Reason)) + "\n"
		if o.Fate == undo.Failed {
			e.Status = record.Failed
		} else if o.Fate == undo.Reverted && e.Status == record.OK {
			e.Status = record.Changed
		}
	}
	return e
}
