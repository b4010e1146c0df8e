package project

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/action"
	"github.com/slipway-project/slipway/internal/ansible/lookup"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// inventoryScope renders the settings of an inventory source, whose lookups a rehearsal allows.
func (p *Project) inventoryScope(vars templar.Vars) *templar.Scope {
	scope := p.Engine.Scope(vars)
	scope.During(lookup.ForInventory(p.Context))
	return scope
}

func refusedInLab(module, effect string) error {
	return diag.Errorf(diag.Pos{}, "the module '%s' is refused in a rehearsal: it %s", module, effect).
		WithToken(module).WithHint(lookup.AllowLocalHint)
}

// confine keeps the loader's modules from acting outside the lab. Those that always would are refused when they are
// loaded, so that a run which is sure to reach one does not start. The others are judged by their arguments.
func (p *Project) confine() {
	p.Python.RefuseAction = func(name string) error {
		return refusedInLab(name, "is an action plugin, which may do anything on this machine")
	}
	p.Loader.Refused = map[*action.Action]error{}
	for name, a := range p.Loader.Actions {
		switch {
		case a.Group == "aws":
			p.Loader.Refused[a] = refusedInLab(name, "would call the real AWS account")
		case name == "fetch":
			p.Loader.Refused[a] = refusedInLab(name, "would write the lab's file over one on this machine")
		case name == "synchronize":
			p.Loader.Actions[name] = guarded(a, checkPull)
		case a.Group == "k8s", name == "k8s_taint", name == "helm", name == "helm_info":
			p.Loader.Actions[name] = guarded(a, p.checkCluster)
		}
	}
}

// guard returns what a task would do outside the lab, or "".
type guard func(task action.Task, args *value.Dict, route action.Route) (effect string)

// guarded returns a copy of an action that asks a guard first.
func guarded(original *action.Action, check guard) *action.Action {
	a := *original
	a.Async = original.Async || original.Run == nil
	a.Run = func(ctx context.Context, task action.Task) (*value.Dict, error) {
		route, err := task.Route()
		if err != nil {
			return nil, err
		}
		if effect := check(task, a.ResolveAliases(task.Args().Copy()), route); effect != "" {
			return nil, refusedInLab(a.Name, effect)
		}
		if original.Run == nil {
			return task.Call(ctx, &wire.Request{Op: a.Name, Args: task.Args()})
		}
		return original.Run(ctx, task)
	}
	return &a
}

func checkPull(task action.Task, args *value.Dict, route action.Route) string {
	_, isDelegated, _ := task.Var("ansible_delegated_vars") // it holds no template, so it cannot fail
	if args.GetString("mode") == "pull" && (route.Local || !isDelegated) {
		return "would write the lab's files over those on this machine"
	}
	return ""
}

func (p *Project) checkCluster(_ action.Task, args *value.Dict, route action.Route) string {
	if route.Local {
		return "would use this machine's way to a real cluster"
	}
	for _, server := range serversGiven(args, route.Env) {
		if p.StaysInLab == nil || !p.StaysInLab(hostOf(server)) {
			return fmt.Sprintf("is given the server %s, which is not in the lab", hostOf(server))
		}
	}
	return ""
}

// serversGiven lists the API servers and proxies that a task names, as opposed to those in a file on its host.
func serversGiven(args *value.Dict, env []string) (servers []string) {
	servers = append(servers, args.GetString("host"), args.GetString("proxy"))
	for _, pair := range env {
		name, text, _ := strings.Cut(pair, "=")
		if slices.Contains([]string{"K8S_AUTH_HOST", "K8S_AUTH_PROXY", "HELM_KUBEAPISERVER"}, name) {
			servers = append(servers, text)
		}
	}
	clusters, _ := value.AsSlice(args.GetDict("kubeconfig").Get("clusters"))
	for _, item := range clusters {
		entry, _ := item.(*value.Dict)
		cluster := entry.GetDict("cluster")
		servers = append(servers, cluster.GetString("server"), cluster.GetString("proxy-url"))
	}
	return slices.DeleteFunc(servers, func(server string) bool { return server == "" })
}

// hostOf returns the name or address in a server's URL, whose scheme may be left out.
func hostOf(server string) string {
	if !strings.Contains(server, "://") {
		server = "//" + server
	}
	parsed, err := url.Parse(server)
	if err != nil {
		return "(unreadable)"
	}
	return parsed.Hostname()
}
