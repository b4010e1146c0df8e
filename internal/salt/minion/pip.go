package minion

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/pip"
)

func pipStates() map[string]*State {
	return map[string]*State{"pip.installed": {
		Takes: "pkgs bin_env upgrade index_url extra_index_url no_deps", Traits: trait.Repeatable, apply: installPython,
	}}
}

func installPython(t *task) (err error) {
	installer := &pip.Pip{Env: t.env}
	switch where := t.text("bin_env"); {
	case where == "":
		err = installer.UseProgram("pip3")
	case files.IsDir(where):
		err = installer.UseVirtualenv(where)
	default:
		err = installer.UseProgram(where)
	}
	if err != nil {
		return err
	}
	before, err := installer.List(t.ctx)
	if err != nil {
		return err
	}
	specs := pick(t.has("pkgs"), t.texts("pkgs"), []string{t.name})
	if !t.flag("upgrade") && !slices.ContainsFunc(specs, func(spec string) bool { return !pip.ParseRequirement(spec).MetBy(before) }) {
		return t.done("All specified packages are already installed")
	}
	words := []string{"install"}
	for _, arg := range []string{"upgrade", "no_deps", "index_url", "extra_index_url"} {
		if t.flag(arg) {
			words = append(words, "--"+strings.ReplaceAll(arg, "_", "-")+pick(strings.HasSuffix(arg, "url"), "="+t.text(arg), ""))
		}
	}
	if _, err := installer.Apply(t.ctx, slices.Concat(words, []string{"--"}, specs), false); err != nil {
		return fmt.Errorf("Failed to install packages: %s. Error: %s", strings.Join(specs, ", "), cmp.Or(installer.Stderr, err.Error()))
	}
	if t.test {
		return t.pending("Python package %s is set to be installed", diag.MaskPasswords(strings.Join(specs, ", ")))
	}
	after, err := installer.List(context.WithoutCancel(t.ctx)) // a cancelled state still reports what it did
	for _, added := range without(strings.Fields(after), strings.Fields(before)) {
		t.changes.Set(added, "Installed")
	}
	if err != nil {
		return err
	}
	return t.done("All packages were successfully installed")
}
