//go:build !nohttp

package modules

import (
	"slices"

	"github.com/slipway-project/slipway/internal/agent"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/wire"
)

// All returns every module that runs on a host.
func All() []*module.Module {
	return slices.Concat(packageModules(), systemModules(), kubernetesModules(), []*module.Module{
		assembleModule(), asyncStatusModule(), blockInFileModule(), commandModule(), copyModule(), expectModule(),
		fetchModule(), fileModule(), findModule(), getURLModule(), getentModule(), groupModule(), knownHostsModule(),
		lineInFileModule(), pingModule(), replaceModule(), scriptModule(), setupModule(), shellModule(),
		slurpModule(), statModule(), tempfileModule(), unarchiveModule(), uriModule(), userModule(), waitForModule(),
	})
}

// NewHandler returns a handler that runs the module that a request's Op names.
func NewHandler() wire.Handler {
	return newHandler(append(All(), asyncStartModule(), externalModule()), agent.ResolverFiles())
}
