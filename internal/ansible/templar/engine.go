// Package templar applies Ansible's rules to Jinja: when variables are rendered, what type a result
// has, what a condition is, and which text may never be evaluated.
package templar

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/failure"
	"github.com/slipway-project/slipway/internal/ansible/filters"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/pyliteral"
	"github.com/slipway-project/slipway/internal/value"
)

// Lookup runs the lookup plugin called name.
type Lookup func(s *Scope, name string, terms []value.Value, options *value.Dict) (value.Value, error)

// Options configure an Engine.
type Options struct {
	// Modern selects the rules of ansible-core 2.19 and later. Native is 2.18's jinja2_native.
	Modern, Native bool
	// Release decides the smaller differences.
	Release rules.Release
	// AllowsBrokenConditionals and RefusesEmbeddedTemplates are the settings that loosen or tighten the modern rules.
	AllowsBrokenConditionals, RefusesEmbeddedTemplates bool
	ShowsDeprecations                                  bool
	Classic                                            ClassicSettings
	// Managed is the format of ansible_managed.
	Managed string
	Files   *datafile.Reader
	Lookup  Lookup
	// Find may be nil.
	Find Finder
	Warn func(string)
	// Context, if set, ends the lookups and plugins of a scope that has none of its own.
	Context context.Context
}

// ClassicSettings are the settings that only the 2.18 rules have. The zero value is their defaults.
type ClassicSettings struct {
	// KeepsUndefined leaves a template as it is written if it uses something undefined.
	KeepsUndefined bool
	// TrustsLookups lets what a lookup returns be rendered again.
	TrustsLookups bool
	// Null is what a lone variable gives if it is None.
	Null value.Value
	// TextFilters is as in filters.Options.
	TextFilters []string
}

// Engine compiles each template once. It is safe for concurrent use.
type Engine struct {
	Options
	// Omit is the value of the variable omit.
	Omit string
	// AfterEffect, if set, is called after each lookup that may have changed something outside the run.
	AfterEffect func()
	// values keeps the types of results; text is for template files; conditions is for when and its kind.
	values, text, conditions *jinja.Env
	compiled                 sync.Map // by templateKey: *jinja.Template

	isNativeFilter, isNativeTest func(name string) bool
}

type templateKey struct {
	source       string
	pos          diag.Pos
	syntax       jinja.Syntax
	isExpression bool
	// rendersStrings is set for a modern condition, whose string literals may hold {{ }}.
	rendersStrings bool
	// isIncluded is set for a file that a template includes, in which a header is only text.
	isIncluded bool
}

// New returns an engine with Ansible's filters, tests and globals.
func New(options Options) *Engine {
	e := &Engine{Options: options, Omit: "__omit_place_holder__" + strings.ToLower(rand.Text())}
	e.text = jinja.NewEnv()
	e.text.Undefined, e.text.CopiesLiterals = jinja.ChainableStrict, options.Modern
	filters.Install(e.text, filters.Options{
		Modern: options.Modern, Release: options.Release, Warn: options.Warn, TextFilters: options.Classic.TextFilters,
	})
	e.installGlobals()
	if isString := e.text.Tests["string"]; e.Modern {
		e.text.Tests["string"] = func(c *jinja.Call) (value.Value, error) {
			if len(c.Args) == 1 && e.drops(c.Args[0]) {
				return false, nil // omit is text only to Slipway
			}
			return isString(c)
		}
	}
	e.installFinder()
	values := *e.text
	switch e.values = &values; {
	case e.Modern:
		e.text, e.conditions, values.Join = e.values, e.values, e.joinModern
		return e
	case e.Native:
		values.Join = func(pieces []value.Value) (value.Value, error) { return joinNative(pieces), nil }
	default:
		values.Join = func(pieces []value.Value) (value.Value, error) { return joinClassic(pieces, false), nil }
	}
	conditions := values
	conditions.Finalize = func(v value.Value) (value.Value, error) { return value.ToBool(v) }
	e.conditions, values.Finalize = &conditions, finishClassic
	e.text.Finalize = func(v value.Value) (value.Value, error) {
		if v == nil {
			return "", nil
		}
		return finishClassic(v)
	}
	return e
}

