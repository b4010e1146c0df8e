// Package engine carries out a run, and knows no language.
//
// A language reads the operator's files, prepares a Step for each piece of work, and judges its result.
// The engine does the rest. Journal.Do decides whether the step is performed or answered from the record.
// Engine.Call takes its requests to the host, and sees to it that each runs exactly once. A Batch sends
// several together, a Pace limits how many hosts are disturbed at once, and a Resumption settles what
// a stopped run has left in doubt.
package engine

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine/live"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/remote"
)

// Options are an engine's settings.
type Options struct {
	// Warn and Ask are as in remote.Options.
	Warn func(message string)
	Ask  func(ctx context.Context, question string, secret bool) (string, error)
	// Redirect, if set, sends every target other than the controller to a lab.
	Redirect func(remote.Target) (remote.Target, error)
	// Confined keeps a run in a lab from doing anything on the controller but look.
	Confined bool
	// Plan, if set, has every request run in a shadow of its host.
	Plan *Plan
	// Screen, if set, is given what long commands print while they run.
	Screen func(live.Output)
	// SkipsCoreAgent is as in remote.Options.
	SkipsCoreAgent bool
	LookAhead      LookAhead
}

// Engine is the way to every host. It is safe for concurrent use.
type Engine struct {
	options Options
	pool    *remote.Pool
	// recorder is set once a run has started.
	recorder atomic.Pointer[record.Recorder]
	feed     live.Feed
	// collections holds a *collection for each locker whose agent was lost.
	collections sync.Map
	// leftovers holds, by record.Route, the paths of the lockers that a resumed run no longer needs.
	leftovers sync.Map
	// disturbances counts the times that early answers have been voided.
	disturbances atomic.Uint64
}

// New returns an engine that has contacted no host yet.
func New(options Options) *Engine {
	pool := remote.NewPool(remote.Options{Warn: options.Warn, Ask: options.Ask, SkipsCoreAgent: options.SkipsCoreAgent})
	return &Engine{options: options, feed: live.Feed{Screen: options.Screen}, pool: pool}
}

// IsRehearsal reports whether the hosts are those of a lab.
func (e *Engine) IsRehearsal() bool { return e.options.Redirect != nil }

// Route returns the way to a target, or to its stand-in in a lab.
func (e *Engine) Route(target remote.Target, become remote.Become) (route Route, err error) {
	if e.IsRehearsal() && !target.Local {
		target, err = e.options.Redirect(target)
	}
	return Route{Target: target, Become: become}, err
}

// CheckConfinement returns an error if the run must stay in its lab, or in its shadows. what says how it would leave.
func (e *Engine) CheckConfinement(what string) error {
	if e.options.Plan != nil {
		return &UnknownError{what}
	}
	if !e.options.Confined {
		return nil
	}
	return diag.Errorf(diag.Pos{}, "%s, which is not in the lab", what).WithHint("--lab-allow-local lets a rehearsal act on this machine")
}

// Reset drops a host's connection, so that the next request makes a new one.
// A plan keeps it, since the shadow would go with it.
func (e *Engine) Reset(route Route) {
	e.VoidEarly()
	if e.options.Plan == nil {
		e.pool.Reset(route.Target)
	}
}

// Close ends every connection. After an interrupt, it first waits for the hosts that cannot stop at once.
func (e *Engine) Close(isInterrupted bool) {
	if busy := e.pool.Stopping(); isInterrupted && busy != nil {
		e.options.Warn(fmt.Sprintf("Waiting for work that must not be cut short, on %s. Press Ctrl-C again to leave it running.",
			strings.Join(busy, ", ")))
		for e.pool.Stopping() != nil {
			time.Sleep(50 * time.Millisecond)
		}
	}
	e.pool.Close()
}
