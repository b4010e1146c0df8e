package templar

import (
	"sync"

	"github.com/slipway-project/slipway/internal/value"
)

// HostTable is the raw value of hostvars.
type HostTable interface {
	HostNames() []string
	// HostVars returns a host's variables outside any play. Their rendered values are kept in
	// shared, for all hosts to reuse, so the table must hand out a new one when any variable changes.
	HostVars(name string) (vars Vars, shared *sync.Map, found bool, err error)
}

type hostvars struct {
	scope *Scope
	table HostTable
}

func (h hostvars) Len() int            { return len(h.table.HostNames()) }
func (h hostvars) Keys() []value.Value { return h.scope.keys(h.table.HostNames()) }
func (h hostvars) TypeName() string    { return "HostVars" }

func (h hostvars) Lookup(key value.Value) (value.Value, bool, error) {
	name, ok := value.AsString(key)
	if !ok {
		return nil, false, nil
	}
	vars, shared, found, err := h.table.HostVars(name)
	if !found || err != nil {
		return nil, false, err
	}
	if lookahead := h.scope.lookahead; lookahead.hasUnknowns() { // what others have rendered does not show what it was made of
		vars, shared = watchedVars{vars, lookahead}, &sync.Map{}
	}
	return &hostView{h.scope, vars, shared}, true, nil
}

// hostView is hostvars[name].
type hostView struct {
	caller *Scope
	vars   Vars
	shared *sync.Map
}

func (h *hostView) Len() int            { return len(h.vars.Names()) }
func (h *hostView) Keys() []value.Value { return h.caller.keys(h.vars.Names()) }
func (h *hostView) TypeName() string    { return "HostVarsVars" }

func (h *hostView) HasKey(key value.Value) bool { return key != "hostvars" && hasVariable(h.vars, key) }

func hasVariable(vars Vars, key value.Value) bool {
	name, isText := value.AsString(key)
	_, found, _ := vars.Raw(name) // one that cannot be read is reported when it is used
	return isText && found
}

func (h *hostView) Lookup(key value.Value) (value.Value, bool, error) {
	name, ok := value.AsString(key)
	if !ok || name == "hostvars" {
		return nil, false, nil
	}
	if cached, ok := h.shared.Load(name); ok {
		known := cached.(resolution)
		h.caller.tainted = h.caller.tainted || known.tainted
		return known.value, true, nil
	}
	scope := h.caller.over(h.vars)
	known, found, pure, err := scope.resolveVariable(name, nil)
	if u, undefined := known.value.(*value.Undefined); undefined {
		if scope.engine.Modern || u.Failed {
			return known.value, true, nil
		}
		raw, _, _ := h.vars.Raw(name) // it has just been found
		known.value, err = scope.RenderLenient(raw)
		known.tainted = scope.tainted
	}
	if found && pure && err == nil {
		h.shared.Store(name, known)
	}
	return known.value, found, err
}

// allVars is the variable vars. Under the 2.18 rules its values are not rendered.
type allVars struct{ scope *Scope }

func (a allVars) Len() int            { return len(a.scope.Names()) }
func (a allVars) Keys() []value.Value { return a.scope.keys(a.scope.Names()) }

func (a allVars) HasKey(key value.Value) bool { return hasVariable(a.scope.vars, key) }

func (a allVars) Lookup(key value.Value) (value.Value, bool, error) {
	name, ok := value.AsString(key)
	if !ok || name == "vars" {
		return nil, false, nil
	}
	if a.scope.engine.Modern {
		return a.scope.Lookup(name)
	}
	raw, found, err := a.scope.vars.Raw(name)
	if !found || err != nil {
		return nil, false, err
	}
	v, _, err := transform(raw, func(leaf value.Value) (value.Value, bool, error) {
		if t, ok := leaf.(*value.Template); ok {
			return t.Source, true, nil
		}
		return a.scope.renderLeaf(leaf)
	})
	return v, true, err
}
