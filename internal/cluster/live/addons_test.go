//go:build cluster

package live

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/cluster/standin"
	"github.com/slipway-project/slipway/internal/cluster/supply"
	"github.com/slipway-project/slipway/internal/lab"
)

const twoHosts = "  - {name: node1, role: both}\n  - {name: node2, role: worker}\n"

// thirdParties starts a lab and a mirror with the files of the folder that SLIPWAY_TEST_MIRROR names. That has the pinned
// manifests below raw.githubusercontent.com, and each image's files as images/PATH:TAG.tar, with its entry point in
// images/PATH:TAG.entry. It returns the part of a cluster's file for that mirror, which ends inside "vars".
func thirdParties(t *testing.T, hosts int) (s site, source string) {
	dir := os.Getenv("SLIPWAY_TEST_MIRROR")
	if dir == "" || testing.Short() {
		t.Skip("SLIPWAY_TEST_MIRROR may name a folder with third parties' manifests and images")
	}
	s = newSite(t, hosts, lab.Settings{Packages: slices.Concat(supply.NodePackages(), supply.BalancerPackages())})
	releases, images := standin.Releases(t, standin.Kubernetes), os.DirFS(filepath.Join(dir, "images"))
	err := fs.WalkDir(images, ".", func(path string, _ fs.DirEntry, err error) error {
		reference, isImage := strings.CutSuffix(path, ".tar")
		if err != nil || !isImage {
			return err
		}
		layer, err := fs.ReadFile(images, path)
		entry, _ := fs.ReadFile(images, reference+".entry") // an image may have none
		releases.AddPlainImage(reference, layer, strings.Fields(string(entry))...)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	routes := http.NewServeMux()
	routes.Handle("/", releases)
	routes.Handle("/raw.githubusercontent.com/", http.FileServer(http.Dir(dir)))
	mirror := standin.Serve(t, routes, s.lab.MachineAddress())
	web, err := os.ReadFile("testdata/samples/manifests/web.yml")
	if err != nil {
		t.Fatal(err)
	}
	s.write("manifests/web.yml", strings.ReplaceAll(string(web), "busybox:debian", supply.Relocate(standin.Busybox, mirror)))
	return s, fromMirror(mirror)
}

// page returns what a URL of the lab answers, or "".
func page(url string) string {
	client := http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(url)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func TestAddons(t *testing.T) {
	s, source := thirdParties(t, 2)
	address := s.lab.Address(lab.Host{Number: 100})
	s.describe(standin.Kubernetes, nil, nil, twoHosts+source+fmt.Sprintf("addons: {manifests: [manifests], metrics_server: true, "+
		"local_path: true, metallb: [%s]}", address))
	s.cluster("up")
	s.expectSettled("node1 node2")
	s.eventually("kubectl top", func() bool {
		output, _ := s.kubectlCommand("top", "nodes", "--no-headers").Output()
		return strings.Count(string(output), "Mi") == 2
	})

	s.apply(`{apiVersion: v1, kind: List, items: [
		{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
			spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}},
		{apiVersion: v1, kind: Pod, metadata: {name: writer}, spec: {nodeSelector: {kubernetes.io/hostname: node2}, restartPolicy: Never,
			securityContext: {runAsUser: 1234}, volumes: [{name: data, persistentVolumeClaim: {claimName: data}}],
			containers: [{name: writer, image: "` + s.kubectl("get", "daemonset", "web", "-o", "jsonpath={..image}") + `",
				command: [sh, -c, "echo kept >/data/file"], volumeMounts: [{name: data, mountPath: /data}]}]}}]}`)
	s.kubectl("wait", "--for", "jsonpath={.status.phase}=Succeeded", "pod/writer", "--timeout", "3m")
	s.expect(s.kubectl("get", "pvc", "data", "-o", "jsonpath={.status.phase}"), "Bound")

	s.kubectl("create", "service", "loadbalancer", "outside", "--tcp", "80")
	s.kubectl("set", "selector", "service", "outside", "app=web")
	s.eventually("the LoadBalancer", func() bool { return strings.HasPrefix(page("http://"+address.String()), "hello") })
	enforcePolicies(s)

	s.describe(standin.Kubernetes, nil, nil, twoHosts+source)
	s.cluster("up")
	s.expectSettled("node1 node2")
	s.eventually("the add-ons to go", func() bool {
		return s.kubectl("get", "deployments", "-A", "-o", "jsonpath={.items[*].metadata.name}") == "coredns"
	})
	s.expect(s.lab.Run(s, "node2", "cat /var/lib/local-path/*/file"), "kept")
}

func TestHeadlamp(t *testing.T) {
	s, source := thirdParties(t, 1)
	s.describe(standin.Kubernetes, []int{1}, nil, source+"addons: {headlamp: true}")
	s.cluster("up")
	if served := s.kubectl("get", "--raw", "/api/v1/namespaces/kube-system/services/headlamp:80/proxy/"); !strings.Contains(served,
		"<title>Headlamp") {
		t.Errorf("Headlamp serves %.500s", served)
	}
	answer, _ := s.kubectlCommand("auth", "can-i", "list", "pods", "--as", "system:serviceaccount:kube-system:slipway-headlamp").Output()
	s.expect(string(answer), "no\n")
	s.describe(standin.Kubernetes, []int{1}, nil, source)
	s.cluster("up")
	s.expect(s.kubectl("-n", "kube-system", "get", "deployment", "headlamp", "--ignore-not-found"), "")
}

// node1 holds the API's address too, which neither plugin may take for the node's own.
func TestOtherNetworks(t *testing.T) {
	for plugin, annotation := range map[string]string{"flannel": `flannel\.alpha\.coreos\.com/public-ip`,
		"calico": `projectcalico\.org/IPv4Address`} {
		t.Run(plugin, func(t *testing.T) {
			s, source := thirdParties(t, 2)
			network := "pods: 10.99.0.0/16, plugin: " + plugin
			if manifest := filepath.Join(os.Getenv("SLIPWAY_TEST_MIRROR"), plugin+".yml"); isThere(manifest) { // as for a kernel with no IPIP
				network += ", manifest: " + manifest
			}
			s.describe(standin.Kubernetes, nil, nil, twoHosts+source+"addons: {manifests: [manifests]}\nnetwork: {"+network+"}")
			s.cluster("up")
			s.expectSettled("node1 node2")
			taken, _, _ := strings.Cut(s.kubectl("get", "node", "node1", "-o", "jsonpath={.metadata.annotations."+annotation+"}"), "/")
			s.expect(taken, s.lab.Address(s.lab.Hosts[0]).String())
			if pod := s.webPods()[0]; !strings.HasPrefix(pod, "10.99.") {
				t.Errorf("a pod has the address %s", pod)
			}
			enforcePolicies(s)
		})
	}
}

func isThere(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestOwnNetwork(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a minute")
	}
	s := newSite(t, 1, lab.Settings{Debian: 13})
	s.describe(standin.Kubernetes, []int{1}, nil, "network: none\naddons: {traefik: true}")
	if output := s.cluster("up"); !strings.Contains(output, "until your network plugin runs") {
		t.Error("up did not say what is left to do")
	}
	s.expect(s.lab.Run(s, "node1", "ls /etc/cni/net.d; cut -d. -f1 /etc/debian_version"), "13")
	s.lab.Run(s, "node1", `echo '{"cniVersion": "1.0.0", "name": "own", "plugins": [{"type": "bridge", "isDefaultGateway": true,
		"ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}]}' >/etc/cni/net.d/own.conflist`)
	s.kubectl("wait", "--for", "condition=Ready", "node/node1", "--timeout", "2m")
	s.expectSettled("node1")
}
