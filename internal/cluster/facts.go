package cluster

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/slipway-project/slipway/internal/cluster/backup"
	"github.com/slipway-project/slipway/internal/cluster/plan"
	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/supply"
	"github.com/slipway-project/slipway/internal/cluster/survey"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// enforcerName is that of kube-router's DaemonSet.
const enforcerName = "slipway-policies"

// brief sets the blueprint's groups, and returns its variable "cluster".
func (s *Session) brief(p *plan.Plan, supplies supply.Supplies) (*value.Dict, error) {
	if err := s.checkArchitectures(p, supplies.Bundle); err != nil {
		return nil, err
	}
	if err := s.checkPatience(p); err != nil {
		return nil, err
	}
	addons, err := s.addonFacts(p, supplies)
	if err != nil {
		return nil, err
	}
	controlPlane, err := s.controlPlaneFacts()
	if err != nil {
		return nil, err
	}
	s.setGroups(s.groups(p))
	nodes, leaving, manifests, objects := &value.Dict{}, &value.Dict{}, &value.Dict{}, []value.Value{}
	for _, n := range p.Nodes {
		nodes.Set(n.Name, s.nodeFacts(p, n, supplies))
		objects = append(objects, s.nodeObject(n))
	}
	for _, l := range p.Leaving {
		leaving.Set(l.Name, value.DictOf("member", l.Member, "registered", l.IsRegistered, "ready", l.IsReady, "ours", l.IsOurs))
	}
	for name, path := range supplies.Manifests {
		manifests.Set(name, path)
	}
	registered := []string{}
	for _, node := range p.Registered {
		registered = append(registered, node.Name)
	}
	return value.DictOf(
		"name", s.Spec.Name, "version", s.Spec.Version.String(), "identity", s.identity(p), "lab", s.Lab != nil, "began", time.Now().Unix(),
		"api", apiFacts(p.API), "addons", addons, "registry", s.registry(supplies), "packages", supplies.Packages, "manifests", manifests,
		"network", s.networkFacts(supplies), "has_enforcer", hasEnforcer(p), "runs_pods", s.runsPods(p), "runtime", s.runtime(supplies),
		"control_plane", controlPlane, "reserved", reservedFacts(s.Spec.Reserved), "size", max(len(s.Spec.Hosts), len(p.Registered)),
		"admitted", p.ControlPlaneAddresses(s.Spec.Network, true), "staying", p.ControlPlaneAddresses(s.Spec.Network, false),
		"has_dead_nodes", slices.ContainsFunc(p.Registered, func(n survey.Node) bool { return !n.IsReady && p.Node(n.Name) == nil }),
		"first", p.First, "founding", p.IsFounding, "founders", p.Founders(), "etcd_is_up", p.Etcd.HasQuorum(), "api_is_up", p.Registered != nil,
		"nodes", nodes, "node_objects", objects, "registered", registered, "leaving", leaving,
		"authorities", backup.Authorities(), "restore", "", "own_files", []string{},
		"shares_authorities", slices.ContainsFunc(p.ControlPlanes(), func(n *plan.Node) bool { return !n.Found.Has("has", "authority-keys") }),
		"has_name_servers", slices.ContainsFunc(p.Nodes, func(n *plan.Node) bool { return n.Found.Has("has", "name-servers") }),
		"has_pools", len(s.Spec.Pools) > 0,
		"has_workers", slices.ContainsFunc(p.Nodes, func(n *plan.Node) bool { return s.takesAnyPod(n.Host) }) ||
			slices.ContainsFunc(s.Spec.Pools, func(pool *spec.Pool) bool { return pool.Min > 0 && len(pool.Taints) == 0 }),
	), nil
}

// registry is empty with a bundle, whose images have their makers' names wherever they were pulled from.
func (s *Session) registry(supplies supply.Supplies) string {
	if supplies.Bundle != nil {
		return ""
	}
	return s.Spec.Source.Registry
}

func (s *Session) checkArchitectures(p *plan.Plan, bundle *supply.Bundle) error {
	var mistakes diag.List
	for _, n := range p.Nodes {
		if own := n.Found.Architecture(); bundle != nil && own != bundle.Architecture {
			mistakes = append(mistakes, diag.Errorf(n.Pos(), "%s is %s, but the bundle is for %s", n.Name, own, bundle.Architecture).
				WithHint("make one with 'slipway cluster bundle --arch %s'; mixed hosts need a mirror", own))
		}
	}
	if len(mistakes) > 0 {
		return mistakes
	}
	return nil
}

// checkPatience refuses such text as "10m", which the blueprint would read as no wait at all.
func (s *Session) checkPatience(p *plan.Plan) error {
	for _, n := range p.Nodes {
		for _, name := range []string{"slipway_patience", "slipway_pool_patience"} {
			given := s.variable(n.Name, name)
			if seconds, err := value.ToFloat(given); given != nil && (err != nil || seconds < 1) {
				return diag.Errorf(diag.Pos{}, "%s is '%s' on %s", name, value.Str(given), n.Name).
					WithHint("give a number of seconds, such as 600")
			}
		}
	}
	return nil
}

