package compile

import (
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// notInherited are the arguments that "use" leaves behind.
const notInherited = "name names require watch onfail onfail_stop onchanges prereq use " +
	"require_in watch_in onfail_in onchanges_in prereq_in use_in"

// turner writes the requisites that act on another state as extensions of that state.
type turner struct {
	high       *Highstate
	extensions []*declaration
	byName     map[string]*declaration
	mistakes   diag.List
}

// turnRequisites applies every _in form, "use" and "prereq". As in Salt, listen_in is left to the runtime.
func (h *Highstate) turnRequisites() diag.List {
	t := &turner{high: h, byName: map[string]*declaration{}}
	for _, d := range h.declarations {
		for _, s := range d.states {
			for _, item := range s.items {
				if key, v, _ := argumentOf(item); isOneOf(key, "require_in watch_in onfail_in onchanges_in prereq prereq_in use use_in") {
					t.turn(d, s, key, v)
				}
			}
		}
	}
	return append(t.mistakes, h.extend(t.extensions, false)...)
}

// extensionOf returns the extension of a state, to which from adds.
func (t *turner) extensionOf(to reference, from *declaration) *state {
	e := t.byName[to.id]
	if e == nil {
		e = &declaration{id: to.id, env: from.env, pos: from.pos}
		t.extensions, t.byName[to.id] = append(t.extensions, e), e
	}
	return e.ensure(to.module)
}

func (t *turner) turn(d *declaration, s *state, key string, written value.Value) {
	self, kind := reference{d.id, s.module}, strings.TrimSuffix(key, "_in")
	for _, other := range t.targets(d, key, written) {
		switch key {
		case "prereq":
			for _, found := range t.high.find(other.id, other.module) {
				t.add(found, d, argument("prerequired", self.list()))
			}
		case "use", "use_in":
			t.use(d, self, other, key == "use")
		case "prereq_in":
			t.add(self, d, argument("prerequired", other.list()))
			fallthrough
		default:
			t.extensionOf(other, d).extend(argument(kind, self.list()))
			e := t.byName[other.id]
			e.sls, e.env, e.pos = d.sls, d.env, d.pos
		}
	}
}

func (t *turner) add(to reference, from *declaration, item value.Value) {
	s := t.extensionOf(to, from)
	s.items = append(s.items, item)
}

func (r reference) list() *value.List { return value.NewList(argument(r.module, r.id)) }

// use hands the arguments of one state to another that lacks them.
func (t *turner) use(d *declaration, self, other reference, inherits bool) {
	found := t.high.find(other.id, other.module)
	if found == nil {
		t.high.warn(diag.Errorf(d.pos, "state '%s' in SLS '%s' shares its arguments with '%s: %s', which does not exist", d.id, d.sls, other.module, other.id).Suggesting(other.id, t.high.ids()))
	}
	for _, heir := range found {
		model := self
		if inherits {
			heir, model = self, heir
		}
		has := t.high.byID[heir.id].state(heir.module)
		for _, item := range t.high.byID[model.id].state(model.module).items {
			if key, _, ok := argumentOf(item); ok && item.(*value.Dict).Len() == 1 && !isOneOf(key, notInherited) && has.index(key) < 0 {
				t.add(heir, d, item)
			}
		}
	}
}

// targets returns the states that a requisite names. As in Salt, each item brings those before it
// once more, unless it is an sls.
func (t *turner) targets(d *declaration, key string, written value.Value) (all []reference) {
	if pairs, isDict := written.(*value.Dict); isDict {
		for module, name := range pairs.All() {
			all = append(all, t.resolve(d, key, value.DictOf(module, name))...)
		}
		return all
	}
	items, isList := value.AsSlice(written)
	if !isList && written != nil {
		t.high.warn(diag.Errorf(d.pos, "%s in state '%s' in SLS '%s' is not a list, so it has no effect", key, d.id, d.sls))
	}
	var sofar []reference
	for _, item := range items {
		found := t.resolve(d, key, item)
		if module, _, _ := argumentOf(item); module == "sls" {
			sofar = nil
		} else if found == nil {
			continue
		}
		sofar = append(sofar, found...)
		all = append(all, sofar...)
	}
	return all
}

func (t *turner) resolve(d *declaration, key string, item value.Value) (found []reference) {
	module, name, ok := argumentOf(item)
	if !ok {
		module, name = "id", item
	}
	switch before, _, dotted := strings.Cut(module, "."); {
	case dotted:
		t.mistakes = append(t.mistakes, diag.Errorf(d.pos, "Invalid requisite in %s: %s for %s, in SLS '%s'. Requisites must not "+
			"contain dots, did you mean '%s'?", strings.TrimSuffix(key, "_in"), module, value.Str(name), d.sls, before))
		return nil
	case module == "sls":
		for _, other := range t.high.declarations {
			for _, s := range other.states {
				if other.sls == value.Str(name) {
					found = append(found, reference{other.id, s.module})
				}
			}
		}
	case module == "id":
		found = t.high.bare(value.Str(name))
	default:
		return []reference{{value.Str(name), module}}
	}
	if found == nil && key != "prereq" {
		t.high.warn(diag.Errorf(d.pos, "%s in state '%s' in SLS '%s' names '%s', which matches no state, so it has no effect", key, d.id, d.sls, value.Str(name)).
			Suggesting(value.Str(name), t.high.ids()))
	}
	return found
}

// bare returns the first state of an ID, or else the first that has it as its name.
func (h *Highstate) bare(name string) []reference {
	if d := h.byID[name]; d != nil && len(d.states) > 0 {
		return []reference{{name, d.states[0].module}}
	}
	for _, d := range h.declarations {
		for _, s := range d.states {
			if i := s.index("name"); i >= 0 && value.Equal(s.items[i].(*value.Dict).Get("name"), name) {
				return []reference{{d.id, s.module}}
			}
		}
	}
	return nil
}
