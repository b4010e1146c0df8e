package templar

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/filters"
	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// maxNesting bounds variables that refer to variables, and templates that render templates.
const maxNesting = 200

// Vars are variables as they were written, with their templates still in them.
type Vars interface {
	Raw(name string) (v value.Value, found bool, err error)
	Names() []string
}

// Final wraps a variable that holds no template, so that it need not be searched for any.
type Final struct{ Value value.Value }

// Untrusted wraps a variable that came from a host or a lookup. Nothing that is computed from it is
// ever evaluated: not as a template, a condition or a lookup's term.
type Untrusted struct{ Value value.Value }

// Naming wraps a variable that is made of the given names of hosts or groups, which add_host and
// group_by may have taken from a host.
func Naming(v value.Value, names ...[]string) value.Value {
	if slices.ContainsFunc(names, mayFormTemplate) {
		return Untrusted{v}
	}
	return Final{v}
}

func mayFormTemplate(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, "{") })
}

// keys hands a template the names of hosts or variables, which a host may have chosen.
func (s *Scope) keys(names []string) []value.Value {
	s.tainted = s.tainted || mayFormTemplate(names)
	return value.StringList(names).Items
}

// Unwrap removes a Final or Untrusted wrapper.
func Unwrap(v value.Value) value.Value {
	switch v := v.(type) {
	case Final:
		return v.Value
	case Untrusted:
		return v.Value
	}
	return v
}

// Scope renders templates against one set of variables. It belongs to one goroutine.
type Scope struct {
	engine   *Engine
	vars     Vars
	resolved map[string]resolution
	// resolving names the variables being rendered, outermost first.
	resolving []string
	// rendering holds the members of those variables that are being rendered, under the modern rules.
	rendering []*value.Template
	*trace
}

// trace is what an evaluation has touched so far. Nested scopes share it.
type trace struct {
	tainted bool // untrusted data
	impure  bool // something that may differ next time, so that the result cannot be reused
	depth   int
	source  string // of the template being rendered
	memory  *engine.Memory

	// keepsVaults is set while a value is rendered in order to be kept as a variable.
	keepsVaults bool
	// isHushed is set under no_log.
	isHushed bool

	notices   *Notices
	lookahead *Lookahead
	ctx       context.Context
}

type resolution struct {
	value   value.Value
	tainted bool
}

// Scope returns a new scope over vars.
func (e *Engine) Scope(vars Vars) *Scope { return &Scope{engine: e, vars: vars, trace: &trace{}} }

// During makes ctx end the lookups and plugins that the scope runs, until restore is called.
func (s *Scope) During(ctx context.Context) (restore func()) {
	outer := s.ctx
	s.ctx = ctx
	return func() { s.ctx = outer }
}

// Hushed keeps the text of a lookup's failure, which may hold a secret, out of warnings.
func (s *Scope) Hushed(isHushed bool) *Scope {
	s.isHushed = isHushed
	return s
}

// Context ends when a lookup or plugin should stop.
func (s *Scope) Context() context.Context {
	return cmp.Or(s.ctx, s.engine.Context, context.Background())
}

// Engine returns the scope's engine.
func (s *Scope) Engine() *Engine { return s.engine }

// Vars returns the scope's variables.
func (s *Scope) Vars() Vars { return s.vars }

// With returns a scope in which extra hides the variables of the same names.
func (s *Scope) With(extra *value.Dict) *Scope { return s.over(Overlay(s.vars, extra)) }

func (s *Scope) over(vars Vars) *Scope { return &Scope{engine: s.engine, vars: vars, trace: s.trace} }

// Overlay lays extra over under, which may be nil.
func Overlay(under Vars, extra *value.Dict) Vars { return overlay{under, extra} }

type overlay struct {
	under Vars
	extra *value.Dict
}

func (o overlay) Raw(name string) (value.Value, bool, error) {
	if v, ok := o.extra.Find(name); ok || o.under == nil {
		return v, ok, nil
	}
	return o.under.Raw(name)
}

func (o overlay) Names() []string {
	if o.under == nil {
		return o.extra.Names()
	}
	return append(slices.DeleteFunc(o.under.Names(), o.extra.Has), o.extra.Names()...)
}

// Names lists the variables.
func (s *Scope) Names() []string { return s.vars.Names() }

// Lookup returns a variable, rendered. One that uses something undefined is itself an Undefined.
func (s *Scope) Lookup(name string) (value.Value, bool, error) { return s.LookupMembers(name, nil) }

// LookupMembers implements jinja.MemberScope. Under the modern rules a member that is not reached is not
// rendered, so a lookup in it does not run.
func (s *Scope) LookupMembers(name string, reached jinja.Members) (value.Value, bool, error) {
	if !s.engine.Modern {
		reached = nil
	}
	if known, ok := s.resolved[name]; ok {
		s.tainted = s.tainted || known.tainted
		return known.value, true, nil
	}
	if name == "vars" {
		return allVars{s}, true, nil
	}
	known, found, pure, err := s.resolveVariable(name, reached)
	if found && pure && reached == nil && err == nil {
		if s.resolved == nil {
			s.resolved = map[string]resolution{}
		}
		s.resolved[name] = known
	}
	return known.value, found, err
}

