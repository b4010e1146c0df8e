package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"sync/atomic"

	"github.com/slipway-project/slipway/internal/value"
)

// start runs a frame's requests one after another, until one gets no reply or the controller has gone.
func (c *conversation) start(serving context.Context, id uint32, payloads [][]byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isDetached() {
		return
	}
	ctx, cancel := context.WithCancel(serving)
	c.cancels[id] = cancel
	c.running.Go(func() {
		defer c.cancel(id)
		filesBefore := 0 // those of a series are numbered through
		for _, payload := range payloads {
			request, hasSink, err := decodeRequest(payload)
			if err != nil {
				c.send(encodeAnswer(id, nil, &NonsenseError{Cause: err}))
				return
			}
			op := &operation{conversation: c, id: id, request: request, hasSink: hasSink, filesBefore: filesBefore}
			filesBefore += len(request.Files)
			answer := op.run(ctx)
			// What an operation says as the agent is stopped under it is not its result.
			if answer == nil || serving.Err() != nil {
				return
			}
			c.send(answer)
			if frameKind(answer[0]) != frameReply {
				return
			}
		}
	})
}

// operation is one request while it runs.
type operation struct {
	*conversation
	id          uint32
	request     *Request
	hasSink     bool
	filesBefore int
	// isStarved is set if a file that the operation reads stopped coming.
	isStarved atomic.Bool
}

// run returns the frame that answers the request, or nil if the controller has gone.
func (op *operation) run(ctx context.Context) []byte {
	if ctx.Err() != nil {
		return encodeAnswer(op.id, nil, ctx.Err())
	}
	if !op.begin() {
		return nil
	}
	output := &sink{ctx: ctx, operation: op}
	result, err := op.handle(ctx, output)
	answer := encodeAnswer(op.id, result, err)
	kept, isWhole := output.kept()
	switch {
	// An operation reads its files before it acts on them, so one that was starved can be sent again.
	case errors.Is(err, ErrStale), op.isStarved.Load():
		op.keep(Outcome{Fate: NotRun})
	case ctx.Err() == nil && isWhole && !errors.Is(err, ErrCutShort):
		op.keep(Outcome{Fate: Answered, Output: kept, isFailure: frameKind(answer[0]) == frameFailure, answer: answer[headerSize:]})
	}
	return answer
}

// begin notes that the request's fate is unknown from here on, and reports whether it may run.
func (op *operation) begin() bool {
	op.mu.Lock()
	defer op.mu.Unlock()
	if op.isDetached() {
		return false
	}
	if op.request.Token != (Token{}) {
		op.kept[op.request.Token] = Outcome{Fate: Unknown}
	}
	return true
}

func (op *operation) keep(outcome Outcome) {
	op.mu.Lock()
	defer op.mu.Unlock()
	if _, isWanted := op.kept[op.request.Token]; isWanted && op.keptSize+outcome.size() <= maxKept {
		op.kept[op.request.Token] = outcome
		op.keptSize += outcome.size()
	}
}

func (op *operation) handle(ctx context.Context, output *sink) (result *value.Dict, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("a bug in Slipway's agent: %v\n%s", problem, debug.Stack())
		}
	}()
	request := *op.request
	request.Sink, request.Detached = output, op.detached
	for i := range request.Files {
		if request.Files[i].Open == nil {
			request.Files[i].Open = func() (io.ReadCloser, error) { return op.openFile(ctx, op.filesBefore+i), nil }
		}
	}
	return op.handler(ctx, &request)
}

func encodeAnswer(id uint32, result *value.Dict, err error) []byte {
	if errors.Is(err, ErrNeedsWhole) {
		return newFrame(frameStale, id, []byte(needsWhole))
	}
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
