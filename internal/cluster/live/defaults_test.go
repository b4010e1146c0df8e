//go:build cluster

package live

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/cluster/standin"
	"github.com/slipway-project/slipway/internal/lab"
)

const (
	samples = "addons: {traefik: true, manifests: [manifests]}\n"
	denyAll = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {}, " +
		"policyTypes: [Ingress]}}"
	allow = `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: allow},
		spec: {podSelector: {matchLabels: {app: web}}, ingress: [{from: [{podSelector: {matchLabels: {run: friend}}}], ports: [{port: 80}]}]}}`
)

// TestDefaults has one control plane, two workers, and a host that is no node.
func TestDefaults(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes minutes")
	}
	s := newSite(t, 4, lab.Settings{})
	s.addSamples()
	s.describe(standin.Kubernetes, []int{1}, []int{2, 3}, samples)
	s.cluster("up")
	s.expectSettled("node1 node2 node3")
	s.runSteps(t, step{"secrets", encryptSecrets}, step{"kubelets", verifyKubelets}, step{"policies", enforcePolicies},
		step{"strangers", shutOutStranger},
		step{"login", logIn}, step{"settings", applySettings}, step{"dead worker", goOnWithoutWorker}, step{"every host lost", loseEveryHost})
}

// watch asks again and again until stop is called, and fails the test if the answer stays away for two tries in a row.
func (s site) watch(what string, ask func() error) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for tries, misses := 1, 0; ; tries++ {
			if ask() != nil {
				if misses++; ask() != nil {
					s.Errorf("%s did not answer twice in a row, at %s", what, time.Now().Format(time.TimeOnly))
				}
			}
			select {
			case <-stopping:
				s.Logf("%s was asked %d times, and %d needed a second try", what, tries, misses)
				return
			case <-time.After(500 * time.Millisecond):
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

// expectEncrypted looks in the database for a Secret's text, and for a ConfigMap's, which shows that it could be found.
func (s site) expectEncrypted() {
	s.Helper()
	s.kubectl("create", "secret", "generic", "hidden", "--from-literal", "word=sesame-of-a-secret")
	s.kubectl("create", "configmap", "shown", "--from-literal", "word=sesame-of-a-map")
	found := func() string {
		return s.lab.Run(s, "node1", "grep -aohE 'sesame-of-a-(secret|map)' /var/lib/etcd/member/snap/db | sort -u")
	}
	s.eventually("the database to be written", func() bool { return found() != "" })
	s.expect(found(), "sesame-of-a-map")
}

func encryptSecrets(s site) {
	s.expectEncrypted()
	s.cluster("secrets", "rotate")
	s.expect(s.lab.Run(s, "node1", "grep -ao 'secretbox:v1:key-[0-9]*' /var/lib/etcd/member/snap/db | sort -u"), "secretbox:v1:key-000002")
	s.expect(s.lab.Run(s, "node1", "grep -o 'key-[0-9]*' /etc/kubernetes/pki/slipway/secrets.json"), "key-000002")
	s.expect(s.kubectl("get", "secret", "hidden", "-o", "go-template={{.data.word | base64decode}}"), "sesame-of-a-secret")
	const audit = " /var/log/kubernetes/audit/audit.log"
	s.expect(s.lab.Run(s, "node1", `grep '"verb":"create".*"kubernetes-admin".*"name":"hidden"' -c`+audit), "1")
	s.expect(s.lab.Run(s, "node1", "grep -c -e sesame -e c2VzYW1l"+audit+" || true"), "0")
	s.expectSettled("node1 node2 node3")
}

func verifyKubelets(s site) {
	ask := func() string {
		output, _ := s.kubectlCommand("get", "--raw", "/api/v1/nodes/node3/proxy/healthz").CombinedOutput()
		return string(output)
	}
	s.lab.Run(s, "node3", "sed -i 's/^serverTLSBootstrap: true/serverTLSBootstrap: false/' /var/lib/kubelet/config.yaml; "+
		"systemctl restart kubelet")
	s.eventually("a self-signed kubelet to be refused", func() bool { return strings.Contains(ask(), "x509:") })
	if plan := s.cluster("up", "--check"); !strings.Contains(plan, "Restart kubelet with the cluster's configuration (node3)") {
		s.Error("the plan does not see the edit")
	}
	s.cluster("up")
	s.eventually("the kubelet to be trusted again", func() bool { return ask() == "ok" })
}

func (s site) apply(manifest string) {
	s.Helper()
	s.write("applied.yml", "---\n"+strings.ReplaceAll(manifest, "\t", " "))
	s.kubectl("apply", "-f", "applied.yml")
}

// webPods returns the address of each pod of the samples' web server.
func (s site) webPods() []string {
	s.kubectl("rollout", "status", "daemonset/web", "--timeout", "3m")
	return strings.Fields(s.kubectl("get", "pods", "-l", "app=web", "-o", "jsonpath={.items[*].status.podIP}"))
}

// enforcePolicies asks every web server, so that one is on the asker's own node and one is not.
func enforcePolicies(s site) {
	servers, image := s.webPods(), s.kubectl("get", "daemonset", "web", "-o", "jsonpath={..image}")
	for _, name := range []string{"friend", "other"} {
		s.kubectl("run", name, "--image", image, "--", "sleep", "9999")
	}
	s.kubectl("wait", "--for", "condition=Ready", "pod/friend", "pod/other", "--timeout", "3m")
	reach := func(pod string, want int) {
		s.Helper()
		script := "for server in " + strings.Join(servers, " ") + "; do timeout 2 wget -qO- $server; done 2>/dev/null; true"
		s.eventually(fmt.Sprint(pod, " to reach ", want, " servers"), func() bool {
			return strings.Count(s.kubectl("exec", pod, "--", "sh", "-c", script), "hello") == want
		})
	}
	reach("other", len(servers))
	s.apply(denyAll)
	reach("friend", 0)
	s.apply(allow)
	reach("friend", len(servers))
	reach("other", 0)
	s.kubectl("delete", "networkpolicy", "deny", "allow")
	reach("other", len(servers))
	s.kubectl("delete", "pod", "friend", "other", "--now")
}

// The stranger tries a route through a node, a tunnel of its own, and the ports. All work once it is trusted.
func shutOutStranger(s site) {
	plane, worker := s.lab.Address(s.lab.Hosts[0]), s.lab.Address(s.lab.Hosts[1])
	pod := s.kubectl("get", "pods", "-l", "app=web", "--field-selector", "spec.nodeName=node2", "-o", "jsonpath={.items[0].status.podIP}")
	service := s.kubectl("get", "service", "web", "-o", "jsonpath={.spec.clusterIP}")
	s.lab.Run(s, "node2", `nft 'table ip probe {
		chain in { type filter hook prerouting priority raw; ip saddr 198.51.100.1 counter drop; }; }'`)
	s.lab.Run(s, "node4", fmt.Sprintf(`ip route add %[1]s via %[3]s; ip route add %[2]s via %[3]s
		ip link add stranger up type vxlan id 77 remote %[3]s dstport 8472
		ip address add 198.51.100.1/24 dev stranger
		ip neighbour add 198.51.100.2 lladdr %[4]s dev stranger`,
		pod, service, worker, s.lab.Run(s, "node2", "cat /sys/class/net/slipway.vxlan/address")))
	reached := func() string {
		ports := s.lab.Run(s, "node4", fmt.Sprintf(`echo hello >/dev/udp/198.51.100.2/9
			for place in %s/80 %s/80 %s/10250 %[4]s/2379 %[4]s/2380 %[3]s/80; do
				timeout 2 bash -c ": >/dev/tcp/$place" && printf y || printf n
			done`, pod, service, worker, plane))
		return ports + " " + s.lab.Run(s, "node2", "nft list table ip probe | grep -o 'packets [0-9]*'")
	}
	s.expect(reached(), "nnnnny packets 0")
	s.expect(s.lab.Run(s, "node2", fmt.Sprintf(`timeout 2 bash -c ": >/dev/tcp/%s/2379" || echo shut`, plane)), "shut")
	s.describe(standin.Kubernetes, []int{1}, []int{2, 3}, samples+fmt.Sprintf("network: {trusted: [%s]}", s.lab.Address(s.lab.Hosts[3])))
	s.cluster("up")
	s.expect(reached(), "yyyyyy packets 1")
	s.expect(s.kubectl("get", "ingress", "web", "-o", "jsonpath={.status.loadBalancer.ingress[*].ip}"),
		fmt.Sprint(worker, " ", s.lab.Address(s.lab.Hosts[2])))
}

func logIn(s site) {
	s.cluster("kubeconfig", "--user", "ada", "--group", "readers", "--ttl", "2d")
	may := func(verb string) string {
		output, _ := s.kubectlCommand("--kubeconfig", "lab-ada.kubeconfig", "auth", "can-i", verb, "pods").Output()
		return strings.TrimSpace(string(output))
	}
	s.expect(may("list"), "no")
	s.kubectl("create", "rolebinding", "readers", "--clusterrole", "view", "--group", "readers")
	s.eventually("the group's rights", func() bool { return may("list") == "yes" })
	s.expect(may("delete"), "no")
}

func applySettings(s site) {
	s.write("audit.yml", "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata}]")
	s.lab.Run(s, "node1", "mkdir /srv/logs")
	s.describe(standin.Kubernetes, []int{1}, []int{2}, "  - {name: node3, role: worker, taints: ['batch=only:NoSchedule']}\n"+samples+`
network: {policies: false}
reserved: {cpu: 250m}
control_plane: {files: [audit.yml], mounts: [{path: /srv/logs, writable: true}]}
vars: {slipway_apiserver_args: {audit-policy-file: /etc/kubernetes/files/audit.yml, audit-log-path: /srv/logs/audit}}`)
	s.cluster("up")
	s.expectSettled("node1 node2 node3")
	s.lab.Run(s, "node1", "grep -q RequestReceived /srv/logs/audit")
	s.expect(s.lab.Run(s, "node2", "iptables-save | grep -c KUBE-ROUTER || true"), "0")
	taints := func() string { return s.kubectl("get", "node", "node3", "-o", "jsonpath={.spec.taints[*].key}") }
	s.expect(taints(), "batch")
	s.eventually("the reservation", func() bool {
		return strings.HasSuffix(s.kubectl("get", "node", "node3", "-o", "jsonpath={.status.allocatable.cpu}"), "750m")
	})
	s.kubectl("taint", "node", "node3", "theirs:PreferNoSchedule")
	s.describe(standin.Kubernetes, []int{1}, []int{2, 3}, samples)
	s.cluster("up")
	s.expect(taints(), "theirs")
}

func goOnWithoutWorker(s site) {
	if nodes := strings.Fields(s.kubectl("-n", "kube-system", "get", "pods", "-l", "k8s-app=kube-dns", "-o",
		"jsonpath={..nodeName}")); nodes[0] == nodes[1] {
		s.Fatal("both replicas of CoreDNS are on " + nodes[0])
	}
	s.power(s.lab.Store.Stop, "node3")
	s.eventually("the node to be missed", func() bool { return s.status().Nodes[2].State == "NotReady" })
	s.describe(standin.Kubernetes, []int{1}, []int{2, 3}, samples+"vars: {slipway_kubelet_config: {maxPods: 50}}")
	s.expectRefusal("all is done but for node3", "up")
	s.lab.Run(s, "node2", "grep -qx 'maxPods: 50' /var/lib/kubelet/config.yaml")
	if !strings.Contains(s.cluster("up", "--limit", "!node3"), "Nothing to change") {
		s.Error("'up --limit' made changes")
	}
	s.cluster("certs", "renew")
	s.expectRefusal("leaves out node2, which still runs", "reset", "--limit", "node1", "--destroy-data")
	s.power(s.lab.Store.Start, "node3")
}

// loseEveryHost has the control plane send its backups to node4. The operator then has only that file and the key.
func loseEveryHost(s site) {
	login, err := os.ReadFile(s.lab.KeyFile())
	if err != nil {
		s.Fatal(err)
	}
	s.lab.Run(s, "node1", "umask 077; echo '"+string(login)+"' >/root/sender")
	s.describe(standin.Kubernetes, []int{1}, []int{2, 3}, "backups: {schedule: dayly}")
	s.expectRefusal("systemd does not take 'dayly'", "up")
	s.describe(standin.Kubernetes, []int{1}, []int{2, 3}, `backups: {schedule: "*:*:0/10", keep: 1, send: "false"}`)
	s.cluster("up")
	s.eventually("the status to tell", func() bool {
		return strings.Contains(fmt.Sprint(s.status().Problems), "last scheduled backup on node1 failed")
	})
	s.describe(standin.Kubernetes, []int{1}, []int{2, 3}, `backups: {schedule: "*:*:0/10", keep: 1,
  send: 'ssh -i /root/sender -o StrictHostKeyChecking=no node4 "cat >part && mv part sent" <"$1"'}`)
	s.cluster("up")
	s.eventually("a backup to be sent", func() bool { return s.lab.Run(s, "node4", "ls sent 2>/dev/null || true") != "" })
	s.expect(s.lab.Run(s, "node1", "systemctl stop slipway-backup.timer; systemctl start slipway-backup; "+
		"ls /var/backups/slipway | wc -l"), "1")
	standin.Output(s, s.command("exec", "all", "-i", "node4,", "-u", "root", "--lab="+s.lab.Name, "--lab-allow-local", "--no-record",
		"-m", "fetch", "-a", "src=/root/sent dest=sent flat=true"))

	s.power(s.lab.Store.Reset)
	s.power(s.lab.Store.Stop, "node1")
	if err := os.Rename(filepath.Join(s.home, "slipway/backup-keys/lab.key"), filepath.Join(s.dir, "key")); err != nil {
		s.Fatal(err)
	}
	s.describe(standin.Kubernetes, []int{4}, []int{2, 3}, "")
	s.expectRefusal("no key here opens", "restore", "sent")
	s.cluster("restore", "sent", "--key", "key")
	s.expect(s.kubectl("get", "secret", "hidden", "-o", "go-template={{.data.word | base64decode}}"), "sesame-of-a-secret")
	s.cluster("up", "--yes")
	s.expectSettled("node2 node3 node4")
}
