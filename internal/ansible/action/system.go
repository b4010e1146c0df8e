package action

import (
	"context"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/modules"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

func systemActions() []*Action {
	return []*Action{
		{Spec: modules.ServiceSpec(), Run: runService}, newAction(rebootSpec(), runReboot), newAction(modules.SynchronizeSpec(), runSynchronize),
	}
}

// runService sends what only the controller knows. The host's module does the handing over.
func runService(ctx context.Context, task Task) (*value.Dict, error) {
	args := task.Args()
	if use := args.GetString("use"); use == "" || strings.EqualFold(use, "auto") {
		// The facts at hand are not a delegate's, so a delegate finds out for itself.
		_, delegated, _ := task.Var("ansible_delegated_vars")
		known, _, _ := task.Var("ansible_facts")
		if facts, isDict, _ := value.AsDict(known); isDict && !delegated {
			args.Set("use", facts.GetString("service_mgr"))
		}
	}
	defaults := &value.Dict{}
	for _, name := range []string{"systemd", "systemd_service", "sysvinit"} {
		own, err := task.Defaults(name)
		if err != nil {
			return nil, err
		}
		defaults.Set(name, own)
	}
	args.Set("_defaults", defaults)
	return task.Call(ctx, &wire.Request{Op: "service", Args: args})
}
