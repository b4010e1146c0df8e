package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/value"
)

const (
	// waitNotice is how often a task that is still trying says so.
	waitNotice     = 20 * time.Second
	progressIndent = "          "
)

// Progress shows a line for each phase and for each task that changes something.
type Progress struct {
	*ui.Console
	// Changes counts the tasks that changed a host, once for each host.
	Changes int
	// View, if set, shows the run instead.
	View event.Sink

	began, lastNotice time.Time
	phase, shownPhase string
	task              *event.TaskStarted
	changed           []string
}

// NewProgress counts the time from now.
func NewProgress(console *ui.Console) *Progress {
	return &Progress{Console: console, began: time.Now()}
}

// Elapsed is the time so far.
func (p *Progress) Elapsed() time.Duration { return time.Since(p.began).Round(100 * time.Millisecond) }

// Emit implements event.Sink.
func (p *Progress) Emit(e event.Event) {
	if r, isResult := e.(*event.Result); isResult && isChange(r) {
		p.Changes++
	}
	if p.View != nil {
		p.View.Emit(e)
		return
	}
	switch e := e.(type) {
	case event.PlayStarted:
		p.flush()
		p.phase = e.Name
	case *event.TaskStarted:
		p.flush()
		if p.task, p.lastNotice = e, time.Now(); p.phase != p.shownPhase {
			p.shownPhase = p.phase
			p.PrintSpans(ui.Span{Color: ui.Gray, Text: fmt.Sprintf("%5.0fs  ", time.Since(p.began).Seconds())}, ui.Span{Text: p.phase})
		}
	case event.Retrying:
		if time.Since(p.lastNotice) > waitNotice {
			p.lastNotice = time.Now()
			p.Print(ui.Gray, fmt.Sprintf(progressIndent+"waiting: %s (%s)", taskName(e.Result.Task), e.Result.Host))
		}
	case *event.Result:
		p.result(e)
	case event.Finished:
		p.flush()
	}
}

func taskName(task *event.TaskStarted) string {
	if _, name, hasRole := strings.Cut(task.Label, " : "); hasRole {
		return name
	}
	return task.Label
}

func (p *Progress) flush() {
	if len(p.changed) > 0 {
		slices.Sort(p.changed)
		p.Print(ui.Yellow, fmt.Sprintf(progressIndent+"%s (%s)", taskName(p.task), listed(p.changed)))
	}
	p.changed = nil
}

func (p *Progress) result(r *event.Result) {
	warnings, _ := value.AsSlice(r.Data.Get("warnings"))
	for _, warning := range warnings {
		p.Warn(value.Str(warning))
	}
	switch {
	case isChange(r):
		p.changed = append(p.changed, r.Host)
	case isFailure(r):
		p.flush()
		title := taskName(r.Task)
		if r.IsItem {
			title += " (" + value.Str(r.ItemLabel) + ")"
		}
		mistake := diag.Errorf(r.Task.Task.Pos, "%s: %s: %s", r.Host, title, explain(r.Data))
		mistake.Cause = r.Mistake
		p.PrintError(ui.Red, diag.Render(mistake))
	}
}

func isChange(r *event.Result) bool { return r.Status == event.OK && r.Changed && !r.IsItem }

func isFailure(r *event.Result) bool {
	return (r.Status == event.Failed || r.Status == event.Unreachable) && !r.Ignored && (!r.IsLoop || r.NoLog || !r.Data.Has("results"))
}

// explain is a failure's message, and the last of what its command said.
func explain(result *value.Dict) string {
	const mostLines = 15
	text := value.Str(cmp.Or(result.Get("msg"), result.Get("censored"), value.Value("")))
	if attempts, _ := result.Get("attempts").(int64); attempts > 1 {
		text = fmt.Sprintf("gave up after %d tries: %s", attempts, text)
	}
	if said := strings.TrimSpace(cmp.Or(result.GetString("stderr"), result.GetString("stdout"))); said != "" {
		lines := strings.Split(said, "\n")
		text += "\n    " + strings.Join(lines[max(0, len(lines)-mostLines):], "\n    ")
	}
	return text
}

// failuresOnly passes on nothing else.
type failuresOnly struct{ event.Sink }

func (f failuresOnly) Emit(e event.Event) {
	if r, isResult := e.(*event.Result); isResult && isFailure(r) {
		f.Sink.Emit(e)
	}
}
