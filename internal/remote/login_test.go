package remote_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	sshagent "golang.org/x/crypto/ssh/agent"

	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/remote/knownhosts"
	"github.com/slipway-project/slipway/internal/remote/sshtest"
)

// logIn runs a command that needs no agent.
func logIn(t *testing.T, pool *remote.Pool, target remote.Target) error {
	_, _, _, err := pool.Run(t.Context(), target, noBecome, "true")
	return err
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	expect(t, "error", err, nil)
	return string(content)
}

func recordAnotherKey(t *testing.T, host *sshtest.Host) {
	other := sshtest.NewKey(t, filepath.Join(t.TempDir(), "other"), "")
	sshtest.WriteFile(t, host.KnownHosts,
		"# a comment\n"+knownhosts.Name(host.Address, host.Port)+" "+string(ssh.MarshalAuthorizedKey(other.PublicKey())))
}

func TestChangedHostKey(t *testing.T) {
	host := startHost(t)
	recordAnotherKey(t, host)
	overSSH(t, func(t *testing.T, through func(remote.Target) remote.Target) {
		target := through(host.Target())
		target.SSHArgs += " -o StrictHostKeyChecking=accept-new"
		expectFailure(t, logIn(t, newPool(t), target), true, "testhost", "Host key verification failed", "known_hosts:2", "ssh-keygen -f")
	})

	var warning atomic.Value
	pool, target := newPoolWith(t, remote.Options{Warn: func(text string) { warning.Store(text) }}), host.Target()
	target.SkipHostKeyCheck = true
	expect(t, "unchecked", logIn(t, pool, target), nil)
	expect(t, "warned", strings.Contains(fmt.Sprint(warning.Load()), "has changed"), true)
	target.KeyFile, target.Password = "/nonexistent", sshtest.Password
	expectFailure(t, logIn(t, pool, target), true, "password was withheld")
}

func TestRevokedHostKey(t *testing.T) {
	host := startHost(t)
	line := readFile(t, host.KnownHosts)
	sshtest.WriteFile(t, host.KnownHosts, line+"@revoked "+line)
	expectFailure(t, logIn(t, newPool(t), host.Target()), true, "revoked", "known_hosts:2")
}

func TestUnknownHostKey(t *testing.T) {
	host := startHost(t)
	for _, c := range []struct {
		args, answer string
		accepted     bool
	}{
		{"", "no", false},
		{"", "yes", true},
		{"-o BatchMode=yes", "yes", false},
		{"-o StrictHostKeyChecking=yes", "yes", false},
		{"-o StrictHostKeyChecking=accept-new -o HashKnownHosts=yes", "no", true},
	} {
		sshtest.WriteFile(t, host.KnownHosts, "# no line break at the end")
		pool := newPoolWith(t, remote.Options{Ask: func(context.Context, string, bool) (string, error) { return c.answer, nil }})
		target := host.Target()
		target.SSHArgs += " " + c.args
		if !c.accepted {
			expectFailure(t, logIn(t, pool, target), true, "is not known", "accept-new")
			continue
		}
		expect(t, c.args, logIn(t, pool, target), nil)
		expect(t, "hashed", strings.Contains(readFile(t, host.KnownHosts), "|1|"), strings.Contains(c.args, "Hash"))
		overSSH(t, func(t *testing.T, through func(remote.Target) remote.Target) {
			strict := through(host.Target())
			strict.SSHArgs += " -o StrictHostKeyChecking=yes"
			expect(t, "with the recorded key", logIn(t, newPool(t), strict), nil)
		})
	}
}

func TestKeyProblemsAreNamed(t *testing.T) {
	host, dir := startHost(t), t.TempDir()
	sshtest.NewKey(t, filepath.Join(dir, "stranger"), "")
	sshtest.WriteFile(t, filepath.Join(dir, "open"), readFile(t, host.KeyFile))
	expect(t, "chmod", os.Chmod(filepath.Join(dir, "open"), 0o644), nil)
	sshtest.WriteFile(t, filepath.Join(dir, "text"), "hello")
	for name, phrase := range map[string]string{
		"stranger": "none of the 1 keys", "open": "others can read it", "text": "not a private key",
		"absent": "no such file", "stranger.pub": "is a public key",
	} {
		target := host.Target()
		target.KeyFile = filepath.Join(dir, name)
		expectFailure(t, logIn(t, newPool(t), target), true, "testhost", "Permission denied", phrase)
	}
}

func TestPassphraseIsAskedOnceAndOnlyWhenNeeded(t *testing.T) {
	host, dir := startHost(t), t.TempDir()
	unwanted, wanted := filepath.Join(dir, "unwanted"), filepath.Join(dir, "a wanted key")
	sshtest.NewKey(t, unwanted, "never")
	sshtest.WriteFile(t, host.AuthorizedKeys, string(ssh.MarshalAuthorizedKey(sshtest.NewKey(t, wanted, "phrase").PublicKey())))
	var asked atomic.Int32
	pool := newPoolWith(t, remote.Options{Ask: func(_ context.Context, question string, secret bool) (string, error) {
		asked.Add(1)
		expect(t, question, secret && strings.Contains(question, wanted), true)
		return "phrase", nil
	}})
	target := host.Target()
	target.KeyFile, target.LeadingSSHArgs = wanted, "-i "+unwanted
	for _, target.Name = range []string{"one", "two"} {
		expect(t, "login", logIn(t, pool, target), nil)
	}
	expect(t, "questions", asked.Load(), 1)
	expectFailure(t, logIn(t, newPool(t), target), true, "needs a passphrase", "ssh-agent")
}

