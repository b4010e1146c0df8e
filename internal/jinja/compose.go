package jinja

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// runUnit renders root's template, then each template that it extends.
func (r *renderer) runUnit(root *frame) error {
	u := root.unit
	defer func(depth int) { r.depth = depth }(r.depth)
	for u.addBlocks(root.template); ; {
		t := root.template
		if err := r.descend(); err != nil {
			return t.locate(err, 0, "")
		}
		for _, use := range t.plugins {
			if !use.conditional {
				if _, err := r.env.plugin(use.node.Name, use.node.IsTest); err != nil {
					return t.locate(err, use.node.At, use.node.Name)
				}
			}
		}
		u.root = root
		wasMuted := r.out.muted
		err := r.execAll(root, t.Body)
		if r.out.muted = wasMuted; err != nil || u.parent == nil {
			return err
		}
		root = root.child()
		root.template, u.parent = u.parent, nil
	}
}

// loadTemplate finds the template that expr names, or the first that exists of a list of names.
func (r *renderer) loadTemplate(f *frame, expr Expr) (*Template, error) {
	v, err := r.eval(f, expr)
	if err != nil {
		return nil, err
	}
	if u, ok := v.(*value.Undefined); ok {
		return nil, u.Err()
	}
	if r.load == nil {
		return nil, typeError("no loader for this environment specified")
	}
	names, isList := value.AsSlice(v)
	if !isList {
		names = []value.Value{v}
	}
	var tried []string
	for _, candidate := range names {
		if _, undefined := candidate.(*value.Undefined); undefined {
			continue
		}
		name, ok := value.AsString(candidate)
		if !ok {
			return nil, typeError("a template's name must be str, not %s", value.TypeName(candidate))
		}
		if t, err := r.load(name); !errors.Is(err, fs.ErrNotExist) {
			return t, err
		}
		tried = append(tried, value.Repr(name))
	}
	return nil, value.Errorf("TemplateNotFound", "template not found: %s", strings.Join(tried, ", "))
}

// newUnit returns the top frame for a template that f includes or imports.
func (r *renderer) newUnit(f *frame, t *Template, withContext bool) *frame {
	root := &frame{template: t, unit: &unit{isolated: f.unit.isolated || !withContext}}
	if withContext {
		root.parent, root.unit.globals = f, f.unit.globals
	} else if scope, ok := r.scope.(GlobalScope); ok {
		root.unit.globals = scope.Globals()
	}
	return root
}

func (r *renderer) execInclude(f *frame, n *Include) error {
	t, err := r.loadTemplate(f, n.Template)
	if n.IgnoreMissing && isKind(err, "TemplateNotFound") {
		return nil
	} else if err != nil {
		return err
	}
	return r.runUnit(r.newUnit(f, t, n.WithContext))
}

// module is an imported template.
type module struct {
	exports value.Dict
	// text is what it printed. It is an Undefined in a dialect that only fails when such a result is used.
	text value.Value
}

func (m *module) Attr(name string) (value.Value, bool, error) { return m.exports.Lookup(name) }
func (m *module) String() string                              { return value.Str(m.text) }
func (*module) TypeName() string                              { return "TemplateModule" }

// PrintedBy returns what v printed, if v is an imported template.
func PrintedBy(v value.Value) (text value.Value, isImport bool) {
	if m, is := v.(*module); is {
		return m.text, true
	}
	return nil, false
}

func (r *renderer) importModule(f *frame, n *Import) (*module, error) {
	t, err := r.loadTemplate(f, n.Template)
	if err != nil {
		return nil, err
	}
	if m := r.modules[t]; m != nil && !n.WithContext {
		return m, nil
	}
	root := r.newUnit(f, t, n.WithContext)
	text, err := r.capture(root, func() error { return r.runUnit(root) })
	if err != nil {
		return nil, err
	}
	m := &module{text: text}
	for top := root.unit.root; top != root.parent; top = top.parent {
		for _, b := range top.vars {
			if !b.imported && !strings.HasPrefix(b.name, "_") && !m.exports.Has(b.name) {
				m.exports.Set(b.name, b.value)
			}
		}
	}
	if !n.WithContext {
		if r.modules == nil {
			r.modules = map[*Template]*module{}
		}
		r.modules[t] = m
	}
	return m, nil
}

func (r *renderer) execImport(f *frame, n *Import) error {
	m, err := r.importModule(f, n)
	if err != nil {
		return err
	}
	if n.As != "" {
		f.bind(binding{name: n.As, value: m, imported: true})
	}
	for i, name := range n.Names {
		v, found := m.exports.Find(name)
		if !found {
			v = r.undefined(f, n.At, name, func() *diag.Error {
				return undefinedError("the imported template does not export the requested name '%s'", name).
					Suggesting(name, m.exports.Names())
			})
		}
		f.bind(binding{name: n.Aliases[i], value: v, imported: true})
	}
	return nil
}

func (r *renderer) execExtends(f *frame, n *Extends) (err error) {
	if f.unit.parent != nil {
		return value.Errorf("TemplateRuntimeError", "extended multiple times")
	}
	if f.unit.parent, err = r.loadTemplate(f, n.Template); err != nil {
		return err
	}
	f.unit.addBlocks(f.unit.parent)
	r.out.muted = true
	return nil
}

// blockVersion is one template's version of a block. A unit lists the most derived first.
type blockVersion struct {
	node     *Block
	template *Template
}

func (u *unit) addBlocks(t *Template) {
	for _, block := range t.blocks {
		if u.blocks == nil {
			u.blocks = map[string][]blockVersion{}
		}
		u.blocks[block.Name] = append(u.blocks[block.Name], blockVersion{block, t})
	}
}

func (r *renderer) execBlock(f *frame, n *Block) error {
	if r.out.muted {
		return nil
	}
	ref := blockReference{f.unit.blocks[n.Name], f.unit.root}
	if n.Required && len(ref.versions) == 1 {
		return value.Errorf("TemplateRuntimeError", "Required block '%s' not found", n.Name)
	}
	if n.Scoped {
		ref.around = f
	}
	return ref.run(r)
}

// blockReference is a block with the versions that it replaces, and the variables that it sees.
type blockReference struct {
	versions []blockVersion
	around   *frame
}

func (b blockReference) run(r *renderer) error {
	defer func() { r.depth-- }()
	if err := r.descend(); err != nil {
		return err
	}
	node, f := b.versions[0].node, b.around.child()
	f.template = b.versions[0].template
	if len(b.versions) > 1 {
		f.set("super", blockReference{b.versions[1:], b.around})
	} else {
		f.set("super", r.undefined(f, node.At, "super", func() *diag.Error {
			return undefinedError("there is no parent block called '%s'.", node.Name)
		}))
	}
	return r.execAll(f, node.Body)
}

func (b blockReference) Call(c *Call) (value.Value, error) {
	if err := c.Unpack(""); err != nil {
		return nil, err
	}
	return c.renderer.capture(c.frame, func() error { return b.run(c.renderer) })
}

func (b blockReference) Attr(name string) (value.Value, bool, error) {
	return blockReference{b.versions[1:], b.around}, name == "super" && len(b.versions) > 1, nil
}

func (blockReference) TypeName() string { return "BlockReference" }

// templateReference is the variable "self".
type templateReference struct{ unit *unit }

func (t templateReference) Attr(name string) (value.Value, bool, error) {
	versions, found := t.unit.blocks[name]
	return blockReference{versions, t.unit.root}, found, nil
}

func (templateReference) TypeName() string { return "TemplateReference" }
