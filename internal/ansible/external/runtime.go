// Package external runs the modules and plugins that are not native: modules on the host, and
// plugins on the controller.
package external

import (
	"context"
	"sync"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/python"
	"github.com/slipway-project/slipway/internal/value"
)

// Runtime starts nothing until something needs it. It is safe for concurrent use.
type Runtime struct {
	Catalog *plugins.Catalog
	// RefuseAction, if set, says why no action plugin may run.
	RefuseAction func(name string) error
	// CommandLine is what plugins know as context.CLIARGS.
	CommandLine *value.Dict

	// ctx ends the work that belongs to no task.
	ctx          context.Context
	config       *config.Config
	isInert      bool
	warn         func(string)
	installation func() installation
	// ownLibrary and coreLibrary are the two implementations of ansible.module_utils.
	ownLibrary, coreLibrary func() (*archive, error)
	modules                 sync.Map // by name and file: func() (*Module, error)
	files                   sync.Map // by kind and path: *pluginFile
	routePlugins            sync.Map // by kind and file: func() (*RoutePlugin, error)
	findings                sync.Map // by search: finding

	// actionWorker forks for each call, which is safe only where no other kind of plugin runs in a thread.
	worker, actionWorker python.Worker
	// serialWorker runs inventory and cache plugins, and routeWorker connection and become plugins.
	serialWorker, routeWorker python.Worker
}

// New returns the runtime of one project.
func New(ctx context.Context, settings *config.Config, files *datafile.Reader, warn func(string)) *Runtime {
	r := &Runtime{ctx: ctx, config: settings, warn: warn}
	r.worker.Program, r.worker.Warn = r.program, warn
	r.actionWorker.Program, r.actionWorker.Warn = r.program, warn
	r.serialWorker.Program, r.serialWorker.Warn = r.coreProgram(true), warn
	r.routeWorker.Program, r.routeWorker.Warn = r.coreProgram(false), warn
	r.installation = sync.OnceValue(func() installation { return findInstallation(ctx, settings.String("CONTROLLER_PYTHON")) })
	r.Catalog = &plugins.Catalog{Config: settings, Files: files, CoreDir: func() string { return r.installation().core }}
	r.ownLibrary = sync.OnceValues(func() (*archive, error) { return r.packLibrary(false, nil) })
	r.coreLibrary = sync.OnceValues(func() (*archive, error) { return r.packLibrary(true, nil) })
	return r
}
