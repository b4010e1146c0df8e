package jinja

import (
	"cmp"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

func (r *renderer) eval(f *frame, expr Expr) (value.Value, error) {
	switch n := expr.(type) {
	case *Const:
		if compute, ok := n.Value.(Computed); ok {
			return compute(r.scope)
		}
		return n.Value, nil
	case *Name:
		return r.lookup(f, n)
	case *Attr:
		of, err := r.eval(f, n.Of)
		if err != nil {
			return nil, err
		}
		v, err := r.attr(f, n.At, of, n.Name)
		return v, f.template.locate(err, n.At, n.Name)
	case *Item:
		of, key, err := r.evalPair(f, n.Of, n.Key)
		if err != nil {
			return nil, err
		}
		v, err := r.item(f, n.At, of, key)
		return v, f.template.locate(err, n.At, "[")
	case *Apply:
		subject, err := r.eval(f, n.Subject)
		if err != nil {
			return nil, err
		}
		return r.apply(f, n, subject)
	case *Invoke:
		return r.evalInvoke(f, n, nil)
	case *Binary:
		return r.evalBinary(f, n)
	case *Compare:
		return r.evalCompare(f, n)
	case *Unary:
		return r.evalUnary(f, n)
	case *Conditional:
		return r.evalConditional(f, n)
	case *Concat:
		return r.evalConcat(f, n)
	case *Slice:
		return r.evalSlice(f, n)
	case *DictLiteral:
		return r.evalDict(f, n)
	case *Sequence:
		items, err := r.evalAll(f, make([]value.Value, 0, len(n.Items)), n.Items...)
		if n.IsTuple {
			return value.Tuple(items), err
		}
		return value.NewList(items...), err
	}
	return nil, nil // an optional part that was left out
}

func (r *renderer) evalAll(f *frame, values []value.Value, exprs ...Expr) ([]value.Value, error) {
	for _, expr := range exprs {
		v, err := r.eval(f, expr)
		if err != nil {
			return nil, err
		}
		values = append(values, v)
	}
	return values, nil
}

func (r *renderer) evalPair(f *frame, first, second Expr) (a, b value.Value, err error) {
	if a, err = r.eval(f, first); err == nil {
		b, err = r.eval(f, second)
	}
	return a, b, err
}

func (r *renderer) evalBool(f *frame, expr Expr) (bool, error) {
	v, err := r.eval(f, expr)
	if err != nil {
		return false, err
	}
	return value.ToBool(v)
}

func (r *renderer) evalUnary(f *frame, n *Unary) (value.Value, error) {
	if n.Op == "not" {
		holds, err := r.evalBool(f, n.Of)
		return !holds, err
	}
	v, err := r.eval(f, n.Of)
	if err == nil {
		v, err = value.Unary(n.Op, v)
	}
	return v, f.template.locate(err, n.At, n.Op)
}

func (r *renderer) evalBinary(f *frame, n *Binary) (value.Value, error) {
	if n.Op == "and" || n.Op == "or" {
		left, err := r.eval(f, n.Left)
		if err != nil {
			return nil, err
		}
		if holds, err := value.ToBool(left); err != nil || holds == (n.Op == "or") {
			return left, err
		}
		return r.eval(f, n.Right)
	}
	left, right, err := r.evalPair(f, n.Left, n.Right)
	if err != nil {
		return nil, err
	}
	if n.Op == "+" {
		left, right = r.listed(left), r.listed(right)
	}
	v, err := operate(n.Op, left, right)
	return v, f.template.locate(err, n.At, n.Op)
}

func (r *renderer) evalCompare(f *frame, n *Compare) (value.Value, error) {
	left, err := r.eval(f, n.Operands[0])
	if err != nil {
		return nil, err
	}
	for i, op := range n.Ops {
		right, err := r.eval(f, n.Operands[i+1])
		if err != nil {
			return nil, err
		}
		if holds, err := compare(op, left, right); err != nil || !holds {
			return false, f.template.locate(err, n.At, op)
		}
		left = right
	}
	return true, nil
}

func compare(op string, left, right value.Value) (bool, error) {
	switch op {
	case "==", "!=":
		same, err := value.CheckedEqual(left, right)
		return same == (op == "=="), err
	case "in", "not in":
		found, err := value.Contains(right, left)
		return found == (op == "in"), err
	}
	return value.Ordered(op, left, right)
}

func (r *renderer) evalConditional(f *frame, n *Conditional) (value.Value, error) {
	switch holds, err := r.evalBool(f, n.Test); {
	case err != nil:
		return nil, err
	case holds:
		return r.eval(f, n.Then)
	case n.Else != nil:
		return r.eval(f, n.Else)
	}
	missing := r.undefined(f, n.At, "if", func() *diag.Error {
		return undefinedError("the inline if-expression evaluated to false and no else section was defined.")
	})
	missing.Lenient = true // in every mode
	return missing, nil
}

func (r *renderer) evalConcat(f *frame, n *Concat) (value.Value, error) {
	var few [4]value.Value
	parts, err := r.evalAll(f, few[:0], n.Parts...)
	if err != nil {
		return nil, err
	}
	v, err := joinValues(parts, "", f.autoescape)
	return v, f.template.locate(err, n.At, "~")
}

// joinValues joins the str() of each item. Under autoescape, any Markup makes the result Markup.
func joinValues(items []value.Value, separator value.Value, autoescape bool) (value.Value, error) {
	toMarkup := autoescape && anyMarkup(separator, items)
	text := value.ToStr
	if toMarkup {
		text = escapedText
	}
	between, err := text(separator)
	if err != nil {
		return nil, err
	}
	texts, size := make([]string, len(items)), 0
	for i, item := range items {
		texts[i], err = text(item)
		size += len(texts[i])
		if err = cmp.Or(err, value.CheckTextSize(1, size)); err != nil {
			return nil, err
		}
	}
	joined, err := value.JoinText(texts, between)
	if toMarkup {
		return Markup(joined), err
	}
	return joined, err
}

func (r *renderer) evalDict(f *frame, n *DictLiteral) (value.Value, error) {
	d := value.NewDict(len(n.Keys))
	for i := range n.Keys {
		key, v, err := r.evalPair(f, n.Keys[i], n.Values[i])
		if err == nil {
			err = value.Hashable(key)
		}
		if err != nil {
			return nil, f.template.locate(err, n.Keys[i].Offset(), "")
		}
		d.Set(key, v)
	}
	return d, nil
}

func (r *renderer) evalSlice(f *frame, n *Slice) (value.Value, error) {
	var few [4]value.Value
	parts, err := r.evalAll(f, few[:0], n.Of, n.Start, n.Stop, n.Step)
	if err != nil {
		return nil, err
	}
	if u, ok := parts[0].(*value.Undefined); ok {
		return r.chain(u)
	}
	v, err := slice(r.listed(parts[0]), parts[1], parts[2], parts[3])
	return v, f.template.locate(err, n.At, "[")
}

func (r *renderer) newCall(f *frame, at At, name string) *Call {
	c := &Call{Name: name, Scope: r.scope, renderer: r, frame: f, at: at}
	c.Args = c.firstArgs[:0]
	return c
}

// addArguments evaluates args into c.
func (r *renderer) addArguments(c *Call, args *Arguments) (err error) {
	f := c.frame
	if c.Args, err = r.evalAll(f, c.Args, args.Args...); err != nil {
		return err
	}
	if args.Star != nil {
		v, err := r.eval(f, args.Star)
		if err != nil {
			return err
		}
		items, err := value.Items(v)
		if err != nil {
			return err
		}
		c.Args = append(c.Args, items...)
	}
	if args.Keywords == nil && args.DoubleStar == nil {
		return nil
	}
	c.Kwargs = value.NewDict(len(args.Keywords))
	for _, keyword := range args.Keywords {
		v, err := r.eval(f, keyword.Value)
		if err != nil {
			return err
		}
		c.Kwargs.Set(keyword.Name, v)
	}
	if args.DoubleStar == nil {
		return nil
	}
	v, err := r.eval(f, args.DoubleStar)
	if err != nil {
		return err
	}
	var more *value.Dict
	if err := c.store(&more, "**", v); err != nil {
		return err
	}
	for key, v := range more.All() {
		if name, ok := key.(string); !ok {
			return typeError("keywords must be strings")
		} else if c.Kwargs.Has(name) {
			return typeError("%s() got multiple values for keyword argument '%s'", c.Name, name)
		}
		c.Kwargs.Set(key, v)
	}
	return nil
}

func (r *renderer) apply(f *frame, n *Apply, subject value.Value) (v value.Value, err error) {
	plugin, err := r.env.plugin(n.Name, n.IsTest)
	if err == nil {
		c := r.newCall(f, n.At, n.Name)
		c.Args, c.Subject = append(c.Args, subject), n.Subject
		if err = r.addArguments(c, &n.Arguments); err == nil {
			v, err = plugin(c)
		}
	}
	return v, f.template.locate(err, n.At, n.Name)
}

// evalInvoke makes a call, which a call block also gives a caller.
func (r *renderer) evalInvoke(f *frame, n *Invoke, caller *macro) (value.Value, error) {
	callee, err := r.eval(f, n.Callee)
	if err != nil {
		return nil, err
	}
	c := r.newCall(f, n.At, "")
	switch named := n.Callee.(type) {
	case *Name:
		c.Name = named.Name
	case *Attr:
		c.Name = named.Name
	}
	if err := r.addArguments(c, &n.Arguments); err != nil {
		return nil, f.template.locate(err, n.At, c.Name)
	}
	if caller != nil {
		c.Kwargs = c.Kwargs.Copy()
		c.Kwargs.Set("caller", caller)
	}
	var v value.Value
	switch callee := callee.(type) {
	case Func:
		v, err = callee(c)
		v = r.own(v) // a dialect's function may return a shared value
	case *macro, *loop, blockReference:
		v, err = invoke(callee, c)
	default:
		if r.env.AroundCall == nil {
			v, err = invoke(callee, c)
		} else {
			v, err = r.env.AroundCall(c, func(c *Call) (value.Value, error) { return invoke(callee, c) })
		}
	}
	return v, f.template.locate(err, n.At, c.Name)
}

func invoke(callee value.Value, c *Call) (value.Value, error) {
	switch callee := callee.(type) {
	case Callable:
		return callee.Call(c)
	case *value.Undefined:
		return nil, callee.Err()
	}
	return nil, typeError("'%s' object is not callable", value.TypeName(callee))
}
