package transport

import (
	"crypto/ed25519"
	"errors"
	"net"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/slipway-project/slipway/internal/remote/sshconfig"
)

func TestACutDuringLoginIsNoRefusal(t *testing.T) {
	key, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	for _, cuts := range []bool{true, false} {
		go refuseOneLogin(listener, key, cuts)
		stream, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		settings := &sshconfig.Settings{AuthMethods: []string{"publickey"}}
		attempt := &authentication{login: login{settings: settings}, hostKey: &hostKeyCheck{}, keys: []ssh.Signer{key}, keysListed: true}
		config := &ssh.ClientConfig{HostKeyCallback: ssh.FixedHostKey(key.PublicKey()), AuthCallback: attempt.next}
		_, err = handshake(t.Context(), stream, settings, config)
		if is[networkError](err) != cuts || is[keysFailedError](err) == cuts {
			t.Errorf("with a cut %v: %v", cuts, err)
		}
	}
}

func refuseOneLogin(listener net.Listener, hostKey ssh.Signer, cuts bool) {
	stream, err := listener.Accept()
	if err != nil {
		return
	}
	defer stream.Close()
	config := &ssh.ServerConfig{PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) {
		if cuts {
			stream.Close()
		}
		return nil, errors.New("unknown key")
	}}
	config.AddHostKey(hostKey)
	_, _, _, _ = ssh.NewServerConn(stream, config) // it is meant to fail
}
