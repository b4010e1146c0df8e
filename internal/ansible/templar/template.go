package templar

import (
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// TemplateOptions vary how one string is rendered.
type TemplateOptions struct {
	// KeepText leaves as text a result that looks like a list, a dict or a boolean.
	KeepText bool
	// intermediate is set for a result that another template will use.
	intermediate bool
}

// bareVariable is the only spelling that keeps a number's type under the 2.18 rules.
var bareVariable = regexp.MustCompile(`^\{\{\s*\w+\s*\}\}\n?$`)

// Template renders one string from a YAML file. Its result need not be a string.
func (s *Scope) Template(t *value.Template, options TemplateOptions) (value.Value, error) {
	result, _, err := s.templateInPieces(t, options)
	return result, err
}

func (s *Scope) templateInPieces(t *value.Template, options TemplateOptions) (value.Value, []value.Value, error) {
	compiled, err := s.engine.Parse(t)
	if err != nil {
		return nil, nil, diag.At(t.Pos, err)
	}
	if name, ok := compiled.SoleName(); ok && !s.engine.Modern {
		if kept, ok := s.bareScalar(name); ok && bareVariable.MatchString(t.Source) {
			return kept, nil, nil
		}
	}
	env := s.engine.values
	if options.KeepText && !s.engine.Native {
		env = s.engine.text
	}
	pieces, err := s.pieces(env, compiled, t.Source)
	if err != nil {
		return nil, nil, diag.At(t.Pos, err)
	}
	var result value.Value
	switch {
	case s.engine.Modern:
		if result, err = s.engine.joinModern(slices.Clone(pieces)); err == nil {
			result, err = s.engine.modernResult(result, options.intermediate)
		}
		if err != nil {
			return nil, nil, diag.At(t.Pos, err)
		}
	case s.engine.Native:
		result = joinNative(pieces)
	default:
		result = joinClassic(pieces, options.KeepText)
	}
	if !s.engine.Modern && !options.intermediate {
		result, _ = s.engine.plainContainers(result)
	}
	if text, ok := value.AsString(result); ok {
		if restored := restoreNewlines(text, t.Source, "\n"); restored != text {
			result = restored
		}
	}
	return result, pieces, nil
}

// bareScalar returns a variable that is itself a number, a boolean or None: the only kind of
// scalar that keeps its type under the 2.18 rules.
func (s *Scope) bareScalar(name string) (value.Value, bool) {
	raw, found, _ := s.vars.Raw(name) // one that cannot be read is reported when it is rendered
	v := Unwrap(raw)
	return v, found && (v == nil || value.IsNumber(v))
}

func (s *Scope) pieces(env *jinja.Env, t *jinja.Template, source string) (pieces []value.Value, err error) {
	err = s.nested(source, func() error {
		pieces, err = env.RenderPieces(t, s, s.loadFromBaseDir)
		return err
	})
	return pieces, err
}

func (s *Scope) nested(source string, render func() error) error {
	if s.depth >= maxNesting {
		return recursiveLoop(source)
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
