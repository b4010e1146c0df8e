package wire

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/slipway-project/slipway/internal/value"
)

// stopGrace is how long Serve waits for operations that were cancelled. A package manager may need much of it.
const stopGrace = time.Hour

var (
	// ErrStale is what a Handler returns, before it has done anything, to have the request run by a fresh agent instead.
	ErrStale = errors.New("the agent is out of date")
	// ErrNeedsWhole is the ErrStale of a core agent that lacks what the request needs.
	ErrNeedsWhole = fmt.Errorf("the request needs the whole agent: %w", ErrStale)
	// ErrCutShort is what a Handler returns if it gave up halfway because the controller had gone.
	ErrCutShort = errors.New("the controller went away during the operation")
)

// Server is the agent's end of the protocol.
type Server struct {
	Handler Handler
	// Locker is announced to the controller. It says where the outcomes that Serve returns will be found.
	Locker string
	// HangUp, once closed, counts as the controller going away.
	HangUp <-chan struct{}
}

// conversation is a Server's work for one controller.
type conversation struct {
	handler Handler
	running sync.WaitGroup
	// detached is closed when the controller has gone. No request begins after that.
	detached chan struct{}
	outgoing chan outgoingFrame
	spare    spareChunks

	mu           sync.Mutex
	cancels      map[uint32]context.CancelFunc
	streams      map[uint32]*incomingFile
	lastStreamID uint32
	kept         map[Token]Outcome
	keptSize     int
	// isSettled is set when the controller has said that it has recorded every outcome.
	isSettled bool
}

type outgoingFrame struct {
	sealed  []byte
	written chan struct{}
}

// Serve answers requests until the controller goes away, which is no error. Requests that are running then
// go on to their end, unless ctx ends. It returns the sealed outcomes that the controller may lack, or nil.
func (s Server) Serve(ctx context.Context, fromController io.Reader, toController io.Writer) (outcomes []byte, err error) {
	if _, err := io.WriteString(toController, Greeting+s.Locker+"\n"); err != nil {
		return nil, err
	}
	c := &conversation{
		handler: s.Handler, detached: make(chan struct{}), outgoing: make(chan outgoingFrame), spare: make(spareChunks, fileWindow),
		cancels: map[uint32]context.CancelFunc{}, streams: map[uint32]*incomingFile{}, kept: map[Token]Outcome{},
	}
	go c.writeFrames(toController)
	ended := make(chan error, 1)
	go func() { ended <- c.readFrames(ctx, bufio.NewReader(fromController)) }()
	select {
	case err = <-ended:
	case <-s.HangUp:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	c.mu.Lock()
	close(c.detached)
	c.mu.Unlock()
	err = errors.Join(err, c.awaitRequests(ctx))

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isSettled {
		return nil, err
	}
	return sealOutcomes(c.kept), err
}

func (c *conversation) awaitRequests(ctx context.Context) error {
	idle := make(chan struct{})
	go func() {
		c.running.Wait()
		close(idle)
	}()
	for {
		select {
		case <-idle:
			return nil
		case <-time.After(stopGrace):
		}
		c.mu.Lock()
		allCancelled := len(c.cancels) == 0 || ctx.Err() != nil
		c.mu.Unlock()
		if allCancelled {
			return errors.New("an operation did not stop when it was cancelled")
		}
	}
}

func (c *conversation) readFrames(ctx context.Context, fromController io.Reader) error {
	for {
		f, err := readFrame(fromController, c.spare)
		if _, isNonsense := errors.AsType[*NonsenseError](err); isNonsense {
			return err
		} else if err != nil {
			return nil
		}
		switch f.kind {
		case frameGoodbye:
			c.mu.Lock()
			c.isSettled = string(f.payload) == allReleased
			c.mu.Unlock()
			return nil
		case framePing:
			go c.send(encodeAnswer(f.id, &value.Dict{}, nil))
		case frameRequest, frameSeries:
			payloads, err := requestsIn(f)
			if err != nil {
				return &NonsenseError{Cause: err}
			}
			c.start(ctx, f.id, payloads)
		case frameCancel:
			c.cancel(f.id)
		case frameRelease:
			c.release(f.payload)
		case frameFileData, frameFileEnd:
			if err := c.receiveFile(f); err != nil {
				return err
			}
		default:
			return nonsense("the controller sent a message of kind %d, which only an agent sends", f.kind)
		}
	}
}

// writeFrames has a goroutine of its own, so that a connection which is dead but still open holds up no request for good.
func (c *conversation) writeFrames(toController io.Writer) {
	for {
		select {
		case f := <-c.outgoing:
			_, _ = toController.Write(f.sealed) // whatever breaks the output also ends the input
			close(f.written)
		case <-c.detached:
			return
		}
	}
}

// send returns once the frame is written, or the controller has gone.
func (c *conversation) send(sealed []byte) {
	f := outgoingFrame{sealed, make(chan struct{})}
	select {
	case c.outgoing <- f:
	case <-c.detached:
	}
	select {
	case <-f.written:
	case <-c.detached:
	}
}

func (c *conversation) isDetached() bool {
	select {
	case <-c.detached:
		return true
	default:
		return false
	}
}

func (c *conversation) cancel(id uint32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel := c.cancels[id]; cancel != nil {
		cancel()
		delete(c.cancels, id)
	}
}

func (c *conversation) release(tokens []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for part := range slices.Chunk(tokens, len(Token{})) {
		var token Token
		copy(token[:], part)
		c.keptSize -= c.kept[token].size()
		delete(c.kept, token)
	}
}
