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
	// The next four are what Python plugins may ask for. AsJinja makes no exception for a lone variable.
	AsJinja bool
	// Overrides are Jinja's settings of syntax. Escapes lets a backslash escape in the strings inside {{ }}.
	Overrides *value.Dict
	Escapes   bool
	// SearchPath, if set, is where includes are sought.
	SearchPath []string
	// intermediate is set for a result that another template will use.
	intermediate bool
}

// bareVariable is the only spelling that keeps a number's type under the 2.18 rules.
var bareVariable = regexp.MustCompile(`^\{\{\s*\w+\s*\}\}\n?$`)

// Template renders one string from a YAML file. Its result need not be a string.
func (s *Scope) Template(t *value.Template, options TemplateOptions) (value.Value, error) {
	result, _, err := s.templateInPieces(t, options)
	if s.engine.Classic.KeepsUndefined && jinja.IsUndefined(err) {
		return t.Source, nil
	}
	return result, s.engine.explain(asTemplate, err)
}

func (s *Scope) templateInPieces(t *value.Template, options TemplateOptions) (value.Value, []value.Value, error) {
	compiled, load, err := s.parseWith(t, options)
	if err != nil {
		return nil, nil, diag.At(t.Pos, err)
	}
	if name, ok := compiled.SoleName(); ok && !s.engine.Modern && !options.AsJinja {
		if kept, ok := s.bareScalar(name); ok && bareVariable.MatchString(t.Source) {
			if kept == nil {
				kept = s.engine.Classic.Null
			}
			return kept, nil, nil
		}
	}
	env := s.engine.values
	if options.KeepText && !s.engine.Native {
		env = s.engine.text
	}
	pieces, err := s.piecesLoading(env, compiled, t.Source, load)
	if err != nil {
		return nil, nil, diag.At(t.Pos, err)
	}
	var result value.Value
	switch {
	case s.engine.Modern:
		result, err = s.engine.joinModern(slices.Clone(pieces))
		if err == nil && s.keepsVaults && s.depth == 0 {
			result, err = s.engine.storedResult(result)
		} else if err == nil {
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
	return s.piecesLoading(env, t, source, nil)
}

// includeLoader finds a template that another includes. nil stands for the usual one.
type includeLoader = func(name string) (*jinja.Template, error)

func (s *Scope) parseWith(t *value.Template, options TemplateOptions) (*jinja.Template, includeLoader, error) {
	if options.Overrides == nil && options.SearchPath == nil && !options.Escapes {
		compiled, err := s.engine.Parse(t)
		return compiled, nil, err
	}
	syntax, dirs := jinja.Syntax{TrimBlocks: true}, options.SearchPath
	for name, setting := range options.Overrides.All() {
		if err := setSyntax(&syntax, value.Str(name), setting); err != nil {
			return nil, nil, err
		}
	}
	if dirs == nil {
		dirs = []string{s.BaseDir()}
	}
	ofIncludes := syntax
	syntax.LiteralBackslashes = !options.Escapes
	compiled, err := s.engine.compile(templateKey{source: t.Source, pos: t.Pos, syntax: syntax})
	return compiled, func(name string) (*jinja.Template, error) { return s.engine.loadIncluded(name, dirs, ofIncludes) }, err
}

func (s *Scope) piecesLoading(env *jinja.Env, t *jinja.Template, source string, load includeLoader) (pieces []value.Value, err error) {
	if load == nil {
		load = s.loadFromBaseDir
	}
	err = s.nested(source, func() error {
		pieces, err = env.RenderPieces(t, s, load)
		return err
	})
	return pieces, err
}

func (s *Scope) nested(source string, render func() error) error {
	if s.depth >= maxNesting {
		return s.engine.recursiveLoop(source)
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
