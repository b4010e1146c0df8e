package output

import (
	"fmt"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

// jsonReport prints one document at the end of a playbook, in the shape of ansible.posix.json.
type jsonReport struct {
	screen
	plays       value.List
	play, tasks *value.Dict
}

func timestamp() string { return time.Now().UTC().Format("2006-01-02T15:04:05.000000Z") }

func timed(name, id, path string) *value.Dict {
	return value.DictOf("name", name, "id", id, "path", path, "duration", value.DictOf("start", timestamp()))
}

func (j *jsonReport) Emit(e event.Event) {
	switch e := e.(type) {
	case event.PlayStarted:
		about := timed(e.Name, e.Play.ID(), fmt.Sprintf("%s:%d", e.Play.Pos.File, e.Play.Pos.Line))
		j.play, j.tasks = value.DictOf("play", about, "tasks", &value.List{}), &value.Dict{}
		j.plays.Append(j.play)
	case *event.TaskStarted:
		about := timed(e.Label, e.Task.ID(), fmt.Sprintf("%s:%d", e.Task.Pos.File, e.Task.Pos.Line))
		entry := value.DictOf("task", about, "hosts", &value.Dict{})
		j.tasks.Set(fmt.Sprintf("%p", e), entry)
		j.play.Get("tasks").(*value.List).Append(entry)
	case *event.Result:
		if !e.IsItem {
			j.result(e)
		}
	case event.Finished:
		j.finish(e)
	}
}

func (j *jsonReport) result(r *event.Result) {
	j.warn(r)
	entry, data := j.tasks.GetDict(fmt.Sprintf("%p", r.Task)), r.Data.Copy()
	data.Delete("failed")
	data.Delete("skipped")
	data.Update(value.DictOf("action", value.Str(r.Task.Task.Action), "_ansible_no_log", r.NoLog))
	if key, ok := map[event.Status]string{event.Failed: "failed", event.Skipped: "skipped"}[r.Status]; ok {
		data.Set(key, true)
	}
	entry.GetDict("hosts").Set(r.Host, data)
	entry.GetDict("task").GetDict("duration").Set("end", timestamp())
	j.play.GetDict("play").GetDict("duration").Set("end", timestamp())
}

func (j *jsonReport) finish(e event.Finished) {
	stats, custom, global := &value.Dict{}, &value.Dict{}, &value.Dict{}
	for host, t := range e.Tallies {
		stats.Set(host, value.DictOf("ok", t.OK, "changed", t.Changed, "unreachable", t.Unreachable, "failures", t.Failed,
			"skipped", t.Skipped, "rescued", t.Rescued, "ignored", t.Ignored))
	}
	if j.config.Bool("SHOW_CUSTOM_STATS") {
		custom, global = e.Custom.Copy(), e.Custom.GetDict("_run").Copy()
		custom.Delete("_run")
	}
	j.Say(pyjson.Show(value.DictOf("plays", &j.plays, "stats", stats, "custom_stats", custom, "global_custom_stats", global), 4))
}
