//go:build apiserver && lab

package staticpod_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/lab/labtest"
)

func TestMain(m *testing.M) { os.Exit(labtest.Main(m)) }

// TestWithAKubelet needs kubelet, kube-apiserver and etcd on PATH. The playbook holds the assertions.
func TestWithAKubelet(t *testing.T) {
	must := func(text string, err error) string {
		t.Helper()
		if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		return text
	}
	run := func(argv ...string) {
		t.Helper()
		command := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
		// Without cgo, since it is its own agent, on a host with other libraries.
		command.Env = append(os.Environ(), "CGO_ENABLED=0", "XDG_STATE_HOME="+t.TempDir(), "SLIPWAY_COMPAT=2.18")
		output, err := command.CombinedOutput()
		must(string(output), err)
	}
	settings := lab.Settings{Packages: []string{"busybox-static", "containerd", "openssl", "runc"}}
	for _, program := range []string{"kubelet", "kube-apiserver", "etcd"} {
		path := must(filepath.EvalSymlinks(must(exec.LookPath(program))))
		settings.Shares = append(settings.Shares, lab.Share{Source: filepath.Dir(path), Target: "/srv/" + program})
	}
	slipway := filepath.Join(t.TempDir(), "slipway")
	run("go", "build", "-o", slipway, "../../../cmd/slipway")
	l := labtest.Up(t, 1, settings)
	script, err := os.ReadFile("testdata/node.sh")
	l.Run(t, "node1", must(string(script), err))
	run(slipway, "play", "--lab="+l.Name, "-i", "node1,", "testdata/site.yml")
}
