package modules

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/services"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/value"
)

func systemdModule(name string) *module.Module {
	return define(module.Spec{
		Name: name, Summary: "Start, stop, enable or mask a systemd unit.", CheckMode: true,
		Traits: serviceTraits(trait.Batchable),
		Options: []module.Option{
			{Name: "name", Aliases: []string{"service", "unit"}, Doc: "The unit; a service if it has no suffix."},
			serviceStateOption(), serviceEnabledOption(),
			{Name: "masked", Type: module.Bool, Doc: "Whether the unit is forbidden to start."},
			{Name: "force", Type: module.Bool, Doc: "Replace links that are in the way."},
			{Name: "daemon_reload", Aliases: []string{"daemon-reload"}, Type: module.Bool, Default: false, Doc: "Read the unit files again first."},
			{Name: "daemon_reexec", Aliases: []string{"daemon-reexec"}, Type: module.Bool, Default: false, Doc: "Restart systemd itself first."},
			{Name: "scope", Default: "system", Choices: []string{"system", "user", "global"}, Doc: "The system's units, this user's, or every user's."},
			{Name: "no_block", Type: module.Bool, Default: false, Doc: "Do not wait for the operation to finish."},
		},
	}, runSystemd)
}

// unitTask is a systemd task on one unit.
type unitTask struct {
	*task
	systemd *services.Systemd
	name    string
	result  *value.Dict
}

func runSystemd(t *task) (*value.Dict, error) {
	if err := t.requireWith("name", "state", "enabled", "masked"); err != nil {
		return nil, err
	}
	u := unitTask{
		task: t, name: t.Str("name"), result: value.DictOf("name", t.Args.Get("name"), "changed", false, "status", &value.Dict{}),
		systemd: &services.Systemd{Env: t.env, Scope: t.Str("scope"), NoBlock: t.Bool("no_block"), Force: t.Bool("force")},
	}
	if i := strings.IndexAny(u.name, "*?["); i >= 0 {
		return nil, fmt.Errorf("This module does not currently support using glob patterns, found '%c' in service name: %s", u.name[i], u.name)
	}
	_, err := t.tool("systemctl")
	if err == nil && t.Bool("daemon_reload") {
		err = u.refresh("daemon-reload", u.systemd.ReloadUnits)
	}
	if err == nil && t.Bool("daemon_reexec") {
		err = u.refresh("daemon-reexec", u.systemd.Reexecute)
	}
	if err == nil && u.name != "" {
		err = u.converge()
	}
	if err != nil {
		return nil, err
	}
	return u.result, nil
}

func (u unitTask) isOffline() bool {
	return u.env.Get("SYSTEMD_OFFLINE") == "1" || u.env.Get("debian_chroot") != "" || facts.Host{}.InChroot()
}

func (u unitTask) refresh(verb string, do func(context.Context) (process.Result, error)) error {
	done, err := do(u.ctx)
	if done.Code != 0 && u.isOffline() {
		u.Warn("%s failed, but target is a chroot or systemd is offline. Continuing. Error was: %d / %s", verb, done.Code, done.Stderr)
		return nil
	}
	return reworded(err, func(r *tool.Error) string { return fmt.Sprintf("failure %d during %s: %s", r.Code, verb, r.Stderr) })
}

func (u unitTask) converge() error {
	unit, err := u.systemd.Show(u.ctx, u.name)
	if err != nil {
		return withCommand(err)
	}
	status := u.result.GetDict("status")
	for _, key := range slices.Sorted(maps.Keys(unit.Properties)) {
		status.Set(key, unit.Properties[key])
	}
	if problem, found := unit.Properties["LoadError"]; found && unit.Known && unit.Properties["LoadState"] != "masked" {
		return fmt.Errorf("Error loading unit file '%s': %s", u.name, problem)
	}
	var missing error
	if !unit.Known && files.Exists(services.InitScript(u.name)) {
		u.Warn("The service (%s) is actually an init script but the system is managed by systemd", u.name)
	} else if !unit.Known {
		missing = noSuchService(u.name, "host")
	}
	if u.Has("masked") {
		if err := u.mask(u.Bool("masked"), missing); err != nil {
			return err
		}
	}
	if missing != nil && (u.Has("enabled") || u.Has("state")) {
		return missing
	}
	if u.Has("enabled") {
		if err := u.enable(u.Bool("enabled")); err != nil {
			return err
		}
	}
	if u.Has("state") {
		return u.control(unit)
	}
	return nil
}

func (u unitTask) mask(want bool, missing error) error {
	have, err := u.systemd.Masked(u.ctx, u.name)
	if err != nil || have == want {
		return err
	}
	u.result.Set("changed", true)
	if _, err = u.systemd.SetMasked(u.ctx, u.name, want); err != nil && missing != nil {
		return missing
	}
	return reworded(err, func(r *tool.Error) string {
		return fmt.Sprintf("Failed to %s the service (%s): %s", eitherWord(want, "mask", "unmask"), u.name, strings.TrimSpace(r.Stderr))
	})
}

func (u unitTask) enable(want bool) error {
	u.result.Set("enabled", want)
	have, err := u.systemd.Enabled(u.ctx, u.name)
	if err != nil || have == want {
		return err
	}
	u.result.Set("changed", true)
	_, err = u.systemd.SetEnabled(u.ctx, u.name, want)
	return reworded(err, func(r *tool.Error) string {
		return fmt.Sprintf("Unable to %s service %s: %s", eitherWord(want, "enable", "disable"), u.name, r.Stdout+r.Stderr)
	})
}

func (u unitTask) control(unit *services.Unit) error {
	wish := serviceWish(u.Str("state"))
	active, answered := unit.Properties["ActiveState"]
	if !answered && u.isOffline() {
		u.result.Set("state", u.Str("state"))
		u.Warn("Target is a chroot or systemd is offline. This can lead to false positives or prevent the init system tools from working.")
		return nil
	} else if !answered {
		return withKeys(errors.New("Service is in unknown state"), "status", u.result.Get("status"))
	}
	u.result.Set("state", eitherWord(wish == services.Stop, "stopped", "started"))
	action := services.Needed(wish, unit.Running() || (wish == services.Stop && active == "deactivating"))
	if action == "" {
		return nil
	}
	u.result.Set("changed", true)
	_, err := u.systemd.Control(u.ctx, u.name, action)
	return reworded(err, func(r *tool.Error) string {
		return fmt.Sprintf("Unable to %s service %s: %s", action, u.name, r.Stderr)
	})
}
