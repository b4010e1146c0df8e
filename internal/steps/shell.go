package steps

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/steps/node"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// Limits on what a node may ask of the controller.
const (
	maxMessage   = 8 << 20
	maxSaltCalls = 256 // at once
	answerSize   = 1 << 20
)

// session is one run of a step's shell code. It reads the node's messages, which it is given as a sink.
type session struct {
	*Runner
	ctx            context.Context
	node           string
	stdout, stderr io.Writer
	pending        []byte
	// isReplay is set once the messages are those of a command that has ended, whose salt commands have been answered.
	isReplay bool

	calls   sync.WaitGroup
	mu      sync.Mutex
	cancels map[int]context.CancelFunc
}

func (r *Runner) shell(ctx context.Context, host, command string, stdout, stderr io.Writer) (int, error) {
	answering, stop := context.WithCancel(engine.Aside(ctx))
	s := &session{Runner: r, ctx: answering, node: host, stdout: stdout, stderr: stderr, cancels: map[int]context.CancelFunc{}}
	result, err := r.call(ctx, host, &wire.Request{Op: node.OpRun, Args: value.DictOf("command", command, "channel", r.Salt != nil), Sink: s})
	s.mu.Lock() // no call starts after this
	stop()
	s.mu.Unlock()
	s.calls.Wait()
	code, hasCode := value.AsInt(result.Get("code"))
	if err == nil && !hasCode {
		err = errors.New("the node gave no exit code")
	}
	return int(code), err
}

// BeginReplay makes the session a wire.Replayer.
func (s *session) BeginReplay() { s.isReplay = true }

func (s *session) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		if s.pending = append(s.pending, line...); len(s.pending) > maxMessage {
			return 0, errors.New("the node sent a message past the limit")
		} else if line[len(line)-1] != '\n' {
			continue
		}
		var m node.Message
		if err := json.Unmarshal(s.pending, &m); err != nil {
			return 0, err
		}
		s.pending = s.pending[:0]
		if err := s.receive(m); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (s *session) receive(m node.Message) error {
	if m.Call == 0 {
		_, _ = s.stdout.Write(m.Stdout) // a scanner takes everything
		_, _ = s.stderr.Write(m.Stderr)
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch cancel := s.cancels[m.Call]; {
	case cancel != nil:
		cancel()
		delete(s.cancels, m.Call)
	case m.Ended || s.isReplay || s.ctx.Err() != nil:
	case s.Salt == nil || len(m.Argv) == 0 || !slices.Contains([]string{"salt", "salt-call"}, string(m.Argv[0])):
		return errors.New("the node asked for a command that it was not offered")
	case len(s.cancels) >= maxSaltCalls:
		return errors.New("the step runs too many salt commands at once")
	default:
		ctx, cancel := context.WithCancel(s.ctx)
		s.cancels[m.Call] = cancel
		s.calls.Go(func() { s.answer(ctx, m) })
	}
	return nil
}

func (s *session) answer(ctx context.Context, question node.Message) {
	deliver := func(m node.Message) error {
		m.Call = question.Call
		encoded, _ := json.Marshal(m) // it has only bytes and numbers
		_, err := s.call(ctx, s.node, &wire.Request{Op: node.OpAnswer, Args: value.DictOf("socket", question.Socket, "message", string(encoded))})
		return err
	}
	send := func(m node.Message) (err error) {
		for piece := range slices.Chunk(m.Stdout, answerSize) {
			err = errors.Join(err, deliver(node.Message{Stdout: piece}))
		}
		for piece := range slices.Chunk(m.Stderr, answerSize) {
			err = errors.Join(err, deliver(node.Message{Stderr: piece}))
		}
		return err
	}
	argv := make([]string, len(question.Argv))
	for i, arg := range question.Argv {
		argv[i] = string(arg)
	}
	code := s.Salt(ctx, s.node, argv, node.Stream{Send: send}, node.Stream{Send: send, IsError: true})
	_ = deliver(node.Message{Ended: true, Code: code}) // if the node is lost, so is the step
}
