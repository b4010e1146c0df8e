package engine

import (
	"context"
	"crypto/sha256"
	"encoding/hex"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// Step is a piece of work that must not simply be done twice: one try of a task or of a loop's item, one call
// of a state, or one step of a plan. A language prepares it, and nothing changes it after that.
type Step struct {
	// Try says where the step is in the run.
	record.Try
	Name string
	Pos  diag.Pos
	// Inputs are digests of all that the result depends on, by the names that the user knows.
	Inputs map[string]string
	Traits trait.Set
	// Route is where the step goes, if that is known in advance.
	Route Route
	// Memory, if set, has the values that went into the step. It is recorded before anything is sent.
	Memory *Memory
	// Preview, if set, goes through the step again up to its first request, which is not sent. That shows
	// whether the files that a finished step had sent would still be the same.
	Preview func(ctx context.Context)

	// IsShared marks work that one host does for all.
	IsShared bool
	// IsCleanup marks a step on the way out from a failure that stands, which a resumed run will go back to.
	IsCleanup bool
	// IsDue asks for the step even if it had finished, since there is a new reason for it.
	IsDue bool
	// CallsAPI marks a step that the controller carries out itself, so that no agent can say what became of it.
	CallsAPI bool
	// IsConcurrent marks a step whose requests come in no fixed order.
	IsConcurrent bool
	// IsSecret marks a step of which nothing may be shown. ShowsOutput marks one whose programs may be watched as they run.
	IsSecret, ShowsOutput bool
	// HidesDiff keeps only the contents of the files that it changes from being shown.
	HidesDiff bool
}

func (s *Step) work() record.Work {
	return record.Work{
		Try: s.Try, Name: s.Name, Pos: s.Pos, Inputs: s.Inputs,
		IsShared: s.IsShared, IsCleanup: s.IsCleanup, HasReceipts: !s.CallsAPI,
	}
}

// Perform does a step's work. It must make its requests with the context that it is given.
type Perform func(ctx context.Context) Result

// Result is what a language makes of a step that it has performed.
type Result struct {
	// Value is all that the language needs to go on. A resumed run gets it back.
	Value   *value.Dict
	Changed bool
	// StopsHost marks a failure that nothing catches. If the host was lost on the way, the step then stays in flight.
	StopsHost bool
}

// Source says where an Outcome comes from.
type Source int

// The sources.
const (
	// Performed means that Perform was called.
	Performed Source = iota
	// Replayed means that the Value comes from the record.
	Replayed
	// Assumed means that the step was in doubt, and the user has said to take it as finished. It has no Value.
	Assumed
	// Halted is a review's answer to a step that would have to be performed. It has no Value.
	Halted
)

// AssumedMessage is what to show as the result of a step that is Assumed.
const AssumedMessage = "It was in flight when the run stopped, and is taken as finished."

// Outcome is what became of a step.
type Outcome struct {
	Source Source
	Value  *value.Dict
	// IsOld is set if the step had ended before this start of the run.
	IsOld bool
	// ChangedBefore is set if an earlier try, whose result is gone, may have changed the host.
	// The step must then count as a change, or a handler would be lost.
	ChangedBefore bool
	// IsInFlight is set if no result was recorded, since the host may know more. Do not Fail such a step.
	IsInFlight bool
	// Unknown, if set, says why a plan cannot know what the step would do. Its Value is then not to be trusted.
	Unknown string
}

// Digest returns a short text that differs if any of the values does.
func Digest(values ...value.Value) string {
	encoded, err := wire.Marshal(value.Tuple(values))
	if err != nil {
		encoded = []byte(value.Repr(value.Tuple(values)))
	}
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}
