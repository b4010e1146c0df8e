package remote

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/remote/transport"
	"github.com/slipway-project/slipway/internal/wire"
)

var errTooMuchOutput = fmt.Errorf("the command printed more than %d MiB", wire.MaxMessage>>20)

type commandResult struct {
	exitCode       int
	stdout, stderr string
}

// inShell lets a login shell of any family run a POSIX script.
func inShell(script string) string { return "exec /bin/sh -c " + shellwords.Quote(script) }

func (h *host) run(ctx context.Context, b Become, command string) (commandResult, error) {
	if err := h.hold(); err != nil {
		return commandResult{}, err
	}
	defer h.processes.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.open, cancel)()

	if h.target.Connector != nil {
		exitCode, stdout, stderr, err := h.target.Connector.Run(ctx, b, command, nil)
		return commandResult{exitCode, stdout, stderr}, connectorFailure(err)
	}
	return h.runAnyhow(ctx, b, command)
}

// runAnyhow tries again with a terminal if the become method insists on one.
func (h *host) runAnyhow(ctx context.Context, b Become, command string) (commandResult, error) {
	terminal := h.target.givesTerminal() || b.needsTerminal()
	result, err := h.runOnce(ctx, b, command, terminal)
	if refusal, ok := errors.AsType[needsTerminalError](err); ok && !terminal { // so the command did not run
		result, err = h.runOnce(ctx, b, command, true)
	} else if ok {
		err = refusal.error
	}
	return result, ownFailure(err)
}

// ownFailure marks an error of ours as the agent's, unless it is the connection's.
func ownFailure(err error) error {
	switch err.(type) { //nolint:errorlint // the marks are never wrapped
	case nil, connectionError, agentError:
		return err
	}
	return agentError{err}
}

func (h *host) runOnce(ctx context.Context, b Become, command string, terminal bool) (commandResult, error) {
	mark := newMark()
	e, err := b.escalate(ctx, command, mark)
	if err != nil {
		return commandResult{}, err
	}
	if b.active() {
		command = inShell(e.line)
	}
	_, process, err := h.start(ctx, transport.Command{Line: command, Terminal: terminal, OwnGroup: !b.active()})
	if err != nil {
		return commandResult{}, err
	}
	s := newSession(process, mark, e, wire.MaxMessage)
	if err := s.awaitBecome(ctx, h.startPatience()); err != nil {
		s.abandon()
		return commandResult{}, err
	}
	defer process.Close()
	if !process.HasTerminal {
		go process.Stdin.Close()
	}

	var result commandResult
	finished := make(chan error, 1)
	go func() {
		var err error
		result, err = s.collect()
		finished <- err
	}()
	select {
	case err := <-finished:
		return result, err
	case <-ctx.Done():
		return commandResult{}, ctx.Err()
	}
}

// collect reads a command's output to its end.
func (s *session) collect() (commandResult, error) {
	stdout, _ := io.ReadAll(io.LimitReader(s.stdout, wire.MaxMessage+1)) // a lost connection shows in the result
	if len(stdout) > wire.MaxMessage {
		return commandResult{}, errTooMuchOutput
	}
	<-s.process.Exited()
	exitCode, err := s.wait()
	if err != nil {
		return commandResult{}, connectionError{fmt.Errorf("%w during the command, %w", err, ErrInDoubt)}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stderrCut {
		return commandResult{}, errTooMuchOutput
	}
	return commandResult{exitCode: exitCode, stdout: string(stdout), stderr: string(s.stderr)}, nil
}
