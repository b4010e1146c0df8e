package output

import (
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/value"
)

const recordedDiffContext = 3

// Printed says how much Ansible prints of a task that succeeds, other than debug and its kind.
type Printed int

// The amounts.
const (
	// PrintsStatus is what a playbook prints, PrintsOutput what an ad hoc command does, and PrintsAll what -v does.
	PrintsStatus Printed = iota
	PrintsOutput
	PrintsAll
)

// WithRecord also passes results to a journal. Of a resumed run, shown gets only what is new.
// hidesOK says that results with no change are not printed at all.
func WithRecord(shown event.Sink, journal *engine.Journal, printed Printed, hidesOK bool) event.Sink {
	if journal.IsResumed() {
		shown = &onlyNew{shown: shown}
	}
	return sinks{shown, &recorded{journal: journal, printed: printed, hidesOK: hidesOK}}
}

// onlyNew holds back a task's heading until something happens under it.
type onlyNew struct {
	shown     event.Sink
	announced map[*event.TaskStarted]bool
	// isCurrent is unset from the start of a task until it is announced.
	isCurrent bool
}

func (o *onlyNew) Emit(e event.Event) {
	switch e := e.(type) {
	case event.PlayStarted:
		o.announced = map[*event.TaskStarted]bool{}
	case *event.TaskStarted:
		o.isCurrent = false
		return
	case event.Working:
		o.announce(e.Task)
	case event.HostStarted, event.Included:
		if !o.isCurrent {
			return
		}
	case *event.Result:
		if e.IsReplayed {
			o.shown.Emit(event.Replayed{Result: e})
			return
		}
		o.announce(e.Task)
	}
	o.shown.Emit(e)
}

func (o *onlyNew) announce(task *event.TaskStarted) {
	if o.isCurrent = true; !o.announced[task] {
		o.announced[task] = true
		o.shown.Emit(task)
	}
}

type recorded struct {
	journal *engine.Journal
	printed Printed
	hidesOK bool
	play    string
}

func (s *recorded) Emit(e event.Event) {
	switch e := e.(type) {
	case event.PlayStarted:
		s.play = e.Name
	case *event.Result:
		if e.Visit != "" {
			s.journal.Show(s.describe(e), e.Elapsed)
		}
	}
}

func (s *recorded) describe(r *event.Result) record.Event {
	e := record.Event{
		Kind: record.TaskEnded, Time: r.Started, Host: r.Host, Task: r.Visit, Name: r.Task.Label, Group: s.play,
		Module: r.Module, Source: r.Task.Task.Pos.String(), Status: statusOf(r), IsReplayed: r.IsReplayed,
	}
	if r.IsItem {
		e.Kind = record.ItemEnded
	}
	switch {
	case r.NoLog && e.Status != record.Skipped:
		e.Message = "(hidden by no_log)"
		return e
	case r.NoLog:
		return e
	case r.IsItem:
		e.Item = asText(r.ItemLabel)
	}
	if r.Status == event.Skipped {
		return e
	}
	e.Stdout, e.Stderr, e.Command = r.Data.GetString("stdout"), r.Data.GetString("stderr"), commandOf(r.Data)
	if r.Status == event.OK && s.printed < PrintsAll {
		e.Withheld.Command, e.Command = e.Command, ""
	}
	if r.Status == event.OK && s.printed < PrintsOutput {
		e.Withheld.Stdout, e.Withheld.Stderr, e.Stdout, e.Stderr = e.Stdout, e.Stderr, "", ""
	}
	if r.Status != event.OK || r.Loud {
		e.Message = messageOf(r)
	}
	if r.ShowDiff && r.Changed {
		e.Diff = formatDiffs(r.Data.Get("diff"), recordedDiffContext)
	}
	if s.hidesOK && e.Status == record.OK {
		e.Withhold()
	}
	return e
}

func messageOf(r *event.Result) string {
	for _, key := range []string{"msg", "reason"} {
		if v, found := r.Data.Find(key); found {
			return asText(v)
		}
	}
	if r.Module != "debug" || r.IsLoop {
		return ""
	}
	data := r.Data.Copy()
	for _, key := range []string{"changed", "failed", data.GetString("ansible_loop_var"), "ansible_loop_var", "ansible_loop"} {
		data.Delete(key)
	}
	return asText(data)
}

func commandOf(data *value.Dict) string {
	words, isList := value.AsSlice(data.Get("cmd"))
	if !isList {
		return data.GetString("cmd")
	}
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = value.Str(word)
	}
	return strings.Join(texts, " ")
}

func asText(v value.Value) string {
	if text, isText := value.AsString(v); isText {
		return text
	}
	return pyjson.Show(v, 0)
}

func statusOf(r *event.Result) record.Status {
	switch {
	case r.Ignored:
		return record.Ignored
	case r.IsRescued:
		return record.Rescued
	case r.Status == event.Failed:
		return record.Failed
	case r.Status == event.Unreachable:
		return record.Unreachable
	case r.Status == event.Skipped:
		return record.Skipped
	case r.Changed:
		return record.Changed
	}
	return record.OK
}
