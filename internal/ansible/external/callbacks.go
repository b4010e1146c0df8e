package external

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/python"
	"github.com/slipway-project/slipway/internal/value"
)

// Callback is a callback plugin that a run is to load.
type Callback struct {
	plugins.Located
	// IsStdout is set for the one that shows the run, and IsEnabled for one that callbacks_enabled names.
	IsStdout, IsEnabled bool
}

// CallbackHost answers what callback plugins ask about the run.
type CallbackHost interface {
	// Scope returns the variables of a host within a play and a task. Each may be empty.
	Scope(host, play, task string) (*templar.Scope, error)
	// WithInventory is that of vars.Store.
	WithInventory(changes bool, use func(*inventory.Inventory))
	// Files lists the YAML files that the run has read.
	Files() []string
}

// Callbacks is a process that runs a run's callback plugins.
type Callbacks struct {
	runtime *Runtime
	host    CallbackHost
	scope   *templar.Scope
	worker  python.Worker
}

// Notice is an event on its way to the plugins. It shares nothing with the run.
type Notice struct {
	codec   *codec
	request *value.Dict
}

// ExitError says that a callback plugin has ended the run, as sys.exit does in Ansible.
type ExitError struct {
	Code  int
	Where string
}

func (e *ExitError) Error() string { return "a callback plugin has ended the run at " + e.Where }

// LoadCallbacks starts the plugins. scope has the extra variables, which extraVars names.
func (r *Runtime) LoadCallbacks(ctx context.Context, wanted []Callback, host CallbackHost, scope *templar.Scope, extraVars *value.Dict) (*Callbacks, error) {
	c := &Callbacks{runtime: r, host: host, scope: scope}
	c.worker.Program, c.worker.Warn = r.coreProgram(true), r.warn
	described := &value.List{}
	for _, one := range wanted {
		described.Append(value.DictOf("name", one.Name, "file", one.File, "is_stdout", one.IsStdout, "is_enabled", one.IsEnabled))
	}
	notice, err := c.notice("load_callbacks", described, extraVars.Copy())
	if err == nil {
		_, err = c.Deliver(ctx, notice)
	}
	if err != nil {
		c.Close(ctx)
		return nil, err
	}
	return c, nil
}

// Notice prepares an event, which lib/slipway_plugins/callback_events.py has a method for.
func (c *Callbacks) Notice(event string, about *value.Dict) (Notice, error) {
	return c.notice("tell_callbacks", event, about.Copy())
}

func (c *Callbacks) notice(operation string, args ...value.Value) (Notice, error) {
	codec := c.runtime.sealedCodec(c.scope)
	request, err := corePlugin{runtime: c.runtime}.request(codec, operation, args...)
	return Notice{codec, request}, err
}

// Deliver waits until every plugin has had the notice. steers is set once one of them is known to have a say in the run:
// it may end it, or change the inventory. After an error, the plugins are of no further use.
func (c *Callbacks) Deliver(ctx context.Context, n Notice) (steers bool, err error) {
	reply, err := c.worker.Call(ctx, n.request, n.codec.Answerer(func(question string, args []value.Value) (value.Value, error) {
		return c.answer(n.codec, question, args)
	}))
	if exception, ok := errors.AsType[*python.Exception](err); ok && !slices.Contains(exception.Families, "AnsibleError") {
		return false, fmt.Errorf("the callback plugins have failed: %s: %w", exception.Families[0], err)
	} else if err != nil {
		return false, err
	}
	decoded, err := n.codec.Decode(reply.Get("value"))
	if err != nil {
		return false, err
	}
	outcome := decoded.(*value.Dict)
	if code, hasExited := value.AsIndex(outcome.Get("exit")); hasExited {
		return true, &ExitError{code, outcome.GetString("where")}
	}
	if changes := outcome.GetDict("inventory"); changes != nil {
		c.host.WithInventory(true, func(inv *inventory.Inventory) {
			err = n.codec.changeInventory(inv, changes, diag.Pos{})
			inv.Reconcile()
		})
	}
	return outcome.Get("steers") == true, err
}

func (c *Callbacks) answer(codec *codec, question string, args []value.Value) (answer value.Value, err error) {
	switch question {
	case "inventory":
		c.host.WithInventory(false, func(inv *inventory.Inventory) { answer = describeInventory(inv) })
		return answer, nil
	case "files":
		return value.StringList(c.host.Files()), nil
	case "variable_names", "variable":
		return c.variable(args[0].(*value.Dict), args[1:])
	}
	return codec.answer(question, args)
}

// variable returns a list with the value of the one variable in names, if it is defined. With no names, it lists them all.
func (c *Callbacks) variable(where *value.Dict, names []value.Value) (value.Value, error) {
	scope, err := c.host.Scope(where.GetString("host"), where.GetString("play"), where.GetString("task"))
	if err != nil {
		return nil, err
	}
	all := variables{scope, where.Get("is_rendered") != true}
	if len(names) == 0 {
		return value.NewList(all.Keys()...), nil
	}
	v, found, err := all.Lookup(names[0])
	if !found {
		return value.NewList(), err
	}
	return value.NewList(v), err
}

// Close waits for the threads and exit handlers of the plugins.
func (c *Callbacks) Close(ctx context.Context) { c.worker.Close(ctx) }
