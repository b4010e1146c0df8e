package engine

import (
	"context"
	"sync"
	"time"
)

// Widest is how many hosts work at once when the user sets no number. A host that waits costs only
// a goroutine; the bound keeps the controller in working order.
const Widest = 256

// Pace limits how many hosts do disruptive work at once. It is safe for concurrent use.
type Pace struct {
	slots chan struct{}

	mu sync.Mutex
	// waiting counts the hosts that want a slot. delay is for how long there has been one, until since.
	waiting int
	since   time.Time
	delay   time.Duration
}

// NewPace returns a pace of so many hosts.
func NewPace(hosts int) *Pace { return &Pace{slots: make(chan struct{}, hosts)} }

// Delay returns for how long the limit has held some host back.
func (p *Pace) Delay() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.delay
}

func (p *Pace) take(ctx context.Context) error {
	select {
	case p.slots <- struct{}{}:
		return nil
	default:
	}
	p.countWaiting(1)
	defer p.countWaiting(-1)
	select {
	case p.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *Pace) countWaiting(more int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting > 0 {
		p.delay += time.Since(p.since)
	}
	p.waiting, p.since = p.waiting+more, time.Now()
}

// Queue returns a turn for each of a task's hosts. They get their slots in that order, however fast each has connected.
func (p *Pace) Queue(hosts int) []*Turn {
	q := &queue{turns: make([]*Turn, hosts)}
	for i := range q.turns {
		q.turns[i] = &Turn{pace: p, queue: q, isFirst: make(chan struct{})}
	}
	if hosts > 0 {
		close(q.turns[0].isFirst)
	}
	return q.turns
}

type queue struct {
	mu    sync.Mutex
	turns []*Turn
	// head is the first turn that has not left the queue.
	head int
}

// Turn is one host's place in a queue. Its methods are for one goroutine.
type Turn struct {
	pace  *Pace
	queue *queue
	// isFirst is closed once every earlier turn has left the queue, with a slot or without.
	isFirst chan struct{}
	hasLeft bool
	hasSlot bool
}

// HasSlot reports whether Take has succeeded.
func (t *Turn) HasSlot() bool { return t.hasSlot }

// Take waits for a slot, which the host keeps for all of the task's items and tries.
func (t *Turn) Take(ctx context.Context) error {
	if t.hasSlot {
		return nil
	}
	select {
	case <-t.isFirst:
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := t.pace.take(ctx); err != nil {
		return err
	}
	t.hasSlot = true
	t.leave()
	return nil
}

// End must follow when the host has finished the task, whether or not it took a slot.
func (t *Turn) End() {
	t.leave()
	if t.hasSlot {
		t.hasSlot = false
		<-t.pace.slots
	}
}

func (t *Turn) leave() {
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	t.hasLeft = true
	for q.head < len(q.turns) && q.turns[q.head].hasLeft {
		q.head++
		if q.head < len(q.turns) {
			close(q.turns[q.head].isFirst)
		}
	}
}

// DefaultPace is how many hosts do disruptive work at once when the user sets no forks. It is Ansible's number of forks.
const DefaultPace = 5
