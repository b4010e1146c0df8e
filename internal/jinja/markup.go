package jinja

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/value"
)

// Markup is text that is already safe in HTML. Plain text that is combined with it gets escaped.
type Markup string

// Text returns the string.
func (m Markup) Text() string { return string(m) }

// TypeName returns "Markup".
func (Markup) TypeName() string { return "Markup" }

// Repr spells the constructor call.
func (m Markup) Repr() string { return "Markup(" + value.Repr(string(m)) + ")" }

func isMarkup(v value.Value) bool {
	_, ok := v.(Markup)
	return ok
}

func anyMarkup(first value.Value, rest []value.Value) bool {
	return isMarkup(first) || slices.ContainsFunc(rest, isMarkup)
}

// sameKind returns s as Markup if model is.
func sameKind(model value.Value, s string) value.Value {
	if isMarkup(model) {
		return Markup(s)
	}
	return s
}

func escapeHTML(s string) string {
	for _, pair := range [...][2]string{{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"'", "&#39;"}, {`"`, "&#34;"}} {
		s = strings.ReplaceAll(s, pair[0], pair[1])
	}
	return s
}

func escapedText(v value.Value) (string, error) {
	s, err := value.ToStr(v)
	if isMarkup(v) {
		return s, err
	}
	return escapeHTML(s), err
}

func escape(v value.Value) (value.Value, error) {
	s, err := escapedText(v)
	return Markup(s), err
}

func escapeStrings(v value.Value) (value.Value, error) {
	if _, ok := value.AsString(v); ok {
		return escape(v)
	}
	return v, nil
}

func markStrings(v value.Value) (value.Value, error) {
	if s, ok := v.(string); ok {
		return Markup(s), nil
	}
	return v, nil
}

// operate is a op b, with the rules for Markup.
func operate(op string, a, b value.Value) (value.Value, error) {
	switch {
	case !isMarkup(a) && !isMarkup(b):
		return value.Binary(op, a, b)
	case op == "+":
		a, _ = escapeStrings(a)
		b, _ = escapeStrings(b)
	case op == "%" && isMarkup(a):
		b, _ = mapLeaves(b, escapeStrings)
	case op != "*":
		return value.Binary(op, a, b)
	}
	result, err := value.Binary(op, a, b)
	if err != nil {
		return nil, err
	}
	return markStrings(result)
}

// callOnMarkup calls a method of str, escaping what it inserts and marking what it returns.
func callOnMarkup(c *Call, self Markup, m textMethod) (value.Value, error) {
	first := len(c.Args)
	switch c.Name {
	case "join", "format":
		first = 0
	case "replace", "center", "ljust", "rjust":
		first = 1
	}
	for i := first; i < len(c.Args); i++ {
		c.Args[i], _ = mapLeaves(c.Args[i], escapeStrings)
	}
	result, err := m(c, string(self))
	if err != nil {
		return nil, err
	}
	return mapLeaves(result, markStrings)
}
