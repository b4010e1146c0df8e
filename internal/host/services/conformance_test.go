//go:build lab

package services_test

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/services"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/lab/labtest"
)

const managerVariable = "SLIPWAY_TEST_INIT"

func TestMain(m *testing.M) { os.Exit(labtest.Main(m)) }

// Each script defines "demo", which logs to /run/demo.log, and "bad", which cannot start. The
// tools of SysV and OpenRC hand over to systemd if they see it, so it is hidden from them.
const (
	systemdServices = `
printf '[Service]\nType=oneshot\nRemainAfterExit=no\nExecStart=/bin/false\n' >/etc/systemd/system/bad.service
cat >/etc/systemd/system/demo.service <<END
[Service]
ExecStartPre=/bin/sh -c 'echo start >>/run/demo.log'
ExecStart=/bin/sleep 999
ExecReload=/bin/sh -c 'echo reload >>/run/demo.log'
ExecStopPost=/bin/sh -c 'echo stop >>/run/demo.log'
[Install]
WantedBy=multi-user.target
END`
	sysVServices = `mount -t tmpfs hidden /run/systemd
printf '#!/bin/sh\nexit 1\n' >/etc/init.d/bad
cat >/etc/init.d/demo <<'END'
#!/bin/sh
### BEGIN INIT INFO
# Provides: demo
# Required-Start:
# Required-Stop:
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
case $1 in
start) touch /run/demo;;
stop) rm -f /run/demo;;
status) test -e /run/demo || exit 3; echo "demo is running"; exit;;
reload) ;;
*) echo "Usage: demo {start|stop|reload|status}"; exit 2;;
esac
echo $1 >>/run/demo.log
END
chmod +x /etc/init.d/bad /etc/init.d/demo`
	openRCServices = `DEBIAN_FRONTEND=noninteractive apt-get -qq install openrc </dev/null
mount -t tmpfs hidden /run/systemd
mkdir -p /run/openrc /etc/runlevels/default; echo default >/run/openrc/softlevel
echo 'rc_cgroup_mode=none' >>/etc/rc.conf
printf '#!/sbin/openrc-run\nstart() { return 1; }\n' >/etc/init.d/bad
cat >/etc/init.d/demo <<'END'
#!/sbin/openrc-run
extra_started_commands=reload
start() { echo start >>/run/demo.log; }
stop() { echo stop >>/run/demo.log; }
reload() { echo reload >>/run/demo.log; }
END
chmod +x /etc/init.d/bad /etc/init.d/demo
rc-update -u # its cache misses a script that was written in the same second`
)

func TestConformance(t *testing.T) {
	dir := t.TempDir()
	build := exec.Command("go", "test", "-c", "-tags", "lab", "-o", dir+"/suite")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for name, setUp := range map[string]string{"systemd": systemdServices, "sysv": sysVServices, "openrc": openRCServices} {
		t.Run(name, func(t *testing.T) {
			l := labtest.Up(t, 1, lab.Settings{Packages: []string{"openrc"}, Shares: []lab.Share{{Source: dir, Target: "/srv/suite"}}})
			script := "unshare -m sh -e <<'SCRIPT'\n" + setUp + "\n" + managerVariable + "=" + name + " /srv/suite/suite -test.v -test.run OnHost\nSCRIPT"
			if output := l.Run(t, "node1", script); !strings.Contains(output, "--- PASS: TestOnHost") {
				t.Fatal(output)
			}
		})
	}
}

func TestOnHost(t *testing.T) {
	m := map[string]services.Manager{"systemd": &services.Systemd{}, "sysv": &services.SysV{}, "openrc": &services.OpenRC{}}[os.Getenv(managerVariable)]
	if m == nil {
		t.Skip("TestConformance runs this on a lab host")
	}
	ctx := t.Context()
	expect := func(what string, want bool) func(bool, error) {
		return func(got bool, err error) {
			t.Helper()
			if err != nil || got != want {
				t.Fatalf("%s: got %t, %v", what, got, err)
			}
		}
	}
	expect("demo exists", true)(m.Exists(ctx, "demo"))
	expect("nothing exists", false)(m.Exists(ctx, "nothing"))
	expect("running at first", false)(m.Running(ctx, "demo"))
	expect("enabled at first", false)(m.Enabled(ctx, "demo"))
	for _, enabled := range []bool{true, false, true} {
		if _, err := m.SetEnabled(ctx, "demo", enabled); err != nil {
			t.Fatal(err)
		}
		expect("enabled", enabled)(m.Enabled(ctx, "demo"))
		expect("started by being enabled", false)(m.Running(ctx, "demo"))
	}
	for _, action := range []services.Action{services.Start, services.Reload, services.Restart, services.Stop} {
		if _, err := m.Control(ctx, "demo", action); err != nil {
			t.Fatalf("%s: %v", action, err)
		}
		expect("running after "+string(action), action != services.Stop)(m.Running(ctx, "demo"))
		list, err := m.List(ctx)
		expect("listed after "+string(action), true)(slices.ContainsFunc(list, func(s services.Service) bool {
			return strings.TrimSuffix(s.Name, ".service") == "demo" && s.Running == (action != services.Stop)
		}), err)
	}
	if log, _ := files.ReadSettings("/run/demo.log"); log != "start\nreload\nstop\nstart\nstop\n" {
		t.Errorf("the service saw %q", log)
	}
	var refusal *tool.Error
	if _, err := m.Control(ctx, "bad", services.Start); !errors.As(err, &refusal) {
		t.Errorf("a failed start gave %v", err)
	}
	expect("running after a failed start", false)(m.Running(ctx, "bad"))
}
