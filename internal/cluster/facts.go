package cluster

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/slipway-project/slipway/internal/cluster/backup"
	"github.com/slipway-project/slipway/internal/cluster/blueprint"
	"github.com/slipway-project/slipway/internal/cluster/plan"
	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/supply"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

// brief sets the blueprint's groups, and returns its variable "cluster".
func (s *Session) brief(p *plan.Plan, supplies supply.Supplies) (*value.Dict, error) {
	if err := s.checkArchitectures(p, supplies.Bundle); err != nil {
		return nil, err
	}
	if err := s.checkPatience(p); err != nil {
		return nil, err
	}
	addons, err := s.addonFacts(supplies)
	if err != nil {
		return nil, err
	}
	s.setGroups(s.groups(p))
	nodes, leaving, manifests, objects := &value.Dict{}, &value.Dict{}, &value.Dict{}, []value.Value{}
	for _, n := range p.Nodes {
		nodes.Set(n.Name, s.nodeFacts(p, n, supplies.Bundle))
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
	network := s.Spec.Network
	return value.DictOf(
		"name", s.Spec.Name, "version", s.Spec.Version.String(), "identity", s.identity(p), "lab", s.Lab != nil, "began", time.Now().Unix(),
		"api", apiFacts(p.API), "addons", addons, "registry", s.registry(supplies), "packages", supplies.Packages, "manifests", manifests,
		"network", value.DictOf("plugin", network.Plugin, "pods", network.Pods.String(), "services", network.Services.String(),
			"dns_address", network.DNSAddress().String()),
		"first", p.First, "founding", p.IsFounding, "founders", p.Founders(), "etcd_is_up", p.Etcd.HasQuorum(), "api_is_up", p.Registered != nil,
		"nodes", nodes, "node_objects", objects, "registered", registered, "leaving", leaving,
		"authorities", backup.Authorities(), "restore", "", "own_files", []string{},
		"shares_authorities", slices.ContainsFunc(p.ControlPlanes(), func(n *plan.Node) bool { return !n.Found.Has("has", "authority-keys") }),
		"has_name_servers", slices.ContainsFunc(p.Nodes, func(n *plan.Node) bool { return n.Found.Has("has", "name-servers") }),
		"has_workers", slices.ContainsFunc(p.Nodes, func(n *plan.Node) bool { return s.Spec.RunsWorkloads(n.Host) }) ||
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
	for _, name := range []string{"nodes", "new", "control_planes", "workers", "together", "in_turn", "joining", "outdated"} {
		groups[name] = nil
	}
	add := func(group string, belongs bool, name string) {
		if belongs {
			groups[group] = append(groups[group], name)
		}
	}
	var joiners []string
	for _, n := range p.Nodes {
		add("nodes", true, n.Name)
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
	return value.DictOf("address", api.Address, "port", api.Port, "endpoint", api.Endpoint(), "floating", api.IsFloating, "names", value.StringList(api.Names))
}

func (s *Session) nodeFacts(p *plan.Plan, n *plan.Node, bundle *supply.Bundle) *value.Dict {
	registration, _ := p.Registration(n.Name)
	return value.DictOf(
		"name", n.Name, "role", n.Role(), "control_plane", n.IsControlPlane, "runs_workloads", s.Spec.RunsWorkloads(n.Host), "new", n.IsNew(),
		"address", n.Link.Prefix.Addr().String(), "peer_url", n.PeerURL(), "joins_etcd", n.JoinsEtcd, "lost_member", n.LostMember,
		"floating", value.DictOf("interface", n.Floating.Interface, "address", n.Floating.Prefix.Addr().String()),
		"has_authorities", n.Found.Has("has", "authority-keys"), "manifests", value.StringList(n.Found.All("manifest")),
		"stays_cordoned", registration.IsCordoned && registration.Annotations["slipway/upgrading"] == "",
		"missing_packages", value.StringList(p.MissingPackages(n)), "missing_programs", s.missingPrograms(n, bundle), "missing_images", s.missingImages(n, bundle),
	)
}

func (s *Session) missingPrograms(n *plan.Node, bundle *supply.Bundle) *value.List {
	var missing []value.Value
	for _, d := range supply.Programs(s.Spec, n.Found.Architecture()) {
		name, local := d.FileName(), ""
		if n.Found.Has("file", "/opt/slipway/kubernetes-"+s.Spec.Version.String()+"/"+name) || d.IsForControlPlanes && !n.IsControlPlane {
			continue
		} else if bundle != nil {
			local = bundle.Path(d.Name)
		}
		missing = append(missing, value.DictOf("name", name, "path", local, "url", d.URL, "checksum_url", d.ChecksumURL))
	}
	return value.NewList(missing...)
}

func (s *Session) missingImages(n *plan.Node, bundle *supply.Bundle) *value.List {
	if bundle == nil {
		return value.NewList()
	}
	var missing []value.Value
	needs := map[string]bool{supply.ForAll: true, supply.ForControlPlanes: n.IsControlPlane, supply.ForWorkloads: s.Spec.RunsWorkloads(n.Host)}
	for _, image := range bundle.Images {
		if isUnused := image.Name == supply.TraefikImage && !s.Spec.Addons.Traefik; needs[image.Use] && !isUnused && !n.Found.Has("image", image.Name) {
			missing = append(missing, value.DictOf("name", image.Name, "path", bundle.Path(image.File)))
		}
	}
	return value.NewList(missing...)
}

// nodeObject is the part of a node's entry in the API that the file decides.
func (s *Session) nodeObject(n *plan.Node) *value.Dict {
	labels := n.Labels.Copy()
	if labels.Set(plan.ListedLabel, "true"); s.Spec.RunsWorkloads(n.Host) {
		labels.Set("node-role.kubernetes.io/worker", "")
	}
	annotations := value.DictOf(plan.AddressAnnotation, value.Str(s.variable(n.Name, "ansible_host")))
	if s.variable(n.Name, "ansible_host") == nil {
		annotations.Set(plan.AddressAnnotation, n.Name)
	}
	return value.DictOf("apiVersion", "v1", "kind", "Node", "metadata", value.DictOf("name", n.Name, "labels", labels, "annotations", annotations))
}

func (s *Session) addonFacts(supplies supply.Supplies) (*value.Dict, error) {
	addons, registry, charts := s.Spec.Addons, s.registry(supplies), []value.Value{}
	for _, chart := range addons.Charts {
		facts := value.DictOf("name", chart.Name, "namespace", chart.Namespace, "reference", chart.Reference, "local", chart.IsLocal,
			"repository", chart.Repository, "version", chart.Version, "settings", chart.Values)
		contents, err := chartContents(chart)
		if err != nil {
			return nil, diag.At(s.Spec.Pos("addons", "charts"), err)
		}
		made := pyjson.Show(value.NewList(contents, chart.Repository, chart.Version, chart.Values), 0)
		facts.Set("digest", fmt.Sprintf("%.8x", sha256.Sum256([]byte(made))))
		charts = append(charts, facts)
	}
	return value.DictOf(
		"traefik", value.DictOf("enabled", addons.Traefik, "image", supply.Relocate(supply.TraefikImage, registry),
			"certificate", addons.TraefikCertificate, "key", addons.TraefikKey),
		"headlamp", value.DictOf("enabled", addons.Headlamp, "image", supply.Relocate(supply.HeadlampImage, registry)),
		"manifests", value.StringList(addons.Manifests), "charts", charts,
	), nil
}

// chartContents stands for a chart, wherever on the controller it is kept.
func chartContents(chart spec.Chart) (string, error) {
	if !chart.IsLocal {
		return chart.Reference, nil
	}
	if archive, err := os.ReadFile(chart.Reference); err == nil {
		return fmt.Sprintf("%x", sha256.Sum256(archive)), nil
	}
	return blueprint.Digest(os.DirFS(chart.Reference))
}
