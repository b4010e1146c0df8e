// Package standin makes Kubernetes' releases and images out of what conda-forge, Debian and the Go
// module proxy have, for tests on machines that reach nothing else. They are not fit for real use.
package standin

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The versions that the package registries have.
const (
	Kubernetes      = "1.34.3"
	OlderKubernetes = "1.33.4"
	Etcd            = "v3.6.5"
	crictl          = "v1.34.0"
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

// Programs returns a folder with a release of Kubernetes, CoreDNS, etcd with its tools, and any of crictl,
// traefik and helm. It is kept, since the first build takes minutes.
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
	fromGo := map[string]string{
		"etcd": "go.etcd.io/etcd/server/v3@" + Etcd, "etcdctl": "go.etcd.io/etcd/etcdctl/v3@" + Etcd,
		"etcdutl": "go.etcd.io/etcd/etcdutl/v3@" + Etcd, "crictl": "sigs.k8s.io/cri-tools/cmd/crictl@" + crictl,
	}
	for _, name := range append([]string{"coredns", "etcd", "etcdctl", "etcdutl"}, extras...) {
		path := filepath.Join(prefix, "bin", name)
		if _, err := os.Stat(path); err == nil {
			continue
		} else if source := fromGo[name]; source != "" {
			build(t, source, path)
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

// build makes a program as a dependency, since "go install" refuses a module that has replacements.
func build(t testing.TB, source, path string) {
	main, _, _ := strings.Cut(source, "@")
	command := exec.Command("sh", "-ec", `go mod init scratch; go get "$1"; go build -mod=mod -trimpath -ldflags="-s -w -X $4" -o "$2" "$3"`,
		"sh", source, path, main, "sigs.k8s.io/cri-tools/pkg/version.Version="+crictl)
	command.Dir, command.Env = t.TempDir(), append(os.Environ(), "CGO_ENABLED=0")
	Output(t, command)
}
