package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

const (
	// OutputLimit bounds each of a command's two output streams, in bytes.
	OutputLimit = 24 << 20
	// lingerTime is how long after a command's exit its children's output still counts.
	lingerTime = time.Second
	// stopTime is how long a cancelled command has to clean up before it is killed.
	stopTime = 500 * time.Millisecond
)

// ErrOutputLimit means that a command ran to its end, but that its output is cut short.
var ErrOutputLimit = fmt.Errorf("the command printed more than the limit of %d MiB; redirect its output to a file", OutputLimit>>20)

// Result is what a command did. Code is negative if a signal ended it.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// Run runs a program with no input.
func (e Environment) Run(ctx context.Context, argv ...string) (Result, error) {
	return e.RunWithInput(ctx, "", argv...)
}

// RunWithInput runs a program in a session of its own, which ends when ctx does. A non-zero exit
// is not an error. Whatever the program leaves running in the background lives on.
func (e Environment) RunWithInput(ctx context.Context, input string, argv ...string) (Result, error) {
	return e.RunAdjusted(ctx, input, nil, argv...)
}

// RunAdjusted is RunWithInput that shows adjust the command, with its streams, before it starts.
func (e Environment) RunAdjusted(ctx context.Context, input string, adjust func(*exec.Cmd), argv ...string) (Result, error) {
	var stdout, stderr boundedBuffer
	code, err := e.run(ctx, input, argv, &stdout, &stderr, adjust)
	if err == nil && (stdout.overflowed || stderr.overflowed) {
		err = ErrOutputLimit
	}
	return Result{Code: code, Stdout: string(stdout.data), Stderr: string(stderr.data)}, err
}

// Stream is Run for output of any size, which it passes on as it comes.
func (e Environment) Stream(ctx context.Context, argv []string, stdout, stderr io.Writer) (code int, err error) {
	return e.run(ctx, "", argv, stdout, stderr, nil)
}

func (e Environment) run(ctx context.Context, input string, argv []string, toStdout, toStderr io.Writer, adjust func(*exec.Cmd)) (code int, err error) {
	if answer, hasAnswered := askStandIn(ctx, argv); hasAnswered {
		_, _ = io.WriteString(toStdout, answer.Stdout) // as with a real program, nobody may be reading
		_, _ = io.WriteString(toStderr, answer.Stderr)
		return answer.Code, nil
	}
	toStdout, toStderr = tapped(ctx, toStdout, toStderr)
	stdout, err := newCapture(toStdout)
	if err != nil {
		return 0, err
	}
	stderr, err := newCapture(toStderr)
	if err != nil {
		stdout.finish(time.Now())
		return 0, err
	}
	cmd, err := e.Start(ctx, argv, func(cmd *exec.Cmd) {
		cmd.Stdout, cmd.Stderr = stdout.writer, stderr.writer
		if input != "" {
			cmd.Stdin, cmd.WaitDelay = strings.NewReader(input), lingerTime
		}
		if adjust != nil {
			adjust(cmd)
		}
	})
	if err == nil {
		code, err = Wait(ctx, cmd)
	}
	deadline := time.Now().Add(lingerTime)
	stdout.finish(deadline)
	stderr.finish(deadline)
	return code, err
}

// Start starts a program in a session of its own, once connect has given it its streams.
func (e Environment) Start(ctx context.Context, argv []string, connect func(*exec.Cmd)) (*exec.Cmd, error) {
	if len(argv) == 0 {
		return nil, errors.New("no command given")
	}
	program, err := e.LookPath(argv[0])
	if err != nil {
		return nil, err
	}
	for attempt := 0; ctx.Err() == nil; attempt++ {
		cmd := &exec.Cmd{Path: program, Args: argv, Env: e.All(), Dir: e.Dir, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
		connect(cmd)
		// A program that was just written is busy for as long as another request's fork holds it open.
		if err := cmd.Start(); !errors.Is(err, syscall.ETXTBSY) || attempt == 20 {
			return cmd, err
		}
		time.Sleep(10 * time.Millisecond)
	}
	return nil, ctx.Err()
}

// Wait returns the exit code of a command from Start. If ctx or this process ends first, so does the
// command's process group. A package manager in it is first left to finish, unless this process is killed.
func Wait(ctx context.Context, cmd *exec.Cmd) (int, error) {
	defer tether(cmd.Process.Pid)()
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	select {
	case err := <-exited:
		if cmd.ProcessState == nil {
			return 0, err
		}
	case <-ctx.Done():
		AwaitPackageManagers(cmd.Process.Pid)
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM)
		select {
		case <-exited:
		case <-time.After(stopTime):
		}
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		return -int(syscall.SIGKILL), ctx.Err()
	}
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return -int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}

// capture collects one output stream.
type capture struct {
	reader, writer *os.File
	done           chan error
	to             io.Writer
}

func newCapture(to io.Writer) (*capture, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &capture{reader: reader, writer: writer, done: make(chan error, 1), to: to}
	go func() {
		_, err := io.CopyBuffer(to, struct{ io.Reader }{reader}, make([]byte, 16<<10))
		c.done <- err
	}()
	return c, nil
}

type boundedBuffer struct {
	data       []byte
	overflowed bool
}

// Write drops what is past the limit: stopping a command half way could do more harm.
func (c *boundedBuffer) Write(p []byte) (int, error) {
	room := OutputLimit - len(c.data)
	c.data = append(c.data, p[:min(room, len(p))]...)
	c.overflowed = c.overflowed || len(p) > room
	return len(p), nil
}

func (c *capture) finish(deadline time.Time) {
	defer c.reader.Close()
	c.writer.Close()
	_ = c.reader.SetReadDeadline(deadline)
	if err := <-c.done; err != nil && c.readPending() {
		c.handOver()
	}
}

// readPending takes what is in the pipe already, and reports whether a writer still holds it.
func (c *capture) readPending() (stillOpen bool) {
	raw, err := c.reader.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) {
		pending := make([]byte, 1<<20)
		n, _ := syscall.Read(int(fd), pending)
		_, _ = c.to.Write(pending[:max(n, 0)])
		stillOpen = n != 0
	})
	return stillOpen
}

// handOver gives the pipe a reader that outlives the agent, or SIGPIPE would kill the daemon that
// still writes to it. The reader ends when the daemon does.
func (c *capture) handOver() {
	cmd, err := Environment{Dir: "/"}.Start(context.Background(), []string{"cat"}, func(cmd *exec.Cmd) {
		_ = syscall.SetNonblock(int(c.reader.Fd()), false)
		cmd.Stdin = c.reader
	})
	if err == nil {
		go cmd.Wait() //nolint:errcheck // only reaps it
	}
}
