// Package jmespath evaluates JMESPath queries over values, keeping the order of dicts and the size
// of integers, and with the leniencies of the Python implementation.
package jmespath

import (
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

// maxTokens bounds a query, and with it the depth of its evaluation.
const maxTokens = 10_000

// query is a compiled expression.
type query func(current value.Value) (value.Value, error)

// Search returns what the expression finds in data.
func Search(expression string, data value.Value) (value.Value, error) {
	tokens, err := scan(expression)
	if err != nil {
		return nil, err
	}
	p := parser{tokens: tokens}
	q := p.expression(0)
	if p.expect("end"); p.err != nil {
		return nil, p.err
	}
	return q(data)
}

type token struct {
	kind    string // "name", "quoted", "literal", "number", "end" or the operator itself
	literal value.Value
	column  int
}

func syntaxError(column int, format string, args ...any) error {
	return value.Errorf("ValueError", "invalid JMESPath expression at column %d: "+format, append([]any{column}, args...)...)
}

func scan(source string) (tokens []token, err error) {
	const digits, letters = "0123456789", "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	for rest := source; ; {
		rest = strings.TrimLeft(rest, " \t\r\n")
		t := token{kind: "end", column: len(source) - len(rest) + 1}
		if rest == "" {
			return append(tokens, t), nil
		}
		size := 1
		switch first := rest[:1]; {
		case len(tokens) >= maxTokens:
			return nil, syntaxError(t.column, "a query is limited to %d tokens", maxTokens)
		case strings.Contains(letters, first):
			size = len(rest) - len(strings.TrimLeft(rest, letters+digits))
			t.kind, t.literal = "name", rest[:size]
		case strings.Contains(digits+"-", first):
			size = len(rest) - len(strings.TrimLeft(rest[1:], digits))
			t.kind = "number"
			t.literal, err = strconv.ParseInt(rest[:size], 10, 48)
		case strings.Contains("`'\"", first):
			size, err = scanQuoted(rest, &t)
		case len(rest) > 1 && strings.Contains(" [] [? || && == != <= >= ", " "+rest[:2]+" "):
			t.kind, size = rest[:2], 2
		default:
			t.kind = first
		}
		if err != nil {
			return nil, syntaxError(t.column, "%v", err)
		}
		tokens, rest = append(tokens, t), rest[size:]
	}
}

