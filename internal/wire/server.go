package wire

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"sync"
	"time"

	"github.com/slipway-project/slipway/internal/value"
)

// stopGrace is how long cancelled operations get to clean up before Serve returns without them.
const stopGrace = 10 * time.Second

// ErrStale is what a Handler returns, before it has done anything, to have the request run by a
// fresh agent instead.
var ErrStale = errors.New("the agent is out of date")

type server struct {
	handler Handler
	running sync.WaitGroup

	writing      sync.Mutex
	toController io.Writer

	mu           sync.Mutex
	cancels      map[uint32]context.CancelFunc
	streams      map[uint32]*incomingFile
	lastStreamID uint32
}

// Serve is the agent's end of the protocol. When ctx ends or the controller goes away, it cancels
// the requests that are running, and waits for them. The controller going away is no error.
func Serve(ctx context.Context, fromController io.Reader, toController io.Writer, handler Handler) error {
	if _, err := io.WriteString(toController, Greeting+"\n"); err != nil {
		return err
	}
	s := &server{
		handler:      handler,
		toController: toController,
		cancels:      map[uint32]context.CancelFunc{},
		streams:      map[uint32]*incomingFile{},
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- s.readFrames(ctx, bufio.NewReader(fromController)) }()
	var err error
	select {
	case err = <-ended:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	s.mu.Lock() // no request starts after this
	stop()
	s.mu.Unlock()

	idle := make(chan struct{})
	go func() {
		s.running.Wait()
		close(idle)
	}()
	select {
	case <-idle:
	case <-time.After(stopGrace):
		err = errors.Join(err, errors.New("an operation did not stop when it was cancelled"))
	}
	return err
}

func (s *server) readFrames(ctx context.Context, fromController io.Reader) error {
	for {
		f, err := readFrame(fromController)
		if _, isNonsense := errors.AsType[*NonsenseError](err); isNonsense {
			return err
		} else if err != nil {
			return nil
		}
		switch f.kind {
		case frameGoodbye:
			return nil
		case framePing:
			go s.send(encodeAnswer(f.id, &value.Dict{}, nil))
		case frameRequest, frameSeries:
			payloads, err := requestsIn(f)
			if err != nil {
				return &NonsenseError{Cause: err}
			}
			s.start(ctx, f.id, payloads)
		case frameCancel:
			s.cancel(f.id)
		case frameFileData, frameFileEnd:
			if err := s.receiveFile(f); err != nil {
				return err
			}
		default:
			return nonsense("the controller sent a message of kind %d, which only an agent sends", f.kind)
		}
	}
}

// send drops errors: whatever breaks the output also ends the input, and that stops the server.
func (s *server) send(sealed []byte) {
	s.writing.Lock()
	defer s.writing.Unlock()
	_, _ = s.toController.Write(sealed)
}

func (s *server) start(serving context.Context, id uint32, payloads [][]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if serving.Err() != nil {
		return
	}
	ctx, cancel := context.WithCancel(serving)
	s.cancels[id] = cancel
	s.running.Go(func() {
		defer s.cancel(id)
		filesBefore := 0
		for _, payload := range payloads {
			result, err := s.run(ctx, id, payload, &filesBefore)
			// What an operation says as the agent is stopped under it is not its result.
			if serving.Err() != nil {
				return
			}
			answer := encodeAnswer(id, result, err)
			if s.send(answer); frameKind(answer[0]) != frameReply || ctx.Err() != nil {
				return
			}
		}
	})
}

func (s *server) cancel(id uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.cancels[id]; cancel != nil {
		cancel()
		delete(s.cancels, id)
	}
}

// run counts the request's files in filesBefore, since those of a series are numbered through.
func (s *server) run(ctx context.Context, id uint32, payload []byte, filesBefore *int) (result *value.Dict, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("a bug in Slipway's agent: %v\n%s", problem, debug.Stack())
		}
	}()
	request, hasSink, err := decodeRequest(payload)
	if err != nil {
		return nil, &NonsenseError{Cause: err}
	}
	request.Sink = &sink{ctx: ctx, server: s, requestID: id, wanted: hasSink}
	for i := range request.Files {
		if index := *filesBefore + i; request.Files[i].Open == nil {
			request.Files[i].Open = func() (io.ReadCloser, error) { return s.openFile(ctx, id, index), nil }
		}
	}
	*filesBefore += len(request.Files)
	return s.handler(ctx, request)
}

func encodeAnswer(id uint32, result *value.Dict, err error) []byte {
	if errors.Is(err, ErrStale) {
		return newFrame(frameStale, id, nil)
	}
	if err == nil {
		e := newEncoder()
		e.value(result, 0)
		if len(e.buf) > MaxMessage {
			e.fail(errTooLarge)
		}
		if e.err == nil {
			return seal(e.buf, frameReply, id)
		}
		err = fmt.Errorf("the operation ran, but its result cannot be sent back: %w", e.err)
	}
	return newFrame(frameFailure, id, []byte(err.Error()))
}
