package outline

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/jinja"
)

func (o *Outline) all(nodes []jinja.Node, certain bool) {
	for _, node := range nodes {
		o.node(node, certain)
	}
}

// inside visits a node's children.
func (o *Outline) inside(node jinja.Node, certain bool) {
	jinja.Walk(node, func(child jinja.Node) bool {
		if child != node {
			o.node(child, certain)
		}
		return child == node
	})
}

func (o *Outline) node(node jinja.Node, certain bool) {
	switch n := node.(type) {
	case nil, *jinja.Data, *jinja.Const:
	case *jinja.Name, *jinja.Attr, *jinja.Item:
		o.reference(n, Use{Certain: certain})
	case *jinja.Apply:
		o.apply(n, certain)
	case *jinja.Invoke:
		o.invoke(n, certain)
	case *jinja.Compare:
		o.compare(n, certain)
	case *jinja.Binary:
		o.node(n.Left, certain)
		o.node(n.Right, certain && n.Op != "and" && n.Op != "or")
	case *jinja.Conditional:
		o.node(n.Test, certain)
		o.all([]jinja.Node{n.Then, n.Else}, false)
	case *jinja.If:
		o.node(n.Test, certain)
		o.all(slices.Concat(n.Body, n.Else), false)
	case *jinja.For:
		o.node(n.Over, certain)
		o.bind(n.Target)
		o.Bound = append(o.Bound, "loop")
		o.all(slices.Concat([]jinja.Node{n.Test}, n.Body, n.Else), false)
	case *jinja.Include, *jinja.Extends, *jinja.Import:
		o.load(n, certain)
	case *jinja.Set, *jinja.Capture, *jinja.With, *jinja.Macro, *jinja.Block:
		o.bindAll(n)
		o.inside(n, false)
	case *jinja.Sequence, *jinja.DictLiteral: // they can hold an undefined value
		o.inside(n, false)
	default:
		o.inside(n, certain)
	}
}

func (o *Outline) load(node jinja.Node, certain bool) {
	if n, isImport := node.(*jinja.Import); isImport {
		o.Bound = append(append(append(o.Bound, n.As), n.Names...), n.Aliases...)
	}
	o.Parts = append(o.Parts, Part{node, certain})
	o.inside(node, certain)
}

func (o *Outline) bindAll(node jinja.Node) {
	switch n := node.(type) {
	case *jinja.Set:
		o.bind(n.Target)
	case *jinja.Capture:
		o.bind(n.Target)
	case *jinja.With:
		o.bind(n.Targets...)
	case *jinja.Block:
		o.Bound = append(o.Bound, "self", "super")
	case *jinja.Macro:
		o.Bound = append(o.Bound, n.Name, "caller", "varargs", "kwargs")
		for _, param := range n.Params {
			o.Bound = append(o.Bound, param.Name)
		}
	}
}

func (o *Outline) bind(targets ...jinja.Expr) {
	for _, target := range targets {
		switch target := target.(type) {
		case *jinja.Name:
			o.Bound = append(o.Bound, target.Name)
		case *jinja.Sequence:
			o.bind(target.Items...)
		}
	}
}

// reference records e as a use like the given one, and visits the keys that it computes.
func (o *Outline) reference(e jinja.Expr, use Use) {
	use.Path, _ = PathOf(e)
	for {
		switch n := e.(type) {
		case *jinja.Attr:
			e = n.Of
		case *jinja.Item:
			o.node(n.Key, use.Certain)
			e = n.Of
		case *jinja.Name:
			use.At = n.At
			o.Uses = append(o.Uses, use)
			return
		case *jinja.Apply:
			o.applyTo(n, use)
			return
		default:
			o.node(e, use.Certain)
			return
		}
	}
}

func isOneOf(name, names string) bool { return strings.Contains(names, " "+name+" ") }

func (o *Outline) apply(n *jinja.Apply, certain bool) { o.applyTo(n, Use{Certain: certain}) }

// applyTo hands a guard down to the subject, since many filters let an undefined value through.
func (o *Outline) applyTo(n *jinja.Apply, use Use) {
	o.Parts = append(o.Parts, Part{n, use.Certain})
	switch name := n.Name[strings.LastIndexByte(n.Name, '.')+1:]; {
	case n.IsTest && isOneOf(name, " defined undefined "), !n.IsTest && isOneOf(name, " default d mandatory "):
		use = Use{Tested: true}
	case n.IsTest || name == "type_debug":
		use.Certain = false
	}
	o.reference(n.Subject, use)
	o.arguments(n.Arguments)
}

// arguments are never certain: a callee may not look at them.
func (o *Outline) arguments(a jinja.Arguments) {
	o.all(a.Args, false)
	for _, keyword := range a.Keywords {
		o.node(keyword.Value, false)
	}
	o.node(a.Star, false)
	o.node(a.DoubleStar, false)
}

func (o *Outline) invoke(n *jinja.Invoke, certain bool) {
	o.Parts = append(o.Parts, Part{n, certain})
	if callee, isName := n.Callee.(*jinja.Name); isName && o.macros[callee.Name].tested != nil {
		o.macroArguments(o.macros[callee.Name], n.Arguments)
		return
	}
	o.arguments(n.Arguments)
	method, isMethod := n.Callee.(*jinja.Attr)
	if !isMethod {
		o.node(n.Callee, certain)
		return
	}
	o.node(method.Of, certain)
	if method.Name == "get" && len(n.Args) > 0 {
		o.testsKey(method.Of, n.Args[0])
	} else if path, ok := PathOf(method.Of); ok && isOneOf(method.Name, " update setdefault __setitem__ append extend insert ") {
		o.Changed = append(o.Changed, path.Name)
	}
}

func (o *Outline) compare(n *jinja.Compare, certain bool) {
	o.all(n.Operands, certain)
	if !strings.HasSuffix(n.Ops[0], "in") {
		return
	}
	container := n.Operands[1]
	if call, isCall := container.(*jinja.Invoke); isCall {
		if method, isMethod := call.Callee.(*jinja.Attr); isMethod {
			container = method.Of
		}
	}
	o.testsKey(container, n.Operands[0])
}

func (o *Outline) testsKey(container, key jinja.Expr) {
	path, isPath := PathOf(container)
	if text, isText := Text(key); isPath && isText {
		path.Keys = append(path.Keys, text)
		o.Uses = append(o.Uses, Use{Path: path, At: container.Offset(), Tested: true, OnlyLastKey: true})
	}
}
