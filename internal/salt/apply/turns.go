package apply

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/slipway-project/slipway/internal/salt"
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

// queueInterval is the pause between two questions to a host that another process has.
const queueInterval = 500 * time.Millisecond

func (h *holder) String() string {
	return fmt.Sprintf(`The function "%s" is running as PID %d and was started at %s`,
		h.function, os.Getpid(), h.since.Format("2006, Jan 02 15:04:05.000000"))
}

// take gets a host from the other runs of this process, and then from those of any other.
func (t *turns) take(ctx context.Context, minion salt.Minion, function string, queue bool) (_ context.Context, release func(), err error) {
	id := minion.ID()
	if ctx.Value(heldKey{id}) != nil {
		return ctx, func() {}, nil
	}
	mine := &holder{function, time.Now(), make(chan struct{})}
	for other := t.claim(id, mine); other != mine; other = t.claim(id, mine) {
		if !queue {
			return ctx, nil, errors.New(other.String())
		}
		select {
		case <-other.done:
		case <-ctx.Done():
			return ctx, nil, context.Cause(ctx)
		}
	}
	releaseHere := func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.holders, id)
		close(mine.done)
	}
	releaseThere, err := takeOnHost(ctx, minion, mine, queue)
	if err != nil {
		releaseHere()
		return ctx, nil, err
	}
	return context.WithValue(ctx, heldKey{id}, mine), func() {
		releaseThere()
		releaseHere()
	}, nil
}

func takeOnHost(ctx context.Context, minion salt.Minion, mine *holder, queue bool) (release func(), _ error) {
	host, isExclusive := salt.As[salt.Exclusive](minion)
	if !isExclusive {
		return func() {}, nil
	}
	for {
		release, other, err := host.TakeTurn(ctx, mine.String())
		if release != nil || err != nil {
			return release, err
		} else if !queue {
			return nil, errors.New(other)
		}
		select {
		case <-time.After(queueInterval):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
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
