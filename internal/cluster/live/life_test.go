//go:build cluster

package live

import (
	"bufio"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/cluster"
	"github.com/slipway-project/slipway/internal/cluster/standin"
	"github.com/slipway-project/slipway/internal/lab"
)

const addons = "addons: {traefik: true, manifests: [manifests], charts: [{name: greeting, chart: chart, values: {word: '{{ hello }}'}}]}\n"

// addSamples gives the site a web server on every worker, behind a Service and an Ingress, and a chart.
func (s site) addSamples() {
	if err := os.CopyFS(s.dir, os.DirFS("testdata/samples")); err != nil {
		s.Fatal(err)
	}
}

func (s site) status() (status cluster.Status) {
	s.Helper()
	output, _ := s.clusterCommand("status", "--json").Output()
	if err := json.Unmarshal(output, &status); err != nil {
		s.Fatalf("%v: %s", err, output)
	}
	return status
}

// killUpAt kills the controller a moment after it has printed a line.
func (s site) killUpAt(line string, delay time.Duration) {
	s.Helper()
	command := s.clusterCommand("up")
	output, err := command.StdoutPipe()
	if command.Stderr = command.Stdout; err != nil || command.Start() != nil {
		s.Fatal("cannot start up")
	}
	defer command.Wait() //nolint:errcheck // it is killed
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if s.Log(lines.Text()); strings.Contains(lines.Text(), line) {
			time.Sleep(delay)
			if err := command.Process.Kill(); err != nil {
				s.Fatal(err)
			}
			return
		}
	}
	s.Fatalf("up ended without printing %q", line)
}

