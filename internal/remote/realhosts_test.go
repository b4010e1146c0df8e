//go:build realhosts

package remote_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/remote/sshtest"
)

func runTests(m *testing.M) int { return sshtest.Isolate(m) }

// startHost gives the tests that need no particular server a real sshd.
func startHost(t *testing.T) *sshtest.Host { return sshtest.Start(t, sshtest.Options{}) }

// startBareHost gives a host that has no agent from another test.
func startBareHost(t *testing.T) *sshtest.Host {
	return sshtest.Start(t, sshtest.Options{Setup: "mount -t tmpfs tmpfs /var/tmp"})
}

func as(user string, target remote.Target) remote.Target {
	target.User = user
	return target
}

// expectNoProcessHolds looks at every command line and environment.
func expectNoProcessHolds(t *testing.T, secret string) {
	t.Helper()
	for _, kind := range []string{"cmdline", "environ"} {
		paths, _ := filepath.Glob("/proc/[0-9]*/" + kind)
		for _, path := range paths {
			if content, _ := os.ReadFile(path); strings.Contains(string(content), secret) {
				t.Errorf("the secret is in %s: %q", path, content)
			}
		}
	}
}

func TestPasswordLogin(t *testing.T) {
	const password = `log in's "$secret" \n`
	user := sshtest.AddUser(t, sshtest.User{Name: "typist"})
	sshtest.Shell(t, `printf '%s:%s\n' "$1" "$2" | chpasswd`, user, password)
	for name, config := range map[string]string{
		"password":             "",
		"keyboard-interactive": "PasswordAuthentication no\nKbdInteractiveAuthentication yes",
	} {
		t.Run(name, func(t *testing.T) {
			host := sshtest.Start(t, sshtest.Options{Config: config})
			overSSH(t, func(t *testing.T, through func(remote.Target) remote.Target) {
				target := as(user, through(host.Target()))
				target.KeyFile, target.Password = "/nonexistent", password
				expect(t, "user", sh(t, newPool(t), target, noBecome, "id -un"), user)
				expectNoProcessHolds(t, password)
				target.Password = "not it"
				expectFailure(t, logIn(t, newPool(t), target), true, "testhost", "Permission denied")
			})
		})
	}
}

func TestCertificates(t *testing.T) {
	dir := sshtest.PublicDir(t)
	sshtest.Shell(t, `cd "$1"
		for key in ca host; do ssh-keygen -q -t ecdsa -N '' -f $key; done
		ssh-keygen -q -t rsa -b 2048 -N '' -f user
		ssh-keygen -q -s ca -I user -n root user.pub
		ssh-keygen -q -s ca -I host -h -n good.example host.pub`, dir)
	host := sshtest.Start(t, sshtest.Options{
		Config: fmt.Sprintf("TrustedUserCAKeys %[1]s/ca.pub\nHostKey %[1]s/host\nHostCertificate %[1]s/host-cert.pub", dir),
	})
	sshtest.WriteFile(t, host.KnownHosts, "@cert-authority *.example "+readFile(t, dir+"/ca.pub"))
	overSSH(t, func(t *testing.T, through func(remote.Target) remote.Target) {
		target := through(host.Target())
		target.KeyFile, target.LeadingSSHArgs = dir+"/user", "-o BatchMode=yes -o HostKeyAlias=good.example"
		expect(t, "login", logIn(t, newPool(t), target), nil)
		target.SSHArgs += " -o PubkeyAcceptedAlgorithms=rsa-sha2-256-cert*"
		expect(t, "login with one algorithm", logIn(t, newPool(t), target), nil)
		target.LeadingSSHArgs = "-o BatchMode=yes -o HostKeyAlias=other.example"
		expectFailure(t, logIn(t, newPool(t), target), true, "Host key verification failed")
	})
}

