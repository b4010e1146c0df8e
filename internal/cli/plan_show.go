package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/shadow"
	"github.com/slipway-project/slipway/internal/ui"
)

const (
	// causeColumn is where the tasks behind an effect start, if there is room.
	causeColumn = 58
	causesNamed = 2
	// These say how much of one diff a terminal gets. The JSON has all of it.
	linesOfChange, linesOfWholeFile = 40, 6
)

func (p *planCommand) show() {
	var effects, unknown fold
	var changing, unsure []string
	for _, f := range p.forecasts {
		for _, effect := range f.Effects {
			effects.add(f.Host, effectLines(effect)...)
		}
		for _, u := range f.Unknown {
			unknown.add(f.Host,
				[]ui.Span{{Color: ui.Cyan, Text: "  ? "}, {Text: firstLine(u.Name)}, {Color: ui.Faint, Text: "  " + fromHere(u.Source)}},
				[]ui.Span{{Text: fmt.Sprintf("      %.240s", strings.Join(strings.Fields(u.Reason), " "))}})
		}
		if len(f.Effects)+len(f.Packaged) > 0 {
			changing = append(changing, f.Host)
		}
		if len(f.Unknown) > 0 {
			unsure = append(unsure, f.Host)
		}
	}
	effects.show(p.view, p.Console, "Would change on")
	unknown.show(p.view, p.Console, "Unknown on")
	p.view.Heading("Plan")
	p.showSummary()
	if unsure != nil {
		p.Say("The real run may also change whatever the unknown tasks do, and what follows from that.")
	}
	if p.isCutShort {
		p.Say("The run stopped early, so some tasks or hosts were not looked at.")
	}
	if changing == nil && unsure == nil && p.exitCode(false) == 0 {
		p.Say("Nothing would change.")
	}
}

func (p *planCommand) showSummary() {
	byHost := map[string]*engine.Forecast{}
	for host := range p.view.Tallies() {
		byHost[host] = &engine.Forecast{}
	}
	for _, f := range p.forecasts {
		byHost[f.Host] = f
	}
	var summaries fold
	for _, host := range slices.SortedFunc(maps.Keys(byHost), ui.CompareHosts) {
		summaries.add(host, summaryOf(byHost[host], p.view.Tallies()[host].Worst()))
	}
	for _, entry := range summaries.all {
		p.PrintSpans(append([]ui.Span{{Text: "  " + ui.HostList(entry.hosts) + "  "}}, entry.lines[0]...)...)
	}
}

func summaryOf(f *engine.Forecast, worst ui.Status) []ui.Span {
	var parts, rest []string
	for _, kind := range shadow.Kinds() {
		count := len(slices.DeleteFunc(slices.Clone(f.Effects), func(e engine.NetEffect) bool { return e.Kind != kind }))
		if count > 0 {
			parts = append(parts, ui.Count(count, cmp.Or(map[shadow.Kind]string{shadow.KindAPI: "API call"}[kind], string(kind))))
		}
	}
	if len(f.Unknown) > 0 {
		parts = append(parts, ui.Count(len(f.Unknown), "unknown task"))
	}
	if len(f.Packaged) > 0 {
		rest = append(rest, ui.Count(len(f.Packaged), "file")+" of packages")
	}
	if len(f.Incidental) > 0 {
		rest = append(rest, ui.Count(len(f.Incidental), "cache or log file"))
	}
	spans := []ui.Span{{Color: ui.Yellow, Text: strings.Join(parts, ", ")}}
	if worst == ui.Failed || worst == ui.Unreachable {
		spans[0] = ui.Span{Color: ui.BrightRed, Text: strings.Join(append([]string{string(worst)}, parts...), ", ")}
	} else if parts == nil {
		spans[0] = ui.Span{Color: ui.Green, Text: "no change"}
	}
	if rest != nil {
		spans = append(spans, ui.Span{Color: ui.Faint, Text: "  (and " + strings.Join(rest, ", ") + ")"})
	}
	return spans
}

func effectLines(e engine.NetEffect) [][]ui.Span {
	sign, color, detail := "~", ui.Yellow, e.Detail
	switch e.Action {
	case shadow.Add:
		sign, color = "+", ui.Green
	case shadow.Remove:
		sign, color = "-", ui.Red
	case shadow.Change, string(e.Kind):
	default:
		detail = strings.TrimSpace(e.Action + " " + detail)
	}
	what := strings.TrimSpace(oneLine(e.Name + "  " + detail))
	var causes []string
	for _, task := range e.Tasks[:min(len(e.Tasks), causesNamed)] {
		causes = append(causes, firstLine(task.Name))
	}
	if more := len(e.Tasks) - causesNamed; more > 0 {
		causes = append(causes, fmt.Sprint(more, " more"))
	}
	lines := [][]ui.Span{{
		{Color: color, Text: fmt.Sprintf("  %s %-7s ", sign, e.Kind)}, {Text: fmt.Sprintf("%-*s", causeColumn-len("  + package "), what)},
		{Color: ui.Faint, Text: "  " + strings.Join(causes, "; ")},
	}}
	if e.NoDiff != "" {
		lines = append(lines, []ui.Span{{Color: ui.Faint, Text: "      (no diff: " + e.NoDiff + ")"}})
	}
	diffLines := linesOfChange
	if e.Action != shadow.Change {
		diffLines = linesOfWholeFile
	}
	diff := strings.Split(strings.TrimSuffix(e.Diff, "\n"), "\n")
	diff = diff[min(len(diff), 2):] // the two lines that name the sides
	for _, line := range diff[:min(len(diff), diffLines)] {
		lines = append(lines, []ui.Span{{Color: ui.DiffColor(line), Text: "      " + line}})
	}
	if more := len(diff) - diffLines; more > 0 {
		lines = append(lines, []ui.Span{{Color: ui.Faint, Text: fmt.Sprintf("      (%s; --json has them)", ui.Count(more, "more line"))}})
	}
	return lines
}

// oneLine keeps a host's text from passing for further lines of ours.
func oneLine(text string) string { return strings.ReplaceAll(text, "\n", `\n`) }

// fromHere shortens a path below the current folder.
func fromHere(path string) string {
	here, _ := os.Getwd() // without one, nothing matches
	return strings.TrimPrefix(path, cmp.Or(here, ".")+"/")
}
