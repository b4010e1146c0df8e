// Package filters is Salt's dialect of Jinja: its filters, tests and global functions.
package filters

import (
	"maps"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

type table = map[string]jinja.Func

// NewEnv returns Jinja with all that Salt adds and replaces.
func NewEnv() *jinja.Env {
	env := jinja.NewEnv()
	env.Undefined, env.InPlace, env.ViewsAreLists, env.ExtraMethod = jinja.Strict, true, true, python2Method
	maps.Copy(env.Filters, serialFilters())
	return env
}

// python2Method gives dicts the methods that formulas of the Python 2 era call.
func python2Method(receiver value.Value, name string) jinja.Func {
	d, isDict := receiver.(*value.Dict)
	if !isDict {
		return nil
	}
	switch name {
	case "iteritems", "iterkeys", "itervalues", "viewitems", "viewkeys", "viewvalues":
		return func(c *jinja.Call) (value.Value, error) {
			if err := c.Unpack(""); err != nil {
				return nil, err
			}
			return jinja.ViewOf(d, name[len("iter"):])
		}
	case "has_key":
		return unary(func(key value.Value) (value.Value, error) { return value.Contains(d, key) })
	}
	return nil
}

// unary makes a filter of a function of one value, of any type that Call.Unpack knows.
func unary[T any](f func(T) (value.Value, error)) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		var subject T
		if err := c.Unpack("value", &subject); err != nil {
			return nil, err
		}
		return f(subject)
	}
}
