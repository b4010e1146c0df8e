package transport

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/remote/sshconfig"
)

const (
	// sshFailed is the exit code by which ssh reports its own failures.
	sshFailed = 255
	// anchorReply is what the anchor prints when it starts, and for each line that it reads.
	anchorReply = "slipway-connected"
	// maxSocketDir leaves room in a socket's address for its name and the suffix that ssh adds.
	maxSocketDir = 60
)

// systemConn is a connection of the system's ssh. One ssh, the anchor, holds it for as long as its
// stdin is open, so it cannot outlive the controller. The others share it through a control socket.
type systemConn struct {
	program, host string
	args, env     []string
	scratch       string
	askpass       *os.File
	anchor        *Process
	replies       chan struct{}
	checking      sync.Mutex
	close         func()
}

func (d *Dialer) dialSystem(ctx context.Context, to Destination, args []string, s *sshconfig.Settings) (*systemConn, error) {
	program, err := exec.LookPath(cmp.Or(to.Program, "ssh"))
	if err != nil {
		return nil, diag.Errorf(diag.Pos{}, "%w", err).WithHint("install the OpenSSH client")
	}
	server := d.gateFor(s, false)
	if err := server.enter(ctx); err != nil {
		return nil, err
	}
	defer server.leave()
	if err := checkRoomForProcess(); err != nil {
		return nil, err
	}

	c := &systemConn{program: program, host: to.Host, args: slices.Clone(args), replies: make(chan struct{}, 1)}
	c.close = sync.OnceFunc(c.release)
	if err := c.prepare(to.Password, s); err != nil {
		c.Close()
		return nil, fmt.Errorf("cannot prepare for ssh: %w", err)
	}
	if err := c.startAnchor(ctx, s); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *systemConn) prepare(password string, s *sshconfig.Settings) error {
	parent := os.TempDir()
	if len(parent) > maxSocketDir || strings.Contains(parent, "%") {
		parent = "/tmp"
	}
	var err error
	if c.scratch, err = os.MkdirTemp(parent, "slipway-"); err != nil {
		return err
	}
	if !isSocket(s.ControlPath) { // else the user has logged in already, perhaps with a second factor
		c.args = append(c.args, "-S", filepath.Join(c.scratch, "ssh"))
	}
	if s.AliveInterval < 0 {
		interval, count := keepAlive(s)
		c.args = slices.Concat(c.args, sshconfig.Option("ServerAliveInterval", strconv.Itoa(int(interval.Seconds()))),
			sshconfig.Option("ServerAliveCountMax", strconv.Itoa(count)))
	}
	if password == "" {
		return nil
	}
	return c.offerPassword(password)
}

// offerPassword lets ssh ask a script, which reads a named pipe. So the password is in no file,
// command line or environment.
func (c *systemConn) offerPassword(password string) error {
	pipe, script := filepath.Join(c.scratch, "secret"), filepath.Join(c.scratch, "askpass")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		return err
	}
	var err error
	if c.askpass, err = os.OpenFile(pipe, os.O_RDWR, 0); err != nil {
		return err
	}
	// Enough for each method of a jump host and of the host itself.
	go io.WriteString(c.askpass, strings.Repeat(password+"\n", 8)) //nolint:errcheck // ssh then fails to log in
	c.args = append(c.args, sshconfig.Option("NumberOfPasswordPrompts", "1")...)
	c.env = append(os.Environ(), "SSH_ASKPASS="+script, "SSH_ASKPASS_REQUIRE=force")
	return os.WriteFile(script, fmt.Appendf(nil,
		"#!/bin/sh\ncase $1 in *[Pp]assword*) IFS= read -r line <%s && printf '%%s\\n' \"$line\";; *) exit 1;; esac\n",
		shellwords.Quote(pipe)), 0o700)
}

func (c *systemConn) command(master string, terminal bool, line string) *exec.Cmd {
	tty := []string{"-T"}
	if terminal {
		tty = []string{"-tt", "-e", "none"}
	}
	cmd := exec.Command(c.program, slices.Concat(
		[]string{"-o", "ControlMaster=" + master, "-o", "ControlPersist=no"}, c.args, tty, []string{c.host, line})...)
	cmd.Env = c.env
	return cmd
}

func (c *systemConn) startAnchor(ctx context.Context, s *sshconfig.Settings) error {
	script := fmt.Sprintf("while echo %s && read -r line; do :; done", anchorReply)
	var err error
	if c.anchor, err = spawn(c.command("auto", false, "exec /bin/sh -c "+shellwords.Quote(script)), pipeInput, nil); err != nil {
		return err
	}
	stderr := collectComplaints(c.anchor.Stderr)
	go func() {
		for lines := bufio.NewScanner(c.anchor.Stdout); lines.Scan(); {
			if strings.HasSuffix(lines.Text(), anchorReply) && len(c.replies) == 0 {
				c.replies <- struct{}{}
			}
		}
	}()
	select {
	case <-c.replies:
		return nil
	case <-c.anchor.Exited():
		exitCode, _ := c.anchor.Result()
		return classifyComplaint(cmp.Or(stderr.final(), fmt.Sprintf("ssh ended with exit code %d", exitCode)))
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(connectTimeout(s) + loginPatience):
		return networkError{errors.New("ssh timed out while logging in")}
	}
}

func (c *systemConn) Start(_ context.Context, command Command) (*Process, error) {
	if !c.Usable() {
		return nil, ErrLost
	}
	input := pipeInput
	if command.Terminal {
		input = pty.Open // ssh gives the remote terminal the settings of its stdin
	}
	process, err := spawn(c.command("no", command.Terminal, command.Line), input, func(exitCode int) error {
		if exitCode == sshFailed && !c.Check(defaultTimeout) { // else it is the command's own
			return ErrLost
		}
		return nil
	})
	if err == nil && command.Terminal {
		process.Stdin, process.HasTerminal = terminalInput{process.Stdin}, true
	}
	return process, err
}

func (c *systemConn) Usable() bool { return !isClosed(c.anchor.Exited()) }

func (c *systemConn) Check(patience time.Duration) bool {
	c.checking.Lock()
	defer c.checking.Unlock()
	_, _ = io.WriteString(c.anchor.Stdin, "\n") // no reply follows if this fails
	select {
	case <-c.replies:
		return true
	case <-c.anchor.Exited():
	case <-time.After(patience):
	}
	c.Close()
	return false
}

func (c *systemConn) Close() { c.close() }

func (c *systemConn) release() {
	if c.anchor != nil {
		c.anchor.Close()
	}
	if c.askpass != nil {
		c.askpass.Close()
	}
	if c.scratch != "" {
		os.RemoveAll(c.scratch)
	}
}
