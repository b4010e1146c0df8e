package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/ansible/run"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/master"
	"github.com/slipway-project/slipway/internal/value"
)

// saltFlags say where states and pillar trees are.
type saltFlags struct{ states, pillar []string }

func (s *saltFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&s.states, "states", nil, "a folder of state files; repeat it for more, the first that has a file wins")
	flags.StringArrayVar(&s.pillar, "pillar", nil, "a pillar tree, which is merged over the inventory's variables")
}

// applyTo puts the folders in place of the configured roots.
func (s *saltFlags) applyTo(settings *master.Settings) error {
	for roots, given := range map[*salt.Roots][]string{&settings.Files: s.states, &settings.Pillar: s.pillar} {
		for _, dir := range given {
			if info, err := os.Stat(dir); err != nil || !info.IsDir() {
				return fmt.Errorf("%s is not a folder", dir)
			}
		}
		if given != nil {
			*roots = salt.Roots{}
		}
		for _, dir := range given {
			(*roots)[salt.BaseEnv] = append((*roots)[salt.BaseEnv], filepath.Clean(dir))
		}
	}
	return nil
}

// openMaster returns a master whose minions are the hosts of r's inventory.
func (a *app) openMaster(ctx context.Context, r *run.Runner, f *runFlags, s *saltFlags) (*master.Master, error) {
	return a.openMasterWith(ctx, r, f, s, master.Settings{})
}

func (a *app) openMasterWith(ctx context.Context, r *run.Runner, f *runFlags, s *saltFlags, settings master.Settings) (*master.Master, error) {
	if err := s.applyTo(&settings); err != nil {
		return nil, err
	} else if err := a.reach(ctx, r, f); err != nil {
		return nil, err
	}
	hosts, err := minionsOf(r, f.limit)
	if err != nil {
		return nil, err
	}
	if r.Config.IsSet("DEFAULT_FORKS") {
		settings.Forks = r.Config.Int("DEFAULT_FORKS")
	}
	return master.New(hosts, r.Hosts, settings), nil
}

func minionsOf(r *run.Runner, limit string) ([]master.Host, error) {
	var hosts []master.Host
	var names []string
	r.Vars.WithInventory(false, func(inv *inventory.Inventory) {
		for _, host := range inv.Hosts {
			hosts, names = append(hosts, inventoryHost{r, host}.describe()), append(names, host.Name)
		}
	})
	if limit != "" {
		allowed, err := r.WithinLimit(names)
		if err != nil {
			return nil, err
		}
		for i := range hosts {
			hosts[i].IsExcluded = !slices.Contains(allowed, hosts[i].Name)
		}
	}
	return hosts, nil
}

// inventoryHost makes a minion of one of the inventory's hosts.
type inventoryHost struct {
	runner *run.Runner
	*inventory.Host
}

func (h inventoryHost) describe() master.Host {
	described := master.Host{Name: h.Name, Route: h.route, Pillar: h.pillar, Grains: h.grains}
	for _, group := range h.Groups() {
		described.Groups = append(described.Groups, group.Name)
	}
	if node := h.Node; node != nil && len(node.Applications) > 0 {
		described.Top = func() (*value.Dict, error) { return value.DictOf(salt.BaseEnv, node.Applications), nil }
	}
	return described
}

func (h inventoryHost) variable(name string) (value.Value, bool, error) {
	view, err := h.runner.Vars.HostView(h.Name, h.runner.PlayDir)
	if err != nil {
		return nil, false, err
	}
	return h.runner.Engine.Scope(view).Var(name)
}

func (h inventoryHost) route() (remote.Target, remote.Become, error) {
	return h.runner.RouteAsRoot(h.Name)
}

func (h inventoryHost) grains() (*value.Dict, error) {
	given, _, err := h.variable("grains")
	grains, isDict := given.(*value.Dict)
	if err == nil && given != nil && !isDict {
		err = diag.Errorf(diag.Pos{}, "the variable 'grains' of %s must be a dict, not %s", h.Name, value.TypeName(given))
	}
	return grains, err
}

// pillar leaves out Ansible's own variables, which hold the passwords of connections.
func (h inventoryHost) pillar() (*value.Dict, error) {
	store := h.runner.Vars
	pillar, names := &value.Dict{}, store.Extra.Names()
	if h.Node != nil {
		pillar = h.Node.Pillar()
	} else {
		written, err := store.InventoryVars(h.Name, h.runner.PlayDir)
		if err != nil {
			return nil, err
		}
		names = append(written.Names(), names...)
	}
	view, err := store.HostView(h.Name, h.runner.PlayDir)
	if err != nil {
		return nil, err
	}
	scope := h.runner.Engine.Scope(view)
	for _, name := range names {
		if strings.HasPrefix(name, "ansible_") || name == "inventory_file" || name == "inventory_dir" {
			continue
		}
		v, _, err := scope.Var(name)
		if err != nil { // such as one that needs Ansible's facts: it fails only where it is used
			v = &value.Undefined{Failed: true, Err: func() error { return fmt.Errorf("the variable '%s': %w", name, err) }}
		}
		pillar.Set(name, v)
	}
	return pillar, nil
}
