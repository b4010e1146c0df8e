// Package standin makes Kubernetes' releases and images out of what conda-forge, Debian and the Go
// module proxy have, for tests on machines that reach nothing else. They are not fit for real use.
package standin

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/supply"
)

// The versions that the package registries have.
const (
	Kubernetes      = "1.34.3"
	OlderKubernetes = "1.33.4"
	Etcd            = "v3.6.5"
	crictl          = "v1.34.0"
	kubeRouter      = "v2.1.0"
)

// Output returns what a command prints, and fails the test if the command fails.
func Output(t testing.TB, command *exec.Cmd) []byte {
	t.Helper()
	var complaints strings.Builder
	command.Stderr = &complaints
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, &complaints)
	}
	return out
}

// goSource is a module, and some of its programs.
type goSource struct {
	module string
	// programs gives the path of each main package in the module, by the program's name.
	programs map[string]string
}

func goSources() []goSource {
	pinned := supply.CompanionsOf(spec.ParseVersion(Kubernetes))
	return []goSource{
		{"go.etcd.io/etcd/server/v3@" + Etcd, map[string]string{"etcd": ""}},
		{"go.etcd.io/etcd/etcdctl/v3@" + Etcd, map[string]string{"etcdctl": ""}},
		{"go.etcd.io/etcd/etcdutl/v3@" + Etcd, map[string]string{"etcdutl": ""}},
		{"sigs.k8s.io/cri-tools@" + crictl, map[string]string{"crictl": "/cmd/crictl"}},
		{"github.com/cloudnativelabs/kube-router/v2@" + kubeRouter, map[string]string{"kube-router": "/cmd/kube-router"}},
		{"github.com/containerd/containerd/v2@v" + pinned.Containerd, map[string]string{
			"containerd": "/cmd/containerd", "ctr": "/cmd/ctr", "containerd-shim-runc-v2": "/cmd/containerd-shim-runc-v2",
		}},
		{"github.com/containernetworking/plugins@v" + pinned.CNIPlugins, map[string]string{
			"bridge": "/plugins/main/bridge", "loopback": "/plugins/main/loopback", "host-local": "/plugins/ipam/host-local",
			"portmap": "/plugins/meta/portmap", "bandwidth": "/plugins/meta/bandwidth",
		}},
	}
}

// Programs returns a folder with a release of Kubernetes, CoreDNS, etcd with its tools, and the extras, which come from
// conda-forge or from goSources. One extra brings the others of its module. It is kept, since the first build takes minutes.
func Programs(t testing.TB, version string, extras ...string) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	prefix := filepath.Join(cache, "slipway-bench", "kubernetes-"+version)
	fromConda := map[string][]string{
		"coredns": {"coredns=1.8.4", "kubernetes-server=" + version, "kubernetes-node=" + version, "kubernetes-client=" + version},
		"traefik": {"traefik=3.7.1"}, "helm": {"kubernetes-helm=3.19.0"},
	}
	for _, name := range append([]string{"coredns", "etcd", "etcdctl", "etcdutl"}, extras...) {
		if _, err := os.Stat(filepath.Join(prefix, "bin", name)); err == nil {
			continue
		}
		if i := slices.IndexFunc(goSources(), func(s goSource) bool { _, has := s.programs[name]; return has }); i >= 0 {
			build(t, goSources()[i], name, filepath.Join(prefix, "bin"))
			continue
		}
		verb := "install"
		if name == "coredns" {
			verb = "create"
		}
		Output(t, exec.Command("micromamba", append([]string{verb, "-y", "-q", "-p", prefix, "-c", "conda-forge"}, fromConda[name]...)...))
	}
	return filepath.Join(prefix, "bin")
}

// build makes a module's programs as dependencies, since "go install" refuses a module that has replacements.
// The wanted one comes last, as it marks the work as done. Inlining is off to save time.
func build(t testing.TB, source goSource, wanted, dir string) {
	scratch := t.TempDir()
	run := func(args ...string) {
		command := exec.Command("go", args...)
		command.Dir, command.Env = scratch, append(os.Environ(), "CGO_ENABLED=0")
		Output(t, command)
	}
	run("mod", "init", "scratch")
	run("get", source.module)
	module, _, _ := strings.Cut(source.module, "@")
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(source.programs)), func(name string) bool { return name == wanted })
	for _, name := range append(others, wanted) {
		run("build", "-mod=mod", "-trimpath", "-tags=no_btrfs,no_zfs,no_devmapper", "-gcflags=all=-l -dwarf=false",
			"-ldflags=-s -w -X sigs.k8s.io/cri-tools/pkg/version.Version="+crictl, "-o", filepath.Join(dir, name), module+source.programs[name])
	}
}
