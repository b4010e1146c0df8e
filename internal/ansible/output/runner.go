package output

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// runnerEvents describes a run in the terms of ansible-runner. runner_frames.go hands the events over.
type runnerEvents struct {
	screen
	// text writes what people read of each event.
	text event.Sink
	dir  string
	// These hold the keys that every event within the current playbook, play and task has.
	playbook, play, task *value.Dict
	tasks                map[*event.TaskStarted]*value.Dict
	isAdHoc              bool
}

func newRunnerEvents(s screen) (event.Sink, error) {
	r := &runnerEvents{
		screen: s, dir: os.Getenv("AWX_ISOLATED_DATA_DIR"), isAdHoc: os.Getenv("AD_HOC_COMMAND_ID") != "",
		tasks: map[*event.TaskStarted]*value.Dict{},
	}
	if r.dir == "" {
		return nil, diag.Errorf(diag.Pos{}, "the callback %s needs AWX_ISOLATED_DATA_DIR", plugins.RunnerCallback).
			WithHint("ansible-runner sets it")
	}
	format := os.Getenv("ORIGINAL_STDOUT_CALLBACK")
	if format == "" || shortName(format) == plugins.RunnerCallback {
		format = map[bool]string{false: "default", true: "minimal"}[r.isAdHoc]
	}
	var err error
	r.text, err = New(s.Console, s.config, format, nil)
	return r, err
}

func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it never fails
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func (r *runnerEvents) Emit(e event.Event) {
	name, data := r.describe(e)
	if name == "" {
		r.text.Emit(e)
		return
	}
	all := &value.Dict{}
	for _, part := range []*value.Dict{r.playbook, r.play, r.task, data} {
		all.Update(part.Copy())
	}
	r.frame(name, all, func() { r.text.Emit(e) })
}

// describe returns an event's name and its own data. The name is empty for what is only text.
func (r *runnerEvents) describe(e event.Event) (name string, data *value.Dict) {
	switch e := e.(type) {
	case event.PlaybookStarted:
		r.playbook, r.play, r.task = value.DictOf("playbook", e.Playbook.Path, "playbook_uuid", newUUID()), nil, nil
		return "playbook_on_start", value.DictOf("uuid", r.playbook.Get("playbook_uuid"))
	case event.PlayStarted:
		if r.isAdHoc {
			return "", nil
		}
		pattern := patternOf(e.Play)
		r.play, r.task = value.DictOf("play", strings.TrimSpace(e.Name), "play_uuid", newUUID(), "play_pattern", pattern), nil
		return "playbook_on_play_start", value.DictOf("name", r.play.Get("play"), "pattern", pattern, "uuid", r.play.Get("play_uuid"))
	case *event.TaskStarted:
		if r.task = r.taskData(e); r.isAdHoc {
			return "", nil
		}
		return "playbook_on_task_start", value.DictOf("name", e.Label, "is_conditional", e.Task.IsHandler, "uuid", r.task.Get("task_uuid"))
	case event.HostStarted:
		return "runner_on_start", r.onHost(e.Task, e.Host)
	case *event.Result:
		return resultEventName(e), r.resultData(e)
	case event.Retrying:
		return "runner_retry", r.resultData(e.Result)
	case event.AsyncPolled:
		return asyncEventName(e), value.DictOf("host", e.Host, "jid", e.Job)
	case event.Notified:
		return "playbook_on_notify", value.DictOf("host", e.Host, "handler", e.Handler)
	case event.Included:
		return "playbook_on_include", value.DictOf("included_file", e.Name)
	case event.NoHostsMatched:
		return "playbook_on_no_hosts_matched", nil
	case event.NoHostsLeft:
		return "playbook_on_no_hosts_remaining", nil
	case event.Finished:
		r.play, r.task = nil, nil
		return "playbook_on_stats", statsData(e)
	}
	return "", nil
}

