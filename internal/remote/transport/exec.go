package transport

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// SecretFileVariable holds the path of the file with an Exec's Secret.
const SecretFileVariable = "SLIPWAY_SECRET_FILE"

// Exec is a program on this machine that runs a command somewhere else, such as "docker exec -i web".
type Exec struct {
	// Line is for /bin/sh. It gets the command's words as further arguments.
	Line string
	// Shell runs commands on the host. It defaults to /bin/sh.
	Shell string
	// Env holds more variables for the program, each ended by a NUL.
	Env string
	// Secret, if set, is kept in a private file while the connection lasts, and so out of the list of processes.
	Secret string
	// PassesTerminal is set if the command gets the program's own terminal.
	PassesTerminal bool
}

type execConn struct {
	Exec
	env    []string
	closed chan struct{}
	close  func()
}

// DialExec returns a connection once the program has been seen to run a command.
func DialExec(ctx context.Context, e Exec, patience time.Duration) (Conn, error) {
	c := &execConn{Exec: e, closed: make(chan struct{})}
	c.env = append(os.Environ(), strings.FieldsFunc(e.Env, func(r rune) bool { return r == 0 })...)
	var secretFile string
	c.close = sync.OnceFunc(func() {
		close(c.closed)
		os.Remove(secretFile)
	})
	var err error
	if e.Secret != "" {
		secretFile, err = writePrivate(e.Secret)
		c.env = append(c.env, SecretFileVariable+"="+secretFile)
	}
	if err == nil {
		err = c.probe(ctx, patience)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func writePrivate(text string) (path string, err error) {
	file, err := os.CreateTemp("", "slipway-")
	if err != nil {
		return "", err
	}
	if _, err := file.WriteString(text); err != nil {
		file.Close()
		return file.Name(), err
	}
	return file.Name(), file.Close()
}

// probe tells a host that is not there from a command that fails, which such programs report in the same way.
func (c *execConn) probe(ctx context.Context, patience time.Duration) error {
	process, err := c.Start(ctx, Command{Line: "exit 0"})
	if err != nil {
		return err
	}
	defer process.Close()
	process.Stdin.Close()
	said := collectComplaints(io.MultiReader(process.Stderr, process.Stdout))
	select {
	case <-process.Exited():
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(patience):
		return fmt.Errorf("no answer within %s", patience)
	}
	if exitCode, _ := process.Result(); exitCode != 0 {
		return fmt.Errorf("%s (exit code %d)", said.final(), exitCode)
	}
	return nil
}

func (c *execConn) Usable() bool { return !isClosed(c.closed) }
func (c *execConn) Close()       { c.close() }

func (c *execConn) Check(patience time.Duration) bool {
	if c.Usable() && c.probe(context.Background(), patience) != nil {
		c.Close()
	}
	return c.Usable()
}

func (c *execConn) Start(_ context.Context, command Command) (process *Process, err error) {
	shell := c.Shell
	if shell == "" {
		shell = "/bin/sh"
	}
	cmd := exec.Command("/bin/sh", "-c", c.Line+` "$@"`, "sh", shell, "-c", command.Line)
	cmd.Env = c.env
	if command.Terminal && c.PassesTerminal {
		process, err = spawnOnTerminal(cmd)
	} else {
		// Ctrl-C must not end the program before the agent has been told.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		process, err = spawn(cmd, pipeInput, nil)
	}
	if err == nil {
		process.leave = func() { closeFiles(process.files) }
	}
	return process, err
}