func (e *Engine) compile(key templateKey) (t *jinja.Template, err error) {
	if cached, ok := e.compiled.Load(key); ok {
		return cached.(*jinja.Template), nil
	}
	if key.isExpression {
		if t, err = jinja.ParseExpr(key.source, key.pos); err == nil && key.rendersStrings {
			renderStringsIn(t, key.pos)
		}
	} else if key.isIncluded {
		t, err = jinja.Parse(key.source, key.pos, key.syntax)
	} else {
		t, err = e.parseWithHeader(key.source, key.pos, key.syntax)
	}
	switch {
	case err == nil:
		e.compiled.Store(key, t)
		return t, nil
	case !e.Modern:
		return nil, fmt.Errorf("template error while templating string: %w", err)
	case !key.isExpression:
		return nil, failure.Explain("Syntax error in template: ", err)
	case datafile.HasTemplate(key.source):
		return nil, failure.Explain("Syntax error in expression. Template delimiters are not supported in expressions: ", err)
	}
	return nil, failure.Explain("Syntax error in expression: ", err)
}

const headerMark = "#jinja2:"

// jinjaSettings are the names that mean something to Jinja in a header, so one that cannot be honoured is never passed over.
const jinjaSettings = " block_start_string block_end_string variable_start_string variable_end_string comment_start_string " +
	"comment_end_string line_statement_prefix line_comment_prefix trim_blocks lstrip_blocks newline_sequence " +
	"keep_trailing_newline autoescape extensions finalize undefined loader filters tests globals policies "

// parseWithHeader honours a first line such as "#jinja2: trim_blocks: False".
func (e *Engine) parseWithHeader(source string, pos diag.Pos, syntax jinja.Syntax) (*jinja.Template, error) {
	if !strings.HasPrefix(source, headerMark) {
		return jinja.Parse(source, pos, syntax)
	}
	syntax, err := e.syntaxAfterHeader(source, pos, syntax)
	if err != nil {
		return nil, err
	}
	_, body, _ := strings.Cut(source, "\n")
	return jinja.Parse(body, diag.Pos{File: pos.File, Line: pos.Line + 1, Column: 1}, syntax)
}

// syntaxAfterHeader lays the options in the source's header, if it has one, over syntax.
func (e *Engine) syntaxAfterHeader(source string, pos diag.Pos, syntax jinja.Syntax) (jinja.Syntax, error) {
	header, hasHeader := strings.CutPrefix(source, headerMark)
	if !hasHeader {
		return syntax, nil
	}
	header, _, _ = strings.Cut(header, "\n")
	for pair := range strings.SplitSeq(header, ",") {
		name, text, hasColon := strings.Cut(pair, ":")
		setting, ok := pyliteral.Eval(strings.TrimSpace(text))
		if !hasColon {
			return syntax, diag.Errorf(pos, "failed to parse jinja2 override '%s'. Missing key-value separator `:`", strings.TrimSpace(pair)).
				WithHint("Did you use something different from colon as key-value separator?")
		}
		if !ok {
			return syntax, diag.Errorf(pos, "failed to parse jinja2 override '%s'", strings.TrimSpace(pair)).
				WithHint("its value must be a Python literal, such as True or '[%%'")
		}
		name = strings.TrimSpace(name)
		if err := setSyntax(&syntax, name, setting); err != nil {
			if e.Modern || strings.Contains(jinjaSettings, " "+name+" ") {
				return syntax, diag.At(pos, err)
			}
			e.Warn(err.Error())
		}
	}
	return syntax, nil
}

func setSyntax(syntax *jinja.Syntax, name string, setting value.Value) error {
	if !syntax.Set(name, setting) {
		return errors.New("Could not find Jinja2 environment setting to override: '" + name + "'")
	}
	return nil
}
