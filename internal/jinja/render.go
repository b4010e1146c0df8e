package jinja

import (
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// maxRecursion bounds macro calls, recursive loops and templates inside each other.
const maxRecursion = 300

// renderer is the state of one render.
type renderer struct {
	env   *Env
	scope Scope
	load  Loader
	out   *output
	depth int
	// copies is set if the template may change containers, so that it must own all that it sees.
	copies  bool
	globals []binding // what the scope answered so far
	modules map[*Template]*module
	// literals are those of which a macro gets a copy. See Env.CopiesLiterals.
	literals map[value.Value]bool
	mapped   *SourceMap // nil unless it is wanted

	// What nearly every render needs is allocated along with the renderer.
	top          output
	root         frame
	unit         unit
	firstGlobals [3]binding
	firstPieces  [2]value.Value
}

// unit is a template with those that it extends. Each include and import starts another.
type unit struct {
	root     *frame
	blocks   map[string][]blockVersion
	parent   *Template // set by extends, to be rendered next
	isolated bool      // from the scope, by "without context"
	globals  Scope     // what an isolated unit sees instead, if anything
}

// frame holds the variables of one scope of a template.
type frame struct {
	parent     *frame
	vars       []binding
	template   *Template
	unit       *unit
	autoescape bool
}

type binding struct {
	name  string
	value value.Value
	// imported names are not exported in turn.
	imported bool
}

// absent stands in renderer.globals for a name that the scope lacks.
type absent struct{}

func (f *frame) child() *frame {
	return &frame{parent: f, template: f.template, unit: f.unit, autoescape: f.autoescape}
}

func (f *frame) set(name string, v value.Value) { f.bind(binding{name: name, value: v}) }

func (f *frame) bind(b binding) {
	for i := range f.vars {
		if f.vars[i].name == b.name {
			f.vars[i] = b
			return
		}
	}
	f.vars = append(f.vars, b)
}

func find(bindings []binding, name string) (value.Value, bool) {
	for i := range bindings {
		if bindings[i].name == name {
			return bindings[i].value, true
		}
	}
	return nil, false
}

// output collects text, or values that are not joined yet.
type output struct {
	text        strings.Builder
	pieces      []value.Value
	extent      value.Extent // of the pieces
	keepsValues bool
	// muted is set after extends, when only the parent template writes.
	muted bool
}

func (o *output) write(v value.Value) error {
	if o.keepsValues {
		o.pieces = append(o.pieces, v)
		if err := value.CheckListSize(1, len(o.pieces)); err != nil {
			return err
		}
		return o.extent.Add(v)
	}
	s, err := value.ToStr(v)
	if err != nil {
		return err
	}
	return value.WriteText(&o.text, s)
}

func (e *Env) newRenderer(t *Template, scope Scope, load Loader) *renderer {
	r := &renderer{env: e, scope: scope, load: load, copies: t.mutates}
	for i := 0; e.SeesIdentity != nil && !r.copies && i < len(t.plugins); i++ {
		r.copies = e.SeesIdentity(t.plugins[i].node.Name)
	}
	r.out, r.globals = &r.top, r.firstGlobals[:0]
	r.root.template, r.root.unit = t, &r.unit
	return r
}

func (r *renderer) run(t *Template) (err error) {
	defer func() {
		// A fault in one filter must not end a run that is half way through changing hosts.
		if fault := recover(); fault != nil {
			err = t.locate(value.Errorf("InternalError", "internal error in a template: %v", fault), 0, "")
		}
	}()
	return r.runUnit(&r.root)
}

// descend counts one level of recursion. The caller undoes it with r.depth--.
func (r *renderer) descend() error {
	if r.depth++; r.depth > maxRecursion {
		return value.Errorf("RecursionError",
			"maximum recursion depth exceeded: macros, loops and includes may nest %d deep", maxRecursion)
	}
	return nil
}

// capture returns what body writes.
func (r *renderer) capture(f *frame, body func() error) (value.Value, error) {
	outer := r.out
	captured := &output{keepsValues: r.env.Join != nil && !f.autoescape}
	r.out = captured
	err := r.descend()
	if err == nil {
		err = body()
	}
	r.out = outer
	r.depth--
	switch {
	case err != nil:
		return nil, err
	case captured.keepsValues:
		return r.env.Join(captured.pieces)
	case f.autoescape:
		return Markup(captured.text.String()), nil
	}
	return captured.text.String(), nil
}

func (r *renderer) lookup(f *frame, n *Name) (value.Value, error) {
	for scope := f; scope != nil; scope = scope.parent {
		if v, ok := find(scope.vars, n.Name); ok {
			return v, nil
		}
	}
	if n.Name == "self" {
		return templateReference{f.unit}, nil
	}
	if r.scope != nil && !f.unit.isolated && !n.shadowed {
		v, err := r.lookupInScope(n.Name)
		if _, isAbsent := v.(absent); !isAbsent {
			if u, ok := v.(*value.Undefined); ok {
				return r.adopt(f, n, u), nil
			}
			return v, f.template.locate(err, n.At, n.Name)
		}
	}
	if f.unit.globals != nil && !n.shadowed {
		if v, found, err := f.unit.globals.Lookup(n.Name); found || err != nil {
			return r.own(v), f.template.locate(err, n.At, n.Name)
		}
	}
	if v, ok := r.env.Globals[n.Name]; ok {
		return r.own(v), nil
	}
	return r.undefined(f, n.At, n.Name, func() *diag.Error {
		return undefinedError("'%s' is undefined", n.Name).Suggesting(n.Name, r.visibleNames(f))
	}), nil
}

func (r *renderer) lookupInScope(name string) (value.Value, error) {
	if v, ok := find(r.globals, name); ok {
		return v, nil
	}
	v, found, err := r.askScope(name)
	if err != nil {
		return nil, err
	}
	if v = r.own(v); !found {
		v = absent{}
	}
	r.globals = append(r.globals, binding{name: name, value: v})
	return v, nil
}

func (r *renderer) visibleNames(f *frame) (names []string) {
	if scope, ok := r.scope.(interface{ Names() []string }); ok {
		names = append(names, scope.Names()...)
	}
	for ; f != nil; f = f.parent {
		for _, b := range f.vars {
			names = append(names, b.name)
		}
	}
	return names
}

// undefined returns a value whose use gives the error that describe makes, at the given place.
func (r *renderer) undefined(f *frame, at At, token string, describe func() *diag.Error) *value.Undefined {
	template := f.template
	return &value.Undefined{Lenient: r.env.Undefined == Lenient, Err: func() error {
		err := describe()
		err.Pos, err.Token = template.Pos(at), token
		return err
	}}
}

// adopt gives an Undefined from the scope this Env's mode, and a place if it has none.
func (r *renderer) adopt(f *frame, n *Name, u *value.Undefined) *value.Undefined {
	template := f.template
	return &value.Undefined{
		Lenient: u.Lenient || r.env.Undefined == Lenient && !u.Failed,
		Failed:  u.Failed,
		Err:     func() error { return template.locate(u.Err(), n.At, n.Name) },
	}
}

// own returns a shared value in a form that this render may change.
func (r *renderer) own(v value.Value) value.Value {
	if r.copies && !r.env.InPlace {
		return private(v)
	}
	return v
}

func private(v value.Value) value.Value {
	switch v := v.(type) {
	case *value.List:
		return value.NewList(privateItems(v.Items)...)
	case value.Tuple:
		return value.Tuple(privateItems(v))
	case *value.Set:
		return v.Copy()
	case *value.Dict:
		copied := value.NewDict(v.Len())
		for key, item := range v.All() {
			copied.Set(key, private(item))
		}
		return copied
	case privateMapping:
		return v
	case value.Mapping:
		return privateMapping{v}
	}
	return v
}

func privateItems(items []value.Value) []value.Value {
	copied := make([]value.Value, len(items))
	for i, item := range items {
		copied[i] = private(item)
	}
	return copied
}

// privateMapping hands out copies of what a lazy mapping holds.
type privateMapping struct{ value.Mapping }

func (m privateMapping) Lookup(key value.Value) (value.Value, bool, error) {
	v, found, err := m.Mapping.Lookup(key)
	return private(v), found, err
}

func (m privateMapping) HasKey(key value.Value) bool {
	found, _ := value.Contains(m.Mapping, key)
	return found
}

func (m privateMapping) TypeName() string { return value.TypeName(m.Mapping) }
