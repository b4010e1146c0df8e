package jinja

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/value"
)

// openTag is a statement whose body is being read, and the tags that may end it.
type openTag struct {
	tag  token
	ends []string
}

// body reads statements up to the name of a tag that ends open, or to the end if open is nil.
func (p *parser) body(open *openTag) []Stmt {
	var body []Stmt
	for {
		p.operations = 0
		switch t := p.advance(); t.kind {
		case tokenData:
			body = append(body, &Data{t.at, t.text})
		case tokenVariableBegin:
			body = append(body, &Output{t.at, p.tuple(p.expression)})
			p.expectKind(tokenVariableEnd)
		case tokenBlockBegin:
			if open != nil && p.peek().is(open.ends...) {
				return body
			}
			body = append(body, p.statement(open)...)
			p.expectKind(tokenBlockEnd)
		default:
			if open != nil {
				err := p.errorAt(open.tag, "Unexpected end of template.%s", open.expectation())
				panic(parseFailure{err.WithHint("add an '%s' tag", open.ends[len(open.ends)-1])})
			}
			return body
		}
	}
}

func (o *openTag) expectation() string {
	if o == nil {
		return ""
	}
	return " Jinja was looking for the following tags: '" + strings.Join(o.ends, "' or '") +
		"'. The innermost block that needs to be closed is '" + o.tag.text + "'."
}

// until finishes the current tag, and reads a body and the name of the tag that ends it.
func (p *parser) until(tag token, ends ...string) ([]Stmt, token) {
	p.enter()
	defer p.leave()
	p.take(":")
	p.expectKind(tokenBlockEnd)
	body := p.body(&openTag{tag, ends})
	return body, p.advance()
}

// scoped is until for a body with a scope of its own.
func (p *parser) scoped(tag token, inLoop bool, ends ...string) ([]Stmt, token) {
	outer := *p
	p.conditional, p.inLoop, p.nested = false, inLoop, true
	body, end := p.until(tag, ends...)
	p.conditional, p.inLoop, p.nested = outer.conditional, outer.inLoop, outer.nested
	return body, end
}

func (p *parser) statement(open *openTag) []Stmt {
	if p.peek().kind != tokenName {
		p.fail(p.peek(), "tag name expected")
	}
	tag := p.advance()
	if stmts, ok := p.dataStatement(tag); ok {
		return stmts
	}
	var stmt Stmt
	switch tag.text {
	case "if":
		stmt = p.ifStatement(tag)
	case "for":
		stmt = p.forStatement(tag)
	case "set":
		stmt, p.assigns = p.setStatement(tag), true
	case "do":
		stmt = &Do{tag.at, p.tuple(p.expression)}
	case "break", "continue":
		if !p.inLoop {
			p.fail(tag, "'%s' outside loop", tag.text)
		}
		stmt = &Jump{tag.at, tag.text == "break"}
	case "filter":
		node := &Capture{At: tag.at, Filter: p.filterChain(p.filter(nil))}
		node.Body, _ = p.scoped(tag, p.inLoop, "endfilter")
		stmt = node
	case "with":
		stmt = p.withStatement(tag)
	case "autoescape":
		node := &Autoescape{At: tag.at, Enabled: p.expression()}
		node.Body, _ = p.scoped(tag, p.inLoop, "endautoescape")
		stmt = node
	case "macro":
		node := &Macro{At: tag.at, Name: p.variableName(), Params: p.signature()}
		stmt = p.macroBody(node, tag, "endmacro")
	case "call":
		stmt = p.callStatement(tag)
	case "block":
		stmt = p.blockStatement(tag)
	case "extends", "include", "import", "from":
		p.template.mutates = true // what the other template does is not known yet
		stmt = p.loadStatement(tag)
	case "print":
		return p.printStatement()
	default:
		known := strings.Fields("if elif else for set do break continue filter with autoescape macro call block " +
			"extends include import from print raw")
		if open != nil {
			known = append(known, open.ends...)
		}
		err := p.errorAt(tag, "Encountered unknown tag '%s'.%s", tag.text, open.expectation())
		panic(parseFailure{err.Suggesting(tag.text, known)})
	}
	return []Stmt{stmt}
}

