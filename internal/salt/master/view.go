package master

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/salt/apply"
	"github.com/slipway-project/slipway/internal/salt/output"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/value"
)

// ChoosesOutput reports whether a command line, or the configuration, asks for Salt's own output.
func (m *Master) ChoosesOutput(f *Flags, args []string) bool {
	style, err := f.style(m.settings.Style, false)
	return err != nil || style != output.Style{Color: style.Color} || m.settings.Summary || slices.Contains(args, "sys.doc") ||
		f.static || f.summary || f.verbose || f.showJID || f.hideTimeout || f.preview || f.doc || f.version
}

// WantsNoColor reports whether --no-color was given.
func (f *Flags) WantsNoColor() bool { return f.noColor && !f.forceColor }

// expect tells the view of a job for so many hosts.
func (s *session) expect(function string, hosts int) {
	s.task = ui.Task{Key: s, Name: function, Hosts: hosts, IsFree: true}
}

func (s *session) settle() {
	if s.View != nil {
		s.View.Settle()
	}
}

// watch is work for the job of the command line.
func (s *session) watch(ctx context.Context, c candidate, do job) answer {
	if s.View == nil {
		return s.work(ctx, c, do)
	}
	watcher, start := &apply.Watcher{View: s.View, Host: c.ID(), Hosts: s.task.Hosts}, time.Now()
	s.View.Begin(s.task, c.ID())
	a := s.work(apply.WithWatcher(ctx, watcher), c, do)
	_, hasStates := a.Value.(*value.Dict)
	if a.isMissing || (hasStates && a.Outputter == output.Highstate && (a.Code == 0 || watcher.HasFailure.Load())) {
		s.View.Pass(s.task, a.id)
		return a
	}
	shown := ui.Result{Host: a.id, Outcome: ui.Outcome{Status: ui.OK, Details: ui.Details{Message: readable(a)}}, Elapsed: time.Since(start)}
	if a.Code != 0 {
		shown.Status = ui.Failed
	}
	s.View.End(s.task, shown)
	return a
}

// readable is an answer other than the results of states. Where those were asked for, it says why there are none.
func readable(a answer) string {
	if text, isText := value.AsString(a.Value); isText {
		return text
	} else if a.Outputter != output.Highstate {
		text, _ := output.Style{}.Format(a.Value, output.Nested, false) // this outputter cannot fail
		return text
	}
	var reasons []string
	mistakes, _ := value.AsSlice(a.Value)
	for _, mistake := range mistakes {
		reasons = append(reasons, value.Str(mistake))
	}
	results, _ := a.Value.(*value.Dict)
	for _, tag := range results.Names() {
		if result := results.GetDict(tag); result.Get("result") == false {
			reasons = append(reasons, result.GetString("comment"))
		}
	}
	return cmp.Or(strings.Join(reasons, "\n"), "the states did not run to their end, or there were none")
}

func (s *session) showLoss(a answer, why error) {
	if s.View == nil {
		s.log(levelError, describe(why)+s.progress(a))
		return
	}
	s.View.End(s.task, ui.Result{Host: a.id, Outcome: ui.Outcome{Status: ui.Unreachable, Details: ui.Details{Message: describe(why)}}})
}
