package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

const (
	// A run tries to reach a lost host again for so many times the connection's timeout.
	reconnectTimeouts = 3
	defaultTimeout    = 10 * time.Second
	firstPause        = 250 * time.Millisecond
)

// collection is one locker's contents. All the requests that were lost with its agent share it.
type collection struct {
	turn     chan struct{}
	outcomes *wire.Outcomes
	err      error
}

// collectAfterLoss connects again, waits for the lost agent to finish, and takes what it has left.
func (e *Engine) collectAfterLoss(ctx context.Context, route Route, locker string) (wire.Outcomes, error) {
	found, _ := e.collections.LoadOrStore(locker, &collection{turn: make(chan struct{}, 1)})
	c := found.(*collection)
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return wire.Outcomes{}, ctx.Err()
	}
	if c.outcomes != nil {
		return *c.outcomes, c.err
	}
	sealed, err := e.collectPatiently(ctx, route, locker)
	if ctx.Err() != nil {
		return wire.Outcomes{}, ctx.Err()
	}
	c.outcomes, c.err = new(wire.ReadOutcomes(sealed)), err
	if err == nil {
		if recorder := e.recorder.Load(); recorder != nil {
			recorder.Collect(record.Locker{Path: locker, Route: route.stored()}, sealed)
		}
		e.discard(ctx, route, []string{locker})
	}
	return *c.outcomes, c.err
}

func (e *Engine) collectPatiently(ctx context.Context, route Route, locker string) ([]byte, error) {
	patience := reconnectTimeouts * cmp.Or(route.Target.Timeout, defaultTimeout)
	giveUpAt, pause := time.Now().Add(patience), firstPause
	for losses := 0; ; pause *= 2 {
		sealed, err := e.collect(ctx, route, locker)
		if errors.Is(err, wire.ErrLost) && losses < maxLosses {
			// The host had answered, so this is a new loss, and the wait for it starts over.
			giveUpAt, pause, losses = time.Now().Add(patience), firstPause, losses+1
		} else if !remote.IsUnreachable(err) || time.Now().Add(pause).After(giveUpAt) {
			return sealed, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (e *Engine) collect(ctx context.Context, route Route, locker string) ([]byte, error) {
	request := &wire.Request{Op: wire.OpCollect, Args: value.DictOf("locker", locker)}
	result, err := e.pool.Call(ctx, route.Target, route.Become, request)
	sealed, _ := result.Get("outcomes").(value.Bytes)
	return []byte(sealed), err
}

// discard removes lockers whose outcomes the record has. One that stays is removed by a later agent, when it is old.
func (e *Engine) discard(ctx context.Context, route Route, lockers []string) {
	request := &wire.Request{Op: wire.OpDiscard, Args: value.DictOf("lockers", lockers)}
	_, _ = e.pool.Call(ctx, route.Target, route.Become, request)
}

// noteLeftovers finds the lockers of a stopped run that no work in flight needs any more.
func (e *Engine) noteLeftovers(p *past) {
	var needed []string
	for _, work := range p.InFlight() {
		for _, request := range work.Requests {
			needed = append(needed, request.Locker)
		}
	}
	byRoute := map[record.Route][]string{}
	for path, locker := range p.Lockers {
		if !locker.IsCollected && !slices.Contains(needed, path) {
			byRoute[locker.Route] = append(byRoute[locker.Route], path)
		}
	}
	for route, paths := range byRoute {
		e.leftovers.Store(route, paths)
	}
}

// discardLeftovers waits until a route is used anyway, so that a resumed run contacts no host that has finished.
func (e *Engine) discardLeftovers(ctx context.Context, route Route) error {
	paths, found := e.leftovers.LoadAndDelete(route.stored())
	if !found {
		return nil
	}
	if err := e.Connect(ctx, route); err != nil {
		return err
	}
	e.discard(ctx, route, paths.([]string))
	return nil
}
