package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/analysis"
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/check"
	"github.com/slipway-project/slipway/internal/ui"
)

const (
	// checkPatience is how long a run waits for the check before it starts without.
	checkPatience    = 2 * time.Second
	maxCheckWarnings = 10
)

// warnOfMistakes shows the errors of a check as warnings. Nothing that goes wrong in it touches the run.
func (a *app) warnOfMistakes(ctx context.Context, p *project.Project, names []string) {
	if a.tool != "" || a.resumed != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	inert, done := p.InertCopy(), make(chan []check.Finding, 1)
	go func() {
		var findings []check.Finding
		defer func() {
			_ = recover() // 'slipway check' would show the fault
			done <- findings
		}()
		var report check.Report
		if analysis.Playbooks(ctx, inert, names, &report) == nil {
			findings = report.Findings(check.Error)
		}
	}()
	var findings []check.Finding
	select {
	case findings = <-done:
	case <-ctx.Done():
	}
	// The run itself speaks of what it cannot run.
	findings = slices.DeleteFunc(findings, func(f check.Finding) bool { return f.Rule == check.Unsupported })
	for _, f := range findings[:min(len(findings), maxCheckWarnings)] {
		f.Severity = check.Warning
		a.PrintError(ui.Purple, f.Text())
	}
	if more := len(findings) - maxCheckWarnings; more > 0 {
		a.PrintError(ui.Purple, fmt.Sprintf("warning: 'slipway check' shows %d more", more))
	}
}
