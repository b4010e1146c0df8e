package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/slipway-project/slipway/internal/remote/lazy"
	"github.com/slipway-project/slipway/internal/remote/transport"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

const (
	// suspectAfter is how long an agent may sit idle before it is pinged ahead of a request. A host
	// that lost power meanwhile is then redialled, where a request sent blindly would be in doubt.
	suspectAfter = 5 * time.Second
	// exitPatience is how long a process gets to exit once it has been told to, or has closed its output.
	exitPatience = 2 * time.Second
	// maxRestarts bounds the agents that are started for one request which none of them has run,
	// while no other request gets an answer either.
	maxRestarts = 8
)

// host is one target's connection and agents.
type host struct {
	answered atomic.Uint64 // counts requests
	target   Target
	dialer   *transport.Dialer
	programs *agentPrograms
	guests   *guests

	// open ends when the host is closed, and with it whatever is being started.
	open  context.Context
	close func()

	connection lazy.Map[struct{}, transport.Conn]
	agents     lazy.Map[Become, *runningAgent]
	// processes counts the agents and commands that have yet to exit.
	processes sync.WaitGroup
	mu        sync.Mutex // orders additions to processes before the wait for them, and guards lost
	// lost are the agents that ended without a goodbye, and so have left their lockers behind.
	lost map[Become][]*runningAgent
	// placed holds the files of the agents that are to be removed if isLast is set when the host is closed. mu guards it.
	placed map[placement]bool
	isLast atomic.Bool
	// hasOutgrownCore is set once a core agent has asked for the whole one.
	hasOutgrownCore atomic.Bool
}

// runningAgent is an agent that has greeted the controller.
type runningAgent struct {
	*wire.Client
	conn    transport.Conn
	session *session
	locker  string
	// program is the name of its file.
	program string
	isGuest bool
	// ended is closed once the agent has exited, or has been left to finish by itself.
	ended chan struct{}
}

func newHost(t Target, dialer *transport.Dialer, programs *agentPrograms, guests *guests) *host {
	open, cancel := context.WithCancel(context.Background())
	h := &host{
		target: t, dialer: dialer, programs: programs, guests: guests, open: open,
		lost: map[Become][]*runningAgent{}, placed: map[placement]bool{},
	}
	h.close = sync.OnceFunc(func() {
		h.mu.Lock()
		cancel()
		h.mu.Unlock()
		h.processes.Wait()
		if h.isLast.Load() {
			h.removeAgents()
		}
		for _, conn := range h.connection.Drain() {
			conn.Close()
		}
		if t.Connector != nil {
			ctx, cancel := context.WithTimeout(context.Background(), t.timeout())
			defer cancel()
			t.Connector.Close(ctx)
		}
	})
	return h
}

// hold keeps the connection open until processes.Done is called. It fails once the host is closing.
func (h *host) hold() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.open.Err() != nil {
		return errClosed
	}
	h.processes.Add(1)
	return nil
}

func (h *host) connect(ctx context.Context) (transport.Conn, error) {
	return h.connection.Get(ctx, struct{}{}, func() (transport.Conn, error) {
		if h.target.Connector != nil {
			conn, err := h.dialRelay(h.open)
			return conn, connectorFailure(err)
		}
		conn, err := h.dial()
		if err != nil {
			return nil, connectionError{err}
		}
		return conn, nil
	})
}

func (h *host) dial() (transport.Conn, error) {
	switch t := h.target; {
	case t.Local:
		return transport.Local(), nil
	case t.Exec.Line != "":
		return transport.DialExec(h.open, t.Exec, h.startPatience())
	case t.Connection != "":
		return nil, fmt.Errorf("the settings of its connection %s are not known", t.Connection)
	default:
		return h.dialer.Dial(h.open, transport.Destination{
			Host: cmp.Or(t.Address, t.Name), Port: t.Port, User: t.User, Password: t.Password, KeyFile: t.KeyFile,
			LeadingArgs: t.LeadingSSHArgs, Args: t.SSHArgs, Program: t.SSHProgram,
			SkipHostKeyCheck: t.SkipHostKeyCheck, Timeout: t.Timeout, Retries: t.Retries,
		})
	}
}

// start runs command on the host. A connection that turns out to be dead is dialled again, once.
func (h *host) start(ctx context.Context, command transport.Command) (transport.Conn, *transport.Process, error) {
	for redialled := false; ; redialled = true {
		conn, err := h.connect(ctx)
		if err != nil {
			return nil, nil, err
		}
		process, err := conn.Start(ctx, command)
		switch {
		case err == nil:
			return conn, process, nil
		case h.target.Local:
			return nil, nil, agentError{err}
		case redialled || conn.Usable() || ctx.Err() != nil:
			return nil, nil, connectionError{err}
		}
	}
}

