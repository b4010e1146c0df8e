package modules

import (
	"errors"
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/sysctl"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/value"
)

func sysctlModule() *module.Module {
	return define(module.Spec{
		Name: "sysctl", Collection: posixCollection, Summary: "Set a kernel parameter in a file, and in the kernel.", CheckMode: true,
		Traits:     trait.Repeatable | trait.Batchable,
		RequiredIf: []module.Requirement{{Option: "state", Value: "present", Needs: []string{"value"}}},
		Options: []module.Option{
			{Name: "name", Aliases: []string{"key"}, Required: true, Doc: "The parameter, such as `net.ipv4.ip_forward`."},
			{Name: "value", Aliases: []string{"val"}, Doc: "Its value. A boolean becomes 1 or 0."},
			{Name: "state", Default: "present", Choices: []string{"present", "absent"}, Doc: "Whether the file should have it."},
			{Name: "sysctl_file", Type: module.Path, Default: "/etc/sysctl.conf", Doc: "The file."},
			{Name: "reload", Type: module.Bool, Default: true, Doc: "Load the whole file after a change, or if the kernel has another value."},
			{Name: "sysctl_set", Type: module.Bool, Default: false, Doc: "Also set this one parameter in the kernel."},
			{Name: "ignoreerrors", Type: module.Bool, Default: false, Doc: "Forgive names that the kernel does not have."},
		},
	}, runSysctl)
}

func runSysctl(t *task) (*value.Dict, error) {
	name, want, present := strings.TrimSpace(t.Str("name")), strings.TrimSpace(t.Str("value")), t.Str("state") == "present"
	switch {
	case name == "":
		return nil, errors.New("name cannot be blank")
	case present && !t.Has("value"):
		return nil, errors.New("value cannot be None")
	case present && t.Str("value") == "":
		return nil, errors.New("value cannot be blank")
	}
	if on, isBoolean := module.ToBool(want); isBoolean {
		want = eitherWord(on, "1", "0")
	}
	path := t.at(t.Str("sysctl_file"))
	defer files.LockEdits(t.ctx, files.RealPath(path))()
	before, err := files.ReadSettings(path)
	if err != nil {
		return nil, fmt.Errorf("Failed to open %s: %w", path, err)
	}
	file, after := sysctl.Parse(before), before
	have, listed := file.Get(name)
	if present && (!listed || have != want) {
		after = file.With(name, want).Compact().String()
	} else if !present && listed {
		after = file.Without(name).Compact().String()
	}
	kernel := sysctl.Kernel{Env: t.env, IgnoreUnknown: t.Bool("ignoreerrors")}
	live, unreadable := kernel.Get(name)
	stale := present && (unreadable != nil || !sysctl.Equal(live, want))
	changed := after != before || (stale && (t.Bool("reload") || t.Bool("sysctl_set")))
	result := value.DictOf("changed", changed)
	t.showEdit(result, path, before, after)
	if stale && unreadable == nil && t.Bool("sysctl_set") {
		if err := kernel.Set(t.ctx, name, want); err != nil {
			return nil, reworded(err, func(r *tool.Error) string { return "setting " + name + " failed: " + r.Stdout + r.Stderr })
		}
	}
	if after != before {
		err = t.disk.WriteSettings(t.ctx, path, after)
	}
	if err == nil && changed && t.Bool("reload") {
		err = kernel.Load(t.ctx, t.Str("sysctl_file"))
	}
	if err != nil {
		return nil, reworded(err, func(r *tool.Error) string { return "Failed to reload sysctl: " + r.Stdout + r.Stderr })
	}
	return result, nil
}
