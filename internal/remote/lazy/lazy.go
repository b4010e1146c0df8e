// Package lazy makes things that are costly, shared and liable to break, such as connections.
package lazy

import (
	"context"
	"sync"
)

// Perishable is something that can stop working.
type Perishable interface{ Usable() bool }

// Map makes each key's value on first use, and again after it has failed or perished.
// The zero Map is ready, and safe for concurrent use.
type Map[K comparable, V Perishable] struct {
	mu       sync.Mutex
	attempts map[K]*attempt[V]
}

type attempt[V Perishable] struct {
	done  chan struct{}
	value V
	err   error
}

// Get returns key's value. Callers that arrive while it is being made share the outcome, a failure
// too. ctx ends only this caller's wait; create goes on.
func (m *Map[K, V]) Get(ctx context.Context, key K, create func() (V, error)) (V, error) {
	m.mu.Lock()
	current := m.attempts[key]
	if current == nil || current.spent() {
		current = &attempt[V]{done: make(chan struct{})}
		if m.attempts == nil {
			m.attempts = map[K]*attempt[V]{}
		}
		m.attempts[key] = current
		go func() {
			defer close(current.done)
			current.value, current.err = create()
		}()
	}
	m.mu.Unlock()
	select {
	case <-current.done:
		return current.value, current.err
	case <-ctx.Done():
		var none V
		return none, ctx.Err()
	}
}

// Values returns those that have been made and are usable.
func (m *Map[K, V]) Values() (values []V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, a := range m.attempts {
		select {
		case <-a.done:
			if !a.spent() {
				values = append(values, a.value)
			}
		default:
		}
	}
	return values
}

// Drain waits for the values that are being made, and hands over all that there are.
func (m *Map[K, V]) Drain() []V {
	m.mu.Lock()
	attempts := m.attempts
	m.attempts = nil
	m.mu.Unlock()
	var values []V
	for _, a := range attempts {
		if <-a.done; a.err == nil {
			values = append(values, a.value)
		}
	}
	return values
}

func (a *attempt[V]) spent() bool {
	select {
	case <-a.done:
		return a.err != nil || !a.value.Usable()
	default:
		return false
	}
}
