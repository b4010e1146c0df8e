package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/slipway-project/slipway/internal/value"
)

// cancelGrace is how long a cancelled call waits for the agent to confirm that it has stopped.
const cancelGrace = time.Second

var (
	// ErrNotRun means that the agent certainly did not run the request, so another agent may.
	ErrNotRun = errors.New("the agent went away before it got the request")
	// ErrLost means that the agent went away with the request, which may or may not have run.
	ErrLost = errors.New("the agent went away")
	// ErrLeaving is a cause for a context's end that abandons a request without cancelling it: it runs to its end on the host.
	ErrLeaving = fmt.Errorf("the controller is leaving: %w", context.Canceled)
)

// Client is the controller's end of the protocol. It is safe for concurrent use.
type Client struct {
	outgoing  chan []byte
	closing   chan struct{}
	close     func()
	done      chan struct{}
	err       error // why the agent is gone; set before done is closed
	lastHeard atomic.Pointer[time.Time]

	mu      sync.Mutex
	lastID  uint32
	calls   map[uint32]*call
	streams map[uint32]*outgoingFile
	retired bool
	// unreleased counts the tokens that are out. released are those that the agent has yet to hear of.
	unreleased int
	released   []byte
	// stopping are the requests that were cancelled, and have not answered yet.
	stopping map[uint32]bool
	quickest time.Duration
}

// call is a request that awaits its answer.
type call struct {
	files    []File
	incoming chan frame
	finished chan struct{}
	sent     time.Time
}

// NewClient talks to an agent whose Greeting has been read already.
func NewClient(fromAgent io.Reader, toAgent io.WriteCloser) *Client {
	c := &Client{
		outgoing: make(chan []byte),
		closing:  make(chan struct{}),
		done:     make(chan struct{}),
		calls:    map[uint32]*call{},
		stopping: map[uint32]bool{},
		streams:  map[uint32]*outgoingFile{},
	}
	c.close = sync.OnceFunc(func() { close(c.closing) })
	c.lastHeard.Store(new(time.Now()))
	go c.writeFrames(toAgent)
	go func() {
		c.err = c.readFrames(fromAgent)
		close(c.done)
	}()
	return c
}

// Close tells the agent to exit once it has finished what it is running. It does not wait: see Done.
func (c *Client) Close() { c.close() }

// Done is closed once the agent's output has ended, or has stopped making sense.
func (c *Client) Done() <-chan struct{} { return c.done }

// Usable reports whether the agent, as far as is known, takes further requests.
func (c *Client) Usable() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.usable()
}

func (c *Client) usable() bool {
	select {
	case <-c.done:
		return false
	case <-c.closing:
		return false
	default:
		return !c.retired
	}
}

// Idle returns how long the agent has had nothing to do and nothing to say.
func (c *Client) Idle() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.calls) > 0 {
		return 0
	}
	return time.Since(*c.lastHeard.Load())
}

// Quickest returns the shortest time that an answer has taken, or 0 before the first.
func (c *Client) Quickest() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.quickest
}

// IsStopping reports whether the agent is still at work on a request that was cancelled.
func (c *Client) IsStopping() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.stopping) > 0
}

// Ping waits for a sign of life.
func (c *Client) Ping(ctx context.Context) error {
	return c.exchange(ctx, framePing, make([]byte, headerSize), &Request{}, 1, func(*value.Dict) {})
}

// Call runs r in the agent. Besides the operation's own errors and ctx's, it can return
// ErrNotRun, ErrLost or a *NonsenseError.
func (c *Client) Call(ctx context.Context, r *Request) (*value.Dict, error) {
	unsealed, err := encodeRequest(r)
	if err != nil {
		return nil, err
	}
	var result *value.Dict
	err = c.exchange(ctx, frameRequest, unsealed, r, 1, func(reply *value.Dict) { result = reply })
	return result, err
}

// exchange sends a frame that offers r's files and sink, and hands its so many replies to done.
func (c *Client) exchange(ctx context.Context, kind frameKind, unsealed []byte, r *Request, replies int, done func(*value.Dict)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	pending := &call{files: r.Files, incoming: make(chan frame), finished: make(chan struct{}), sent: time.Now()}
	id, ok := c.register(pending)
	if !ok {
		return ErrNotRun
	}
	defer c.unregister(id, pending)
	if !c.send(c.withReleases(seal(unsealed, kind, id)), ctx.Done()) {
		return cmp.Or(ctx.Err(), ErrNotRun)
	}
	for replies > 0 {
		select {
		case <-ctx.Done():
			if !errors.Is(context.Cause(ctx), ErrLeaving) {
				c.cancel(id, pending)
			}
			return ctx.Err()
		case <-c.done:
			return c.err
		case f := <-pending.incoming:
			if f.kind == frameSinkData {
				if err := writeToSink(r.Sink, f.payload); err != nil {
					c.cancel(id, pending)
					return err
				}
				continue
			}
			result, err := c.answer(f)
			if err != nil {
				return err
			}
			done(result)
			replies--
		}
	}
	return nil
}

