package templar

import (
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// classicTypeName adds the names that the 2.18 rules give a string by where it came from. Strings
// do not carry their origin, so this works only on a variable, or a path into one.
func classicTypeName(typeName jinja.Func) jinja.Func {
	return func(call *jinja.Call) (value.Value, error) {
		name, err := typeName(call)
		if name != "str" {
			return name, err
		}
		switch call.Scope.(*Scope).asWritten(call.Subject, call.Locals()).(type) {
		case string:
			return "AnsibleUnicode", err
		case Untrusted:
			return "AnsibleUnsafeText", err
		}
		return name, err
	}
}

// loadedText is a string from a YAML file under jinja2_native, where templates pass it on as it is.
type loadedText string

func (t loadedText) Text() string   { return string(t) }
func (loadedText) TypeName() string { return "AnsibleUnicode" }

// asWritten returns the unrendered value that a path such as a.b[0] names, or the wrapper around
// it, or nil if expr is no such path.
func (s *Scope) asWritten(expr jinja.Expr, locals *value.Dict) value.Value {
	var of, key value.Value
	switch n := expr.(type) {
	case *jinja.Name:
		if raw, _, err := s.vars.Raw(n.Name); err == nil && !locals.Has(n.Name) {
			return raw
		}
	case *jinja.Attr:
		of, key = s.asWritten(n.Of, locals), n.Name
	case *jinja.Item:
		if literal, ok := n.Key.(*jinja.Const); ok {
			of, key = s.asWritten(n.Of, locals), literal.Value
		}
	}
	switch of := of.(type) {
	case Untrusted:
		return of
	case *value.Dict:
		item, _, _ := of.Lookup(key)
		return item
	case *value.List:
		if i, ok := key.(int64); ok && i >= 0 && int(i) < len(of.Items) {
			return of.Items[i]
		}
	}
	return nil
}
