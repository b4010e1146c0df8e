// Package filters holds the filters and tests that Ansible adds to Jinja, and its changes to Jinja's own.
package filters

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/slipway-project/slipway/internal/ansible/failure"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

// Options choose between the two sets of rules.
type Options struct {
	// TextFilters, if set, replaces the list of filters whose text the 2.18 rules never read back as data.
	TextFilters []string
	// Modern selects the rules of ansible-core 2.19 and later.
	Modern bool
	// Release decides the smaller differences.
	Release rules.Release
	// Warn hears each warning once. It may be nil.
	Warn func(string)
}

// table holds filters or tests by name.
type table = map[string]jinja.Func

// plugins is what the filters and tests of one Env share.
type plugins struct {
	Options
	patterns pyre.Cache
	warned   sync.Map
}

// Install adds Ansible's filters and tests to env, which jinja.NewEnv made.
func Install(env *jinja.Env, options Options) {
	p := &plugins{Options: options}
	for _, more := range []table{
		p.logicFilters(), dataFilters(), textFilters(), p.regexFilters(), p.serialFilters(), pathFilters(),
		setFilters(env.Filters["unique"]), combinatoricFilters(), numberFilters(), p.timeFilters(), secretFilters(), urlFilters(),
	} {
		maps.Copy(env.Filters, more)
	}
	for _, more := range []table{p.resultTests(), p.valueTests(), fileTests(), urlTests()} {
		maps.Copy(env.Tests, more)
		for name, test := range more {
			if env.Filters[name] == nil {
				env.Filters[name] = p.abandoned(test, fmt.Sprintf("Using tests as filters is no longer supported by Ansible. "+
					"Instead of 'value | %s', write 'value is %[1]s'.", name))
			}
		}
	}
	p.installCollections(env)
	if p.Modern {
		env.Filters["pprint"] = modernPrint(env.Filters["pprint"])
	} else {
		env.Filters["format"], env.UnknownPlugin = classicFormat(env.Filters["format"]), couldNotLoad
		env.Tests["string"] = exceptVaults(env.Tests["string"])
	}
	for name, filter := range env.Filters {
		env.Filters[name] = p.finishFilter(name, filter)
	}
	for name, test := range env.Tests {
		env.Tests[name] = p.passUndefined("test", name, test)
	}
	if p.Modern {
		env.AroundCall, env.MissingMember = modernCall, missingMember
	}
	env.CanonicalName = module.ShortName
	env.ExtraMethod = p.python2Method
	env.SeesIdentity = func(name string) bool { return strings.HasSuffix(name, "_yaml") && strings.Contains(name, "to_") }
}

func missingMember(of, key value.Value) string {
	if _, isName := value.AsString(key); !isName {
		return fmt.Sprintf("%s object has no element %s", value.TypeName(of), value.Repr(key))
	}
	return fmt.Sprintf("object of type '%s' has no attribute %s", value.TypeName(of), value.Repr(key))
}

// couldNotLoad is how the 2.18 rules report an unknown filter or test.
func couldNotLoad(name string) string {
	reason := name
	if strings.ContainsFunc(name, func(r rune) bool { return r != '_' && r != '.' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		reason = "invalid plugin name: ansible.builtin." + name
	}
	return fmt.Sprintf(`%s: Could not load "%s": %s`, jinja.SyntaxError, name, value.Repr(reason))
}

func (p *plugins) warn(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if _, repeated := p.warned.LoadOrStore(message, true); !repeated && p.Warn != nil {
		p.Warn(message)
	}
}

// abandoned returns f with a warning.
func (p *plugins) abandoned(f jinja.Func, advice string) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		p.warn("%s", advice)
		return f(c)
	}
}

// python2Method supplies the methods that dicts lost with Python 2.
func (p *plugins) python2Method(receiver value.Value, name string) jinja.Func {
	m, ok := receiver.(value.Mapping)
	if !ok {
		return nil
	}
	switch name {
	case "iteritems", "iterkeys", "itervalues":
		kind := strings.TrimPrefix(name, "iter")
		return p.abandoned(func(c *jinja.Call) (value.Value, error) {
			if err := c.Unpack(""); err != nil {
				return nil, err
			}
			return jinja.ViewOf(m, kind)
		}, fmt.Sprintf("Python 3 has no '%s()'. Write '%s()' instead.", name, kind))
	case "has_key":
		return p.abandoned(unary(func(key value.Value) (value.Value, error) { return value.Contains(m, key) }),
			"Python 3 has no 'has_key()'. Write 'key in dict' instead.")
	}
	return nil
}

// finishFilter applies what Ansible does to every filter's result: what is lazy becomes a list, and
// under the 2.18 rules the text from a serialising filter is never read back as data.
func (p *plugins) finishFilter(name string, filter jinja.Func) jinja.Func {
	verbatim := !p.Modern && p.keepsText(name)
	return p.passUndefined("filter", name, func(c *jinja.Call) (value.Value, error) {
		result, err := filter(c)
		if err != nil {
			return nil, p.failureOf(name, err)
		}
		if verbatim {
			return value.Verbatim(value.Str(result)), nil
		}
		return Unroll(result)
	})
}

