package steps

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
)

// onController is the host of a step that names no node.
const onController = "(salt)"

func (r *Runner) engineStep(s *Step) *engine.Step {
	// The count is the plan's, not the node's, so that steps of one description are told apart in a report.
	at := record.Place{Host: cmp.Or(s.Node, onController), Task: r.Journal.Visit("", engine.Digest(s.Description)).Task}
	calls := &value.List{}
	for _, call := range s.Calls {
		calls.Append(value.StringList(call))
	}
	inputs := engine.Digest(s.Command, calls, s.Transfer.LocalPath, s.Transfer.RemotePath, s.Transfer.Glob)
	step := &engine.Step{
		Try: record.Try{Place: at}, Name: s.Description, Pos: s.Pos, Inputs: map[string]string{string(s.Kind): inputs},
		IsShared: true, ShowsOutput: true, IsConcurrent: s.Kind == Do && r.Salt != nil,
	}
	if s.Kind == Upload || s.Kind == Download {
		step.Traits = trait.FileEdit
	}
	return step
}

// runOnce is run, unless the record says that the step has been done.
func (r *Runner) runOnce(ctx context.Context, s *Step) Result {
	if r.Journal == nil || s.Kind == "" {
		return r.run(ctx, s)
	}
	step, start := r.engineStep(s), time.Now()
	r.Journal.Pass("", step.Place, s.Pos, s.Description, strconv.Itoa(s.Number))
	result, heard := Result{Step: s, Status: Passed}, &transcript{Progress: r.Progress}
	outcome := r.Journal.Do(ctx, step, func(ctx context.Context) engine.Result {
		listening := *r
		listening.Progress = heard
		result = listening.run(ctx, s)
		return engine.Result{Value: result.stored(), Changed: true, StopsHost: result.Status == Failed}
	})
	switch outcome.Source {
	case engine.Replayed:
		result = restoreResult(s, outcome.Value)
	case engine.Halted:
		return Result{Step: s, Status: Failed}
	case engine.Assumed, engine.Performed:
	}
	if plan := r.Journal.Plan(); plan != nil {
		unknown := cmp.Or(outcome.Unknown, engine.WhyUnknown(result.Err))
		if unknown == "" && result.Status == Failed && !remote.IsUnreachable(result.Err) {
			unknown = plan.Excuse(step.Host, step.PlanTask(), heard.details().Stderr)
		}
		if unknown != "" {
			plan.NoteUnknown(step.Host, step.PlanTask(), unknown)
			result.Status, result.Err = Passed, nil
		}
	}
	if result.Status == Failed && !outcome.IsInFlight {
		r.Journal.Fail(step.Place, false)
	}
	if !outcome.IsOld && ctx.Err() == nil {
		r.Journal.Show(result.event(step.Place, start, heard.details()), time.Since(start))
	}
	return result
}

func (r Result) stored() *value.Dict {
	stored := value.DictOf("status", string(r.Status), "tries", r.Tries, "took", int64(r.Duration))
	if r.Status == Failed {
		stored.Set("error", r.Err.Error())
	}
	return stored
}

func restoreResult(s *Step, stored *value.Dict) Result {
	took, _ := value.AsInt(stored.Get("took"))
	tries, _ := value.AsInt(stored.Get("tries"))
	result := Result{Step: s, Status: Status(stored.GetString("status")), Tries: int(tries), Duration: time.Duration(took)}
	if result.Status == Failed {
		result.Err = errors.New(stored.GetString("error"))
	}
	return result
}

func (r Result) event(at record.Place, start time.Time, output record.Details) record.Event {
	e := record.Event{
		Kind: record.TaskEnded, Time: start, Host: at.Host, Task: at.Task, Name: r.Description, Module: string(r.Kind), Source: r.Pos.String(),
		Status:  map[Status]record.Status{Passed: record.OK, Forgiven: record.Ignored, Failed: record.Failed}[r.Status],
		Details: output,
	}
	// A run prints a step's output, but its command only if it fails.
	if r.Err == nil {
		e.Withheld.Command = r.Command
	} else {
		e.Command, e.Message = r.Command, r.Err.Error()
	}
	return e
}
