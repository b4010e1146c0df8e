package ui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	barWidth = 20
	// slowAfter is how long a host works before it is named.
	slowAfter    = time.Second
	retriesShown = 3
	outputShown  = 5
	// itemsNamed is how many of a loop's changed items its line names.
	itemsNamed = 5
)

// progress is who is doing what, in one task or, if hosts go at their own pace, in one phase.
type progress struct {
	task    Task
	seen    map[string]bool
	working map[string]*work
}

// work is a host's current task.
type work struct {
	host           string
	task           Task
	since, nextTry time.Time
	triesLeft      int
	// items counts those of a loop that have ended, and changed names those that changed something quietly.
	items   Tally
	changed []string
	// output is the last of what its command has printed.
	output []string
}

func (p *progress) reset() { *p = progress{seen: map[string]bool{}, working: map[string]*work{}} }

func (p *progress) done() int { return len(p.seen) - len(p.working) }

func (p *progress) begin(task Task, host string) *work {
	if w := p.working[host]; w == nil || w.task != task {
		p.seen[host], p.working[host] = true, &work{host: host, task: task, since: time.Now()}
	}
	return p.working[host]
}

func (p *progress) end(host string) {
	p.seen[host] = true
	delete(p.working, host)
}

func (p *progress) noteItem(r Result) {
	w := p.begin(p.task, r.Host)
	if w.items == nil {
		w.items = Tally{}
	}
	w.items[r.Status]++
	if w.triesLeft = 0; (r.Status == Changed || r.Status == WouldChange) && r.Details == (Details{}) && r.Label != "" {
		w.changed = append(w.changed, r.Label)
	}
}

// sumUp completes the result of a loop from its items.
func (p *progress) sumUp(r *Result) {
	w := p.working[r.Host]
	if w == nil || w.items == nil {
		return
	}
	if w.items[Unjudged] > 0 && (r.Status == OK || r.Status == Skipped) {
		r.Status = Unjudged
	}
	if len(w.changed) > itemsNamed {
		w.changed = append(w.changed[:itemsNamed], fmt.Sprintf("%d more", len(w.changed)-itemsNamed))
	}
	if w.changed != nil && (r.Status == Changed || r.Status == WouldChange) {
		r.Label = strings.Join(w.changed, ", ")
	}
}

// lines returns the footer.
func (p *progress) lines(now time.Time, elapsed time.Duration, width int) [][]Span {
	if len(p.seen) == 0 {
		return nil
	}
	works := slices.SortedFunc(maps.Values(p.working), func(a, b *work) int { return cmp.Or(a.since.Compare(b.since), cmp.Compare(a.host, b.host)) })
	task := p.task
	if len(works) > 0 {
		task = works[0].task
	}
	lines := [][]Span{p.headline(task, elapsed, width)}
	if len(works) > 0 && now.Sub(works[0].since) >= slowAfter {
		lines = append(lines, []Span{{Faint, margin + "slowest: "}, {Plain, works[0].host}, {Faint, works[0].describe(now)}})
	}
	if at := slices.IndexFunc(works, func(w *work) bool { return w.output != nil }); at >= 0 {
		for _, text := range works[at].output {
			lines = append(lines, []Span{{Faint, margin + works[at].host + " | "}, {Plain, oneLine(text)}})
		}
	}
	works = slices.DeleteFunc(works, func(w *work) bool { return w.triesLeft == 0 })
	for _, w := range works[:min(len(works), retriesShown)] {
		lines = append(lines, []Span{{Yellow, margin + "retrying: "}, {Plain, w.host}, {Faint, w.describeRetry(now)}})
	}
	if more := len(works) - retriesShown; more > 0 {
		lines = append(lines, []Span{{Yellow, margin + "retrying: "}, {Faint, fmt.Sprintf("%d more", more)}})
	}
	return lines
}

// headline puts what matters most first, since a narrow terminal cuts off the rest.
func (p *progress) headline(task Task, elapsed time.Duration, width int) (spans []Span) {
	total := max(task.Hosts, len(p.seen))
	if width >= usualWidth {
		filled := barWidth * p.done() / total
		spans = []Span{{Faint, "["}, {Cyan, strings.Repeat("=", filled)}, {Faint, strings.Repeat(" ", barWidth-filled) + "] "}}
	}
	spans = append(spans, Span{Cyan, fmt.Sprintf("%d/%s  ", p.done(), Count(total, "host"))}, Span{Faint, seconds(elapsed) + "  "}, Span{Bold, task.Name})
	if task.Phase != "" {
		spans = append(spans, Span{Faint, "  " + task.Phase})
	}
	return spans
}

func (w *work) describe(now time.Time) string {
	text, items := ", "+seconds(now.Sub(w.since)), 0
	for _, count := range w.items {
		items += count
	}
	if items > 0 {
		text += ", " + Count(items, "item") + " done"
	}
	return text
}

func (w *work) describeRetry(now time.Time) string {
	when := "now"
	if wait := w.nextTry.Sub(now); wait > 0 {
		when = "in " + seconds(wait+time.Second-1)
	}
	return fmt.Sprintf(" %s, %s left", when, Count(w.triesLeft, "attempt"))
}

func seconds(d time.Duration) string { return d.Truncate(time.Second).String() }
