package cluster

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/cluster/keyring"
	"github.com/slipway-project/slipway/internal/cluster/plan"
	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/supply"
	"github.com/slipway-project/slipway/internal/value"
)

func (s *Session) nodeFacts(p *plan.Plan, n *plan.Node, supplies supply.Supplies) *value.Dict {
	registration, _ := p.Registration(n.Name)
	bundle, wasInterrupted := supplies.Bundle, registration.Annotations[plan.CordonAnnotation] != ""
	return value.DictOf(
		"name", n.Name, "role", n.Role(), "control_plane", n.IsControlPlane, "runs_workloads", s.Spec.RunsWorkloads(n.Host), "new", n.IsNew(),
		"address", n.Link.Prefix.Addr().String(), "peer_url", n.PeerURL(), "joins_etcd", n.JoinsEtcd, "lost_member", n.LostMember,
		"floating", value.DictOf("interface", n.Floating.Interface, "address", n.Floating.Prefix.Addr().String()),
		"has_authorities", n.Found.Has("has", "authority-keys"), "manifests", value.StringList(n.Found.All("manifest")),
		"stays_cordoned", registration.IsCordoned && !wasInterrupted, "was_interrupted", wasInterrupted,
		"taints", taintFacts(n.Taints), "taint_changes", value.StringList(p.TaintChanges(n)), "drifted", value.StringList(n.Found.All("drifted")),
		"has_guard", n.Found.Has("has", "guard"), "has_policy_rules", n.Found.Has("has", "policy-rules"),
		"runs_containerd", !n.IsNew() && n.Found.Has("running", "containerd"),
		"has_this_steward", n.Found.Has("has", "this-steward"), "uses_keyring", usesKeyring(n), "keys_state", "",
		"has_other_runtime", s.hasOtherRuntime(n, supplies), "missing_runtime", s.missingRuntime(n, supplies),
		"missing_packages", value.StringList(p.MissingPackages(n, supplies.IsOld())),
		"missing_programs", s.missingPrograms(n, bundle), "missing_images", s.missingImages(n, bundle),
	)
}

func (s *Session) missingPrograms(n *plan.Node, bundle *supply.Bundle) *value.List {
	var missing []value.Value
	for _, d := range supply.Programs(s.Spec, n.Found.Architecture()) {
		isThere := n.Found.Has("file", "/opt/slipway/kubernetes-"+s.Spec.Version.String()+"/"+d.FileName())
		if !isThere && (n.IsControlPlane || !d.IsForControlPlanes) {
			missing = append(missing, downloadFacts(d, bundle))
		}
	}
	return value.NewList(missing...)
}

func (s *Session) missingImages(n *plan.Node, bundle *supply.Bundle) *value.List {
	if bundle == nil {
		return value.NewList()
	}
	var missing []value.Value
	// Add-ons that are kept off the pools may run on a control plane.
	runsAddons := s.Spec.RunsWorkloads(n.Host) || len(s.Spec.Pools) > 0
	needs := map[string]bool{supply.ForAll: true, supply.ForControlPlanes: n.IsControlPlane, supply.ForWorkloads: runsAddons}
	for _, image := range bundle.Images {
		if needs[image.Use] && !supply.IsUnused(s.Spec, image.Name) && !n.Found.Has("image", image.Name) {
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
	var taints []string
	for _, taint := range n.Taints {
		taints = append(taints, taint.String())
	}
	if len(taints) > 0 {
		annotations.Set(plan.TaintsAnnotation, strings.Join(taints, ","))
	}
	return value.DictOf("apiVersion", "v1", "kind", "Node",
		"metadata", value.DictOf("name", n.Name, "labels", labels, "annotations", annotations))
}

func taintFacts(taints []spec.Taint) *value.List {
	var all []value.Value
	for _, taint := range taints {
		all = append(all, value.DictOf("key", taint.Key, "value", taint.Value, "effect", taint.Effect))
	}
	return value.NewList(all...)
}

// runtime names the pinned runtime, or is empty if the bundle has only the distribution's.
func (s *Session) runtime(supplies supply.Supplies) string {
	if supplies.IsOld() {
		return ""
	}
	return supply.CompanionsOf(s.Spec.Version).Runtime()
}

func (s *Session) hasOtherRuntime(n *plan.Node, supplies supply.Supplies) bool {
	return !slices.Contains([]string{"", n.Found.Fact("runtime")}, s.runtime(supplies))
}

func (s *Session) missingRuntime(n *plan.Node, supplies supply.Supplies) *value.List {
	var missing []value.Value
	if s.hasOtherRuntime(n, supplies) && !n.Found.Has("file", "/opt/slipway/"+s.runtime(supplies)+"/containerd") {
		for _, d := range supply.RuntimeDownloads(s.Spec, n.Found.Architecture()) {
			missing = append(missing, downloadFacts(d, supplies.Bundle))
		}
	}
	return value.NewList(missing...)
}

func downloadFacts(d supply.Download, bundle *supply.Bundle) *value.Dict {
	var local string
	if bundle != nil {
		local = bundle.Path(d.Name)
	}
	return value.DictOf("name", d.FileName(), "path", local, "url", d.URL, "checksum_url", d.ChecksumURL)
}

func usesKeyring(n *plan.Node) bool {
	return n.Found.Fact("encryption-provider-config") == "/etc/kubernetes/"+keyring.File
}
