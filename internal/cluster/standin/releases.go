package standin

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os/exec"
	"path"
	"runtime"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/supply"
	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/lab/labtest"
)

// Busybox is an image for tests' own pods.
const Busybox = "docker.io/library/busybox:debian"

//go:embed pack.sh
var packScript string

// Workshop starts a lab host that has the programs and the Debian packages. made runs a script there,
// with the functions of pack.sh, and returns what it prints. done removes the host.
func Workshop(t testing.TB, programs string, packages ...string) (made func(script string) []byte, done func()) {
	l := labtest.Up(t, 1, lab.Settings{Packages: packages, Shares: []lab.Share{{Source: programs, Target: "/usr/local/bin"}}})
	l.Run(t, "node1", "apt-get -qq update; apt-get -qq -y --no-install-recommends install "+strings.Join(packages, " "))
	made = func(script string) []byte {
		ssh := exec.Command("ssh", append(l.SSHOptions(), "root@"+l.Address(l.Hosts[0]).String(), "bash -e")...)
		ssh.Stdin = strings.NewReader(packScript + script)
		return Output(t, ssh)
	}
	return made, func() { _ = l.Store.Down(t.Context(), l.Name) } // the test's cleanup reports a failure
}

// Releases returns a mirror and registry with all that a cluster of one version needs, and Traefik, Helm
// and Busybox. Each image has the name that kubeadm expects, whatever release of etcd, CoreDNS or kube-router it holds. runc is Debian's.
func Releases(t testing.TB, version string) Mirror {
	programs := Programs(t, version, "traefik", "helm", "containerd", "bridge", "kube-router")
	made, done := Workshop(t, programs, "iptables", "ipset", "runc", "busybox-static")
	defer done()
	m := Mirror{"/v2/": nil}
	for _, name := range []string{"kubeadm", "kubelet", "kubectl"} {
		m.AddRelease("/dl.k8s.io/release/v"+version+"/bin/linux/"+runtime.GOARCH+"/"+name, ".sha256", made("cat /usr/local/bin/"+name))
	}
	m.AddRelease("/get.helm.sh/helm-v3.19.0-linux-"+runtime.GOARCH+".tar.gz", ".sha256sum",
		Compress(made("tar c -C /usr/local/bin --transform 's,^,linux/,' helm")))
	cluster := &spec.Spec{Version: spec.ParseVersion(version)}
	m.AddRuntime(cluster, func(name string) []byte {
		return made(map[string]string{
			"containerd.tar.gz":  "tar c -C /usr/local bin/containerd bin/ctr bin/containerd-shim-runc-v2 | gzip -1",
			"cni-plugins.tar.gz": "tar c -C /usr/local/bin ./bridge ./loopback ./host-local ./portmap ./bandwidth | gzip -1",
			"runc":               "cat /usr/sbin/runc",
		}[name])
	})
	own := strings.Fields(string(made("kubeadm config images list --kubernetes-version v" + version)))
	for _, image := range append(own, supply.TraefikImage(cluster), supply.PolicyImage, Busybox) {
		_, reference, _ := strings.Cut(image, "/")
		switch name, _, _ := strings.Cut(path.Base(image), ":"); name {
		case "pause":
			m.AddPlainImage(reference, made("pause_layer"), "/pause")
		case "kube-router":
			m.AddPlainImage(reference, made("kube_router_layer"), "/usr/local/bin/kube-router")
		case "etcd", "kube-proxy", "busybox":
			m.AddPlainImage(reference, made(strings.ReplaceAll(name, "-", "_")+"_layer"))
		default:
			m.AddPlainImage(reference, made("layer "+name), name)
		}
	}
	return m
}

// AddRuntime lays the archives and their lists of checksums out as their makers do.
func (m Mirror) AddRuntime(cluster *spec.Spec, contents func(name string) []byte) {
	for _, d := range supply.RuntimeDownloads(cluster, runtime.GOARCH) {
		data := contents(d.FileName())
		list := fmt.Sprintf("%x  %s\n", sha256.Sum256(data), path.Base(d.URL))
		if d.FileName() == "runc" {
			list = fmt.Sprintf("-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n%x  runc.tar.xz\n%s", sha256.Sum256(nil), list)
		}
		m[strings.TrimPrefix(d.URL, "https:/")], m[strings.TrimPrefix(d.ChecksumURL, "https:/")] = data, []byte(list)
	}
}