func (s *Scope) resolveVariable(name string, reached jinja.Members) (known resolution, found, pure bool, err error) {
	raw, found, err := s.vars.Raw(name)
	if !found || err != nil {
		return known, found, false, err
	}
	if start := slices.Index(s.resolving, name); start >= 0 {
		s.impure = true // what is worked out from here on sees only part of the variable
		if d, isDict := raw.(*value.Dict); isDict && s.engine.Modern {
			return resolution{value: partial{s, d}}, true, false, nil
		}
		chain := strings.Join(append(slices.Clone(s.resolving[start:]), name), " -> ")
		return known, true, false, diag.Errorf(diag.Pos{}, "%w", s.engine.recursiveLoop(chain)).
			WithHint("a variable cannot be defined in terms of itself; give one of them another name")
	}
	outer := *s.trace
	s.tainted, s.impure = false, false
	s.resolving = append(s.resolving, name)
	if other, isAlias := s.aliasOf(raw); isAlias && reached != nil {
		known.value, _, err = s.LookupMembers(other, reached)
	} else {
		known.value, _, err = transform(pruned(raw, reached), s.variableLeaf)
	}
	s.resolving = s.resolving[:len(s.resolving)-1]
	known.tainted, pure = s.tainted, !s.impure
	s.tainted, s.impure = s.tainted || outer.tainted, s.impure || outer.impure
	if cause := err; cause != nil && jinja.IsUndefined(cause) {
		if t, ok := raw.(*value.Template); ok {
			cause = fmt.Errorf("%s: %w", t.Source, cause)
		}
		known.value, err = &value.Undefined{Err: func() error { return cause }}, nil
	}
	return known, true, pure, err
}

// Var is Lookup for Go callers: a variable that uses something undefined is an error.
func (s *Scope) Var(name string) (value.Value, bool, error) {
	v, found, err := s.Lookup(name)
	if found && err == nil {
		v, err = settle(v)
	}
	return v, found, err
}

// Render returns v with every template in it rendered. Parts without any are shared, not copied.
func (s *Scope) Render(v value.Value) (value.Value, error) {
	rendered, _, err := s.render(v)
	return rendered, err
}

// Traced runs evaluate, and reports whether it touched untrusted data.
func (s *Scope) Traced(evaluate func() error) (tainted bool, err error) {
	outer := s.tainted
	s.tainted = false
	err = evaluate()
	tainted, s.tainted = s.tainted, s.tainted || outer
	return tainted, err
}

// RenderTraced is Render, and reports whether the result came from untrusted data.
func (s *Scope) RenderTraced(v value.Value) (rendered value.Value, tainted bool, err error) {
	tainted, err = s.Traced(func() error {
		rendered, err = s.Render(v)
		return err
	})
	return rendered, tainted, err
}

// RenderToKeep is RenderTraced for what becomes a variable. Under the modern rules a vault's text
// then remembers its envelope, so that to_yaml does not write it in clear.
func (s *Scope) RenderToKeep(v value.Value) (rendered value.Value, tainted bool, err error) {
	s.keepsVaults = true
	defer func() { s.keepsVaults = false }()
	return s.RenderTraced(v)
}

// RenderLenient is Render, but leaves as written each template that uses something undefined.
func (s *Scope) RenderLenient(v value.Value) (value.Value, error) {
	rendered, _, err := transform(v, func(leaf value.Value) (value.Value, bool, error) {
		rendered, changed, err := s.renderLeaf(leaf)
		if t, ok := leaf.(*value.Template); ok && err != nil && jinja.IsUndefined(err) {
			return t.Source, true, nil
		}
		return rendered, changed, err
	})
	return rendered, err
}

// Store prepares a rendered value to be kept as a variable. Under the 2.18 rules, template syntax
// that came only from the operator's own files is rendered again when the variable is used.
func (e *Engine) Store(v value.Value, tainted bool, pos diag.Pos) value.Value {
	if tainted {
		return Untrusted{v}
	}
	marked, changed, _ := transformSpecial(v, func(leaf value.Value) (value.Value, bool, error) {
		if text, ok := value.AsString(leaf); ok && !e.Modern && datafile.HasTemplate(text) {
			return datafile.Mark(text, pos), true, nil
		}
		return leaf, false, nil
	})
	if changed {
		return marked
	}
	return Final{v}
}

func (s *Scope) render(v value.Value) (rendered value.Value, changed bool, err error) {
	return transform(v, s.renderLeaf)
}

func (s *Scope) renderLeaf(v value.Value) (rendered value.Value, changed bool, err error) {
	switch v := v.(type) {
	case string:
		// Template syntax in a plain string was declared unsafe.
		s.tainted = s.tainted || datafile.HasTemplate(v)
	case *value.Template:
		rendered, err = s.Template(v, TemplateOptions{})
		return rendered, true, err
	case Final:
		return v.Value, true, nil
	case Untrusted:
		s.tainted = true
		return v.Value, true, nil
	case HostTable:
		return hostvars{s, v}, true, nil
	case *vault.Value:
		plain, err := v.Open()
		s.tainted = s.tainted || datafile.HasTemplate(plain)
		return filters.Vaulted{Plain: plain, Envelope: v.Envelope}, true, err
	}
	return v, false, nil
}
