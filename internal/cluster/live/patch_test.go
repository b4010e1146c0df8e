//go:build cluster

package live

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/cluster/standin"
	"github.com/slipway-project/slipway/internal/lab"
)

// guarded has two replicas and a budget. A pod goes on serving while the nodes learn that it is leaving.
const guarded = `{apiVersion: v1, kind: List, items: [
	{apiVersion: apps/v1, kind: Deployment, metadata: {name: guarded}, spec: {replicas: 2, selector: {matchLabels: {app: guarded}},
		template: {metadata: {labels: {app: guarded}}, spec: {terminationGracePeriodSeconds: 6, containers: [{name: web, image: "busybox:debian",
			command: [sh, -c, "echo hello >/tmp/index.html; exec httpd -f -h /tmp"], readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 2}}],
			topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway,
				labelSelector: {matchLabels: {app: guarded}}}]}}}},
	{apiVersion: v1, kind: Service, metadata: {name: guarded},
		spec: {type: NodePort, selector: {app: guarded}, ports: [{port: 80, nodePort: 30080}]}},
	{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: guarded},
		spec: {minAvailable: 1, selector: {matchLabels: {app: guarded}}}}]}`

// watchService asks as a balancer in front of the nodes would: if one node does not answer, it tries the next.
func (s site) watchService() (stop func()) {
	s.apply(guarded)
	s.kubectl("rollout", "status", "deployment/guarded", "--timeout", "3m")
	ask := func() error {
		for _, h := range s.lab.Hosts[3:5] {
			if page(fmt.Sprintf("http://%s:30080", s.lab.Address(h))) == "hello\n" {
				return nil
			}
		}
		return errors.New("no answer")
	}
	s.eventually("the Service", func() bool { return ask() == nil })
	return s.watch("the Service", ask)
}

// offerUpdate installs a package on each host, and offers a newer one that asks for a reboot.
func (s site) offerUpdate(hosts ...string) {
	for _, host := range hosts {
		s.lab.Run(s, host, `mkdir -p /srv/updates/probe/DEBIAN; cd /srv/updates
			for version in 1 2; do
				printf 'Package: probe\nVersion: %s\nArchitecture: all\nMaintainer: none\nDescription: none\n' $version >probe/DEBIAN/control
				[ $version = 1 ] || { printf '#!/bin/sh\ntouch /run/reboot-required\n' >probe/DEBIAN/postinst; chmod 755 probe/DEBIAN/postinst; }
				dpkg-deb --build probe $version.deb >/dev/null
			done
			dpkg -i 1.deb >/dev/null
			{ dpkg-deb --field 2.deb; printf 'Filename: ./2.deb\nSize: %s\nSHA256: %.64s\n' $(wc -c <2.deb) "$(sha256sum 2.deb)"; } >Packages
			echo 'deb [trusted=yes] file:/srv/updates ./' >/etc/apt/sources.list`)
	}
}

func patchHosts(s site) {
	hosts := []string{"node1", "node2", "node3", "node4", "node5"}
	s.offerUpdate(hosts...)
	stop := s.watchService()
	s.cluster("patch", "--check")
	s.expect(s.lab.Run(s, "node1", "dpkg-query -W -f '${Version}' probe"), "1")
	s.cluster("patch", "--limit", "node5")
	s.expect(s.lab.Run(s, "node4", "dpkg-query -W -f '${Version}' probe"), "1")
	s.cluster("patch")
	stop()
	for _, host := range hosts {
		s.expect(s.lab.Run(s, host, "dpkg-query -W -f '${Version}' probe; ls /run/reboot-required 2>/dev/null || true"), "2")
	}
	s.expect(s.kubectl("get", "nodes", "-o", "jsonpath={.items[*].spec.unschedulable}"), "")
	if !strings.Contains(s.cluster("patch"), "Nothing to change") {
		s.Error("a second 'patch' made changes")
	}
	s.expectSettled("node1 node2 node3 node4 node5")
	s.kubectl("delete", "deployment,service,poddisruptionbudget", "guarded")
}

// TestTakeover starts from a cluster and a backup of the program that SLIPWAY_TEST_EARLIER names, which needs its own lab bundle.
func TestTakeover(t *testing.T) {
	program := os.Getenv("SLIPWAY_TEST_EARLIER")
	if program == "" || testing.Short() {
		t.Skip("SLIPWAY_TEST_EARLIER may name an earlier release of Slipway")
	}
	const nodes = "node1 node2 node3 node4 node5"
	s := newSite(t, 5, lab.Settings{})
	s.addSamples()
	s.describe(standin.Kubernetes, []int{1, 2, 3}, []int{4, 5}, samples)
	earlier := s
	earlier.program = program
	earlier.cluster("up")
	s.kubectl("create", "secret", "generic", "old", "--from-literal", "word=sesame-from-before")
	earlier.cluster("backup", "saved")
	inClear := func() (count string) {
		for _, host := range []string{"node1", "node2", "node3"} {
			count += s.lab.Run(s, host, "grep -ac sesame-from-before /var/lib/etcd/member/snap/db || true")
		}
		return count
	}
	expectHardened := func() {
		s.Helper()
		s.expect(s.kubectl("get", "secret", "old", "-o", "go-template={{.data.word | base64decode}}"), "sesame-from-before")
		s.expect(inClear(), "000")
		s.expect(s.lab.Run(s, "node2", "pgrep -fc '^kube-apiserver.* --audit-log-path.* --kubelet-certificate-authority'"), "1")
		s.kubectl("exec", "daemonset/web", "--", "true")
		s.expectSettled(nodes)
	}
	if strings.Contains(inClear(), "0") {
		t.Fatal("the earlier program left no Secret in plain text")
	}

	stopService := s.watchService()
	stopAPI := s.watch("the API", func() error { return s.kubectlCommand("get", "secret", "old").Run() })
	s.expectRefusal("May cut traffic: only nodes", "up")
	s.cluster("up", "--yes")
	stopAPI()
	stopService()
	expectHardened()
	s.runSteps(t, step{"policies", enforcePolicies}, step{"patch", patchHosts})
	s.expect(s.kubectl("get", "node", "node4", "-o", "jsonpath={.status.nodeInfo.containerRuntimeVersion}")[:len("containerd://2")],
		"containerd://2")

	s.kubectl("delete", "secret", "old")
	s.cluster("restore", "saved", "--destroy-data")
	expectHardened()
}
