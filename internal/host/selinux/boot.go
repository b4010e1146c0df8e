package selinux

import (
	"context"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/tool"
)

// BootState is what the kernels' command lines say of SELinux.
type BootState string

// The states. They are Mixed if the kernels differ, or if there is none.
const (
	BootEnabled  BootState = "enabled"
	BootDisabled BootState = "disabled"
	BootMixed    BootState = "<inconsistent>"
)

// SetBootState adds or removes the argument selinux=0 of every kernel, with grubby, and returns the former state.
func SetBootState(ctx context.Context, env process.Environment, want BootState) (BootState, error) {
	listed, err := tool.Read(ctx, env, "grubby", "--info=ALL")
	if err != nil {
		return "", err
	}
	have := parseBootState(listed.Stdout)
	if have == want {
		return have, nil
	}
	action := "--args"
	if want == BootEnabled {
		action = "--remove-args"
	}
	_, err = tool.Change(ctx, env, "grubby", "--update-kernel=ALL", action, "selinux=0")
	return have, err
}

func parseBootState(listing string) BootState {
	var states []BootState
	for line := range strings.Lines(listing) {
		arguments, found := strings.CutPrefix(line, "args=")
		if !found {
			continue
		}
		state := BootEnabled
		if slices.Contains(strings.Fields(strings.ReplaceAll(arguments, `"`, " ")), "selinux=0") {
			state = BootDisabled
		}
		states = append(states, state)
	}
	if len(slices.Compact(states)) != 1 {
		return BootMixed
	}
	return states[0]
}
