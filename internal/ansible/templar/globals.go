package templar

import (
	"errors"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/failure"
	"github.com/slipway-project/slipway/internal/ansible/filters"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// The built-in filters and tests whose results depend on more than their arguments.
const (
	chanceFilters  = "random shuffle password_hash strftime vault"
	readingFilters = "fileglob realpath"
	readingTests   = "exists link_exists directory is_dir file is_file link is_link mount is_mount same_file is_same_file vaulted_file"
)

// ErrRefused marks a lookup that Slipway would not run. errors='ignore' does not hide that, since the lookup has not failed.
var ErrRefused = errors.New("refused")

func (e *Engine) installGlobals() {
	env := e.text
	env.Globals["lookup"], env.Globals["query"] = lookupFunction(false), lookupFunction(true)
	env.Globals["q"] = env.Globals["query"]
	env.Globals["now"] = scoped(now)
	env.Globals["undef"] = jinja.Func(undef)
	env.Globals[unknownFunction] = jinja.Func(unknown)
	if !e.Modern {
		env.Filters["type_debug"] = classicTypeName(env.Filters["type_debug"])
	}
	for _, name := range strings.Fields(chanceFilters) {
		if filter, ok := env.Filters[name]; ok {
			env.Filters[name] = remembered(name, engine.Chance, filter)
		}
	}
	for _, name := range strings.Fields(readingFilters) {
		env.Filters[name] = remembered(name, engine.Reading, env.Filters[name])
	}
	for _, name := range strings.Fields(readingTests) {
		env.Tests[name] = remembered("is "+name, engine.Reading, env.Tests[name])
	}
	for _, name := range strings.Fields("b64encode b64decode urlencode password_hash") {
		env.Filters[name] = encoding(env.Filters[name])
	}
	env.Filters["unvault"] = concealing(env.Filters["unvault"])
}

// scoped adapts a function whose result may differ from one call to the next.
func scoped(f func(*Scope, *jinja.Call) (value.Value, error)) jinja.Func {
	return func(call *jinja.Call) (value.Value, error) {
		s := call.Scope.(*Scope)
		s.impure = true
		if err := s.lookahead.spoil(); err != nil {
			return nil, err
		}
		return f(s, call)
	}
}

func now(s *Scope, call *jinja.Call) (value.Value, error) {
	var utc bool
	var format string
	err := call.Unpack("utc? fmt??", &utc, &format)
	at := s.now()
	if utc {
		at = at.UTC()
	}
	if format != "" {
		return naive(at).Strftime(format), err
	}
	return naive(at), err
}

func undef(call *jinja.Call) (value.Value, error) {
	var hint jinja.Any
	err := call.Unpack("hint?", &hint)
	if !value.Truthy(hint.Value) {
		hint.Value = "Mandatory variable has not been overridden"
	}
	pos := call.Pos()
	return &value.Undefined{Err: func() error {
		return diag.At(pos, value.Errorf(value.UndefinedError, "%s", value.Str(hint.Value)))
	}}, err
}

func lookupFunction(wantList bool) jinja.Func {
	return func(call *jinja.Call) (value.Value, error) {
		s := call.Scope.(*Scope)
		s.impure = true
		result, err := s.callLookup(call, wantList)
		if s.engine.Modern {
			return filters.Postponed(result, diag.At(call.Pos(), err)), nil
		}
		return result, err
	}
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
	allowsUnsafe, _ := options.Delete("allow_unsafe")
	terms, err := s.lookupTerms(name, call.Args[1:])
	if err != nil {
		return nil, err
	}
	if locals := call.Locals(); locals.Len() > 0 {
		s = s.With(untrustedIf(s.tainted, locals))
	}
	wasTainted := s.tainted
	result, err := s.RunLookup(name, terms, options)
	isTrusted := !s.engine.Modern && (s.engine.Classic.TrustsLookups || value.Truthy(allowsUnsafe))
	if isTrusted && readsOnlyTheController(name) {
		s.tainted = wasTainted
	}
	isOwnFailure := err != nil && !jinja.IsUndefined(err) && !errors.Is(err, errTooEarly) && !errors.Is(err, ErrRefused)
	if isOwnFailure && (onError == "ignore" || onError == "warn") {
		if onError == "warn" && s.isHushed {
			s.engine.Warn("The lookup '" + name + "' failed. no_log hides why.")
		} else if onError == "warn" {
			s.Warn(err.Error())
		}
		if wantList {
			return value.NewList(), nil
		}
		return nil, nil
	}
	if err != nil || wantList || isTrusted { // Ansible joins only what it marks as unsafe
		return result, err
	}
	return joinLookup(result), nil
}

// readsOnlyTheController reports whether a lookup is sure not to pass on a variable, which a host may have given.
func readsOnlyTheController(lookup string) bool {
	return slices.Contains(strings.Fields("file unvault env pipe lines ini csvfile"), module.ShortName(lookup))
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
	skipsUndefined := strings.HasSuffix(name, "first_found") && !s.engine.Modern
	for _, term := range terms {
		if undefined, ok := term.(*value.Undefined); ok && (len(terms) == 1 || !skipsUndefined) {
			return nil, undefined.Err()
		}
	}
	trusted, source := !s.tainted, s.source
	mayRender := func(text string) bool {
		return datafile.HasTemplate(text) && !s.engine.RefusesEmbeddedTemplates && (trusted || strings.Contains(source, text))
	}
	rendered, _, err := transform(value.Tuple(terms), func(leaf value.Value) (value.Value, bool, error) {
		if text, ok := leaf.(string); ok && mayRender(text) {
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
	result, err := s.rememberedLookup(name, terms, options)
	s.tainted, s.impure = true, true
	if err != nil && s.engine.Modern && !jinja.IsUndefined(err) {
		err = failure.OfPlugin("lookup", name, err)
	}
	return result, err
}

// joinLookup is what lookup() makes of a list: strings joined by commas, or a lone item itself.
func joinLookup(result value.Value) value.Value {
	items, _ := value.AsSlice(result)
	if dict, isDict := result.(*value.Dict); isDict { // a Python plugin may return one, which counts as its keys
		items = dict.Keys()
	}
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
