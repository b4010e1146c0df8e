package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/slipway-project/slipway/internal/remote/transport"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

var errClosed = errors.New("the connections have been closed")

// Pool holds one connection for each target and one agent for each target and user, all started
// when first needed. It is safe for concurrent use.
type Pool struct {
	dialer   *transport.Dialer
	programs *agentPrograms

	mu      sync.Mutex
	current map[Target]*host
	users   map[*host]int // of every open host, including those that were reset while in use
	closed  bool
}

// NewPool returns a pool with no connections yet.
func NewPool(options Options) *Pool {
	return &Pool{
		dialer:   transport.NewDialer(options.Warn, options.Ask),
		programs: newAgentPrograms(options.Agents),
		current:  map[Target]*host{},
		users:    map[*host]int{},
	}
}

// Call runs r in the agent that works as b on t. A request is never run twice.
func (p *Pool) Call(ctx context.Context, t Target, b Become, r *wire.Request) (*value.Dict, error) {
	h, err := p.acquire(t, b)
	if err != nil {
		return nil, err
	}
	defer p.release(h)
	var result *value.Dict
	err = h.ask(ctx, b.withDefaults(), func(agent *runningAgent) (err error) {
		result, err = agent.Call(ctx, t.carrying(r))
		return err
	})
	return result, blame(ctx, t, err)
}

// CallEach is Call for requests that are to run in order and cost one round trip in all. done gets each
// result as it comes, and must not use t. An error belongs to the first request without a result;
// those after it have not run, unless the error IsInDoubt or ctx has ended.
func (p *Pool) CallEach(ctx context.Context, t Target, b Become, requests []*wire.Request, done func(*value.Dict)) error {
	h, err := p.acquire(t, b)
	if err != nil {
		return err
	}
	defer p.release(h)
	left := make([]*wire.Request, len(requests))
	for i, r := range requests {
		left[i] = t.carrying(r)
	}
	return blame(ctx, t, h.ask(ctx, b.withDefaults(), func(agent *runningAgent) error {
		return agent.CallEach(ctx, left, func(result *value.Dict) {
			left = left[1:]
			h.answered.Add(1)
			done(result)
		})
	}))
}

func (t Target) carrying(r *wire.Request) *wire.Request {
	request := *r
	request.Link = wire.Link{OverSSH: !t.Local, Terminal: t.givesTerminal(), TerminalType: os.Getenv("TERM")}
	return &request
}

// Run runs a command line in the login shell, with no agent. Over SSH the command gets a terminal,
// as with ssh -tt, so its lines end in CRLF and its stderr arrives as stdout.
func (p *Pool) Run(ctx context.Context, t Target, b Become, command string) (exitCode int, stdout, stderr string, err error) {
	h, err := p.acquire(t, b)
	if err != nil {
		return 0, "", "", err
	}
	defer p.release(h)
	result, err := h.run(ctx, b.withDefaults(), command)
	return result.exitCode, result.stdout, result.stderr, blame(ctx, t, err)
}

// Reset drops t's connection and agents, once the requests that are using them have ended.
// The next call connects anew.
func (p *Pool) Reset(t Target) {
	p.mu.Lock()
	h := p.current[sharingKey(t)]
	if h != nil {
		delete(p.current, sharingKey(t))
		p.users[h]++
	}
	p.mu.Unlock()
	if h != nil {
		p.release(h)
	}
}

// Close cancels what is running, stops every agent and closes every connection.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	var closing sync.WaitGroup
	for h := range p.users {
		closing.Go(h.close)
	}
	p.mu.Unlock()
	closing.Wait()
	p.dialer.Close()
}

func sharingKey(t Target) Target {
	if t.Local {
		return Target{Local: true}
	}
	return t
}

func (p *Pool) acquire(t Target, b Become) (*host, error) {
	if err := b.validate(); err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errClosed
	}
	h := p.current[sharingKey(t)]
	if h == nil {
		h = newHost(t, p.dialer, p.programs)
		p.current[sharingKey(t)] = h
	}
	p.users[h]++
	return h, nil
}

func (p *Pool) release(h *host) {
	p.mu.Lock()
	p.users[h]--
	abandoned := p.users[h] == 0 && p.current[sharingKey(h.target)] != h
	p.mu.Unlock()
	if abandoned {
		h.close()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.users, h)
	}
}

// connectionError and agentError mark the errors that need the host's name. Local targets share
// their agents, so only the caller knows that name.
type (
	connectionError struct{ error }
	agentError      struct{ error }
)

func blame(ctx context.Context, t Target, err error) error {
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	if lost, ok := errors.AsType[connectionError](err); ok {
		return &UnreachableError{Host: t.label(), Cause: lost.error}
	}
	if failed, ok := errors.AsType[agentError](err); ok {
		return fmt.Errorf("%w (on %s)", failed.error, t.label())
	}
	return err
}
