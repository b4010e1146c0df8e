package output

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/value"
)

// IsChosen reports whether the settings ask for one of Ansible's outputs, or for something that only those have.
func IsChosen(settings *config.Config, purpose Purpose) bool {
	// As in Ansible, stdout_callback is for playbooks unless bin_ansible_callbacks is on.
	heedsCallback := purpose == ForPlaybook || (purpose == ForAdHoc && settings.Bool("DEFAULT_LOAD_CALLBACK_PLUGINS"))
	return settings.Int("DEFAULT_VERBOSITY") > 0 || settings.String("DEFAULT_LOG_PATH") != "" ||
		(heedsCallback && settings.IsSet("DEFAULT_STDOUT_CALLBACK")) || settings.IsSet("CALLBACK_RESULT_FORMAT") ||
		slices.ContainsFunc([]string{"DISPLAY_ARGS_TO_STDOUT", "DISPLAY_FAILED_STDERR", "SHOW_CUSTOM_STATS", "SHOW_PER_HOST_START"}, settings.Bool)
}

// Purpose says what a view of a run is for.
type Purpose int

// A playbook ends with a recap, an ad hoc command shows all that its module returns, and a part of a larger job does neither.
const (
	ForPlaybook Purpose = iota
	ForAdHoc
	ForPart
)

// ToView passes a run to a view, and to the other callbacks that are enabled.
func ToView(view *ui.View, purpose Purpose, console *ui.Console, settings *config.Config, others []string) event.Sink {
	s := newScreen(console, settings)
	return s.withOthers(sinks{&viewed{screen: s, view: view, purpose: purpose}}, others)
}

type viewed struct {
	screen
	view    *ui.View
	purpose Purpose
	play    event.PlayStarted
	// isStopped is set once the play is known to have no hosts left, which Ansible says twice.
	isStopped bool
}

func (v *viewed) Emit(e event.Event) {
	switch e := e.(type) {
	case event.PlayStarted:
		v.view.Settle()
		if v.play, v.isStopped = e, false; v.purpose == ForAdHoc {
			v.play.Name = ""
		}
	case event.NoHostsMatched:
		if v.purpose == ForPlaybook {
			v.view.Remark(v.play.Name, ui.Cyan, "no hosts matched")
		}
	case event.NoHostsLeft:
		if !v.isStopped {
			v.view.Remark(v.play.Name, ui.Red, "The play stops here for all hosts.")
		}
		v.isStopped = true
	case event.HostStarted:
		v.view.Begin(v.task(e.Task), e.Host)
	case event.Working:
		v.view.Begin(v.task(e.Task), e.Host)
	case event.Retrying:
		v.view.Retry(e.Result.Host, e.Left, e.Delay)
	case event.Replayed:
		if task := v.task(e.Result.Task); !e.Result.IsItem {
			v.view.Pass(task, e.Result.Host)
		}
	case *event.Result:
		v.result(e)
	case event.Finished:
		if v.view.Settle(); v.purpose == ForPlaybook {
			v.view.Recap()
		}
		v.play = event.PlayStarted{}
	}
}

func (v *viewed) task(started *event.TaskStarted) ui.Task {
	task := ui.Task{Key: started, Phase: strings.TrimSpace(v.play.Name), Name: strings.TrimSpace(started.Label), Hosts: started.Hosts}
	if started.Task.IsHandler {
		task.Name = "handler: " + task.Name
	}
	switch {
	case v.play.Play == nil: // only failures are passed on, so there is nothing to wait for
		task.Hosts = 0
	case !v.play.Lockstep:
		task.Key, task.Hosts, task.IsFree = started.Task.Pos, v.play.Hosts, true
	}
	return task
}

