package analysis

import (
	"fmt"
	"path/filepath"

	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/check"
	"github.com/slipway-project/slipway/internal/diag"
)

// foreignCode is a use of a module or plugin that is not native.
type foreignCode struct {
	kind, name, file string
	pos              diag.Pos
	// need says what it runs on, unless it needsCore. obstacle says why it cannot run with this controller.
	need      string
	needsCore bool
	obstacle  error
}

const needOnController = "it needs Python on the controller"

// judgeForeign reports each use of code that cannot run, and the first use of code that can.
func (a *analysis) judgeForeign(code foreignCode, s site) {
	if code.obstacle != nil {
		f := check.FromError(check.Unsupported, check.ErrorIf(s.reach == certain), code.obstacle)
		f.Pos, f.Token, f.NamesOnly = code.pos, code.name, true
		if code.needsCore {
			f.Rule = check.NeedsCore
		}
		a.add(s, f)
		return
	}
	if !a.isFirst(code.kind + " " + code.name + " " + code.file) {
		return
	}
	rule := check.NeedsPython
	if code.needsCore {
		rule, code.need = check.NeedsCore, code.need+", and ansible-core must stay installed"
	}
	a.keep(s, check.Finding{
		Rule: rule, Severity: check.Note, Pos: code.pos, Token: code.name, NamesOnly: true,
		Message: fmt.Sprintf("the %s '%s' is not native: %s", code.kind, code.name, code.need),
		Hint:    "its code is " + check.Place(diag.Pos{File: code.file}),
	})
}

func (a *analysis) judgeForeignModule(m *playbook.Module, written string, pos diag.Pos, s site) {
	code := foreignCode{kind: "module", name: written, file: m.File, pos: pos, need: needOnHost(m.File)}
	if m.PluginName != "" {
		_, code.obstacle = a.Python.Action(m.PluginName, m.File)
		code.kind, code.need, code.needsCore = "action", needOnController, a.Python.NeedsCore(m.File)
	} else {
		loaded, err := a.Python.Module(m.Name, m.File)
		code.needsCore, code.obstacle = loaded != nil && loaded.NeedsCore, err
	}
	a.judgeForeign(code, s)
}

// judgeVarsPlugins notes the vars plugins. They are not run, so they may define any variable.
func (a *analysis) judgeVarsPlugins() {
	s := site{reach: certain}
	found, err := a.Python.VarsPlugins()
	if err != nil {
		a.add(s, check.FromError(check.MissingFile, check.Error, err))
	}
	for _, plugin := range found {
		if plugin.File == "" {
			continue
		}
		a.hasUnknownSource, a.hasUnreadFile = true, true
		a.judgeForeign(foreignCode{
			kind: "vars plugin", name: filepath.Base(plugin.File), file: plugin.File, pos: diag.Pos{File: plugin.File},
			need: needOnController, needsCore: a.Python.NeedsCore(plugin.File), obstacle: plugin.Obstacle(),
		}, s)
	}
}
