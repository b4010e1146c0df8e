package jinja

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// Func is a filter, a test or a function. It is also a Value that templates can call.
type Func func(call *Call) (value.Value, error)

// Call calls f.
func (f Func) Call(call *Call) (value.Value, error) { return f(call) }

// TypeName returns "function".
func (Func) TypeName() string { return "function" }

// Callable is a value that templates can call.
type Callable interface {
	Call(call *Call) (value.Value, error)
}

// Object is a value with attributes of its own.
type Object interface {
	Attr(name string) (v value.Value, found bool, err error)
}

// Call is one call of a Func. Filters and tests get their subject as Args[0].
type Call struct {
	Name   string
	Args   []value.Value
	Kwargs *value.Dict // nil if there are none
	Scope  Scope       // as given to Render
	// Subject is the expression that a filter or test was applied to. It is nil inside map and select.
	Subject Expr

	renderer  *renderer
	frame     *frame
	at        At
	firstArgs [3]value.Value
}

// Pos returns the place of the call.
func (c *Call) Pos() diag.Pos { return c.frame.template.Pos(c.at) }

// Locals returns the template's own variables that are visible at the call.
func (c *Call) Locals() *value.Dict {
	locals := &value.Dict{}
	for f := c.frame; f != nil; f = f.parent {
		for _, b := range f.vars {
			if !locals.Has(b.name) {
				locals.Set(b.name, b.value)
			}
		}
	}
	return locals
}

// With returns a call from the same place with other arguments.
func (c *Call) With(name string, kwargs *value.Dict, args ...value.Value) *Call {
	next := &Call{Name: name, Kwargs: kwargs, Scope: c.Scope, renderer: c.renderer, frame: c.frame, at: c.at}
	next.Args = append(next.firstArgs[:0], args...)
	return next
}

// Item is the template's of[key]: an Undefined if there is no such item or attribute.
func (c *Call) Item(of, key value.Value) (value.Value, error) {
	return c.renderer.item(c.frame, c.at, of, key)
}

// Attr is the template's of.name.
func (c *Call) Attr(of value.Value, name string) (value.Value, error) {
	return c.renderer.attr(c.frame, c.at, of, name)
}

// Undefined returns an undefined value whose use reports message at the place of the call.
func (c *Call) Undefined(message string) *value.Undefined {
	return c.renderer.undefined(c.frame, c.at, c.Name, func() *diag.Error { return undefinedError("%s", message) })
}

// Targets for Unpack with rules of their own.
type (
	// Any takes any value, even an undefined one.
	Any struct{ Value value.Value }
	// Printed takes any value, as its str().
	Printed string
)

// Unpack stores the call's arguments in targets. The signature names them, separated by spaces:
// "name" is required, "name?" optional, and "name??" also counts None as not given. A last "*"
// allows more positional arguments, and "**" more keywords.
//
// A target is a *value.Value, *string, *int, *float64, *bool (the value's truth), *[]value.Value
// (the items of any iterable, not to be changed), **value.Dict (likewise), *Printed or *Any.
// Only the last takes a strictly undefined value.
func (c *Call) Unpack(signature string, targets ...any) error {
	rest, keywordsUsed := signature, 0
	for i, target := range targets {
		var spec string
		spec, rest, _ = strings.Cut(rest, " ")
		name := strings.TrimRight(spec, "?")
		v, given := c.Kwargs.Find(name)
		switch {
		case given && i < len(c.Args):
			return typeError("%s() got multiple values for argument '%s'", c.Name, name)
		case given:
			keywordsUsed++
		case i < len(c.Args):
			v, given = c.Args[i], true
		case name == spec:
			return typeError("%s() missing required argument '%s'", c.Name, name)
		}
		if given && (v != nil || !strings.HasSuffix(spec, "??")) {
			if err := c.store(target, name, v); err != nil {
				return err
			}
		}
	}
	if len(c.Args) > len(targets) && rest != "*" && rest != "* **" {
		return typeError("%s() takes at most %d positional arguments but %d were given", c.Name, len(targets), len(c.Args))
	}
	if keywordsUsed < c.Kwargs.Len() && !strings.HasSuffix(rest, "**") {
		known := strings.Fields(strings.ReplaceAll(signature, "?", ""))
		for _, name := range c.Kwargs.Names() {
			if !slices.Contains(known, name) {
				cause := typeError("%s() got an unexpected keyword argument '%s'", c.Name, name)
				return (&diag.Error{Message: cause.Error(), Cause: cause}).Suggesting(name, known)
			}
		}
	}
	return nil
}

func (c *Call) store(target any, name string, v value.Value) (err error) {
	if t, ok := target.(*Any); ok {
		t.Value = v
		return nil
	}
	if err := value.Defined(v); err != nil {
		return err
	}
	ok, want := true, ""
	switch t := target.(type) {
	case *value.Value:
		*t = v
	case *bool:
		*t = value.Truthy(v)
	case *Printed:
		var s string
		s, err = value.ToStr(v)
		*t = Printed(s)
	case *[]value.Value:
		*t, err = value.Items(v)
	case *string:
		*t, ok = value.AsString(v)
		want = "str"
	case *int:
		*t, ok = value.AsIndex(v)
		want = "int"
	case *float64:
		*t, ok = value.AsFloat(v)
		want = "a number"
	case **value.Dict:
		*t, ok, err = value.AsDict(v)
		want = "a dict"
	default:
		ok, want = false, "of a type that Unpack knows"
	}
	if !ok {
		return typeError("%s() argument '%s' must be %s, not %s", c.Name, name, want, value.TypeName(v))
	}
	return err
}
