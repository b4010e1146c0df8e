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

// This file finds uses of the kinds of plugin of which Slipway runs only its own.

// judgeNativeOnly reports a name that is written out, once for each severity.
func (a *analysis) judgeNativeOnly(kind plugins.Kind, v value.Value, pos diag.Pos, isSure bool, s site) {
	name, _ := v.(string)
	if name == "" || slices.Contains(plugins.Native(kind), module.ShortName(name)) || !a.isFirst(fmt.Sprint(kind, " ", name, isSure)) {
		return
	}
	a.add(s, check.Finding{
		Rule: check.Unsupported, Severity: check.ErrorIf(isSure), Pos: pos, Token: name, NamesOnly: true,
		Message: fmt.Sprintf("the %s plugin '%s' is not supported", kind, name),
		Hint:    "Slipway has " + strings.Join(plugins.Native(kind), ", "),
	})
}

// judgeWays looks at a play's strategy, and at how its hosts are reached. Only the strategy is sure to be needed.
func (a *analysis) judgeWays(p *playbook.Play, patterns []string, s site) {
	if setting := p.Setting("strategy"); setting != nil {
		a.judgeNativeOnly(plugins.Strategy, setting.Value, setting.Pos, true, s)
	}
	for kind, keyword := range map[plugins.Kind]string{plugins.Connection: "connection", plugins.Become: "become_method"} {
		variable := "ansible_" + keyword
		judge := func(v value.Value, pos diag.Pos) { a.judgeNativeOnly(kind, v, pos, false, s) }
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
	for _, path := range a.Loader.Plugins.OwnFiles(plugins.Callback) {
		a.add(s, check.Finding{
			Rule: check.Unsupported, Severity: check.Note, Pos: diag.Pos{File: path},
			Message: fmt.Sprintf("the callback plugin %s is not run", filepath.Base(path)),
		})
	}
}
