package run

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/host/grains"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// RouteTo says how to reach a host outside any play, and as whom.
func (r *Runner) RouteTo(host string) (remote.Target, remote.Become, error) {
	return r.routeOutside(host, false)
}

// RouteAsRoot is RouteTo, but over SSH it becomes root unless the inventory or the settings say otherwise.
func (r *Runner) RouteAsRoot(host string) (remote.Target, remote.Become, error) {
	return r.routeOutside(host, !r.Config.IsSet("DEFAULT_BECOME"))
}

func (r *Runner) routeOutside(host string, becomes bool) (remote.Target, remote.Become, error) {
	view, err := r.Vars.HostView(host, r.PlayDir)
	if err != nil {
		return remote.Target{}, remote.Become{}, err
	}
	scope := r.Engine.Scope(view)
	k := &keywords{frame: &playbook.Frame{}, scope: scope}
	target, become, err := r.route(host, scope, k)
	if becomes && err == nil && !target.Local {
		become = r.become(connectionVars{scope, k}, target, true)
	}
	return target, become, cmp.Or(err, k.err)
}

// AskGrains asks hosts for their grains. One that does not answer is named in a warning.
func (r *Runner) AskGrains(ctx context.Context, hosts []string) map[string]*value.Dict {
	answers, slots := map[string]*value.Dict{}, make(chan struct{}, r.forks())
	var asking sync.WaitGroup
	var mu sync.Mutex
	for _, host := range hosts {
		slots <- struct{}{}
		asking.Go(func() {
			defer func() { <-slots }()
			var answer *value.Dict
			target, become, err := r.RouteTo(host)
			if err == nil {
				answer, err = r.Hosts.Call(ctx, target, become, &wire.Request{Op: grains.Op})
			}
			if err != nil {
				r.Warn(fmt.Sprintf("%s is left out, since the target needs its grains: %v", host, err))
				return
			}
			mu.Lock()
			defer mu.Unlock()
			answers[host] = answer
		})
	}
	asking.Wait()
	return answers
}
