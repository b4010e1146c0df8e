package master

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/apply"
	"github.com/slipway-project/slipway/internal/value"
)

// AppliesStates reports whether a function runs states, as opposed to being one piece of work.
func AppliesStates(function string) bool {
	name, isState := strings.CutPrefix(function, "state.")
	return isState && !strings.HasPrefix(name, "show_") && !strings.HasSuffix(name, "_exists")
}

// Obstacle says why a run with these flags cannot be resumed, if it cannot.
func (f *Flags) Obstacle() string {
	if f.subset > 0 {
		return "--subset picks other hosts each time"
	}
	return ""
}

// recorded makes a job of the command line part of the run's record.
func recorded(call salt.Call, do job) job {
	return func(ctx context.Context, m minion) salt.Return {
		if m.Journal == nil {
			return do(ctx, m)
		}
		at, start := m.Journal.Visit(m.ID(), call.Function), time.Now()
		m.Journal.Pass(at.Host, at, diag.Pos{}, call.Function)
		var returned salt.Return
		var isReplayed bool
		if AppliesStates(call.Function) {
			memory := m.Journal.Memory(record.Place{Host: at.Host, Task: at.Task, Part: "templates"})
			recording := apply.Recording{Journal: m.Journal, Memory: memory, PrintsInFull: m.style.PrintsInFull}
			returned = do(apply.WithRecording(ctx, recording), m)
			if _, haveRun := returned.Value.(*value.Dict); haveRun {
				return returned
			}
			m.Journal.Fail(at, false)
		} else {
			returned, isReplayed = m.once(ctx, at, call, do)
		}
		if ctx.Err() == nil {
			e := record.Event{Kind: record.TaskEnded, Time: start, Host: at.Host, Task: at.Task, Name: call.Function, IsReplayed: isReplayed}
			e.Status, e.Message = record.OK, asText(returned.Value)
			if returned.Code != 0 {
				e.Status = record.Failed
			} else if mayReturnSecrets(call.Function) {
				e.Message = ""
			}
			m.Journal.Show(e, time.Since(start))
		}
		return returned
	}
}

// once makes one step of a function that is not a run of states.
func (m minion) once(ctx context.Context, at record.Place, call salt.Call, do job) (returned salt.Return, isReplayed bool) {
	step := &engine.Step{
		Try: record.Try{Place: at}, Name: call.Function,
		Inputs: map[string]string{"the arguments": engine.Digest(call.Args, call.Keywords.Copy())},
	}
	outcome := m.Journal.Do(ctx, step, func(ctx context.Context) engine.Result {
		returned = do(ctx, m)
		stored := value.DictOf("value", returned.Value, "outputter", returned.Outputter, "code", returned.Code)
		return engine.Result{Value: stored, StopsHost: returned.Code != 0}
	})
	switch stored := outcome.Value; outcome.Source {
	case engine.Replayed:
		code, _ := value.AsIndex(stored.Get("code"))
		returned = salt.Return{Value: stored.Get("value"), Outputter: stored.GetString("outputter"), Code: code}
	case engine.Halted:
		return failure("not yet done"), false
	case engine.Assumed:
		returned.Value = engine.AssumedMessage
	case engine.Performed:
	}
	if returned.Code != 0 && !outcome.IsInFlight {
		m.Journal.Fail(at, false)
	}
	return returned, outcome.IsOld
}

func mayReturnSecrets(function string) bool {
	module, _, _ := strings.Cut(function, ".")
	return slices.Contains([]string{"pillar", "config", "shadow", "random", "state"}, module)
}

func asText(v value.Value) string {
	if text, isText := value.AsString(v); isText {
		return text
	}
	return pyjson.Show(v, 2)
}

func (s *session) recordLoss(id string, why error) {
	if s.Journal != nil {
		at := s.Journal.Visit(id, "connection")
		s.Journal.Fail(at, false)
		s.Journal.Show(record.Event{
			Kind: record.TaskEnded, Time: time.Now(), Host: id, Task: at.Task, Name: "connection", Status: record.Unreachable,
			Details: record.Details{Message: describe(why)},
		}, 0)
	}
}

// remembered answers what a template asks as it was answered before the run was resumed.
func (m minion) remembered(ctx context.Context, question value.Tuple, ask func() (value.Value, error)) (value.Value, error) {
	return apply.RecordingIn(ctx).Memory.Recall(m.ID(), question, engine.Chance, ask)
}
