package jinja

import (
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// macro is a macro, or the body of a call block, with the variables around its definition.
type macro struct {
	node    *Macro
	closure *frame
}

func (m *macro) Call(c *Call) (value.Value, error) {
	r, f := c.renderer, m.closure.child()
	return r.capture(f, func() error {
		if err := m.bindArguments(f, c); err != nil {
			return err
		}
		return r.execAll(f, m.node.Body)
	})
}

func (m *macro) bindArguments(f *frame, c *Call) error {
	r, n := c.renderer, m.node
	keywords := c.Kwargs.Copy()
	missing := func(name, message string) value.Value {
		return r.undefined(f, n.At, name, func() *diag.Error { return undefinedError("%s", message) })
	}
	var defaulted []Keyword
	for i, param := range n.Params {
		if i < len(c.Args) {
			f.set(param.Name, r.asArgument(c.Args[i]))
		} else if v, given := keywords.Delete(param.Name); given {
			f.set(param.Name, r.asArgument(v))
		} else {
			f.set(param.Name, missing(param.Name, "parameter '"+param.Name+"' was not provided"))
			defaulted = append(defaulted, param)
		}
	}
	if n.usesCaller {
		caller, _ := keywords.Delete("caller")
		if caller == nil {
			caller = missing("caller", "No caller defined")
		}
		f.set("caller", caller)
	}
	if n.usesKwargs {
		f.set("kwargs", keywords)
	} else if keywords.Len() > 0 {
		return typeError("macro '%s' takes no keyword argument '%s'", n.Name, keywords.Names()[0])
	}
	if extra := c.Args[min(len(c.Args), len(n.Params)):]; n.usesVarargs {
		f.set("varargs", value.Tuple(extra))
	} else if len(extra) > 0 {
		return typeError("macro '%s' takes not more than %d argument(s)", n.Name, len(n.Params))
	}
	for _, param := range defaulted {
		if param.Value != nil {
			v, err := r.eval(f, param.Value)
			if err != nil {
				return err
			}
			f.set(param.Name, v)
		}
	}
	return nil
}

func (r *renderer) noteLiteral(written Expr, v value.Value) {
	if !r.env.CopiesLiterals || !r.copies || !isContainer(v) {
		return
	}
	switch written.(type) {
	case *DictLiteral, *Sequence:
		if r.literals == nil {
			r.literals = map[value.Value]bool{}
		}
		r.literals[v] = true
	}
}

func (r *renderer) asArgument(v value.Value) value.Value {
	if isContainer(v) && r.literals[v] {
		return value.DeepCopy(v)
	}
	return v
}

func isContainer(v value.Value) bool {
	switch v.(type) {
	case *value.List, *value.Dict:
		return true
	}
	return false
}

func (m *macro) Attr(name string) (value.Value, bool, error) {
	switch name {
	case "name":
		return m.node.Name, true, nil
	case "arguments":
		names := make(value.Tuple, len(m.node.Params))
		for i, param := range m.node.Params {
			names[i] = param.Name
		}
		return names, true, nil
	case "caller":
		return m.node.usesCaller, true, nil
	case "catch_kwargs":
		return m.node.usesKwargs, true, nil
	case "catch_varargs":
		return m.node.usesVarargs, true, nil
	}
	return nil, false, nil
}

func (*macro) TypeName() string { return "Macro" }

func (m *macro) Repr() string { return "<Macro '" + m.node.Name + "'>" }