// ask tries fresh agents for as long as work says that they did not run its request.
func (h *host) ask(ctx context.Context, b Become, work func(*runningAgent) error) error {
	answered := h.answered.Load()
	for restarts := 0; restarts < maxRestarts; restarts++ {
		// Hosts that delegate to this one can each make its agent stale, as by adding a user.
		if now := h.answered.Load(); now != answered {
			answered, restarts = now, 0
		}
		agent, err := h.agent(ctx, b)
		if err != nil {
			return err
		}
		if !h.target.Local && agent.Idle() > suspectAfter && !h.answers(ctx, agent) {
			continue
		}
		leave := h.guests.enter(agent)
		h.discardLockers(ctx, b, agent)
		err = work(agent)
		leave()
		if _, isNonsense := errors.AsType[*wire.NonsenseError](err); isNonsense {
			agent.Close()
			return agentError{fmt.Errorf("the agent's answer makes no sense: %w, to a request %w", err, ErrInDoubt)}
		}
		if errors.Is(err, wire.ErrLost) {
			return agent.explainLoss()
		}
		if errors.Is(err, wire.ErrNeedsWhole) {
			h.outgrowCore()
		}
		if !errors.Is(err, wire.ErrNotRun) {
			h.answered.Add(1)
			return err
		}
	}
	return agentError{fmt.Errorf("%d agents in a row stopped before they ran the request", maxRestarts)}
}

func (h *host) needsWhole() bool { return h.hasOutgrownCore.Load() || h.programs.skipsCore }

// outgrowCore retires every user's agent, so that the whole one is sent once and then lent.
func (h *host) outgrowCore() {
	if !h.hasOutgrownCore.Swap(true) {
		for _, agent := range h.agents.Values() {
			agent.Retire()
		}
	}
}

// agent returns the one that works as b, once the idle agents of other users have gone.
func (h *host) agent(ctx context.Context, b Become) (*runningAgent, error) {
	h.guests.dismissIdle(h, b)
	return h.agents.Get(ctx, b, func() (*runningAgent, error) { return h.startAgent(b) })
}

// answers pings the agent, and gives it up if it is silent, with its connection if that is silent too.
func (h *host) answers(ctx context.Context, agent *runningAgent) bool {
	limited, cancel := context.WithTimeout(ctx, h.target.timeout())
	defer cancel()
	err := agent.Ping(limited)
	if err == nil || ctx.Err() != nil {
		return true
	}
	agent.Close()
	if errors.Is(err, context.DeadlineExceeded) {
		agent.conn.Check(exitPatience)
	}
	return false
}

// startAgent also arranges for the agent to be stopped when the host is closed.
func (h *host) startAgent(b Become) (*runningAgent, error) {
	if err := h.hold(); err != nil {
		return nil, err
	}
	agent, err := h.launch(b)
	// Nothing has run yet, so a connection that is lost just now is simply made again.
	if lost, is := errors.AsType[connectionError](err); is && errors.Is(lost.error, transport.ErrLost) {
		agent, err = h.launch(b)
	}
	if err != nil {
		h.processes.Done()
		return nil, err
	}
	if agent.isGuest {
		h.guests.admit(agent, h, b)
	}
	go func() {
		defer h.processes.Done()
		select {
		case <-agent.Done():
		case <-h.open.Done():
		}
		agent.Close()
		agent.session.awaitExit()
		if !agent.session.hasSucceeded() {
			h.noteLost(b, agent)
		}
		agent.session.process.Leave()
		close(agent.ended)
		h.guests.forget(agent)
	}()
	return agent, nil
}

func (h *host) noteLost(b Become, agent *runningAgent) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lost[b] = append(h.lost[b], agent)
}

// discardLockers has an agent remove those of its lost predecessors that hold nothing of use.
func (h *host) discardLockers(ctx context.Context, b Become, agent *runningAgent) {
	var lockers []string
	h.mu.Lock()
	h.lost[b] = slices.DeleteFunc(h.lost[b], func(earlier *runningAgent) bool {
		isSpent := earlier.IsAllReleased()
		if isSpent && earlier.locker != "" {
			lockers = append(lockers, earlier.locker)
		}
		return isSpent
	})
	h.mu.Unlock()
	if lockers != nil {
		// Those that stay are removed when they are old.
		_, _ = agent.Call(ctx, &wire.Request{Op: wire.OpDiscard, Args: value.DictOf("lockers", lockers)})
	}
}

// explainLoss tells a lost connection from an agent that died.
func (a *runningAgent) explainLoss() error {
	exitCode, err := a.session.wait()
	if err == nil && !a.conn.Check(exitPatience) {
		err = transport.ErrLost
	}
	if err != nil {
		return connectionError{lostError{fmt.Errorf("%w during the request, %w", err, ErrInDoubt)}}
	}
	stopped := fmt.Errorf("the agent stopped with exit code %d during the request, %w%s", exitCode, ErrInDoubt, a.session.lastWords())
	return agentError{lostError{stopped}}
}

// lostError means that an agent went away with a request. Its locker may say what became of that.
type lostError struct{ error }

func (e lostError) Unwrap() []error { return []error{e.error, wire.ErrLost} }
