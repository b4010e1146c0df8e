package transport

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/remote/sshconfig"
)

// keepAliveRequest asks nothing of a server but an answer.
const keepAliveRequest = "keepalive@openssh.com"

// nativeConn is a connection of the built-in SSH client.
type nativeConn struct {
	client   *ssh.Client
	settings *sshconfig.Settings
	done     chan struct{}
	markDone func()
}

func newNativeConn(client *ssh.Client, s *sshconfig.Settings) *nativeConn {
	c := &nativeConn{client: client, settings: s, done: make(chan struct{})}
	c.markDone = sync.OnceFunc(func() { close(c.done) })
	if s.ForwardSocket != "" {
		_ = agent.ForwardToRemote(client, s.ForwardSocket) // as with ssh, a dead agent is simply not forwarded
	}
	go func() {
		_ = client.Wait()
		c.Close()
	}()
	if interval, count := keepAlive(s); interval > 0 && count > 0 {
		go func() {
			for !closesWithin(c.done, interval) {
				c.Check(interval * time.Duration(count))
			}
		}()
	}
	return c
}

func (c *nativeConn) Usable() bool { return !isClosed(c.done) }

func (c *nativeConn) Close() {
	c.markDone()
	c.client.Close()
}

func (c *nativeConn) Check(patience time.Duration) bool {
	deadline := time.AfterFunc(patience, c.Close)
	defer deadline.Stop()
	answered := make(chan error, 1)
	go func() {
		_, _, err := c.client.SendRequest(keepAliveRequest, true, nil)
		answered <- err
	}()
	select {
	case err := <-answered:
		if err != nil {
			c.Close()
		}
	case <-c.done:
	}
	return c.Usable()
}

func (c *nativeConn) Start(ctx context.Context, command Command) (*Process, error) {
	// A host that has vanished answers nothing, and TCP would take minutes to say so.
	watchdog := time.AfterFunc(connectTimeout(c.settings), func() { c.Check(connectTimeout(c.settings)) })
	defer watchdog.Stop()
	type outcome struct {
		process *Process
		err     error
	}
	started := make(chan outcome)
	go func() {
		process, err := c.startSession(ctx, command)
		select {
		case started <- outcome{process, err}:
		case <-ctx.Done():
			if err == nil {
				process.Close()
			}
		}
	}()
	select {
	case o := <-started:
		return o.process, o.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// openSession waits for a turn while the server has as many sessions as it allows.
func (c *nativeConn) openSession(ctx context.Context) (ssh.Channel, <-chan *ssh.Request, error) {
	for giveUp := time.Now().Add(loginPatience); ; {
		channel, requests, err := c.client.OpenChannel("session", nil)
		switch {
		case err == nil:
			return channel, requests, nil
		case !is[*ssh.OpenChannelError](err):
			c.Close()
			return nil, nil, ErrLost
		case time.Now().After(giveUp) || sleep(ctx, 100*time.Millisecond) != nil:
			return nil, nil, diag.Errorf(diag.Pos{}, "the server allows no further session: %w", err).
				WithHint("each user that tasks work as at one time takes a session; see MaxSessions in the host's sshd_config")
		}
	}
}

func (c *nativeConn) startSession(ctx context.Context, command Command) (*Process, error) {
	channel, requests, err := c.openSession(ctx)
	if err != nil {
		return nil, err
	}
	process := &Process{
		Stdin: channelInput{channel}, Stdout: channel, Stderr: channel.Stderr(),
		Close: func() { go channel.Close() }, exited: make(chan struct{}),
	}
	go c.awaitExit(requests, process)

	// Requests that want no reply cost no round trip. If they fail, so does the last one.
	for _, pair := range c.settings.Env {
		name, content, _ := strings.Cut(pair, "=")
		_, _ = channel.SendRequest("env", false, ssh.Marshal(struct{ Name, Value string }{name, content}))
	}
	if c.settings.ForwardSocket != "" {
		_, _ = channel.SendRequest("auth-agent-req@openssh.com", false, nil)
	}
	if command.Terminal {
		process.HasTerminal, _ = channel.SendRequest("pty-req", true, ssh.Marshal(struct {
			Term                         string
			Columns, Rows, Width, Height uint32
			Modes                        string
		}{Term: os.Getenv("TERM"), Modes: "\x00"}))
	}
	if !c.Usable() || ctx.Err() != nil {
		process.Close()
		return nil, errors.Join(ErrLost, ctx.Err())
	}
	// If the reply is lost, the command may have run, and it is for the process to report that.
	if ok, err := channel.SendRequest("exec", true, ssh.Marshal(struct{ Command string }{command.Line})); err == nil && !ok {
		process.Close()
		return nil, fmt.Errorf("%s does not let this account run commands", address(c.settings))
	}
	return process, nil
}

func (c *nativeConn) awaitExit(requests <-chan *ssh.Request, process *Process) {
	for request := range requests {
		switch {
		case isClosed(process.exited):
		case request.Type == "exit-status" && len(request.Payload) >= 4:
			process.finish(int(binary.BigEndian.Uint32(request.Payload)), nil)
		case request.Type == "exit-signal":
			process.finish(128+signalNumber(request.Payload), nil)
		}
		_ = request.Reply(false, nil) // does nothing unless a reply is wanted
	}
	if !isClosed(process.exited) {
		process.finish(0, ErrLost)
	}
}

// signalNumber reads an exit-signal message. The numbers are Linux's, whatever the controller runs on.
func signalNumber(payload []byte) int {
	var message struct {
		Name string
		Rest []byte `ssh:"rest"`
	}
	_ = ssh.Unmarshal(payload, &message) // a bad one names no signal
	number, ok := map[string]int{
		"HUP": 1, "INT": 2, "QUIT": 3, "ILL": 4, "ABRT": 6, "FPE": 8, "KILL": 9,
		"USR1": 10, "SEGV": 11, "USR2": 12, "PIPE": 13, "ALRM": 14, "TERM": 15,
	}[message.Name]
	if !ok {
		return 127
	}
	return number
}

// channelInput closes only the way to the process.
type channelInput struct{ ssh.Channel }

func (c channelInput) Close() error { return c.CloseWrite() }
