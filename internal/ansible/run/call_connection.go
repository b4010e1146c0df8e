package run

import (
	"context"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/action"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// This file serves the actions that deal with the connection itself, such as reboot and synchronize.

func (c *call) Route() (action.Route, error) {
	way, err := c.connect()
	if err != nil {
		return action.Route{}, err
	}
	isRehearsed := c.x.Reach.Hosts.IsRehearsal() && !way.Target.Local
	return action.Route{Target: way.Target, Become: way.Become, Env: way.env, Rehearsed: isRehearsed}, nil
}

func (c *call) HostRoute() (action.Route, error) {
	if c.attempt.delegateTo == "" {
		return c.Route()
	}
	own := *c.attempt
	own.delegateTo, own.route = "", nil
	return own.newCall().Route()
}

func (c *call) CallOnController(ctx context.Context, request *wire.Request) (*value.Dict, error) {
	way, err := c.connect()
	if err != nil {
		return nil, err
	}
	// What runs here works on the host. If it also writes here, a lab must not let it through.
	route := engine.Route{Target: remote.Target{Local: true, Name: way.Target.Name}, OnlyLooks: c.args.GetString("mode") != "pull"}
	local := *c
	local.connection = &connection{Route: route, env: way.env, dir: c.BaseDir(), scope: way.scope}
	return local.Call(ctx, request)
}

func (c *call) Disconnect(timeout time.Duration) {
	if c.connection == nil {
		return
	}
	c.x.Reach.Hosts.Reset(c.connection.Route)
	if timeout > 0 {
		next := *c.connection
		next.Target.Timeout, c.connection = timeout, &next
	}
}

func (c *call) connect() (*connection, error) {
	if c.connection != nil {
		return c.connection, nil
	}
	way, err := c.attempt.findRoute()
	if err != nil {
		return nil, err
	}
	if !c.hasConnected {
		c.x.announce(way)
	}
	c.connection, c.hasConnected = way, true
	return way, nil
}

func (x *execution) announce(way *connection) {
	if x.verbosity() >= 3 {
		x.emit(event.Note{Verbosity: 3, Text: way.describe()})
	}
}