// expectTraffic goes from a pod on node4 to one on another worker, through a Service's name, and through Traefik.
func (s site) expectTraffic(to int) {
	const from = 4
	s.Helper()
	podOn := func(number int, field string) string {
		return s.kubectl("get", "pods", "-l", "app=web", "--field-selector", fmt.Sprint("spec.nodeName=node", number), "-o",
			"jsonpath={.items[0]."+field+"}")
	}
	s.kubectl("rollout", "status", "daemonset/web", "--timeout", "3m")
	answers := func(what, want string, ask func() string) {
		s.Helper()
		s.eventually(what, func() bool { return strings.HasPrefix(ask(), want) })
	}
	inPod := func(url string) string {
		output, _ := s.kubectlCommand("exec", podOn(from, "metadata.name"), "--", "timeout", "3", "wget", "-qO-", url).Output()
		return string(output)
	}
	answers("the other node's pod", fmt.Sprint("hello from node", to), func() string { return inPod(podOn(to, "status.podIP")) })
	answers("the Service", "hello from node", func() string { return inPod("web.default.svc.cluster.local") })
	client := http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	answers("Traefik", "hello from node", func() string {
		request, _ := http.NewRequest(http.MethodGet, "https://"+s.lab.Address(s.lab.Hosts[from-1]).String(), nil)
		request.Host = "web.example"
		response, err := client.Do(request)
		if err != nil {
			return ""
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return string(body)
	})
}

// TestLife follows one cluster from its first 'up'. With -short it stops after that.
func TestLife(t *testing.T) {
	s := newSite(t, 6, lab.Settings{})
	s.addSamples()
	s.describe(standin.Kubernetes, []int{1, 2, 3}, []int{4, 5}, addons)
	steps := []step{
		{"up", bringUp}, {"running step", awaitRunningStep}, {"slices", runSlicedJob}, {"failover", failOver}, {"patch", patchHosts},
		{"settings", changeSettings}, {"workers", replaceWorker}, {"control planes", replaceControlPlanes},
		{"certificates", renewCertificates}, {"keys", rotateKeys}, {"backup", restoreBackup}, {"pods", workInPod},
	}
	if testing.Short() {
		steps = steps[:1]
	}
	s.runSteps(t, steps...)
}

func bringUp(s site) {
	if plan := s.cluster("up", "--check", "--diff"); !strings.Contains(plan, "+vrrp_instance") {
		s.Error("the plan does not show keepalived's configuration")
	}
	s.expect(s.lab.Run(s, "node1", "ls -d /etc/kubernetes /opt/slipway /var/lib/slipway/cluster 2>/dev/null || true"), "")
	s.killUpAt("Describe them to apt", 4*time.Second)
	s.killUpAt("Write the control plane's pods", 2*time.Second)
	s.killUpAt("Write how to join", time.Second)
	s.cluster("up")
	s.expectSettled("node1 node2 node3 node4 node5")
	s.expectTraffic(5)
	s.expect(s.kubectl("-n", "greeting", "get", "configmap", "greeting", "-o", "jsonpath={.data.word}"), "{{ hello }}")
	if info, err := os.Stat(filepath.Join(s.dir, "lab.kubeconfig")); err != nil || info.Mode().Perm() != 0o600 {
		s.Errorf("the kubeconfig is %v, %v", info, err)
	}
	s.expect(s.lab.Run(s, "node2", "find /etc/kubernetes \\( -name '*.key' -o -name '*.conf' \\) -perm /077"), "")
	s.expectEncrypted()
	enforcePolicies(s)
}

// awaitRunningStep leaves a step at work that edits kubelet's configuration as it ends, which only a later survey sees.
func awaitRunningStep(s site) {
	s.lab.Run(s, "node4", `systemd-run flock /run/slipway-cluster.lock sh -c '
			touch /run/begun; until [ -e /run/end ]; do sleep 0.1; done; sleep 5; echo "# edited" >>/var/lib/kubelet/config.yaml'
		until [ -e /run/begun ]; do sleep 0.1; done`)
	s.cluster("status")
	s.expectRefusal("a step of another run is still at work", "up", "-e", "slipway_patience=1")
	s.lab.Run(s, "node4", "touch /run/end")
	if output := s.cluster("up"); !strings.Contains(output, "Restart kubelet with the cluster's configuration (node4)") {
		s.Error("up did not start from what the step left")
	}
}

func failOver(s site) {
	holder := s.status().Holder
	cut := time.Now()
	s.power(s.lab.Store.Stop, holder)
	for s.kubectlCommand("--request-timeout", "1s", "create", "configmap", fmt.Sprint("write-", time.Now().UnixNano())).Run() != nil {
		if time.Since(cut) > time.Minute {
			s.Fatal("the API did not come back")
		}
	}
	s.Logf("the first write came %s after the power of %s was cut", time.Since(cut).Round(100*time.Millisecond), holder)
	if status := s.status(); status.Healthy || status.Holder == holder || status.Holder == "" {
		s.Errorf("the status is %+v", status)
	}
	s.expectRefusal("cannot work as root on "+holder, "up")
	s.power(s.lab.Store.Start, holder)
	s.power(s.lab.Store.Stop, "node4")
	s.power(s.lab.Store.Start, "node4")
	s.eventually("the hosts to come back by themselves", func() bool { return s.status().Healthy })
	s.expectTraffic(5)
	s.expectSettled("node1 node2 node3 node4 node5")
}

func changeSettings(s site) {
	s.write("chart/templates/more.yml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: more}}\n")
	s.describe(standin.Kubernetes, []int{1, 2, 3}, []int{4, 5}, addons+
		"vars: {slipway_scheduler_args: {profiling: false}, slipway_kubelet_config: {maxPods: 50}, "+
		"slipway_kube_proxy_config: {iptables: {syncPeriod: 20s}}}\n")
	s.lab.Run(s, "node5", "systemctl stop kubelet")
	s.cluster("up")
	s.expect(s.lab.Run(s, "node3", "pgrep -fc '^kube-scheduler.* --profiling=false'"), "1")
	s.eventually("the kubelets' setting", func() bool {
		return s.kubectl("get", "nodes", "-o", "jsonpath={.items[*].status.capacity.pods}") == "50 50 50 50 50"
	})
	s.kubectl("-n", "greeting", "get", "configmap", "more")
	s.expectSettled("node1 node2 node3 node4 node5")
}

func replaceWorker(s site) {
	s.describe(standin.Kubernetes, []int{1, 2, 3}, []int{4, 6}, addons)
	s.expectRefusal("add --yes", "up")
	s.cluster("up", "--yes")
	s.expectSettled("node1 node2 node3 node4 node6")
	s.expectTraffic(6)
	s.expect(s.lab.Run(s, "node5", "ps -eo comm | grep -E 'kubelet|kube-proxy|traefik' || ls -d /etc/kubernetes 2>/dev/null || true"), "")
}

func replaceControlPlanes(s site) {
	s.describe(standin.Kubernetes, []int{5, 2, 3}, []int{4, 6}, addons)
	s.cluster("up", "--yes")
	s.expectSettled("node2 node3 node4 node5 node6")

	s.power(s.lab.Store.Stop, "node2")
	s.describe(standin.Kubernetes, []int{5, 1, 3}, []int{4, 6}, addons)
	s.expectRefusal("etcd has no quorum", "reset", "node3", "--destroy-data")
	s.cluster("up", "--yes")
	s.expectSettled("node1 node3 node4 node5 node6")

	s.cluster("reset", "node3", "--destroy-data")
	if output := s.cluster("up"); !strings.Contains(output, "having lost its data: node3") {
		s.Error("up did not say that node3 joins anew")
	}
	s.expectSettled("node1 node3 node4 node5 node6")
}

func renewCertificates(s site) {
	served := func() time.Time {
		conn, err := tls.Dial("tcp", s.lab.Address(s.lab.Hosts[4]).String()+":6443", &tls.Config{InsecureSkipVerify: true})
		if err != nil {
			s.Fatal(err)
		}
		defer conn.Close()
		return conn.ConnectionState().PeerCertificates[0].NotAfter
	}
	before, wasServed := s.status().Certificates, served()
	s.cluster("certs", "renew")
	for i, c := range s.status().Certificates {
		if stays := c.IsAuthority || c.File == "kubelet.conf"; stays == c.Expires.After(before[i].Expires) {
			s.Errorf("%s on %s ended on %s, and now does on %s", c.File, c.Host, before[i].Expires, c.Expires)
		}
	}
	if !served().After(wasServed) {
		s.Error("the API server still has its old certificate")
	}
	s.expectSettled("node1 node3 node4 node5 node6")
}

func rotateKeys(s site) {
	s.kubectl("create", "secret", "generic", "rotated", "--from-literal", "word=yes")
	stop := s.watch("a Secret", func() error { return s.kubectlCommand("get", "secret", "rotated").Run() })
	s.cluster("secrets", "rotate")
	stop()
	s.expect(s.lab.Run(s, "node3", "grep -ao 'secretbox:v1:key-[0-9]*' /var/lib/etcd/member/snap/db | sort -u"), "secretbox:v1:key-000002")
	s.expectSettled("node1 node3 node4 node5 node6")
}

func restoreBackup(s site) {
	word := func() string { return s.kubectl("get", "configmap", "kept", "-o", "jsonpath={.data.word}") }
	s.kubectl("create", "configmap", "kept", "--from-literal", "word=before")
	s.cluster("backup", "saved")
	s.expectRefusal("never replaces", "backup", "saved")

	s.kubectl("patch", "configmap", "kept", "-p", `{"data": {"word": "after"}}`)
	s.expectRefusal("--destroy-data", "restore", "saved")
	s.cluster("restore", "saved", "--destroy-data")
	s.expect(word(), "before")
	s.expectTraffic(6)

	s.expectRefusal("--destroy-data", "reset")
	s.cluster("reset", "--destroy-data")
	s.expectRefusal("has not been built", "status")
	s.power(s.lab.Store.Reset, "node1", "node4")
	s.cluster("restore", "saved")
	s.expect(word(), "before")
	s.expectSettled("node1 node3 node4 node5 node6")
	s.expectTraffic(6)
}

func TestUpgrade(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes minutes")
	}
	labBundle(t, standin.OlderKubernetes, false)
	s := newSite(t, 5, lab.Settings{})
	s.addSamples()
	const more = "network: {plugin: routes}\n" + addons
	s.describe(standin.OlderKubernetes, []int{1, 2, 3}, []int{4, 5}, more)
	s.cluster("up")
	s.kubectl("cordon", "node5")

	s.describe("1.35.0", []int{1, 2, 3}, []int{4, 5}, more)
	s.expectRefusal("skips a minor version", "upgrade")
	s.describe(standin.Kubernetes, []int{1, 2, 3}, []int{4, 5}, more)
	s.expectRefusal("run 'slipway cluster upgrade'", "up")
	s.cluster("upgrade")
	for _, node := range s.status().Nodes {
		if node.Version != standin.Kubernetes || node.Cordoned != (node.Name == "node5") {
			t.Errorf("after the upgrade: %+v", node)
		}
	}
	s.expect(s.kubectl("-n", "kube-system", "get", "pods", "-l", "component=kube-apiserver", "-o",
		"jsonpath={.items[*].spec.containers[0].image}"),
		strings.TrimSpace(strings.Repeat("registry.k8s.io/kube-apiserver:v"+standin.Kubernetes+" ", 3)))
	s.expectSettled("node1 node2 node3 node4 node5")
	s.expectTraffic(5)
	s.describe(standin.OlderKubernetes, []int{1, 2, 3}, []int{4, 5}, more)
	s.expectRefusal("cannot go back", "upgrade")

	s.power(s.lab.Store.Stop, "node2")
	s.expectRefusal("node2", "reset", "--destroy-data")
	s.eventually("a reset without the dead host", func() bool { // the cluster takes a while to miss it
		exitCode, _ := s.try("reset", "--limit", "!node2", "--destroy-data")
		return exitCode == 0
	})
	for _, host := range []string{"node1", "node3", "node4", "node5"} {
		s.expect(s.lab.Run(s, host, "ls -d /etc/kubernetes /var/lib/etcd/member 2>/dev/null || true"), "")
	}
}
