// Package reach reads from an inventory's variables how each host is reached. Playbooks, states and plans all use it.
package reach

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/slipway-project/slipway/internal/ansible/keyword"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/host/grains"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// Inventory is a project's hosts, with the way to them.
type Inventory struct {
	*project.Project
	// Hosts may be nil if no host is to be reached.
	Hosts *engine.Engine
	// Password and BecomePassword are those that the user has typed.
	Password, BecomePassword string
	// WantsRoot has each route say how to become root, whether or not its task does.
	WantsRoot bool
}

// Forks returns how many hosts may work at once.
func (inv *Inventory) Forks() int {
	if inv.Config.IsSet("DEFAULT_FORKS") {
		return max(1, inv.Config.Int("DEFAULT_FORKS"))
	}
	return engine.Widest
}

// AllHosts lists the hosts, whatever --limit says.
func (inv *Inventory) AllHosts() (hosts []*inventory.Host) {
	inv.Vars.WithInventory(false, func(all *inventory.Inventory) { hosts = append(hosts, all.Hosts...) })
	return hosts
}

func (inv *Inventory) scope(host string) (*templar.Scope, error) {
	view, err := inv.Vars.HostView(host, inv.PlayDir)
	if err != nil {
		return nil, err
	}
	return inv.Engine.Scope(view), nil
}

// Var returns one of a host's variables, outside any play.
func (inv *Inventory) Var(host, name string) (value.Value, bool, error) {
	scope, err := inv.scope(host)
	if err != nil {
		return nil, false, err
	}
	return scope.Var(name)
}

// RouteTo says how to reach a host outside any play, and as whom.
func (inv *Inventory) RouteTo(host string) (engine.Route, error) {
	return inv.routeOutside(host, false)
}

// RouteAsRoot is RouteTo, but over SSH it becomes root unless the inventory or the settings say otherwise.
func (inv *Inventory) RouteAsRoot(host string) (engine.Route, error) {
	return inv.routeOutside(host, true)
}

func (inv *Inventory) routeOutside(host string, asRoot bool) (engine.Route, error) {
	scope, err := inv.scope(host)
	if err != nil {
		return engine.Route{}, err
	}
	return inv.route(host, Vars{scope, &keyword.Reader{Frame: &playbook.Frame{}, Scope: scope}}, asRoot)
}

// Variables returns the names that the inventory's files and the command line give a host, and a function that
// renders any variable. The names leave out Ansible's own, which hold the passwords of connections.
func (inv *Inventory) Variables(host *inventory.Host) (names []string, render func(string) (value.Value, bool, error), err error) {
	all := inv.Vars.Extra.Names()
	if host.Node == nil {
		written, err := inv.Vars.InventoryVars(host.Name, inv.PlayDir)
		if err != nil {
			return nil, nil, err
		}
		all = append(written.Names(), all...)
	}
	for _, name := range all {
		if !strings.HasPrefix(name, "ansible_") && name != "inventory_file" && name != "inventory_dir" {
			names = append(names, name)
		}
	}
	scope, err := inv.scope(host.Name)
	if err != nil {
		return nil, nil, err
	}
	return names, scope.Var, nil
}

// AskGrains asks hosts for their grains. One that does not answer is named in a warning.
func (inv *Inventory) AskGrains(ctx context.Context, hosts []string) map[string]*value.Dict {
	answers, slots := map[string]*value.Dict{}, make(chan struct{}, inv.Forks())
	var asking sync.WaitGroup
	var mu sync.Mutex
	for _, host := range hosts {
		slots <- struct{}{}
		asking.Go(func() {
			defer func() { <-slots }()
			var answer *value.Dict
			route, err := inv.RouteTo(host)
			if err == nil {
				route.OnlyLooks = true
				answer, err = inv.Hosts.Call(ctx, route, &wire.Request{Op: grains.Op})
			}
			if err != nil {
				inv.Warn(fmt.Sprintf("%s is left out, since the target needs its grains: %v", host, err))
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
