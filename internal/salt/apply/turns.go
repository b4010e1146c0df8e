package apply

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"
)

// turns lets one run of states at a time change each host.
type turns struct {
	mu      sync.Mutex
	holders map[string]*holder
}

type holder struct {
	function string
	since    time.Time
	done     chan struct{}
}

// heldKey marks the context of a run, so that a state which runs more states does not wait for itself.
type heldKey struct{ id string }

func (t *turns) take(ctx context.Context, id, function string, queue bool) (_ context.Context, release func(), err error) {
	if ctx.Value(heldKey{id}) != nil {
		return ctx, func() {}, nil
	}
	mine := &holder{function, time.Now(), make(chan struct{})}
	for other := t.claim(id, mine); other != mine; other = t.claim(id, mine) {
		if !queue {
			return ctx, nil, fmt.Errorf(`The function "%s" is running as PID %d and was started at %s`,
				other.function, os.Getpid(), other.since.Format("2006, Jan 02 15:04:05.000000"))
		}
		select {
		case <-other.done:
		case <-ctx.Done():
			return ctx, nil, context.Cause(ctx)
		}
	}
	return context.WithValue(ctx, heldKey{id}, mine), func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.holders, id)
		close(mine.done)
	}, nil
}

// claim returns whoever has the host after trying to give it to h.
func (t *turns) claim(id string, h *holder) *holder {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.holders == nil {
		t.holders = map[string]*holder{}
	}
	if t.holders[id] == nil {
		t.holders[id] = h
	}
	return t.holders[id]
}
