package templar

import (
	"errors"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

func (e *Engine) installGlobals() {
	env := e.text
	env.Globals["lookup"] = scoped(func(s *Scope, call *jinja.Call) (value.Value, error) { return s.callLookup(call, false) })
	env.Globals["query"] = scoped(func(s *Scope, call *jinja.Call) (value.Value, error) { return s.callLookup(call, true) })
	env.Globals["q"] = env.Globals["query"]
	env.Globals["now"] = scoped(e.now)
	env.Globals["undef"] = jinja.Func(undef)
	for _, name := range []string{"random", "shuffle", "password_hash", "strftime", "vault"} {
		if filter, ok := env.Filters[name]; ok {
			env.Filters[name] = scoped(func(_ *Scope, call *jinja.Call) (value.Value, error) { return filter(call) })
		}
	}
}

// scoped adapts a function whose result may differ from one call to the next.
func scoped(f func(*Scope, *jinja.Call) (value.Value, error)) jinja.Func {
	return func(call *jinja.Call) (value.Value, error) {
		s := call.Scope.(*Scope)
		s.impure = true
		return f(s, call)
	}
}

func argument(call *jinja.Call, index int, name string) value.Value {
	if index < len(call.Args) {
		return call.Args[index]
	}
	return call.Kwargs.Get(name)
}

func (e *Engine) now(_ *Scope, call *jinja.Call) (value.Value, error) {
	at := time.Now()
	if value.Truthy(argument(call, 0, "utc")) {
		at = at.UTC()
	}
	now := naive(at)
	if format := argument(call, 1, "fmt"); value.Truthy(format) {
		return e.strftime(now, value.Str(format))
	}
	return now, nil
}

func (e *Engine) strftime(t value.Time, format string) (value.Value, error) {
	return e.Scope(Overlay(nil, value.DictOf("t", t, "format", Final{format}))).Evaluate("t.strftime(format)", diag.Pos{})
}

func undef(call *jinja.Call) (value.Value, error) {
	hint := argument(call, 0, "hint")
	if _, undefined := hint.(*value.Undefined); undefined || !value.Truthy(hint) {
		hint = "Mandatory variable has not been overridden"
	}
	return &value.Undefined{Err: func() error { return value.Errorf(value.UndefinedError, "%s", value.Str(hint)) }}, nil
}

func (s *Scope) callLookup(call *jinja.Call, wantList bool) (value.Value, error) {
	if len(call.Args) == 0 {
		return nil, errors.New("lookup() needs the name of a lookup plugin")
	}
	name, options := value.Str(call.Args[0]), call.Kwargs.Copy()
	if asked, _ := options.Delete("wantlist"); value.Truthy(asked) {
		wantList = true
	}
	onError, _ := options.Delete("errors")
	options.Delete("allow_unsafe") // a lookup's result is never evaluated
	terms, err := s.lookupTerms(name, call.Args[1:])
	if err != nil {
		return nil, err
	}
	if locals := call.Locals(); locals.Len() > 0 {
		s = s.With(untrustedIf(s.tainted, locals))
	}
	result, err := s.RunLookup(name, terms, options)
	if err != nil && !jinja.IsUndefined(err) && (onError == "ignore" || onError == "warn") {
		if onError == "warn" {
			s.engine.Warn(err.Error())
		}
		if wantList {
			return value.NewList(), nil
		}
		return nil, nil
	}
	if err != nil || wantList {
		return result, err
	}
	return joinLookup(result), nil
}

func untrustedIf(tainted bool, vars *value.Dict) *value.Dict {
	wrapped := value.NewDict(vars.Len())
	for name, v := range vars.All() {
		if tainted {
			wrapped.Set(name, Untrusted{v})
		} else {
			wrapped.Set(name, Final{v})
		}
	}
	return wrapped
}

// lookupTerms renders {{ }} written inside a term, as in lookup('file', '{{ dir }}/x').
func (s *Scope) lookupTerms(name string, terms []value.Value) ([]value.Value, error) {
	for _, term := range terms {
		if undefined, ok := term.(*value.Undefined); ok && (len(terms) == 1 || !strings.HasSuffix(name, "first_found")) {
			return nil, undefined.Err()
		}
	}
	skipsUndefined := strings.HasSuffix(name, "first_found")
	trusted, source := !s.tainted, s.source
	rendered, _, err := transform(value.Tuple(terms), func(leaf value.Value) (value.Value, bool, error) {
		if text, ok := leaf.(string); ok && datafile.HasTemplate(text) && (trusted || strings.Contains(source, text)) {
			if skipsUndefined {
				return &value.Template{Source: text}, true, nil
			}
			return s.renderLeaf(&value.Template{Source: text})
		}
		if _, undefined := leaf.(*value.Undefined); undefined && skipsUndefined {
			return leaf, false, nil
		}
		settled, err := settle(leaf)
		return settled, true, err
	})
	if err != nil {
		return nil, err
	}
	return rendered.(value.Tuple), nil
}

// RunLookup runs a lookup plugin. Whatever it returns is untrusted.
func (s *Scope) RunLookup(name string, terms []value.Value, options *value.Dict) (value.Value, error) {
	result, err := s.engine.Lookup(s, name, terms, options)
	s.tainted, s.impure = true, true
	return result, err
}

// joinLookup is what lookup() makes of a list: strings joined by commas, or a lone item itself.
func joinLookup(result value.Value) value.Value {
	items, _ := value.AsSlice(result)
	if len(items) == 1 {
		return items[0]
	}
	texts := make([]string, len(items))
	for i, item := range items {
		var isText bool
		if texts[i], isText = value.AsString(item); !isText {
			return result
		}
	}
	if len(items) == 0 {
		return result
	}
	return strings.Join(texts, ",")
}
