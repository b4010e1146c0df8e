package templar

import (
	"maps"
	"slices"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// Parse reads one string from a YAML file, and renders nothing.
func (e *Engine) Parse(t *value.Template) (*jinja.Template, error) {
	return e.compile(templateKey{source: t.Source, pos: t.Pos, syntax: jinja.Syntax{TrimBlocks: true, LiteralBackslashes: true}})
}

// ParseExpression is Parse for a bare expression, such as a condition.
func (e *Engine) ParseExpression(source string, pos diag.Pos) (*jinja.Template, error) {
	return e.compile(templateKey{source: source, pos: pos, isExpression: true})
}

// ParseFile is Parse for a template file.
func (e *Engine) ParseFile(path string, syntax jinja.Syntax) (*jinja.Template, error) {
	t, _, err := e.compileFile(path, syntax, false)
	return t, err
}

// Globals lists the functions that every template has.
func (e *Engine) Globals() []string { return slices.Collect(maps.Keys(e.text.Globals)) }

// Natives lists the built-in filters or tests.
func (e *Engine) Natives(isTest bool) []string {
	if isTest {
		return slices.Collect(maps.Keys(e.text.Tests))
	}
	return slices.Collect(maps.Keys(e.text.Filters))
}

// IsNative reports whether a filter or test is built in.
func (e *Engine) IsNative(name string, isTest bool) bool {
	if isTest {
		return e.isNativeTest(name)
	}
	return e.isNativeFilter(name)
}
