package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/record"
)

const timeLayout = "2006-01-02 15:04:05"

func newRunsCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "runs",
		Short:   "List the recorded runs",
		Example: "  slipway runs\n  slipway runs show 3fa9c1",
		Args:    checked(cobra.NoArgs),
		RunE:    func(*cobra.Command, []string) error { return a.listRuns() },
	}
	command.AddCommand(newRunsShowCommand(a), newRunsFollowCommand(a))
	return command
}

func (a *app) listRuns() error {
	store, err := record.UserStore()
	if err != nil {
		return err
	}
	runs, err := store.List()
	if err != nil {
		return err
	} else if len(runs) == 0 {
		a.Say("No run has been recorded.")
		return nil
	}
	rows := []string{"RUN\tSTARTED\tTOOK\tSTATUS\tCOMMAND\tFOLDER"}
	for _, run := range runs {
		if run.Err != nil {
			rows = append(rows, fmt.Sprintf("%s\t-\t-\t%s\t(%v)\t-", run.ID, run.Status, run.Err))
			continue
		}
		took := "-"
		if !run.Ended.IsZero() {
			took = roughly(run.Ended.Sub(run.Time))
		}
		rows = append(rows, strings.Join([]string{run.ID, run.Time.Local().Format(timeLayout), took, string(run.Status), firstLine(run.Title), run.Dir}, "\t"))
	}
	a.sayTable(rows)
	return nil
}

// sayTable lines up cells that are separated by tabs.
func (a *app) sayTable(rows []string) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.Join(rows, "\n"))
	_ = table.Flush() // a strings.Builder cannot fail
	a.Say(text.String())
}

func roughly(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// chooseRun finds the run that is named or, if none is, the latest that fits.
func chooseRun(named []string, none string, fits func(record.Summary) bool) (store record.Store, id string, err error) {
	if store, err = record.UserStore(); err != nil {
		return store, "", err
	}
	if len(named) > 0 {
		id, err = store.Find(named[0])
		return store, id, err
	}
	runs, err := store.List()
	latest := slices.IndexFunc(runs, fits)
	if latest < 0 {
		return store, "", cmp.Or[error](err, diag.Errorf(diag.Pos{}, "%s", none).WithHint("'slipway runs' lists the runs"))
	}
	return store, runs[latest].ID, nil
}

// readRun opens the run that is named, or else the latest.
func readRun(named []string, reveal bool) (*record.History, error) {
	store, id, err := chooseRun(named, "no run has been recorded", func(record.Summary) bool { return true })
	if err != nil {
		return nil, err
	}
	run, err := store.Read(id)
	if err == nil && reveal {
		run.Reveal()
	}
	return run, err
}

func addRevealFlag(command *cobra.Command, reveal *bool) {
	command.Flags().BoolVar(reveal, "reveal", false, "also show the commands and output of tasks that succeeded, which may hold secrets")
}
