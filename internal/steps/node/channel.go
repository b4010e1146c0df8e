package node

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/wire"
)

// channel carries a step's salt commands to the controller. It is a socket and two scripts, in a
// folder that only the step's user can enter and that goes when the step ends.
type channel struct {
	dir      string
	listener net.Listener
	send     func(Message) error

	mu      sync.Mutex
	callers []net.Conn
	// waiting counts the callers that have not gone yet.
	waiting int
}

func openChannel(env process.Environment, send func(Message) error) (c *channel, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// The first folder may forbid programs, or have too long a path for a socket.
	for _, parent := range []string{env.TempDir(), "/tmp", filepath.Dir(self)} {
		c = &channel{send: send}
		if err = c.listen(parent, self); err == nil {
			go c.accept()
			return c, nil
		}
		os.RemoveAll(c.dir)
	}
	return nil, fmt.Errorf("cannot make the step's salt command: %w", err)
}

func (c *channel) socket() string { return c.dir + "/socket" }

func (c *channel) listen(parent, self string) (err error) {
	if c.dir, err = os.MkdirTemp(parent, ".slipway-step-"); err != nil {
		return err
	}
	for _, program := range []string{"salt", "salt-call"} {
		script := fmt.Sprintf("#!/bin/sh\nexec %s agent ask %s %s \"$@\"\n", shellwords.Quote(self), shellwords.Quote(c.socket()), program)
		path := c.dir + "/" + program
		if err := cmp.Or(os.WriteFile(path, []byte(script), 0o700), unix.Access(path, unix.X_OK)); err != nil {
			return err
		}
	}
	c.listener, err = net.Listen("unix", c.socket())
	return err
}

func (c *channel) close() {
	c.listener.Close()
	os.RemoveAll(c.dir)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, caller := range c.callers {
		caller.Close()
	}
}

func (c *channel) accept() {
	for {
		conn, err := c.listener.Accept()
		if err != nil {
			return
		}
		go c.serve(conn)
	}
}

// serve takes either a command or an answer. Answers come by the socket too, since the agent that
// gets them may be a newer one than that which runs the step.
func (c *channel) serve(conn net.Conn) {
	defer conn.Close()
	var m Message
	if json.NewDecoder(conn).Decode(&m) != nil {
		return
	}
	c.mu.Lock()
	if m.Argv != nil {
		c.callers = append(c.callers, conn)
		c.waiting++
	}
	callers := c.callers
	c.mu.Unlock()
	if m.Argv == nil {
		if m.Call > 0 && m.Call <= len(callers) {
			_ = json.NewEncoder(callers[m.Call-1]).Encode(m) // the caller may have gone
		}
		return
	}
	if c.send(Message{Call: len(callers), Argv: m.Argv, Socket: c.socket()}) == nil {
		_, _ = io.Copy(io.Discard, conn) // until the caller goes
		_ = c.send(Message{Call: len(callers), Ended: true})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting--
}

// stopIfUnanswerable ends a step that waits for a salt command after the controller has gone. If it went on
// with that command failed, it would do its later parts without the earlier.
func (c *channel) stopIfUnanswerable(ctx context.Context, detached <-chan struct{}, stop context.CancelCauseFunc) {
	select {
	case <-detached:
	case <-ctx.Done():
	}
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		c.mu.Lock()
		if c.waiting > 0 {
			stop(wire.ErrCutShort)
		}
		c.mu.Unlock()
	}
}

// deliver returns once the message has been passed on, so that answers keep their order.
func deliver(socket, message string) error {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err = io.WriteString(conn, message); err == nil {
		_, err = io.Copy(io.Discard, conn)
	}
	return err
}

// Ask is the salt command of a step. args are the socket, the program's name and its arguments.
func Ask(args []string) (exitCode int) {
	exitCode, err := ask(args)
	if err != nil {
		fmt.Fprintf(os.Stderr, "[CRITICAL] Slipway answers this command only while its step runs: %v\n", err)
		return 1
	}
	return exitCode
}

func ask(args []string) (exitCode int, err error) {
	conn, err := net.Dial("unix", args[0])
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	var question Message
	for _, arg := range args[1:] {
		question.Argv = append(question.Argv, []byte(arg))
	}
	if err := json.NewEncoder(conn).Encode(question); err != nil {
		return 0, err
	}
	for answers := json.NewDecoder(conn); ; {
		var m Message
		if err := answers.Decode(&m); err != nil || m.Ended {
			return m.Code, err
		}
		_, _ = os.Stdout.Write(m.Stdout) // a closed pipe ends the process
		_, _ = os.Stderr.Write(m.Stderr)
	}
}
