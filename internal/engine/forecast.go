package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/shadow"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// Forecast is what a plan has found out about one host. Its texts hold no known secret.
type Forecast struct {
	Host    string      `json:"host"`
	Effects []NetEffect `json:"effects"`
	Unknown []Unknown   `json:"unknown"`
	// Packaged are the paths that only come or go with packages. Incidental are those of caches and logs.
	Packaged   []string `json:"packaged_paths"`
	Incidental []string `json:"caches_and_logs"`
	// Route leads to root there, and Reads has a fingerprint of each thing that the plan read.
	Route record.Route      `json:"-"`
	Reads map[string]string `json:"-"`
}

// NetEffect is one thing that a run would change.
type NetEffect struct {
	Kind   shadow.Kind `json:"kind"`
	Name   string      `json:"name"`
	Action string      `json:"action"`
	Detail string      `json:"detail,omitempty"`
	Tasks  []Cause     `json:"tasks"`
	// Diff is a file's. If there is none, NoDiff may say why.
	Diff   string `json:"diff,omitempty"`
	NoDiff string `json:"no_diff,omitempty"`
}

// Cause is a task.
type Cause struct {
	Name   string `json:"name"`
	Source string `json:"source,omitempty"`
}

// Unknown is a task of which a plan cannot know what it would do.
type Unknown struct {
	Cause
	Reason string `json:"reason"`
}

// Foresee asks each shadow what has happened in it. With showsPrivate, even a file that not everyone may read has a diff.
func (e *Engine) Foresee(ctx context.Context, secrets *record.Secrets, showsPrivate bool) ([]*Forecast, error) {
	p := e.options.Plan
	byHost := map[string]*Forecast{}
	forecastOf := func(host string) *Forecast {
		if byHost[host] == nil {
			byHost[host] = &Forecast{Host: host, Effects: []NetEffect{}, Unknown: []Unknown{}, Packaged: []string{}, Incidental: []string{}}
		}
		return byHost[host]
	}
	w := wording{p.tasks, secrets, showsPrivate}
	var failures []error
	var asking sync.WaitGroup
	var mu sync.Mutex
	for _, m := range p.machines {
		if failures = append(failures, m.refusal); !m.isOpen {
			continue
		}
		f := forecastOf(m.root.Target.String())
		asking.Go(func() {
			report, err := e.report(ctx, m.root)
			mu.Lock()
			defer mu.Unlock()
			failures = append(failures, err)
			f.Route, f.Reads = m.root.stored(), report.Reads
			for _, path := range report.Incidental {
				f.Incidental = append(f.Incidental, secrets.Hide(path))
			}
			w.add(f, report.Effects)
		})
	}
	asking.Wait()
	for host, h := range p.hosts {
		f := forecastOf(host)
		w.add(f, h.effects)
		for _, u := range h.unknown {
			f.Unknown = append(f.Unknown, Unknown{w.cause(u.task), secrets.Hide(u.reason)})
		}
	}
	byName := func(a, b *Forecast) int { return cmp.Compare(a.Host, b.Host) }
	return slices.SortedFunc(maps.Values(byHost), byName), errors.Join(failures...)
}

func (e *Engine) report(ctx context.Context, root Route) (report shadow.Report, err error) {
	result, err := e.pool.Call(ctx, root.Target, root.Become, &wire.Request{Op: shadow.OpReport})
	if err == nil {
		err = json.Unmarshal([]byte(result.GetString("report")), &report)
	}
	if err != nil && !remote.IsUnreachable(err) {
		err = fmt.Errorf("%s: %w", root.Target, err)
	}
	return report, err
}

// wording makes what a host has reported fit to be shown.
type wording struct {
	tasks        []PlanTask
	secrets      *record.Secrets
	showsPrivate bool
}

func (w wording) cause(number int) Cause {
	task := w.tasks[number-1]
	cause := Cause{Name: w.secrets.Hide(task.Name)}
	if task.Pos.IsKnown() {
		cause.Source = task.Pos.File + ":" + strconv.Itoa(task.Pos.Line)
	}
	return cause
}

