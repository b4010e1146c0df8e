//go:build lab

package kubespray

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/lab/labtest"
)

// The versions that the package registries have. testdata/group_vars/all/lab.yml repeats them.
const (
	kubernetesVersion = "1.34.3"
	etcdVersion       = "v3.6.5"
	crictlVersion     = "v1.34.0"
)

func output(b *testing.B, command *exec.Cmd) []byte {
	var complaints strings.Builder
	command.Stderr = &complaints
	out, err := command.Output()
	if err != nil {
		b.Fatalf("%s: %v\n%s", command, err, &complaints)
	}
	return out
}

// programs returns a folder with Kubernetes from conda-forge, and etcd and crictl from Go modules.
// It is kept, since the first build takes minutes.
func programs(b *testing.B) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		b.Fatal(err)
	}
	dir := filepath.Join(cache, "slipway-bench", "kubernetes-"+kubernetesVersion)
	if _, err := os.Stat(dir + "/bin/coredns"); err != nil {
		output(b, exec.Command("micromamba", "create", "-y", "-q", "-p", dir, "-c", "conda-forge", "coredns=1.8.4",
			"kubernetes-server="+kubernetesVersion, "kubernetes-node="+kubernetesVersion, "kubernetes-client="+kubernetesVersion))
	}
	for name, source := range map[string]string{
		"etcd": "go.etcd.io/etcd/server/v3@" + etcdVersion, "etcdctl": "go.etcd.io/etcd/etcdctl/v3@" + etcdVersion,
		"etcdutl": "go.etcd.io/etcd/etcdutl/v3@" + etcdVersion, "crictl": "sigs.k8s.io/cri-tools/cmd/crictl@" + crictlVersion,
	} {
		if _, err := os.Stat(dir + "/bin/" + name); err == nil {
			continue
		}
		// "go install" refuses a module that has replacements, so each is built as a dependency.
		main, _, _ := strings.Cut(source, "@")
		build := exec.Command("sh", "-ec", `go mod init scratch; go get "$1"; go build -mod=mod -ldflags="-s -w -X $4" -o "$2" "$3"`,
			"sh", source, dir+"/bin/"+name, main, "sigs.k8s.io/cri-tools/pkg/version.Version="+crictlVersion)
		build.Dir, build.Env = b.TempDir(), append(os.Environ(), "CGO_ENABLED=0")
		output(b, build)
	}
	return dir
}

// stock fills a mirror with all that Kubespray downloads. The files are put together on a lab host.
func stock(b *testing.B) mirror {
	packages := strings.Fields("containerd runc containernetworking-plugins iptables nginx libnginx-mod-stream busybox-static")
	l := labtest.Up(b, 1, lab.Settings{Packages: packages, Shares: []lab.Share{{Source: programs(b) + "/bin", Target: "/usr/local/bin"}}})
	defer func() { _ = l.Store.Down(b.Context(), l.Name) }() // the cleanup reports a failure
	l.Run(b, "node1", "apt-get -qq update; apt-get -qq -y --no-install-recommends install "+strings.Join(packages, " "))
	pack, err := os.ReadFile("testdata/pack.sh")
	if err != nil {
		b.Fatal(err)
	}
	made := func(script string) []byte {
		ssh := exec.Command("ssh", append(l.SSHOptions(), "root@"+l.Address(l.Hosts[0]).String(), "bash -e")...)
		ssh.Stdin = strings.NewReader(string(pack) + script)
		return output(b, ssh)
	}
	m := mirror{"/v2/": nil}
	for _, name := range []string{"kubelet", "kubeadm", "kubectl", "runc"} {
		m["/"+name] = made("cat $(command -v " + name + ")")
	}
	for name, script := range map[string]string{
		"containerd": "cd /usr; tar c bin/containerd* bin/ctr", "cni": "tar c -C /usr/lib/cni .", "crictl": "tar c -C /usr/local/bin crictl",
		"etcd": "tar c -C /usr/local/bin --transform 's,^,etcd-" + etcdVersion + "-linux-amd64/,' etcd etcdctl etcdutl", "nerdctl": "nerdctl_stand_in",
	} {
		m["/"+name] = compress(made(script))
	}
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		m.addImage(name+":v"+kubernetesVersion, made("layer "+name))
	}
	busybox := made("busybox_layer")
	m.addImage("kube-proxy:v"+kubernetesVersion, made("kube_proxy_layer"))
	m.addImage("coredns/coredns:v1.8.4", made("layer coredns"), "coredns")
	m.addImage("library/nginx:debian", made("nginx_layer"), "nginx", "-g", "daemon off; load_module /usr/lib/nginx/modules/ngx_stream_module.so;")
	m.addImage("pause:3.10.1", busybox, "sleep", "2147483647")
	m.addImage("library/busybox:debian", busybox)
	return m
}
