package ui

import (
	"fmt"
	"io"
	"sync"
)

// losses remembers the first output that could not be written.
type losses struct {
	mu    sync.Mutex
	first error
}

// Lose records that some output could not be written. The command goes on, so that work on hosts is not
// cut short, and fails at its end.
func (c *Console) Lose(what string, cause error) {
	c.losses.mu.Lock()
	defer c.losses.mu.Unlock()
	if c.losses.first == nil {
		c.losses.first = fmt.Errorf("%s could not be written: %w", what, cause)
	}
}

// Lost returns the first failure to write output, or nil.
func (c *Console) Lost() error {
	c.losses.mu.Lock()
	defer c.losses.mu.Unlock()
	return c.losses.first
}

// Watch returns a writer that passes each failure of stream to Lose, so that no caller has to.
func (c *Console) Watch(what string, stream io.Writer) io.Writer { return watched{c, what, stream} }

type watched struct {
	console *Console
	what    string
	stream  io.Writer
}

func (w watched) Write(text []byte) (int, error) {
	n, err := w.stream.Write(text)
	if err != nil {
		w.console.Lose(w.what, err)
	}
	return n, err
}
