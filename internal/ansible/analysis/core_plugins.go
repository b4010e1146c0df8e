package analysis

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/check"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// This file finds uses of strategy, connection, become, callback, inventory and cache plugins.

func (a *analysis) judgeStrategy(v value.Value, pos diag.Pos, s site) {
	name, _ := v.(string)
	if name == "" || slices.Contains(plugins.Native(plugins.Strategy), module.ShortName(name)) || !a.isFirst("strategy "+name) {
		return
	}
	a.add(s, check.Finding{
		Rule: check.Unsupported, Severity: check.Error, Pos: pos, Token: name, NamesOnly: true,
		Message: fmt.Sprintf("the strategy plugin '%s' is not supported", name),
		Hint:    "Slipway has " + strings.Join(plugins.Native(plugins.Strategy), ", "),
	})
}

// judgeCorePlugin reports a plugin that is named without a template, and that is not native.
func (a *analysis) judgeCorePlugin(kind plugins.Kind, v value.Value, pos diag.Pos, s site) {
	name, _ := v.(string)
	if name == "" || !a.isFirst(fmt.Sprint(kind, " ", name)) {
		return
	}
	found, err := a.Python.Usable(kind, name)
	if found.IsNative() {
		return
	}
	a.judgeForeign(foreignCode{
		kind: string(kind) + " plugin", name: name, file: found.File, pos: pos,
		need: needOnController, needsCore: found.File != "" && (err == nil || a.Python.CoreObstacle(kind, found) != nil), obstacle: err,
	}, s)
}

// judgeWays looks at a play's strategy, and at how its hosts are reached. Only the strategy is sure to be needed.
func (a *analysis) judgeWays(p *playbook.Play, patterns []string, s site) {
	if setting := p.Setting("strategy"); setting != nil {
		a.judgeStrategy(setting.Value, setting.Pos, s)
	}
	s.reach = min(s.reach, possible)
	for kind, keyword := range map[plugins.Kind]string{plugins.Connection: "connection", plugins.Become: "become_method"} {
		variable := "ansible_" + keyword
		judge := func(v value.Value, pos diag.Pos) { a.judgeCorePlugin(kind, v, pos, s) }
		if v, overrides := a.Vars.Extra.Find(variable); overrides {
			judge(v, p.Pos)
			continue
		}
		judge(p.PlayVars.Get(variable), p.Pos)
		a.Foresee(patterns, variable, func(_ string, v value.Value) { judge(v, p.Pos) })
		a.later(func() {
			for _, t := range a.tasks {
				if setting := t.Setting(keyword); setting != nil && t.Play == p {
					judge(setting.Value, setting.Pos)
				}
			}
		})
	}
}

// judgePluginFiles reports the project's files that a run would refuse or pass over.
func (a *analysis) judgePluginFiles() {
	s := site{reach: certain}
	if err := a.Loader.Plugins.CheckReplacements(); err != nil {
		a.add(s, check.FromError(check.Unsupported, check.Error, err))
	}
	settings := diag.Pos{File: a.Config.File}
	a.judgeCorePlugin(plugins.Cache, a.Config.String("CACHE_PLUGIN"), settings, s)
	for _, used := range a.UsedInventoryPlugins() {
		a.judgeCorePlugin(plugins.Inventory, used.Name, diag.Pos{File: used.File}, s)
	}
	a.judgeCorePlugin(plugins.Callback, a.Config.String("DEFAULT_STDOUT_CALLBACK"), settings, s)

	// A run goes on without the other callbacks.
	s.reach = possible
	a.judgeCorePlugin(plugins.Connection, a.Config.String("DEFAULT_TRANSPORT"), settings, s)
	a.judgeCorePlugin(plugins.Become, a.Config.String("DEFAULT_BECOME_METHOD"), settings, s)
	for _, name := range a.Config.List("CALLBACKS_ENABLED") {
		a.judgeCorePlugin(plugins.Callback, name, settings, s)
	}
	for _, path := range a.Loader.Plugins.OwnFiles(plugins.Callback) {
		if plugins.MayEnableItself(path) {
			a.judgeCorePlugin(plugins.Callback, strings.TrimSuffix(filepath.Base(path), ".py"), diag.Pos{File: path}, s)
		}
	}
}
