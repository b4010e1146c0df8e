package jinja

import (
	"slices"

	"github.com/slipway-project/slipway/internal/diag"
)

const (
	// maxNesting bounds brackets and blocks inside each other.
	maxNesting = 200
	// maxOperations bounds the operators and filters in one tag, and so the depth of its tree.
	maxOperations = 50_000
)

// parser stops at its first mistake by panicking with a parseFailure, which parseTokens recovers.
type parser struct {
	template   *Template
	tokens     []token
	next       int
	depth      int
	operations int
	// conditional is set inside an if, up to the next statement that has a scope of its own.
	conditional bool
	inLoop      bool
	nested      bool // inside any statement but if
	assigns     bool // there is a set statement
	dataTags    bool
}

type parseFailure struct{ err *diag.Error }

func parseTokens(t *Template, tokens []token, parse func(*parser) []Stmt) (result *Template, err error) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case parseFailure:
			result, err = nil, failure.err
		default:
			panic(failure)
		}
	}()
	p := &parser{template: t, tokens: tokens}
	if t.Body = parse(p); p.assigns {
		markShadowed(nil, nil, t.Body)
	}
	return t, nil
}

func (p *parser) fail(at token, format string, args ...any) {
	panic(parseFailure{p.errorAt(at, format, args...)})
}

func (p *parser) errorAt(at token, format string, args ...any) *diag.Error {
	err := p.template.syntaxError(at.at, at.text, format, args...)
	switch {
	case at.kind == tokenEOF:
		err.Hint = "something before this is never closed"
	case at.kind == tokenOperator && at.text == "=":
		err.Hint = "compare with '=='"
	case p.insideDoubleBrace():
		err.Hint = "'{{ }}' does not nest: inside an expression, write the variable's bare name"
	}
	return err
}

// insideDoubleBrace reports whether the current tag has another {{ before this point.
func (p *parser) insideDoubleBrace() bool {
	for i := p.next - 1; i > 0 && p.tokens[i].kind != tokenVariableBegin && p.tokens[i].kind != tokenBlockBegin; i-- {
		if p.tokens[i].is("{") && p.tokens[i-1].is("{") {
			return true
		}
	}
	return false
}

func (t token) describe() string {
	switch t.kind {
	case tokenName, tokenOperator:
		return t.text
	case tokenNumber:
		if _, isFloat := t.literal.(float64); isFloat {
			return "float"
		}
	}
	return t.kind.describe()
}

func (k tokenKind) describe() string {
	return [...]string{
		tokenEOF: "end of template", tokenData: "template data / text",
		tokenVariableBegin: "begin of print statement", tokenVariableEnd: "end of print statement",
		tokenBlockBegin: "begin of statement block", tokenBlockEnd: "end of statement block",
		tokenName: "name", tokenString: "string", tokenNumber: "integer", tokenOperator: "operator",
	}[k]
}

func (p *parser) peek() token { return p.ahead(0) }

func (p *parser) ahead(n int) token { return p.tokens[min(p.next+n, len(p.tokens)-1)] }

func (p *parser) advance() token {
	t := p.peek()
	p.next = min(p.next+1, len(p.tokens)-1)
	return t
}

// is reports whether t is one of the given keywords or operators.
func (t token) is(words ...string) bool {
	return (t.kind == tokenName || t.kind == tokenOperator) && slices.Contains(words, t.text)
}

