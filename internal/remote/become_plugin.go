package remote

import (
	"context"

	"github.com/slipway-project/slipway/internal/pylib/shellwords"
)

// BecomePlugin is a way to change the user that Slipway does not have itself. It must be comparable.
type BecomePlugin interface {
	// Wrap returns a line that runs command as the user. isPrompt reports whether an unfinished line of its output asks for the password.
	Wrap(ctx context.Context, command string) (line string, isPrompt func(output string) bool, err error)
	NeedsTerminal() bool
}

// escalation is one use of a Become.
type escalation struct {
	Become
	// line runs the script as the user, after printing the mark with the word "became".
	line     string
	isPrompt func(output string) bool
}

// escalate wraps a script. For the zero Become, the line is the script.
func (b Become) escalate(ctx context.Context, script, mark string) (e escalation, err error) {
	e = escalation{Become: b, line: script, isPrompt: func(output string) bool { return b.asks(output, mark) }}
	announced := "/bin/sh -c " + shellwords.Quote("echo "+mark+" "+wordBecame+"; "+script)
	if b.Plugin != nil {
		e.line, e.isPrompt, err = b.Plugin.Wrap(ctx, announced)
	} else if b.active() {
		e.line = b.wrap(announced, mark)
	}
	return e, err
}

// needsTerminal reports whether the method is known to fail without one.
func (b Become) needsTerminal() bool {
	if b.Plugin != nil {
		return b.Plugin.NeedsTerminal()
	}
	return b.Method == "doas" && b.Password != ""
}
