package templar

import (
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/failure"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// Untrustworthy is the mistake of evaluating text that the modern rules do not trust.
func Untrustworthy(pos diag.Pos) error {
	return failure.Explain("", diag.Errorf(pos, "Encountered untrusted template or expression.").
		WithHint("an expression must stand whole in your own files: it cannot be put together, or come from a host, a lookup or !unsafe"))
}

// PassesThrough reports whether a template that gave text has only picked it out of a variable.
// The modern rules evaluate no text that a template has made.
func (s *Scope) PassesThrough(t *value.Template, text string) bool {
	compiled, err := s.engine.Parse(t)
	if err != nil || len(compiled.Body) != 1 {
		return false
	}
	output, isOutput := compiled.Body[0].(*jinja.Output)
	if !isOutput {
		return false
	}
	isLiteral := false
	jinja.Walk(output, func(node jinja.Node) bool {
		literal, isConst := node.(*jinja.Const)
		isLiteral = isLiteral || (isConst && literal.Value == text)
		return true
	})
	return picks(output.Value) && !isLiteral
}

// picks reports whether an expression may give one of its operands unchanged.
func picks(expression jinja.Expr) bool {
	switch e := expression.(type) {
	case *jinja.Name, *jinja.Attr, *jinja.Item, *jinja.Conditional:
		return true
	case *jinja.Binary:
		return e.Op == "or" || e.Op == "and"
	case *jinja.Invoke:
		method, isMethod := e.Callee.(*jinja.Attr)
		return isMethod && method.Name == "get"
	case *jinja.Apply:
		return slices.Contains([]string{"default", "d", "ternary", "mandatory", "first", "last", "extract", "random"}, e.Name)
	}
	return false
}