func TestOnlyALessPreferredHostKeyIsOnRecord(t *testing.T) {
	key := sshtest.PublicDir(t) + "/rsa"
	sshtest.Shell(t, `ssh-keygen -q -t rsa -b 2048 -N '' -f "$1"`, key)
	host := sshtest.Start(t, sshtest.Options{Config: "HostKey " + key})
	sshtest.WriteFile(t, host.KnownHosts, fmt.Sprintf("[%s]:%d %s", host.Address, host.Port, readFile(t, key+".pub")))
	sshtest.Shell(t, `ssh-keygen -q -H -f "$1"`, host.KnownHosts)
	expect(t, "login", logIn(t, newPool(t), host.Target()), nil)
}

func TestUsersOwnConfigurationAndDefaultKey(t *testing.T) {
	host, used := startHost(t), spyOnSSH(t)
	t.Cleanup(func() { os.RemoveAll("/root/.ssh") })
	sshtest.Shell(t, `rm -rf /root/.ssh; mkdir -m 700 /root/.ssh; cd /root/.ssh; cp "$1" id_ed25519; cp "$2" known_hosts`,
		host.KeyFile, host.KnownHosts)
	sshtest.WriteFile(t, "/root/.ssh/config", fmt.Sprintf("Host web?\r\n  HostName %s\r\n  Port=%d\r\n", host.Address, host.Port))
	expect(t, "login", logIn(t, newPool(t), remote.Target{Name: "web1"}), nil)
	expect(t, "ssh used", used(), false)
}

func TestServerWithOnlyAForeignKeyExchange(t *testing.T) {
	host, used := sshtest.Start(t, sshtest.Options{Config: "KexAlgorithms sntrup761x25519-sha512@openssh.com"}), spyOnSSH(t)
	expect(t, "login", logIn(t, newPool(t), host.Target()), nil)
	expect(t, "ssh used", used(), true)
}

func TestAgentForwarding(t *testing.T) {
	host := startHost(t)
	socket := startSSHAgent(t, host)
	overSSH(t, func(t *testing.T, through func(remote.Target) remote.Target) {
		for flag, want := range map[string]string{"-A": "1", "-a": "0"} {
			target := through(host.Target())
			target.LeadingSSHArgs = flag + " -o IdentityAgent=" + socket
			expect(t, flag, sh(t, newPool(t), target, noBecome, "ssh-add -l 2>&1 | grep -c held-by-agent || true"), want)
		}
	})
}

func TestJumpHosts(t *testing.T) {
	outer, inner, host := startHost(t), startHost(t), startHost(t)
	config := readFile(t, host.ConfigFile)
	for name, jump := range map[string]*sshtest.Host{"outer": outer, "inner": inner} {
		config = fmt.Sprintf("Host %s\nHostName %s\nIdentityFile %s\nUserKnownHostsFile %s\nHost *\n",
			name, jump.Address, jump.KeyFile, jump.KnownHosts) + config
	}
	sshtest.WriteFile(t, host.ConfigFile, config)
	logins := func(h *sshtest.Host) int { return strings.Count(h.Log(), "Accepted publickey") }
	hops := fmt.Sprintf(" -J root@outer:%d,inner:%d", outer.Port, inner.Port)

	// More hosts than sshd's default MaxStartups lets in at once.
	pool, target := newPool(t), host.Target()
	target.SSHArgs += hops
	var hosts sync.WaitGroup
	for i := range 30 {
		target := target
		target.Name = fmt.Sprint("host", i)
		hosts.Go(func() { expect(t, "login", logIn(t, pool, target), nil) })
	}
	hosts.Wait()
	expect(t, "logins", [3]int{logins(outer), logins(inner), logins(host)}, [3]int{1, 1, 30})
	expect(t, "dropped", strings.Contains(host.Log(), "MaxStartups"), false)

	overSSH(t, func(t *testing.T, through func(remote.Target) remote.Target) {
		for _, route := range []string{hops, fmt.Sprintf(" -o 'ProxyCommand=ssh -F %s -p %d -W %%h:%%p outer'", host.ConfigFile, outer.Port)} {
			target, before := through(host.Target()), logins(outer)
			target.SSHArgs += route
			expect(t, route, sh(t, newPool(t), target, noBecome, "echo there"), "there")
			expect(t, "logins to the jump host", logins(outer), before+1)
		}
	})

	recordAnotherKey(t, outer)
	expectFailure(t, logIn(t, newPool(t), target), true, "testhost", "jump host", "has changed")
	sshtest.WriteFile(t, host.ConfigFile, "ProxyJump outer\n"+config)
	expectFailure(t, logIn(t, newPool(t), host.Target()), true, "lead to one another", "ProxyJump none")
}

