package run

import (
	"context"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/action"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// This file serves the actions that deal with the connection itself, such as reboot and synchronize.

func (a *attempt) Route() (action.Route, error) {
	c, err := a.connect()
	if err != nil {
		return action.Route{}, err
	}
	return action.Route{Target: c.target, Become: c.become, Env: c.env, Rehearsed: a.x.Redirect != nil && !c.target.Local}, nil
}

func (a *attempt) HostRoute() (action.Route, error) {
	if a.delegateTo == "" {
		return a.Route()
	}
	own := *a
	own.delegateTo, own.route, own.connection = "", nil, nil
	return own.Route()
}

func (a *attempt) CallOnController(ctx context.Context, request *wire.Request) (*value.Dict, error) {
	c, err := a.connect()
	if err != nil {
		return nil, err
	}
	local := *a
	local.connection = &connection{target: remote.Target{Local: true, Name: c.target.Name}, env: c.env, dir: a.BaseDir(), scope: c.scope}
	return local.Call(ctx, request)
}

func (a *attempt) Disconnect(timeout time.Duration) {
	if c := a.connection; c != nil {
		if a.x.Hosts.Reset(c.target); timeout > 0 {
			c.target.Timeout = timeout
		}
	}
}