func writeToSink(sink io.Writer, data []byte) error {
	if sink == nil {
		return nonsense("the agent sent data that nobody asked for")
	}
	_, err := sink.Write(data)
	return err
}

func (c *Client) answer(f frame) (*value.Dict, error) {
	switch f.kind {
	case frameFailure:
		return nil, errors.New(string(f.payload))
	case frameStale:
		c.Retire()
		if string(f.payload) == needsWhole {
			return nil, errors.Join(ErrNotRun, ErrNeedsWhole)
		}
		return nil, ErrNotRun
	default:
		return decodeResult(f.payload)
	}
}

func decodeResult(payload []byte) (*value.Dict, error) {
	d := &decoder{rest: payload}
	result := d.dict()
	if err := d.finish(); err != nil {
		return nil, &NonsenseError{Cause: err}
	}
	return result, nil
}

// cancel stops a request, and gives it a moment so that it does not overlap the caller's next one.
func (c *Client) cancel(id uint32, pending *call) {
	go c.send(newFrame(frameCancel, id, nil), nil)
	patience := time.After(cancelGrace)
	for {
		select {
		case f := <-pending.incoming:
			if f.kind != frameSinkData {
				return
			}
		case <-patience:
			c.mu.Lock()
			defer c.mu.Unlock()
			c.stopping[id] = true
			return
		case <-c.done:
			return
		}
	}
}

func (c *Client) register(pending *call) (id uint32, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.usable() {
		return 0, false
	}
	c.lastID++
	c.calls[c.lastID] = pending
	return c.lastID, true
}

func (c *Client) unregister(id uint32, pending *call) {
	close(pending.finished)
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.calls, id)
	c.leaveIfRetired()
}

// send reports whether the writer took the frame. If not, none of it was written.
func (c *Client) send(sealed []byte, giveUp <-chan struct{}) bool {
	select {
	case c.outgoing <- sealed:
		return true
	case <-giveUp:
	case <-c.closing:
	case <-c.done:
	}
	return false
}

// writeFrames has a goroutine of its own, so that a host that stops reading blocks no caller.
func (c *Client) writeFrames(toAgent io.WriteCloser) {
	defer toAgent.Close()
	defer c.close()
	for {
		select {
		case sealed := <-c.outgoing:
			if _, err := toAgent.Write(sealed); err != nil {
				return
			}
		case <-c.closing:
			_, _ = toAgent.Write(c.withReleases(c.goodbye())) // it may be gone already
			return
		case <-c.done:
			return
		}
	}
}

func (c *Client) readFrames(fromAgent io.Reader) error {
	for {
		f, err := readFrame(fromAgent, nil)
		if err == nil {
			c.lastHeard.Store(new(time.Now()))
			err = c.dispatch(f)
		}
		if _, isNonsense := errors.AsType[*NonsenseError](err); isNonsense {
			return err
		} else if err != nil {
			return ErrLost
		}
	}
}

func (c *Client) dispatch(f frame) error {
	switch f.kind {
	case frameFileOpen:
		return c.openFile(f)
	case frameFileMore, frameFileClose:
		c.steerFile(f)
		return nil
	case frameReply, frameFailure, frameStale, frameSinkData:
		return c.deliver(f)
	default:
		return nonsense("the agent sent a message of kind %d, which only a controller sends", f.kind)
	}
}

func (c *Client) deliver(f frame) error {
	c.mu.Lock()
	pending, neverSent := c.calls[f.id], f.id == 0 || f.id > c.lastID
	if f.kind != frameSinkData {
		delete(c.stopping, f.id)
	}
	if pending != nil && (c.quickest == 0 || time.Since(pending.sent) < c.quickest) {
		c.quickest = time.Since(pending.sent)
	}
	c.mu.Unlock()
	if neverSent {
		return nonsense("the agent answered request %d, which was never sent", f.id)
	}
	if pending != nil { // else it was cancelled
		select {
		case pending.incoming <- f:
		case <-pending.finished:
		}
	}
	return nil
}
