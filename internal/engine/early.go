package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// This file saves round trips on a slow link. Beside a request, a language may ask the host those that it expects to
// make next, on the condition that they only look. An answer then stands in for an equal request, unless anything
// in the run may have changed any host in between. So a wrong guess costs time, and never a result.

const (
	// slowRoundTrip is where working a step out twice starts to cost less than waiting for it.
	slowRoundTrip = 15 * time.Millisecond
	// requestCost is about what a request costs the controller. With many hosts, answers are slow because they queue, and asking
	// early only makes the queue longer.
	requestCost = 400 * time.Microsecond
	// earlyLife bounds the age of an answer, since a host also changes by itself.
	earlyLife = 2 * time.Second
)

// LookAhead says when requests are asked early.
type LookAhead int

// The choices.
const (
	OnSlowLinks LookAhead = iota
	Always
	Never
)

// ParseLookAhead reads "always", "never", or "" for the default.
func ParseLookAhead(text string) (LookAhead, error) {
	choice := slices.Index([]string{"", "always", "never"}, text)
	if choice < 0 {
		return 0, fmt.Errorf("'%s' is neither 'always' nor 'never'", text)
	}
	return LookAhead(choice), nil
}

// Early is the answers to one AskEarly. A nil Early has none.
type Early struct {
	engine *Engine
	route  Route
	// disturbances is the engine's count when the requests left.
	disturbances uint64
	expiry       time.Time

	mu      sync.Mutex
	answers []*earlyAnswer
	wasUsed bool
}

type earlyAnswer struct {
	question string
	// result is sent once. It is closed instead if the host gives none.
	result chan *value.Dict
}

// MayAskEarly reports whether AskEarly could pay on a route.
func (e *Engine) MayAskEarly(route Route) bool {
	switch {
	case e.options.LookAhead == Never || e.options.Plan != nil || route.Become.StartsLoginShell() || route.Target.Connector != nil:
		return false
	case e.options.LookAhead == Always:
		return true
	}
	return !route.Target.Local && e.pool.RoundTrip(route.Target, route.Become) >= slowAmong(e.pool.Size())
}

// slowAmong is the shortest round trip for which asking early pays, in a run with so many hosts.
func slowAmong(hosts int) time.Duration { return max(slowRoundTrip, time.Duration(hosts)*requestCost) }

// AskEarly sends requests that are trait.Foreseeable, and does not wait. The host stops at the first that would change it.
func (e *Engine) AskEarly(ctx context.Context, route Route, requests []*wire.Request) *Early {
	early := &Early{engine: e, route: route, disturbances: e.disturbances.Load(), expiry: time.Now().Add(earlyLife)}
	looks := make([]*wire.Request, len(requests))
	for i, request := range requests {
		looks[i] = new(*request)
		looks[i].OnlyLook = true
		early.answers = append(early.answers, &earlyAnswer{question(request), make(chan *value.Dict, 1)})
	}
	waiting := slices.Clone(early.answers)
	go func() {
		ctx, cancel := context.WithDeadline(ctx, early.expiry)
		defer cancel()
		// Whatever has gone wrong, the real request will meet it.
		_ = e.pool.Send(ctx, route.Target, route.Become, looks, remote.Progress{Answered: func(result *value.Dict) {
			waiting[0].result <- result
			waiting = waiting[1:]
		}})
		for _, unanswered := range waiting {
			close(unanswered.result)
		}
	}()
	return early
}

// question is all that a request's answer depends on, besides the host.
func question(r *wire.Request) string {
	sums := make([]string, len(r.Files))
	for i, file := range r.Files {
		sums[i] = file.SHA1
	}
	encoded, _ := wire.Marshal(value.DictOf( // a request that cannot be encoded gets no answer either
		"op", r.Op, "args", r.Args, "check", r.Check, "diff", r.Diff, "env", r.Env, "dir", r.Dir, "files", sums))
	return string(encoded)
}

// VoidEarly ends every early answer. Call it after anything that may have changed a host, or has waited for one to change.
// Hosts can share files, so it does not matter which.
func (e *Engine) VoidEarly() { e.disturbances.Add(1) }

// Holds reports whether the answers may still be used.
func (y *Early) Holds() bool {
	return y != nil && y.engine.disturbances.Load() == y.disturbances && time.Now().Before(y.expiry)
}

// WasWasted reports whether none of the answers has been used.
func (y *Early) WasWasted() bool {
	if y == nil {
		return false
	}
	y.mu.Lock()
	defer y.mu.Unlock()
	return !y.wasUsed
}

type earlyKey struct{}

// Answering returns a context whose requests may get y's answers.
func (y *Early) Answering(ctx context.Context) context.Context {
	if y == nil {
		return ctx
	}
	return context.WithValue(ctx, earlyKey{}, y)
}

// takeEarly returns the answer that a request has had already, or nil. Each is given once.
func takeEarly(ctx context.Context, route Route, request *wire.Request) *value.Dict {
	y, _ := ctx.Value(earlyKey{}).(*Early)
	if !y.Holds() || route.Target != y.route.Target || route.Become != y.route.Become {
		return nil
	}
	y.mu.Lock()
	defer y.mu.Unlock()
	asked := question(request)
	at := slices.IndexFunc(y.answers, func(a *earlyAnswer) bool { return a.question == asked })
	if at < 0 {
		return nil
	}
	answer := y.answers[at]
	y.answers = y.answers[at+1:]
	result := <-answer.result
	if result == nil || !y.Holds() {
		return nil
	}
	y.wasUsed = true
	return result
}