func (s *Session) groups(p *plan.Plan) map[string][]string {
	groups := map[string][]string{"first": {p.First}, "leaving": nil, "down": nil}
	for _, name := range []string{"nodes", "new", "control_planes", "workers", "together", "in_turn", "joining", "outdated", "forgetting"} {
		groups[name] = nil
	}
	add := func(group string, belongs bool, name string) {
		if belongs {
			groups[group] = append(groups[group], name)
		}
	}
	var joiners []string
	forgets := !slices.Equal(p.ControlPlaneAddresses(s.Spec.Network, true), p.ControlPlaneAddresses(s.Spec.Network, false))
	for _, n := range p.Nodes {
		add("nodes", true, n.Name)
		add("forgetting", forgets, n.Name)
		add("new", n.IsNew(), n.Name)
		add("control_planes", n.IsControlPlane, n.Name)
		add("workers", !n.IsControlPlane, n.Name)
		add("joining", !n.IsControlPlane && n.IsNew(), n.Name)
		add("outdated", n.Found.Version() != s.Spec.Version, n.Name)
		add("together", n.IsControlPlane && (p.IsFounding || !p.Etcd.HasQuorum()), n.Name)
		if add("in_turn", n.IsControlPlane && !p.IsFounding && p.Etcd.HasQuorum() && !n.JoinsEtcd, n.Name); n.JoinsEtcd {
			joiners = append(joiners, n.Name)
		}
	}
	// A member that is down is mended before a healthy one restarts, and etcd takes no new one until all are up.
	slices.SortStableFunc(groups["in_turn"], func(a, b string) int { return soundness(p, a) - soundness(p, b) })
	slices.SortStableFunc(joiners, func(a, b string) int { return soundness(p, a) - soundness(p, b) })
	groups["in_turn"] = append(groups["in_turn"], joiners...)
	for _, l := range p.Leaving {
		add("leaving", true, l.Name)
		add("down", l.IsDown, l.Name)
	}
	return groups
}

// soundness is least for a member of etcd that is down, and most for a host that is no member at all.
func soundness(p *plan.Plan, name string) int {
	switch member, isMember := p.Member(p.Node(name)); {
	case !isMember:
		return 2
	case member.IsHealthy:
		return 1
	}
	return 0
}

// identity is what every host records of the cluster that it belongs to.
func (s *Session) identity(p *plan.Plan) *value.Dict {
	network := s.Spec.Network
	return value.DictOf("format", plan.IdentityFormat, "name", s.Spec.Name, "endpoint", p.API.Endpoint(), "balancer", p.API.Balancer(),
		"network", network.Plugin, "pods", network.Pods.String(), "services", network.Services.String())
}

func apiFacts(api spec.API) *value.Dict {
	return value.DictOf("address", api.Address, "port", api.Port, "endpoint", api.Endpoint(), "floating", api.IsFloating,
		"names", value.StringList(api.Names))
}

// policies is "on" or "off" for kube-router. It is "kept" if the bundle cannot bring it, and whatever is there must stay.
func (s *Session) policies(supplies supply.Supplies) string {
	switch {
	case !s.Spec.Network.EnforcesPolicies:
		return "off"
	case supplies.IsOld():
		return "kept"
	}
	return "on"
}

func hasEnforcer(p *plan.Plan) bool {
	_, has := p.Node(p.First).Found.Services[enforcerName]
	return has
}

// runsPods is false while a cluster waits for its operator's own network.
func (s *Session) runsPods(p *plan.Plan) bool {
	network := s.Spec.Network
	hasReadyNode := slices.ContainsFunc(p.Registered, func(n survey.Node) bool { return n.IsReady })
	return network.Plugin != spec.NoNetwork || network.Manifest != "" || hasReadyNode
}

func (s *Session) networkFacts(supplies supply.Supplies) *value.Dict {
	network, trusted := s.Spec.Network, []string{}
	for _, prefix := range network.Trusted {
		trusted = append(trusted, prefix.String())
	}
	return value.DictOf("plugin", network.Plugin, "pods", network.Pods.String(), "services", network.Services.String(),
		"dns_address", network.DNSAddress().String(), "trusted", trusted,
		"policies", s.policies(supplies), "policy_image", supply.Relocate(supply.PolicyImage, s.registry(supplies)))
}

func (s *Session) controlPlaneFacts() (*value.Dict, error) {
	given, hash, mounts := s.Spec.ControlPlane, sha256.New(), []value.Value{}
	mount := func(name, path string, isWritable bool) {
		mounts = append(mounts, value.DictOf("name", name, "hostPath", path, "mountPath", path, "readOnly", !isWritable))
	}
	for _, file := range given.Files {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, diag.At(s.Spec.Pos("control_plane", "files"), err)
		}
		fmt.Fprintf(hash, "%q %d %s", filepath.Base(file), len(data), data)
	}
	if len(given.Files) > 0 {
		mount("own-files", "/etc/kubernetes/files", false)
	}
	for i, m := range given.Mounts {
		mount(fmt.Sprint("own-", i), m.Path, m.IsWritable)
	}
	return value.DictOf("files", value.StringList(given.Files), "digest", fmt.Sprintf("%.8x", hash.Sum(nil)), "mounts", mounts), nil
}

func reservedFacts(reserved spec.Reserved) *value.Dict {
	facts := &value.Dict{}
	if reserved.CPU != "" {
		facts.Set("cpu", reserved.CPU)
	}
	if reserved.Memory != "" {
		facts.Set("memory", reserved.Memory)
	}
	return facts
}
