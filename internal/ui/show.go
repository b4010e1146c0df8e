package ui

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	margin = "  "
	indent = "      "
	// nameWidth is the column in which the hosts start, if there is room.
	nameWidth = 44
	// briefList is the longest list of hosts that is spelt out for a result of no consequence.
	briefList = 30
)

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-utf8.RuneCountInString(text)))
}

func (v *View) showPhase(phase string) {
	if phase == v.shownPhase || phase == "" {
		return
	}
	heading := oneLine(phase)
	if v.hasShown {
		heading = "\n" + heading
	}
	v.shownPhase, v.hasShown = phase, true
	v.console.Print(Bold, heading)
}

// show writes a line for each group, but only counts the uneventful ones if there is another.
func (v *View) show(f *fold) {
	var shown []*group
	others, groups := Tally{}, f.sorted()
	for i, g := range groups {
		isUneventful := (g.Status == OK || g.Status == Skipped) && g.Details == Details{}
		switch {
		case isUneventful && ((g.Status == OK && v.HideOK) || (g.Status == Skipped && v.HideSkipped)):
		case isUneventful && i < len(groups)-1:
			others[g.Status] += len(g.hosts)
		default:
			shown = append(shown, g)
		}
	}
	for _, g := range shown {
		v.showPhase(f.task.Phase)
		v.console.PrintSpans(append(v.line(f.task, g, others), details(g.Outcome)...)...)
		others, v.hasShown = nil, true
	}
}

func (v *View) line(task Task, g *group, others Tally) []Span {
	name, hosts, hostColor := oneLine(task.Name), HostList(g.hosts), Plain
	if g.Label != "" {
		name += " (" + oneLine(g.Label) + ")"
	}
	if (g.Status == OK || g.Status == Skipped) && g.Details == (Details{}) {
		if hostColor = Faint; len(hosts) > briefList && len(g.hosts) > 1 {
			hosts = Count(len(g.hosts), "host")
		}
	}
	if g.Status == WouldChange || g.Status == Unjudged {
		v.statusWidth = len(WouldChange)
	}
	if width, _ := v.console.size(); width >= usualWidth {
		name = pad(name, nameWidth-v.statusWidth-max(0, len(g.Status)-v.statusWidth))
	}
	spans := []Span{{Plain, margin}, {g.Status.Color(), pad(string(g.Status), v.statusWidth)}, {Plain, "  " + name + "  "}, {hostColor, hosts}}
	if len(others) > 0 {
		spans = append(spans, Span{Faint, " (others: " + others.String() + ")"})
	}
	if g.slowest >= slowAfter && v.console.IsLive() {
		spans = append(spans, Span{Faint, "  " + roughly(g.slowest)})
	}
	return spans
}

func roughly(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return seconds(d)
}

// details returns the lines below a result, each after a line break.
func details(o Outcome) (spans []Span) {
	add := func(label string, text string, color func(line string) Color) {
		if text = strings.TrimRight(text, "\r\n"); text == "" {
			return
		}
		for line := range strings.SplitSeq(text, "\n") {
			spans = append(spans, Span{Plain, "\n" + indent}, Span{Faint, label}, Span{color(line), strings.TrimSuffix(line, "\r")})
			label = strings.Repeat(" ", len(label))
		}
	}
	all := func(color Color) func(string) Color { return func(string) Color { return color } }
	messageColor, stdoutLabel := Plain, "stdout: "
	if o.Status == Failed || o.Status == Unreachable {
		messageColor = Red
	}
	if o.Details == (Details{Stdout: o.Stdout}) {
		stdoutLabel = ""
	}
	add("", o.Message, all(messageColor))
	add("$ ", o.Command, all(Bold))
	add(stdoutLabel, o.Stdout, all(Plain))
	add("stderr: ", o.Stderr, all(Plain))
	add("", o.Diff, DiffColor)
	add("", compact(o.Source), sourceColor)
	return spans
}

// compact names a file under the current folder from there, and drops the empty line of its excerpt.
func compact(source string) string {
	if source == "" {
		return ""
	}
	here, _ := os.Getwd() // without one, nothing matches
	lines := strings.Split(strings.Replace(source, "--> "+cmp.Or(here, ".")+"/", "--> ", 1), "\n")
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "|" }), "\n")
}

func sourceColor(line string) Color {
	switch text := strings.TrimSpace(line); {
	case strings.HasPrefix(text, "|") && strings.HasSuffix(text, "^"):
		return Red
	case strings.HasPrefix(text, "|"), strings.HasPrefix(text, "-->"):
		return Faint
	case strings.HasPrefix(text, "hint:"):
		return Cyan
	}
	return Plain
}

// DiffColor is the colour of a line of a unified diff.
func DiffColor(line string) Color {
	return map[string]Color{"+": Green, "-": Red, "@": Cyan}[line[:min(1, len(line))]]
}

// Recap settles the view, and sums up each host. Those with the same counts share a line.
func (v *View) Recap() {
	v.Settle()
	v.mu.Lock()
	defer v.mu.Unlock()
	var rows [][]string
	rowOf := map[string]int{}
	for _, host := range slices.SortedFunc(maps.Keys(v.tallies), CompareHosts) {
		counts := v.tallies[host].String()
		if _, isKnown := rowOf[counts]; !isKnown {
			rowOf[counts], rows = len(rows), append(rows, nil)
		}
		rows[rowOf[counts]] = append(rows[rowOf[counts]], host)
	}
	if rows == nil {
		return
	}
	width := 0
	for _, hosts := range rows {
		width = max(width, min(nameWidth, utf8.RuneCountInString(hostList(hosts))))
	}
	v.shownPhase = "Recap"
	v.console.PrintSpans(Span{Plain, "\n"}, Span{Bold, v.shownPhase}, Span{Faint, "  " + Count(len(v.tallies), "host") + ", " + roughly(time.Since(v.began))})
	for _, hosts := range rows {
		tally := v.tallies[hosts[0]]
		v.console.PrintSpans(Span{Plain, margin}, Span{tally.Worst().Color(), pad(HostList(hosts), width)}, Span{Plain, "  " + tally.String()})
	}
}
