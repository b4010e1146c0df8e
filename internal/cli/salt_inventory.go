package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/ansible/reach"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/master"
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
			roots.Folders = map[string][]string{}
		}
		for _, dir := range given {
			roots.Folders[salt.BaseEnv] = append(roots.Folders[salt.BaseEnv], filepath.Clean(dir))
		}
	}
	return nil
}

// openMaster returns a master whose minions are the inventory's hosts.
func openMaster(inv *reach.Inventory, s *saltFlags, settings master.Settings) (*master.Master, error) {
	if err := s.applyTo(&settings); err != nil {
		return nil, err
	}
	hosts, err := master.HostsOf(inv)
	if err != nil {
		return nil, err
	}
	if inv.Config.IsSet("DEFAULT_FORKS") {
		settings.Forks = inv.Forks()
	}
	return master.New(hosts, inv.Hosts, settings), nil
}