func (p *plugins) keepsText(filter string) bool {
	if p.TextFilters == nil {
		return slices.Contains([]string{"string", "to_json", "to_nice_json", "to_yaml", "to_nice_yaml"}, filter)
	}
	return slices.Contains(p.TextFilters, filter)
}

// failureOf gives a filter's error the kind that it has under the rules in force. The kind matters, since default
// recovers from a variable that is undefined and from no other failure.
func (p *plugins) failureOf(name string, err error) error {
	asFilterError := func(message string) error {
		located := diag.Locate(err)
		located.Message, located.Cause = message, filterError("%s", message)
		return &located
	}
	switch {
	case !p.Modern && (name == "to_yaml" || name == "to_nice_yaml") && jinja.IsUndefined(err):
		return asFilterError(name + " - " + err.Error())
	case p.Modern && name == "rekey_on_member" && !jinja.IsUndefined(err):
		return asFilterError(strings.Replace(err.Error(), "cannot correctly turn into dict", "cannot convert to dict.", 1))
	}
	return err
}

// Unroll returns a generator, a range or a dict's view as a list, and anything else as it is.
func Unroll(v value.Value) (value.Value, error) {
	switch v.(type) {
	case *value.Iterator, *value.View, value.Range:
		items, err := value.Items(v)
		return value.NewList(slices.Clone(items)...), err
	}
	return v, nil
}

// modernCall treats methods and functions as filters are treated.
func modernCall(c *jinja.Call, callee jinja.Func) (value.Value, error) {
	if u := firstUndefined(c); u != nil {
		return u, nil
	}
	result := postponing(c, callee)
	if c.Name == "range" {
		return result, nil
	}
	return Unroll(result)
}

// Postponed returns v, or else a value whose use gives err.
func Postponed(v value.Value, err error) value.Value {
	if err == nil {
		return v
	}
	return &value.Undefined{Err: func() error { return err }, Failed: !jinja.IsUndefined(err)}
}

// postponing is Postponed for the result of a call.
func postponing(c *jinja.Call, f jinja.Func) value.Value {
	result, err := f(c)
	if err != nil && !diag.Locate(err).Pos.IsKnown() {
		err = &diag.Error{Message: err.Error(), Pos: c.Pos(), Token: c.Name, Cause: err}
	}
	return Postponed(result, err)
}

// passUndefined applies the modern rule that a filter or test which meets an undefined value is
// undefined itself, and that one which fails only spoils what goes on to use its result.
func (p *plugins) passUndefined(kind, name string, f jinja.Func) jinja.Func {
	if !p.Modern || name == "defined" || name == "undefined" {
		return f
	}
	takesUndefined := slices.Contains([]string{"default", "d", "mandatory", "ternary", "type_debug", "unvault", "vault_encrypted"}, name)
	explaining := func(c *jinja.Call) (value.Value, error) {
		result, err := f(c)
		if err != nil && !jinja.IsUndefined(err) {
			err = failure.OfPlugin(kind, "ansible.builtin."+name, err)
		}
		return result, err
	}
	return func(c *jinja.Call) (value.Value, error) {
		if u := firstUndefined(c); u != nil && !takesUndefined {
			return u, nil
		}
		return postponing(c, explaining), nil
	}
}

func firstUndefined(c *jinja.Call) *value.Undefined {
	for _, arg := range c.Args {
		if u, ok := arg.(*value.Undefined); ok && !u.Lenient {
			return u
		}
	}
	for _, arg := range c.Kwargs.All() {
		if u, ok := arg.(*value.Undefined); ok && !u.Lenient {
			return u
		}
	}
	return nil
}

// unary makes a filter or test that takes nothing but its subject.
func unary(f func(value.Value) (value.Value, error)) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		var v value.Value
		if err := c.Unpack("value", &v); err != nil {
			return nil, err
		}
		return f(v)
	}
}

// onString makes a filter or test that takes nothing but a str.
func onString[T any](f func(string) T) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		var s string
		if err := c.Unpack("value", &s); err != nil {
			return nil, err
		}
		return f(s), nil
	}
}

// text is Ansible's to_text: bytes are decoded, and anything else is printed.
func text(v value.Value) (string, error) {
	if data, ok := v.(value.Bytes); ok {
		return string(data), nil
	}
	return value.ToStr(v)
}

func filterError(format string, args ...any) error {
	return value.Errorf("AnsibleFilterError", format, args...)
}

func typeError(format string, args ...any) error { return value.Errorf("TypeError", format, args...) }

func class(v value.Value) string { return "<class '" + value.TypeName(v) + "'>" }

func is[T any](v value.Value) bool {
	_, ok := v.(T)
	return ok
}

// asSequence returns the items of a list, a tuple or a range.
func asSequence(v value.Value) ([]value.Value, bool) {
	if is[value.Range](v) {
		items, err := value.Items(v)
		return items, err == nil
	}
	return value.AsSlice(v)
}
