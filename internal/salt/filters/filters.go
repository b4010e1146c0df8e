// Package filters is Salt's dialect of Jinja: its filters, tests and global functions.
package filters

import (
	"maps"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

type table = map[string]jinja.Func

// NewEnv returns Jinja with all that Salt adds and replaces.
func NewEnv() *jinja.Env {
	env := jinja.NewEnv()
	env.Undefined, env.InPlace, env.ViewsAreLists, env.ExtraMethod = jinja.Strict, true, true, python2Method
	patterns := regexps{&pyre.Cache{}}
	for _, more := range []table{
		serialFilters(), textFilters(), patterns.filters(), digestFilters(), listFilters(), dictFilters(), combinationFilters(), networkFilters(),
	} {
		maps.Copy(env.Filters, more)
	}
	for name := range strings.FieldsSeq(unsupported) {
		env.Filters[name] = func(*jinja.Call) (value.Value, error) {
			return nil, diag.Errorf(diag.Pos{}, "the filter '%s' is not supported", name)
		}
	}
	env.Tests["match"] = patterns.find((*pyre.Regexp).Match, func(m *pyre.Match) value.Value { return m != nil })
	env.Filters["python"] = func(c *jinja.Call) (value.Value, error) {
		text, err := env.Filters["pprint"](c)
		return jinja.Markup(value.Str(text)), err
	}
	env.Tests["list"] = env.Filters["is_list"]
	env.Globals["odict"] = jinja.Func(orderedDict)
	env.Globals["raise"] = unary(func(message jinja.Printed) (value.Value, error) {
		return nil, value.Errorf("TemplateError", "%s", message)
	})
	return env
}

// unsupported are Salt's filters that would look at the machine that renders, which is not the host, and a few rare ones.
const unsupported = "http_query dns_check which list_files file_hashsum is_empty is_text_file is_bin_file get_uid xml mysql_to_dict"

func orderedDict(c *jinja.Call) (value.Value, error) {
	var from value.Value = value.Tuple{}
	if err := c.With(c.Name, nil, c.Args...).Unpack("items?", &from); err != nil {
		return nil, err
	}
	d, err := jinja.ToDict(from)
	if err != nil {
		return nil, err
	}
	d.Update(c.Kwargs)
	d.Ordered = true
	return d, nil
}

// binary is unary for two values.
func binary[A, B any](signature string, f func(A, B) (value.Value, error)) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		var a A
		var b B
		if err := c.Unpack(signature, &a, &b); err != nil {
			return nil, err
		}
		return f(a, b)
	}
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
