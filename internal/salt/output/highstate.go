package output

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// valueColumn is where the values of a state's report start.
const valueColumn = 14

// report collects the lines of the highstate outputter for one host.
type report struct {
	Style
	painter
	lines     []string
	hostColor color

	succeeded, failed, pending, changed, warned int
	// The states that ran in parallel count only with the slowest of them.
	milliseconds, slowestParallel float64
}

func (s Style) highstate(byHost *value.Dict) string {
	var hosts []string
	for host, data := range byHost.All() {
		r := report{Style: s, painter: painter(s.Color), hostColor: green}
		r.addHost(value.Str(host), data)
		hosts = append(append(hosts, r.paint(r.hostColor, value.Str(host)+":")), r.lines...)
	}
	return strings.Join(hosts, "\n")
}

func (r *report) line(indent int, c color, text string) {
	r.lines = append(r.lines, strings.Repeat(" ", indent)+r.paint(c, text))
}

func (r *report) addHost(host string, data value.Value) {
	switch data := data.(type) {
	case nil:
	case *value.List:
		r.hostColor = lightRed
		r.line(4, lightRed, "Data failed to compile:")
		for _, mistake := range data.Items {
			r.line(0, lightRed, "----------\n    "+value.Str(mistake))
		}
	case *value.Dict:
		tags := slices.DeleteFunc(data.Names(), func(tag string) bool { return !data.GetDict(tag).Has("result") })
		position := func(tag string) int64 {
			n, _ := value.AsInt(data.GetDict(tag).Get("__run_num__"))
			return n
		}
		slices.SortStableFunc(tags, func(a, b string) int { return cmp.Compare(position(a), position(b)) })
		for _, tag := range tags {
			r.addState(tag, data.GetDict(tag))
		}
		r.addSummary(host)
	default:
		r.hostColor = cyan
		for _, line := range jinja.SplitLines(value.Str(data), false) {
			r.line(0, green, "    "+line)
		}
	}
}

// entry is one state's result.
type entry struct {
	*value.Dict
	id, name, function string
	color              color
	verdict            string
}

func (r *report) addState(tag string, result *value.Dict) {
	parts := append(strings.Split(tag, "_|-"), "", "", "")
	last := max(3, len(parts)-4)
	e := entry{Dict: result, id: parts[1], name: strings.Join(parts[2:last], "_|-"), function: parts[0] + "." + parts[last]}
	if strings.HasSuffix(strings.ToLower(r.StateOutput), "_id") {
		e.name = e.id
	}
	e.color, e.verdict = r.count(result)
	switch mode := r.mode(); {
	case r.HideClean && e.verdict == "Clean":
	case mode == "terse", mode == "mixed" && e.verdict != "Failed", mode == "changes" && e.verdict == "Clean":
		r.addTerse(e)
	default:
		r.addFull(e)
	}
}

func (r *report) count(result *value.Dict) (c color, verdict string) {
	if duration, _ := value.AsFloat(result.Get("duration")); result.Has("__parallel__") {
		r.slowestParallel = max(r.slowestParallel, duration)
	} else {
		r.milliseconds += duration
	}
	c, verdict = green, "Clean"
	if value.Truthy(result.Get("changes")) {
		c, verdict = cyan, "Changed"
		r.changed++
	}
	switch outcome := result.Get("result"); {
	case outcome == nil:
		c, verdict, r.hostColor = yellow, "Differs", yellow
		r.pending++
	case !value.Truthy(outcome):
		c, verdict, r.hostColor = red, "Failed", red
		r.failed++
	default:
		r.succeeded++
	}
	return c, verdict
}

func (e entry) warnings() string {
	items, _ := value.AsSlice(e.Get("warnings"))
	var texts []string
	for _, item := range items {
		texts = append(texts, value.Str(item))
	}
	return strings.Join(texts, "\n")
}

func (r *report) addTerse(e entry) {
	var before string
	if e.Has("warnings") {
		before = r.paint(lightRed, "Warnings:\n"+e.warnings())
	}
	text := fmt.Sprintf(" Name: %s - Function: %s - Result: %s", e.name, e.function, e.verdict)
	if !r.HideTimes && e.Has("start_time") {
		text += fmt.Sprintf(" - Started: %s - Duration: %s ms", value.Str(e.Get("start_time")), value.Str(e.Get("duration")))
	}
	r.lines = append(r.lines, before+" "+r.paint(e.color, text))
}

func (r *report) addFull(e entry) {
	margin := "\n" + strings.Repeat(" ", valueColumn)
	field := func(label, text string) { r.line(4, e.color, fmt.Sprintf("%8s: %s", label, text)) }
	r.line(0, e.color, "----------")
	field("ID", e.id)
	field("Function", e.function)
	if e.name != e.id {
		field("Name", e.name)
	}
	field("Result", value.Str(e.Get("result")))
	field("Comment", strings.ReplaceAll(strings.TrimFunc(value.Str(e.Get("comment")), value.IsSpace), "\n", margin))
	if !r.HideTimes && e.Has("start_time") {
		field("Started", value.Str(e.Get("start_time")))
		field("Duration", value.Str(e.Get("duration"))+" ms")
	}
	changes := "     Changes:   "
	if value.Truthy(e.Get("changes")) {
		changes += "\n" + strings.TrimRightFunc(nested(e.Get("changes"), valueColumn, r.painter, false), value.IsSpace)
	}
	r.lines = append(r.lines, r.enclose(e.color, changes))
	if e.Has("warnings") {
		r.warned++
		r.line(3, lightRed, " Warnings: "+strings.Join(jinja.Wrap(strings.ReplaceAll(e.warnings(), "\n", " "), 80-valueColumn), margin))
	}
}

func (r *report) addSummary(host string) {
	width := len("Succeeded: ")
	if largest := max(r.succeeded, r.failed, r.pending, r.warned); largest > 0 {
		width += len(strconv.Itoa(largest))
	}
	rule := strings.Repeat("-", width)
	tally := func(c color, label string, n int) { r.line(0, c, fmt.Sprintf("%s: %*d", label, width-len(label)-2, n)) }
	r.line(0, cyan, "\nSummary for "+host+"\n"+rule)
	tally(green, "Succeeded", r.succeeded+r.pending)
	var details []string
	if r.pending > 0 {
		details = append(details, r.paint(yellow, fmt.Sprintf("unchanged=%d", r.pending)))
	}
	if r.changed > 0 {
		details = append(details, r.paint(green, fmt.Sprintf("changed=%d", r.changed)))
	}
	if details != nil {
		r.lines[len(r.lines)-1] += " (" + strings.Join(details, ", ") + ")"
	}
	if r.failed > 0 {
		tally(red, "Failed", r.failed)
	} else {
		tally(cyan, "Failed", 0)
	}
	if r.warned > 0 {
		tally(lightRed, "Warnings", r.warned)
	}
	r.line(0, cyan, fmt.Sprintf("%s\nTotal states run: %*d", rule, width-7, r.succeeded+r.pending+r.failed))
	if r.HideTimes {
		return
	}
	total, unit := r.milliseconds+r.slowestParallel, "ms"
	if total > 999 {
		total, unit = total/1000, "s"
	}
	r.line(0, cyan, fmt.Sprintf("Total run time: %*.3f %s", width-5, total, unit))
}
