package standin

import (
	_ "embed"
	"os/exec"
	"path"
	"runtime"
	"strings"
	"testing"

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
// and Busybox. Each image has the name that kubeadm expects, whatever release of etcd or CoreDNS it holds.
func Releases(t testing.TB, version string) Mirror {
	programs := Programs(t, version, "traefik", "helm")
	made, done := Workshop(t, programs, "iptables", "busybox-static")
	defer done()
	m := Mirror{"/v2/": nil}
	for _, name := range []string{"kubeadm", "kubelet", "kubectl"} {
		m.AddRelease("/dl.k8s.io/release/v"+version+"/bin/linux/"+runtime.GOARCH+"/"+name, ".sha256", made("cat /usr/local/bin/"+name))
	}
	m.AddRelease("/get.helm.sh/helm-v3.19.0-linux-"+runtime.GOARCH+".tar.gz", ".sha256sum",
		Compress(made("tar c -C /usr/local/bin --transform 's,^,linux/,' helm")))
	own := strings.Fields(string(made("kubeadm config images list --kubernetes-version v" + version)))
	for _, image := range append(own, supply.TraefikImage, Busybox) {
		_, reference, _ := strings.Cut(image, "/")
		switch name, _, _ := strings.Cut(path.Base(image), ":"); name {
		case "pause":
			m.AddPlainImage(reference, made("pause_layer"), "/pause")
		case "etcd", "kube-proxy", "busybox":
			m.AddPlainImage(reference, made(strings.ReplaceAll(name, "-", "_")+"_layer"))
		default:
			m.AddPlainImage(reference, made("layer "+name), name)
		}
	}
	return m
}
