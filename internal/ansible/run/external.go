package run

import (
	"context"

	"github.com/slipway-project/slipway/internal/ansible/external"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// runExternal runs a module that is not native.
func (a *attempt) runExternal(ctx context.Context, m *playbook.Module, args *value.Dict) (*value.Dict, error) {
	program, err := a.x.Python.Module(m.Name, m.File)
	if err != nil {
		return nil, &connectionError{err}
	}
	c, err := a.connect()
	if err != nil {
		return nil, err
	}
	hostVars := connectionVars{c.scope, a.keywords}
	return program.Run(ctx, a, external.Invocation{
		Name: a.actionName(m), Args: args, NoLog: a.noLog, InBackground: a.keywords.number("async", 0) > 0,
		HostVar: func(name, fallback string) string { return hostVars.first(fallback, name) },
	})
}

// actionName is the module's name as the task wrote it.
func (a *attempt) actionName(m *playbook.Module) string {
	if written, isPlain := a.x.task.Action.(string); isPlain && m == a.module {
		return written
	}
	return m.Name
}

// ownSetup returns the project's own setup module if gather_facts is about to call the native one.
func (a *attempt) ownSetup(request *wire.Request) *playbook.Module {
	if request.Op != "setup" || a.module.Name != "gather_facts" {
		return nil
	}
	if m, err := a.x.Loader.Resolve("setup", nil); err == nil && m.File != "" {
		return m
	}
	return nil
}
