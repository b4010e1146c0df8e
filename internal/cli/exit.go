package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/ui"
)

// The exit codes, which are Ansible's.
const (
	exitError       = 1
	exitHostsFailed = 2
	exitUsage       = 2
	exitDiffers     = 2
	exitUnreachable = 4
	exitUnparsable  = 4
	exitBadOptions  = 5
	exitInterrupted = 99
	// exitBrokenPipe is what a shell reports for a program that SIGPIPE has ended.
	exitBrokenPipe = 141
)

// reservesExitTwo marks a command whose exit code 2 is an answer, which a mistyped flag must not pass for.
const reservesExitTwo = "reserves-exit-2"

// exit ends the program with a code. Its error, which may be nil, is reported first.
type exit struct {
	code int
	err  error
}

func (e exit) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit status %d", e.code)
	}
	return e.err.Error()
}

func (e exit) Unwrap() error { return e.err }

// unloadable gives the exit code for a playbook that would not load.
func unloadable(err error) error {
	if errors.Is(err, fs.ErrNotExist) || vault.IsError(err) {
		return err
	}
	return exit{exitUnparsable, err}
}

// usageError is a command line that cannot be understood.
type usageError struct{ error }

// checked makes a failed check of the arguments a usage error.
func checked(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if wanted, _ := command.Flags().GetBool("version"); wanted {
			return nil
		}
		if err := check(command, args); err != nil {
			return usageError{err}
		}
		return nil
	}
}

// finish returns the exit code, which is never 0 if some output could not be written.
func (a *app) finish(command *cobra.Command, err error) int {
	lost := a.Lost()
	if lost != nil && errors.Is(err, errors.Unwrap(lost)) {
		err = nil // the command has only passed the same failure on
	}
	code := a.report(command, err)
	if lost == nil {
		return code
	}
	// A code that is an answer vouches for output that is not all there.
	_, isAnswer := command.Annotations[reservesExitTwo]
	hasFailed := code != 0 && (!isAnswer || code != exitDiffers)
	codeOfLoss := exitBrokenPipe
	if !errors.Is(lost, syscall.EPIPE) {
		codeOfLoss = exitError
		a.PrintError(ui.Red, a.describe(lost))
	}
	if hasFailed {
		return code
	}
	return codeOfLoss
}

// report shows how a command failed, and returns the exit code.
func (a *app) report(command *cobra.Command, err error) int {
	chosen, hasCode := errors.AsType[exit](err)
	_, isUsage := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled):
		a.PrintError(ui.Red, " [ERROR]: User interrupted execution")
		return exitInterrupted
	case isUsage:
		a.PrintError(ui.Plain, fmt.Sprintf("usage: %s\n%s: error: %v\nSee '%[2]s --help'.", command.UseLine(), command.CommandPath(), err))
		if _, isReserved := command.Annotations[reservesExitTwo]; isReserved {
			return exitBadOptions
		}
		return exitUsage
	case !hasCode:
		chosen.code = exitError
	case chosen.err == nil:
		return chosen.code
	}
	a.PrintError(ui.Red, a.describe(err))
	return chosen.code
}

func (a *app) describe(err error) string {
	if _, several := errors.AsType[diag.List](err); several || !strings.HasPrefix(a.tool, "ansible") {
		return diag.Render(err)
	}
	if a.showsOrigins {
		return strings.TrimSpace("[ERROR]: " + diag.Origins(err))
	}
	text, pos := "ERROR! "+err.Error()+"\n", diag.Locate(err).Pos
	if pos.Line > 0 {
		text += fmt.Sprintf("\nThe error appears to be in '%s': line %d, column %d.\n\n", pos.File, pos.Line, pos.Column)
	}
	return strings.TrimSpace(text + diag.Context(err))
}
