//go:build cluster

package live

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/cluster"
	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/standin"
	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/lab/labtest"
)

func TestMain(m *testing.M) { os.Exit(labtest.Main(m)) }

// folder is where an operator keeps a cluster's file.
type folder struct {
	testing.TB
	// home stands for the operator's own folders, which are outside the project's.
	dir, home, program string
}

func newFolder(t testing.TB) folder {
	program, err := filepath.Abs("../../../bin/slipway")
	if _, statErr := os.Stat(program); err != nil || statErr != nil {
		t.Fatal("run make first: ", errors.Join(err, statErr))
	}
	return folder{t, t.TempDir(), t.TempDir(), program}
}

func (f folder) write(name, text string) {
	f.Helper()
	path := filepath.Join(f.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		f.Fatal(err)
	}
}

func (f folder) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(context.Background(), f.program, args...)
	command.Dir, command.Env = f.dir, append(os.Environ(), "AWS_EC2_METADATA_DISABLED=true", "SLIPWAY_COMPAT=2.18",
		"XDG_CONFIG_HOME="+f.home, "XDG_DATA_HOME="+f.home)
	return command
}

// labBundle returns the bundle that "cluster up --lab" takes. It is made as any other is, from a mirror.
func labBundle(t testing.TB, version string, afresh bool) string {
	path := cluster.LabBundle(lab.DefaultStore(), spec.ParseVersion(version))
	if _, err := os.Stat(path); err == nil && !afresh {
		return path
	}
	f, address := newFolder(t), standin.Serve(t, standin.Releases(t, version), netip.MustParseAddr("127.0.0.1"))
	f.write("cluster.yml", fmt.Sprintf(`{name: lab, version: %s, hosts: [{name: a, role: both}],
		addons: {traefik: true, charts: [{name: any, chart: .}]},
		source: {mirror: "http://%s", registry: "%[2]s", images: [%q]}}`, version, address, standin.Busybox))
	bundle := f.command("cluster", "bundle", "--debian-packages", path)
	bundle.Env = append(bundle.Env, "XDG_CACHE_HOME="+f.dir)
	standin.Output(t, bundle)
	return path
}

// site is a lab, and a folder for its cluster.
type site struct {
	folder
	lab labtest.Lab
}

func newSite(t testing.TB, hosts int, settings lab.Settings) site {
	labBundle(t, standin.Kubernetes, false)
	return site{newFolder(t), labtest.Up(t, hosts, settings)}
}

// in is the site for a subtest.
func (s site) in(t *testing.T) site {
	s.TB = t
	return s
}

// describe writes the cluster's file, with the hosts of these numbers.
func (s site) describe(version string, controlPlanes, workers []int, more string) {
	text := fmt.Sprintf("name: test\nversion: %s\napi: {address: %s}\nssh: {user: lab}\nhosts:\n", version, s.lab.SpareAddress())
	for i, number := range append(controlPlanes, workers...) {
		role := "control-plane"
		if i >= len(controlPlanes) {
			role = "worker"
		}
		text += fmt.Sprintf("  - {name: node%d, role: %s}\n", number, role)
	}
	s.write("cluster.yml", text+more)
}

// fromMirror is the part of a cluster's file for a mirror that speaks plain HTTP. It ends inside "vars".
func fromMirror(address string) string {
	return fmt.Sprintf(`source: {mirror: "http://%s", registry: "%[1]s"}
vars:
  slipway_containerd_config: |
    [plugins."io.containerd.grpc.v1.cri".registry.mirrors."%[1]s"]
    endpoint = ["http://%[1]s"]
`, address)
}

func (s site) clusterCommand(args ...string) *exec.Cmd {
	return s.command(append(append([]string{"cluster"}, args...), "--lab="+s.lab.Name)...)
}

func (s site) try(args ...string) (exitCode int, output string) {
	command := s.clusterCommand(args...)
	out, _ := command.CombinedOutput()
	s.Logf("slipway cluster %s\n%s", strings.Join(args, " "), out)
	if strings.Contains(string(out), "PRIVATE KEY") || strings.Contains(string(out), "client-key-data: LS0") {
		s.Error("a key was printed")
	}
	return command.ProcessState.ExitCode(), string(out)
}

func (s site) cluster(args ...string) string {
	s.Helper()
	exitCode, output := s.try(args...)
	if exitCode != 0 {
		s.Fatalf("cluster %s: exit code %d", strings.Join(args, " "), exitCode)
	}
	return output
}

func (s site) expectRefusal(reason string, args ...string) {
	s.Helper()
	if exitCode, output := s.try(args...); exitCode == 0 || !strings.Contains(output, reason) {
		s.Fatalf("cluster %s: exit code %d, and wanted a refusal that says %q", strings.Join(args, " "), exitCode, reason)
	}
}

// expectSettled checks that the cluster is healthy, with these nodes, and that "up" has nothing left to do.
func (s site) expectSettled(nodes string) {
	s.Helper()
	if output := s.cluster("up"); !strings.Contains(output, "Nothing to change") {
		s.Fatal("another 'up' made changes")
	}
	s.eventually("a healthy status", func() bool { exitCode, _ := s.try("status"); return exitCode == 0 })
	s.expect(s.kubectl("get", "nodes", "-o", "jsonpath={.items[*].metadata.name}"), nodes)
}

func (s site) expect(got, want string) {
	s.Helper()
	if got != want {
		s.Fatalf("got %q, want %q", got, want)
	}
}

func (s site) eventually(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			s.Fatal("gave up waiting for " + what)
		}
	}
}

func (s site) kubectlCommand(args ...string) *exec.Cmd {
	own := []string{"--kubeconfig", filepath.Join(s.dir, "lab.kubeconfig"), "--cache-dir", filepath.Join(s.dir, "cache")}
	command := exec.Command(filepath.Join(standin.Programs(s, standin.Kubernetes), "kubectl"), append(own, args...)...)
	command.Dir = s.dir
	return command
}

func (s site) kubectl(args ...string) string {
	s.Helper()
	return strings.TrimSpace(string(standin.Output(s, s.kubectlCommand(args...))))
}

// step is a part of a cluster's life, which needs those before it.
type step struct {
	name string
	run  func(site)
}

func (s site) runSteps(t *testing.T, steps ...step) {
	for _, step := range steps {
		if !t.Run(step.name, func(t *testing.T) { step.run(s.in(t)) }) {
			return
		}
	}
}

func (s site) power(action func(context.Context, string, ...string) error, hosts ...string) {
	s.Helper()
	if err := action(context.Background(), s.lab.Name, hosts...); err != nil {
		s.Fatal(err)
	}
}

// TestBundle is "make lab-bundle".
func TestBundle(t *testing.T) {
	if info, err := os.Stat(labBundle(t, standin.Kubernetes, true)); err != nil || info.Size() < 100<<20 {
		t.Fatalf("no whole bundle: %v, %v", info, err)
	}
}
