package steps

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
)

// onController is the host of a step that names no node.
const onController = "(salt)"

func (r *Runner) work(s *Step) *record.Work {
	host := s.Node
	if host == "" {
		host = onController
	}
	// The count is the plan's, not the node's, so that steps of one description are told apart in a report.
	at := record.Place{Host: host, Task: r.Journal.Visit("", record.Digest(s.Description)).Task}
	calls := &value.List{}
	for _, call := range s.Calls {
		calls.Append(value.StringList(call))
	}
	return &record.Work{
		Try: record.Try{Place: at}, Name: s.Description, Pos: s.Pos, IsIdempotent: s.Kind == Upload || s.Kind == Download, IsShared: true,
		Inputs: map[string]string{string(s.Kind): record.Digest(s.Command, calls, s.Transfer.LocalPath, s.Transfer.RemotePath, s.Transfer.Glob)},
	}
}

// runOnce is run, unless the record says that the step has been done.
func (r *Runner) runOnce(ctx context.Context, s *Step) Result {
	if r.Journal == nil || s.Kind == "" {
		return r.run(ctx, s)
	}
	work, start := r.work(s), time.Now()
	result, heard := Result{Step: s, Status: Passed}, &transcript{Progress: r.Progress}
	switch verdict, outcome := r.Journal.Begin(work, nil); verdict {
	case record.Replay:
		took, _ := value.AsInt(outcome.Get("took"))
		tries, _ := value.AsInt(outcome.Get("tries"))
		return Result{Step: s, Status: Status(outcome.GetString("status")), Tries: int(tries), Duration: time.Duration(took)}
	case record.Halt:
		return Result{Step: s, Status: Failed}
	case record.Assume:
	case record.Perform, record.Repeat:
		listening := *r
		listening.Progress = heard
		result = listening.run(ctx, s)
	}
	switch {
	case result.Status != Failed:
		r.Journal.Finish(work, value.DictOf("status", string(result.Status), "tries", result.Tries, "took", int64(result.Duration)), true)
	case ctx.Err() != nil:
		return result
	case !remote.IsInDoubt(result.Err):
		r.Journal.Fail(work.Place)
	}
	e := record.Event{
		Kind: record.TaskEnded, Time: start, Host: work.Host, Task: work.Task, Name: s.Description, Module: string(s.Kind), Source: s.Pos.String(),
		Status:  map[Status]record.Status{Passed: record.OK, Forgiven: record.Ignored, Failed: record.Failed}[result.Status],
		Details: heard.details(),
	}
	if e.Command = s.Command; result.Err != nil {
		e.Message = result.Err.Error()
	}
	r.Journal.Show(e, time.Since(start))
	return result
}

// keptLines is how much of each stream's end a transcript holds.
const keptLines = 200

// transcript keeps the last lines of a step's latest try.
type transcript struct {
	Progress
	mu             sync.Mutex
	stdout, stderr []string
}

func (t *transcript) Started(step *Step, attempt int) {
	t.Progress.Started(step, attempt)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stdout, t.stderr = nil, nil
}

func (t *transcript) Line(text string, isError bool) {
	t.Progress.Line(text, isError)
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := &t.stdout
	if isError {
		lines = &t.stderr
	}
	*lines = append((*lines)[max(0, len(*lines)+1-keptLines):], text)
}

func (t *transcript) details() record.Details {
	t.mu.Lock()
	defer t.mu.Unlock()
	return record.Details{Stdout: strings.Join(t.stdout, "\n"), Stderr: strings.Join(t.stderr, "\n")}
}
