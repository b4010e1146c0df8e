package engine

import (
	"context"
	"slices"

	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/value"
)

// A batch holds at most so many steps, and stops taking more at so many bytes of files.
const (
	batchSteps = 1024
	batchBytes = 1 << 20
)

// Batch is steps that travel to one host together, and run there one after another. Each is one request,
// which the language has worked out ahead of its turn under Capture.
type Batch struct {
	journal *Journal
	route   Route
	members []*Member
	size    int64
}

// Member is a step in a batch.
type Member struct {
	step     *Step
	delivery *delivery
	// activity is nil until the batch is sent, and in a run that has no journal.
	activity *activity
}

// NewBatch returns an empty batch.
func (j *Journal) NewBatch() *Batch { return &Batch{journal: j} }

// IsNew reports whether the steps of a task may be put in a batch. Those that the record knows of may need no request at all,
// and a plan must know what each one lacks.
func (j *Journal) IsNew(at record.Place) bool {
	return !j.IsReview() && !j.WasVisited(at) && j.Plan() == nil
}

// TakesBatches is false for the controller, where there is no round trip to save, and for a
// login shell, which must start anew for each step.
func (r Route) TakesBatches() bool { return !r.Target.Local && !r.Become.StartsLoginShell() }

// Add returns nil if the batch is full, or goes another way.
func (b *Batch) Add(step *Step, captured Captured) *Member {
	if len(b.members) > 0 && (captured.Route != b.route || len(b.members) == batchSteps || b.size >= batchBytes) {
		return nil
	}
	member := &Member{step: step, delivery: newDelivery(captured.Request)}
	b.route, b.members = captured.Route, append(b.members, member)
	for _, file := range captured.Request.Files {
		b.size += file.Size
	}
	return member
}

// Send runs the batch, and calls arrived whenever more members have arrived. That must make no request to the same host.
// After an error, the members that have still not arrived have not run.
func (e *Engine) Send(ctx context.Context, b *Batch, arrived func()) {
	var deliveries []*delivery
	for _, m := range b.members {
		if b.journal != nil {
			m.activity = b.journal.begin(m.step, nil)
		}
		if m.activity.keepsReceipts() {
			m.delivery.sent = m.activity.describe(b.route, m.delivery.request)
		}
		// One that is sent may change what those after it would find.
		if deliveries == nil {
			if result := takeEarly(ctx, b.route, m.delivery.request); result != nil {
				m.delivery.end(result, nil)
				continue
			}
		}
		if m.activity.keepsReceipts() {
			m.activity.hold(m.delivery)
		}
		deliveries = append(deliveries, m.delivery)
	}
	if deliveries == nil {
		arrived()
		return
	}
	e.deliver(ctx, b.route, deliveries, arrived)
	for _, m := range slices.DeleteFunc(slices.Clone(b.members), (*Member).HasArrived) {
		b.journal.Forget(m.step.Place)
		m.delivery.release()
	}
	arrived()
}

// Abandon ends a batch that cannot be sent. Its first member arrives with err.
func (b *Batch) Abandon(err error) { b.members[0].delivery.end(nil, err) }

// HasArrived reports whether the member's answer is there.
func (m *Member) HasArrived() bool { return m.delivery.hasEnded }

// Answer returns what Call would have.
func (m *Member) Answer() (*value.Dict, error) { return m.delivery.result, m.delivery.err }

// Do is Journal.Do for a member that has arrived. perform makes the step's result of its Answer.
func (m *Member) Do(ctx context.Context, perform Perform) Outcome {
	if m.activity == nil {
		return Outcome{Value: perform(ctx).Value}
	}
	m.activity.noteError(m.delivery.err)
	return m.activity.run(ctx, perform)
}
