package action

import (
	"context"
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/modules"
	"github.com/slipway-project/slipway/internal/value"
)

// boundFunc is an action that gets its arguments converted, and with their defaults.
type boundFunc func(ctx context.Context, task Task, args *value.Dict) (*value.Dict, error)

// Builtin returns an action for every module that does its work on a host.
func Builtin() []*Action {
	controllerSide := map[string]boundFunc{
		"assemble": runAssemble, "copy": runCopy, "fetch": runFetch, "script": runScript, "shell": runShell,
		"async_status": runAsyncStatus, "static_pod": runStaticPod, "unarchive": runUnarchive, "uri": runURI,
	}
	actions := slices.Concat(packageActions(), systemActions(), []*Action{newAction(rawSpec(), runRaw), newAction(templateSpec(), runTemplate)})
	for _, m := range modules.All() {
		if m.Group == "k8s" {
			actions = append(actions, k8sAction(m.Spec))
		} else if !slices.ContainsFunc(actions, func(a *Action) bool { return a.Name == m.Name }) {
			actions = append(actions, newAction(m.Spec, controllerSide[m.Name]))
		}
	}
	return actions
}

func newAction(spec module.Spec, run boundFunc) *Action {
	a := &Action{Spec: spec}
	if run != nil {
		a.Run = func(ctx context.Context, task Task) (*value.Dict, error) {
			args, err := spec.Bind(task.Args())
			if err != nil {
				return nil, err
			}
			return run(ctx, task, args)
		}
	}
	return a
}

func isSet(args *value.Dict, option string) bool { return value.Truthy(args.Get(option)) }
