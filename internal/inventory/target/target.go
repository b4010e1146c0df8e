// Package target picks hosts by what they are, in the language of Salt's compound targets.
package target

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/diag"
)

// maxDepth bounds parentheses, and node groups that name each other.
const maxDepth = 100

// Expression is a parsed target.
type Expression struct {
	root predicate
	// Globs are the terms that have no prefix.
	Globs []string
}

// Groups resolves N@NAME: to the words of a target, or to none for a group of the inventory.
type Groups func(name string) (words []string, err error)

var (
	termPattern = regexp.MustCompile(`^(?:([GPIJ])([^@]?)|([LNSER]))@(.+)$`)
	wordPattern = regexp.MustCompile(`\S+`)
)

func isOperator(word string) bool {
	return slices.Contains([]string{"and", "or", "not", "(", ")"}, word)
}

// IsCompound reports whether text has an operator or a prefix such as I@, other than as a name that exists.
func IsCompound(text string, exists func(name string) bool) bool {
	return !strings.HasPrefix(text, "~") && slices.ContainsFunc(strings.Fields(text), func(word string) bool {
		return (isOperator(word) || termPattern.MatchString(strings.TrimLeft(word, "("))) && !exists(word)
	})
}

// HasPrefix reports whether a term starts as I@ does.
func HasPrefix(term string) bool {
	parts := termPattern.FindStringSubmatch(term)
	return parts != nil && parts[2] == ""
}

type word struct {
	text string
	// column counts from 1, in the text that the user gave.
	column int
}

type parser struct {
	source string
	words  []word
	groups Groups
	depth  int
	globs  []string
}

// Parse reads a compound target. Its error says where the mistake is.
func Parse(source string, groups Groups) (*Expression, error) {
	p := &parser{source: source, groups: groups}
	for _, span := range wordPattern.FindAllStringIndex(source, -1) {
		p.words = append(p.words, word{source[span[0]:span[1]], utf8.RuneCountInString(source[:span[0]]) + 1})
	}
	root, err := p.whole()
	return &Expression{root, p.globs}, err
}

// ParseTerm reads a target of one kind, such as 'I' for pillar, in which spaces are not special.
// The kind 0 is a glob.
func ParseTerm(kind byte, pattern, delimiter string, groups Groups) (*Expression, error) {
	p := &parser{source: pattern, groups: groups}
	root, err := p.term(kind, pattern, delimiter, word{pattern, 1})
	return &Expression{root: root}, err
}

func (p *parser) malformed(at word, format string, args ...any) *diag.Error {
	return diag.Errorf(diag.Pos{}, "the target '%s' is malformed at column %d: %s", p.source, at.column, fmt.Sprintf(format, args...)).WithToken(at.text)
}

func (p *parser) peek() word {
	if len(p.words) == 0 {
		return word{column: utf8.RuneCountInString(p.source) + 1}
	}
	return p.words[0]
}

func (p *parser) take(text string) bool {
	found := p.peek().text == text
	if found {
		p.words = p.words[1:]
	}
	return found
}

func (p *parser) whole() (predicate, error) {
	root, err := p.alternatives()
	switch next := p.peek(); {
	case err != nil || next.text == "":
		return root, err
	case next.text == ")":
		return nil, p.malformed(next, "')' closes nothing").WithHint("a parenthesis needs a space on each side")
	default:
		return nil, p.malformed(next, "'%s' follows another term", next.text).WithHint("put 'and' or 'or' between them")
	}
}

func (p *parser) alternatives() (predicate, error) {
	left, err := p.conjunction()
	for err == nil && p.take("or") {
		var right predicate
		right, err = p.conjunction()
		left = either(left, right)
	}
	return left, err
}

func (p *parser) conjunction() (predicate, error) {
	left, err := p.operand()
	for err == nil && (p.take("and") || p.peek().text == "not") {
		var right predicate
		right, err = p.operand()
		left = not(either(not(left), not(right)))
	}
	return left, err
}

func (p *parser) operand() (predicate, error) {
	first := p.peek()
	if p.depth++; p.depth > maxDepth {
		return nil, p.malformed(first, "it is nested more than %d deep", maxDepth).WithHint("check whether a node group names itself")
	}
	defer func() { p.depth-- }()
	switch {
	case p.take("not"):
		if next := p.peek(); next.text == "not" {
			return nil, p.malformed(next, "'not' follows 'not'")
		}
		inner, err := p.operand()
		return not(inner), err
	case p.take("("):
		inner, err := p.alternatives()
		if err == nil && !p.take(")") {
			err = p.malformed(p.peek(), "the '(' at column %d is not closed here", first.column).WithHint("a parenthesis needs a space on each side")
		}
		return inner, err
	case first.text == "":
		return nil, p.malformed(first, "a term is missing at the end")
	case isOperator(first.text):
		return nil, p.malformed(first, "a term is missing before '%s'", first.text)
	}
	p.words = p.words[1:]
	parts := termPattern.FindStringSubmatch(first.text)
	switch {
	case parts != nil:
		return p.term((parts[1] + parts[3])[0], parts[4], parts[2], first)
	case strings.HasPrefix(first.text, "(") || strings.HasSuffix(first.text, ")"):
		return nil, p.malformed(first, "'%s' touches a parenthesis", first.text).WithHint("a parenthesis needs a space on each side")
	}
	p.globs = append(p.globs, first.text)
	return p.term(0, first.text, "", first)
}

func (p *parser) group(name string, at word) (predicate, error) {
	words, err := p.groups(name)
	if err != nil {
		return nil, err
	}
	if words == nil {
		return func(h Host) (Verdict, error) { return verdict(h.InGroup(name)), nil }, nil
	}
	inner := *p
	inner.words = nil
	for _, text := range words {
		inner.words = append(inner.words, word{text, at.column})
	}
	return inner.whole()
}
