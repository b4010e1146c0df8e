package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/keyword"
	"github.com/slipway-project/slipway/internal/ansible/reach"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// connection is where, as whom and in what environment an attempt's requests run.
type connection struct {
	engine.Route
	env []string
	dir string
	// scope has the variables of the host that does the work.
	scope *templar.Scope
}

func (c *connection) describe() string {
	text := fmt.Sprintf("<%s> over SSH to %s as user %s", c.Target.Name, c.Target.Address, cmp.Or(c.Target.User, "(default)"))
	if c.Target.Local {
		text = fmt.Sprintf("<%s> on the controller", c.Target.Name)
	} else if c.Target.Connection != "" {
		text = fmt.Sprintf("<%s> through %s to %s", c.Target.Name, c.Target.Connection, c.Target.Address)
	}
	if c.Become != (remote.Become{}) {
		text += ", through " + c.Become.CommandLine()
	}
	return text
}

// connectionError is a failure to run the module at all, which failed_when cannot overrule.
type connectionError struct{ error }

func (e *connectionError) Unwrap() error { return e.error }

// workerScope returns the name and the variables of the host that does the work.
func (a *attempt) workerScope() (string, *templar.Scope, error) {
	x := a.x
	if a.delegateTo == "" {
		return x.host.name, x.Engine.Scope(x.varsWith(x.view, a.loopVars)).Watched(x.lookahead), nil
	}
	name := x.CanonicalName(a.delegateTo)
	view, err := x.playVars.TaskView(name, x.task)
	if err != nil {
		return "", nil, err
	}
	all := templar.Overlay(templar.Overlay(view, a.loopVars), value.DictOf("inventory_hostname", x.host.name))
	return name, x.Engine.Scope(all).Watched(x.lookahead), nil
}

// checkDelegate refuses a template in delegate_to that names no host, for the task would else run on the wrong one.
// As in Ansible, this comes before the task's condition.
func (a *attempt) checkDelegate() error {
	setting := a.x.task.Setting("delegate_to")
	if setting == nil || a.x.task.IsInclude() {
		return nil
	}
	if !value.IsTemplate(setting.Value) {
		a.showDelegateToCondition()
		return nil
	}
	name, err := a.scope.Render(setting.Value)
	switch {
	case jinja.IsUndefined(err) && !a.x.follows(rules.DelegateBeforeCondition):
		return nil // prepare reports it, unless the task is skipped
	case err != nil:
		return err
	case !value.Truthy(name):
		return diag.Errorf(setting.Pos, `Empty hostname produced from delegate_to: "%s"`, value.Str(setting.Value)).
			WithHint("to run the task on the host itself, use default(omit)")
	}
	a.namedDelegate = name
	a.showDelegateToCondition()
	return nil
}

// showDelegateToCondition lets a condition that names ansible_host or its kind see the delegate's.
func (a *attempt) showDelegateToCondition() {
	namesOne := func(condition *yaml.Node) bool { return strings.Contains(value.Str(condition.Value), "ansible_") }
	if slices.ContainsFunc(a.x.task.When, namesOne) {
		a.findDelegate()
	}
}

// findDelegate works out which host does the work, once.
func (a *attempt) findDelegate() {
	x, k := a.x, a.keywords
	if a.delegateTo != "" {
		return
	}
	if a.namedDelegate != nil && !keyword.IsOmit(a.scope, a.namedDelegate) {
		a.delegateTo = value.Str(a.namedDelegate)
	} else if !x.task.IsInclude() {
		a.delegateTo = k.Text("delegate_to", "")
	}
	if a.delegateTo != "" {
		if k.Flag("delegate_facts", false) {
			a.factsFor = x.CanonicalName(a.delegateTo)
		}
		a.introduceDelegate()
	}
}

// introduceDelegate names the delegate for the output, and gives the task its variables.
func (a *attempt) introduceDelegate() {
	x, address := a.x, a.delegateTo
	extra := &value.Dict{}
	if _, scope, err := a.workerScope(); err == nil {
		for _, pair := range synonyms() {
			text := reach.Vars{Host: scope, Reader: &keyword.Reader{}}.First("", pair[1], pair[0])
			if pair[0] == "ansible_host" {
				address = cmp.Or(text, address)
				text = address
			}
			for _, name := range pair {
				if _, hasOwn, _ := x.view.Raw(name); !hasOwn && text != "" {
					extra.Set(name, text)
				}
			}
		}
	}
	if a.delegateTo != x.host.name {
		if a.delegate = a.delegateTo; address != a.delegateTo {
			a.delegate += "(" + address + ")"
		}
	}
	extra.Set("ansible_delegated_vars", x.playVars.Delegated(a.delegateTo, x.CanonicalName(a.delegateTo), address))
	a.scope = a.scope.With(extra)
}

func (a *attempt) findRoute() (*connection, error) {
	if a.route != nil {
		return a.route, nil
	}
	c := &connection{}
	name, scope, err := a.workerScope()
	if err == nil {
		c.scope = scope
		c.Route, err = a.x.Reach.Route(name, reach.Vars{Host: scope, Reader: a.keywords})
	}
	if err == nil {
		c.env, err = a.environment()
	}
	if err != nil {
		return nil, &connectionError{err}
	}
	// A login shell starts in its user's home.
	if c.Target.Local && !c.Become.StartsLoginShell() {
		c.dir = a.x.task.Play.Dir
	}
	c.OnlyLooks = a.module.TraitsFor(a.args).Has(trait.Probe)
	if c.Target.Password+c.Become.Password != "" {
		a.x.Journal.Conceal(value.Tuple{c.Target.Password, c.Become.Password})
	}
	a.route = c
	return c, nil
}

func (a *attempt) environment() ([]string, error) {
	merged := &value.Dict{}
	for _, node := range a.x.task.Environment {
		rendered, err := a.renderEnvironment(node.Value)
		if err != nil {
			return nil, keyword.Mistake(a.x.Engine.Release, "environment", node.Pos, err)
		}
		parts, isList := value.AsSlice(rendered)
		if !isList {
			parts = []value.Value{rendered}
		}
		for _, part := range parts {
			if variables, isDict := part.(*value.Dict); isDict {
				for name, v := range variables.All() {
					if !keyword.IsOmit(a.scope, v) {
						merged.Set(name, v)
					}
				}
			} else if value.Truthy(part) && !keyword.IsOmit(a.scope, part) {
				a.scope.Warn(fmt.Sprintf("could not parse environment value, skipping: it is a %s, not a dictionary (%s)", value.TypeName(part), node.Pos))
			}
		}
	}
	var env []string
	for name, v := range merged.All() {
		env = append(env, value.Str(name)+"="+value.Str(v))
	}
	return env, nil
}

// renderEnvironment leaves out the entries that are built on facts which are not known yet: on any
// while facts are gathered, and on ansible_env in every task.
func (a *attempt) renderEnvironment(raw value.Value) (value.Value, error) {
	rendered, err := a.scope.Render(raw)
	isGathering := a.x.task.Is("gather_facts") || a.x.task.Is("setup")
	entries, isDict := raw.(*value.Dict)
	if !jinja.IsUndefined(err) || (!isGathering && !isDict) {
		return rendered, err
	}
	kept := &value.Dict{}
	for name, entry := range entries.All() {
		switch v, err := a.scope.Render(entry); {
		case err == nil:
			kept.Set(name, v)
		case !isGathering && (!jinja.IsUndefined(err) || !strings.Contains(err.Error(), "ansible_env")):
			return nil, err
		}
	}
	return kept, nil
}
