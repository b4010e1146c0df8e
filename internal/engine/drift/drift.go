// Package drift judges hosts by what a dry run has found, whichever language it was in.
package drift

import "github.com/slipway-project/slipway/internal/ui"

// Verdict is how a host, or a whole dry run, stands. Each is worse than the one before.
type Verdict int

// The verdicts. Unsure means that nothing was found to change, but that not all could be judged.
const (
	Clean Verdict = iota
	Unsure
	Drifted
	Failed
	Unreachable
)

func (v Verdict) String() string {
	return [...]string{"clean", "unsure", "drifted", "failed", "unreachable"}[v]
}

// Report is the outcome of a dry run.
type Report struct {
	Hosts map[string]Verdict
	Worst Verdict
	// JudgedSome is set if any task was found to have nothing to do.
	JudgedSome bool
}

// Judge takes each host's results. isCutShort says that a failure kept even the other hosts from some of their tasks.
func Judge(tallies map[string]ui.Tally, isCutShort bool) Report {
	report := Report{Hosts: map[string]Verdict{}}
	for host, tally := range tallies {
		verdict := judgeHost(tally.Worst(), isCutShort)
		report.Hosts[host], report.Worst = verdict, max(report.Worst, verdict)
		report.JudgedSome = report.JudgedSome || tally[ui.OK] > 0
	}
	return report
}

func judgeHost(worst ui.Status, isCutShort bool) Verdict {
	switch {
	case worst == ui.Unreachable:
		return Unreachable
	case worst == ui.Failed:
		return Failed
	case worst == ui.WouldChange || worst == ui.Changed:
		return Drifted
	case worst == ui.Unjudged || isCutShort:
		return Unsure
	}
	return Clean
}

// Count returns how many hosts have a verdict.
func (r Report) Count(verdict Verdict) (count int) {
	for _, own := range r.Hosts {
		if own == verdict {
			count++
		}
	}
	return count
}
