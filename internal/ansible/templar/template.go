package templar

import (
	"fmt"
	"math"
	"math/big"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pyliteral"
	"github.com/slipway-project/slipway/internal/value"
)

// TemplateOptions vary how one string is rendered.
type TemplateOptions struct {
	// KeepText leaves as text a result that looks like a list, a dict or a boolean.
	KeepText bool
}

// Template renders one string from a YAML file. Its result need not be a string.
func (s *Scope) Template(t *value.Template, options TemplateOptions) (value.Value, error) {
	result, _, err := s.templateInPieces(t, options)
	return result, err
}

func (s *Scope) templateInPieces(t *value.Template, options TemplateOptions) (value.Value, []value.Value, error) {
	compiled, err := s.engine.compile(templateKey{
		source: t.Source, pos: t.Pos, syntax: jinja.Syntax{TrimBlocks: true, LiteralBackslashes: true},
	})
	if err != nil {
		return nil, nil, diag.At(t.Pos, err)
	}
	if name, ok := compiled.SoleName(); ok && !s.engine.Modern && strings.HasSuffix(strings.TrimSuffix(t.Source, "\n"), "}}") {
		// Only a variable that is itself a number, a boolean or None keeps its type.
		if raw, found, _ := s.vars.Raw(name); found && (Unwrap(raw) == nil || value.IsNumber(Unwrap(raw))) {
			return Unwrap(raw), nil, nil
		}
	}
	pieces, err := s.pieces(compiled, t.Source)
	if err != nil {
		return nil, nil, diag.At(t.Pos, err)
	}
	var result value.Value
	switch {
	case s.engine.Modern:
		result = joinModern(pieces)
	case s.engine.Native:
		result = joinNative(pieces)
	default:
		result = joinClassic(pieces, options.KeepText)
	}
	if text, ok := value.AsString(result); ok {
		if restored := restoreNewlines(text, t.Source, "\n"); restored != text {
			result = restored
		}
	}
	return result, pieces, nil
}

func (s *Scope) pieces(t *jinja.Template, source string) (pieces []value.Value, err error) {
	err = s.nested(source, func() error {
		pieces, err = s.engine.values.RenderPieces(t, s, s.loadFromBaseDir)
		return err
	})
	return pieces, err
}

func (s *Scope) nested(source string, render func() error) error {
	if s.depth >= maxNesting {
		return fmt.Errorf("recursive loop detected in template string: %s", source)
	}
	outer := s.source
	s.depth, s.source = s.depth+1, source
	err := render()
	s.depth, s.source = s.depth-1, outer
	return err
}

// restoreNewlines gives text as many trailing newlines as its source has, since Jinja drops one.
func restoreNewlines(text, source, newline string) string {
	count := func(s string) int { return len(s) - len(strings.TrimRight(s, "\n")) }
	return text + strings.Repeat(newline, max(0, count(source)-count(text)))
}

// concatenate joins pieces as text, in which None is nothing.
func concatenate(pieces []value.Value) string {
	if len(pieces) == 1 && pieces[0] != nil {
		return value.Str(pieces[0])
	}
	var out strings.Builder
	for _, piece := range pieces {
		if piece != nil {
			out.WriteString(value.Str(piece))
		}
	}
	return out.String()
}

// joinClassic gives text, unless that text spells a Python list, dict or boolean.
func joinClassic(pieces []value.Value, keepText bool) value.Value {
	if len(pieces) == 1 && !keepText {
		switch piece := pieces[0].(type) {
		case value.Verbatim, bool:
			return piece
		case *value.List, *value.Dict:
			if survivesAsText(piece) {
				return piece
			}
		}
	}
	text := concatenate(pieces)
	if !keepText && (strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") || text == "True" || text == "False") {
		if v, ok := pyliteral.Eval(text); ok {
			return v
		}
	}
	return text
}

// survivesAsText reports whether writing v out and reading it back would give v again.
func survivesAsText(v value.Value) bool {
	survives := true
	_, _, err := transform(v, func(leaf value.Value) (value.Value, bool, error) {
		switch leaf := leaf.(type) {
		case nil, bool, int64, *big.Int, string, value.Bytes:
		case float64:
			survives = survives && !math.IsNaN(leaf) && !math.IsInf(leaf, 0)
		default:
			survives = false
		}
		return leaf, false, nil
	})
	return survives && err == nil
}

// joinNative keeps a lone value's type, and reads any text that spells a Python literal.
func joinNative(pieces []value.Value) value.Value {
	if len(pieces) == 0 {
		return nil
	}
	if _, isText := pieces[0].(string); len(pieces) == 1 && !isText {
		return pieces[0]
	}
	var out strings.Builder
	for _, piece := range pieces {
		out.WriteString(value.Str(piece))
	}
	text := out.String()
	if v, ok := pyliteral.Eval(text); ok && text[0] != ' ' && text[0] != '\t' {
		if inner, isText := v.(string); isText {
			return text[:1] + inner + text[:1]
		}
		return v
	}
	return text
}

// joinModern keeps a lone value's type, and never reads text as data.
func joinModern(pieces []value.Value) value.Value {
	switch len(pieces) {
	case 0:
		return nil
	case 1:
		return pieces[0]
	}
	return concatenate(pieces)
}
