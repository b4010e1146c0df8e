// Package templates checks Jinja files by their text alone, in every branch. It serves the languages
// that render a whole file before they read it.
package templates

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/slipway-project/slipway/internal/check"
	"github.com/slipway-project/slipway/internal/check/outline"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
)

// Dialect is what one language gives its templates.
type Dialect struct {
	Env *jinja.Env
	// Load returns the template that the file at from means by name. Its error is an fs.ErrNotExist if there is none.
	// It returns nil for a file that is not text.
	Load func(name, from string) (*jinja.Template, error)
	// Files are the names that Load knows, for hints. HasAllFiles says that a run would find no others.
	Files       []string
	HasAllFiles bool
	// JudgeCall, if set, is shown each call.
	JudgeCall func(t *jinja.Template, call *jinja.Invoke, isCertain bool)
	// IfUndefined is the hint for an undefined name that is like no other.
	IfUndefined string
	Report      *check.Report
}

// family is a template with those that it includes, imports and extends. Each may see what any sets.
type family struct {
	*Dialect
	members []*outline.Outline
}

// Check reports the mistakes in a template that is rendered with the given variables, and in those that it loads.
func (d *Dialect) Check(t *jinja.Template, given []string) {
	f := &family{Dialect: d}
	f.read(t, true)
	known := slices.Concat(given, slices.Collect(maps.Keys(d.Env.Globals)))
	var tested []string
	for _, member := range f.members {
		known = append(known, member.Bound...)
		for _, use := range member.Uses {
			if use.Tested && len(use.Keys) == 0 {
				tested = append(tested, use.Name)
			}
		}
	}
	for _, member := range f.members {
		for _, use := range member.Uses {
			if !use.Tested && !slices.Contains(known, use.Name) && !slices.Contains(tested, use.Name) {
				d.misnamed(check.Finding{
					Rule: check.UndefinedVariable, Pos: member.Pos(use.At), Token: use.Name, Severity: check.Warning,
					Message: fmt.Sprintf("'%s' is undefined", use.Name), Hint: d.IfUndefined,
				}, known)
			}
		}
	}
}

// misnamed reports f, as an error if its token is a slip for a known name.
func (d *Dialect) misnamed(f check.Finding, known []string) {
	nearest, isSlip := check.Nearest(f.Token, known)
	if isSlip {
		f.Severity = check.Error
	}
	d.Report.Add(f.Suggesting(nearest, diag.Pos{}))
}

func (f *family) read(t *jinja.Template, isCertain bool) *outline.Outline {
	if i := slices.IndexFunc(f.members, func(member *outline.Outline) bool { return member.Pos(0) == t.Pos(0) }); i >= 0 {
		return f.members[i]
	}
	o := outline.Of(t)
	f.members = append(f.members, o)
	for _, part := range o.Parts {
		switch node := part.Node.(type) {
		case *jinja.Apply:
			f.judgePlugin(o, node)
		case *jinja.Invoke:
			if f.JudgeCall != nil {
				f.JudgeCall(t, node, isCertain && part.Certain)
			}
		default:
			f.follow(o, node, isCertain && part.Certain)
		}
	}
	return o
}

func (f *family) judgePlugin(o *outline.Outline, apply *jinja.Apply) {
	kind, table := "filter", f.Env.Filters
	if apply.IsTest {
		kind, table = "test", f.Env.Tests
	}
	if table[apply.Name] == nil {
		f.misnamed(check.Finding{
			Rule: check.UnknownFilter, Pos: o.Pos(apply.At), Token: apply.Name, Message: fmt.Sprintf("there is no %s '%s'", kind, apply.Name),
		}, slices.Collect(maps.Keys(table)))
	}
}

func (f *family) follow(o *outline.Outline, node jinja.Node, isCertain bool) {
	written, mayBeMissing := outline.Loaded(node)
	name, isPlain := outline.Text(written)
	if !isPlain {
		return
	}
	pos := o.Pos(written.Offset())
	t, err := f.Load(name, pos.File)
	switch {
	case err == nil && t == nil:
	case err == nil:
		loaded := f.read(t, isCertain)
		if imported, isImport := node.(*jinja.Import); isImport {
			f.judgeImport(o, imported, name, loaded)
		}
	case !errors.Is(err, fs.ErrNotExist):
		f.Report.Add(check.FromError(check.Syntax, check.Error, diag.At(pos, err)))
	case !mayBeMissing:
		f.misnamed(check.Finding{
			Rule: check.MissingFile, Severity: check.ErrorIf(isCertain && f.HasAllFiles), Pos: pos, Token: name,
			Message: fmt.Sprintf("there is no template '%s'", name),
		}, f.Files)
	}
}

// judgeImport reports the names that are taken from a template which does not set them.
func (f *family) judgeImport(o *outline.Outline, node *jinja.Import, file string, from *outline.Outline) {
	if slices.ContainsFunc(from.Parts, func(part outline.Part) bool { _, extends := part.Node.(*jinja.Extends); return extends }) {
		return
	}
	judge := func(name string, at jinja.At) {
		if !slices.Contains(from.Bound, name) {
			f.misnamed(check.Finding{
				Rule: check.UndefinedVariable, Severity: check.Warning, Pos: o.Pos(at), Token: name,
				Message: fmt.Sprintf("'%s' sets no '%s'", file, name),
			}, from.Bound)
		}
	}
	for _, name := range node.Names {
		judge(name, node.At)
	}
	// A name that is set again, as import_yaml's is, no longer stands for the template.
	if first := slices.Index(o.Bound, node.As); node.As == "" || slices.Contains(o.Bound[first+1:], node.As) {
		return
	}
	for _, statement := range o.Body {
		jinja.Walk(statement, func(inner jinja.Node) bool {
			if test, isApply := inner.(*jinja.Apply); isApply && (test.IsTest || test.Name == "default" || test.Name == "d") {
				return false
			} else if path, isPath := outline.PathOf(inner); isPath && path.Name == node.As && len(path.Keys) == 1 && path.Keys[0] != outline.AnyKey {
				judge(path.Keys[0], inner.Offset())
			}
			return true
		})
	}
}
