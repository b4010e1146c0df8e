package apply

import (
	"context"
	"slices"
	"time"

	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/value"
)

// Recording is the part of the run's record that applies in a context. Any field may be nil.
type Recording struct {
	Journal *engine.Journal
	// Memory keeps what templates ask of hosts, since the states go on to change the answers.
	Memory *engine.Memory
	// PrintsInFull says which results the user sees whole. The record withholds the details of the others.
	PrintsInFull func(hasFailed bool) bool
}

type recordingKey struct{}

// WithRecording returns a context that carries r.
func WithRecording(ctx context.Context, r Recording) context.Context {
	return context.WithValue(ctx, recordingKey{}, r)
}

// RecordingIn returns what ctx carries.
func RecordingIn(ctx context.Context) Recording {
	r, _ := ctx.Value(recordingKey{}).(Recording)
	return r
}

// unknownChange stands for what a state that was in flight may have changed, so that its watchers react.
const unknownChange = "unknown"

func (r *record) hasOwnChanges() bool {
	return r.hasChanges() && (r.Changes.Len() > 1 || !r.Changes.Has(unknownChange))
}

// beginRecord takes over the journal. States that a state runs are part of that one's work.
func (r *run) beginRecord(ctx context.Context) context.Context {
	recording := RecordingIn(ctx)
	r.journal, r.printsInFull = recording.Journal, recording.PrintsInFull
	if r.journal == nil {
		return ctx
	}
	for _, n := range r.nodes {
		n.place = r.journal.Visit(r.minion.ID(), engine.Digest(n.SLS, n.ID, n.State))
	}
	if r.records == nil {
		recording.Memory.Keep()
	}
	for _, refusal := range r.records {
		r.show(r.journal.Visit(r.minion.ID(), engine.Digest(refusal.chunk.SLS, refusal.chunk.ID, "refused")), refusal)
	}
	return WithRecording(ctx, Recording{})
}

// The reasons for calling a state. A reaction's reason goes on to name what has changed.
const (
	toApply    = "apply"
	toForecast = "forecast"
	toReact    = "react to "
)

// once has perform call a state's function, unless the record says that this has been done.
func (r *run) once(
	ctx context.Context, n *node, reason string, function stateFunction, task salt.Task, perform func(context.Context) *record,
) *record {
	if r.journal == nil || n.state.RecordsItself {
		return perform(ctx)
	}
	step := n.step(reason, task.Test)
	step.IsCleanup = reason == toApply && n.answersFailure()
	step.Preview = func(ctx context.Context) { _, _ = function(ctx, task) } // it is meant to fail
	r.journal.Pass(step.Host, n.place, n.Pos, step.Name, n.ID)
	var rec *record
	work := func(ctx context.Context) engine.Result {
		rec = perform(ctx)
		return engine.Result{Value: rec.outcome(), Changed: rec.hasChanges(), StopsHost: rec.Outcome == salt.Failed}
	}
	outcome := r.journal.Do(ctx, step, work)
	if outcome.Source == engine.Replayed && r.isStale(n, step, restore(n, outcome.Value)) {
		due := *step
		due.IsDue = true
		outcome = r.journal.Do(ctx, &due, work)
	}
	switch outcome.Source {
	case engine.Halted:
		return r.newRecord(n, salt.Result{Outcome: salt.Failed})
	case engine.Replayed:
		rec = restore(n, outcome.Value)
	case engine.Assumed:
		rec = r.newRecord(n, salt.Result{Comment: engine.AssumedMessage})
	case engine.Performed:
		rec = r.judgeInPlan(n, rec, outcome.Unknown)
	}
	switch {
	case outcome.IsInFlight:
	case rec.Outcome == salt.Failed:
		r.journal.Fail(step.Place, rec.hasChanges())
	case step.IsCleanup && !outcome.IsOld:
		r.journal.CleanedUp(step.Place)
	}
	if outcome.ChangedBefore && rec.Outcome != salt.Failed && !task.Test && !rec.hasChanges() {
		rec.Changes = value.DictOf(unknownChange, "An earlier try of this state may have changed something.")
	}
	if !outcome.IsOld && !task.Test && rec.hasChanges() {
		n.hasNewChanges.Store(true)
		r.hasNewChanges.Store(true)
	}
	return rec
}

