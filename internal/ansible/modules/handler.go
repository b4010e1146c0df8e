// Package modules holds Ansible's spelling of the operations under host/. It runs in the agent.
package modules

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/agent"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// looksUpNames reports whether a module does so in the agent's own process.
func looksUpNames(name string) bool {
	return strings.HasPrefix(name, "k8s") ||
		slices.Contains([]string{"authorized_key", "get_url", "hostname", "setup", "static_pod", "unarchive", "uri", "wait_for"}, name)
}

func newHandler(known []*module.Module, resolverFiles []string) wire.Handler {
	resolverChanged := agent.SnapshotOnFirstUse(resolverFiles)
	byName := map[string]*module.Module{}
	for _, m := range known {
		byName[m.Name] = m
	}
	return func(ctx context.Context, request *wire.Request) (*value.Dict, error) {
		m := byName[request.Op]
		if m == nil {
			return nil, fmt.Errorf("this agent has no module '%s'", request.Op)
		}
		if looksUpNames(m.Name) && resolverChanged() {
			return nil, wire.ErrStale
		}
		return handle(ctx, m, *request), nil
	}
}

func handle(ctx context.Context, m *module.Module, request wire.Request) *value.Dict {
	args, err := m.Bind(request.Args)
	if err != nil {
		return failedResult(nil, err)
	}
	if request.Check && !m.CheckMode {
		return skipped(fmt.Sprintf("remote module (%s) does not support check mode", m.Name))
	}
	request.Args = args
	if len(request.Env) > 0 {
		expandLoginHome(m.Name, args)
	}
	expandPaths(&m.Spec, args, process.Environment{Vars: request.Env})
	call := &module.Call{Request: &request}
	result, err := runGuarded(change.InCheckMode(ctx, request.Check), m, call)
	if err != nil {
		result = failedResult(result, err)
	}
	if call.Warnings != nil {
		result.Set("warnings", call.Warnings)
	}
	m.HideSecrets(args, result)
	return result
}

// runGuarded keeps a fault in one module from ending the agent, and every other request with it.
func runGuarded(ctx context.Context, m *module.Module, call *module.Call) (result *value.Dict, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			result = value.DictOf("exception", string(debug.Stack()))
			err = fmt.Errorf("internal error in the %s module, please report it: %v", m.Name, fault)
		}
	}()
	return m.Run(ctx, call)
}

// expandLoginHome expands ~ in the paths that Ansible works out before the task's environment applies.
func expandLoginHome(moduleName string, args *value.Dict) {
	var options []string
	switch isRemote := value.Truthy(args.Get("remote_src")); {
	case moduleName == "unarchive":
		options = []string{"dest", "creates"}
	case (moduleName == "copy" || moduleName == "assemble") && !isRemote:
		options = []string{"dest"}
	}
	for _, name := range options {
		if path := args.GetString(name); path != "" {
			args.Set(name, process.Environment{}.ExpandHome(path))
		}
	}
}

func expandPaths(spec *module.Spec, args *value.Dict, env process.Environment) {
	for _, option := range spec.Options {
		switch given := args.Get(option.Name).(type) {
		case string:
			if option.Type == module.Path {
				args.Set(option.Name, env.Expand(given))
			}
		case *value.List:
			if option.Elements == module.Path {
				for i, item := range given.Items {
					given.Items[i] = env.Expand(value.Str(item))
				}
			}
		}
	}
}
