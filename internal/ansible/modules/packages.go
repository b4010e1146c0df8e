package modules

import "github.com/slipway-project/slipway/internal/ansible/module"

// packageModules install software, and say where it comes from.
func packageModules() []*module.Module {
	return []*module.Module{}
}
