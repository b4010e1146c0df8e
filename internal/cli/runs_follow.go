package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/engine/live"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/ui"
)

func newRunsFollowCommand(a *app) *cobra.Command {
	var named []string
	command := &cobra.Command{
		Use:   "follow [HOST]",
		Short: "Stream what the long commands of a run print, from another terminal",
		Long: "Stream what the commands of the latest run that is going on print, once they have run for two seconds.\n" +
			"It ends with the run.",
		Example: "  slipway runs follow\n  slipway runs follow web1 --run 3fa9c1",
		Args:    checked(cobra.MaximumNArgs(1)),
		RunE: func(command *cobra.Command, hosts []string) error {
			store, id, err := chooseRun(named, "no run is going on", func(run record.Summary) bool { return run.Status == record.Running })
			if err != nil {
				return err
			}
			shown := map[string]string{}
			err = live.Follow(command.Context(), store.FeedPath(id), func(output live.Output) {
				if len(hosts) > 0 && output.Host != hosts[0] {
					return
				}
				if shown[output.Host] != output.Task {
					shown[output.Host] = output.Task
					a.Print(ui.Bold, output.Host+": "+output.Task)
				}
				for _, line := range output.Lines {
					a.PrintSpans(ui.Span{Color: ui.Faint, Text: output.Host + " | "}, ui.Span{Text: line})
				}
			})
			if err != nil {
				return fmt.Errorf("cannot follow the run %s, which may have ended: %w", id, err)
			}
			return nil
		},
	}
	command.Flags().StringArrayVar(&named, "run", nil, "the `RUN` to follow, if several are going on")
	return command
}
