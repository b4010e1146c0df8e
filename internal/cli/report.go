package cli

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/atomicfile"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/report"
)

func newReportCommand(a *app) *cobra.Command {
	var path string
	var reveal bool
	command := &cobra.Command{
		Use:     "report [RUN]",
		Short:   "Write a run as one HTML file: its timeline, slowest tasks, failures and diffs",
		Example: "  slipway report\n  slipway report 3fa9c1 -o upgrade.html",
		Args:    checked(cobra.MaximumNArgs(1)),
		RunE: func(_ *cobra.Command, args []string) error {
			run, err := readRun(args, reveal)
			if err != nil {
				return err
			}
			page, err := report.HTML(run)
			if err != nil {
				return err
			}
			if path = cmp.Or(path, "slipway-"+run.ID+".html"); path == "-" {
				_, err = io.WriteString(a.Out, diag.Printable(string(page))) // which spells what JSON left as JSON does
				return err
			}
			if err := atomicfile.Write(path, page, 0o600); err != nil {
				return fmt.Errorf("cannot write %s: %w", path, err)
			}
			a.Say(path)
			return nil
		},
	}
	command.Flags().StringVarP(&path, "output", "o", "", "the `FILE` to write, or - for standard output (default: slipway-RUN.html)")
	addRevealFlag(command, &reveal)
	abbreviate(command, nil)
	return command
}