// isStale reports whether a finished call rests on what a resumed run has changed since. Salt goes on after a
// failure, so the states behind the failed one had judged a host that lacked its work.
func (r *run) isStale(n *node, step *engine.Step, old *record) bool {
	if !r.hasNewChanges.Load() {
		return false
	}
	hadDoneNothing := !old.hasChanges() && (old.isExcused || step.Traits.Has(trait.Repeatable))
	return hadDoneNothing || slices.ContainsFunc(n.needs, func(need need) bool {
		reacts := slices.Contains([]string{watch, watchAny, onChanges, onChangesAny}, need.kind)
		return reacts && slices.ContainsFunc(need.targets, func(target *node) bool { return target.hasNewChanges.Load() })
	})
}

// listen calls a listener. Its reaction to a state that failed does not stand for the one to that state's next try.
func (r *run) listen(ctx context.Context, listener *node, react stateFunction) *record {
	at, followsFailure := listener.place, false
	at.Part = toReact
	for _, s := range r.subscriptions {
		for _, source := range s.sources {
			if source.record != nil && source.record.hasChanges() && slices.Contains(s.listeners, listener) {
				at.Part, followsFailure = at.Part+source.place.Task+" ", followsFailure || source.record.Outcome == salt.Failed
			}
		}
	}
	rec := r.call(ctx, listener, at.Part, react, nil)
	if followsFailure {
		r.journal.Fail(at, false)
	}
	return rec
}

// answersFailure reports whether a state runs because another has failed.
func (n *node) answersFailure() bool {
	return slices.ContainsFunc(n.needs, func(need need) bool {
		return slices.Contains([]string{onFail, onFailAny, onFailAll}, need.kind) && need.tally().failed > 0
	})
}

func (n *node) step(reason string, test bool) *engine.Step {
	step := &engine.Step{Name: label(n.Chunk), Pos: n.Pos, Inputs: map[string]string{"the function": n.Function, "name": engine.Digest(n.Name)}}
	step.Place, step.Part = n.place, reason
	step.IsSecret, step.ShowsOutput = n.isQuiet(), n.State == "cmd" || n.State == "pkg"
	for name, v := range n.Args.All() {
		if name := value.Str(name); n.own.Has(name) || isCondition(name) {
			step.Inputs[name] = engine.Digest(v)
		}
	}
	switch {
	case test:
		step.Inputs["test"], step.Traits = "on", trait.Repeatable
	case reason == toApply:
		// A state's conditions and its check_cmd are commands, so it does more than look.
		step.Traits = trait.Of(n.state.Traits, n.own) &^ (trait.ReadsOnly | trait.Computed)
	}
	return step
}

// isQuiet reports whether a state asks that its output, or its file's contents, not be shown.
func (n *node) isQuiet() bool {
	return value.Truthy(n.Args.Get("hide_output")) || n.Args.GetString("output_loglevel") == "quiet" ||
		n.Args.Get("show_changes") == false || n.Args.Get("show_diff") == false
}

func isCondition(name string) bool { return name == "creates" || name == "unless" || name == "onlyif" }

func label(c *salt.Chunk) string {
	text := c.State + "." + c.Function + " " + c.ID
	if name := value.Str(c.Name); name != c.ID && c.State != "cmd" {
		text += " (" + name + ")"
	}
	return text
}

func (r *record) outcome() *value.Dict {
	return value.DictOf("outcome", int(r.Outcome), "comment", r.Comment, "changes", r.Changes.Copy(), "warnings", r.Warnings,
		"excused", r.isExcused, "started", r.started.UnixMicro(), "took", int64(r.took))
}

func restore(n *node, outcome *value.Dict) *record {
	number := func(key string) int64 {
		found, _ := value.AsInt(outcome.Get(key))
		return found
	}
	rec := &record{
		Result: salt.Result{Outcome: salt.Outcome(number("outcome")), Comment: outcome.GetString("comment"), Changes: outcome.GetDict("changes")},
		chunk:  n.Chunk, started: time.UnixMicro(number("started")), took: time.Duration(number("took")),
		isExcused: outcome.Get("excused") == true, isReplayed: true,
	}
	for _, warning := range listOf(outcome.Get("warnings")) {
		rec.Warnings = append(rec.Warnings, value.Str(warning))
	}
	return rec
}
