// Package transport starts processes on a host: on this machine, through the built-in SSH client,
// or through the system's ssh.
package transport

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"time"
)

// ErrLost means that a connection ended under a process, whose fate is unknown.
var ErrLost = errors.New("the connection was lost")

// Conn is a way to one host. It is safe for concurrent use.
type Conn interface {
	// Start runs a command. After an error, the command has certainly not run.
	Start(ctx context.Context, command Command) (*Process, error)
	// Usable reports whether the connection is up, as far as is known.
	Usable() bool
	// Check asks the host for a sign of life, and closes the connection if none comes in time.
	Check(patience time.Duration) bool
	Close()
}

// Command is a line for the login shell.
type Command struct {
	Line string
	// Terminal asks for a terminal. A server may refuse it.
	Terminal bool
	// OwnGroup lets a local command be stopped with all its children, at the price of the user's terminal.
	OwnGroup bool
}

// Process is a command that has been started. Its user must call Close in the end.
type Process struct {
	Stdin          io.WriteCloser
	Stdout, Stderr io.Reader
	HasTerminal    bool
	// Close stops the process, as far as the connection can, and frees what it holds.
	Close func()
	// leave, if set, frees what the process holds without stopping it.
	leave func()
	// files are our ends of the streams of a process on this machine.
	files []*os.File

	exited   chan struct{}
	exitCode int
	err      error
}

// Leave is Close for a process that ends by itself when its input does, and that may have work to finish first.
func (p *Process) Leave() {
	if p.leave != nil {
		p.leave()
	} else {
		p.Close() // the host only sees its connection end
	}
}

// Exited is closed when the process has exited, or can no longer be heard of.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Result waits for the exit code, which is 128 plus the number of a fatal signal. The error is ErrLost.
func (p *Process) Result() (int, error) {
	<-p.exited
	return p.exitCode, p.err
}

func (p *Process) finish(exitCode int, err error) {
	p.exitCode, p.err = exitCode, err
	close(p.exited)
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// closesWithin reports whether signal is closed in time.
func closesWithin(signal <-chan struct{}, patience time.Duration) bool {
	select {
	case <-signal:
		return true
	case <-time.After(patience):
		return false
	}
}

func sleep(ctx context.Context, pause time.Duration) error {
	closesWithin(ctx.Done(), pause)
	return ctx.Err()
}

// complaints keeps the end of what a helper program writes to stderr.
type complaints struct {
	mu   sync.Mutex
	text []byte
	done chan struct{}
}

func collectComplaints(stderr io.Reader) *complaints {
	c := &complaints{done: make(chan struct{})}
	go func() {
		defer close(c.done)
		buf := make([]byte, 1024)
		for {
			n, err := stderr.Read(buf)
			c.mu.Lock()
			c.text = append(c.text[max(0, len(c.text)-len(buf)):], buf[:n]...)
			c.mu.Unlock()
			if err != nil {
				return
			}
		}
	}()
	return c
}

// final returns the text, after a moment for the rest of it.
func (c *complaints) final() string {
	closesWithin(c.done, 200*time.Millisecond)
	c.mu.Lock()
	defer c.mu.Unlock()
	return strings.TrimSpace(strings.ReplaceAll(string(c.text), "\r", ""))
}
