package action

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/modules"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

func packageActions() []*Action {
	all := modules.All()
	pip := all[slices.IndexFunc(all, func(m *module.Module) bool { return m.Name == "pip" })]
	return []*Action{newAction(pip.Spec, runPip), {Run: handOverTo(all), Spec: module.Spec{
		Name: "package", Summary: "Install, upgrade or remove packages with the host's own manager, whose module gets every option but `use`.",
		Traits: trait.Repeatable, Async: true,
		CheckMode: true, AnyOptions: true,
		Options: []module.Option{
			{Name: "name", Type: module.Raw, Doc: "The packages, as that manager spells them."},
			{Name: "state", Doc: "`present`, `absent`, or another of that module's states."},
			{Name: "use", Default: "auto", Doc: "The module. `auto` takes `ansible_package_use`, or else the fact `pkg_mgr`."},
		},
	}}}
}

func handOverTo(all []*module.Module) func(context.Context, Task) (*value.Dict, error) {
	return func(ctx context.Context, task Task) (*value.Dict, error) {
		name, err := packageManager(ctx, task)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(all, func(m *module.Module) bool { return m.Name == module.ShortName(name) || m.FullName() == name })
		if i < 0 {
			return nil, fmt.Errorf("Could not find a matching action for the %q package manager.", name)
		}
		args, err := task.Defaults(all[i].Name)
		if err != nil {
			return nil, err
		}
		args.Update(task.Args())
		args.Delete("use")
		return task.Call(ctx, &wire.Request{Op: all[i].Name, Args: args})
	}
}

func packageManager(ctx context.Context, task Task) (string, error) {
	if use := task.Args().Get("use"); use != nil && value.Str(use) != "auto" {
		return value.Str(use), nil
	}
	if use, _, err := task.Var("ansible_package_use"); err != nil || value.Truthy(use) {
		return value.Str(use), err
	}
	// The task's facts are not those of its delegate.
	if _, delegated, _ := task.Var("ansible_delegated_vars"); !delegated {
		known, _, err := task.Var("ansible_facts")
		if err != nil {
			return "", err
		}
		if facts, _, err := value.AsDict(known); err != nil || value.Truthy(facts.Get("pkg_mgr")) {
			return value.Str(facts.Get("pkg_mgr")), err
		}
	}
	found, err := task.Call(ctx, &wire.Request{Op: "setup", Args: value.DictOf("filter", "ansible_pkg_mgr", "gather_subset", "!all,!min,pkg_mgr")})
	name := found.GetDict("ansible_facts").GetString("ansible_pkg_mgr")
	if err == nil && name == "" {
		err = errors.New(`Could not detect a package manager. Try using the "use" option.`)
	}
	return name, err
}
