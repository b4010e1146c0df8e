// Package terminal runs a program on a pseudo-terminal, and answers its prompts.
package terminal

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/creack/pty"

	"github.com/slipway-project/slipway/internal/host/process"
)

// answerDelay lets a program that has just printed a password prompt finish switching echo off,
// which discards what was typed before.
const answerDelay = 50 * time.Millisecond

// ErrTimeout means that the program neither prompted nor ended in time.
var ErrTimeout = errors.New("command exceeded timeout")

// Dialogue says how to talk to a program.
type Dialogue struct {
	Echo bool
	// Timeout bounds the wait for each prompt and for the end. Zero means no bound.
	Timeout time.Duration
	// Answer is given the output since the last prompt. If that holds a prompt, it returns the
	// reply and where the prompt ends; if not, an end of 0.
	Answer func(pending string) (reply string, end int, err error)
}

// Run returns the program's exit code and all that it printed, as Stdout.
func (d Dialogue) Run(ctx context.Context, env process.Environment, argv []string) (process.Result, error) {
	ours, theirs, err := pty.Open()
	if err != nil {
		return process.Result{}, err
	}
	defer ours.Close()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	cmd, err := d.start(ctx, env, argv, theirs)
	if theirs.Close(); err != nil {
		return process.Result{}, err
	}
	output, err := d.converse(ctx, ours)
	if err != nil {
		stop(err)
	} else if d.Timeout > 0 {
		defer time.AfterFunc(d.Timeout, func() { stop(ErrTimeout) }).Stop()
	}
	code, err := process.Wait(ctx, cmd)
	if cause := context.Cause(ctx); cause != nil {
		err = cause
	}
	return process.Result{Code: code, Stdout: output}, err
}

func (d Dialogue) start(ctx context.Context, env process.Environment, argv []string, terminal *os.File) (*exec.Cmd, error) {
	if err := pty.Setsize(terminal, &pty.Winsize{Rows: 24, Cols: 80}); err != nil {
		return nil, err
	}
	if !d.Echo {
		if err := echoOff(int(terminal.Fd())); err != nil {
			return nil, err
		}
	}
	return startOn(ctx, env, argv, terminal)
}

func (d Dialogue) converse(ctx context.Context, terminal *os.File) (string, error) {
	chunks := readChunks(ctx, terminal)
	var output []byte
	var expired <-chan time.Time
	for answered, fresh := 0, true; len(output) <= process.OutputLimit; {
		if fresh && d.Timeout > 0 {
			expired = time.After(d.Timeout)
		}
		reply, end, err := d.Answer(string(output[answered:]))
		if fresh = end > 0; err != nil {
			return string(output), err
		} else if fresh {
			answered += end
			time.Sleep(answerDelay)
			_, _ = io.WriteString(terminal, reply) // a program that has gone is noticed by the reader
			continue
		}
		select {
		case chunk, open := <-chunks:
			if output = append(output, chunk...); !open {
				return string(output), nil
			}
		case <-expired:
			return string(output), ErrTimeout
		case <-ctx.Done():
			return string(output), ctx.Err()
		}
	}
	return "", process.ErrOutputLimit
}

func readChunks(ctx context.Context, terminal io.Reader) <-chan []byte {
	chunks := make(chan []byte)
	go func() {
		defer close(chunks)
		for {
			chunk := make([]byte, 16<<10)
			n, err := terminal.Read(chunk)
			if err != nil {
				return
			}
			select {
			case chunks <- chunk[:n]:
			case <-ctx.Done():
				return
			}
		}
	}()
	return chunks
}
