package callback

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// This file describes plays and tasks, for lib/slipway_plugins/callback_objects.py.

// The keywords that become attributes of the same name.
const (
	sharedKeywords = "connection port remote_user become become_method become_user become_flags become_exe no_log run_once ignore_errors " +
		"ignore_unreachable check_mode diff any_errors_fatal throttle timeout debugger"
	playKeywords = sharedKeywords + " gather_facts gather_subset gather_timeout fact_path force_handlers max_fail_percentage order strategy"
	taskKeywords = sharedKeywords + " delegate_to delegate_facts register retries delay poll"
	// These are lists, however they are written.
	taskListKeywords = "notify until changed_when failed_when"
)

func attributes(frame *playbook.Frame, keywords string) *value.Dict {
	all := value.DictOf("tags", valuesOf(frame.Tags))
	for name := range strings.FieldsSeq(keywords) {
		if setting := frame.Setting(name); setting != nil {
			all.Set(name, setting.Value)
		}
	}
	return all
}

func valuesOf(nodes []*yaml.Node) *value.List {
	values := &value.List{}
	for _, node := range nodes {
		values.Append(node.Value)
	}
	return values
}

func pathOf(pos diag.Pos) string {
	if pos.File == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d", pos.File, pos.Line)
}

func role(r *playbook.Role) value.Value {
	if r == nil {
		return nil
	}
	return value.DictOf("name", r.ShortName, "collection", r.Collection, "path", r.Path)
}

// play describes a play. renderedName is empty before it has started.
func (v *runView) play(p *playbook.Play, renderedName string) *value.Dict {
	hosts, roles := &value.List{}, &value.List{}
	var patterns []string
	for _, node := range playbook.AsList(p.Hosts) {
		hosts.Append(node.Value)
		patterns = append(patterns, value.Str(node.Value))
	}
	for _, r := range p.Roles {
		roles.Append(role(r))
	}
	if renderedName == "" && p.Name != nil {
		renderedName = value.Str(p.Name)
	}
	label := cmp.Or(renderedName, strings.Join(patterns, ","))
	all := attributes(p.Frame, playKeywords)
	all.Update(value.DictOf("name", label, "hosts", hosts, "vars", p.PlayVars.Copy(), "serial", valuesOf(p.List("serial"))))
	return value.DictOf("id", v.id(p), "label", label, "path", pathOf(p.Pos), "source", nil, "attributes", all, "roles", roles)
}

// started describes a task the first time, and afterwards only names it.
func (v *runView) started(e *event.TaskStarted) *value.Dict {
	if key, isKnown := v.keys[e]; isKnown {
		return value.DictOf("key", key)
	}
	v.lastKey++
	v.keys[e] = v.lastKey
	return v.task(e, v.lastKey)
}

func (v *runView) task(e *event.TaskStarted, key int) *value.Dict {
	t, name := e.Task, ""
	if t.Name != nil {
		name = e.Label
	}
	if t.Role != nil {
		name = strings.TrimPrefix(name, t.Role.Name+" : ")
	}
	all := attributes(t.Frame, taskKeywords)
	all.Update(value.DictOf(
		"name", name, "action", t.Action, "args", t.Args.Copy(), "vars", t.Vars.Copy(), "when", valuesOf(t.When), "check_mode", e.CheckMode,
	))
	if e.NoLog {
		all.Set("no_log", true)
	}
	for keyword := range strings.FieldsSeq(taskListKeywords) {
		if t.Setting(keyword) != nil {
			all.Set(keyword, valuesOf(t.List(keyword)))
		}
	}
	if limit := t.Setting("async"); limit != nil {
		all.Set("async_val", limit.Value)
	}
	if t.Loop != nil {
		all.Set("loop", t.Loop.Value)
	}
	if t.LoopLookup != "" {
		all.Set("loop_with", t.LoopLookup)
	}
	about := value.DictOf("key", key, "id", v.id(t), "label", e.Label, "path", pathOf(t.Pos), "attributes", all, "role", role(t.Role),
		"class", className(t), "resolved_action", resolvedAction(t), "source", nil, "loop_control", &value.Dict{})
	if t.Source != nil {
		about.Set("source", t.Source.Value)
	}
	if control := t.Source.Get("loop_control"); control.IsDict() {
		about.Set("loop_control", control.Value)
	}
	return about
}

func className(t *playbook.Task) string {
	switch {
	case t.Is("include_role"):
		return "IncludeRole"
	case t.Is("include_tasks"):
		return "TaskInclude"
	case t.IsHandler:
		return "Handler"
	}
	return "Task"
}

func resolvedAction(t *playbook.Task) value.Value {
	if t.Module != nil && t.Module.File == "" {
		return t.Module.FullName()
	}
	return t.Action
}
