package modules

import "github.com/slipway-project/slipway/internal/ansible/module"

// systemModules manage services and the system's settings.
func systemModules() []*module.Module {
	return []*module.Module{}
}
