package run

import (
	"cmp"
	"fmt"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// connection is where, as whom and in what environment an attempt's requests run.
type connection struct {
	target remote.Target
	become remote.Become
	env    []string
	dir    string
	// scope has the variables of the host that does the work.
	scope *templar.Scope
}

func (c *connection) describe() string {
	text := fmt.Sprintf("<%s> over SSH to %s as user %s", c.target.Name, c.target.Address, cmp.Or(c.target.User, "(default)"))
	if c.target.Local {
		text = fmt.Sprintf("<%s> on the controller", c.target.Name)
	}
	if c.become != (remote.Become{}) {
		text += ", through " + c.become.CommandLine()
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

// introduceDelegate names the delegate for the output, and gives the task its variables.
func (a *attempt) introduceDelegate() {
	x, address := a.x, a.delegateTo
	extra := &value.Dict{}
	if _, scope, err := a.workerScope(); err == nil {
		for _, pair := range synonyms() {
			text := connectionVars{scope, &keywords{}}.first("", pair[1], pair[0])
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

func (a *attempt) connect() (*connection, error) {
	if a.connection != nil {
		return a.connection, nil
	}
	c, err := a.findRoute()
	if err != nil {
		return nil, err
	}
	if a.connection = c; a.Verbosity() >= 3 {
		a.x.emit(event.Note{Verbosity: 3, Text: c.describe()})
	}
	return c, nil
}

func (a *attempt) findRoute() (*connection, error) {
	if a.route != nil {
		return a.route, nil
	}
	c := &connection{}
	name, scope, err := a.workerScope()
	if err == nil {
		c.scope = scope
		c.target, c.become, err = a.x.route(name, scope, a.keywords)
	}
	if err == nil {
		c.env, err = a.environment()
	}
	if err != nil {
		return nil, &connectionError{err}
	}
	if c.target.Local {
		c.dir = a.BaseDir()
	}
	if a.route = c; a.x.Journal != nil && c.target.Password+c.become.Password != "" {
		a.x.Journal.Conceal(value.Tuple{c.target.Password, c.become.Password})
	}
	return c, nil
}

func (a *attempt) environment() ([]string, error) {
	merged := &value.Dict{}
	for _, node := range a.x.task.Environment {
		rendered, err := a.renderEnvironment(node.Value)
		if err != nil {
			return nil, fmt.Errorf("The field 'environment' has an invalid value. The error was: %w", err)
		}
		parts, isList := value.AsSlice(rendered)
		if !isList {
			parts = []value.Value{rendered}
		}
		for _, part := range parts {
			if variables, isDict := part.(*value.Dict); isDict {
				merged.Update(variables)
			} else if value.Truthy(part) && !isOmit(a.scope, part) {
				a.Warn(fmt.Sprintf("could not parse environment value, skipping: it is a %s, not a dictionary (%s)", value.TypeName(part), node.Pos))
			}
		}
	}
	var env []string
	for name, v := range merged.All() {
		if !isOmit(a.scope, v) {
			env = append(env, value.Str(name)+"="+value.Str(v))
		}
	}
	return env, nil
}

// renderEnvironment leaves out, while facts are gathered, the entries that are built on those facts.
func (a *attempt) renderEnvironment(raw value.Value) (value.Value, error) {
	rendered, err := a.scope.Render(raw)
	if !jinja.IsUndefined(err) || (!a.x.task.Is("gather_facts") && !a.x.task.Is("setup")) {
		return rendered, err
	}
	entries, _ := raw.(*value.Dict)
	kept := &value.Dict{}
	for name, entry := range entries.All() {
		if v, err := a.scope.Render(entry); err == nil {
			kept.Set(name, v)
		}
	}
	return kept, nil
}

// account is a user on a host.
type account struct {
	target remote.Target
	user   string
}

// releaseAccount stops the agent that runs as a user before the user module changes that user,
// since userdel and usermod refuse an account that has a process.
func (r *Runner) releaseAccount(c *connection, request *wire.Request) {
	if request.Op == "user" {
		name := cmp.Or(request.Args.GetString("name"), request.Args.GetString("user"))
		if _, inUse := r.accounts.LoadAndDelete(account{c.target, name}); inUse {
			r.Hosts.Reset(c.target)
		}
	}
	if c.become.User != "" && c.become.User != "root" {
		r.accounts.Store(account{c.target, c.become.User}, true)
	}
}
