package sshtest

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Options shape a real host. All hosts share one file system and one set of users.
type Options struct {
	// Config holds lines for sshd_config, which win over the defaults.
	Config string
	// Setup is a shell script that runs before sshd. What it mounts, only this host sees.
	Setup string
	// NoPython hides every Python from the host.
	NoPython bool
}

const hidePython = `for p in /usr/bin/python* /usr/local/bin/python* /usr/libexec/platform-python*; do
	if [ -f "$p" ]; then mount --bind /dev/null "$p"; fi
done`

func requireIsolation(t testing.TB) {
	t.Helper()
	if !isolated() {
		t.Fatal("this would change the machine: call sshtest.Isolate from TestMain")
	}
}

// Start runs OpenSSH's sshd, with PAM and password logins.
func Start(t testing.TB, options Options) *Host {
	t.Helper()
	requireIsolation(t)
	// An address of its own keeps the port free between this listener and sshd's.
	var random [2]byte
	rand.Read(random[:])
	probe, err := net.Listen("tcp", fmt.Sprintf("127.2.%d.%d:0", random[0], 1+random[1]%254))
	check(t, err)
	h := newHost(t, probe.Addr())
	probe.Close()

	config, log := filepath.Join(h.Dir, "sshd_config"), filepath.Join(h.Dir, "sshd.log")
	WriteFile(t, config, strings.Join([]string{
		"ListenAddress " + h.Endpoint(), "HostKey " + h.hostKeyFile, options.Config,
		"AuthorizedKeysFile " + h.AuthorizedKeys, "PidFile none", "StrictModes no", "UsePAM yes",
		"PermitRootLogin yes", "KbdInteractiveAuthentication no", "AcceptEnv LANG LC_* TEST_*", "",
	}, "\n"))
	script := options.Setup
	if options.NoPython {
		script += "\n" + hidePython
	}
	// An empty home keeps the tester's own start-up files and agents out of the host.
	script = "mount -t tmpfs -o mode=700 tmpfs /root\n" + script + "\nexec /usr/sbin/sshd -D -e -f " + config
	logFile, err := os.Create(log)
	check(t, err)
	defer logFile.Close()
	sshd := exec.Command("unshare", "--mount", "/bin/sh", "-ec", script)
	sshd.Stdout, sshd.Stderr = logFile, logFile
	check(t, sshd.Start())
	t.Cleanup(func() {
		_ = sshd.Process.Kill()
		_ = sshd.Wait()
		if t.Failed() {
			t.Logf("sshd on %s said:\n%s", h.Endpoint(), h.Log())
		}
	})
	for giveUp := time.Now().Add(20 * time.Second); !strings.Contains(h.Log(), "Server listening"); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatal("sshd did not start")
		}
	}
	return h
}

// Log returns what a real host's sshd has logged.
func (h *Host) Log() string {
	log, _ := os.ReadFile(filepath.Join(h.Dir, "sshd.log"))
	return string(log)
}

// User is an account on every real host.
type User struct {
	// Name defaults to a new one. Without a Password, only keys work. Shell defaults to /bin/sh.
	Name, Password, Shell string
	// Sudo is what follows the name in a sudoers rule, such as "ALL=(ALL) NOPASSWD: ALL".
	Sudo string
	// SudoDefaults are the user's own sudo settings, such as "requiretty".
	SudoDefaults string
}

// AddUser makes an account with a home in /home, and returns its name.
func AddUser(t testing.TB, u User) string {
	t.Helper()
	name := cmp.Or(u.Name, "u"+strings.ToLower(rand.Text()[:8]))
	Shell(t, `exec flock /run/accounts sh -ec '
		useradd --create-home --no-log-init --password "*" --shell "$2" "$1"
		[ -z "$3" ] || echo "$1:$3" | chpasswd --crypt-method SHA256' sh "$@"`, name, cmp.Or(u.Shell, "/bin/sh"), u.Password)
	var rules string
	if u.SudoDefaults != "" {
		rules += fmt.Sprintf("Defaults:%s %s\n", name, u.SudoDefaults)
	}
	if u.Sudo != "" {
		rules += name + " " + u.Sudo + "\n"
	}
	check(t, os.WriteFile(filepath.Join("/etc/sudoers.d", name), []byte(rules), 0o440))
	return name
}

// Shell runs a script as root in the isolated system, and returns its output.
func Shell(t testing.TB, script string, args ...string) string {
	t.Helper()
	requireIsolation(t)
	output, err := exec.Command("/bin/sh", append([]string{"-ec", script, "sh"}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}
