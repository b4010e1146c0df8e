package analysis

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/lookup"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/check"
	"github.com/slipway-project/slipway/internal/check/outline"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// judgeParts looks at a template's filters, tests and lookups.
func (a *analysis) judgeParts(o *outline.Outline, s site) {
	for _, part := range o.Parts {
		if apply, isApply := part.Node.(*jinja.Apply); isApply {
			kind := plugins.Filter
			if apply.IsTest {
				kind = plugins.Test
			}
			isNative := func(name string) bool { return a.Engine.IsNative(name, apply.IsTest) }
			a.judgePlugin(kind, apply.Name, isNative, func() diag.Pos { return o.Pos(apply.At) }, s.within(part.Certain))
		} else if name, call := lookupIn(part.Node); name != "" {
			pos := o.Pos(call.Callee.Offset())
			a.judgeLookup(name, pos, s.within(part.Certain))
			a.followLookup(name, call, pos, s.within(part.Certain))
		}
	}
}

func (a *analysis) judgeLookup(name string, pos diag.Pos, s site) {
	if !a.done["native lookup "+name] {
		a.done["native lookup "+name] = a.judgePlugin(plugins.Lookup, name, lookup.IsNative, func() diag.Pos { return pos }, s)
	}
}

// judgePlugin reports a plugin that does not exist or that needs Python, and returns whether it is native.
func (a *analysis) judgePlugin(kind plugins.Kind, name string, isNative func(string) bool, at func() diag.Pos, s site) bool {
	plugin, err := a.Python.Find(kind, name, isNative)
	switch {
	case err != nil:
		a.add(s, check.FromError(check.UnknownFilter, check.ErrorIf(s.reach == certain), diag.At(at(), err)))
	case plugin == nil && !isNative(name):
		a.unknownPlugin(kind, name, at(), s)
	case plugin == nil || plugin.Native != "":
		return true
	default:
		a.judgeForeign(foreignCode{
			kind: string(kind), name: name, file: plugin.File, pos: at(),
			need: needOnController, needsCore: a.Python.NeedsCore(plugin.File), obstacle: plugin.Obstacle(),
		}, s)
	}
	return false
}

func (a *analysis) unknownPlugin(kind plugins.Kind, name string, pos diag.Pos, s site) {
	f := check.Finding{Rule: check.UnknownFilter, Pos: pos, Token: name, Message: fmt.Sprintf("there is no %s '%s'", kind, name)}
	if collection := a.absentCollection(name); collection != "" {
		f.Severity, f.Hint = check.ErrorIf(s.reach == certain), installHint(collection)
		f.Message = fmt.Sprintf("the %s '%s' needs a collection that is not installed", kind, name)
		a.add(s, f)
		return
	}
	known := a.Engine.Natives(kind == plugins.Test)
	if kind == plugins.Lookup {
		known = lookup.Names()
	}
	for _, path := range a.Loader.Plugins.OwnFiles(kind) {
		known = append(known, strings.TrimSuffix(filepath.Base(path), ".py"))
	}
	short := module.ShortName(name)
	nearest, isSlip := check.Nearest(short, known)
	// Only Python can list some files' plugins.
	mayBeUnlisted := a.Python.HasUnlisted(kind, "") || (plugins.IsQualified(short) && kind != plugins.Lookup)
	f.Severity = check.ErrorIf(isSlip || !mayBeUnlisted)
	if a.Python.HasUnlisted(kind, short+"=") || a.Python.HasUnlisted(kind, "def "+short+"(") ||
		(!isSlip && a.Python.HasImportedTable(kind)) {
		if !a.isFirst("unlisted " + string(kind) + " " + name) {
			return
		}
		f.Rule, f.Severity, f.NamesOnly, nearest = check.NeedsPython, check.Note, true, ""
		f.Message = fmt.Sprintf("the %s '%s' seems to be the project's own: it needs Python on the controller", kind, name)
	}
	a.add(s, f.Suggesting(nearest, diag.Pos{}))
}

// followLookup reads what a lookup would, if it is one of those that name variables or files.
func (a *analysis) followLookup(name string, call *jinja.Invoke, pos diag.Pos, s site) {
	type use struct {
		call *jinja.Invoke
		play *play
	}
	if name == "password" && len(call.Args) > 1 {
		for _, term := range a.exprPatterns(call.Args[1], s, 0) {
			file, _, _ := strings.Cut(string(term), " ")
			a.passwordFiles = append(a.passwordFiles, pattern(file))
		}
	}
	if !isOneOf(name, " vars template file ") || !a.isFirst(use{call, s.play}) {
		return
	}
	mayFail := keyword(call, "errors") != nil || keyword(call, "default") != nil
	for _, term := range call.Args[1:] {
		text, isPlain := outline.Text(term)
		if name == "vars" {
			if t, err := a.Engine.ParseExpression(text, pos); isPlain && err == nil && !mayFail {
				a.note(a.outline(t), s)
			}
			continue
		}
		folders := a.folders(s, name+"s")
		found := a.matching(a.exprPatterns(term, s, 0), folders)
		// A variable's value is rendered wherever it is used, so its files may be sought anywhere.
		if isPlain && len(found) == 0 && !mayFail && s.task != nil && !strings.Contains(text, "{") {
			a.missing = append(a.missing, missingFile{site: s, name: text, pos: pos, folders: folders})
		}
		if name == "template" {
			a.followTemplateLookup(call, found, s.within(!mayFail))
		}
	}
}

func (a *analysis) followTemplateLookup(call *jinja.Invoke, files []match, s site) {
	syntax, isKnown := syntaxFrom(func(name string) value.Value {
		if text, isPlain := outline.Text(keyword(call, name)); isPlain {
			return text
		}
		return keyword(call, name)
	})
	locals := append([]string(nil), s.locals...)
	switch given := keyword(call, "template_vars").(type) {
	case nil:
	case *jinja.DictLiteral:
		for _, key := range given.Keys {
			name, _ := outline.Text(key)
			locals = append(locals, name)
		}
	case *jinja.Invoke:
		for _, argument := range given.Keywords {
			locals = append(locals, argument.Name)
		}
		isKnown = isKnown && len(given.Args) == 0 && given.DoubleStar == nil
	default:
		isKnown = false
	}
	for _, file := range files {
		if s.locals = locals; isKnown {
			a.scanFile(file, syntax, s)
		}
	}
}
