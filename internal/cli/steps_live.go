package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/steps"
	"github.com/slipway-project/slipway/internal/ui"
)

// repeatedLines is how much of its standard error a failed step shows again, apart from the rest of its output.
const repeatedLines = 10

// liveSteps passes a plan to the live view. A step's output is shown as it comes.
type liveSteps struct {
	*ui.Console
	view  *ui.View
	total int
	// isQuiet leaves out the steps' output.
	isQuiet bool

	mu      sync.Mutex
	step    *steps.Step
	attempt int
	stderr  []string
}

func stepTask(s *steps.Step, total int) ui.Task {
	return ui.Task{Key: s, Phase: fmt.Sprintf("Step %d of %d", s.Number, total), Name: firstLine(s.Description), Hosts: 1}
}

func stepHost(s *steps.Step) string { return cmp.Or(s.Node, "(salt)") }

func (l *liveSteps) Started(s *steps.Step, attempt int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.step, l.attempt, l.stderr = s, attempt, nil
	l.view.Begin(stepTask(s, l.total), stepHost(s))
}

func (l *liveSteps) Line(text string, isError bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	line := []ui.Span{{Color: ui.Faint, Text: "  | "}, {Text: text}}
	if isError {
		l.stderr = append(l.stderr[max(0, len(l.stderr)+1-repeatedLines):], text)
	}
	switch {
	case l.isQuiet:
	case isError:
		l.PrintErrorSpans(line...)
	default:
		l.PrintSpans(line...)
	}
}

func (l *liveSteps) Failed(reason error, wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if left := l.step.Attempts - l.attempt; wait > 0 && left > 0 {
		l.Print(ui.Yellow, fmt.Sprintf("  attempt %d of %d failed: %v", l.attempt, l.step.Attempts, reason))
		l.view.Retry(stepHost(l.step), left, wait)
	}
}

func (l *liveSteps) Ended(r steps.Result) {
	if errors.Is(r.Err, context.Canceled) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	shown := ui.Result{Host: stepHost(r.Step), Elapsed: r.Duration}
	shown.Status = map[steps.Status]ui.Status{steps.Passed: ui.OK, steps.Forgiven: ui.Ignored, steps.Failed: ui.Failed}[r.Status]
	if r.Err != nil {
		shown.Details = ui.Details{
			Message: r.Err.Error(), Command: r.Command, Stderr: strings.Join(l.stderr, "\n"),
			Source: diag.Context(&diag.Error{Pos: diag.Pos{File: r.Pos.File, Line: r.Pos.Line}}),
		}
	}
	l.view.End(stepTask(r.Step, l.total), shown)
	l.view.Settle()
}
