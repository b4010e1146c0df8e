package jinja

import (
	"github.com/slipway-project/slipway/internal/value"
)

// flow says how a body ended.
type flow uint8

const (
	flowOn flow = iota
	flowBreak
	flowContinue
)

func (r *renderer) execBody(f *frame, body []Stmt) (flow, error) {
	for _, stmt := range body {
		if next, err := r.exec(f, stmt); err != nil {
			return flowOn, f.template.locate(err, stmt.Offset(), "")
		} else if next != flowOn {
			return next, nil
		}
	}
	return flowOn, nil
}

// execAll runs a body that break and continue cannot leave.
func (r *renderer) execAll(f *frame, body []Stmt) error {
	_, err := r.execBody(f, body)
	return err
}

func (r *renderer) exec(f *frame, stmt Stmt) (next flow, err error) {
	if r.mapped != nil && r.out == &r.top {
		r.mapped.mark(r.top.text.Len(), f.template, stmt)
	}
	switch n := stmt.(type) {
	case *Data:
		if !r.out.muted {
			err = r.out.write(n.Text)
		}
	case *Output:
		if !r.out.muted {
			err = r.execOutput(f, n)
		}
	case *If:
		holds, err := r.evalBool(f, n.Test)
		if err != nil {
			return flowOn, err
		} else if holds {
			return r.execBody(f, n.Body)
		}
		return r.execBody(f, n.Else)
	case *For:
		over, err := r.eval(f, n.Over)
		if err != nil {
			return flowOn, err
		}
		return r.execLoop(f, n, over, 0)
	case *Jump:
		if n.IsBreak {
			return flowBreak, nil
		}
		return flowContinue, nil
	case *Set:
		var v value.Value
		if v, err = r.eval(f, n.Value); err == nil {
			r.noteLiteral(n.Value, v)
			err = r.assign(f, n.Target, v)
		}
	case *Do:
		_, err = r.eval(f, n.Value)
	case *Capture:
		return r.execCapture(f, n)
	case *With:
		return r.execWith(f, n)
	case *Autoescape:
		inner := f.child()
		if inner.autoescape, err = r.evalBool(f, n.Enabled); err == nil {
			return r.execBody(inner, n.Body)
		}
	case *Macro:
		f.set(n.Name, &macro{n, f})
	case *CallBlock:
		var v value.Value
		if v, err = r.evalInvoke(f, n.Call, &macro{n.Caller, f}); err == nil {
			err = r.out.write(v)
		}
	case *Block:
		err = r.execBlock(f, n)
	case *Extends:
		err = r.execExtends(f, n)
	case *Include:
		err = r.execInclude(f, n)
	case *Import:
		err = r.execImport(f, n)
	}
	return flowOn, err
}

func (r *renderer) execOutput(f *frame, n *Output) error {
	v, err := r.eval(f, n.Value)
	if err == nil && r.env.Finalize != nil {
		if err = new(value.Extent).Add(v); err == nil { // which Finalize is about to walk
			v, err = r.env.Finalize(v)
		}
	}
	if err == nil && f.autoescape {
		v, err = escape(v)
	}
	if err != nil {
		return err
	}
	if r.out.keepsValues && r.copies {
		v = value.DeepCopy(v) // later changes must not reach what is already written
	}
	return r.out.write(v)
}

func (r *renderer) execCapture(f *frame, n *Capture) (next flow, err error) {
	inner := f.child()
	v, err := r.capture(f, func() (err error) {
		next, err = r.execBody(inner, n.Body)
		return err
	})
	if err != nil || next != flowOn {
		return next, err
	}
	if v, err = r.applyChain(inner, n.Filter, v); err != nil {
		return flowOn, err
	}
	if n.Target == nil {
		return flowOn, r.out.write(v)
	}
	return flowOn, r.assign(f, n.Target, v)
}

// applyChain passes a block's text through its filters.
func (r *renderer) applyChain(f *frame, chain Expr, text value.Value) (value.Value, error) {
	last, ok := chain.(*Apply)
	if !ok {
		return text, nil
	}
	subject, err := r.applyChain(f, last.Subject, text)
	if err != nil {
		return nil, err
	}
	return r.apply(f, last, subject)
}

func (r *renderer) execWith(f *frame, n *With) (flow, error) {
	inner := f.child()
	for i, target := range n.Targets {
		v, err := r.eval(f, n.Values[i])
		if err == nil {
			err = r.assign(inner, target, v)
		}
		if err != nil {
			return flowOn, err
		}
	}
	return r.execBody(inner, n.Body)
}

func (r *renderer) assign(f *frame, target Expr, v value.Value) error {
	switch n := target.(type) {
	case *Name:
		f.set(n.Name, v)
	case *Attr:
		of, err := r.eval(f, n.Of)
		if err != nil {
			return err
		}
		ns, ok := of.(*namespace)
		if !ok {
			return value.Errorf("TemplateRuntimeError", "cannot assign attribute on non-namespace object")
		}
		ns.attrs.Set(n.Name, v)
	case *Sequence:
		items, err := value.Items(v)
		switch {
		case isKind(err, "TypeError"):
			return typeError("cannot unpack non-iterable %s object", value.TypeName(v))
		case err != nil:
			return err
		case len(items) > len(n.Items):
			return valueError("too many values to unpack (expected %d)", len(n.Items))
		case len(items) < len(n.Items):
			return valueError("not enough values to unpack (expected %d, got %d)", len(n.Items), len(items))
		}
		for i, item := range items {
			if err := r.assign(f, n.Items[i], item); err != nil {
				return err
			}
		}
	}
	return nil
}
