package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/ui"
)

func newRoot() *cobra.Command { return (&app{Console: &ui.Console{}}).rootCommand("slipway") }

// Every command's help has an example of that command, and every example is a command line that would be accepted.
func TestEveryCommandHasAWorkingExample(t *testing.T) {
	use := regexp.MustCompile(`(?:^|[ (])slipway ((?:'[^']*'|[^'|<>#)\n])*)`)
	walkCommands(newRoot(), func(command *cobra.Command) {
		if command.Hidden {
			return
		}
		path, isShown := command.CommandPath(), false
		for _, match := range use.FindAllStringSubmatch(command.Example, -1) {
			words, err := shellwords.Split(match[1])
			if err != nil {
				t.Fatalf("%s: %q: %v", path, match[0], err)
			}
			found, args, err := newRoot().Find(words)
			if err == nil {
				err = found.ParseFlags(args)
			}
			if err == nil {
				err = found.ValidateArgs(found.Flags().Args()[:beforeDash(found, found.Flags().Args())])
			}
			if err != nil {
				t.Errorf("%s: the example %q is refused: %v", path, match[0], err)
				continue
			}
			isShown = isShown || strings.HasPrefix(found.CommandPath()+" ", path+" ")
		}
		if !isShown || command.Short == "" || !strings.Contains(command.UsageString(), "Examples:\n"+command.Example) {
			t.Errorf("the help of '%s' lacks a summary, or an example of itself", path)
		}
	})
}
