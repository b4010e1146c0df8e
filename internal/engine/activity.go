package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// activity is a step while it is being performed. It travels in the context, so that each request that the
// step makes is recorded before it leaves, and is kept by its agent until the record has the answer.
type activity struct {
	journal       *Journal
	step          *Step
	changedBefore bool

	mu sync.Mutex
	// files is the digest of those in the first request that had any.
	files     string
	nextIndex int
	// earlier are the requests that had been answered before the run was resumed, until the step asks for them.
	earlier []earlierAnswer
	// owesReplay is set until it has asked for the first of those.
	owesReplay bool
	// held are the requests whose outcomes an agent keeps.
	held []*delivery
	// isUnsettled is set if the host may have done more than the step has heard of.
	isUnsettled bool
	// unknown is as in Outcome.
	unknown string
}

type activityKey struct{}

// activityIn returns nil outside a recorded step.
func activityIn(ctx context.Context) *activity {
	a, _ := ctx.Value(activityKey{}).(*activity)
	return a
}

// Aside returns a context for requests that a step causes but would not make again in a resumed run.
func Aside(ctx context.Context) context.Context {
	return context.WithValue(ctx, activityKey{}, (*activity)(nil))
}

func (a *activity) run(ctx context.Context, perform Perform) Outcome {
	recorder := a.journal.recorder
	if a.step.CallsAPI {
		a.step.Memory.Keep()
		recorder.Flush()
	}
	result := perform(context.WithValue(ctx, activityKey{}, a))
	outcome := Outcome{Value: result.Value, ChangedBefore: a.changedBefore}

	a.mu.Lock()
	defer a.mu.Unlock()
	if outcome.Unknown = a.unknown; a.journal.plan != nil {
		return outcome // it is never resumed
	}
	if ctx.Err() != nil || ((a.isUnsettled || a.owesReplay) && result.StopsHost) {
		a.journal.noteFailure()
		outcome.IsInFlight = true
		return outcome
	}
	encoded, err := wire.Marshal(result.Value)
	if err != nil {
		recorder.Warn(fmt.Sprintf("The result of '%s' cannot be recorded: %v", recorder.Secrets.Hide(a.step.Name), err))
		return outcome
	}
	a.step.Memory.Keep()
	recorder.Finish(record.Done{Try: a.step.Try, Files: a.files, Changed: result.Changed, InDoubt: a.isUnsettled}, encoded)
	a.releaseAll()
	return outcome
}

func (a *activity) releaseAll() {
	for _, d := range a.held {
		d.release()
	}
	a.held = nil
}

// keepsReceipts is false where asking again is as good as collecting an answer.
func (a *activity) keepsReceipts() bool { return a != nil && !a.step.Traits.Has(trait.ReadsOnly) }

// describe returns what the record is to say of a request, and notes its files.
func (a *activity) describe(route Route, request *wire.Request) record.Sent {
	files := filesDigest(request)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.files == "" && a.step.Preview != nil {
		a.files = files
	}
	return record.Sent{Try: a.step.Try, To: route.Target.Name, Op: request.Op, Digest: Digest(request.Args, request.Check, files)}
}

func filesDigest(request *wire.Request) string {
	var sums []value.Value
	for _, file := range request.Files {
		sums = append(sums, file.SHA1)
	}
	if sums == nil {
		return ""
	}
	return Digest(sums...)
}

// hold takes charge of a request that is about to be sent. It first moves the earlier requests' answers into
// the record, so that an agent never has to keep more than the latest.
func (a *activity) hold(d *delivery) {
	a.step.Memory.Keep()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.held = slices.DeleteFunc(a.held, func(earlier *delivery) bool {
		if !earlier.isAnswered.Load() {
			return false
		}
		a.journal.recorder.Answer(earlier.sent, earlier.encodeAnswer())
		earlier.release()
		return true
	})
	if d.request.Undo = a.journal.undo; d.request.Undo.Run != "" {
		d.request.Undo.Task, d.request.Undo.Name = undoTask(a.step.Place), a.journal.recorder.Secrets.Hide(a.step.Name)
	}
	d.activity, d.sent.Index = a, a.nextIndex
	a.held, a.nextIndex = append(a.held, d), a.nextIndex+1
}

// noteError finds out whether a request's error leaves the step unsettled. So does losing the
// host between two requests, since the first must not be made again.
func (a *activity) noteError(err error) {
	if a == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if remote.IsInDoubt(err) || (remote.IsUnreachable(err) && a.nextIndex > 1) {
		a.isUnsettled = true
	}
}

// earlierAnswer is the answer to a request from before the run was resumed.
type earlierAnswer struct {
	record.Sent
	answer
}

// takeUp lets the step go through its requests again, with the answers that they had.
func (a *activity) takeUp(old *record.PastWork) {
	for _, request := range old.Requests {
		a.nextIndex = max(a.nextIndex, request.Index+1)
		if found, fate := a.journal.past.answerTo(request); fate == wire.Answered {
			a.earlier = append(a.earlier, earlierAnswer{request.Sent, found})
			a.owesReplay = true
		}
	}
}

// findEarlier returns the answer that a request has had already. A request may differ from the one
// that was sent, as after an edit that the user has accepted, and is then known by its turn.
func (a *activity) findEarlier(sent record.Sent) (found *answer, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	isSameKind := func(e earlierAnswer) bool { return e.To == sent.To && e.Op == sent.Op }
	at := slices.IndexFunc(a.earlier, func(e earlierAnswer) bool { return isSameKind(e) && e.Digest == sent.Digest })
	if at < 0 {
		at = slices.IndexFunc(a.earlier, isSameKind)
		if at < 0 {
			return nil, nil
		}
		if at > 0 || a.step.IsConcurrent {
			a.isUnsettled = true
			a.sendUntraceable()
			return nil, fmt.Errorf("this request cannot be told from one that the stopped run made, %w", remote.ErrInDoubt)
		}
	}
	found, a.owesReplay = new(a.earlier[at].answer), false
	a.earlier = slices.Delete(a.earlier, at, at+1)
	return found, nil
}

// sendUntraceable notes a request that no host can answer for, so that the step is in doubt until it ends. It needs the lock.
func (a *activity) sendUntraceable() {
	a.journal.recorder.Send(record.Sent{Try: a.step.Try, Index: a.nextIndex})
	a.journal.recorder.Flush()
	a.nextIndex++
}
