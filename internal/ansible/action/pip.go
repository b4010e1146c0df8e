package action

import (
	"context"
	"strings"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// runPip names the interpreter whose packages Ansible would manage: the one that it would run in.
func runPip(ctx context.Context, task Task, args *value.Dict) (*value.Dict, error) {
	python, err := workerVar(task, "ansible_python_interpreter")
	if err != nil {
		return nil, err
	}
	if value.Truthy(python) && !strings.HasPrefix(value.Str(python), "auto") {
		args.Set("_python", python)
	}
	version, _, err := task.Var("ansible_version")
	if err != nil {
		return nil, err
	}
	release, _ := version.(*value.Dict)
	if minor, _ := value.AsInt(release.Get("minor")); minor >= 20 {
		args.Set("_newest_python", 14)
	}
	return task.Call(ctx, &wire.Request{Op: "pip", Args: args})
}

// workerVar returns a variable of the host that does the work, which may be a delegate.
func workerVar(task Task, name string) (value.Value, error) {
	delegated, _, err := task.Var("ansible_delegated_vars")
	delegates, isDelegated := delegated.(value.Mapping)
	if err != nil {
		return nil, err
	} else if !isDelegated || delegates.Len() == 0 {
		v, _, err := task.Var(name)
		return v, err
	}
	vars, _, err := delegates.Lookup(delegates.Keys()[0])
	if vars, ok := vars.(value.Mapping); ok {
		v, _, err := vars.Lookup(name)
		return v, err
	}
	return nil, err
}
