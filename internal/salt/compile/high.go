// Package compile turns sls files into the ordered calls of state functions that Salt would make.
package compile

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// Highstate is the states of some sls files, as they were declared.
type Highstate struct {
	declarations []*declaration
	byID         map[string]*declaration
	// extensions are the bodies of each "extend", and exclusions the items of each "exclude".
	extensions []*declaration
	exclusions []value.Value
	warn       func(doubt *diag.Error)
}

// declaration is an ID with its states.
type declaration struct {
	id, sls, env string
	pos          diag.Pos
	states       []*state
}

// state is one module's part of a declaration.
type state struct {
	module string
	// items are the function's name, and dicts of one argument each.
	items []value.Value
}

func (d *declaration) state(module string) *state {
	if i := slices.IndexFunc(d.states, func(s *state) bool { return s.module == module }); i >= 0 {
		return d.states[i]
	}
	return nil
}

// ensure returns the module's state, which it adds if need be.
func (d *declaration) ensure(module string) *state {
	if d.state(module) == nil {
		d.states = append(d.states, &state{module: module})
	}
	return d.state(module)
}

// argumentOf takes an item such as {"mode": 644} apart.
func argumentOf(item value.Value) (key string, v value.Value, ok bool) {
	if d, isDict := item.(*value.Dict); isDict {
		for key, v := range d.All() {
			return value.Str(key), v, true
		}
	}
	return "", nil, false
}

func argument(key string, v value.Value) *value.Dict { return value.DictOf(key, v) }

// index returns the position of an argument, or -1.
func (s *state) index(key string) int {
	return slices.IndexFunc(s.items, func(item value.Value) bool {
		name, _, ok := argumentOf(item)
		return ok && name == key
	})
}

// Data returns the states as state.show_sls shows them. It shares their arguments.
func (h *Highstate) Data() *value.Dict {
	high := &value.Dict{Ordered: true}
	if h.extensions != nil {
		extensions := value.NewList()
		for _, d := range h.extensions {
			extensions.Append(value.DictOf(d.id, d.data()))
		}
		high.Set("__extend__", extensions)
	}
	if h.exclusions != nil {
		high.Set("__exclude__", value.NewList(h.exclusions...))
	}
	for _, d := range h.declarations {
		high.Set(d.id, d.data())
	}
	return high
}

func (d *declaration) data() *value.Dict {
	body := &value.Dict{Ordered: true}
	for _, s := range d.states {
		body.Set(s.module, value.NewList(s.items...))
	}
	body.Set("__sls__", d.sls)
	body.Set("__env__", d.env)
	return body
}

// clone returns a copy whose declarations can be extended.
func (h *Highstate) clone() *Highstate {
	copied := &Highstate{byID: make(map[string]*declaration, len(h.byID)), exclusions: h.exclusions, warn: h.warn}
	for _, d := range h.declarations {
		twin := &declaration{id: d.id, sls: d.sls, env: d.env, pos: d.pos}
		for _, s := range d.states {
			twin.states = append(twin.states, &state{s.module, slices.Clone(s.items)})
		}
		copied.declarations, copied.byID[d.id] = append(copied.declarations, twin), twin
	}
	return copied
}

// reference is a state, by its ID and module.
type reference struct{ id, module string }

// named returns the states of a module that have name as an argument's value, as Salt finds a state by name.
func (h *Highstate) named(name, module string) (found []reference) {
	for _, d := range h.declarations {
		if s := d.state(module); s != nil {
			for _, item := range s.items {
				if _, v, ok := argumentOf(item); ok && value.Equal(v, name) {
					found = append(found, reference{d.id, module})
				}
			}
		}
	}
	return found
}

// find returns the states that "module: name" means.
func (h *Highstate) find(name, module string) []reference {
	if d := h.byID[name]; d != nil && d.state(module) != nil {
		return []reference{{name, module}}
	}
	return h.named(name, module)
}

func (h *Highstate) ids() []string {
	ids := make([]string, len(h.declarations))
	for i, d := range h.declarations {
		ids[i] = d.id
	}
	return ids
}

func isOneOf(word, words string) bool { return slices.Contains(strings.Fields(words), word) }

// joined returns mistakes as one error, or nil.
func joined(mistakes diag.List) error {
	if len(mistakes) == 0 {
		return nil
	}
	return mistakes
}
