package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/ui"
)

func newRunsShowCommand(a *app) *cobra.Command {
	var host string
	var reveal bool
	command := &cobra.Command{
		Use:     "show [RUN]",
		Short:   "Show a run: its tasks, its hosts and its failures",
		Example: "  slipway runs show\n  slipway runs show 3fa9c1 --host web1",
		Args:    checked(cobra.MaximumNArgs(1)),
		RunE: func(_ *cobra.Command, args []string) error {
			run, err := readRun(args, reveal)
			if err != nil {
				return err
			} else if host != "" {
				return a.showHost(run, host)
			}
			a.showRun(run)
			return nil
		},
	}
	command.Flags().StringVar(&host, "host", "", "show each of this host's results, with its output and diffs")
	addRevealFlag(command, &reveal)
	abbreviate(command, nil)
	return command
}

func (a *app) showHeading(run *record.History) {
	rows := []string{"Run\t" + run.ID, "Command\t" + firstLine(run.Title), "Folder\t" + run.Dir}
	for i, start := range run.Starts {
		rows = append(rows, []string{"Started\t", "Resumed\t"}[min(i, 1)]+start.Time.Local().Format(timeLayout))
	}
	if rows = append(rows, "Status\t"+string(run.Status)); run.Gap != "" {
		rows = append(rows, "Record\tincomplete: "+run.Gap)
	}
	a.sayTable(rows)
}

func (a *app) showRun(run *record.History) {
	a.showHeading(run)
	byTask, byHost := map[string][]*record.Result{}, map[string][]*record.Result{}
	var tasks []*record.Result
	for _, r := range run.Results {
		if byTask[r.Task] == nil {
			tasks = append(tasks, r)
		}
		byTask[r.Task], byHost[r.Host] = append(byTask[r.Task], r), append(byHost[r.Host], r)
	}
	rows := []string{"\nTASK\tSLOWEST\tRESULTS"}
	for _, task := range tasks {
		slowest := slices.MaxFunc(byTask[task.Task], func(a, b *record.Result) int { return cmp.Compare(a.Seconds, b.Seconds) })
		rows = append(rows, firstLine(task.Name)+"\t"+roughly(slowest.Elapsed())+"\t"+tally(byTask[task.Task]))
	}
	a.sayTable(rows)
	rows = []string{"\nHOST\tRESULTS"}
	for _, host := range slices.Sorted(maps.Keys(byHost)) {
		rows = append(rows, host+"\t"+tally(byHost[host]))
	}
	a.sayTable(rows)
	for _, r := range run.Results {
		if r.Status.IsFailure() {
			a.showResult(r)
		}
	}
}

func tally(results []*record.Result) string {
	counts := map[record.Status]int{}
	for _, r := range results {
		counts[r.Status]++
	}
	var parts []string
	for _, status := range record.TaskStatuses() {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return strings.Join(parts, ", ")
}

func (a *app) showHost(run *record.History, host string) error {
	own := slices.DeleteFunc(slices.Clone(run.Results), func(r *record.Result) bool { return r.Host != host })
	if len(own) == 0 {
		var hosts []string
		for _, r := range run.Results {
			hosts = append(hosts, r.Host)
		}
		return diag.Errorf(diag.Pos{}, "the run %s has no host '%s'", run.ID, host).Suggesting(host, slices.Compact(slices.Sorted(slices.Values(hosts))))
	}
	a.showHeading(run)
	for _, r := range own {
		a.showResult(r)
	}
	return nil
}

func (a *app) showResult(r *record.Result) {
	color := map[record.Status]ui.Color{record.OK: ui.Green, record.Changed: ui.Yellow, record.Skipped: ui.Cyan}[r.Status]
	if r.Status.IsFailure() {
		color = ui.Red
	}
	a.Print(color, strings.TrimSpace(fmt.Sprintf("%s: [%s] %s  %s", r.Status, r.Host, firstLine(r.Name), r.Source)))
	a.showDetails(r.Details, "    ")
	for _, item := range r.Items {
		a.Say(fmt.Sprintf("    %s: item %s", item.Status, firstLine(item.Item)))
		a.showDetails(item.Details, "        ")
	}
}

func (a *app) showDetails(d record.Details, indent string) {
	for _, field := range [][2]string{{"message", d.Message}, {"command", d.Command}, {"stdout", d.Stdout}, {"stderr", d.Stderr}, {"diff", d.Diff}} {
		if text := strings.TrimRight(field[1], "\n"); text != "" {
			a.Say(fmt.Sprintf("%s%-9s%s", indent, field[0]+":", strings.ReplaceAll(text, "\n", "\n"+indent+"         ")))
		}
	}
}
