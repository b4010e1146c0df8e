package analysis

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/check"
	"github.com/slipway-project/slipway/internal/check/outline"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// rendering is one template at one site.
type rendering struct {
	*outline.Outline
	site
}

func (a *analysis) outline(t *jinja.Template) *outline.Outline {
	if a.outlines[t] == nil {
		a.outlines[t] = outline.Of(t)
	}
	return a.outlines[t]
}

// scan notes every template in v.
func (a *analysis) scan(v value.Value, s site) {
	type shared struct {
		container value.Value
		task      any
		variable  string
	}
	switch v := v.(type) {
	case *value.Template:
		t, err := a.Engine.Parse(v)
		if err != nil {
			a.add(s, check.FromError(check.Syntax, check.Error, diag.At(v.Pos, err)))
			return
		}
		a.note(a.outline(t), s)
	case *value.List:
		if a.isFirst(shared{v, s.task, s.variable}) {
			for _, item := range v.Items {
				a.scan(item, s)
			}
		}
	case *value.Dict:
		if a.isFirst(shared{v, s.task, s.variable}) {
			for _, item := range v.All() {
				a.scan(item, s)
			}
		}
	}
}

func (a *analysis) scanCondition(condition value.Value, pos diag.Pos, s site) {
	text, isBare := condition.(string)
	if !isBare {
		a.scan(condition, s.atMost(possible))
	} else if t, err := a.Engine.ParseExpression(text, pos); err == nil {
		a.note(a.outline(t), s)
	} else if strings.TrimSpace(text) != "" {
		a.add(s, check.FromError(check.Syntax, check.Error, diag.At(pos, err)))
	}
}

func (a *analysis) note(o *outline.Outline, s site) {
	a.renderings = append(a.renderings, rendering{o, s})
	if len(o.Parts) > 0 {
		a.later(func() { a.judgeParts(o, s) }) // by then, each role's own plugins are known
	}
}

// syntaxFrom reads the options of template, the module or the lookup. It fails if one is computed.
func syntaxFrom(option func(name string) value.Value) (syntax jinja.Syntax, isKnown bool) {
	syntax.TrimBlocks = true
	for _, part := range []string{"block", "variable", "comment"} {
		for _, name := range []string{part + "_start_string", part + "_end_string"} {
			if text, isPlain := option(name).(string); isPlain {
				syntax.Set(name, text)
			} else if option(name) != nil {
				return syntax, false
			}
		}
	}
	return syntax, true
}

// family is a template file with those that it includes, imports and extends.
type family struct {
	*analysis
	syntax  jinja.Syntax
	folders []folder
	members []rendering
}

// scanFile notes a template file. Each member of its family may see the names that any of them sets.
func (a *analysis) scanFile(file match, syntax jinja.Syntax, s site) {
	f := &family{analysis: a, syntax: syntax, folders: append(a.folders(s, "templates"), besideFile(file.path)...)}
	f.read(file, s)
	locals := slices.Clone(s.locals)
	for _, member := range f.members {
		locals = append(locals, member.Bound...)
	}
	for _, member := range f.members {
		member.locals = locals
		a.note(member.Outline, member.site)
	}
}

func (f *family) read(file match, s site) {
	type guess struct{ path string }
	if !file.isExact {
		if s = s.atMost(guessed); !f.isFirst(guess{file.path}) {
			return
		}
	}
	t, err := f.Engine.ParseFile(file.path, f.syntax)
	if vault.IsError(err) {
		f.add(s, check.FromError(check.Unchecked, check.Warning, err))
	} else if err != nil && (file.isExact || diag.Locate(err).Pos.Line > 0) {
		f.add(s, check.FromError(check.Syntax, check.Error, diag.At(diag.Pos{File: file.path}, err)))
	}
	if err != nil || slices.ContainsFunc(f.members, func(member rendering) bool { return member.Template == t }) {
		return
	}
	o := f.outline(t)
	f.members = append(f.members, rendering{o, s})
	for _, part := range o.Parts {
		name, mayBeMissing := outline.Loaded(part.Node)
		if name == nil {
			continue
		}
		found := f.matching(f.exprPatterns(name, s, 0), f.folders)
		for _, other := range found {
			f.read(other, s.within(part.Certain))
		}
		if text, isPlain := outline.Text(name); isPlain && len(found) == 0 && !mayBeMissing {
			f.missing = append(f.missing, missingFile{site: s.within(part.Certain), name: text, pos: t.Pos(name.Offset()), folders: f.folders})
		}
	}
}

// lookupIn returns the name of the lookup that a node calls, and its terms.
func lookupIn(node jinja.Node) (name string, call *jinja.Invoke) {
	call, isCall := node.(*jinja.Invoke)
	if !isCall || len(call.Args) == 0 {
		return "", nil
	} else if callee, isName := call.Callee.(*jinja.Name); !isName || !isOneOf(callee.Name, " lookup query q ") {
		return "", nil
	}
	name, _ = outline.Text(call.Args[0])
	return module.ShortName(name), call
}

func keyword(call *jinja.Invoke, name string) jinja.Expr {
	for _, given := range call.Keywords {
		if given.Name == name {
			return given.Value
		}
	}
	return nil
}
