package run

import (
	"fmt"
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/control"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/keyvalue"
	"github.com/slipway-project/slipway/internal/ansible/keyword"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// readArgs finds the module and renders its arguments: its defaults, then those that a template
// gives whole, then those written out.
func (a *attempt) readArgs() error {
	task := a.x.task
	if a.module = task.Module; a.module == nil {
		name, err := a.scope.Render(task.Action)
		if err == nil {
			a.module, err = a.x.Loader.Resolve(value.Str(name), task.Collections)
		}
		if err != nil {
			return err
		}
		if a.module.Run == nil && control.SteersFlow(a.module.Name) {
			return fmt.Errorf("'%s' must be written out, not named by a template", a.module.Name)
		}
	}
	if a.module.Unsupported != nil {
		return a.module.Unsupported
	}
	a.args, a.tainted = value.NewDict(task.Args.Len()), map[string]bool{}
	if err := a.addDefaults(); err != nil {
		return err
	}
	written, wholes := task.Args, []value.Value{task.ArgsFrom, task.MoreArgsFrom}
	if task.Module == nil && !a.module.FreeForm { // only now is it known that free text stands for the arguments
		written = written.Copy()
		free, _ := written.Delete(module.RawParams)
		wholes = append(wholes, free)
	}
	for _, whole := range wholes {
		if err := a.addRendered(whole); err != nil {
			return err
		}
	}
	for _, name := range written.Names() {
		if err := a.addArg(name, written.Get(name)); err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) addArg(name string, raw value.Value) error {
	if control.Unrendered(a.module.Name, name) || (name == "apply" && a.x.task.IsInclude()) {
		a.args.Set(name, raw)
		return nil
	}
	render := a.scope.RenderTraced
	if a.module.Name == "set_fact" {
		render = a.scope.RenderToKeep
	}
	if err := a.checkOptionExists(name); err != nil {
		return err
	}
	v, tainted, err := render(raw)
	if err != nil {
		return a.argMistake(name, err)
	}
	if a.module.Name == "set_fact" && datafile.HasTemplate(name) {
		rendered, err := a.scope.Render(datafile.Mark(name, a.x.task.ArgPos(name)))
		if err != nil {
			return err
		}
		if _, isText := value.AsString(rendered); !isText && a.x.Engine.Modern {
			a.args.Set(rendered, v) // set_fact refuses it
			return nil
		}
		name = value.Str(rendered)
	}
	a.setArg(name, v, tainted)
	return nil
}

func (a *attempt) setArg(name string, v value.Value, tainted bool) {
	if keyword.IsOmit(a.scope, v) {
		a.args.Delete(name) // module_defaults may have set it
		return
	}
	if v == nil && a.takesNullAsText(name) {
		v = ""
	}
	a.tainted[name] = tainted
	a.args.Set(name, a.withoutOmitted(v))
}

// addRendered adds the arguments in the dictionary that raw, which may be nil, renders to.
func (a *attempt) addRendered(raw value.Value) error {
	if raw == nil {
		return nil
	}
	isModern := a.x.follows(rules.RawParamsAtRun)
	if text, isText := value.AsString(raw); isText && isModern && !datafile.IsWholeTemplate(text) {
		return diag.Errorf(a.x.task.Pos, "Action '%s' does not support raw params.", value.Str(a.x.task.Action)).
			WithHint("write each argument as name=value, and quote a value that has spaces")
	}
	rendered, tainted, err := a.scope.RenderTraced(raw)
	if err != nil || (isModern && keyword.IsOmit(a.scope, rendered)) {
		return err
	}
	args, isDict := rendered.(*value.Dict)
	if !isDict && isModern {
		return diag.Errorf(a.x.task.Pos, "Task args must resolve to a 'dict' not '%s'.", value.TypeName(rendered))
	}
	if text, isText := value.AsString(rendered); isText && !tainted {
		args, err = keyvalue.Parse(text, false)
		isDict = err == nil && !args.Has(module.RawParams)
	}
	if !isDict {
		return diag.Errorf(a.x.task.Pos, "invalid or malformed argument: '%s'", value.Str(rendered)).
			WithHint("a template that gives all the arguments must give a dictionary")
	}
	for _, name := range args.Names() {
		a.setArg(name, args.Get(name), tainted)
	}
	return nil
}

// addDefaults applies module_defaults. Those of setup also serve gather_facts, which runs it.
func (a *attempt) addDefaults() error {
	defaults := a.x.task.DefaultsFor(a.module.Name)
	if a.module.Name == "gather_facts" {
		defaults = append(a.x.task.DefaultsFor("setup"), defaults...)
	}
	for _, args := range defaults {
		if err := a.addRendered(args); err != nil {
			return err
		}
	}
	return nil
}

// defaultsOf renders the module_defaults of another module.
func (a *attempt) defaultsOf(module string) (*value.Dict, error) {
	other := *a
	other.args, other.tainted = &value.Dict{}, map[string]bool{}
	for _, args := range a.x.task.DefaultsFor(module) {
		if err := other.addRendered(args); err != nil {
			return nil, err
		}
	}
	return other.args, nil
}

func (a *attempt) withoutOmitted(v value.Value) value.Value {
	if a.module.Name == "set_fact" && !a.holdsOmit(v) {
		return v // a copy for each stage of a loop would be quadratic
	}
	switch v := v.(type) {
	case *value.Dict:
		kept := value.NewDict(v.Len())
		for key, item := range v.All() {
			if !keyword.IsOmit(a.scope, item) {
				kept.Set(key, a.withoutOmitted(item))
			}
		}
		return kept
	case *value.List:
		kept := &value.List{Items: make([]value.Value, 0, len(v.Items))}
		for _, item := range v.Items {
			if !a.x.Engine.Modern || !keyword.IsOmit(a.scope, item) {
				kept.Append(a.withoutOmitted(item))
			}
		}
		return kept
	}
	return v
}

func (a *attempt) holdsOmit(v value.Value) bool {
	switch v := v.(type) {
	case *value.Dict:
		for _, item := range v.From(value.PlainCount(v)) {
			if a.holdsOmit(item) {
				return true
			}
		}
	case *value.List:
		return slices.ContainsFunc(v.Items[value.PlainCount(v):], a.holdsOmit)
	}
	return keyword.IsOmit(a.scope, v)
}

// addInvocation records the arguments where Ansible lets them be seen: in a registered loop, and with -vvv.
func (a *attempt) addInvocation() {
	isKept := a.x.keepsInvocation()
	wanted := isKept || a.x.verbosity() >= 3
	if !wanted && a.module.File != "" {
		a.data.Delete("invocation")
	}
	if !wanted || a.module.File != "" || !a.hasConnected || a.data.Has("invocation") {
		return
	}
	if invocation := a.module.Invocation(a.args, isKept); invocation != nil {
		a.data.Set("invocation", invocation)
	}
}
