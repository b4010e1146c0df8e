package output

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/value"
)

// standard is Ansible's default output.
type standard struct {
	screen
	lockstep bool
	// announced is the task whose banner was shown last.
	announced *event.TaskStarted
}

func (s *standard) Emit(e event.Event) {
	switch e := e.(type) {
	case event.PlaybookStarted:
		if s.verbosity > 1 && e.Playbook.Path != "" {
			s.Banner("PLAYBOOK: " + filepath.Base(e.Playbook.Path))
			s.Print(ui.Blue, fmt.Sprintf("%d plays in %s", len(e.Playbook.Plays), e.Playbook.Path))
		}
		if s.checkMark(e.CheckMode) != "" {
			s.Banner("DRY RUN")
		}
	case event.PlayStarted:
		s.lockstep = e.Lockstep
		s.Banner("PLAY [" + strings.TrimSpace(e.Name) + "]" + s.checkMark(e.CheckMode))
	case event.NoHostsMatched:
		s.Print(ui.Cyan, "skipping: no hosts matched")
	case event.NoHostsLeft:
		s.Banner("NO MORE HOSTS LEFT")
	case *event.TaskStarted:
		if s.lockstep && s.config.Bool("DISPLAY_SKIPPED_HOSTS") && s.config.Bool("DISPLAY_OK_HOSTS") {
			s.announced = nil
			s.announce(e)
		}
	case event.HostStarted:
		if s.config.Bool("SHOW_PER_HOST_START") {
			s.Print(ui.Green, fmt.Sprintf(" [started TASK: %s on %s]", e.Task.Label, e.Host))
		}
	case *event.Result:
		s.result(e)
	case event.Retrying:
		line := fmt.Sprintf("FAILED - RETRYING: [%s]: %s (%d retries left).", hostLabel(e.Result), e.Result.Task.Label, e.Left)
		if s.verbosity > 2 || (e.Result.Loud && !e.Result.Quiet) {
			line += "Result was: " + s.dump(e.Result, false)
		}
		s.Print(ui.Gray, line)
	case event.AsyncPolled:
		s.async(e)
	case event.Included:
		if !s.config.Bool("DISPLAY_INCLUDED_HOSTS") {
			return
		}
		line := fmt.Sprintf("included: %s for %s", e.Name, strings.Join(e.Hosts, ", "))
		if e.IsItem && value.Truthy(e.ItemLabel) {
			line += " => (item=" + value.Str(e.ItemLabel) + ")"
		}
		s.Print(ui.Cyan, line)
	case event.Note:
		if s.verbosity >= e.Verbosity {
			s.Print(ui.Blue, e.Text)
		}
	case event.Finished:
		s.recap(e)
	}
}

func (s *standard) checkMark(checkMode bool) string {
	if checkMode && s.config.Bool("CHECK_MODE_MARKERS") {
		return " [CHECK MODE]"
	}
	return ""
}

func (s *standard) announce(started *event.TaskStarted) {
	if s.announced != nil && s.announced.Task == started.Task && s.announced.Label == started.Label {
		return
	}
	s.announced = started
	kind, args := "TASK", ""
	if started.Task.IsHandler {
		kind = "RUNNING HANDLER"
	}
	if s.config.Bool("DISPLAY_ARGS_TO_STDOUT") && !started.NoLog {
		var pairs []string
		for name, v := range started.Task.Args.All() {
			pairs = append(pairs, value.Str(name)+"="+value.Str(v))
		}
		args = " " + strings.Join(pairs, ", ")
	}
	s.Banner(fmt.Sprintf("%s [%s%s]%s", kind, strings.TrimSpace(started.Label), args, s.checkMark(started.CheckMode)))
	if s.verbosity > 1 {
		s.taskPath(started)
	}
}

func (s *standard) taskPath(started *event.TaskStarted) {
	if pos := started.Task.Pos; pos.File != "" {
		s.Print(ui.Gray, fmt.Sprintf("task path: %s:%d", pos.File, pos.Line))
	}
}

func hostLabel(r *event.Result) string {
	if r.Delegate != "" {
		return r.Host + " -> " + r.Delegate
	}
	return r.Host
}

func (s *standard) result(r *event.Result) {
	hidden := (r.Status == event.Skipped && !s.config.Bool("DISPLAY_SKIPPED_HOSTS")) ||
		(r.Status == event.OK && !r.Changed && !s.config.Bool("DISPLAY_OK_HOSTS"))
	if !hidden {
		s.announce(r.Task)
	}
	s.warn(r)
	switch {
	case hidden, r.Status == event.OK && (s.itemsSayAll(r) || r.Task.Task.IsInclude()):
	case r.Status == event.OK || r.Status == event.Skipped:
		s.diff(r)
		s.success(r)
	default:
		s.failure(r)
	}
}

// itemsSayAll reports whether r sums up a loop that needs no line of its own. Before 2.19, one with no_log gets one.
func (s *standard) itemsSayAll(r *event.Result) bool {
	return r.IsLoop && (!r.NoLog || s.config.Follows().Has(rules.CensoredLabels))
}

