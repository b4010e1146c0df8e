package master

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/salt/custom"
	"github.com/slipway-project/slipway/internal/value"
)

// host is what a master remembers of a Host between commands.
type host struct {
	Host
	route                    func() (engine.Route, error)
	grains, pillar, settings remembered
	// isOrchestrator marks the stand-in whose states are an orchestration's.
	isOrchestrator bool
	// unrunGrains is set once the tree's _grains have been tried.
	unrunGrains atomic.Pointer[custom.Grains]
}

func newHost(described Host) *host {
	h := &host{Host: described, grains: remembered{turn: make(chan struct{}, 1)}, pillar: remembered{turn: make(chan struct{}, 1)}}
	h.settings.turn = make(chan struct{}, 1)
	for _, source := range []*func() (*value.Dict, error){&h.Pillar, &h.ExternalPillar, &h.Grains, &h.Top} {
		if *source == nil {
			*source = func() (*value.Dict, error) { return nil, nil }
		}
		*source = sync.OnceValues(*source)
	}
	h.route = sync.OnceValues(func() (engine.Route, error) { return described.Route() })
	return h
}

// remembered is a dict that is worked out by the first to ask for it. A failure is not remembered.
type remembered struct {
	turn  chan struct{}
	known atomic.Pointer[value.Dict]
	// age counts the times that it was forgotten, so that an answer from before one is not kept.
	age atomic.Int64
}

func (r *remembered) get(ctx context.Context, compute func() (*value.Dict, error)) (*value.Dict, error) {
	if known := r.known.Load(); known != nil {
		return known, nil
	}
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if known := r.known.Load(); known != nil {
		return known, nil
	}
	age := r.age.Load()
	computed, err := compute()
	if err != nil {
		return nil, err
	}
	if r.known.Store(computed); r.age.Load() != age {
		r.known.Store(nil)
	}
	return computed, nil
}

func (r *remembered) forget() {
	r.age.Add(1)
	r.known.Store(nil)
}
