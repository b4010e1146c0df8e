package ui

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/slipway-project/slipway/internal/diag"
)

const ctrlC = "\x03"

// ErrAborted ends a Wait at the operator's wish. The words are Ansible's.
var ErrAborted = errors.New("user requested abort!")

// HasKeyboard reports whether keys can be read, which they cannot in the background.
func (c *Console) HasKeyboard() bool {
	if !c.IsInteractive() {
		return false
	}
	foreground, err := unix.IoctlGetInt(int(c.In.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == unix.Getpgrp()
}

// Wait reads a line, or with a limit, waits for that long. Ctrl-C lets the operator choose between going on and
// ErrAborted. It needs a keyboard.
func (c *Console) Wait(ctx context.Context, prompt string, echo bool, limit time.Duration) (line string, err error) {
	defer c.Pause()()
	fd := int(c.In.Fd())
	state, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer term.Restore(fd, state) //nolint:errcheck // the terminal may have gone
	keys := keyboard{ctx, fd, c.Err}
	editor := term.NewTerminal(keys, "")
	_, _ = io.WriteString(editor, diag.Printable(prompt))
	switch {
	case limit > 0:
		limited, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		if _, err = (keyboard{limited, fd, c.Err}).awaitOneOf(ctrlC); err != nil {
			<-limited.Done() // the time holds even if the terminal has gone
			return "", ctx.Err()
		}
	case echo:
		line, err = editor.ReadLine()
	default:
		line, err = editor.ReadPassword("")
	}
	if limit == 0 && !errors.Is(err, io.EOF) { // which is how the editor reports Ctrl-C
		return line, err
	}
	_, _ = io.WriteString(c.Err, "Press 'C' to continue the play or 'A' to abort \r\n")
	if key, err := keys.awaitOneOf("cCaA" + ctrlC); err != nil || strings.EqualFold(key, "c") {
		return "", err
	}
	return "", ErrAborted
}

// keyboard reads a terminal only while ctx lasts, so that no reader is left to take the keys of a later question.
type keyboard struct {
	ctx context.Context
	fd  int
	io.Writer
}

func (k keyboard) Read(p []byte) (int, error) {
	for k.ctx.Err() == nil {
		var readable unix.FdSet
		readable.Set(k.fd)
		if ready, _ := unix.Select(k.fd+1, &readable, nil, nil, &unix.Timeval{Usec: 20_000}); ready <= 0 {
			continue
		}
		n, err := unix.Read(k.fd, p[:1])
		if n <= 0 {
			return 0, errors.Join(io.ErrUnexpectedEOF, err)
		}
		return n, nil
	}
	return 0, k.ctx.Err()
}

func (k keyboard) awaitOneOf(wanted string) (key string, err error) {
	for pressed := []byte{0}; ; {
		if _, err := k.Read(pressed); err != nil || bytes.ContainsAny(pressed, wanted) {
			return string(pressed), err
		}
	}
}
