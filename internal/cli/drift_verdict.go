package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/ui"
)

const exitUnjudged = 3

// The verdicts on a host.
const (
	hostClean       = "clean"
	hostUnsure      = "unsure"
	hostDrifted     = "drifted"
	hostFailed      = "failed"
	hostUnreachable = "unreachable"
)

func (d *drift) verdict(tally ui.Tally) (string, ui.Color) {
	switch worst := tally.Worst(); {
	case worst == ui.Unreachable:
		return hostUnreachable, worst.Color()
	case worst == ui.Failed:
		return hostFailed, worst.Color()
	case worst == ui.WouldChange || worst == ui.Changed:
		return hostDrifted, worst.Color()
	case worst == ui.Unjudged || d.isCutShort:
		return hostUnsure, ui.Unjudged.Color()
	}
	return hostClean, ui.OK.Color()
}

// conclude shows each host's verdict, and returns the exit code of the worst.
func (d *drift) conclude(hasFailed bool) error {
	d.view.Settle()
	tallies, verdicts, all := d.view.Tallies(), map[string]int{}, ui.Tally{}
	hosts, width := slices.SortedFunc(maps.Keys(tallies), ui.CompareHosts), 0
	for _, host := range hosts {
		width = max(width, utf8.RuneCountInString(host))
	}
	d.view.Heading("Drift")
	for _, host := range hosts {
		verdict, color := d.verdict(tallies[host])
		verdicts[verdict]++
		for status, count := range tallies[host] {
			all[status] += count
		}
		d.PrintSpans(ui.Span{Text: fmt.Sprintf("  %-*s  ", width, host)},
			ui.Span{Color: color, Text: fmt.Sprintf("%-*s", len(hostUnreachable), verdict)}, ui.Span{Text: "  " + tallies[host].String()})
	}
	var counts []string
	for _, verdict := range []string{hostClean, hostUnsure, hostDrifted, hostFailed, hostUnreachable} {
		if verdicts[verdict] > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", verdicts[verdict], verdict))
		}
	}
	if counts != nil {
		d.Say(ui.Count(len(hosts), "host") + ": " + strings.Join(counts, ", "))
	}
	if d.isCutShort {
		d.Say("The run stopped early, so some tasks or hosts were not looked at.")
	}
	switch {
	case verdicts[hostUnreachable] > 0:
		return exit{code: exitUnreachable}
	case verdicts[hostFailed] > 0 || hasFailed:
		return exit{code: exitError}
	case verdicts[hostDrifted] > 0:
		return exit{code: exitDiffers}
	case all[ui.OK] == 0:
		d.Say("Nothing could be judged.")
		return exit{code: exitUnjudged}
	case d.strict && verdicts[hostUnsure] > 0:
		return exit{code: exitUnjudged}
	}
	return nil
}
