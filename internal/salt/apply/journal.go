package apply

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	runrecord "github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/value"
)

// Recording is the part of the run's record that applies in a context. Any field may be nil.
type Recording struct {
	Journal *runrecord.Journal
	// Memory keeps what templates ask of hosts, since the states go on to change the answers.
	Memory *runrecord.Memory
	Parcel *runrecord.Parcel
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
	if r.journal = recording.Journal; r.journal == nil {
		return ctx
	}
	for _, n := range r.nodes {
		n.place = r.journal.Visit(r.minion.ID(), runrecord.Digest(n.SLS, n.ID, n.State))
	}
	if r.records == nil {
		recording.Memory.Keep()
	}
	for _, refusal := range r.records {
		r.show(r.journal.Visit(r.minion.ID(), runrecord.Digest(refusal.chunk.SLS, refusal.chunk.ID, "refused")), refusal)
	}
	return WithRecording(ctx, Recording{})
}

// The reasons for calling a state. A reaction's reason goes on to name what has changed.
const (
	toApply    = "apply"
	toForecast = "forecast"
	toReact    = "react to "
)

// once returns what do makes of a state function, unless the record says that it has been done.
func (r *run) once(ctx context.Context, n *node, reason string, function stateFunction, task salt.Task, do func(stateFunction) *record) *record {
	if r.journal == nil {
		return do(function)
	}
	through := func(parcel *runrecord.Parcel) stateFunction {
		return func(ctx context.Context, task salt.Task) (salt.Result, error) {
			return function(WithRecording(ctx, Recording{Parcel: parcel}), task)
		}
	}
	work := n.work(reason, task.Test)
	verdict, outcome := r.journal.Begin(work, func(parcel *runrecord.Parcel) { _, _ = through(parcel)(ctx, task) }) // it is meant to fail
	var rec *record
	switch verdict {
	case runrecord.Replay:
		return restore(n, outcome)
	case runrecord.Halt:
		return r.newRecord(n, salt.Result{Outcome: salt.Failed})
	case runrecord.Assume:
		rec = r.newRecord(n, salt.Result{Comment: "It was in flight when the run stopped, and is taken as finished."})
	case runrecord.Perform, runrecord.Repeat:
		parcel := &runrecord.Parcel{}
		rec = do(through(parcel))
		work.Files = parcel.Digest()
	}
	switch {
	case ctx.Err() != nil && rec.Outcome == salt.Failed: // it stays in flight
	case rec.Outcome == salt.Failed:
		r.journal.Fail(work.Place)
	default:
		if verdict != runrecord.Perform && !task.Test && !rec.hasChanges() {
			rec.Changes = value.DictOf(unknownChange, "The run was cut short in this state, which may have changed something.")
		}
		r.journal.Finish(work, rec.outcome(), rec.hasChanges())
		if reason == toApply && n.answersFailure() {
			r.journal.CleanedUp(work.Place)
		}
	}
	return rec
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
	if r.journal != nil && followsFailure {
		r.journal.Fail(at)
	}
	return rec
}

// answersFailure reports whether a state runs because another has failed.
func (n *node) answersFailure() bool {
	return slices.ContainsFunc(n.needs, func(need need) bool {
		return slices.Contains([]string{onFail, onFailAny, onFailAll}, need.kind) && need.tally().failed > 0
	})
}

func (n *node) work(reason string, test bool) *runrecord.Work {
	w := &runrecord.Work{Name: label(n.Chunk), Pos: n.Pos, Inputs: map[string]string{"the function": n.Function, "name": runrecord.Digest(n.Name)}}
	w.Place, w.Part = n.place, reason
	for name, v := range n.Args.All() {
		if name := value.Str(name); n.own.Has(name) || isCondition(name) {
			w.Inputs[name] = runrecord.Digest(v)
		}
	}
	if test {
		w.Inputs["test"] = "on"
	}
	runsCode := n.State == "cmd" || n.State == "module"
	w.IsIdempotent = test || slices.ContainsFunc(n.Args.Names(), isCondition) || (!runsCode && n.Function != "replace" && reason == toApply)
	return w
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

func (r *run) show(at runrecord.Place, rec *record) {
	if r.journal == nil {
		return
	}
	c := rec.chunk
	e := runrecord.Event{
		Kind: runrecord.TaskEnded, Time: rec.started, Host: at.Host, Task: at.Task, Name: label(c), Group: c.SLS,
		Module: c.State + "." + c.Function, Source: c.Pos.String(), Status: runrecord.OK, IsReplayed: rec.isReplayed,
	}
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	switch {
	case rec.Outcome == salt.Failed:
		e.Status = runrecord.Failed
	case rec.hasChanges() || rec.Outcome == salt.Pending:
		e.Status = runrecord.Changed
	case rec.isExcused || rec.isUntriggered:
		e.Status = runrecord.Skipped
	}
	if e.Status != runrecord.OK {
		e.Details = details(rec)
	}
	r.journal.Show(e, rec.took)
}

func details(rec *record) runrecord.Details {
	d, rest := runrecord.Details{Message: rec.Comment}, rec.Changes.Copy()
	for key, field := range map[string]*string{"diff": &d.Diff, "stdout": &d.Stdout, "stderr": &d.Stderr} {
		if text, isText := rest.Get(key).(string); isText {
			*field = text
			rest.Delete(key)
		}
	}
	if rec.chunk.State == "cmd" {
		d.Command = value.Str(rec.chunk.Name)
	} else if rest.Len() > 0 {
		d.Message = strings.TrimSpace(d.Message + "\n" + pyjson.Show(rest, 2))
	}
	return d
}
