package templar

import (
	"github.com/slipway-project/slipway/internal/ansible/failure"
	"github.com/slipway-project/slipway/internal/ansible/filters"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// Plugin is a filter, test or lookup of the project or of a collection.
type Plugin struct {
	// Native, if set, names the built-in one that stands for it, and the rest is unset.
	Native string
	// File holds its code.
	File string
	// Obstacle says why Call is sure to fail, if it is.
	Obstacle func() error
	Call     func(s *Scope, args []value.Value, kwargs *value.Dict) (value.Value, error)
}

// CoreConfigLookup asks a Finder for ansible-core's own lookup "config". No playbook can spell it as a plugin's name.
const CoreConfigLookup = "config of ansible-core"

// Finder finds the plugin of that name. It returns nil to leave the name to the built-in ones.
type Finder func(kind plugins.Kind, name string, isNative func(string) bool) (*Plugin, error)

// FindPlugin finds a filter or test that is not built in, or that replaces one that is.
func (e *Engine) FindPlugin(name string, isTest bool) (*Plugin, error) {
	if isTest {
		return e.Find(plugins.Test, name, e.isNativeTest)
	}
	return e.Find(plugins.Filter, name, e.isNativeFilter)
}

func (e *Engine) installFinder() {
	if e.Find == nil {
		return
	}
	env := e.text
	e.isNativeFilter = func(name string) bool { return env.Filters[name] != nil || env.Filters[module.ShortName(name)] != nil }
	e.isNativeTest = func(name string) bool { return env.Tests[name] != nil || env.Tests[module.ShortName(name)] != nil }
	env.Override = func(name string, isTest bool) (jinja.Func, error) {
		switch plugin, err := e.FindPlugin(name, isTest); {
		case plugin == nil:
			return nil, err
		case plugin.Native == "":
			return scoped(func(s *Scope, call *jinja.Call) (value.Value, error) { return plugin.apply(s, call, isTest) }), nil
		case isTest:
			return env.Tests[plugin.Native], nil
		default:
			return env.Filters[plugin.Native], nil
		}
	}
}

func (p *Plugin) apply(s *Scope, call *jinja.Call, isTest bool) (value.Value, error) {
	if !s.engine.Modern {
		return p.Call(s, call.Args, call.Kwargs)
	}
	if err := value.DeepDefined(value.Tuple{value.Tuple(call.Args), call.Kwargs.Copy()}); err != nil {
		return filters.Postponed(nil, err), nil
	}
	result, err := p.Call(s, call.Args, call.Kwargs)
	if err != nil && !jinja.IsUndefined(err) {
		err = failure.OfPlugin(map[bool]string{false: "filter", true: "test"}[isTest], call.Name, err)
	}
	return filters.Postponed(result, diag.At(call.Pos(), err)), nil
}

// Distrust marks what is being evaluated as untrusted.
func (s *Scope) Distrust() { s.tainted = true }

// Only returns a scope that has just these variables.
func (s *Scope) Only(vars *value.Dict) *Scope { return s.over(Overlay(nil, vars)) }

// Open returns what a HostTable or a vault's value stands for, without reading all of hostvars.
func (s *Scope) Open(raw value.Value) (value.Value, error) {
	opened, _, err := s.renderLeaf(raw)
	return opened, err
}

// MapLeaves returns v with change applied to everything in it that is no list, tuple or dict.
func MapLeaves(v value.Value, change func(value.Value) (value.Value, error)) (value.Value, error) {
	mapped, _, err := transform(v, func(leaf value.Value) (value.Value, bool, error) {
		changed, err := change(leaf)
		return changed, true, err
	})
	return mapped, err
}
