// Package kmod loads kernel modules, now and at boot.
package kmod

import (
	"context"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/tool"
)

// Kernel is the running kernel. A refusal is a *tool.Error.
type Kernel struct {
	Env process.Environment
}

// Loaded reports whether a module is loaded or built in.
func (Kernel) Loaded(name string) (bool, error) {
	loaded, err := files.Read("/proc/modules", files.ReadLimit)
	if err != nil || strings.Contains("\n"+loaded, "\n"+strings.ReplaceAll(name, "-", "_")+" ") {
		return err == nil, err
	}
	builtIn, err := files.Read("/lib/modules/"+facts.Uname().Release+"/modules.builtin", files.ReadLimit)
	return strings.Contains(builtIn+"\n", "/"+name+".ko\n"), err
}

// Load loads a module, with parameters such as "a=1".
func (k Kernel) Load(ctx context.Context, name string, parameters ...string) error {
	return k.modprobe(ctx, append([]string{name}, parameters...))
}

// Unload removes a module.
func (k Kernel) Unload(ctx context.Context, name string) error {
	return k.modprobe(ctx, []string{"-r", name})
}

// WhyNotLoaded returns modprobe's reason for having done nothing, as for an alias of a loaded module.
func (k Kernel) WhyNotLoaded(ctx context.Context, name string) error {
	_, err := tool.Read(ctx, k.Env, "modprobe", "-n", "--first-time", name)
	return err
}

// modprobe is only asked whether it could, in check mode.
func (k Kernel) modprobe(ctx context.Context, args []string) error {
	apply := func() (process.Result, error) { return tool.Change(ctx, k.Env, "modprobe", args...) }
	predict := func() (process.Result, error) {
		return tool.Read(ctx, k.Env, "modprobe", slices.Insert(args, 0, "-n")...)
	}
	_, err := change.ApplyOrPredict(ctx, change.Program(append([]string{"modprobe"}, args...)...), apply, predict)
	return err
}
