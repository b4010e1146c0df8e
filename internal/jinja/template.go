// Package jinja parses and renders the Jinja2 3.1 language, with its do and loopcontrols extensions.
//
// It knows no dialect: each sets up its own Env. Templates and Envs are read-only once set up,
// and may be used from many goroutines.
package jinja

import (
	"cmp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// SyntaxError is the Kind of the *value.Error that a malformed template gives.
const SyntaxError = "TemplateSyntaxError"

// Syntax holds the options that decide how source is read. Empty strings mean Jinja2's defaults.
type Syntax struct {
	BlockStart, BlockEnd, VariableStart, VariableEnd, CommentStart, CommentEnd string
	LineStatementPrefix, LineCommentPrefix, NewlineSequence                    string
	TrimBlocks, LstripBlocks, KeepTrailingNewline                              bool
	// LiteralBackslashes turns off escapes in the string literals inside {{ }}, but not {% %}.
	LiteralBackslashes bool
	// LeadingZeros reads 0600 as 600, as Jinja2 did before 3.0.
	LeadingZeros bool
	// DataTags adds load_F and import_F for the formats yaml, json and text, and profile.
	// The Env must have a filter load_F for each.
	DataTags bool
}

// Set changes the option that Jinja2 calls name, and reports whether there is one.
func (s *Syntax) Set(name string, setting value.Value) bool {
	texts := map[string]*string{
		"block_start_string": &s.BlockStart, "block_end_string": &s.BlockEnd,
		"variable_start_string": &s.VariableStart, "variable_end_string": &s.VariableEnd,
		"comment_start_string": &s.CommentStart, "comment_end_string": &s.CommentEnd,
		"line_statement_prefix": &s.LineStatementPrefix, "line_comment_prefix": &s.LineCommentPrefix,
		"newline_sequence": &s.NewlineSequence,
	}
	switches := map[string]*bool{
		"trim_blocks": &s.TrimBlocks, "lstrip_blocks": &s.LstripBlocks, "keep_trailing_newline": &s.KeepTrailingNewline,
	}
	switch {
	case texts[name] != nil:
		*texts[name], _ = value.AsString(setting)
	case switches[name] != nil:
		*switches[name] = value.Truthy(setting)
	default:
		return false
	}
	return true
}

func (s Syntax) withDefaults() Syntax {
	s.BlockStart, s.BlockEnd = cmp.Or(s.BlockStart, "{%"), cmp.Or(s.BlockEnd, "%}")
	s.VariableStart, s.VariableEnd = cmp.Or(s.VariableStart, "{{"), cmp.Or(s.VariableEnd, "}}")
	s.CommentStart, s.CommentEnd = cmp.Or(s.CommentStart, "{#"), cmp.Or(s.CommentEnd, "#}")
	s.NewlineSequence = cmp.Or(s.NewlineSequence, "\n")
	return s
}

// Template is parsed source.
type Template struct {
	Body []Stmt

	source  string
	at      diag.Pos
	blocks  []*Block
	plugins []pluginUse
	// mutates is set if this template, or one that it loads, might change a list, dict or set.
	mutates bool
	members struct {
		once   sync.Once
		byName Members
	}
}

// pluginUse is one use of a filter or test.
type pluginUse struct {
	node *Apply
	// conditional uses may name something unknown as long as they are not reached.
	conditional bool
}

// Parse reads a template whose source starts at the given place in its file.
func Parse(source string, at diag.Pos, syntax Syntax) (*Template, error) {
	syntax = syntax.withDefaults()
	t := &Template{source: normalizeNewlines(source), at: at}
	if syntax.BlockStart == syntax.VariableStart || syntax.BlockStart == syntax.CommentStart ||
		syntax.VariableStart == syntax.CommentStart {
		return nil, t.syntaxError(0, "", "block, variable and comment start strings must be different")
	}
	if n := syntax.NewlineSequence; n != "\n" && n != "\r" && n != "\r\n" {
		return nil, t.syntaxError(0, "", `newline_sequence must be one of '\n', '\r\n' or '\r'`)
	}
	if !syntax.KeepTrailingNewline {
		t.source = strings.TrimSuffix(t.source, "\n")
	}
	l := lexer{template: t, source: t.source, syntax: syntax}
	if err := l.lexTemplate(); err != nil {
		return nil, err
	}
	return parseTokens(t, l.tokens, func(p *parser) []Stmt {
		p.dataTags = syntax.DataTags
		return p.body(nil)
	})
}

// ParseExpr reads one bare expression, as a template of one output node.
func ParseExpr(source string, at diag.Pos) (*Template, error) {
	t := &Template{source: normalizeNewlines(source), at: at}
	l := lexer{template: t, source: t.source, syntax: Syntax{}.withDefaults()}
	if err := l.lexCode(tokenEOF); err != nil {
		return nil, err
	}
	return parseTokens(t, l.tokens, func(p *parser) []Stmt {
		expr := p.expression()
		if p.peek().kind != tokenEOF {
			p.fail(p.peek(), "chunk after expression")
		}
		return []Stmt{&Output{At: expr.Offset(), Value: expr}}
	})
}

func normalizeNewlines(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
}

// SoleName returns the variable's name if the template is exactly {{ name }}.
func (t *Template) SoleName() (string, bool) {
	if len(t.Body) == 1 {
		if output, ok := t.Body[0].(*Output); ok {
			if name, ok := output.Value.(*Name); ok {
				return name.Name, true
			}
		}
	}
	return "", false
}

// Pos returns where in its file a node's offset lies. Inside a string of another language the
// layout is unknown, so it returns a place at or before it, from which diag finds the token.
func (t *Template) Pos(offset At) diag.Pos {
	before := t.source[:min(int(offset), len(t.source))]
	lines := strings.Count(before, "\n")
	column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
	pos := t.at
	switch {
	case !pos.IsKnown():
	case pos.Line <= 1 && pos.Column <= 1:
		pos.Line, pos.Column = lines+1, column+1
	case lines == 0 && pos.Column > 0:
		pos.Column += column
	}
	return pos
}

func (t *Template) syntaxError(offset At, token, format string, args ...any) *diag.Error {
	cause := value.Errorf(SyntaxError, format, args...)
	return &diag.Error{Message: cause.Error(), Pos: t.Pos(offset), Token: token, Cause: cause}
}

// locate gives err a place in this template, unless it has one.
func (t *Template) locate(err error, offset At, token string) error {
	if err == nil {
		return nil
	}
	known := diag.Locate(err)
	if _, isDiag := err.(*diag.Error); isDiag && known.Pos.IsKnown() { //nolint:errorlint // the outermost error is meant
		return err
	}
	if known.Pos.IsKnown() {
		return &diag.Error{Message: err.Error(), Cause: err}
	}
	return &diag.Error{Message: err.Error(), Pos: t.Pos(offset), Token: token, Cause: err}
}
