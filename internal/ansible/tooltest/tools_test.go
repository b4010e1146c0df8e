//go:build tools

package tooltest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/lab/labtest"
)

func TestMain(m *testing.M) { os.Exit(labtest.Main(m)) }

// built returns the folder that holds the program and its image.
func built(t *testing.T) string {
	dir, err := filepath.Abs("../../../bin")
	if err == nil {
		_, err = os.Stat(filepath.Join(dir, "slipway"))
	}
	if err != nil {
		t.Fatal("run make first: ", err)
	}
	return dir
}

func output(t *testing.T, program string, args ...string) []byte {
	t.Helper()
	said, err := exec.CommandContext(t.Context(), program, args...).Output()
	if err != nil {
		t.Fatalf("%s %s: %v", program, args, err)
	}
	return said
}

// TestTools runs the transcripts. In each, PATH starts with the shims, $REAL_PATH lacks them, and $INVENTORY lists two lab hosts.
func TestTools(t *testing.T) {
	program, dir := filepath.Join(built(t), "slipway"), t.TempDir()
	hosts := labtest.Up(t, 2, lab.Settings{})
	output(t, program, "shims", filepath.Join(dir, "shims"))
	if err := os.WriteFile(filepath.Join(dir, "hosts.ini"), output(t, program, "lab", "inventory", "-n", hosts.Name), 0o644); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{Dir: "testdata/script", Setup: func(env *testscript.Env) error {
		env.Vars = append(env.Vars, "HOME="+env.WorkDir, "LANG=C.UTF-8", "NO_COLOR=1", "SLIPWAY_NO_RECORD=1",
			"REAL_PATH="+os.Getenv("PATH"), "PATH="+filepath.Join(dir, "shims")+":"+os.Getenv("PATH"),
			"INVENTORY="+filepath.Join(dir, "hosts.ini"), "ADDRESS="+hosts.Address(hosts.Hosts[0]).String(), "KEY="+hosts.KeyFile(),
			"ANSIBLE_GALAXY_SERVER=http://127.0.0.1:9", "CHECKPOINT_DISABLE=1")
		return os.Chmod(env.WorkDir, 0o700)
	}})
}

// TestContainers makes a lab host the controller, since this machine may have no container engine.
func TestContainers(t *testing.T) {
	cases, err := filepath.Abs("testdata/containers")
	if err != nil {
		t.Fatal(err)
	}
	host := labtest.Up(t, 1, lab.Settings{
		Packages: strings.Fields("docker.io podman packer busybox-static opendoas"),
		Shares:   []lab.Share{{Source: built(t), Target: "/built"}, {Source: cases, Target: "/cases"}},
	})
	host.Run(t, "node1", "sh -e /cases/prepare.sh")
	for _, name := range []string{"docker", "podman", "chroot", "doas", "packer", "image"} {
		t.Run(name, func(t *testing.T) { t.Log(host.Run(t, "node1", "cd /cases && sh -ex ./"+name+".sh")) })
	}
}
