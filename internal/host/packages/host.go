package packages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
)

const lockPollInterval = 500 * time.Millisecond

// Host is what every manager needs to run its tools.
type Host struct {
	Env process.Environment
	// LockTimeout is how long to wait for another program that holds the manager's lock.
	LockTimeout time.Duration
}

// CommandError is a tool's own refusal.
type CommandError struct {
	Command []string
	process.Result
}

func (e *CommandError) Error() string {
	return fmt.Sprintf("'%s' failed: %s", shellwords.Join(e.Command), cmp.Or(e.Stderr, e.Stdout))
}

// Locked reports whether the tool gave up because another program holds its lock.
func (e *CommandError) Locked() bool {
	return slices.ContainsFunc([]string{
		"System management is locked", "Could not get lock", "locked by another process", "unable to lock database",
		"Unable to lock database: temporary error", "already locked by",
	}, func(sign string) bool { return strings.Contains(e.Stderr, sign) }) ||
		strings.Contains(e.Stdout, "System management is locked")
}

// MissingToolError is a program that is not installed.
type MissingToolError struct{ Name, Path string }

func (e *MissingToolError) Error() string {
	return fmt.Sprintf("Failed to find required executable %q in paths: %s", e.Name, e.Path)
}

// exitedWith reports whether err is a tool's exit with one of the codes.
func exitedWith(err error, codes ...int) bool {
	refusal, ok := errors.AsType[*CommandError](err)
	return ok && slices.Contains(codes, refusal.Code)
}

// unlessExited drops an error that is only a tool's way to say no.
func unlessExited(err error, codes ...int) error {
	if exitedWith(err, codes...) {
		return nil
	}
	return err
}

// run runs a tool that changes nothing.
func (h Host) run(ctx context.Context, argv ...[]string) (Outcome, error) {
	return h.feed(ctx, "", slices.Concat(argv...))
}

// query returns what a command prints, also when it fails.
func (h Host) query(ctx context.Context, argv ...string) (string, error) {
	out, err := h.feed(ctx, "", argv)
	return out.Stdout, err
}

// feed is run with an input.
func (h Host) feed(ctx context.Context, input string, argv []string) (Outcome, error) {
	return h.execute(ctx, ctx, input, argv)
}

// fetch runs a tool that changes the host only by downloading, and so may be interrupted.
func (h Host) fetch(ctx context.Context, argv ...[]string) (Outcome, error) {
	words := slices.Concat(argv...)
	return change.Produce(ctx, change.Program(words...), func() (Outcome, error) { return h.feed(ctx, "", words) })
}

// commit runs a tool that changes the package database. In check mode its Outcome is empty.
func (h Host) commit(ctx context.Context, input string, argv ...[]string) (Outcome, error) {
	words := slices.Concat(argv...)
	return change.Produce(ctx, change.Program(words...), func() (Outcome, error) { return h.finish(ctx, input, words) })
}

// commitOrSimulate is commit for a tool that can say what it would do. command returns either command line.
func (h Host) commitOrSimulate(ctx context.Context, command func(simulate bool) []string) (Outcome, error) {
	apply := func() (Outcome, error) { return h.finish(ctx, "", command(false)) }
	predict := func() (Outcome, error) { return h.run(ctx, command(true)) }
	return change.ApplyOrPredict(ctx, change.Program(command(false)...), apply, predict)
}

// finish runs a tool to its end even if the task is cancelled meanwhile, because a transaction that is cut
// short leaves packages half installed. It is called only from inside the door.
func (h Host) finish(ctx context.Context, input string, argv []string) (Outcome, error) {
	return h.execute(ctx, context.WithoutCancel(ctx), input, argv)
}

// execute runs a tool in English and without questions, again and again while its lock is held.
// Once ctx ends, it starts the tool no more. Once running ends, it stops the tool.
func (h Host) execute(ctx, running context.Context, input string, argv []string) (Outcome, error) {
	if err := ctx.Err(); err != nil {
		return Outcome{}, err
	}
	if !strings.Contains(argv[0], "/") {
		tool, found := h.Env.FindTool(argv[0])
		if !found {
			return Outcome{}, &MissingToolError{argv[0], h.Env.Get("PATH")}
		}
		argv = append([]string{tool}, argv[1:]...)
	}
	env := h.Env.With("LANG=C.UTF-8", "LC_ALL=C.UTF-8", "LANGUAGE=C", "DEBIAN_FRONTEND=noninteractive", "DEBIAN_PRIORITY=critical")
	for deadline := time.Now().Add(h.LockTimeout); ; {
		ran, err := env.RunWithInput(running, input, argv...)
		out := Outcome{Command: argv, Stdout: ran.Stdout, Stderr: ran.Stderr}
		if err != nil || ran.Code == 0 {
			return out, err
		}
		refusal := &CommandError{argv, ran}
		if !refusal.Locked() || time.Now().After(deadline) {
			return out, refusal
		}
		select {
		case <-time.After(lockPollInterval):
		case <-ctx.Done():
			return out, ctx.Err()
		}
	}
}
