package jinja

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// Scope gives a template its variables. Its values are never changed, unless Env.InPlace is set.
// If it also has a method Names() []string, an undefined variable's error suggests the nearest of them.
type Scope interface {
	// Lookup may return a *value.Undefined as the value.
	Lookup(name string) (v value.Value, found bool, err error)
}

// GlobalScope is a Scope that templates see even when they are imported without context.
type GlobalScope interface {
	Scope
	// Globals returns what the template that was just loaded sees.
	Globals() Scope
}

// Loader finds the templates that others include, import or extend.
// An error wrapping fs.ErrNotExist means that there is none by that name.
type Loader func(name string) (*Template, error)

// UndefinedMode says what may be done with a value that does not exist.
type UndefinedMode int

// The modes.
const (
	Lenient         UndefinedMode = iota // it prints as nothing, is false and iterates as empty
	Strict                               // it can only be tested, or replaced by a default
	ChainableStrict                      // as Strict, and its attributes and items are undefined too
)

// Env is a dialect: what templates can call, and how their results are treated.
type Env struct {
	Filters, Tests map[string]Func
	Globals        map[string]value.Value
	Undefined      UndefinedMode
	// Finalize, if set, is applied to each {{ }} result.
	Finalize func(value.Value) (value.Value, error)
	// Override, if set, may supply a filter or test in place of those above. It returns nil otherwise.
	Override func(name string, isTest bool) (Func, error)
	// CanonicalName, if set, maps the dotted name of a filter or test before it is looked up.
	CanonicalName func(string) string
	// UnknownPlugin, if set, words the error for a filter or test that does not exist.
	UnknownPlugin func(name string) string
	// MissingMember, if set, words the error for an attribute or item that does not exist.
	MissingMember func(of, key value.Value) string
	// Join, if set, makes the value of a macro call or a set block from its pieces of output.
	Join func(pieces []value.Value) (value.Value, error)
	// ExtraMethod, if set, may supply a method that Python's type lacks. It returns nil otherwise.
	ExtraMethod func(receiver value.Value, name string) Func
	// AroundCall, if set, makes each call of a method, of one of Jinja's own functions or of something undefined.
	AroundCall func(c *Call, callee Func) (value.Value, error)
	// SeesIdentity, if set, names the filters that can tell one container from an equal one. A template
	// that uses one gets its own copy of each variable, so only what the template shares is shared.
	SeesIdentity func(filter string) bool
	// InPlace lets templates change the very values that the Scope and functions give them.
	InPlace bool
	// CopiesLiterals gives a macro its own copy of a list or dict that the template has written out and named.
	CopiesLiterals bool
	// ViewsAreLists lets a dict's keys(), values() and items() be indexed, sliced and added, as in Python 2.
	ViewsAreLists bool
}

// NewEnv returns an Env with all of Jinja2's filters, tests and globals.
func NewEnv() *Env {
	filters := textFilters()
	for _, more := range []map[string]Func{valueFilters(), sequenceFilters(), htmlFilters()} {
		maps.Copy(filters, more)
	}
	return &Env{Filters: filters, Tests: builtinTests(), Globals: builtinGlobals()}
}

// Render returns the template's output. Both scope and load may be nil.
func (e *Env) Render(t *Template, scope Scope, load Loader) (string, error) {
	r := e.newRenderer(t, scope, load)
	if err := r.run(t); err != nil {
		return "", err
	}
	return r.top.text.String(), nil
}

// RenderPieces returns the template's output unjoined: literal text as strings, and each finalized
// {{ }} result as its own value. An Undefined that Finalize lets through stays a piece.
func (e *Env) RenderPieces(t *Template, scope Scope, load Loader) ([]value.Value, error) {
	r := e.newRenderer(t, scope, load)
	r.top.keepsValues, r.top.pieces = true, r.firstPieces[:0]
	if err := r.run(t); err != nil {
		// A failure that was put off until its piece is used came first.
		for _, piece := range r.top.pieces {
			if u, ok := piece.(*value.Undefined); ok && u.Failed {
				return nil, u.Err()
			}
		}
		return nil, err
	}
	return r.top.pieces, nil
}

// plugin finds a filter or a test.
func (e *Env) plugin(name string, isTest bool) (Func, error) {
	if e.Override != nil {
		if f, err := e.Override(name, isTest); f != nil || err != nil {
			return f, err
		}
	}
	table, kind := e.Filters, "filter"
	if isTest {
		table, kind = e.Tests, "test"
	}
	if f, ok := table[name]; ok {
		return f, nil
	}
	if e.CanonicalName != nil && strings.Contains(name, ".") {
		if f, ok := table[e.CanonicalName(name)]; ok {
			return f, nil
		}
	}
	cause := value.Errorf("TemplateAssertionError", "No %s named '%s'.", kind, name)
	if e.UnknownPlugin != nil {
		cause = value.Errorf("TemplateAssertionError", "%s", e.UnknownPlugin(name))
	}
	return nil, (&diag.Error{Message: cause.Error(), Cause: cause}).Suggesting(name, slices.Collect(maps.Keys(table)))
}

func undefinedError(format string, args ...any) *diag.Error {
	cause := value.Errorf(value.UndefinedError, format, args...)
	return &diag.Error{Message: cause.Error(), Cause: cause}
}

// IsUndefined reports whether err comes from using a value that does not exist.
func IsUndefined(err error) bool { return isKind(err, value.UndefinedError) }

// isKind reports whether err is one of the given Python exceptions.
func isKind(err error, kinds ...string) bool {
	exception, ok := errors.AsType[*value.Error](err)
	return ok && slices.Contains(kinds, exception.Kind)
}

func typeError(format string, args ...any) error { return value.Errorf("TypeError", format, args...) }

func valueError(format string, args ...any) error { return value.Errorf("ValueError", format, args...) }
