package compile

import (
	"slices"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

// requisites are the arguments that an extension adds to, where it replaces any other.
const requisites = "require require_any watch watch_any onchanges onchanges_any onfail onfail_any onfail_all onfail_stop " +
	"prereq prerequired listen"

// extend applies extensions. One that was written may add a new module's state to an ID;
// one that stands for a requisite must find its state.
func (h *Highstate) extend(extensions []*declaration, written bool) (mistakes diag.List) {
	for _, e := range extensions {
		d, module := h.byID[e.id], e.states[0].module
		if d == nil || !written && d.state(module) == nil {
			found := h.named(e.id, module)
			if len(found) != 1 {
				mistakes = append(mistakes, h.cannotExtend(e, len(found)))
				continue
			}
			d = h.byID[found[0].id]
		}
		if slices.ContainsFunc(h.exclusions, func(exclusion value.Value) bool { return excludedSLS(exclusion) == e.sls && e.sls != "" }) {
			continue
		}
		for _, more := range e.states {
			s := d.state(more.module)
			if s == nil {
				if !written {
					h.warn(diag.Errorf(e.pos, "there is no '%s' state with the ID '%s', so what SLS '%s' adds to it has no effect", more.module, d.id, e.sls))
				}
				d.ensure(more.module).items = slices.Clone(more.items)
				continue
			}
			for _, item := range more.items {
				if !s.extend(item) {
					key, _, _ := argumentOf(item)
					mistakes = append(mistakes, diag.Errorf(e.pos, "The %s statement in state '%s' in SLS '%s' needs to be formed as a list", key, d.id, e.sls))
				}
			}
		}
		for i := 0; written && i < len(e.states); i++ {
			mistakes = append(mistakes, h.verify(&declaration{id: d.id, sls: d.sls, pos: e.pos}, d.state(e.states[i].module))...)
		}
	}
	return mistakes
}

func (h *Highstate) cannotExtend(e *declaration, candidates int) error {
	mistake := diag.Errorf(e.pos, "Cannot extend ID '%s' in '%s:%s'. It is not part of the high state.\n"+
		"This is likely due to a missing include statement or an incorrectly typed ID.\n"+
		"Ensure that a state with an ID of '%[1]s' is available\nin environment '%[2]s' and to SLS '%[3]s'", e.id, e.env, e.sls)
	switch module := e.states[0].module; {
	case candidates > 1:
		return mistake.WithHint("several '%s' states have that name; use the ID of one", module)
	case h.byID[e.id] != nil:
		return mistake.WithHint("that ID has no '%s' state", module)
	}
	return mistake.Suggesting(e.id, h.ids())
}

func isFunction(item value.Value) bool {
	_, isText := value.AsString(item)
	return isText
}

// extend puts an item in the place of its like, or adds it. It fails if a requisite is not a list.
func (s *state) extend(item value.Value) bool {
	key, v, isArgument := argumentOf(item)
	placed := false
	for i, old := range s.items {
		oldKey, oldValue, wasArgument := argumentOf(old)
		switch same := isArgument && wasArgument && key == oldKey; {
		case same && isOneOf(key, requisites):
			first, wasList := value.AsSlice(oldValue)
			second, isList := value.AsSlice(v)
			if !wasList || !isList {
				return false
			}
			longer := old.(*value.Dict).Copy()
			longer.Set(key, value.NewList(slices.Concat(first, second)...))
			s.items[i], placed = longer, true
		case same || isFunction(item) && isFunction(old) || key == "name" && oldKey == "names":
			s.items[i], placed = item, true
		}
	}
	if !placed {
		s.items = append(s.items, item)
	}
	return true
}

// excludedSLS returns the glob of an exclusion, or "" if it is not one of sls names.
func excludedSLS(exclusion value.Value) string {
	if key, v, _ := argumentOf(exclusion); key == "sls" {
		exclusion = v
	}
	glob, _ := value.AsString(exclusion)
	return glob
}

func (h *Highstate) excludes(d *declaration) bool {
	return slices.ContainsFunc(h.exclusions, func(exclusion value.Value) bool {
		key, v, _ := argumentOf(exclusion)
		return key == "id" && value.Equal(v, d.id) || d.sls != "" && pyre.Glob(excludedSLS(exclusion), d.sls)
	})
}
