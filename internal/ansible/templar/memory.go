package templar

import (
	"fmt"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// Remembering makes the scope take from memory, which may be nil, whatever would differ in a resumed run.
func (s *Scope) Remembering(memory *engine.Memory) *Scope {
	s.memory = memory
	return s
}

func (s *Scope) now() time.Time {
	if s.memory == nil {
		return time.Now()
	}
	at, _ := s.memory.Recall("now", nil, engine.Chance, func() (value.Value, error) { return time.Now().UnixMicro(), nil }) // it cannot fail
	micros, _ := value.AsInt(at)
	return time.UnixMicro(micros)
}

// remembered wraps a filter or test whose result depends on more than its arguments.
func remembered(name string, volatility engine.Volatility, f jinja.Func) jinja.Func {
	return scoped(func(s *Scope, call *jinja.Call) (value.Value, error) {
		if s.memory == nil || call.Kwargs.Get("seed") != nil {
			return f(call)
		}
		question := value.Tuple{call.Kwargs.Copy()}
		for _, arg := range call.Args {
			switch arg.(type) {
			case value.Range:
				arg = value.Repr(arg)
			case value.Iterable: // it may give its items only once
				arg = value.TypeName(arg)
			}
			question = append(question, arg)
		}
		return s.memory.Recall("'"+name+"'", question, volatility, func() (value.Value, error) { return f(call) })
	})
}

func (s *Scope) rememberedLookup(name string, terms []value.Value, options *value.Dict) (value.Value, error) {
	look := func() (value.Value, error) { return s.engine.Lookup(s, name, terms, options) }
	volatility, short := engine.Effect, name[strings.LastIndexByte(name, '.')+1:]
	switch short {
	// These depend only on variables, the settings and the environment, which no run changes and the user may have put right.
	case "list", "items", "flattened", "indexed_items", "dict", "nested", "cartesian", "together", "subelements", "sequence",
		"vars", "varnames", "inventory_hostnames", "config", "env", "template":
		return look()
	case "file", "unvault", "fileglob", "first_found", "ini", "csvfile":
		volatility = engine.Reading
	case "random_choice":
		volatility = engine.Chance
	}
	if err := s.lookahead.spoil(); err != nil {
		return nil, err
	}
	if volatility == engine.Effect && s.engine.AfterEffect != nil {
		defer s.engine.AfterEffect()
	}
	if s.memory == nil {
		return look()
	}
	found, err := s.memory.Recall(fmt.Sprintf("the lookup '%s'", short), value.Tuple{value.Tuple(terms), options.Copy()}, volatility, look)
	if short == "password" || short == "unvault" {
		s.memory.Conceal(found)
	}
	return found, err
}

// concealing wraps a filter whose result is a secret.
func concealing(f jinja.Func) jinja.Func {
	return func(call *jinja.Call) (value.Value, error) {
		result, err := f(call)
		if s := call.Scope.(*Scope); s.memory != nil && err == nil {
			s.memory.Conceal(result)
		}
		return result, err
	}
}

// encoding wraps a filter whose result gives away a secret in its input, in a form that no search would find.
func encoding(f jinja.Func) jinja.Func {
	return func(call *jinja.Call) (value.Value, error) {
		result, err := f(call)
		if input, isText := value.AsString(call.Args[0]); isText && err == nil {
			call.Scope.(*Scope).memory.ConcealDerived(input, result)
		}
		return result, err
	}
}
