package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/control"
	"github.com/slipway-project/slipway/internal/ansible/external"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/reach"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
)

// This file runs an action plugin, and does the work that it asks for.

func (c *call) runActionPlugin(ctx context.Context) (*value.Dict, error) {
	plugin, err := c.x.Python.Action(c.module.PluginName, c.module.File)
	if err != nil {
		return nil, &connectionError{err}
	}
	if c.keywords.Number("async", 0) > 0 {
		return nil, &connectionError{fmt.Errorf("async is not supported for the action plugin %s", c.module.File)}
	}
	task, playContext := c.describeForPlugin()
	result, isFinal, err := plugin.Run(ctx, c.scope, pluginHost{c}, task, playContext)
	if remote.IsUnreachable(err) {
		return nil, err
	} else if err != nil {
		return nil, &connectionError{err}
	}
	c.effects.Aborted = isFinal
	c.effects.Loud = value.Truthy(result.Get("_ansible_verbose_always"))
	c.effects.NoLog = c.effects.NoLog || value.Truthy(result.Get("_ansible_no_log"))
	return withoutInternalKeys(result), nil
}

// describeForPlugin returns the attributes of a plugin's _task and _play_context.
func (c *call) describeForPlugin() (task, playContext *value.Dict) {
	t, a := c.x.task, c.attempt
	task = value.DictOf(
		"args", c.args, "action", c.actionName(c.module), "resolved_action", c.module.Name, "name", value.Str(cmp.Or[value.Value](t.Name, "")),
		"check_mode", a.check, "diff", a.diff, "no_log", a.noLog, "async_val", 0, "ignore_errors", a.ignoreErrors,
		"delegate_to", textOrNone(a.delegateTo), "delegate_facts", a.factsFor != "", "run_once", c.x.once,
		"collections", t.Collections, "register", textOrNone(c.x.registerName()), "_role", nil, "_uuid", t.Pos.String(),
		"_label", c.x.started.Label, "_path", fmt.Sprintf("%s:%d", t.Pos.File, t.Pos.Line), "_search_path", t.SearchPath(),
		"_runs_once", c.module.OncePerBatch,
	)
	if role := t.Role; role != nil {
		task.Set("_role", value.DictOf("_role_path", role.Path, "_role_name", role.ShortName, "_full_name", role.Name))
	}
	playContext = value.DictOf("check_mode", a.check, "diff", a.diff, "no_log", a.noLog, "verbosity", c.Verbosity())
	// A plugin may need no host, so a way that cannot be worked out is an error only when it is used.
	if way, err := a.findRoute(); err == nil {
		becomes := way.Become != remote.Become{}
		become := value.DictOf("become", becomes, "become_user", cmp.Or(way.Become.User, "root"), "become_method", cmp.Or(way.Become.Method, "sudo"))
		task.Update(become)
		playContext.Update(become)
		playContext.Update(value.DictOf(
			"connection", connectionName(way), "remote_addr", cmp.Or(way.Target.Address, way.Target.Name),
			"remote_user", textOrNone(way.Target.User), "port", nil,
		))
		if way.Target.Port != 0 {
			playContext.Set("port", way.Target.Port)
		}
	}
	return task, playContext
}

func textOrNone(text string) value.Value {
	if text == "" {
		return nil
	}
	return text
}

func connectionName(way *connection) string {
	if way.Target.Local {
		return "local"
	}
	return cmp.Or(way.Target.Connection, "ssh")
}

// pluginHost is an external.ActionHost.
type pluginHost struct{ outer *call }

func (h pluginHost) Route() (*value.Dict, error) {
	c := h.outer
	way, err := c.attempt.findRoute()
	if err != nil {
		return nil, err
	}
	configured := cmp.Or(c.x.Config.String("REMOTE_TMP"), "~/.ansible/tmp")
	tmp := reach.Vars{Host: way.scope, Reader: c.keywords}.First(configured, "ansible_remote_tmp")
	return value.DictOf("connection", connectionName(way), "become", way.Become != remote.Become{}, "remote_tmp", tmp), nil
}

func (h pluginHost) Target() (remote.Target, error) {
	way, err := h.outer.attempt.findRoute()
	if err != nil {
		return remote.Target{}, err
	}
	return way.Target, nil
}