func patternOf(play *playbook.Play) string {
	items, isList := value.AsSlice(play.Hosts.Value)
	if !isList {
		return value.Str(play.Hosts.Value)
	}
	var patterns []string
	for _, item := range items {
		patterns = append(patterns, value.Str(item))
	}
	return strings.Join(patterns, ",")
}

func (r *runnerEvents) taskData(started *event.TaskStarted) *value.Dict {
	if known := r.tasks[started]; known != nil {
		return known
	}
	t, action := started.Task, value.Str(started.Task.Action)
	data := value.DictOf(
		"task", started.Label, "task_uuid", newUUID(), "task_action", action, "resolved_action", action, "task_args", "",
		"task_path", fmt.Sprintf("%s:%d", t.Pos.File, t.Pos.Line),
	)
	if t.Module != nil && t.Module.File == "" {
		data.Set("resolved_action", t.Module.FullName())
	}
	if role := t.Role; role != nil {
		data.Update(value.DictOf("task", strings.TrimPrefix(started.Label, role.Name+" : "), "role", role.ShortName))
		if role.Name != role.ShortName {
			data.Set("resolved_role", role.Name)
		}
	}
	r.tasks[started] = data
	return data
}

func (r *runnerEvents) onHost(started *event.TaskStarted, host string) *value.Dict {
	data := r.taskData(started).Copy()
	data.Set("host", host)
	return data
}

func resultEventName(result *event.Result) string {
	status := map[event.Status]string{
		event.OK: "ok", event.Failed: "failed", event.Skipped: "skipped", event.Unreachable: "unreachable",
	}[result.Status]
	if result.IsItem {
		return "runner_item_on_" + strings.Replace(status, "unreachable", "failed", 1)
	}
	return "runner_on_" + status
}

func asyncEventName(e event.AsyncPolled) string {
	switch {
	case e.Failed:
		return "runner_on_async_failed"
	case e.Finished:
		return "runner_on_async_ok"
	}
	return "runner_on_async_poll"
}

func (r *runnerEvents) resultData(result *event.Result) *value.Dict {
	data, res := r.onHost(result.Task, result.Host), result.Data.Copy()
	res.Delete("failed")
	res.Delete("skipped")
	if facts := res.GetDict("ansible_facts"); facts.Has("ansible_env") && (result.Module == "setup" || result.Module == "gather_facts") {
		facts = facts.Copy()
		facts.Delete("ansible_env") // it may hold the job's credentials
		res.Set("ansible_facts", facts)
	}
	if result.IsItem || result.Status != event.Skipped {
		data.Set("res", res)
	}
	if result.IsItem {
		return data
	}
	data.Update(value.DictOf(
		"remote_addr", result.Host, "start", eventTime(result.Started), "end", eventTime(result.Started.Add(result.Elapsed)),
		"duration", result.Elapsed.Seconds(), "event_loop", nil,
	))
	if lookup := result.Task.Task.LoopLookup; lookup != "" {
		data.Set("event_loop", lookup)
	}
	if result.Status == event.Failed {
		data.Set("ignore_errors", result.Ignored)
	}
	return data
}

func eventTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000") }

func statsData(e event.Finished) *value.Dict {
	data := value.DictOf("artifact_data", cmp.Or(e.Custom.GetDict("_run"), &value.Dict{}))
	for name := range strings.FieldsSeq("changed dark failures ignored ok processed rescued skipped") {
		byHost := &value.Dict{}
		for _, host := range sortedHosts(e.Tallies) {
			t := e.Tallies[host]
			count := map[string]int{
				"changed": t.Changed, "dark": t.Unreachable, "failures": t.Failed, "ignored": t.Ignored,
				"ok": t.OK, "processed": 1, "rescued": t.Rescued, "skipped": t.Skipped,
			}[name]
			if count > 0 {
				byHost.Set(host, count)
			}
		}
		data.Set(name, byHost)
	}
	return data
}