func (p *parser) printStatement() (outputs []Stmt) {
	for p.peek().kind != tokenBlockEnd {
		if outputs != nil {
			p.expect(",")
		}
		outputs = append(outputs, &Output{p.peek().at, p.expression()})
	}
	return outputs
}

func (p *parser) ifStatement(tag token) Stmt {
	defer func(outer bool) { p.conditional = outer }(p.conditional)
	p.conditional = true
	first := &If{At: tag.at}
	for node := first; ; {
		node.Test = p.tuple(p.or)
		var end token
		node.Body, end = p.until(tag, "elif", "else", "endif")
		if end.is("else") {
			node.Else, _ = p.until(tag, "endif")
		}
		if !end.is("elif") {
			return first
		}
		next := &If{At: end.at}
		node.Else, node = []Stmt{next}, next
	}
}

func (p *parser) forStatement(tag token) Stmt {
	node := &For{At: tag.at, Target: p.target(p.primary, "in")}
	if mentions([]Node{node.Target}, "loop") {
		p.fail(tag, "Can't assign to special loop variable in for-loop target")
	}
	p.expect("in")
	node.Over = p.tuple(p.or, "recursive")
	if p.take("if") {
		node.Test = p.expression()
	}
	node.Recursive = p.take("recursive")
	var end token
	if node.Body, end = p.scoped(tag, true, "else", "endfor"); end.is("else") {
		node.Else, _ = p.scoped(tag, p.inLoop && !node.Recursive, "endfor")
	}
	node.usesLoop = node.Recursive || mentions(node.Body, "loop")
	return node
}

// mentions reports whether the variable's name appears in nodes.
func mentions(nodes []Node, name string) (found bool) {
	for _, node := range nodes {
		Walk(node, func(n Node) bool {
			switch n := n.(type) {
			case *Name:
				found = found || n.Name == name
			case *Block:
				found = found || n.Scoped && name == "loop"
				return false
			}
			return !found
		})
	}
	return found
}

func (p *parser) target(item func() Expr, endWords ...string) Expr {
	start := p.peek()
	target := p.tuple(item, endWords...)
	Walk(target, func(n Node) bool {
		switch n := n.(type) {
		case *Name, *Attr:
			return false
		case *Sequence:
			if n.IsTuple {
				return true
			}
		}
		p.fail(start, "can't assign to '%s'", start.text)
		return false
	})
	return target
}

func (p *parser) variableName() string {
	t := p.expectKind(tokenName)
	if t.is("true", "True", "false", "False", "none", "None") {
		p.fail(t, "can't assign to 'name'")
	}
	return t.text
}

func (p *parser) setStatement(tag token) Stmt {
	target := p.target(func() Expr {
		target := p.primary()
		if _, isName := target.(*Name); isName && p.take(".") {
			return &Attr{target.Offset(), target, p.expectKind(tokenName).text}
		}
		return target
	})
	if p.take("=") {
		return &Set{tag.at, target, p.tuple(p.expression)}
	}
	node := &Capture{At: tag.at, Target: target, Filter: p.filterChain(nil)}
	node.Body, _ = p.scoped(tag, p.inLoop, "endset")
	return node
}

func (p *parser) filterChain(expr Expr) Expr {
	for p.peek().is("|") {
		p.operator()
		expr = p.filter(expr)
	}
	return expr
}

func (p *parser) withStatement(tag token) Stmt {
	node := &With{At: tag.at}
	for p.peek().kind != tokenBlockEnd {
		if node.Targets != nil {
			p.expect(",")
		}
		node.Targets = append(node.Targets, p.target(p.primary))
		p.expect("=")
		node.Values = append(node.Values, p.expression())
	}
	node.Body, _ = p.scoped(tag, p.inLoop, "endwith")
	return node
}

