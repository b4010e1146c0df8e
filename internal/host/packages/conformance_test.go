//go:build lab

package packages

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/lab/labtest"
)

// inHost tells this test program that it is the copy that runs in a lab host.
const inHost = "SLIPWAY_TEST_IN_LAB_HOST"

func TestMain(m *testing.M) { os.Exit(labtest.Main(m)) }

// enterHost runs the calling test again in a fresh host, and reports whether this is that run.
func enterHost(t *testing.T, prepare string) bool {
	if os.Getenv(inHost) != "" {
		return true
	}
	t.Parallel()
	self, err := os.Executable()
	must(t, err)
	tools, err := os.ReadFile("testdata/tools")
	must(t, err)
	script, err := os.ReadFile("testdata/repositories.sh")
	must(t, err)
	l := labtest.Up(t, 1, lab.Settings{Python: true, Packages: strings.Fields(string(tools)), Shares: []lab.Share{{Source: filepath.Dir(self), Target: "/opt/test"}}})
	out := l.Run(t, "node1", fmt.Sprintf("%s\n%s\n%s=1 /opt/test/%s -test.v -test.run '^%s$'", script, prepare, inHost, filepath.Base(self), t.Name()))
	if !strings.Contains(out, "--- PASS: "+t.Name()) {
		t.Errorf("the test did not run:\n%s", out)
	}
	return false
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestConformance(t *testing.T) {
	for _, c := range []struct {
		name, prepare string
		manager       func(Host) Manager
		// old is the spec of demo-a 1.0-1, where Pin cannot reach that.
		old string
	}{
		{"apt", "apt_repository", func(h Host) Manager { return &Apt{Host: h, Recommends: new(false)} }, ""},
		{"dnf", "rpm_repository dnf", func(h Host) Manager { return &Dnf{RPM: RPM{Host: h}} }, ""},
		{"zypper", "rpm_repository zypper", func(h Host) Manager { return &Zypper{RPM: RPM{Host: h}} }, ""},
		{"pacman", "pacman_repository", func(h Host) Manager { return &Pacman{Host: h} }, "/srv/pacman/demo-a-1.0-1-any.pkg.tar.gz"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if enterHost(t, c.prepare) {
				conform(t, c.manager(Host{}), c.old)
			}
		})
	}
}

func demos(t *testing.T, m Manager) string {
	t.Helper()
	installed, err := m.Installed(t.Context())
	must(t, err)
	var found []string
	for _, p := range installed {
		if name, ok := strings.CutPrefix(p.Name, "demo-"); ok {
			found = append(found, name+"="+p.FullVersion())
		}
	}
	slices.Sort(found)
	return strings.Join(found, " ")
}

// conform holds each step to this: check mode predicts it and changes nothing, and it is needed only once.
func conform(t *testing.T, m Manager, old string) {
	ctx := t.Context()
	checking := change.Through(ctx, change.Door{Check: true})
	must(t, m.Refresh(ctx))
	for name, want := range map[string]string{"demo-a": "2.0-1", "nothing": ""} {
		if got, err := m.Candidate(ctx, name); got != want || err != nil {
			t.Errorf("Candidate(%s) = %q, %v; want %q", name, got, err, want)
		}
	}
	if old == "" {
		old = m.Pin("demo-a", "1.0-1")
	}
	install := func(specs ...string) func(context.Context) (Outcome, error) {
		return func(ctx context.Context) (Outcome, error) { return m.Install(ctx, specs) }
	}
	state := ""
	for i, step := range []struct {
		do   func(context.Context) (Outcome, error)
		want string
	}{
		{install(), ""},
		{install(old), "a=1.0-1"},
		{install("demo-a", "demo-b"), "a=1.0-1 b=1.0-1 lib=1.0-1"},
		{func(ctx context.Context) (Outcome, error) { return m.Upgrade(ctx, []string{"demo-a", "demo-b"}) },
			"a=2.0-1 b=1.0-1 lib=1.0-1"},
		{func(ctx context.Context) (Outcome, error) {
			return m.Remove(ctx, []string{"demo-a", "demo-b", "nothing"}, true)
		}, "lib=1.0-1"},
		{install(old, "demo-virtual"), "a=1.0-1 c=1.0-1 lib=1.0-1"},
		{func(ctx context.Context) (Outcome, error) { return m.UpgradeAll(ctx) }, "a=2.0-1 c=1.0-1 lib=1.0-1"},
	} {
		for _, run := range []struct {
			ctx     context.Context
			changes bool
			leaves  string
		}{{checking, state != step.want, state}, {ctx, state != step.want, step.want}, {ctx, false, step.want}} {
			out, err := step.do(run.ctx)
			if got := demos(t, m); err != nil || out.Changed != run.changes || got != run.leaves {
				t.Fatalf("step %d left %q, with %+v and %v; want %+v", i, got, out, err, run)
			}
		}
		state = step.want
	}
	if _, err := m.Install(ctx, []string{"demo-b", "nothing"}); err == nil || demos(t, m) != state {
		t.Errorf("an unknown name gave %v, and left %q", err, demos(t, m))
	}
}

