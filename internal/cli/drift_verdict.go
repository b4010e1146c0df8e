package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/engine/drift"
	"github.com/slipway-project/slipway/internal/ui"
)

const exitUnjudged = 3

func verdictColor(verdict drift.Verdict) ui.Color {
	return [...]ui.Status{ui.OK, ui.Unjudged, ui.WouldChange, ui.Failed, ui.Unreachable}[verdict].Color()
}

// conclude shows each host's verdict, and returns the exit code of the worst.
func (d *driftCommand) conclude(hasFailed bool) error {
	d.view.Settle()
	tallies := d.view.Tallies()
	report := drift.Judge(tallies, d.isCutShort)
	hosts, width := slices.SortedFunc(maps.Keys(tallies), ui.CompareHosts), 0
	for _, host := range hosts {
		width = max(width, utf8.RuneCountInString(host))
	}
	d.view.Heading("Drift")
	for _, host := range hosts {
		verdict := report.Hosts[host]
		d.PrintSpans(
			ui.Span{Text: fmt.Sprintf("  %-*s  ", width, host)},
			ui.Span{Color: verdictColor(verdict), Text: fmt.Sprintf("%-*s", len(drift.Unreachable.String()), verdict)},
			ui.Span{Text: "  " + tallies[host].String()},
		)
	}
	var counts []string
	for verdict := range drift.Unreachable + 1 {
		if count := report.Count(verdict); count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count, verdict))
		}
	}
	if counts != nil {
		d.Say(ui.Count(len(hosts), "host") + ": " + strings.Join(counts, ", "))
	}
	if d.isCutShort {
		d.Say("The run stopped early, so some tasks or hosts were not looked at.")
	}
	switch {
	case report.Worst == drift.Unreachable:
		return exit{code: exitUnreachable}
	case report.Worst == drift.Failed || hasFailed:
		return exit{code: exitError}
	case report.Worst == drift.Drifted:
		return exit{code: exitDiffers}
	case !report.JudgedSome:
		d.Say("Nothing could be judged.")
		return exit{code: exitUnjudged}
	case d.strict && report.Worst == drift.Unsure:
		return exit{code: exitUnjudged}
	}
	return nil
}
