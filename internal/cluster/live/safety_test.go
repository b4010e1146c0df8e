//go:build cluster

package live

import (
	"fmt"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/cluster/standin"
	"github.com/slipway-project/slipway/internal/lab"
)

const encryption = `apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: [secrets]
    providers: [{secretbox: {keys: [{name: one, secret: MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=}]}}]`

// TestSafety has one control plane, one worker, and a host that is no node.
func TestSafety(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes minutes")
	}
	s := newSite(t, 3, lab.Settings{})
	s.addSamples()
	s.write("manifests/text.yml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: text}\ndata:\n  file: |\n    last line\n")
	s.describe(standin.Kubernetes, []int{1}, []int{2}, "")
	s.expectRefusal("give a number of seconds", "up", "-e", "slipway_pool_patience=10m")

	s.describe(standin.Kubernetes, []int{1}, []int{2}, "addons: {manifests: [manifests]}\n"+
		"vars: {slipway_apiserver_args: {encryption-provider-config: /etc/kubernetes/pki/own/encryption.yml}}")
	s.expectRefusal("own/encryption.yml: no such file", "up", "-e", "slipway_patience=40")
	s.lab.Run(s, "node1", "mkdir -p /etc/kubernetes/pki/own; echo '"+encryption+"' >/etc/kubernetes/pki/own/encryption.yml")
	s.cluster("up")
	s.expect(s.kubectl("get", "configmap", "text", "-o", "jsonpath=[{.data.file}]"), "[last line\n]")
	for _, step := range []struct {
		name string
		run  func(site)
	}{{"tunnel", shutOutStranger}, {"repair", repairServices}, {"restore", restoreOwnFiles}} {
		if !t.Run(step.name, func(t *testing.T) { step.run(s.in(t)) }) {
			return
		}
	}
}

// The stranger's packets are counted on the worker's tunnel, which they reach only once the filter is gone.
func shutOutStranger(s site) {
	arrivals := func() string {
		s.lab.Run(s, "node3", "for i in 1 2 3; do echo hello >/dev/udp/198.51.100.2/9; sleep 0.2; done")
		return s.lab.Run(s, "node2", "nft list table ip probe | grep -o 'packets [0-9]*'")
	}
	worker := s.lab.Address(s.lab.Hosts[1])
	hardware := s.lab.Run(s, "node2", `systemctl stop slipway-pod-network.timer
		cat /sys/class/net/slipway.vxlan/address`)
	s.lab.Run(s, "node2", `nft 'table ip probe { chain in {
		type filter hook prerouting priority raw; ip saddr 198.51.100.1 counter drop; }; }'`)
	s.lab.Run(s, "node3", fmt.Sprintf(`ip link add stranger up type vxlan id 77 remote %s dstport 8472
		ip address add 198.51.100.1/24 dev stranger
		ip neighbour add 198.51.100.2 lladdr %s dev stranger`, worker, hardware))
	s.expect(arrivals(), "packets 0")
	s.lab.Run(s, "node2", "nft delete table ip slipway-tunnel")
	s.expect(arrivals(), "packets 3")
	s.lab.Run(s, "node2", "systemctl start slipway-pod-network.timer")
}

func repairServices(s site) {
	s.kubectl("-n", "kube-system", "delete", "daemonset", "kube-proxy")
	s.kubectl("-n", "kube-system", "scale", "deployment", "coredns", "--replicas", "0")
	s.eventually("the status to tell", func() bool {
		return strings.Join(s.status().Problems, "; ") == "no pod of CoreDNS is ready; no pod of kube-proxy is ready"
	})
	s.cluster("up")
	s.expectSettled("node1 node2")
}

func restoreOwnFiles(s site) {
	word := func() string { return s.kubectl("get", "secret", "kept", "-o", "jsonpath={.data.word}") }
	s.kubectl("create", "secret", "generic", "kept", "--from-literal", "word=yes")
	s.cluster("backup", "saved")
	s.lab.Run(s, "node1", "echo later >/etc/kubernetes/notes")
	s.cluster("restore", "saved", "--destroy-data")
	s.expect(word(), "eWVz")
	s.expect(s.lab.Run(s, "node1", "cat /etc/kubernetes/notes"), "later")

	s.power(s.lab.Store.Reset, "node1")
	s.cluster("restore", "saved")
	s.expect(word(), "eWVz")
	s.expectSettled("node1 node2")
}
