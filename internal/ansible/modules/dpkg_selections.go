package modules

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/packages"
	"github.com/slipway-project/slipway/internal/value"
)

func dpkgSelectionsModule() *module.Module {
	return define(module.Spec{
		Name: "dpkg_selections", Summary: "Hold a Debian package, or set another of dpkg's selections.", CheckMode: true,
		Traits: trait.FileEdit,
		Options: []module.Option{
			{Name: "name", Required: true, Doc: "The package."},
			{Name: "selection", Required: true, Choices: []string{"install", "hold", "deinstall", "purge"}, Doc: "What dpkg should record for it."},
		},
	}, func(t *task) (*value.Dict, error) {
		name, selection := t.Str("name"), t.Str("selection")
		before, err := t.apt().Select(t.ctx, name, selection)
		if _, unknown := errors.AsType[*packages.UnknownError](err); unknown {
			return nil, fmt.Errorf("Failed to find package '%s' to perform selection '%s'.", name, selection)
		} else if err != nil {
			return nil, withToolOutput(err)
		}
		return value.DictOf("changed", before != selection, "before", cmp.Or(before, "not present"), "after", selection), nil
	})
}
