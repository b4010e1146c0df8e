package render

import (
	"context"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/salt"
)

// CheckCalls refuses a file's template that is sure to call a function which cannot be run. It runs
// nothing, and leaves any other mistake for the rendering to report.
func (r *Renderer) CheckCalls(minion salt.Minion, path string) (refusal error) {
	source, err := r.Read(path)
	syntax, badOptions := syntaxOf(minion.Options(), false)
	if err != nil || badOptions != nil {
		return nil
	}
	template, err := r.compile(path, source, syntax)
	if err != nil {
		return nil
	}
	// Every state run has asked for the grains by now, so this waits for no host.
	if err := r.checkGrains(context.Background(), minion, path, source); err != nil {
		return err
	}
	var visit func(jinja.Node) bool
	visit = func(node jinja.Node) bool {
		if call, isCall := node.(*jinja.Invoke); isCall && refusal == nil {
			if name := FunctionName(call.Callee); name != "" {
				refusal = diag.At(template.Pos(call.Offset()), minion.Knows(name))
			}
		}
		first, branches := decidingPart(node)
		if branches {
			jinja.Walk(first, visit)
		}
		return !branches
	}
	for _, statement := range template.Body {
		jinja.Walk(statement, visit)
	}
	return refusal
}

// decidingPart reports whether some of node may never be evaluated, and returns the part that always is.
func decidingPart(node jinja.Node) (always jinja.Node, branches bool) {
	switch node := node.(type) {
	case *jinja.If:
		return node.Test, true
	case *jinja.Conditional:
		return node.Test, true
	case *jinja.For:
		return node.Over, true
	case *jinja.Binary:
		return node.Left, node.Op == "and" || node.Op == "or"
	case *jinja.Macro, *jinja.Block:
		return nil, true
	}
	return nil, false
}

// FunctionName returns the name in salt['a.b'] or salt.a.b, or "".
func FunctionName(callee jinja.Expr) string {
	isSalt := func(e jinja.Expr) bool {
		name, isName := e.(*jinja.Name)
		return isName && name.Name == "salt"
	}
	switch callee := callee.(type) {
	case *jinja.Item:
		if key, isConst := callee.Key.(*jinja.Const); isConst && isSalt(callee.Of) {
			name, _ := key.Value.(string)
			return name
		}
	case *jinja.Attr:
		if module, isAttr := callee.Of.(*jinja.Attr); isAttr && isSalt(module.Of) {
			return module.Name + "." + callee.Name
		}
	}
	return ""
}