func (v *viewed) result(r *event.Result) {
	v.warn(r)
	task, isFailure := v.task(r.Task), r.Status == event.Failed || r.Status == event.Unreachable
	if r.Task.Task.Is("meta") || (r.Task.Task.IsInclude() && !isFailure && !r.IsUnjudged) {
		if !r.IsItem {
			v.view.Pass(task, r.Host)
		}
		return
	}
	shown := ui.Result{Host: r.Host, Outcome: ui.Outcome{Status: viewStatus(r), Label: labelOf(r)}, Elapsed: r.Elapsed}
	switch {
	case r.IsLoop && (r.NoLog || r.Data.Has("results")):
		shown.IsSaid = isFailure || (r.Module == "debug" && r.Status == event.OK && !r.Changed && !r.NoLog)
	case r.Status == event.Skipped:
	case isFailure:
		shown.Details = v.failure(r)
	case v.purpose == ForAdHoc || (r.Loud && !r.Quiet):
		shown.Details = v.answer(r)
	}
	shown.IsItem = r.IsItem && v.play.Play != nil // where only failures are passed on, no whole follows
	if r.ShowDiff && r.Changed && !r.IsLoop {
		shown.Diff = formatDiffs(r.Data.Get("diff"), v.config.Int("DIFF_CONTEXT"))
	}
	v.view.End(task, shown)
}

func viewStatus(r *event.Result) ui.Status {
	switch status := statusOf(r); {
	case r.IsUnjudged:
		return ui.Unjudged
	case status == record.Changed && r.Task.CheckMode:
		return ui.WouldChange
	default:
		return ui.Status(status)
	}
}

func labelOf(r *event.Result) string {
	var parts []string
	if r.IsItem && !r.NoLog {
		parts = append(parts, asText(r.ItemLabel))
	}
	if r.Delegate != "" && (r.Status != event.OK || r.Changed) && r.Status != event.Skipped {
		parts = append(parts, "on "+r.Delegate)
	}
	return strings.Join(parts, " ")
}

// answer is what a module had to say, without the times and copies that would keep hosts apart.
func (v *viewed) answer(r *event.Result) (d ui.Details) {
	if r.NoLog {
		return ui.Details{Message: "(hidden by no_log)"}
	}
	rest := v.shown(r)
	take := func(key string) string {
		text, isText := value.AsString(rest.Get(key))
		if isText {
			rest.Delete(key)
			rest.Delete(key + "_lines")
		}
		return text
	}
	unsaid := []string{"changed", "ansible_loop_var", "ansible_index_var", "ansible_loop", "unreachable"}
	if r.IsItem {
		unsaid = append(unsaid, r.Data.GetString("ansible_loop_var"), r.Data.GetString("ansible_index_var"))
	}
	if d.Message = take("msg"); r.Module != "debug" {
		d.Stdout, d.Stderr = take("stdout"), take("stderr")
	}
	if r.Module != "debug" && rest.Has("rc") {
		unsaid = append(unsaid, "cmd", "start", "end", "delta", "rc")
		if rest.Get("rc") != nil && (r.Status != event.OK || exitCode(r) != "0") {
			d.Message = strings.TrimPrefix(d.Message, "The command exited with a non-zero return code.")
			d.Message = strings.TrimSpace(strings.TrimPrefix(d.Message, "non-zero return code") + "\nexit code " + exitCode(r))
		}
	}
	for _, key := range unsaid {
		rest.Delete(key)
	}
	if rest.Len() > 0 {
		d.Message = strings.TrimLeft(d.Message+strings.ReplaceAll(dumpYAML(rest), "\n    ", "\n"), "\n")
	}
	return d
}

func (v *viewed) failure(r *event.Result) ui.Details {
	d := v.answer(r)
	d.Command = commandOf(r.Data)
	if r.Status == event.Unreachable {
		d.Source = diag.Context(&diag.Error{Hint: hintOf(r.Mistake)})
	} else if r.NoLog && !r.Ignored { // the line itself may hold the secret
		d.Source = fmt.Sprintf("  --> %s:%d", r.Task.Task.Pos.File, r.Task.Task.Pos.Line)
	} else if r.Mistake != nil && !r.Ignored {
		d.Source = diag.Context(diag.At(r.Task.Task.Pos, r.Mistake))
	} else if !r.Ignored {
		d.Source = diag.Context(&diag.Error{Pos: diag.Pos{File: r.Task.Task.Pos.File, Line: r.Task.Task.Pos.Line}})
	}
	return d
}

func hintOf(mistake error) string {
	if mistake == nil {
		return ""
	}
	return diag.Locate(mistake).Hint
}