func TestHostWithOnlyAShellAndBasicTools(t *testing.T) {
	host := sshtest.Start(t, sshtest.Options{NoPython: true, Setup: "mount --bind /dev/null /usr/bin/gzip"})
	expect(t, "usable tools", sh(t, newPool(t), host.Target(), noBecome,
		"for tool in python3 python gzip cat; do $tool --version >/dev/null 2>&1 && echo $tool; done"), "cat")
}

func TestBannersAndChattyProfiles(t *testing.T) {
	user := sshtest.AddUser(t, sshtest.User{Shell: "/bin/bash", Sudo: "ALL=(ALL) NOPASSWD: ALL"})
	sshtest.WriteFile(t, "/home/"+user+"/.bashrc", "seq 1000; echo warning >&2; printf 'no line break: '")
	host := sshtest.Start(t, sshtest.Options{Config: "Banner /etc/passwd"})
	overSSH(t, func(t *testing.T, through func(remote.Target) remote.Target) {
		pool, target := newPool(t), as(user, through(host.Target()))
		expect(t, "user", sh(t, pool, target, noBecome, "id -un"), user)
		expect(t, "user", sh(t, pool, target, remote.Become{Method: "sudo"}, "id -un"), "root")
	})
}

func TestUnusableFolders(t *testing.T) {
	for name, setup := range map[string]string{
		"noexec":    "mount -t tmpfs -o noexec tmpfs /var/tmp",
		"read-only": "mount -t tmpfs -o ro tmpfs /var/tmp",
		"not ours":  "mount -t tmpfs tmpfs /var/tmp; install -d -o nobody /var/tmp/slipway-0",
	} {
		t.Run(name, func(t *testing.T) {
			host := sshtest.Start(t, sshtest.Options{Setup: setup})
			expect(t, "agent's folder, and litter", sh(t, newPool(t), host.Target(), noBecome,
				"dirname $(readlink /proc/$PPID/exe); find /root /var/tmp -mindepth 1 ! -user nobody"), "/tmp/slipway-0")
		})
	}
}

func TestNoRoomForTheAgent(t *testing.T) {
	host := sshtest.Start(t, sshtest.Options{
		Setup: "for d in /root /var/tmp /tmp /run /dev/shm; do mount --rbind $d $d; mount -o remount,bind,noexec $d; done",
	})
	expectFailure(t, tryCall(t, host.Target(), noBecome), false, "testhost", "no folder can hold the agent", "noexec")
	target := host.Target()
	target.TempDir = "/opt"
	expect(t, "with a folder given", tryCall(t, target, noBecome), nil)

	full := sshtest.Start(t, sshtest.Options{Setup: "mount -t tmpfs -o size=100k tmpfs /var/tmp; rm -rf /tmp/slipway-0"}).Target()
	expectFailure(t, tryCall(t, full, noBecome), false, "cannot copy the agent", "No space left")
	_, litter, _, err := newPool(t).Run(t.Context(), full, noBecome, "ls -A /var/tmp/slipway-0")
	expect(t, "litter", fmt.Sprint(litter, err), "<nil>")
}

func TestAccountWithoutAShell(t *testing.T) {
	user := sshtest.AddUser(t, sshtest.User{Shell: "/usr/sbin/nologin"})
	expectFailure(t, tryCall(t, as(user, startHost(t).Target()), noBecome), false, "testhost", "not available", "login shell")
}