func (s *standard) success(r *event.Result) {
	line := "ok: [" + hostLabel(r) + "]"
	if r.Status == event.Skipped {
		line = "skipping: [" + r.Host + "]"
	} else if r.Changed {
		line = "changed: [" + hostLabel(r) + "]"
	}
	if r.IsItem {
		line += " => (item=" + value.Str(r.ItemLabel) + ")"
		if r.Status == event.Skipped {
			line += " "
		}
	}
	if r.IsLoop {
		whole := *r
		whole.Data, r = r.Data.Copy(), &whole
		whole.Data.Delete("results")
	}
	if (s.verbosity > 0 || r.Loud) && (!r.Quiet || s.verbosity > 2) {
		line += " => " + s.dump(r, false)
	}
	s.Print(colorOf(r), line)
}

func (s *standard) failure(r *event.Result) {
	show := s.Print
	if s.config.Bool("DISPLAY_FAILED_STDERR") {
		show = s.PrintError
	}
	showsOrigin := r.Status == event.Failed && !r.IsLoop && !r.NoLog && s.config.Follows().Has(rules.ErrorOrigins)
	if showsOrigin {
		show(ui.Red, failureOrigin(r))
	}
	switch {
	case r.IsItem:
		show(ui.Red, fmt.Sprintf("failed: [%s] (item=%s) => %s", hostLabel(r), value.Str(r.ItemLabel), s.dump(r, false)))
	case r.Status == event.Unreachable:
		show(ui.BrightRed, fmt.Sprintf("fatal: [%s]: UNREACHABLE! => %s", hostLabel(r), s.dump(r, false)))
	case !r.IsLoop || r.NoLog || r.Module == "debug":
		if s.verbosity < 2 && s.config.Bool("SHOW_TASK_PATH_ON_FAILURE") {
			s.taskPath(r.Task)
		}
		show(ui.Red, fmt.Sprintf("fatal: [%s]: FAILED! => %s", hostLabel(r), s.dump(r, false)))
	}
	if !showsOrigin {
		s.explain(r)
	}
	if r.Ignored && !r.IsItem {
		s.Print(ui.Cyan, "...ignoring")
	}
}

func (s *standard) async(e event.AsyncPolled) {
	switch {
	case e.Failed:
		s.Print(ui.Gray, fmt.Sprintf("ASYNC FAILED on %s: jid=%s", e.Host, e.Job))
	case e.Finished:
		s.Print(ui.Gray, fmt.Sprintf("ASYNC OK on %s: jid=%s", e.Host, e.Job))
	default:
		s.Print(ui.Gray, fmt.Sprintf("ASYNC POLL on %s: jid=%s started=1 finished=0", e.Host, e.Job))
	}
}

func (s *standard) recap(e event.Finished) {
	s.Banner("PLAY RECAP")
	for _, host := range sortedHosts(e.Tallies) {
		t, color := e.Tallies[host], ui.Green
		if t.Failed+t.Unreachable > 0 {
			color = ui.Red
		} else if t.Changed > 0 {
			color = ui.Yellow
		}
		spans := []ui.Span{{Color: color, Text: host}, {Text: fmt.Sprintf("%-26s :", host)[len(host):]}}
		for _, column := range []struct {
			name  string
			count int
			color ui.Color
		}{
			{"ok", t.OK, ui.Green}, {"changed", t.Changed, ui.Yellow}, {"unreachable", t.Unreachable, ui.BrightRed},
			{"failed", t.Failed, ui.Red}, {"skipped", t.Skipped, ui.Cyan}, {"rescued", t.Rescued, ui.Green}, {"ignored", t.Ignored, ui.Purple},
		} {
			if column.count == 0 {
				column.color = ui.Plain
			}
			spans = append(spans, ui.Span{Text: " "}, ui.Span{Color: column.color, Text: fmt.Sprintf("%s=%-4d", column.name, column.count)})
		}
		s.PrintSpans(spans...)
	}
	s.Say("")
	if e.Custom.Len() > 0 && s.config.Bool("SHOW_CUSTOM_STATS") {
		s.customStats(e.Custom)
	}
	if s.checkMark(e.CheckMode) != "" {
		s.Banner("DRY RUN")
	}
}

func (s *standard) customStats(custom *value.Dict) {
	s.Banner("CUSTOM STATS: ")
	line := func(owner string) string { return strings.ReplaceAll(pyjson.Show(custom.Get(owner), 1), "\n", "") }
	for _, owner := range slices.Sorted(slices.Values(custom.Names())) {
		if owner != "_run" {
			s.Say("\t" + owner + ": " + line(owner))
		}
	}
	if custom.Has("_run") {
		s.Say("\n\tRUN: " + line("_run"))
	}
	s.Say("")
}

// failureOrigin says why a task failed and where it is, as the releases from 2.19 do before its result.
func failureOrigin(r *event.Result) string {
	reason := strings.TrimPrefix(cmp.Or(r.Data.GetString("msg"), "Unknown error."), "Task failed: ")
	kind := "Action failed: "
	switch m := r.Task.Task.Module; {
	case r.Mistake != nil, strings.HasPrefix(reason, "Action failed: "), strings.HasPrefix(reason, "Module failed: "):
		kind = ""
	case m != nil && (m.Run == nil || m.Async):
		kind = "Module failed: "
	}
	return "[ERROR]: " + diag.Origins(&diag.Error{Message: "Task failed: " + kind + reason, Pos: r.Task.Task.Pos, Cause: r.Mistake})
}
