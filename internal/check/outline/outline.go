// Package outline says what a Jinja template needs from outside, without rendering it.
package outline

import (
	"slices"

	"github.com/slipway-project/slipway/internal/jinja"
)

// AnyKey stands for a key that is computed, or an index.
const AnyKey = "\x00"

// Path is a variable and the keys that are taken from it in turn.
type Path struct {
	Name string
	Keys []string
}

// Use is one mention of a variable that the template does not bind.
type Use struct {
	Path
	At jinja.At
	// Tested is set where the template allows for its absence, as with default or "is defined".
	Tested bool
	// OnlyLastKey limits Tested to the last key, as for get and "in", which need the rest to exist.
	OnlyLastKey bool
	// Certain is set if every rendering needs it.
	Certain bool
}

// Part is a filter, test, call, include, import or extends.
type Part struct {
	Node jinja.Node
	// Certain is set if every rendering reaches it.
	Certain bool
}

// Outline is what one template needs.
type Outline struct {
	*jinja.Template
	Uses  []Use
	Parts []Part
	// Bound are the names that the template sets itself. Each counts for the whole template.
	Bound []string
	// Changed are the variables that it may add keys to.
	Changed []string

	macros map[string]macro
}

// Of outlines a template.
func Of(t *jinja.Template) *Outline {
	o := &Outline{Template: t, macros: macrosIn(t.Body)}
	o.all(t.Body, true)
	if o.Bound != nil {
		o.Uses = slices.DeleteFunc(o.Uses, func(u Use) bool { return slices.Contains(o.Bound, u.Name) })
	}
	return o
}

// PathOf returns what an expression picks out of a variable, if that is all that it does.
func PathOf(e jinja.Expr) (path Path, ok bool) {
	switch e := e.(type) {
	case *jinja.Name:
		return Path{Name: e.Name}, true
	case *jinja.Attr:
		path, ok = PathOf(e.Of)
		path.Keys = append(path.Keys, e.Name)
	case *jinja.Item:
		path, ok = PathOf(e.Of)
		key, isText := Text(e.Key)
		if !isText {
			key = AnyKey
		}
		path.Keys = append(path.Keys, key)
	}
	return path, ok
}

// Text returns the value of a string literal.
func Text(e jinja.Expr) (text string, ok bool) {
	if literal, isConst := e.(*jinja.Const); isConst {
		text, ok = literal.Value.(string)
	}
	return text, ok
}

// Sole returns the expression of a template that is nothing but one {{ }}, or nil.
func (o *Outline) Sole() jinja.Expr {
	if len(o.Body) == 1 {
		if output, ok := o.Body[0].(*jinja.Output); ok {
			return output.Value
		}
	}
	return nil
}

// Loaded returns the expression that names the template which node brings in, or nil.
func Loaded(node jinja.Node) (name jinja.Expr, mayBeMissing bool) {
	switch node := node.(type) {
	case *jinja.Include:
		return node.Template, node.IgnoreMissing
	case *jinja.Import:
		return node.Template, false
	case *jinja.Extends:
		return node.Template, false
	}
	return nil, false
}
