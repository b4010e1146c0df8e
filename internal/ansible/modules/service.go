package modules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/services"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/value"
)

func serviceStateOption() module.Option {
	return module.Option{Name: "state", Choices: []string{"reloaded", "restarted", "started", "stopped"}, Doc: "`restarted` and `reloaded` always act; the others only if need be."}
}

func serviceEnabledOption() module.Option {
	return module.Option{Name: "enabled", Type: module.Bool, Doc: "Whether it starts at boot."}
}

func serviceWish(state string) services.Action {
	return map[string]services.Action{"started": services.Start, "stopped": services.Stop, "restarted": services.Restart, "reloaded": services.Reload}[state]
}

func noSuchService(name, detail string) error {
	return fmt.Errorf("Could not find the requested service %s: %s", name, detail)
}

// ServiceSpec has the options of every module that service hands over to. Those check them again,
// and apply their own defaults.
func ServiceSpec() module.Spec {
	spec := module.Spec{Name: "service", Summary: "Start, stop or enable a service, whatever the init system.", CheckMode: true, Options: []module.Option{
		{Name: "use", Doc: "`systemd`, `sysvinit` or `service`. By default the `service_mgr` fact decides, or else the host."},
		{Name: "_defaults", Type: module.Dict, Doc: "The module_defaults of each manager's module."},
	}}
	for _, m := range []*module.Module{systemdModule("systemd"), anyServiceModule(), sysvinitModule()} {
		for _, option := range m.Options {
			if spec.Option(option.Name) == nil {
				option.Default, option.Required = nil, false
				spec.Options = append(spec.Options, option)
			}
		}
	}
	spec.Traits, spec.Async = serviceTraits(0), true
	return spec
}

// serviceModule picks the manager on the host, so that a task without facts is one round trip too.
func serviceModule() *module.Module {
	return define(ServiceSpec(), func(t *task) (*value.Dict, error) {
		use := module.ShortName(strings.ToLower(t.Str("use")))
		if use == "" || use == "auto" {
			use = facts.Host{Env: t.env}.InitSystem()
		}
		args := t.Args.Copy()
		args.Delete("use")
		args.Delete("_defaults")
		target := anyServiceModule()
		switch use {
		case "systemd", "systemd_service":
			target = systemdModule(use)
			for _, option := range []string{"pattern", "runlevel", "sleep", "arguments"} {
				if use == "systemd" && args.Has(option) {
					args.Delete(option)
					t.Warn("Ignoring %q as it is not used in %q", option, use)
				}
			}
		case "sysvinit":
			target = sysvinitModule()
		default:
			if strings.Contains(use, ".") || slices.Contains([]string{"launchd", "nosh", "openwrt_init", "procd", "runit", "runit-init", "svc", "svscan"}, use) {
				return nil, fmt.Errorf("the service manager '%s' is not supported: only systemd, SysV scripts and OpenRC are", use)
			}
		}
		request := *t.Request
		request.Args = target.ResolveAliases(t.Args.GetDict("_defaults").GetDict(target.Name))
		request.Args.Update(args)
		result := handle(t.ctx, target, request)
		warnings, _ := value.AsSlice(value.From(result.Get("warnings")))
		for _, warning := range warnings {
			t.Warn("%s", value.Str(warning))
		}
		return result, nil
	})
}

func anyServiceModule() *module.Module {
	return define(module.Spec{
		Name: "service", CheckMode: true, RequiredOneOf: [][]string{{"state", "enabled"}},
		Options: []module.Option{
			{Name: "name", Required: true}, serviceStateOption(), serviceEnabledOption(),
			{Name: "sleep", Type: module.Int, Doc: "Seconds between the stop and the start of a restart. Not for systemd."},
			{Name: "pattern", Doc: "The service counts as running if a process has this text in its command line. Not for systemd."},
			{Name: "runlevel", Default: "default", Doc: "The OpenRC runlevel that `enabled` is about."},
			{Name: "arguments", Aliases: []string{"args"}, Doc: "More words for the init script. Not for systemd."},
		},
	}, runAnyService)
}

func (t *task) serviceManager() (services.Manager, error) {
	arguments, err := t.optionWords("arguments")
	manager := services.Detect(t.env)
	switch m := manager.(type) {
	case *services.Systemd:
		m.Arguments = arguments
		if t.Int("sleep") > 0 {
			t.Warn("Ignoring %q as it is not used in %q", "sleep", "systemd")
		}
	case *services.OpenRC:
		m.Arguments, m.Runlevel = arguments, t.Str("runlevel")
	case *services.SysV:
		m.Arguments, m.Pause = arguments, time.Duration(t.Int("sleep"))*time.Second
		if tool.Exists(t.env, "initctl") && files.Exists("/etc/init/"+t.Str("name")+".conf") {
			return nil, fmt.Errorf("%s is an Upstart job, and Upstart is not supported", t.Str("name"))
		}
	}
	return manager, err
}

func (t *task) serviceRuns(manager services.Manager) (bool, error) {
	if t.Str("pattern") != "" {
		return services.ProcessMatches(t.Str("pattern"))
	}
	return manager.Running(t.ctx, t.Str("name"))
}

func runAnyService(t *task) (*value.Dict, error) {
	name := t.Str("name")
	manager, err := t.serviceManager()
	if err != nil {
		return nil, err
	}
	if exists, err := manager.Exists(t.ctx, name); !exists {
		return nil, cmp.Or(err, noSuchService(name, "host"))
	}
	result := value.DictOf("name", name, "changed", false)
	if want := t.Bool("enabled"); t.Has("enabled") {
		have, err := manager.Enabled(t.ctx, name)
		if err == nil && have != want {
			_, err = manager.SetEnabled(t.ctx, name, want)
		}
		if err != nil {
			return nil, err
		}
		result.Update(value.DictOf("enabled", want, "changed", have != want))
	}
	if !t.Has("state") {
		return result, nil
	}
	wish := serviceWish(t.Str("state"))
	running, err := t.serviceRuns(manager)
	if err != nil {
		return nil, err
	}
	result.Set("state", eitherWord(wish == services.Stop, "stopped", "started"))
	action := services.Needed(wish, running || wish == services.Restart)
	if action == "" {
		return result, nil
	}
	if _, err := manager.Control(t.ctx, name, action); err != nil {
		return nil, reworded(err, func(r *tool.Error) string { return cmp.Or(r.Stderr, r.Stdout) })
	}
	if t.Check {
		return value.DictOf("changed", true, "msg", "service state changed"), nil
	}
	result.Set("changed", true)
	return result, nil
}

// serviceTraits are a service module's. A restart or a reload acts every time that it runs.
func serviceTraits(always trait.Set) trait.Rule {
	return func(args *value.Dict) trait.Set {
		if state := args.GetString("state"); state == "restarted" || state == "reloaded" {
			return always
		}
		return always | trait.Repeatable
	}
}
