package ui

import (
	"context"
	"io"

	"golang.org/x/term"

	"github.com/slipway-project/slipway/internal/diag"
)

// Lines reads the lines of an interactive command. On a terminal they can be edited, and earlier ones recalled.
type Lines struct {
	console *Console
	editor  *term.Terminal
}

// Lines returns a reader with no history yet.
func (c *Console) Lines() *Lines {
	stream := struct {
		io.Reader
		io.Writer
	}{c.In, c.Err}
	return &Lines{c, term.NewTerminal(stream, "")}
}

// Read returns the next line, or io.EOF after the last.
func (l *Lines) Read(ctx context.Context, prompt string) (string, error) {
	if !l.console.IsInteractive() {
		return l.console.Ask(ctx, prompt, true)
	}
	defer l.console.Pause()()
	fd := int(l.console.In.Fd())
	state, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, state) }()
	if width, height, err := term.GetSize(fd); err == nil && width > 0 {
		_ = l.editor.SetSize(width, height) // it only repaints
	}
	l.editor.SetPrompt(diag.Printable(prompt))
	var line string
	ended := make(chan error, 1)
	go func() {
		var err error
		line, err = l.editor.ReadLine()
		ended <- err
	}()
	select {
	case err := <-ended:
		return line, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
