package callback

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/value"
)

// describe returns the name of the method in lib/slipway_plugins/callback_events.py that takes an event, and its argument.
// The name is empty for an event that Ansible does not have.
func (v *runView) describe(e event.Event) (name string, about *value.Dict) {
	switch e := e.(type) {
	case event.PlaybookStarted:
		plays := &value.List{}
		for _, play := range e.Playbook.Plays {
			plays.Append(v.play(play, ""))
		}
		dir, _ := filepath.Abs(filepath.Dir(e.Playbook.Path)) // the playbook has been read from there
		return "playbook_started", value.DictOf("path", e.Playbook.Path, "dir", dir, "plays", plays)
	case event.Prompting:
		return "prompting", e.Question
	case event.PlayStarted:
		v.enterPlay(e)
		about = v.play(e.Play, e.Name)
		about.GetDict("attributes").Set("check_mode", e.CheckMode)
		return "play_started", about
	case event.NoHostsMatched:
		return "no_hosts_matched", nil
	case event.NoHostsLeft:
		return "no_hosts_left", nil
	case *event.TaskStarted:
		return "task_started", value.DictOf("task", v.started(e), "is_handler", e.Task.IsHandler)
	case event.HostStarted:
		return "host_started", value.DictOf("task", v.started(e.Task), "host", e.Host)
	case *event.Result:
		about = v.result(e, resultMethod(e))
		v.recallItems(e, about)
		return "result", about
	case event.Retrying:
		about = v.result(e.Result, "v2_runner_retry")
		attempts, _ := value.AsIndex(e.Result.Data.Get("attempts"))
		about.GetDict("data").Set("retries", attempts+e.Left)
		return "result", about
	case event.AsyncPolled:
		return "result", v.result(e.Result, asyncMethod(e))
	case event.Notified:
		return "notified", value.DictOf("task", v.task(&event.TaskStarted{Task: e.Task, Label: e.Handler}, 0), "host", e.Host)
	case event.Included:
		vars := e.Vars.Copy()
		if e.IsItem {
			vars.Set("_ansible_item_label", e.ItemLabel)
		}
		return "included", value.DictOf("task", v.started(e.Task), "name", e.Name, "hosts", e.Hosts, "vars", vars, "is_role", e.Task.Task.Is("include_role"))
	case event.Note:
		if v.project.Config.Int("DEFAULT_VERBOSITY") >= e.Verbosity && v.showsNotes {
			return "note", value.DictOf("text", e.Text, "verbosity", e.Verbosity)
		}
	case event.Finished:
		return "finished", stats(e)
	}
	return "", nil
}

func resultMethod(r *event.Result) string {
	status := statusName(r.Status)
	if r.IsItem {
		return "v2_runner_item_on_" + strings.Replace(status, "unreachable", "failed", 1)
	}
	return "v2_runner_on_" + status
}

func statusName(status event.Status) string {
	return map[event.Status]string{event.OK: "ok", event.Failed: "failed", event.Skipped: "skipped", event.Unreachable: "unreachable"}[status]
}

func asyncMethod(e event.AsyncPolled) string {
	switch {
	case e.Failed:
		return "v2_runner_on_async_failed"
	case e.Finished:
		return "v2_runner_on_async_ok"
	}
	return "v2_runner_on_async_poll"
}

func (v *runView) result(r *event.Result, method string) *value.Dict {
	asRun, options := &value.Dict{}, &value.Dict{}
	if r.Args != nil && !r.IsLoop {
		asRun.Set("args", r.Args)
	}
	if r.NoLog {
		asRun.Set("no_log", true)
	}
	if r.Connection != "" {
		asRun.Set("connection", qualified(r.Connection))
	}
	data := resultData(r)
	// The label has the delegate's address in brackets, if that is not its name.
	if name, address, _ := strings.Cut(strings.TrimSuffix(r.Delegate, ")"), "("); name != "" {
		asRun.Set("delegate_to", name)
		data.Set("_ansible_delegated_vars", value.DictOf("ansible_host", cmp.Or(address, name)))
	} else if !r.IsLoop && r.Status != event.Skipped && r.Task.Task.Setting("delegate_to") != nil {
		asRun.Set("delegate_to", r.Host)
	}
	if method == "v2_runner_on_failed" {
		options.Set("ignore_errors", r.Ignored)
	}
	hasDiff := r.ShowDiff && data.Has("diff") && strings.HasSuffix(method, "_on_ok")
	return value.DictOf("method", method, "options", options, "task", v.started(r.Task), "as_run", asRun, "host", r.Host,
		"status", statusName(r.Status), "data", data, "has_diff", hasDiff)
}

// resultData returns a result with the keys that Ansible adds for callbacks, and without those that it hides from them.
func resultData(r *event.Result) *value.Dict {
	data := r.Data.Copy()
	data.Delete("failed")
	data.Delete("skipped")
	if !r.IsLoop || r.NoLog {
		data.Set("_ansible_no_log", r.NoLog)
	}
	if r.Loud {
		data.Set("_ansible_verbose_always", true)
	}
	if r.Quiet {
		data.Set("_ansible_verbose_override", true)
	}
	if r.IsItem && !r.NoLog {
		data.Set("_ansible_item_label", r.ItemLabel)
	}
	return data
}

// recallItems adds to a loop's result what only its items have: the connection, and their labels.
// Without those, a plugin would show what a label is meant to hide.
func (v *runView) recallItems(r *event.Result, about *value.Dict) {
	loop, data := loopOnHost{r.Task, r.Host}, about.GetDict("data")
	if r.IsItem {
		v.items[loop] = append(v.items[loop], r)
		return
	}
	items := v.items[loop]
	delete(v.items, loop)
	results, _ := value.AsSlice(data.Get("results"))
	if !r.IsLoop || len(results) != len(items) {
		return
	}
	labelled := &value.List{}
	for i, item := range items {
		result, _ := results[i].(*value.Dict)
		result = result.Copy()
		result.Set("_ansible_item_label", item.ItemLabel)
		labelled.Append(result)
		if item.Connection != "" {
			about.GetDict("as_run").Set("connection", qualified(item.Connection))
		}
	}
	data.Set("results", labelled)
}

func qualified(name string) string {
	if strings.Contains(name, ".") {
		return name
	}
	return "ansible.builtin." + name
}

func stats(e event.Finished) *value.Dict {
	tallies := &value.Dict{}
	for _, host := range slices.Sorted(maps.Keys(e.Tallies)) {
		t := e.Tallies[host]
		tallies.Set(host, value.DictOf(
			"ok", t.OK, "changed", t.Changed, "dark", t.Unreachable, "failures", t.Failed, "skipped", t.Skipped, "rescued", t.Rescued, "ignored", t.Ignored))
	}
	return value.DictOf("tallies", tallies, "custom", e.Custom.Copy())
}