func (w wording) add(f *Forecast, effects []shadow.Effect) {
	// A backup or a copy would show what the file itself does not.
	hidden := map[string]string{}
	for _, raw := range effects {
		if reason := w.whyHidden(raw); reason != "" {
			hidden[raw.Old], hidden[raw.New] = reason, reason
		}
	}
	delete(hidden, "")
	for _, raw := range effects {
		if raw.IsPackaged {
			f.Packaged = append(f.Packaged, w.secrets.Hide(raw.Name))
			continue
		}
		effect := NetEffect{Kind: raw.Kind, Name: w.secrets.Hide(raw.Name), Action: raw.Action, Detail: w.secrets.Hide(raw.Detail), Tasks: []Cause{}}
		for _, number := range w.known(raw.Tasks) {
			effect.Tasks = append(effect.Tasks, w.cause(number))
		}
		if effect.NoDiff = cmp.Or(hidden[raw.Old], hidden[raw.New]); raw.HasText && effect.NoDiff == "" {
			// The edits come from the same two texts, so they always apply.
			effect.Diff, _ = udiff.ToUnified("before", "after", raw.Old, udiff.Lines(raw.Old, raw.New), udiff.DefaultContextLines)
		}
		f.Effects = append(f.Effects, effect)
	}
	kinds := shadow.Kinds()
	slices.SortStableFunc(f.Effects, func(a, b NetEffect) int { return slices.Index(kinds, a.Kind) - slices.Index(kinds, b.Kind) })
}

// known leaves out the numbers that are no task's, since a host may say anything.
func (w wording) known(numbers []int) []int {
	return slices.DeleteFunc(slices.Clone(numbers), func(number int) bool { return number < 1 || number > len(w.tasks) })
}

func (w wording) whyHidden(raw shadow.Effect) string {
	switch {
	case !raw.HasText:
	case slices.ContainsFunc(w.known(raw.Tasks), func(number int) bool { return w.tasks[number-1].IsSecret }):
		return "it is a secret task's"
	case w.secrets.Hide(raw.Old+raw.New) != raw.Old+raw.New:
		return "it holds a secret"
	case raw.IsPrivate && !w.showsPrivate:
		return "it is private; --diff shows it"
	}
	return ""
}

// ShowForecasts puts forecasts in the record, so that a report has them.
func (j *Journal) ShowForecasts(forecasts []*Forecast) {
	for _, f := range forecasts {
		event := record.Event{Kind: record.TaskEnded, Time: time.Now(), Host: f.Host}
		for _, effect := range f.Effects {
			e := event
			e.Group, e.Status, e.Name = "Plan", record.Changed, fmt.Sprint(effect.Action, " ", effect.Kind, " ", effect.Name)
			e.Task, e.Message, e.Diff = Digest(e.Name), effect.Detail, effect.Diff
			for _, task := range effect.Tasks {
				e.Message, e.Source = e.Message+"\nby: "+task.Name, task.Source
			}
			j.Show(e, 0)
		}
		for _, unknown := range f.Unknown {
			e := event
			e.Group, e.Status, e.Name = "Unknown", record.Ignored, "unknown: "+unknown.Name
			e.Task, e.Message, e.Source = Digest(e.Name, unknown.Source), unknown.Reason, unknown.Source
			j.Show(e, 0)
		}
	}
}

// ChangedSince returns which of a forecast's Reads are no longer as they were.
func (e *Engine) ChangedSince(ctx context.Context, root Route, reads map[string]string) ([]string, error) {
	encoded, _ := json.Marshal(reads) // they are only strings
	result, err := e.pool.Call(ctx, root.Target, root.Become, &wire.Request{Op: shadow.OpCompare, Args: value.DictOf("reads", string(encoded))})
	return value.Strings(result.Get("changed")), err
}
