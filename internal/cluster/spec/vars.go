package spec

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// settings leaves out one that has no value, as when its items are all commented out, so that its default stands.
func settings(vars *yaml.Node) *value.Dict {
	given := dict(vars)
	for _, name := range slices.Clone(given.Names()) {
		if given.Get(name) == nil {
			given.Delete(name)
		}
	}
	return given
}

// isClusterWide names the built-in blueprint's settings that are kept once for all hosts, or that must agree on them.
func isClusterWide(setting string) bool {
	return slices.Contains([]string{
		"slipway_apiserver_args", "slipway_controller_manager_args", "slipway_scheduler_args", "slipway_kubelet_config",
		"slipway_kube_proxy_config", "slipway_dns_upstreams", "slipway_vrrp_id", "slipway_worker_batch", "slipway_pool_patience",
	}, setting)
}

// CheckVars refuses a setting that the blueprint does not have, or would not heed. Connection variables are let through.
func (s *Spec) CheckVars(known []string) error {
	r, common, seen := &reader{Spec: s}, s.document.Get("vars"), map[*yaml.Node]bool{nil: true}
	all := []*yaml.Node{common}
	for _, h := range s.Hosts {
		all = append(all, h.entry.Get("vars"))
	}
	for _, vars := range all {
		if seen[vars] {
			continue
		}
		seen[vars] = true
		for _, entry := range vars.Entries {
			switch name := entry.Name(); {
			case strings.HasPrefix(name, "ansible_"):
			case !slices.Contains(known, name):
				r.refuse(entry.Key.Pos, "the blueprint has no setting '%s'", name).
					WithHint("the settings are: %s", strings.Join(known, ", ")).Suggesting(name, known)
			case vars != common && s.Blueprint == "" && isClusterWide(name):
				r.refuse(entry.Key.Pos, "'%s' cannot be set for one host", name).WithHint("move it to the file's own 'vars'")
			}
		}
	}
	return r.outcome()
}
