package modules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/services"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/value"
)

func sysvinitModule() *module.Module {
	return define(module.Spec{
		Name: "sysvinit", Summary: "Start, stop or enable a script in /etc/init.d.", CheckMode: true,
		Traits:        serviceTraits(0),
		RequiredOneOf: [][]string{{"state", "enabled"}},
		Options: []module.Option{
			{Name: "name", Aliases: []string{"service"}, Required: true, Doc: "The script's name."},
			serviceStateOption(), serviceEnabledOption(),
			{Name: "sleep", Type: module.Int, Default: 1, Doc: "Seconds to wait after each half of a restart."},
			{Name: "pattern", Doc: "The service counts as running if a process has this text in its command line."},
			{Name: "arguments", Aliases: []string{"args"}, Doc: "More words for the script."},
			{Name: "runlevels", Type: module.List, Elements: module.Str, Doc: "The SysV runlevels that `enabled` is about."},
			{Name: "daemonize", Type: module.Bool, Default: false, Doc: "Run the SysV script in the root folder. It always gets a session of its own."},
		},
	}, runSysvinit)
}

func runSysvinit(t *task) (*value.Dict, error) {
	name := t.Str("name")
	arguments, err := t.optionWords("arguments")
	if err != nil {
		return nil, err
	}
	manager := &services.SysV{Env: t.env, Runlevels: t.Strings("runlevels"), Arguments: arguments, Pause: time.Duration(t.Int("sleep")) * time.Second, Direct: true}
	if t.Bool("daemonize") {
		manager.Env.Dir = "/"
	}
	if exists, _ := manager.Exists(t.ctx, name); !exists {
		return nil, noSuchService(name, "")
	}
	boot, err := t.scriptStep(t.Has("enabled") && t.bootDiffers(manager.Runlevels), func() (process.Result, error) {
		return manager.SetEnabled(t.ctx, name, t.Bool("enabled"))
	})
	if err != nil {
		return nil, withCommand(err)
	}
	if len(manager.Runlevels) > 0 {
		boot.Set("runlevels", manager.Runlevels)
	}
	action := serviceWish(t.Str("state"))
	if action == services.Start || action == services.Stop {
		running, err := t.serviceRuns(manager)
		if err != nil {
			return nil, err
		}
		action = services.Needed(action, running)
	}
	now, err := t.scriptStep(action != "", func() (process.Result, error) {
		done, err := manager.Control(t.ctx, name, action)
		if err == nil && action == services.Restart && !t.Check { // a prediction has nothing to wait for
			err = t.sleep(manager.Pause)
		}
		return done, err
	})
	if r, refused := errors.AsType[*tool.Error](err); refused {
		return nil, withKeys(fmt.Errorf("Failed to %s service: %s", action, name), "rc", r.Code, "stdout", r.Stdout, "stderr", r.Stderr)
	}
	return value.DictOf("name", name, "changed", boot.Get("changed") == true || action != "",
		"status", value.DictOf("enabled", boot, cmp.Or(t.Str("state"), "null"), now)), err
}

func (t *task) bootDiffers(runlevels []string) bool {
	if len(runlevels) == 0 {
		runlevels = []string{""}
	}
	return slices.ContainsFunc(runlevels, func(level string) bool {
		enabled, _ := (&services.SysV{Runlevels: []string{level}}).Enabled(t.ctx, t.Str("name"))
		return enabled != t.Bool("enabled")
	})
}

// scriptStep takes a step if it is needed, and describes it.
func (t *task) scriptStep(needed bool, take func() (process.Result, error)) (*value.Dict, error) {
	var done process.Result
	var err error
	if needed {
		done, err = take()
	}
	if !needed || t.Check {
		return value.DictOf("changed", needed, "rc", nil, "stdout", nil, "stderr", nil), err
	}
	return value.DictOf("changed", true, "rc", done.Code, "stdout", done.Stdout, "stderr", done.Stderr), err
}
