package render

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/value"
)

// functions is the variable "salt": a mapping of names such as "cmd.run", whose attributes are modules.
type functions struct {
	ctx    context.Context
	minion salt.Minion
}

func (*functions) TypeName() string { return "AliasedLoader" }
func (*functions) Repr() string     { return "<salt functions>" }
func (f *functions) Len() int       { return max(len(f.Keys()), 1) }

func (f *functions) Keys() []value.Value {
	listed, _ := f.minion.Call(f.ctx, salt.Call{Function: "sys.list_functions"}) // it needs no host, so it cannot fail
	names, _ := value.AsSlice(listed.Value)
	return names
}

func (f *functions) Lookup(key value.Value) (value.Value, bool, error) {
	name := value.Str(key)
	if !strings.Contains(name, ".") {
		return module{f, name}, true, nil
	}
	if err := f.minion.Knows(name); err != nil {
		return f.refusal(name, err)
	}
	if host, isExtensible := salt.As[salt.Extensible](f.minion); isExtensible {
		// If that cannot be told, a test for the function must not take the other branch. Calling it is the error.
		if loads, err := host.Loads(f.ctx, name); err == nil && !loads {
			absence := fmt.Errorf("'%s' is not available: its module does not load on this host", name)
			return &value.Undefined{Err: func() error { return absence }}, true, nil
		} else if err != nil {
			f.minion.Warn(fmt.Sprintf("it is not known whether the module of %s loads: %v", name, err))
		}
	}
	return jinja.Func(func(c *jinja.Call) (value.Value, error) { return f.call(name, c) }), true, nil
}

// refusal stands for a function that cannot be run. A template may test for it, as for a module that
// Salt did not load, but the operator is told: Salt's answer may have been another.
func (f *functions) refusal(name string, err error) (value.Value, bool, error) {
	f.minion.Warn(fmt.Sprintf("a template asks for salt['%s'], and finds it undefined: %v", name, err))
	return &value.Undefined{Err: func() error { return err }}, true, nil
}

func (f *functions) HasKey(key value.Value) bool {
	v, _, _ := f.Lookup(key)
	_, exists := v.(jinja.Func)
	return exists
}

func (f *functions) Attr(name string) (value.Value, bool, error) {
	switch name {
	case "get":
		return jinja.Func(f.get), true, nil
	case "keys": // which iterate and answer "in" as the mapping itself does
		return jinja.Func(func(c *jinja.Call) (value.Value, error) { return f, c.Unpack("") }), true, nil
	}
	return module{f, name}, true, nil
}

func (f *functions) get(c *jinja.Call) (value.Value, error) {
	var name string
	var otherwise jinja.Any
	if err := c.Unpack("key default?", &name, &otherwise); err != nil || !f.HasKey(name) {
		return otherwise.Value, err
	}
	v, _, err := f.Lookup(name)
	return v, err
}

func (f *functions) call(name string, c *jinja.Call) (value.Value, error) {
	args := append([]value.Value(nil), c.Args...)
	// Like Python, let an undefined value pass where it may never be used: as a default.
	if name != "grains.get" && name != "config.get" || len(args) == 0 || value.Defined(args[0]) != nil {
		if err := value.DeepDefined(value.Tuple{value.Tuple(args), c.Kwargs.Copy()}); err != nil {
			return nil, err
		}
	}
	result, err := f.minion.Call(f.ctx, salt.Call{Function: name, Args: args, Keywords: c.Kwargs})
	if err != nil {
		return nil, &diag.Error{Message: fmt.Sprintf("%s: %v", name, err), Cause: err}
	}
	if module, _, _ := strings.Cut(name, "."); !slices.Contains(strings.Fields(operatorModules), module) {
		noteHostText(f.ctx, "the result of "+name, result.Value)
	}
	return result.Value, nil
}

// module is salt.cmd in salt.cmd.run.
type module struct {
	functions *functions
	name      string
}

func (module) TypeName() string { return "LoadedMod" }

func (m module) Attr(name string) (value.Value, bool, error) {
	return m.functions.Lookup(m.name + "." + name)
}
