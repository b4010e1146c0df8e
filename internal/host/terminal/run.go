package terminal

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/host/process"
)

const (
	pollMilliseconds = 20
	// drainTime bounds the reading of what is left once a program has ended.
	drainTime = time.Second
)

// Run runs a program on a terminal at which nobody types, as sshd does: all that it prints is Stdout,
// and the terminal hangs up when the program ends, whatever it has left in the background.
func Run(ctx context.Context, env process.Environment, argv ...string) (process.Result, error) {
	ours, theirs, err := pty.Open()
	if err != nil {
		return process.Result{}, err
	}
	defer ours.Close()
	cmd, err := startOn(ctx, env, argv, theirs)
	if theirs.Close(); err != nil {
		return process.Result{}, err
	}
	running, ended := context.WithCancel(context.Background())
	printed := make(chan []byte)
	go func() { printed <- readUntilDrained(running, int(ours.Fd())) }()
	code, err := process.Wait(ctx, cmd)
	ended()
	output := <-printed
	if err == nil && len(output) > process.OutputLimit {
		err = process.ErrOutputLimit
	}
	return process.Result{Code: code, Stdout: string(output)}, err
}

func startOn(ctx context.Context, env process.Environment, argv []string, terminal *os.File) (*exec.Cmd, error) {
	return env.Start(ctx, argv, func(cmd *exec.Cmd) {
		cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Setctty = terminal, terminal, terminal, true
	})
}

// readUntilDrained stops keeping output once it is past the limit, but reads on so that the program can end.
func readUntilDrained(running context.Context, terminal int) (output []byte) {
	chunk := make([]byte, 16<<10)
	var endedAt time.Time
	for endedAt.IsZero() || time.Since(endedAt) < drainTime {
		if endedAt.IsZero() && running.Err() != nil {
			endedAt = time.Now()
		}
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(terminal), Events: unix.POLLIN}}, pollMilliseconds)
		if n > 0 {
			n, err = unix.Read(terminal, chunk)
		}
		switch {
		case n > 0 && len(output) <= process.OutputLimit:
			output = append(output, chunk[:n]...)
		case n > 0 || errors.Is(err, unix.EINTR):
		case !endedAt.IsZero():
			return output
		case err != nil: // nothing has the terminal open, but the program may yet open /dev/tty
			time.Sleep(time.Millisecond)
		}
	}
	return output
}
