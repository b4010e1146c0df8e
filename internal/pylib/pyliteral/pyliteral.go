// Package pyliteral reads Python literals, as ast.literal_eval does. It runs nothing.
package pyliteral

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/value"
)

// maxDepth is Python's own limit on nested brackets.
const maxDepth = 200

var (
	intPattern       = regexp.MustCompile(`^(0[xX](_?[0-9a-fA-F])+|0[oO](_?[0-7])+|0[bB](_?[01])+|0(_?0)*|[1-9](_?\d)*)$`)
	imaginaryPattern = regexp.MustCompile(`^\d+(\.\d+)?j$`)
	floatPattern     = regexp.MustCompile(`^(((\d(_?\d)*)?\.\d(_?\d)*|\d(_?\d)*\.)([eE][-+]?\d(_?\d)*)?|\d(_?\d)*[eE][-+]?\d(_?\d)*)$`)
)

// Eval returns the value that text spells, or false if it is not a literal.
func Eval(text string) (value.Value, bool) { return eval(text, false) }

// EvalWithText is Eval, but takes an ellipsis or an imaginary number, which no value can hold, as its own text.
func EvalWithText(text string) (value.Value, bool) { return eval(text, true) }

func eval(text string, keepsText bool) (value.Value, bool) {
	p := parser{rest: strings.TrimLeft(text, " \t\n"), keepsText: keepsText}
	items, sawComma := p.sequence("")
	if p.failed || len(items) == 0 {
		return nil, false
	}
	if sawComma {
		return value.Tuple(items), true
	}
	return items[0], true
}

type parser struct {
	rest              string
	depth             int
	failed, keepsText bool
}

func (p *parser) fail() value.Value {
	p.failed, p.rest = true, ""
	return nil
}

// skip passes white space and comments. Outside brackets, only blank lines may follow a line end.
func (p *parser) skip() {
	for lineEnded := false; p.rest != ""; {
		switch c := p.rest[0]; {
		case c == '#':
			p.rest = p.rest[strings.IndexByte(p.rest+"\n", '\n'):]
		case strings.HasPrefix(p.rest, "\\\n"):
			p.rest = p.rest[2:]
		case strings.IndexByte(" \t\f\r\n", c) >= 0:
			lineEnded, p.rest = lineEnded || c == '\n', p.rest[1:]
		case lineEnded && p.depth == 0:
			p.fail()
		default:
			return
		}
	}
}