func (p *parser) take(word string) bool {
	found := p.peek().is(word)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(word string) {
	if !p.take(word) {
		p.failExpecting(word)
	}
}

func (p *parser) expectKind(kind tokenKind) token {
	if p.peek().kind != kind {
		p.failExpecting(kind.describe())
	}
	return p.advance()
}

func (p *parser) failExpecting(what string) {
	if p.peek().kind == tokenEOF {
		p.fail(p.peek(), "unexpected end of template, expected '%s'.", what)
	}
	p.fail(p.peek(), "expected token '%s', got '%s'", what, p.peek().describe())
}

func (p *parser) enter() {
	if p.depth++; p.depth > maxNesting {
		p.fail(p.peek(), "nesting is limited to %d levels", maxNesting)
	}
}

func (p *parser) leave() { p.depth-- }

// operator consumes the token that starts an operation.
func (p *parser) operator() token {
	if p.operations++; p.operations > maxOperations {
		p.fail(p.peek(), "an expression is limited to %d operations", maxOperations)
	}
	return p.advance()
}

func (p *parser) expression() Expr {
	p.enter()
	defer p.leave()
	firstPlugin := len(p.template.plugins)
	expr := p.or()
	for p.peek().is("if") {
		node := &Conditional{At: p.operator().at, Then: expr, Test: p.or()}
		if p.take("else") {
			node.Else = p.expression()
		}
		for i := firstPlugin; i < len(p.template.plugins); i++ {
			p.template.plugins[i].conditional = true
		}
		expr = node
	}
	return expr
}

func (p *parser) binary(operand func() Expr, ops ...string) Expr {
	left := operand()
	for p.peek().is(ops...) {
		op := p.operator()
		left = &Binary{At: op.at, Op: op.text, Left: left, Right: operand()}
	}
	return left
}

func (p *parser) or() Expr      { return p.binary(p.and, "or") }
func (p *parser) and() Expr     { return p.binary(p.not, "and") }
func (p *parser) sum() Expr     { return p.binary(p.concat, "+", "-") }
func (p *parser) product() Expr { return p.binary(p.power, "*", "/", "//", "%") }
func (p *parser) power() Expr   { return p.binary(p.filtered, "**") }

func (p *parser) not() Expr {
	if p.peek().is("not") {
		return &Unary{At: p.operator().at, Op: "not", Of: p.not()}
	}
	return p.compare()
}

func (p *parser) compare() Expr {
	first := p.sum()
	var node *Compare
	for {
		op := p.peek()
		if op.is("not") && p.ahead(1).is("in") {
			op.text = "not in"
			p.advance()
		} else if !op.is("==", "!=", "<", "<=", ">", ">=", "in") {
			break
		}
		p.advance()
		if node == nil {
			node = &Compare{At: op.at, Operands: []Expr{first}}
		}
		node.Ops, node.Operands = append(node.Ops, op.text), append(node.Operands, p.sum())
	}
	if node == nil {
		return first
	}
	return node
}

func (p *parser) concat() Expr {
	first := p.product()
	if !p.peek().is("~") {
		return first
	}
	node := &Concat{At: p.peek().at, Parts: []Expr{first}}
	for p.take("~") {
		node.Parts = append(node.Parts, p.product())
	}
	return node
}

func (p *parser) filtered() Expr {
	expr := p.unary()
	for {
		switch t := p.peek(); {
		case t.is("|"):
			p.operator()
			expr = p.filter(expr)
		case t.is("is"):
			p.operator()
			expr = p.test(expr)
		case t.is("("):
			expr = p.invoke(expr)
		default:
			return expr
		}
	}
}

func (p *parser) unary() Expr {
	if p.peek().is("-", "+") {
		op := p.operator()
		return p.postfix(&Unary{At: op.at, Op: op.text, Of: p.unary()})
	}
	return p.postfix(p.primary())
}

func (p *parser) primary() Expr {
	t := p.advance()
	switch {
	case t.is("true", "True", "false", "False"):
		return &Const{t.at, t.is("true", "True")}
	case t.is("none", "None"):
		return &Const{t.at, nil}
	case t.kind == tokenName:
		return &Name{At: t.at, Name: t.text}
	case t.kind == tokenNumber:
		return &Const{t.at, t.literal}
	case t.kind == tokenString:
		text := t.literal.(string)
		for p.peek().kind == tokenString {
			text += p.advance().literal.(string)
		}
		return &Const{t.at, text}
	case t.is("("):
		if p.take(")") {
			return &Sequence{At: t.at, IsTuple: true}
		}
		expr := p.tuple(p.expression)
		p.expect(")")
		return expr
	case t.is("["):
		node := &Sequence{At: t.at}
		p.commaSeparated("]", func() { node.Items = append(node.Items, p.expression()) })
		return node
	case t.is("{"):
		node := &DictLiteral{At: t.at}
		p.commaSeparated("}", func() {
			node.Keys = append(node.Keys, p.expression())
			p.expect(":")
			node.Values = append(node.Values, p.expression())
		})
		return node
	}
	p.fail(t, "unexpected '%s'", t.describe())
	return nil
}

// commaSeparated reads items up to and including closer. A comma may follow the last.
func (p *parser) commaSeparated(closer string, item func()) {
	for first := true; !p.take(closer); first = false {
		if !first {
			if p.expect(","); p.take(closer) {
				return
			}
		}
		item()
	}
}

// tuple reads one item, or a tuple of them if there is a comma.
func (p *parser) tuple(item func() Expr, endWords ...string) Expr {
	atEnd := func() bool {
		t := p.peek()
		return t.kind == tokenVariableEnd || t.kind == tokenBlockEnd || t.is(")") || t.is(endWords...)
	}
	if atEnd() {
		p.fail(p.peek(), "Expected an expression, got '%s'", p.peek().describe())
	}
	first := item()
	if !p.peek().is(",") {
		return first
	}
	node := &Sequence{At: first.Offset(), Items: []Expr{first}, IsTuple: true}
	for p.take(",") && !atEnd() {
		node.Items = append(node.Items, item())
	}
	return node
}

func (p *parser) postfix(expr Expr) Expr {
	for {
		switch t := p.peek(); {
		case t.is("."):
			p.operator()
			expr = p.attribute(expr)
		case t.is("["):
			expr = p.subscript(expr)
		case t.is("("):
			expr = p.invoke(expr)
		default:
			return expr
		}
	}
}

func (p *parser) attribute(of Expr) Expr {
	t := p.advance()
	if t.kind == tokenName {
		p.noteMethod(t.text)
		return &Attr{t.at, of, t.text}
	}
	if t.describe() != "integer" {
		p.fail(t, "expected name or number")
	}
	return &Item{t.at, of, &Const{t.at, t.literal}}
}

func (p *parser) noteMethod(name string) {
	p.template.mutates = p.template.mutates || isMutator(name)
}

func (p *parser) subscript(of Expr) Expr {
	open := p.operator()
	bound := func() Expr {
		if p.peek().is(":", "]", ",") {
			return nil
		}
		return p.expression()
	}
	var keys []Expr
	for !p.take("]") {
		if keys != nil {
			p.expect(",")
		}
		var key Expr
		if !p.peek().is(":") {
			key = p.expression()
		}
		if keys == nil && p.take(":") {
			node := &Slice{At: open.at, Of: of, Start: key, Stop: bound()}
			if p.take(":") {
				node.Step = bound()
			}
			p.expect("]")
			return node
		} else if key == nil {
			p.fail(p.peek(), "unexpected ':'")
		}
		keys = append(keys, key)
	}
	if len(keys) != 1 {
		return &Item{open.at, of, &Sequence{At: open.at, Items: keys, IsTuple: true}}
	}
	if key, ok := keys[0].(*Const); ok {
		name, _ := key.Value.(string)
		p.noteMethod(name)
	}
	return &Item{open.at, of, keys[0]}
}

func (p *parser) invoke(callee Expr) Expr {
	switch callee.(type) {
	case *Name, *Attr:
	default:
		p.template.mutates = true // the method's name is computed
	}
	return &Invoke{At: callee.Offset(), Callee: callee, Arguments: p.arguments()}
}

func (p *parser) arguments() (args Arguments) {
	open := p.operator()
	ensure := func(ok bool) {
		if !ok {
			p.fail(open, "invalid syntax for function call expression")
		}
	}
	p.commaSeparated(")", func() {
		ensure(args.DoubleStar == nil)
		switch t := p.peek(); {
		case p.take("**"):
			args.DoubleStar = p.expression()
		case p.take("*"):
			ensure(args.Star == nil)
			args.Star = p.expression()
		case t.kind == tokenName && p.ahead(1).is("="):
			if hasKeyword(args.Keywords, t.text) {
				p.fail(t, "keyword argument repeated: %s", t.text)
			}
			p.next += 2
			args.Keywords = append(args.Keywords, Keyword{t.text, p.expression()})
		default:
			ensure(args.Star == nil && args.Keywords == nil)
			args.Args = append(args.Args, p.expression())
		}
	})
	return args
}

func hasKeyword(keywords []Keyword, name string) bool {
	return slices.ContainsFunc(keywords, func(k Keyword) bool { return k.Name == name })
}

// plugin reads the dotted name of a filter or test, and any arguments in brackets.
func (p *parser) plugin(subject Expr, isTest bool) (node *Apply, hasBrackets bool) {
	t := p.expectKind(tokenName)
	node = &Apply{At: t.at, Subject: subject, Name: t.text, IsTest: isTest}
	for p.take(".") {
		node.Name += "." + p.expectKind(tokenName).text
	}
	p.template.plugins = append(p.template.plugins, pluginUse{node, p.conditional})
	if hasBrackets = p.peek().is("("); hasBrackets {
		node.Arguments = p.arguments()
	}
	return node, hasBrackets
}

func (p *parser) filter(subject Expr) Expr {
	node, _ := p.plugin(subject, false)
	p.template.mutates = p.template.mutates || node.Name == "attr"
	if node.Name == "map" && len(node.Args) > 0 {
		if mapped, ok := node.Args[0].(*Const); ok {
			name, _ := mapped.Value.(string)
			p.template.plugins = append(p.template.plugins, pluginUse{&Apply{At: mapped.At, Name: name}, true})
		}
	}
	return node
}

func (p *parser) test(subject Expr) Expr {
	negated := p.take("not")
	node, hasBrackets := p.plugin(subject, true)
	t := p.peek()
	startsArgument := t.kind == tokenName || t.kind == tokenString || t.kind == tokenNumber || t.is("[", "{")
	if !hasBrackets && startsArgument && !t.is("else", "or", "and") {
		if t.is("is") {
			p.fail(t, "You cannot chain multiple tests with is")
		}
		node.Args = []Expr{p.postfix(p.primary())}
	}
	if negated {
		return &Unary{At: node.At, Op: "not", Of: node}
	}
	return node
}
