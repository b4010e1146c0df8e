//go:build lab

package states_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/lab/labtest"
)

func TestMain(m *testing.M) {
	if os.Getenv(throwAway) != "" {
		os.Exit(m.Run())
	}
	os.Exit(labtest.Main(m))
}

// TestOnALabHost runs this very program on a host, for the states that change the system.
func TestOnALabHost(t *testing.T) {
	dir := t.TempDir()
	if out, err := exec.Command("cp", "-r", os.Args[0], "testdata", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	packages := []string{"cron", "unzip", "git", "ifupdown", "locales", "tzdata", "debconf-utils", "bind9-dnsutils", "dnsmasq-base"}
	l := labtest.Up(t, 3, lab.Settings{Packages: packages, Shares: []lab.Share{{Source: dir, Target: "/cases"}}})
	run := "cd /cases && " + throwAway + "=1 ./" + filepath.Base(os.Args[0]) + " -test.run "
	l.Run(t, "node1", run+"'Recorded/system'")
	l.Run(t, "node2", "apt-get install -y cron; "+run+"'Recorded/administration'")
	l.Run(t, "node3", "echo node >/etc/hostname; echo LANG=C.UTF-8 >/etc/default/locale")
	l.Run(t, "node3", "apt-get install -y "+strings.Join(packages, " ")+"; "+run+"'Recorded/network'")
	// A kernel without modules gets a list of them, in a mount namespace of its own.
	const modules = "grep -qs . /proc/modules || { mount -t tmpfs none /proc; echo loop 1 0 - Live >/proc/modules; }; " +
		"mkdir -p /lib/modules/$(uname -r); touch /lib/modules/$(uname -r)/modules.builtin; "
	l.Run(t, "node2", "unshare -m sh -c '"+modules+run+"OnThisSystem'")
}
