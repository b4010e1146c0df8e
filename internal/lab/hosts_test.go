//go:build lab

package lab_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/lab/labtest"
	"github.com/slipway-project/slipway/internal/remote"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && (os.Args[1] == "up" || os.Args[1] == "down") { // a command for a test to kill
		var err error
		if store := lab.DefaultStore(); os.Args[1] == "up" {
			_, err = store.Up(context.Background(), os.Args[2], lab.Settings{}, lab.NumberedHosts(2))
		} else {
			err = store.Down(context.Background(), os.Args[2])
		}
		if err != nil {
			fmt.Print(diag.Render(err))
			os.Exit(1)
		}
		os.Exit(0)
	}
	os.Exit(labtest.Main(m))
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(diag.Render(err))
	}
}

func expectError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(diag.Render(err), phrase) {
			t.Errorf("got %v, want an error with %q", err, phrase)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}

// run returns a command's output, or the error's text.
func run(t *testing.T, target remote.Target, b remote.Become, command string) string {
	pool := remote.NewPool(remote.Options{})
	defer pool.Close()
	_, output, _, err := pool.Run(t.Context(), target, b, command)
	if err != nil {
		return err.Error()
	}
	return strings.Join(strings.Fields(output), " ")
}

func TestHostsAreWholeAndApart(t *testing.T) {
	shared := filepath.Join(t.TempDir(), "with, odd: name")
	must(t, errors.Join(os.Mkdir(shared, 0o755), os.WriteFile(shared+"/note", []byte("from the machine"), 0o644)))
	l := labtest.Up(t, 2, lab.Settings{Shares: []lab.Share{{Source: shared}, {Source: shared, Target: "/srv/shared"}}})
	for script, want := range map[string]string{
		"systemctl is-system-running --wait; cat /proc/1/comm; hostname":                      "running\nsystemd\nnode1",
		"find /usr/bin -name 'python*' | wc -l":                                               "0",
		"su lab -c 'sudo -n id -un; su -c whoami </dev/null'":                                 "root\nroot",
		"ping -c 1 node2 >/dev/null; ip -o -4 route get 198.51.100.1 | grep -o 'src [0-9.]*'": "src " + l.Address(l.Hosts[0]).String(),
		"cat '" + shared + "/note'; touch /srv/shared/x || true":                              "from the machine" + "touch: cannot touch '/srv/shared/x': Read-only file system",
		"apt-get -qq update; echo mine >/etc/mine; mv /usr/share/doc /usr/share/moved":        "",
	} {
		expect(t, script, l.Run(t, "node1", script), want)
	}
	expect(t, "the other's disk", l.Run(t, "node2", "ls -d /etc/mine /usr/share/doc 2>/dev/null || true"), "/usr/share/doc")
	const identity = "cat /etc/machine-id /etc/ssh/ssh_host_ed25519_key.pub /proc/sys/kernel/random/boot_id"
	for line := range strings.Lines(l.Run(t, "node1", identity)) {
		expect(t, "shared by both hosts: "+line, strings.Contains(l.Run(t, "node2", identity), line), false)
	}
}

// Every probe here would change nothing even if its guard failed.
func TestHostsCannotChangeTheMachine(t *testing.T) {
	l := labtest.Up(t, 1, lab.Settings{})
	for script, refusal := range map[string]string{
		"v=$(cat /proc/sys/vm/swappiness); echo $v >/proc/sys/vm/swappiness":   "Read-only file system",
		"v=$(cat /proc/sys/kernel/pid_max); echo $v >/proc/sys/kernel/pid_max": "Read-only file system",
		"touch /tmp/not-swap; swapoff /tmp/not-swap":                           "Not superuser",
	} {
		exitCode, output := l.Try(t, "node1", script)
		expect(t, script+": "+output, exitCode != 0 && strings.Contains(output, refusal), true)
	}
	expect(t, "writable kernel files", l.Run(t, "node1",
		"find /proc/sys /proc/irq /sys/kernel /sys/module -path /proc/sys/net -prune -o -type f -writable -exec stat -f -c %T {} + 2>/dev/null | sort -u"), "tmpfs")
	expect(t, "swap, and devices for disks and clocks", l.Run(t, "node1", "swapon --show; find /dev -type b -o -name 'rtc*' -o -name mem"), "")
	bounding, err := strconv.ParseUint(l.Run(t, "node1", "grep CapBnd /proc/self/status | cut -f 2"), 16, 64)
	must(t, err)
	expect(t, "capabilities for the clock and modules", bounding&(1<<unix.CAP_SYS_TIME|1<<unix.CAP_SYS_MODULE|1<<unix.CAP_SYS_RAWIO), 0)
	l.Run(t, "node1", "v=$(cat /proc/sys/net/ipv4/ip_default_ttl); echo $v >/proc/sys/net/ipv4/ip_default_ttl") // its own network's
}

