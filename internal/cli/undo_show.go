package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/undo"
)

// preview names what cannot be undone, and then what would be. Its error is that of the hosts that could not be asked.
func (u *undoCommand) preview(reversals []*engine.Reversal, isWanted func(string) bool) (hasWork bool, failure error) {
	var irreversible, left, back fold
	var failures []error
	for _, work := range engine.Irreversible(u.run, reversals) {
		isSilent := slices.ContainsFunc(reversals, func(r *engine.Reversal) bool { return r.Host == work.Host && r.Err != nil })
		if name, _, _ := strings.Cut(work.Name, " (item="); isWanted(work.Host) && !isSilent {
			irreversible.add(work.Host, undoLine(ui.Purple, "!", firstLine(name), fromHere(work.Pos.String())))
		}
	}
	for _, r := range reversals {
		if failures = append(failures, r.Err); r.Err != nil {
			u.PrintError(ui.Red, fmt.Sprintf("  %s: %v", r.Host, r.Err))
			continue
		}
		open := slices.DeleteFunc(slices.Clone(r.Requests), func(request undo.Request) bool { return request.IsReverted })
		for i, outcomes := range undo.Forecast(open) {
			for _, o := range outcomes {
				if o.Fate == undo.Reverted {
					back.add(r.Host, undoLine(ui.Yellow, "<", o.Action+" "+o.Name, firstLine(open[i].Name)))
				} else if o.Fate != undo.Needless {
					left.add(r.Host, outcomeLine(o))
				}
			}
		}
		for _, request := range r.Requests {
			hasWork = hasWork || !request.IsFinished
			for _, c := range request.Changes {
				if c.Kind == undo.Irreversible {
					irreversible.add(r.Host, undoLine(ui.Purple, "!", firstLine(request.Name), c.Name))
				} else if c.Kind == undo.Restarted && !request.IsFinished {
					back.add(r.Host, undoLine(ui.Yellow, "<", "restart "+c.Name+" at the end, if it runs", firstLine(request.Name)))
				}
			}
		}
	}
	irreversible.show(u.view, u.Console, "Cannot be undone on")
	left.show(u.view, u.Console, "Left alone on")
	back.show(u.view, u.Console, "To put back on")
	return hasWork, undoFailure(failures)
}

func undoLine(color ui.Color, sign, what, why string) []ui.Span {
	return []ui.Span{{Color: color, Text: "  " + sign + " "}, {Text: fmt.Sprintf("%-*s", causeColumn-len("  < "), oneLine(what))}, {Color: ui.Faint, Text: "  " + oneLine(why)}}
}

func outcomeLine(o undo.Outcome) []ui.Span {
	color := ui.Cyan
	if o.Fate == undo.Failed {
		color = ui.Red
	}
	return undoLine(color, "=", o.Name, strings.TrimSuffix(string(o.Fate)+": "+o.Reason, ": "))
}

func (u *undoCommand) showOutcomes(reversals []*engine.Reversal, outcomes [][]undo.Outcome, failures []error) {
	var left, summaries fold
	for i, r := range reversals {
		reverted, others := 0, 0
		for _, o := range outcomes[i] {
			if o.Fate == undo.Reverted {
				reverted++
			} else if o.Fate != undo.Needless {
				others++
				left.add(r.Host, outcomeLine(o))
			}
		}
		summary := ui.Span{Color: ui.Green, Text: ui.Count(reverted, "change") + " put back"}
		if others > 0 {
			summary = ui.Span{Color: ui.Yellow, Text: fmt.Sprintf("%s, %d not", summary.Text, others)}
		}
		if err := cmp.Or(r.Err, failures[i]); err != nil {
			summary = ui.Span{Color: ui.BrightRed, Text: fmt.Sprintf("%s, and then it stopped: %v", summary.Text, err)}
		}
		summaries.add(r.Host, []ui.Span{summary})
	}
	left.show(u.view, u.Console, "Not put back on")
	u.view.Heading("Undone")
	for _, entry := range summaries.all {
		u.PrintSpans(ui.Span{Text: "  " + ui.HostList(entry.hosts) + "  "}, entry.lines[0][0])
	}
}