// startSSHAgent serves the host's key on a socket.
func startSSHAgent(t *testing.T, host *sshtest.Host) string {
	key, err := ssh.ParseRawPrivateKey([]byte(readFile(t, host.KeyFile)))
	expect(t, "parse", err, nil)
	keyring := sshagent.NewKeyring()
	expect(t, "add", keyring.Add(sshagent.AddedKey{PrivateKey: key, Comment: "held-by-agent"}), nil)
	listener, err := net.Listen("unix", filepath.Join(host.Dir, "agent"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				_ = sshagent.ServeAgent(keyring, conn)
			}()
		}
	}()
	return listener.Addr().String()
}

func TestSSHAgent(t *testing.T) {
	host := startHost(t)
	t.Setenv("SSH_AUTH_SOCK", startSSHAgent(t, host))
	overSSH(t, func(t *testing.T, through func(remote.Target) remote.Target) {
		target := through(host.Target())
		target.KeyFile, target.LeadingSSHArgs = "/nonexistent", "-o IdentityAgent=SSH_AUTH_SOCK"
		expect(t, "login", logIn(t, newPool(t), target), nil)
		target.SSHArgs += " -o IdentitiesOnly=yes"
		expectFailure(t, logIn(t, newPool(t), target), true, "Permission denied")
		target.KeyFile = host.KeyFile + ".pub"
		expect(t, "login with the key that a public one picks", logIn(t, newPool(t), target), nil)
	})
}

// spyOnSSH puts first on PATH an ssh that notes its use, and reports whether it has been used since the last look.
func spyOnSSH(t *testing.T) (used func() bool) {
	program, err := exec.LookPath("ssh")
	if err != nil {
		t.Skip("ssh is not installed")
	}
	dir := t.TempDir()
	spy := fmt.Sprintf("#!/bin/sh\n: >'%s/used'\nexec '%s' \"$@\"\n", dir, program)
	expect(t, "write", os.WriteFile(filepath.Join(dir, "ssh"), []byte(spy), 0o755), nil)
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return func() bool { return os.Remove(filepath.Join(dir, "used")) == nil }
}

func TestSystemSSHIsUsedOnlyWhereNeeded(t *testing.T) {
	host, used := startHost(t), spyOnSSH(t)
	base := readFile(t, host.ConfigFile)
	for config, wantSystem := range map[string]bool{
		"SendEnv LANG LC_*\nHashKnownHosts yes\nGSSAPIAuthentication yes\nKexAlgorithms -diffie-hellman-*": false,
		"Match host elsewhere exec true\nUser other":                                                       false,
		"Match exec true\nConnectTimeout 30":                                                               true,
		"RekeyLimit 1G":                                                                                    true,
		"Ciphers aes128-ctr\nMACs umac-128-etm@openssh.com,hmac-sha2-256":                                  false,
	} {
		sshtest.WriteFile(t, host.ConfigFile, base+config)
		target := host.Target()
		target.SSHArgs += " -C -o ControlMaster=auto -o ControlPersist=60s -o ControlPath=" + host.Dir + "/%C"
		expect(t, config, logIn(t, newPool(t), target), nil)
		expect(t, "ssh used for "+config, used(), wantSystem)
	}
	target := host.Target()
	target.SSHArgs += " -o NoSuchOption=1"
	expectFailure(t, logIn(t, newPool(t), target), true, "Bad configuration option", "NoSuchOption")
}

func TestEnvironmentIsSent(t *testing.T) {
	host := startHost(t)
	t.Setenv("TEST_SENT", "a b")
	overSSH(t, func(t *testing.T, through func(remote.Target) remote.Target) {
		target := through(host.Target())
		target.SSHArgs += " -o SendEnv=TEST_S* -o SetEnv=TEST_SET=c"
		expect(t, "variables", sh(t, newPool(t), target, noBecome, `echo "$TEST_SENT,$TEST_SET,$(env | grep -c ^sw_)"`), "a b,c,0")
	})
}

// listen serves each connection with handle, and returns a target for it.
func listen(t *testing.T, handle func(net.Conn)) (remote.Target, net.Listener) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			handle(conn)
		}
	}()
	return remote.Target{Name: "testhost", Address: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, SSHArgs: "-F none"}, listener
}

func TestUnreachableHosts(t *testing.T) {
	t.Parallel()
	silent, _ := listen(t, func(conn net.Conn) { t.Cleanup(func() { conn.Close() }) })
	silent.Timeout = time.Second
	expectFailure(t, logIn(t, newPool(t), silent), true, "testhost", "timed out")

	closed, listener := listen(t, nil)
	listener.Close()
	expectFailure(t, logIn(t, newPool(t), closed), true, "testhost", "connection refused")

	for args, phrase := range map[string]string{
		"-o 'ProxyCommand=sh -c \"echo no way to %p >&2\"'": fmt.Sprint("no way to ", closed.Port),
		"-o ProxyCommand=ssh bastion":                       "needs quotes",
		"-o Port":                                           "has no value",
		"-F /nonexistent":                                   "/nonexistent",
	} {
		target := closed
		target.SSHArgs += " " + args
		expectFailure(t, logIn(t, newPool(t), target), true, "testhost", phrase)
	}
	closed.Address = "a;b"
	expectFailure(t, logIn(t, newPool(t), closed), true, "is not a host's name")
}

func TestHostThatLostPowerWhileIdleIsRedialled(t *testing.T) {
	t.Parallel()
	host := startHost(t)
	relay := sshtest.NewRelay(t, host)
	pool, target := newPool(t), relay.Route(host.Target())
	target.Timeout = 2 * time.Second
	sh(t, pool, target, noBecome, "true")
	relay.Silence()
	time.Sleep(5100 * time.Millisecond) // until an idle agent is no longer taken on trust
	expect(t, "output", sh(t, pool, target, noBecome, "echo back"), "back")
	expect(t, "connections", relay.Connections(), 2)
}
