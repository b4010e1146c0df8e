package run

import (
	"context"

	"github.com/slipway-project/slipway/internal/ansible/external"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/reach"
	"github.com/slipway-project/slipway/internal/value"
)

// runExternal runs a module that is not native.
func (c *call) runExternal(ctx context.Context, m *playbook.Module, args *value.Dict) (*value.Dict, error) {
	program, err := c.x.Python.Module(m.Name, m.File)
	if err != nil {
		return nil, &connectionError{err}
	}
	way, err := c.connect()
	if err != nil {
		return nil, err
	}
	hostVars := reach.Vars{Host: way.scope, Reader: c.keywords}
	return program.Run(ctx, c, external.Invocation{
		Name: c.actionName(m), Args: args, NoLog: c.attempt.noLog, InBackground: c.keywords.Number("async", 0) > 0,
		HostVar: func(name, fallback string) string { return hostVars.First(fallback, name) },
	})
}

// actionName is the module's name as the task wrote it.
func (c *call) actionName(m *playbook.Module) string {
	if written, isPlain := c.x.task.Action.(string); isPlain && m == c.module {
		return written
	}
	return m.Name
}
