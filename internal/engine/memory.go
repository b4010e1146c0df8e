package engine

import (
	"errors"
	"strconv"
	"sync"

	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// ErrHalted is what a review gives for a value that cannot be had without an effect.
var ErrHalted = errors.New("the record ends here")

// Volatility says why a value may differ from one run to the next.
type Volatility int

// The volatilities.
const (
	// Chance is for random numbers and clocks.
	Chance Volatility = iota
	// Reading is for files, which the run itself or the user may have changed.
	Reading
	// Effect is for what is not harmless to ask twice, such as a program's output.
	Effect
)

// Memory holds the values used at one place that may differ next time, so that a resumed run
// passes that place as the run did.
type Memory struct {
	journal *Journal
	at      record.Place

	mu     sync.Mutex
	values *value.Dict // encoded, by question and repeat
	asked  map[string]int
	isNew  bool
}

// Memory returns the memory of a place. It is nil in a run that has no journal.
func (j *Journal) Memory(at record.Place) *Memory {
	if j == nil {
		return nil
	}
	return &Memory{journal: j, at: at}
}

// Recall returns what the question gave before, or else computes it. what names it for the user.
func (m *Memory) Recall(what string, question value.Value, volatility Volatility, compute func() (value.Value, error)) (value.Value, error) {
	if m == nil {
		return compute()
	}
	j := m.journal
	key, encoded := m.find(Digest(what, question))
	isReadAgain := volatility == Reading && j.past != nil && j.past.readAgain[m.at.Whole()]
	if encoded != "" && !isReadAgain {
		known, err := wire.Unmarshal([]byte(encoded))
		if volatility == Reading && j.IsReview() {
			if now, err := compute(); err != nil || Digest(now) != Digest(known) {
				j.review.note(finding{Text: what + " now gives something else; the tasks that had finished keep the earlier value"}, m.at.Host)
			}
		}
		return known, err
	}
	if volatility == Effect && j.IsReview() {
		return nil, ErrHalted
	}
	computed, err := compute()
	if err != nil {
		return computed, err
	}
	if encoded, unfit := wire.Marshal(computed); unfit == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.values.Set(key, value.Bytes(encoded))
		m.isNew = true
	}
	return computed, nil
}

func (m *Memory) find(question string) (key string, encoded value.Bytes) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.asked == nil {
		m.asked, m.values = map[string]int{}, &value.Dict{}
		if past := m.journal.past; past != nil && past.Memories[m.at] != nil {
			decoded, _ := wire.Unmarshal(past.Memories[m.at]) // Keep encoded it, and the frame is authentic
			known, _ := decoded.(*value.Dict)
			m.values.Update(known)
		}
	}
	m.asked[question]++
	key = question + "." + strconv.Itoa(m.asked[question])
	encoded, _ = m.values.Get(key).(value.Bytes)
	return key, encoded
}

// Conceal is the journal's.
func (m *Memory) Conceal(v value.Value) {
	if m != nil {
		m.journal.Conceal(v)
	}
}

// ConcealDerived makes a secret of what has been made from a text that holds one.
func (m *Memory) ConcealDerived(from string, made value.Value) {
	if m != nil && m.journal.isWriting() && m.journal.recorder.Secrets.Hide(from) != from {
		m.journal.Conceal(made)
	}
}

// Keep writes down the values so far. Those of a place that is never finished are better computed anew.
func (m *Memory) Keep() {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.isNew || m.journal.IsReview() {
		return
	}
	if blob, err := wire.Marshal(m.values); err == nil { // else they are computed anew, and compared by their effects
		m.journal.recorder.Remember(m.at, blob)
	}
	m.isNew = false
}