func TestAptRunsNothingForWhatIsPresent(t *testing.T) {
	if !enterHost(t, "apt_repository; tools demo-a foreign:i386; rm /usr/bin/apt-* /usr/bin/dpkg*") {
		return
	}
	apt := &Apt{}
	for _, spec := range []string{"demo-a", "demo-a:all", "demo-a=2.0-1", "demo-a>=1.5", "foreign:i386"} {
		if out, err := apt.Install(t.Context(), []string{spec}); err != nil || out.Changed {
			t.Errorf("%s: %+v, %v", spec, out, err)
		}
	}
	for _, spec := range []string{"demo-b", "demo-a=1.0-1", "demo-a>=3", "foreign"} {
		if _, err := apt.Install(t.Context(), []string{spec}); err == nil {
			t.Errorf("%s counts as present", spec)
		}
	}
}

func TestAptWaitsForLock(t *testing.T) {
	if !enterHost(t, "apt_repository; echo mine >/usr/sbin/policy-rc.d") {
		return
	}
	lock, err := os.OpenFile("/var/lib/dpkg/lock-frontend", os.O_RDWR, 0)
	must(t, err)
	must(t, unix.FcntlFlock(lock.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}))
	apt := &Apt{ServicePolicy: new(int64(101))}
	if _, err := apt.Install(t.Context(), []string{"demo-a"}); err == nil || !strings.Contains(err.Error(), "Could not get lock") {
		t.Fatalf("with no patience: %v", err)
	}
	time.AfterFunc(time.Second, func() { lock.Close() })
	apt.LockTimeout = time.Minute
	if out, err := apt.Install(t.Context(), []string{"demo-a"}); err != nil || !out.Changed {
		t.Fatalf("with patience: %+v, %v", out, err)
	}
	if out, _ := exec.Command("cat", "/tmp/policy", "/usr/sbin/policy-rc.d").Output(); string(out) != "#!/bin/sh\nexit 101\nmine\n" {
		t.Errorf("the policy meanwhile and afterwards: %q", out)
	}
}

func TestAptConfiguresAPackageAfterACancellation(t *testing.T) {
	const hook = `echo 'DPkg::Pre-Invoke {"touch /tmp/started; sleep 1";};' >/etc/apt/apt.conf.d/slow`
	if !enterHost(t, "apt_repository; "+hook) {
		return
	}
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for !files.Exists("/tmp/started") && ctx.Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		cancel()
	}()
	out, err := (&Apt{ServicePolicy: new(int64(101))}).Install(ctx, []string{"demo-a"})
	if err != nil || !out.Changed || ctx.Err() == nil {
		t.Errorf("got %+v and %v, with the context at %v", out, err, ctx.Err())
	}
	status, err := readDpkgStatus()
	must(t, err)
	if have := status.find("demo-a"); !have.configured() {
		t.Errorf("dpkg says %q", have["Status"])
	}
}
