package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/diag"
)

func newShimsCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "shims DIR",
		Short:   "Make links named after the tools that Slipway replaces",
		Example: "  slipway shims ~/.local/share/slipway/shims   # then put that folder first in PATH",
		Args:    checked(cobra.ExactArgs(1)),
		RunE: func(_ *cobra.Command, args []string) error {
			program, err := os.Executable()
			if err != nil {
				return err
			}
			if err := os.MkdirAll(args[0], 0o755); err != nil {
				return err
			}
			var links []string
			for _, s := range shims() {
				links = append(links, filepath.Join(args[0], s.tool))
				if err := checkReplaceable(links[len(links)-1], program); err != nil {
					return err
				}
			}
			// The folder also serves for Slipway's own commands, unless it has a program of that name.
			if own := filepath.Join(args[0], "slipway"); checkReplaceable(own, program) == nil {
				links = append(links, own)
			}
			for _, link := range links {
				if err := os.Remove(link); err != nil && !errors.Is(err, fs.ErrNotExist) {
					return err
				}
				if err := os.Symlink(program, link); err != nil {
					return err
				}
				a.Say(fmt.Sprintf("%s -> %s", link, program))
			}
			return nil
		},
	}
}

// checkReplaceable refuses to replace anything but a link to a Slipway.
func checkReplaceable(link, program string) error {
	target, err := os.Readlink(link)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && (target == program || filepath.Base(target) == "slipway")) {
		return nil
	}
	return diag.Errorf(diag.Pos{}, "%s exists and is not a link to Slipway", link).
		WithHint("choose an empty folder, and put it first in PATH")
}
