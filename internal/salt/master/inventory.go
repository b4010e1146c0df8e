package master

import (
	"fmt"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/value"
)

// Inventory is a source of minions other than Salt's own files.
type Inventory interface {
	AllHosts() []*inventory.Host
	// WithinLimit returns those of the hosts that a command may target.
	WithinLimit(names []string) ([]string, error)
	RouteAsRoot(host string) (engine.Route, error)
	// Variables returns the names of the variables that are laid over a host's reclass node, and a function that renders any variable.
	Variables(host *inventory.Host) (names []string, render func(name string) (value.Value, bool, error), err error)
}

// HostsOf makes a minion of each of an inventory's hosts. Its variables are its pillar.
func HostsOf(inv Inventory) ([]Host, error) {
	all := inv.AllHosts()
	allowed, err := inv.WithinLimit(inventory.Names(all))
	if err != nil {
		return nil, err
	}
	isAllowed := map[string]bool{}
	for _, name := range allowed {
		isAllowed[name] = true
	}
	hosts := make([]Host, len(all))
	for i, h := range all {
		hosts[i] = describeHost(inv, h)
		hosts[i].IsExcluded = !isAllowed[h.Name]
	}
	return hosts, nil
}

func describeHost(inv Inventory, h *inventory.Host) Host {
	described := Host{
		Name:   h.Name,
		Route:  func() (engine.Route, error) { return inv.RouteAsRoot(h.Name) },
		Pillar: func() (*value.Dict, error) { return pillarOf(inv, h) },
		Grains: func() (*value.Dict, error) { return grainsOf(inv, h) },
	}
	for _, group := range h.Groups() {
		described.Groups = append(described.Groups, group.Name)
	}
	if node := h.Node; node != nil && len(node.Applications) > 0 {
		described.Top = func() (*value.Dict, error) { return value.DictOf(salt.BaseEnv, node.Applications), nil }
	}
	return described
}

func grainsOf(inv Inventory, h *inventory.Host) (*value.Dict, error) {
	_, render, err := inv.Variables(h)
	if err != nil {
		return nil, err
	}
	given, _, err := render("grains")
	grains, isDict := given.(*value.Dict)
	if err == nil && given != nil && !isDict {
		err = diag.Errorf(diag.Pos{}, "the variable 'grains' of %s must be a dict, not %s", h.Name, value.TypeName(given))
	}
	return grains, err
}

func pillarOf(inv Inventory, h *inventory.Host) (*value.Dict, error) {
	names, render, err := inv.Variables(h)
	if err != nil {
		return nil, err
	}
	pillar := &value.Dict{}
	if h.Node != nil {
		pillar = h.Node.Pillar()
	}
	for _, name := range names {
		v, _, err := render(name)
		if err != nil { // such as one that needs Ansible's facts: it fails only where it is used
			v = &value.Undefined{Failed: true, Err: func() error { return fmt.Errorf("the variable '%s': %w", name, err) }}
		}
		pillar.Set(name, v)
	}
	return pillar, nil
}
