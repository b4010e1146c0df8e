package modules

import (
	"errors"
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/kmod"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/value"
)

func modprobeModule() *module.Module {
	return define(module.Spec{
		Name: "modprobe", Collection: generalCollection, Summary: "Load or unload a kernel module.", CheckMode: true,
		Traits: trait.Repeatable | trait.Batchable,
		Options: []module.Option{
			{Name: "name", Required: true, Doc: "The module."},
			{Name: "state", Default: "present", Choices: []string{"absent", "present"}, Doc: "Whether it should be loaded."},
			{Name: "params", Default: "", Doc: "Its parameters."},
			{Name: "persistent", Default: "disabled", Choices: []string{"disabled", "present", "absent"}, Doc: "Whether it should load at boot; `disabled` leaves that alone."},
		},
	}, runModprobe)
}

func runModprobe(t *task) (*value.Dict, error) {
	if _, err := t.tool("modprobe"); err != nil {
		return nil, err
	}
	name := t.Str("name")
	if strings.ContainsAny(name, "/\n") || strings.HasPrefix(name, "-") {
		return nil, fmt.Errorf("%q is not the name of a kernel module", name)
	}
	result := value.DictOf("changed", false, "name", name, "params", t.Str("params"), "state", t.Str("state"))
	changed, err := t.loadKernelModule(name)
	if r, refused := errors.AsType[*tool.Error](err); refused {
		return result, withKeys(errors.New(r.Stderr), "rc", r.Code, "stdout", r.Stdout, "stderr", r.Stderr)
	} else if err != nil {
		return result, err
	}
	var edited bool
	switch boot := (kmod.Boot{Disk: t.disk, Etc: "/etc"}); t.Str("persistent") {
	case "present":
		edited, err = boot.Add(t.ctx, name, strings.Fields(t.Str("params")))
	case "absent":
		edited, err = boot.Remove(t.ctx, name)
	}
	result.Set("changed", changed || edited)
	return result, err
}

func (t *task) loadKernelModule(name string) (changed bool, err error) {
	kernel := kmod.Kernel{Env: t.env}
	loaded, err := kernel.Loaded(name)
	if err != nil || loaded == (t.Str("state") == "present") {
		return false, err
	} else if loaded {
		return true, kernel.Unload(t.ctx, name)
	}
	parameters, err := t.optionWords("params")
	if err == nil {
		err = kernel.Load(t.ctx, name, parameters...)
	}
	if err != nil || t.Check {
		return true, err
	}
	if loaded, err = kernel.Loaded(name); err == nil && !loaded {
		if reason := kernel.WhyNotLoaded(t.ctx, name); reason != nil {
			t.Warn("%v", reason)
		}
	}
	return loaded, err
}
