//go:build cluster

package live

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/cluster/standin"
	"github.com/slipway-project/slipway/internal/cluster/supply"
	"github.com/slipway-project/slipway/internal/lab"
)

// TestThirdPartyManifests shows that the API server accepts them. With no images, their pods cannot start,
// so each 'up' must stop at its health check.
func TestThirdPartyManifests(t *testing.T) {
	dir := os.Getenv("SLIPWAY_TEST_MANIFESTS")
	if dir == "" || testing.Short() {
		t.Skip("SLIPWAY_TEST_MANIFESTS may name a mirror's folder that holds the pinned manifests")
	}
	s := newSite(t, 1, lab.Settings{Packages: slices.Concat(supply.NodePackages(), supply.BalancerPackages())})
	releases := standin.Releases(t, standin.Kubernetes)
	routes := http.NewServeMux()
	routes.Handle("/", releases)
	routes.Handle("/raw.githubusercontent.com/", http.FileServer(http.Dir(dir)))
	mirror := standin.Serve(t, routes, s.lab.MachineAddress())
	for _, c := range []struct{ plugin, more, stop, workload string }{
		{"calico", "", "Check that every node is ready", "kube-system/daemonset/calico-node"},
		{"flannel", "", "Check that every node is ready", "kube-flannel/daemonset/kube-flannel-ds"},
		{"vxlan", "addons: {headlamp: true}", "Check that the add-ons run", "kube-system/deployment/headlamp"},
	} {
		common := fromMirror(mirror) + "  slipway_patience: 60\nnetwork: {pods: 10.99.0.0/16, plugin: " + c.plugin + "}\n"
		s.describe(standin.Kubernetes, []int{1}, nil, common+c.more)
		s.expectRefusal("error: node1: "+c.stop, "up")
		s.cluster("kubeconfig")
		namespace, workload, _ := strings.Cut(c.workload, "/")
		if image := s.kubectl("-n", namespace, "get", workload, "-o", "jsonpath={..containers[0].image}"); !strings.HasPrefix(image, mirror+"/") || !strings.Contains(image, ":v") {
			t.Errorf("%s runs %s", workload, image)
		}
		switch c.plugin {
		case "flannel":
			if config := s.kubectl("-n", namespace, "get", "configmap", "kube-flannel-cfg", "-o", "yaml"); !strings.Contains(config, "10.99.0.0/16") {
				t.Errorf("flannel has another range:\n%s", config)
			}
		case "vxlan":
			account := s.kubectl("-n", namespace, "get", workload, "-o", "jsonpath={..serviceAccountName}")
			answer, _ := s.kubectlCommand("auth", "can-i", "list", "pods", "--as", "system:serviceaccount:kube-system:"+account).Output()
			s.expect(account+" "+string(answer), "slipway-headlamp no\n")
			s.describe(standin.Kubernetes, []int{1}, nil, common)
			s.cluster("up")
			s.expect(s.kubectl("-n", namespace, "get", workload, "--ignore-not-found"), "")
		}
		s.cluster("reset", "--destroy-data")
	}
}
