// Package kmod loads kernel modules, now and at boot.
package kmod

import (
	"context"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/tool"
)

// Kernel is the running kernel. A refusal is a *tool.Error.
type Kernel struct {
	Env process.Environment
	// Check only asks modprobe whether it could.
	Check bool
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
	_, err := tool.Run(ctx, k.Env, "modprobe", "-n", "--first-time", name)
	return err
}

func (k Kernel) modprobe(ctx context.Context, args []string) error {
	if k.Check {
		args = slices.Insert(args, 0, "-n")
	}
	_, err := tool.Run(ctx, k.Env, "modprobe", args...)
	return err
}
