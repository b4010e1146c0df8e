package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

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
	guests  map[machine]*guests
	closed  bool
}

// NewPool returns a pool with no connections yet.
func NewPool(options Options) *Pool {
	programs := newAgentPrograms(options.Agents)
	programs.skipsCore = options.SkipsCoreAgent
	return &Pool{
		dialer:   transport.NewDialer(options.Warn, options.Ask),
		programs: programs,
		current:  map[Target]*host{},
		guests:   map[machine]*guests{},
		users:    map[*host]int{},
	}
}

// Call runs r in the agent that works as b on t. A request is never run twice.
func (p *Pool) Call(ctx context.Context, t Target, b Become, r *wire.Request) (result *value.Dict, err error) {
	err = p.Send(ctx, t, b, []*wire.Request{r}, Progress{Answered: func(answer *value.Dict) { result = answer }})
	return result, err
}

// Progress hears what becomes of the requests of one Send. Its functions must not use the same target.
type Progress struct {
	// Sending, if set, asks the agent to keep outcomes. It gets a receipt for each request that has no result
	// yet, just before those leave. If it is called again, the earlier receipts' requests have not run.
	Sending func(receipts []Receipt)
	// Answered gets each result as it comes.
	Answered func(result *value.Dict)
}

// Receipt is what it takes to find a request's outcome on the host, should its answer be lost.
type Receipt struct {
	// Locker is for wire.OpCollect. It is empty if the agent has nowhere to leave outcomes.
	Locker string
	Token  wire.Token
	agent  *wire.Client
}

// Release lets the agent drop the outcome. Call it at most once.
func (r Receipt) Release() { r.agent.Release(r.Token) }

// Send runs requests in order, for one round trip in all. Only a lone request may have a Sink. An error belongs
// to the first request without a result. Those after it have not run, unless the error IsInDoubt or ctx has ended.
func (p *Pool) Send(ctx context.Context, t Target, b Become, requests []*wire.Request, progress Progress) error {
	h, err := p.acquire(t, b)
	if err != nil {
		return err
	}
	defer p.release(h)
	left := make([]*wire.Request, len(requests))
	for i, r := range requests {
		left[i] = t.carrying(r)
	}
	err = h.ask(ctx, b.withDefaults(), func(agent *runningAgent) error {
		if progress.Sending != nil {
			progress.Sending(agent.issueReceipts(left))
		}
		return agent.CallEach(ctx, left, func(result *value.Dict) {
			left = left[1:]
			h.answered.Add(1)
			progress.Answered(result)
		})
	})
	return blame(ctx, t, err)
}

func (a *runningAgent) issueReceipts(requests []*wire.Request) []Receipt {
	receipts := make([]Receipt, len(requests))
	for i, request := range requests {
		request.Token = a.Issue()
		receipts[i] = Receipt{Locker: a.locker, Token: request.Token, agent: a.Client}
	}
	return receipts
}

// Connect does ahead of time what a first request to t would have to wait for.
func (p *Pool) Connect(ctx context.Context, t Target, b Become, needsAgent bool) error {
	h, err := p.acquire(t, b)
	if err != nil {
		return err
	}
	defer p.release(h)
	if b = b.withDefaults(); needsAgent && !h.isGuest(b) {
		_, err = h.agent(ctx, b)
	} else if t.Connector == nil { // one of those runs commands without a relay
		_, err = h.connect(ctx)
	}
	return blame(ctx, t, err)
}

func (t Target) carrying(r *wire.Request) *wire.Request {
	request := *r
	request.Link = wire.Link{OverSSH: t.IsOverSSH(), Terminal: t.givesTerminal(), TerminalType: os.Getenv("TERM")}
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
	h.guests.dismissIdle(nil, Become{})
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

// Size counts the targets that have been asked for.
func (p *Pool) Size() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.current)
}

// RoundTrip is the shortest time that the running agent of b on t has taken to answer. It is 0 if none has, or if that is a guest.
func (p *Pool) RoundTrip(t Target, b Become) time.Duration {
	p.mu.Lock()
	h := p.current[sharingKey(t)]
	p.mu.Unlock()
	if h == nil {
		return 0
	}
	for _, agent := range h.agents.Values() {
		if agent.session.become.Become == b.withDefaults() && !agent.isGuest {
			return agent.Quickest()
		}
	}
	return 0
}

// Stopping names the hosts that are still at work on a request that was cancelled.
func (p *Pool) Stopping() (names []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for h := range p.users {
		if slices.ContainsFunc(h.agents.Values(), (*runningAgent).IsStopping) {
			names = append(names, h.target.label())
		}
	}
	slices.Sort(names)
	return names
}

// Close closes every connection. An agent that is still at work finishes that, and then exits.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	var closing sync.WaitGroup
	for h := range p.users {
		h.isLast.Store(true)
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
		if p.guests[t.machine()] == nil {
			p.guests[t.machine()] = &guests{}
		}
		h = newHost(t, p.dialer, p.programs, p.guests[t.machine()])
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