// accept passes token. The empty token is the end of the text.
func (p *parser) accept(token string) (found bool) {
	p.skip()
	if token == "" {
		return p.rest == ""
	}
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

func (p *parser) sequence(closing string) (items []value.Value, sawComma bool) {
	for !p.failed && !p.accept(closing) {
		items = append(items, p.value())
		if p.accept(closing) {
			break
		}
		if sawComma = true; !p.accept(",") {
			p.fail()
		}
	}
	return items, sawComma
}

func (p *parser) value() value.Value {
	p.skip()
	if p.rest == "" || p.depth > maxDepth {
		return p.fail()
	}
	if c := p.rest[0]; c == '[' || c == '(' || c == '{' {
		p.rest = p.rest[1:]
		p.depth++
		defer func() { p.depth-- }()
		return p.container(c)
	}
	if _, ok := p.stringPrefix(); ok {
		return p.strings()
	}
	switch {
	case p.accept("None"):
		return nil
	case p.accept("True"):
		return true
	case p.accept("False"):
		return false
	case p.accept("set()"):
		return &value.Set{}
	}
	return p.number()
}

func (p *parser) container(open byte) value.Value {
	switch open {
	case '[':
		items, _ := p.sequence("]")
		return value.NewList(items...)
	case '(':
		items, sawComma := p.sequence(")")
		if len(items) == 1 && !sawComma {
			return items[0]
		}
		return value.Tuple(items)
	}
	return p.braces()
}

// braces reads a dict, or a set.
func (p *parser) braces() value.Value {
	dict, isSet := &value.Dict{}, false
	for !p.failed && !p.accept("}") {
		key := p.value()
		hasValue := p.accept(":")
		if value.Hashable(key) != nil || (dict.Len() > 0 && hasValue == isSet) {
			return p.fail()
		}
		if isSet = !hasValue; isSet {
			dict.Set(key, nil)
		} else {
			dict.Set(key, p.value())
		}
		if !p.accept(",") && !strings.HasPrefix(p.rest, "}") {
			return p.fail()
		}
	}
	if isSet {
		set, _ := value.NewSet(dict.Keys()) // each is known to be hashable
		return set
	}
	return dict
}

func (p *parser) number() value.Value {
	sign := ""
	if p.accept("-") {
		sign = "-"
	} else {
		p.accept("+")
	}
	p.skip()
	end := strings.IndexAny(p.rest+" ", " \t\r\n,:)]}#")
	digits := p.rest[:end]
	p.rest = p.rest[end:]
	plain := sign + strings.ReplaceAll(digits, "_", "")
	switch {
	case intPattern.MatchString(digits) && value.CheckIntDigits(plain) == nil:
		n, _ := new(big.Int).SetString(plain, 0)
		return value.Int(n)
	case floatPattern.MatchString(digits):
		f, _ := strconv.ParseFloat(plain, 64) // out of range gives an infinity, as in Python
		return f
	case p.keepsText && (digits == "..." || imaginaryPattern.MatchString(digits)):
		return sign + digits
	}
	return p.fail()
}

func (p *parser) stringPrefix() (prefix string, ok bool) {
	quote := strings.IndexAny(p.rest[:min(3, len(p.rest))], `'"`)
	if quote < 0 {
		return "", false
	}
	switch prefix = strings.ToLower(p.rest[:quote]); prefix {
	case "", "u", "r", "b", "br", "rb":
		return prefix, true
	}
	return "", false
}

// strings reads neighbouring string literals as one.
func (p *parser) strings() value.Value {
	var out strings.Builder
	first, _ := p.stringPrefix()
	isBytes := strings.Contains(first, "b")
	for prefix, ok := first, true; ok; prefix, ok = p.stringPrefix() {
		if strings.Contains(prefix, "b") != isBytes {
			return p.fail()
		}
		p.rest = p.rest[len(prefix):]
		p.quoted(&out, strings.Contains(prefix, "r"), isBytes)
		p.skip()
	}
	if isBytes {
		return value.Bytes(out.String())
	}
	return out.String()
}

func (p *parser) quoted(out *strings.Builder, raw, isBytes bool) {
	quote := p.rest[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(p.rest, triple) {
		quote = triple
	}
	for p.rest = p.rest[len(quote):]; !strings.HasPrefix(p.rest, quote); {
		switch {
		case len(p.rest) < 2, len(quote) == 1 && (p.rest[0] == '\n' || p.rest[0] == '\r'):
			p.fail()
			return
		case p.rest[0] != '\\':
			out.WriteByte(p.rest[0])
			p.rest = p.rest[1:]
		case raw:
			out.WriteString(p.rest[:2])
			p.rest = p.rest[2:]
		default:
			p.escape(out, isBytes)
		}
	}
	p.rest = p.rest[len(quote):]
}

func (p *parser) escape(out *strings.Builder, isBytes bool) {
	var r rune
	switch c := p.rest[1]; {
	case c == '\n':
		p.rest = p.rest[2:]
		return
	case c == '\'' || c == '"':
		r, p.rest = rune(c), p.rest[2:]
	case c >= '0' && c <= '7':
		p.rest = p.rest[1:]
		for i := 0; i < 3 && p.rest != "" && p.rest[0] >= '0' && p.rest[0] <= '7'; i++ {
			r, p.rest = r*8+rune(p.rest[0]-'0'), p.rest[1:]
		}
	case strings.IndexByte(`abfnrtvx\`, c) >= 0, !isBytes && (c == 'u' || c == 'U'):
		var err error
		if r, _, p.rest, err = strconv.UnquoteChar(p.rest, 0); err != nil {
			p.fail()
		}
	default:
		r, p.rest = '\\', p.rest[1:]
	}
	if isBytes || r < utf8.RuneSelf {
		out.WriteByte(byte(r))
	} else {
		out.WriteRune(r)
	}
}
