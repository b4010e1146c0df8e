package master

import (
	"context"
	"errors"
	"strings"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/params"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
)

// applyTemplate is state.template, which runs a file of the minion's own. Only for salt-call's command line
// is that the operator's file. Anywhere else it would be a host's text, or a path that a host has chosen.
func (m *Master) applyTemplate(ctx context.Context, on salt.Minion, call salt.Call) (salt.Return, error) {
	var path string
	var keywords *value.Dict
	if err := params.Bind(call.Function, call.Args, call.Keywords, "tem **", &path, &keywords); err != nil {
		return salt.Return{}, err
	}
	if !m.settings.IsMinion || !call.Published || on.(minion).Restricted {
		return salt.Return{}, errors.New("state.template is supported only on the command line of salt-call; use state.sls")
	}
	if !strings.HasSuffix(path, ".sls") {
		path += ".sls"
	}
	high, err := m.renderer.Data(ctx, on, render.Template{Path: path, Env: keywords.GetString("saltenv")})
	if err != nil {
		return salt.Return{}, err
	}
	if declared, _ := high.(*value.Dict); declared.Has("include") || keywords.Has("pillar") {
		return salt.Return{}, errors.New("state.template supports neither 'include' nor pillar=; use state.sls")
	}
	return on.Call(ctx, salt.Call{Function: "state.high", Args: []value.Value{high}, Keywords: keywords})
}