func TestPowerRebootAndReset(t *testing.T) {
	l := labtest.Up(t, 2, lab.Settings{})
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	host, target, bystander := l.Hosts[0], l.Target(l.Hosts[0], "root"), l.Run(t, "node2", bootID)
	l.Run(t, "node1", `echo kept >/root/file; echo lost >/run/file; echo 1 >/var/lib/docker/file; chattr +i /var/lib/docker/file || true
		systemd-run -q -p 'ExecStop=/bin/touch /root/stopped-cleanly' sleep 1000`)
	const survey = "cat /root/file /run/file 2>/dev/null; ls /root /var/lib/docker | grep -v :"

	must(t, l.Store.Stop(t.Context(), l.Name, "node1"))
	expect(t, "running", l.Running(host), false)
	exitCode, _ := l.Try(t, "node2", "ping -c 1 -W 1 node1")
	expect(t, "ping of a stopped host", exitCode, 1)
	must(t, l.Store.Start(t.Context(), l.Name))
	expect(t, "after a power cut", run(t, target, remote.Become{}, survey), "kept file file")

	before := l.Run(t, "node1", bootID)
	run(t, target, remote.Become{}, "systemctl reboot")
	eventually(t, "the host is back", func() bool {
		quick := target
		quick.Timeout = time.Second
		now := run(t, quick, remote.Become{}, bootID)
		return len(now) == len(before) && now != before
	})
	expect(t, "after a reboot", l.Run(t, "node1", "cat /root/file"), "kept")

	run(t, target, remote.Become{}, "systemctl poweroff")
	eventually(t, "the host is off", func() bool { return !l.Running(host) })
	must(t, l.Store.Reset(t.Context(), l.Name, "node1"))
	expect(t, "after a reset", run(t, target, remote.Become{}, survey), "")
	expect(t, "the other host's boot", l.Run(t, "node2", bootID), bystander)
}

func TestLabsCoexistAndGrow(t *testing.T) {
	one, other := labtest.Up(t, 1, lab.Settings{}), labtest.Up(t, 1, lab.Settings{})
	one.Run(t, "node1", "touch /root/mark")
	exitCode, output := one.Try(t, "node1", fmt.Sprint("ping -c 1 ", other.Address(other.Hosts[0])))
	expect(t, "ping of another lab: "+output, exitCode == 1 && strings.Contains(output, "Net Unreachable"), true)

	_, err := one.Store.Up(t.Context(), labtest.Name(t), lab.Settings{Subnet: one.Subnet}, nil)
	expectError(t, err, "is in use", one.Name, "--subnet")
	_, err = one.Store.Up(t.Context(), one.Name, lab.Settings{Python: true}, nil)
	expectError(t, err, "exists already, with no Python")

	must(t, other.Store.Down(t.Context(), other.Name))
	one.Lab, err = one.Store.Up(t.Context(), one.Name, lab.Settings{}, lab.NumberedHosts(2))
	must(t, err)
	expect(t, "hosts", one.Run(t, "node1", "ls /root")+" "+one.Run(t, "node2", "hostname"), "mark node2")
}

func TestRedirect(t *testing.T) {
	l := labtest.UpHosts(t, []lab.Host{{Name: "web_1", StandsFor: "198.51.100.7"}, {Name: "db", StandsFor: "db.example.invalid"}}, lab.Settings{})
	redirector, err := l.NewRedirector()
	must(t, err)
	target, err := redirector.Redirect(remote.Target{
		Name: "web_1", Address: "198.51.100.7", Port: 2222, User: "Deploy.er", Password: "real", KeyFile: "/real/key",
		SSHArgs: "-J bastion.invalid", LeadingSSHArgs: "-o HostName=real.invalid", SSHProgram: "/real/ssh",
	})
	must(t, err)
	if text := fmt.Sprintf("%#v", target); strings.Contains(text, "real") || strings.Contains(text, "invalid") || target.Address != l.Address(l.Hosts[0]).String() {
		t.Fatalf("the real way is still in %s", text)
	}
	expect(t, "login", run(t, target, remote.Become{}, "id -un; hostname"), "Deploy.er web-1")
	for _, method := range []string{"sudo", "su"} {
		expect(t, method, run(t, target, remote.Become{Method: method, Password: "real"}, "id -un"), "root")
	}
	expect(t, "real names and addresses lead to their stand-ins",
		l.Run(t, "db", "getent hosts db.example.invalid | cut -d ' ' -f 1; ssh-keyscan -t ed25519 198.51.100.7 2>/dev/null | cut -d ' ' -f 2-"),
		l.Address(l.Hosts[1]).String()+"\n"+l.Run(t, "web_1", "cat /etc/ssh/ssh_host_ed25519_key.pub"))

	target, err = redirector.Redirect(remote.Target{Name: "added", Address: "db.example.invalid", SSHArgs: "-F none -l viaflag"})
	must(t, err)
	expect(t, "found by address", run(t, target, remote.Become{}, "id -un; hostname"), "viaflag db")
	_, err = redirector.Redirect(remote.Target{Name: "198.51.100.9"})
	expectError(t, err, "never reaches a real one", "slipway lab up")
}

func TestDockerRunsFromOfflinePackages(t *testing.T) {
	l := labtest.Up(t, 1, lab.Settings{Packages: []string{"docker.io", "busybox-static"}})
	l.Run(t, "node1", `DEBIAN_FRONTEND=noninteractive apt-get -qq install docker.io busybox-static </dev/null
		apt-get -qq update; tar -C / -c bin/busybox | docker import - busybox`)
	expect(t, "container", l.Run(t, "node1", "docker run --rm -h inside busybox /bin/busybox hostname 2>/dev/null"), "inside")
	l.Run(t, "node1", "docker pause $(docker run -d busybox /bin/busybox sleep 1000)") // which must not hold up its removal
}

func TestHostOffersEveryUsualKey(t *testing.T) {
	l := labtest.Up(t, 1, lab.Settings{})
	expect(t, "kinds", l.Run(t, "node1", "ssh-keyscan 127.0.0.1 2>/dev/null | cut -d ' ' -f 2 | sort | xargs"), "ecdsa-sha2-nistp256 ssh-ed25519 ssh-rsa")
}

func TestUnknownPackageIsNamed(t *testing.T) {
	_, err := lab.DefaultStore().Up(t.Context(), labtest.Name(t), lab.Settings{Packages: []string{"no-such-package"}}, nil)
	expectError(t, err, "Unable to locate package no-such-package")
}