func (p *parser) signature() (params []Keyword) {
	p.expect("(")
	for !p.take(")") {
		if params != nil {
			p.expect(",")
		}
		t := p.peek()
		param := Keyword{Name: p.variableName()}
		if p.take("=") {
			param.Value = p.expression()
		} else if params != nil && params[len(params)-1].Value != nil {
			p.fail(t, "non-default argument follows default argument")
		}
		if hasKeyword(params, param.Name) {
			p.fail(t, "duplicate argument '%s' in macro definition", param.Name)
		}
		params = append(params, param)
	}
	return params
}

func (p *parser) macroBody(node *Macro, tag token, end string) *Macro {
	node.Body, _ = p.scoped(tag, false, end)
	uses := func(name string) bool { return !hasKeyword(node.Params, name) && mentions(node.Body, name) }
	node.usesCaller, node.usesVarargs, node.usesKwargs = uses("caller"), uses("varargs"), uses("kwargs")
	return node
}

func (p *parser) callStatement(tag token) Stmt {
	caller := &Macro{At: tag.at, Name: "caller"}
	if p.peek().is("(") {
		caller.Params = p.signature()
	}
	call, ok := p.expression().(*Invoke)
	if !ok {
		p.fail(tag, "expected call")
	}
	return &CallBlock{tag.at, call, p.macroBody(caller, tag, "endcall")}
}

func (p *parser) blockStatement(tag token) Stmt {
	name := p.expectKind(tokenName)
	node := &Block{At: name.at, Name: name.text, Scoped: p.take("scoped"), Required: p.take("required")}
	if p.peek().is("-") {
		p.fail(name, "Block names in Jinja have to be valid Python identifiers and may not contain hyphens, "+
			"use an underscore instead.")
	}
	if slices.ContainsFunc(p.template.blocks, func(b *Block) bool { return b.Name == node.Name }) {
		p.fail(name, "block '%s' defined twice", node.Name)
	}
	p.template.blocks = append(p.template.blocks, node)
	node.Body, _ = p.scoped(tag, false, "endblock")
	p.take(node.Name)
	if node.Required && slices.ContainsFunc(node.Body, func(s Stmt) bool {
		data, ok := s.(*Data)
		return !ok || strings.TrimFunc(value.Str(data.Text), value.IsSpace) != ""
	}) {
		p.fail(name, "Required blocks can only contain comments or whitespace")
	}
	return node
}

// loadStatement reads any of the statements that name another template.
func (p *parser) loadStatement(tag token) Stmt {
	template := p.expression()
	switch tag.text {
	case "extends":
		if p.nested {
			p.fail(tag, "cannot use extend from a non top-level scope")
		}
		return &Extends{tag.at, template}
	case "include":
		node := &Include{At: tag.at, Template: template}
		if node.IgnoreMissing = p.take("ignore"); node.IgnoreMissing {
			p.expect("missing")
		}
		node.WithContext = p.contextClause(true)
		return node
	case "import":
		p.expect("as")
		return &Import{At: tag.at, Template: template, As: p.variableName(), WithContext: p.contextClause(false)}
	}
	p.expect("import")
	node := &Import{At: tag.at, Template: template}
	for more := true; more && !p.atContextClause(); more = p.take(",") {
		t := p.peek()
		name := p.variableName()
		if strings.HasPrefix(name, "_") {
			p.fail(t, "names starting with an underline can not be imported")
		}
		alias := name
		if p.take("as") {
			alias = p.variableName()
		}
		node.Names, node.Aliases = append(node.Names, name), append(node.Aliases, alias)
	}
	node.WithContext = p.contextClause(false)
	return node
}

func (p *parser) atContextClause() bool {
	return p.peek().is("with", "without") && p.ahead(1).is("context")
}

func (p *parser) contextClause(otherwise bool) bool {
	if !p.atContextClause() {
		return otherwise
	}
	with := p.advance().is("with")
	p.advance()
	return with
}
