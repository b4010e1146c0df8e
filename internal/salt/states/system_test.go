package states_test

import (
	"archive/zip"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/value"
)

// expect applies one declaration, and checks its outcome and whether it reports changes.
func (m *localMinion) expect(t *testing.T, name, declaration string, want salt.Outcome, changes bool) {
	t.Helper()
	result, err := m.apply(t.Context(), name, decode(t, declaration), want == salt.Pending)
	if err != nil || result.Outcome != want || (result.Changes.Len() > 0) != changes {
		t.Fatalf("%s: got %v, %q, %s, %v", declaration, result.Outcome, result.Comment, value.Repr(result.Changes), err)
	}
}

// TestOnThisSystem has what cannot be recorded from Salt, since it is random or depends on the kernel.
func TestOnThisSystem(t *testing.T) {
	if os.Getenv(throwAway) == "" {
		t.Skip("it changes the system, so TestOnALabHost runs it")
	}
	m := newMinion("node")
	m.expect(t, "echo random", "cron.present: [hour: random]", salt.Succeeded, true)
	m.expect(t, "echo random", "cron.present: [hour: random]", salt.Succeeded, false)
	if table, _ := exec.Command("crontab", "-l").Output(); !regexp.MustCompile(`\n\* (1?\d|2[0-3]) \* \* \* echo random\n`).Match(table) {
		t.Errorf("the crontab is %q", table)
	}

	const hook = `file.managed: [contents: 'APT::Update::Pre-Invoke { "echo >>/root/refreshes"; };']`
	m.expect(t, "/etc/apt/apt.conf.d/count", hook, salt.Succeeded, true)
	for runs := 1; runs <= 2; runs++ {
		m.run = &salt.Run{}
		m.expect(t, "bash", "pkg.latest: []", salt.Succeeded, false)
		m.expect(t, "dash", "pkg.latest: []", salt.Succeeded, false)
		if refreshes := len(read(t, "/root/refreshes")); refreshes != runs {
			t.Errorf("%d runs refreshed the package indexes %d times", runs, refreshes)
		}
	}

	const list = "/etc/modules-load.d/salt_managed.conf"
	m.expect(t, list, "file.managed: [contents: [none_such, other], makedirs: true]", salt.Succeeded, true)
	m.expect(t, "none_such", "kmod.present: [persist: true]", salt.Pending, false)
	m.expect(t, "none_such", "kmod.absent: [persist: true]", salt.Succeeded, true)
	m.expect(t, "none_such", "kmod.absent: [persist: true]", salt.Succeeded, false)
	loaded, _, _ := strings.Cut(read(t, "/proc/modules"), " ")
	m.expect(t, loaded, "kmod.present: [persist: true]", salt.Succeeded, true)
	m.expect(t, loaded, "kmod.present: [persist: true]", salt.Succeeded, false)
	if got := read(t, list); got != "#none_such\nother\n"+loaded+"\n" {
		t.Errorf("the modules to load are %q", got)
	}
}

func TestPipInstallsOnce(t *testing.T) {
	if testing.Short() {
		t.Skip("making a virtual environment takes seconds")
	}
	dir := t.TempDir()
	if out, err := exec.Command("python3", "-m", "venv", dir+"/env").CombinedOutput(); err != nil {
		t.Skipf("this needs python3 with venv: %v: %s", err, out)
	}
	writeWheel(t, dir+"/tiny-1-py3-none-any.whl")
	t.Setenv("PIP_NO_INDEX", "1")
	t.Setenv("PIP_FIND_LINKS", dir)
	m, declaration := newMinion("node"), "pip.installed: [bin_env: "+dir+"/env]"
	m.expect(t, "tiny", declaration, salt.Pending, false)
	m.expect(t, "tiny", declaration, salt.Succeeded, true)
	m.expect(t, "tiny", declaration, salt.Succeeded, false)
	if out, err := exec.Command(dir+"/env/bin/python", "-c", "import tiny").CombinedOutput(); err != nil || string(out) != "here\n" {
		t.Errorf("importing the package gave %q, %v", out, err)
	}
}

func writeWheel(t *testing.T, path string) {
	var wheel strings.Builder
	archive := zip.NewWriter(&wheel)
	for name, text := range map[string]string{
		"tiny.py":                   "print('here')\n",
		"tiny-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n",
		"tiny-1.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"tiny-1.dist-info/RECORD":   "",
	} {
		member, err := archive.Create(name)
		if err == nil {
			_, err = member.Write([]byte(text))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	closeErr := archive.Close()
	if err := errors.Join(closeErr, os.WriteFile(filepath.Clean(path), []byte(wheel.String()), 0o644)); err != nil {
		t.Fatal(err)
	}
}
