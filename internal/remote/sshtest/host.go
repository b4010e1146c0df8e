// Package sshtest gives tests SSH servers on loopback.
//
// StartInProcess needs only Go. Start runs a real sshd, with real users and sudo; it needs root, and a
// TestMain that calls Isolate, which keeps all of that off this machine.
package sshtest

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/remote/knownhosts"
)

// Host is a running server. It stops when its test ends.
type Host struct {
	Address string
	Port    int
	// Dir is a scratch folder that holds the files below.
	Dir string
	// KeyFile is a key that every user may log in with. AuthorizedKeys lists it.
	KeyFile, AuthorizedKeys string
	// KnownHosts holds the host's key. ConfigFile, for ssh -F, names it and nothing of the tester's own.
	KnownHosts, ConfigFile string

	hostKeyFile string
	hostKey     ssh.Signer
	userKey     ssh.Signer
}

func newHost(t testing.TB, listening net.Addr) *Host {
	t.Helper()
	tcp := listening.(*net.TCPAddr)
	h := &Host{Address: tcp.IP.String(), Port: tcp.Port, Dir: PublicDir(t)}
	in := func(name string) string { return filepath.Join(h.Dir, name) }
	h.KeyFile, h.AuthorizedKeys, h.KnownHosts, h.ConfigFile = in("key"), in("authorized_keys"), in("known_hosts"), in("ssh_config")
	h.hostKeyFile = in("host_key")
	h.hostKey, h.userKey = NewKey(t, h.hostKeyFile, ""), NewKey(t, h.KeyFile, "")
	WriteFile(t, h.AuthorizedKeys, string(ssh.MarshalAuthorizedKey(h.userKey.PublicKey())))
	WriteFile(t, h.KnownHosts, knownhosts.Name(h.Address, h.Port)+" "+string(ssh.MarshalAuthorizedKey(h.hostKey.PublicKey())))
	WriteFile(t, h.ConfigFile, fmt.Sprintf("UserKnownHostsFile %q\nGlobalKnownHostsFile none\nIdentityAgent none\n", h.KnownHosts))
	return h
}

// Endpoint is the host's address and port.
func (h *Host) Endpoint() string { return net.JoinHostPort(h.Address, strconv.Itoa(h.Port)) }

// SSHArgs are the options with which a client trusts the host.
func (h *Host) SSHArgs() string { return shellwords.Join([]string{"-F", h.ConfigFile}) }

// Target logs in with the key, as the current user unless its User is changed.
func (h *Host) Target() remote.Target {
	return remote.Target{Name: "testhost", Address: h.Address, Port: h.Port, KeyFile: h.KeyFile, SSHArgs: h.SSHArgs()}
}

// NewKey writes a private key to path, and its public half beside it. An empty passphrase means none.
func NewKey(t testing.TB, path, passphrase string) ssh.Signer {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	if passphrase != "" {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte(passphrase))
	}
	check(t, err)
	check(t, os.WriteFile(path, pem.EncodeToMemory(block), 0o600))
	signer, err := ssh.NewSignerFromKey(private)
	check(t, err)
	WriteFile(t, path+".pub", string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
	return signer
}

// PublicDir is like t.TempDir, but other users may enter it, and its path is short enough for a socket.
func PublicDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "sshtest-")
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	check(t, os.Chmod(dir, 0o755))
	return dir
}

// WriteFile writes a file that everyone may read, or fails the test.
func WriteFile(t testing.TB, path, content string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(content), 0o644))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