func (h pluginHost) resolve(name string, asModule bool) (*playbook.Module, error) {
	x := h.outer.x
	if asModule {
		return x.Loader.ResolveModule(name, x.task.Collections)
	}
	return x.Loader.Resolve(name, x.task.Collections)
}

func (h pluginHost) Find(name string, asModule bool) (plugin *external.Action, exists bool, err error) {
	if !asModule && module.ShortName(name) == "normal" {
		return nil, true, nil
	}
	m, unknown := h.resolve(name, asModule)
	if unknown == nil && m.PluginName != "" {
		plugin, err = h.outer.x.Python.Action(m.PluginName, m.File)
	}
	return plugin, unknown == nil, err
}

func (h pluginHost) Run(ctx context.Context, errand external.Errand) (*value.Dict, error) {
	if !errand.AsModule && module.ShortName(errand.Name) == "normal" {
		errand.Name, errand.AsModule = h.outer.actionName(h.outer.module), true
	}
	m, err := h.resolve(errand.Name, errand.AsModule)
	if err != nil {
		return nil, err
	}
	if err := fitErrand(m, errand); err != nil {
		return nil, err
	}
	inner, err := h.callFor(m, errand)
	if err != nil {
		return nil, err
	}
	data, err := inner.invoke(ctx)
	done := inner.tryOf(data, err)
	h.outer.hasConnected = inner.hasConnected
	h.outer.effects.NoLog = h.outer.effects.NoLog || done.effects.NoLog
	if done.isFinal {
		return nil, err
	}
	return completedForPlugin(m, errand.Args, done), nil
}

// fitErrand refuses what a plugin cannot ask for, and makes a native action behave as the module of its name.
func fitErrand(m *playbook.Module, errand external.Errand) error {
	switch {
	case m.Unsupported != nil:
		return m.Unsupported
	case control.SteersFlow(m.Name), slices.Contains([]string{"add_host", "group_by", "set_stats", "pause"}, m.Name):
		return fmt.Errorf("an action plugin's call of '%s' is not supported", m.Name)
	case !errand.AsModule:
	case m.TraitsFor(errand.Args).Has(trait.Computed), slices.Contains(strings.Fields("template script fetch raw reboot synchronize"), m.Name):
		return fmt.Errorf("an action plugin's call of '%s' as a module is not supported: get it from the action_loader", m.Name)
	case slices.Contains([]string{"copy", "unarchive", "assemble", "uri"}, m.Name):
		errand.Args.Set("remote_src", true) // a module sees only the host's files
	}
	return nil
}

// callFor returns a call of m that is like the plugin's own, except where the errand says otherwise.
func (h pluginHost) callFor(m *playbook.Module, errand external.Errand) (*call, error) {
	a := *h.outer.attempt
	a.module, a.args, a.check, a.diff = m, errand.Args, errand.Check, errand.Diff
	a.scope, a.hasConnected = a.scope.With(errand.Variables), h.outer.hasConnected
	inner := a.newCall()
	if a.readTraits().Has(trait.Computed) {
		return inner, nil
	}
	usual, err := inner.connect()
	if err != nil {
		return nil, err
	}
	way := *usual
	way.scope = way.scope.With(errand.Interpreters)
	if errand.AsLoginUser {
		way.Become = remote.Become{}
	}
	if errand.WithoutEnvironment {
		way.env = nil
	}
	inner.connection = &way
	return inner, nil
}

// completedForPlugin adds the keys that plugins count on in a result.
func completedForPlugin(m *playbook.Module, args *value.Dict, done try) *value.Dict {
	data := done.data
	for _, stream := range []string{"stdout", "stderr"} {
		if text, ok := data.Get(stream).(string); ok && !data.Has(stream+"_lines") {
			data.Set(stream+"_lines", jinja.SplitLines(text, false))
		}
	}
	if done.effects.Loud {
		data.Set("_ansible_verbose_always", true)
	}
	if !done.hasConnected {
		return data
	}
	if !data.Has("changed") {
		data.Set("changed", false)
	}
	if m.File == "" && !data.Has("invocation") {
		data.Set("invocation", cmp.Or(m.Invocation(args, true), value.DictOf("module_args", &value.Dict{})))
	}
	return data
}
