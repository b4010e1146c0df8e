// Package cli is Slipway's commands, one to a file, and the tools that it stands in for.
package cli

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/ansible/reach"
	"github.com/slipway-project/slipway/internal/dispatch"
	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/ui"
)

// app is what every command shares.
type app struct {
	*ui.Console
	// tool is the program that this one was called as, if any.
	tool string
	// arguments are the command's, without its flags. They say where the project is.
	arguments []string
	// showsOrigins is set under the rules that word a mistake as "[ERROR]:" and "Origin:".
	showsOrigins bool
	// atExit closes what the command has opened.
	atExit []func()
	// isInterrupted is set before those are called.
	isInterrupted bool
	// atLast, if set, has the last word, after any error.
	atLast func()
	// shownView is the latest view that has been opened.
	shownView atomic.Pointer[ui.View]
	// onReach, if set, is called once with the inventory, before any task reaches a host.
	onReach func(context.Context, *reach.Inventory) error
	recording
}

// shim ties the name of a program that Slipway replaces to the command that does its work.
type shim struct {
	tool    string
	command func(*app) *cobra.Command
}

func shims() []shim {
	return []shim{
		{"ansible-playbook", newPlayCommand},
		{"ansible", newExecCommand},
		{"ansible-inventory", newInventoryCommand},
		{"ansible-vault", newVaultCommand},
		{"ansible-galaxy", newGalaxyCommand},
		{"ansible-config", newConfigCommand},
		{"ansible-doc", newDocCommand},
		{"ansible-pull", newPullCommand},
		{"ansible-console", newConsoleCommand},
		{"reclass", newReclassCommand},
		{"salt", newSaltCommand},
		{"salt-ssh", newSaltSSHCommand},
		{"salt-call", newSaltCallCommand},
		{"salt-run", newSaltRunCommand},
	}
}

// Main runs the program and returns its exit code.
func Main(args []string) int {
	// The agent is this same program, under whichever name it was called.
	if exitCode, isAgent := dispatch.RunAgent(args[1:]); isAgent {
		return exitCode
	}
	if exitCode, isHelper := lab.RunHelper(args[1:]); isHelper {
		return exitCode
	}
	defer startProfiling()()
	a := &app{Console: ui.NewConsole()}
	a.args = append([]string{filepath.Base(args[0])}, args[1:]...)
	root := a.rootCommand(a.args[0])
	root.SetArgs(args[1:])
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usageError{err} })

	// A reader that goes away, as head does, must not end the program in the middle of its work on hosts.
	// Unlike an ignored signal, one that is caught is not inherited.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	ctx := untilSignalled()
	command, err := root.ExecuteContextC(ctx)
	a.isInterrupted = ctx.Err() != nil
	for _, closeIt := range a.atExit {
		closeIt()
	}
	if a.atLast != nil {
		defer a.atLast()
	}
	return a.finish(command, err)
}

// Commands returns the tree of commands, for the manual.
func Commands() *cobra.Command { return (&app{Console: ui.NewConsole()}).rootCommand("slipway") }

func (a *app) rootCommand(calledAs string) *cobra.Command {
	for _, s := range shims() {
		if s.tool == calledAs {
			a.tool = s.tool
			command := s.command(a)
			_, arguments, _ := strings.Cut(command.Use, " ")
			command.Use = s.tool + " " + arguments
			command.SetOut(a.Out)
			command.CompletionOptions.DisableDefaultCmd = true
			return command
		}
	}
	root := &cobra.Command{
		Use:     "slipway",
		Short:   "Build and run Kubernetes clusters and the hosts under them, from the files you already have",
		Example: "  slipway play -i hosts.ini site.yml\n  slipway drift -i hosts.ini site.yml\n  slipway resume",
	}
	root.SetOut(a.Out)
	a.addVersionFlag(root)
	for _, s := range shims() {
		root.AddCommand(s.command(a))
	}
	root.AddCommand(newStepsCommand(a), newHostsCommand(a), newExplainCommand(a), newClusterCommand(a), newLabCommand(a), newShimsCommand(a))
	root.AddCommand(newRunsCommand(a), newResumeCommand(a), newReportCommand(a), newDriftCommand(a))
	root.AddCommand(newPlanCommand(a), newApplyCommand(a), newUndoCommand(a))
	root.AddCommand(newCheckCommand(a))
	addCompletion(root)
	return root
}

// runAgain carries out a.args, for the commands that stand for another one.
func (a *app) runAgain(ctx context.Context, prepare func()) error {
	root := a.rootCommand(a.args[0])
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(a.args[1:])
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usageError{err} })
	root.PersistentPreRun = func(*cobra.Command, []string) { prepare() } // defining the flags has reset them
	return root.ExecuteContext(ctx)
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// abbreviate lets a long flag be given by any unique start of its name, as Python's programs do.
// Call it once every flag is defined.
func abbreviate(command *cobra.Command, aliases map[string]string) {
	var names []string
	command.InitDefaultHelpFlag()
	command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	command.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, given string) pflag.NormalizedName {
		if name, ok := aliases[given]; ok && slices.Contains(names, name) {
			return pflag.NormalizedName(name)
		}
		matches := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, given) })
		if len(matches) == 1 {
			return pflag.NormalizedName(matches[0])
		}
		return pflag.NormalizedName(given)
	})
}
