package conformance

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// The Makefile passes the settings in the environment.

// checkout is a checkout of ansible/ansible.
func checkout() string { return os.Getenv("ANSIBLE") }

// core is a Python environment that has that release, for the tests' own plugins.
func core() string { return os.Getenv("CORE") }

const targetLimit = 3 * time.Minute

func TestTargets(t *testing.T) {
	if os.Getenv("SLIPWAY") == "" {
		t.Skip("run this with 'make conformance'")
	}
	if os.Getenv("THROWAWAY") == "" || checkout() == "" || core() == "" {
		t.Fatal("give ANSIBLE and CORE. The targets add users and change /etc, so use a throw-away machine and say THROWAWAY=1")
	}
	shims := t.TempDir()
	must(t, exec.Command(os.Getenv("SLIPWAY"), "shims", shims).Run())
	passing, err := os.ReadFile("testdata/passing.txt")
	must(t, err)
	names, passed := strings.Fields(cmp.Or(os.Getenv("TARGETS"), string(passing))), 0
	for _, name := range names {
		if t.Run(name, func(t *testing.T) { checkTarget(t, shims, name) }) {
			passed++
		}
	}
	t.Logf("%d of %d targets pass", passed, len(names))
}

func checkTarget(t *testing.T, shims, name string) {
	output, err := runTarget(t, shims, name)
	if err != nil {
		t.Fatalf("%v\n%s", err, output[max(0, len(output)-2000):])
	}
	if os.Getenv("COMPARE") == "" {
		return
	}
	// A program that did nothing would pass most targets.
	theirs, err := runTarget(t, filepath.Join(core(), "bin"), name)
	must(t, err)
	if got, want := strings.Count(output, "\nTASK ["), strings.Count(theirs, "\nTASK ["); got*10 < want*9 {
		t.Errorf("it showed %d tasks, and Ansible %d", got, want)
	}
}

// runTarget runs a target's script or, if it is a role, a play of that role, in a copy of the tests.
func runTarget(t *testing.T, tools, name string) (string, error) {
	home := prepare(t)
	dir, argv := filepath.Join(home, "targets", name), []string{"./runme.sh"}
	env := environment(t, tools, home)
	if _, err := os.Stat(filepath.Join(dir, "runme.sh")); err != nil {
		aliases, _ := os.ReadFile(filepath.Join(dir, "aliases")) // a target need not have any
		play := fmt.Sprintf("[{hosts: testhost, gather_facts: %t, vars: {output_dir: %q}, roles: [%q]}]",
			!strings.Contains(string(aliases), "gather_facts/no"), filepath.Join(home, "output"), name)
		must(t, os.WriteFile(filepath.Join(home, "play.yml"), []byte(play), 0o644))
		dir, argv = home, []string{filepath.Join(tools, "ansible-playbook"), "-i", "inventory", "play.yml"}
		env = append(env, "ANSIBLE_ROLES_PATH="+filepath.Join(home, "targets"))
	}
	ctx, cancel := context.WithTimeout(t.Context(), targetLimit)
	defer cancel()
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Dir, command.Env = dir, append(env, "ANSIBLE_PLAYBOOK_DIR="+dir)
	command.SysProcAttr, command.WaitDelay = &syscall.SysProcAttr{Setsid: true}, 5*time.Second
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	output, err := command.CombinedOutput()
	return string(output), err
}

// prepare lays out what ansible-test would give a target, and returns the folder.
func prepare(t *testing.T) string {
	home, err := os.MkdirTemp("", "conformance")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(home)) })
	must(t, os.Chmod(home, 0o755)) // some targets become other users
	must(t, exec.Command("cp", "-a", filepath.Join(checkout(), "test/integration/targets"), home).Run())
	must(t, os.Mkdir(filepath.Join(home, "output"), 0o755))
	must(t, os.Mkdir(filepath.Join(home, "bin"), 0o755))
	must(t, os.Symlink(python(), filepath.Join(home, "bin/python")))
	must(t, os.Symlink(filepath.Join(core(), "bin/pip"), filepath.Join(home, "bin/pip"))) // some targets ask it for pexpect and passlib
	for name, contents := range map[string]string{
		"inventory":         "[testgroup]\ntesthost ansible_connection=local ansible_pipelining=yes ansible_python_interpreter=" + python(),
		"ansible.cfg":       "",
		"bin/virtualenv.sh": "",
	} {
		must(t, os.WriteFile(filepath.Join(home, name), []byte(contents), 0o644))
	}
	return home
}

func python() string { return filepath.Join(core(), "bin/python3") }

func environment(t *testing.T, tools, home string) []string {
	source, err := os.ReadFile(filepath.Join(checkout(), "lib/ansible/release.py"))
	must(t, err)
	release := regexp.MustCompile(`__version__ = .(2\.\d+)`).FindSubmatch(source)
	if release == nil {
		t.Fatal("lib/ansible/release.py names no version")
	}
	return append(strings.Fields(`HOME=/root USER=root LOGNAME=root SHELL=/bin/bash LC_ALL=C.UTF-8 PAGER=cat
		ANSIBLE_FORCE_HANDLERS=true ANSIBLE_HOST_PATTERN_MISMATCH=error ANSIBLE_INVENTORY=/dev/null ANSIBLE_LIBRARY=/dev/null
		ANSIBLE_DEPRECATION_WARNINGS=false ANSIBLE_HOST_KEY_CHECKING=false ANSIBLE_DEVEL_WARNING=false`),
		"PATH="+tools+":"+home+"/bin:/usr/sbin:/usr/bin:/sbin:/bin", "OUTPUT_DIR="+home+"/output", "INVENTORY_PATH="+home+"/inventory",
		"ANSIBLE_CONFIG="+home+"/ansible.cfg", "ANSIBLE_PYTHON_INTERPRETER="+python(), "ANSIBLE_TEST_PYTHON_INTERPRETER="+python(),
		"SLIPWAY_PYTHON="+python(), "SLIPWAY_COMPAT="+string(release[1]))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
