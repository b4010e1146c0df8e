package transport

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/slipway-project/slipway/internal/diag"
)

var errNoTerminal = errors.New("there is no terminal to ask on")

// AskOnTerminal uses the terminal itself, as ssh does, since the standard streams may be redirected.
func AskOnTerminal(ctx context.Context, question string, secret bool) (string, error) {
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return "", errNoTerminal
	}
	defer tty.Close()
	fd := int(tty.Fd())
	before, err := term.GetState(fd)
	if err != nil {
		return "", errNoTerminal
	}
	if _, err := io.WriteString(tty, diag.Printable(question)); err != nil {
		return "", err
	}
	type reply struct {
		text []byte
		err  error
	}
	answered := make(chan reply, 1)
	go func() {
		if secret {
			text, err := term.ReadPassword(fd)
			_, _ = io.WriteString(tty, "\n")
			answered <- reply{text, err}
			return
		}
		line := make([]byte, 1024)
		n, err := tty.Read(line)
		answered <- reply{line[:max(n-1, 0)], err}
	}()
	select {
	case r := <-answered:
		return string(r.text), r.err
	case <-ctx.Done():
		_ = term.Restore(fd, before) // or the user's shell would be left without echo
		return "", ctx.Err()
	}
}
