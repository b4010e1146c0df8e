package apply

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/value"
)

// Watcher passes one host's states to a view as they run. A nil one does nothing.
type Watcher struct {
	View *ui.View
	Host string
	// Hosts is how many the job has.
	Hosts int
	// HasFailure is set once a failure has been shown.
	HasFailure atomic.Bool
}

type watcherKey struct{}

// WithWatcher returns a context in which states are shown to w.
func WithWatcher(ctx context.Context, w *Watcher) context.Context {
	return context.WithValue(ctx, watcherKey{}, w)
}

// takeWatcher keeps it from the states that a state runs, which are part of that one's work.
func (r *run) takeWatcher(ctx context.Context) context.Context {
	r.watcher, _ = ctx.Value(watcherKey{}).(*Watcher)
	return WithWatcher(ctx, nil)
}

func (w *Watcher) task(c *salt.Chunk) ui.Task {
	return ui.Task{Phase: c.SLS, Name: c.State + "." + c.Function + " " + c.ID, Hosts: w.Hosts, IsFree: true}
}

func (w *Watcher) begin(c *salt.Chunk) {
	if w != nil {
		w.View.Begin(w.task(c), w.Host)
	}
}

func (w *Watcher) retry(left int, delay time.Duration) {
	if w != nil {
		w.View.Retry(w.Host, left, delay)
	}
}

func (w *Watcher) end(rec *record) {
	if w == nil || rec.isReplayed {
		return
	}
	for _, warning := range rec.Warnings {
		w.View.Warn(warning)
	}
	shown := ui.Result{Host: w.Host, Outcome: ui.Outcome{Status: rec.viewStatus()}, Elapsed: rec.took}
	if shown.Status != ui.OK && shown.Status != ui.Skipped && shown.Status != ui.Unjudged {
		d := details(rec)
		shown.Details = ui.Details{Message: d.Message, Command: d.Command, Stdout: d.Stdout, Stderr: d.Stderr, Diff: d.Diff}
		if name := value.Str(rec.chunk.Name); name != rec.chunk.ID && name != d.Command {
			shown.Label = name
		}
	}
	if code, hasRun := rec.Changes.Find("retcode"); hasRun && rec.chunk.State == "cmd" {
		// The comment of a command that has run only repeats it.
		shown.Message = strings.TrimSpace(strings.TrimSuffix(shown.Message, `Command "`+shown.Command+`" run`))
		if shown.Status == ui.Failed {
			shown.Message = strings.TrimSpace(shown.Message + "\nexit code " + value.Str(code))
		}
	}
	if shown.Status == ui.Failed {
		if w.HasFailure.Store(true); strings.HasPrefix(rec.Comment, requisiteFailed) {
			shown.Command = ""
		} else if !strings.Contains(rec.Comment, "--> ") {
			shown.Source = diag.Context(&diag.Error{Pos: diag.Pos{File: rec.chunk.Pos.File, Line: rec.chunk.Pos.Line}})
		}
	}
	w.View.End(w.task(rec.chunk), shown)
}

func (r *record) viewStatus() ui.Status {
	// Without a condition, a test run says of any code that it would run, whatever the host is like.
	isBlind := (r.chunk.State == "cmd" || r.chunk.State == "module") && !slices.ContainsFunc(r.chunk.Args.Names(), isCondition)
	switch {
	case r.Outcome == salt.Failed:
		return ui.Failed
	case r.Outcome == salt.Pending && isBlind:
		return ui.Unjudged
	case r.Outcome == salt.Pending:
		return ui.WouldChange
	case r.hasChanges():
		return ui.Changed
	case r.isUntriggered:
		return ui.Skipped
	}
	return ui.OK
}
