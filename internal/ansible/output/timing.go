package output

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/ansible/event"
)

// profile is profile_tasks: the time at each task, and the slowest tasks at the end.
type profile struct {
	screen
	start, last time.Time
	tasks       []*taskTime
	byID        map[string]*taskTime
	current     *taskTime
}

type taskTime struct {
	label   string
	elapsed time.Duration
}

func newProfile(s screen) *profile {
	return &profile{screen: s, start: time.Now(), last: time.Now(), byID: map[string]*taskTime{}}
}

func (p *profile) Emit(e event.Event) {
	switch e := e.(type) {
	case *event.TaskStarted:
		p.lap()
		if p.current = p.byID[e.Task.ID()]; p.current == nil {
			p.current = &taskTime{label: e.Label}
			p.byID[e.Task.ID()], p.tasks = p.current, append(p.tasks, p.current)
		}
	case event.Finished:
		p.Banner("TASKS RECAP")
		p.lap()
		p.summary()
	}
}

func clock(d time.Duration) string {
	return fmt.Sprintf("%d:%02d:%06.3f", int(d.Hours()), int(d.Minutes())%60, (d % time.Minute).Seconds())
}

func fill(text, filler string, width int) string {
	return text + " " + strings.Repeat(filler, max(3, width-utf8.RuneCountInString(text)-1))
}

func (p *profile) lap() {
	now := time.Now()
	if p.current != nil {
		p.current.elapsed += now.Sub(p.last)
	}
	line := fmt.Sprintf("%s (%s)       %s", now.Format("Monday 02 January 2006  15:04:05 -0700"), clock(now.Sub(p.last)), clock(now.Sub(p.start)))
	p.Say(fill(line, "*", p.Width) + " ")
	p.last, p.current = now, nil
}

func (p *profile) summary() {
	p.Say(strings.Repeat("=", p.Width) + " ")
	tasks := slices.Clone(p.tasks)
	direction := map[string]int{"descending": -1, "ascending": 1}[p.config.String("PROFILE_TASKS_SORT_ORDER")]
	slices.SortStableFunc(tasks, func(a, b *taskTime) int { return direction * cmp.Compare(a.elapsed, b.elapsed) })
	if limit, err := strconv.Atoi(p.config.String("PROFILE_TASKS_OUTPUT_LIMIT")); err == nil {
		tasks = tasks[:min(len(tasks), max(0, limit))]
	}
	for _, task := range tasks {
		seconds := fmt.Sprintf(" %.2fs", task.elapsed.Seconds())
		p.Say(fill(task.label, "-", p.Width-len(seconds)) + seconds)
	}
}

// timer prints how long the playbook took.
type timer struct {
	screen
	start time.Time
}

func newTimer(s screen) timer { return timer{s, time.Now()} }

func (t timer) Emit(e event.Event) {
	if _, finished := e.(event.Finished); finished {
		d := time.Since(t.start)
		t.Say(fmt.Sprintf("Playbook run took %d days, %d hours, %d minutes, %d seconds",
			int(d.Hours())/24, int(d.Hours())%24, int(d.Minutes())%60, int(d.Seconds())%60))
	}
}
