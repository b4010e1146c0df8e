package transport

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/slipway-project/slipway/internal/relay"
)

const (
	// maxExchange bounds the input of one exchange, and of those that wait for it.
	maxExchange = 4 << 20
	// A quiet host is asked again after a quarter of its silence, but at least once in longestPause.
	longestPause = 5 * time.Second
	// shortestWait is the least time that a host gets to answer new input within the same exchange.
	shortestWait = 50 * time.Millisecond
)

// Exchange hands a request to a host's relay, and returns its reply.
type Exchange func(ctx context.Context, request relay.Request) ([]relay.Output, error)

// relayedConn makes streams out of exchanges, one at a time. See package relay.
type relayedConn struct {
	exchange Exchange
	// wake holds a token when there is input. closing and ended are closed at the two ends of the connection's end.
	wake, closing, ended chan struct{}
	close                func()

	mu sync.Mutex
	// drained tells writers that there is room.
	drained   *sync.Cond
	pending   []relay.Input
	size      int
	processes map[int]*relayedProcess
	lastID    int
}

type relayedProcess struct {
	*Process
	stdout, stderr *io.PipeWriter
}

// Relayed returns the connection to a host whose relay has been started.
func Relayed(exchange Exchange) Conn {
	c := &relayedConn{
		exchange: exchange, wake: make(chan struct{}, 1), closing: make(chan struct{}), ended: make(chan struct{}),
		processes: map[int]*relayedProcess{},
	}
	c.drained, c.close = sync.NewCond(&c.mu), sync.OnceFunc(func() { close(c.closing) })
	go func() {
		defer close(c.ended)
		c.converse()
		c.close()
		c.loseProcesses()
		ctx, cancel := context.WithTimeout(context.Background(), 2*longestPause)
		defer cancel()
		_, _ = exchange(ctx, relay.Request{IsLast: true}) // otherwise the relay ends when it is abandoned
	}()
	return c
}

func (c *relayedConn) Usable() bool { return !isClosed(c.closing) }

func (c *relayedConn) Check(time.Duration) bool { return c.Usable() } // the exchanges never stop

func (c *relayedConn) Close() {
	c.close()
	<-c.ended
}

// converse makes exchanges until the connection is closed, or one fails.
func (c *relayedConn) converse() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		<-c.closing
		closesWithin(ctx.Done(), longestPause)
		cancel()
	}()
	lastTraffic, quickest := time.Now(), longestPause
	for {
		select {
		case <-c.closing:
			return
		case <-c.wake:
		case <-time.After(min(time.Since(lastTraffic)/4, longestPause)):
		}
		request := relay.Request{Inputs: c.takePending()}
		if request.Inputs != nil && quickest < longestPause {
			request.Wait = max(quickest, shortestWait)
		}
		began := time.Now()
		outputs, err := c.exchange(ctx, request)
		if err != nil {
			return
		}
		quickest = min(quickest, time.Since(began))
		if len(request.Inputs)+len(outputs) > 0 {
			lastTraffic = time.Now()
		}
		for _, output := range outputs {
			c.pass(output)
		}
	}
}

func (c *relayedConn) takePending() []relay.Input {
	c.mu.Lock()
	defer c.mu.Unlock()
	inputs := c.pending
	c.pending, c.size = nil, 0
	c.drained.Broadcast()
	return inputs
}

func (c *relayedConn) pass(output relay.Output) {
	c.mu.Lock()
	p := c.processes[output.Process]
	if output.ExitCode != nil {
		delete(c.processes, output.Process)
	}
	c.mu.Unlock()
	if p == nil {
		return
	}
	// A write fails only if the process's user has stopped listening.
	if len(output.Stdout) > 0 {
		_, _ = p.stdout.Write(output.Stdout)
	}
	if len(output.Stderr) > 0 {
		_, _ = p.stderr.Write(output.Stderr)
	}
	if output.ExitCode != nil {
		p.end(*output.ExitCode, nil)
	}
}

func (p *relayedProcess) end(exitCode int, err error) {
	p.stdout.Close()
	p.stderr.Close()
	p.finish(exitCode, err)
}

func (c *relayedConn) loseProcesses() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.processes {
		p.end(0, ErrLost)
	}
	clear(c.processes)
	c.drained.Broadcast()
}

// send queues input for the next exchange. Data waits for room.
func (c *relayedConn) send(input relay.Input) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(input.Data) > 0 && c.size >= maxExchange && c.Usable() {
		c.drained.Wait()
	}
	if !c.Usable() {
		return ErrLost
	}
	c.pending, c.size = append(c.pending, input), c.size+len(input.Data)
	select {
	case c.wake <- struct{}{}:
	default:
	}
	return nil
}

func (c *relayedConn) Start(_ context.Context, command Command) (*Process, error) {
	stdout, stdoutWriter := io.Pipe()
	stderr, stderrWriter := io.Pipe()
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	p := &Process{Stdin: relayedInput{c, id, command.Terminal}, Stdout: stdout, Stderr: stderr, HasTerminal: command.Terminal, exited: make(chan struct{})}
	c.processes[id] = &relayedProcess{p, stdoutWriter, stderrWriter}
	c.mu.Unlock()
	letGo := func(stops bool) {
		stdout.Close()
		stderr.Close()
		if !isClosed(p.exited) {
			_ = c.send(relay.Input{Process: id, EndsInput: true, Stops: stops}) // a lost relay does the same
		}
	}
	p.Close, p.leave = func() { letGo(true) }, func() { letGo(false) }
	if err := c.send(relay.Input{Process: id, Start: command.Line, OnTerminal: command.Terminal}); err != nil {
		return nil, err
	}
	return p, nil
}

type relayedInput struct {
	conn       *relayedConn
	process    int
	isTerminal bool
}

func (i relayedInput) Write(data []byte) (int, error) {
	for part := range slices.Chunk(data, maxExchange) {
		if err := i.conn.send(relay.Input{Process: i.process, Data: slices.Clone(part)}); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// Close leaves a terminal open, because closing it would take the output away too.
func (i relayedInput) Close() error {
	if i.isTerminal {
		return nil
	}
	return i.conn.send(relay.Input{Process: i.process, EndsInput: true})
}
