package cluster

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"

	"github.com/slipway-project/slipway/internal/cluster/blueprint"
	"github.com/slipway-project/slipway/internal/cluster/plan"
	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/supply"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

func (s *Session) addonFacts(p *plan.Plan, supplies supply.Supplies) (*value.Dict, error) {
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
		"traefik", value.DictOf("enabled", addons.Traefik, "image", supply.Relocate(supply.TraefikImage(s.Spec), registry),
			"certificate", addons.TraefikCertificate, "key", addons.TraefikKey, "pools", s.ingressPools(),
			"on_control_planes", s.Spec.HasIngressOnControlPlanes(), "addresses", s.ingressAddresses(p)),
		"metrics_server", value.DictOf("enabled", addons.MetricsServer, "image", supply.Relocate(supply.MetricsImage(s.Spec), registry)),
		"local_path", value.DictOf("enabled", addons.LocalPath, "image", supply.Relocate(supply.LocalPathImage, registry),
			"helper", supply.Relocate(supply.HelperImage, registry)),
		"metallb", value.DictOf("addresses", value.StringList(addons.LoadBalancers)),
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

// ingressPools names the pools on which Traefik runs beside the file's workers. It is nil if there is no pool,
// and if Traefik runs on the control planes.
func (s *Session) ingressPools() value.Value {
	if len(s.Spec.Pools) == 0 || s.Spec.HasIngressOnControlPlanes() {
		return nil
	}
	var names []string
	for _, pool := range s.Spec.Pools {
		if pool.ServesIngress {
			names = append(names, pool.Name)
		}
	}
	return value.StringList(names)
}

// ingressAddresses are those of the file's hosts that run Traefik. In the mode Proxy, kube-proxy leaves them alone.
func (s *Session) ingressAddresses(p *plan.Plan) *value.List {
	var addresses []value.Value
	for _, h := range s.Spec.Hosts {
		registration, _ := p.Registration(h.Name)
		address := registration.Address
		if n := p.Node(h.Name); n != nil {
			address = n.Link.Prefix.Addr().String()
		}
		if s.Spec.ServesIngress(h) && !repelsPods(h) && address != "" {
			addresses = append(addresses, value.DictOf("ip", address, "ipMode", "Proxy"))
		}
	}
	return value.NewList(addresses...)
}

// takesAnyPod reports whether a pod with no toleration can run on a host.
func (s *Session) takesAnyPod(h *spec.Host) bool {
	return s.Spec.RunsWorkloads(h) && !repelsPods(h)
}

func repelsPods(h *spec.Host) bool {
	return slices.ContainsFunc(h.Taints, func(t spec.Taint) bool { return t.Effect != "PreferNoSchedule" })
}
