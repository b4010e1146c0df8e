// Package modules holds Ansible's spelling of the operations under host/. It runs in the agent.
package modules

import (
	"context"
	"fmt"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// All returns every module that runs on a host.
func All() []*module.Module {
	return []*module.Module{pingModule()}
}

// NewHandler returns a handler that runs the module that a request's Op names.
func NewHandler() wire.Handler {
	byName := map[string]*module.Module{}
	for _, m := range All() {
		byName[m.Name] = m
	}
	return func(ctx context.Context, request *wire.Request) (*value.Dict, error) {
		m := byName[request.Op]
		if m == nil {
			return nil, fmt.Errorf("this agent has no module '%s'", request.Op)
		}
		bound := *request
		var err error
		if bound.Args, err = m.Bind(request.Args); err == nil {
			var result *value.Dict
			if result, err = m.Run(ctx, &module.Call{Request: &bound}); err == nil {
				return result, nil
			}
		}
		return value.DictOf("failed", true, "msg", err.Error()), nil
	}
}
