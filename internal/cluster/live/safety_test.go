//go:build cluster

package live

import (
	"os"
	"path/filepath"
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

// TestSafety has one control plane and one worker, with an EncryptionConfiguration of the operator's.
func TestSafety(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes minutes")
	}
	s := newSite(t, 2, lab.Settings{})
	s.addSamples()
	s.write("manifests/text.yml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: text}\ndata:\n  file: |\n    last line\n")
	s.write("manifests/exported.yml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: exported, resourceVersion: "7"},
  data: {text: "{{ kept }}"}}
---
apiVersion: rbac.authorization.k8s.io/v1beta1
kind: ClusterRole
metadata: {name: exported}
rules: [{apiGroups: [""], attributeRestrictions: null, resources: [pods], verbs: [get]}]`)
	s.describe(standin.Kubernetes, []int{1}, []int{2}, "")
	s.expectRefusal("give a number of seconds", "up", "-e", "slipway_pool_patience=10m")

	s.describe(standin.Kubernetes, []int{1}, []int{2}, "addons: {manifests: [manifests]}\n"+
		"vars: {slipway_apiserver_args: {encryption-provider-config: /etc/kubernetes/pki/own/encryption.yml}}")
	s.expectRefusal("own/encryption.yml: no such file", "up", "-e", "slipway_patience=40")
	s.lab.Run(s, "node1", "mkdir -p /etc/kubernetes/pki/own; echo '"+encryption+"' >/etc/kubernetes/pki/own/encryption.yml")
	if output := s.cluster("up"); !strings.Contains(output, "ClusterRole exported: this server no longer has") {
		t.Error("up did not warn of the removed API")
	}
	s.expect(s.kubectl("get", "configmap", "exported", "-o", "jsonpath={.data.text}"), "{{ kept }}")
	s.expectRefusal("of your own", "secrets", "rotate")
	s.expect(s.kubectl("get", "configmap", "text", "-o", "jsonpath=[{.data.file}]"), "[last line\n]")
	s.runSteps(t, step{"repair", repairServices}, step{"busy host", stayPutWhenBusy}, step{"runtime", breakOneRuntime},
		step{"restore", restoreOwnFiles})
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

// stayPutWhenBusy slows keepalived's check down. Meanwhile no node comes or goes, so none has a reason to list them.
func stayPutWhenBusy(s site) {
	s.expect(s.lab.Run(s, "node1", `listed() { stat -c %w /var/lib/slipway/cluster/nodes; }
		cp /usr/bin/systemctl /usr/bin/systemctl.real
		printf '#!/bin/sh\nsleep 5; touch /run/checked; exec systemctl.real "$@"\n' >/usr/bin/systemctl.slow
		chmod 755 /usr/bin/systemctl.slow
		mv /usr/bin/systemctl.slow /usr/bin/systemctl
		before=$(listed)
		for second in $(seq 20); do
			ip -o address | grep -qF ' `+s.lab.SpareAddress().String()+`/' || echo "the address was dropped after $second s"
			sleep 1
		done
		cp /usr/bin/systemctl.real /usr/bin/systemctl.new
		mv /usr/bin/systemctl.new /usr/bin/systemctl
		[ "$(listed)" = "$before" ] || echo "the nodes were listed again"
		ls /run/checked`), "/run/checked")
}

// breakOneRuntime gives containerd settings that it reads, but does not serve kubelet with.
func breakOneRuntime(s site) {
	started := func() string { return s.lab.Run(s, "node2", "systemctl show --property InvocationID containerd") }
	before := started()
	s.write("broken.yml", `slipway_containerd_config: |
  [plugins."io.containerd.grpc.v1.cri".containerd]
  default_runtime_name = "absent"`)
	s.expectRefusal("node1: Check that containerd serves kubelet", "up", "-e", "@broken.yml")
	s.expect(started(), before)
	s.cluster("up")
	s.expectSettled("node1 node2")
}

// withDeadMirror writes a cluster's file for a later patch, whose programs cannot be had.
func (s site) withDeadMirror() string {
	text, err := os.ReadFile(filepath.Join(s.dir, "cluster.yml"))
	if err != nil {
		s.Fatal(err)
	}
	s.write("later.yml", strings.Replace(string(text), standin.Kubernetes,
		"1.34.99", 1)+"\nsource: {mirror: 'http://"+s.lab.Address(s.lab.Hosts[0]).String()+":9'}")
	return "later.yml"
}

func restoreOwnFiles(s site) {
	word := func() string { return s.kubectl("get", "secret", "kept", "-o", "jsonpath={.data.word}") }
	s.kubectl("create", "secret", "generic", "kept", "--from-literal", "word=yes")
	s.cluster("backup", "saved")
	s.lab.Run(s, "node1", "echo later >/etc/kubernetes/notes")
	s.expectRefusal("Download the programs", "restore", "saved", "--destroy-data", "--file", s.withDeadMirror())
	s.expect(word(), "eWVz")
	s.cluster("restore", "saved", "--destroy-data")
	s.expect(word(), "eWVz")
	s.expect(s.lab.Run(s, "node1", "cat /etc/kubernetes/notes"), "later")

	s.power(s.lab.Store.Reset, "node1")
	s.cluster("restore", "saved")
	s.expect(word(), "eWVz")
	s.expectSettled("node1 node2")
}