func scanQuoted(s string, t *token) (size int, err error) {
	for size = 1; size < len(s) && s[size] != s[0]; size++ {
		if s[size] == '\\' {
			size++
		}
	}
	if size >= len(s) {
		return 0, value.Errorf("ValueError", "unclosed %c", s[0])
	}
	inside := strings.ReplaceAll(s[1:size], `\`+s[:1], s[:1])
	switch t.kind = "literal"; s[0] {
	case '\'':
		t.literal = inside
	case '"':
		t.kind = "quoted"
		t.literal, err = pyjson.Decode(s[:size+1])
	default:
		// The old form `word`, for `"word"`, is common in playbooks.
		if t.literal, err = pyjson.Decode(inside); err != nil {
			t.literal, err = pyjson.Decode(`"` + strings.TrimLeft(inside, " \t\r\n") + `"`)
		}
	}
	return size + 1, err
}

// How tightly operators bind. A projection takes in all that binds at least as tightly as bindStar.
const (
	bindPipe = 1 + iota
	bindOr
	bindAnd
	bindCompare
	bindFlatten
	bindStar
	bindFilter
	bindDot
	bindNot
	bindBracket
)

func bindingOf(kind string) int {
	switch kind {
	case "|":
		return bindPipe
	case "||":
		return bindOr
	case "&&":
		return bindAnd
	case "==", "!=", "<", "<=", ">", ">=":
		return bindCompare
	case "[]":
		return bindFlatten
	case "[?":
		return bindFilter
	case ".":
		return bindDot
	case "[":
		return bindBracket
	}
	return 0
}

// parser keeps its first error, and sees only the end from then on.
type parser struct {
	tokens []token
	err    error
}

func (p *parser) peek(n int) string { return p.tokens[min(n, len(p.tokens)-1)].kind }

func (p *parser) advance() token {
	t := p.tokens[0]
	p.tokens = p.tokens[min(1, len(p.tokens)-1):]
	return t
}

func (p *parser) take(kind string) bool {
	found := p.peek(0) == kind
	if found {
		p.advance()
	}
	return found
}

func (p *parser) fail(at token) query {
	if p.err == nil {
		p.err = syntaxError(at.column, "unexpected '%s'", at.kind)
	}
	p.tokens = p.tokens[len(p.tokens)-1:]
	return identity
}

func (p *parser) expect(kind string) {
	if !p.take(kind) {
		p.fail(p.tokens[0])
	}
}

func (p *parser) expression(binding int) query {
	left := p.prefix()
	for binding < bindingOf(p.peek(0)) {
		left = p.infix(left)
	}
	return left
}

func (p *parser) prefix() query {
	if kind := p.peek(0); kind == "[]" || kind == "[?" {
		return p.infix(identity)
	}
	switch t := p.advance(); t.kind {
	case "literal":
		return func(value.Value) (value.Value, error) { return t.literal, nil }
	case "name", "quoted":
		if t.kind == "name" && p.take("(") {
			return call(value.Str(t.literal), p.list(")", true))
		}
		return field(t.literal)
	case "@":
		return identity
	case "*":
		return project(valuesOf, p.projected(bindStar))
	case "&":
		reference := p.expression(0)
		return func(value.Value) (value.Value, error) { return reference, nil }
	case "!":
		return then(p.expression(bindNot), func(v value.Value) (value.Value, error) { return !isTrue(v), nil })
	case "(":
		inner := p.expression(0)
		p.expect(")")
		return inner
	case "{":
		return p.hash()
	case "[":
		if next := p.peek(0); next == "number" || next == ":" || next == "*" && p.peek(1) == "]" {
			return p.bracket()
		}
		return selectList(p.list("]", false))
	default:
		return p.fail(t)
	}
}

func (p *parser) infix(left query) query {
	switch t := p.advance(); t.kind {
	case ".":
		if p.take("*") {
			return then(left, project(valuesOf, p.projected(bindDot)))
		}
		return then(left, p.afterDot(bindDot))
	case "|":
		return then(left, p.expression(bindPipe))
	case "||", "&&":
		return shortCircuit(left, p.expression(bindingOf(t.kind)), t.kind == "||")
	case "[":
		return then(left, p.bracket())
	case "[]":
		return then(left, project(flattened, p.projected(bindFlatten)))
	case "[?":
		condition := p.expression(0)
		p.expect("]")
		return then(left, filter(condition, p.projected(bindFilter)))
	default:
		return comparison(t.kind, left, p.expression(bindCompare))
	}
}

// projected reads what a projection applies to each item.
func (p *parser) projected(binding int) query {
	switch {
	case p.take("."):
		return p.afterDot(binding)
	case bindingOf(p.peek(0)) >= bindStar:
		return p.expression(binding)
	}
	return identity
}

func (p *parser) afterDot(binding int) query {
	switch next := p.peek(0); {
	case next == "name" || next == "quoted" || next == "*":
		return p.expression(binding)
	case p.take("["):
		return selectList(p.list("]", false))
	case p.take("{"):
		return p.hash()
	}
	return p.fail(p.tokens[0])
}

// bracket reads an index, a slice or a star, after the opening bracket.
func (p *parser) bracket() query {
	if p.take("*") {
		p.expect("]")
		return project(itemsOf, p.projected(bindStar))
	}
	var bounds [3]value.Value
	colons := 0
	for ; ; colons++ {
		if p.peek(0) == "number" {
			bounds[colons] = p.advance().literal
		}
		if colons == 2 || !p.take(":") {
			break
		}
	}
	if p.expect("]"); colons > 0 {
		return then(slice(bounds), project(itemsOf, p.projected(bindStar)))
	}
	i, ok := value.AsInt(bounds[0])
	if !ok {
		return p.fail(p.tokens[0])
	}
	return index(int(i))
}

func (p *parser) list(closer string, mayBeEmpty bool) (items []query) {
	if mayBeEmpty && p.take(closer) {
		return nil
	}
	for more := true; more; more = p.take(",") {
		items = append(items, p.expression(0))
	}
	p.expect(closer)
	return items
}

func (p *parser) hash() query {
	var keys []value.Value
	var items []query
	for more := true; more; more = p.take(",") {
		t := p.advance()
		if t.kind != "name" && t.kind != "quoted" {
			return p.fail(t)
		}
		p.expect(":")
		keys, items = append(keys, t.literal), append(items, p.expression(0))
	}
	p.expect("}")
	return selectHash(keys, items)
}
