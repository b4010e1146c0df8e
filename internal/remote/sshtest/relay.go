package sshtest

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/remote/knownhosts"
)

// Relay is a network in front of a host that a test can break. New connections always get through.
type Relay struct {
	host *Host
	port int

	mu    sync.Mutex
	links []*link
}

type link struct {
	client, server net.Conn
	silent         atomic.Bool
}

// NewRelay listens on loopback until the test ends.
func NewRelay(t testing.TB, host *Host) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	r := &Relay{host: host, port: listener.Addr().(*net.TCPAddr).Port}
	t.Cleanup(func() {
		listener.Close()
		r.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.connect(client)
		}
	}()
	return r
}

func (r *Relay) connect(client net.Conn) {
	server, err := net.Dial("tcp", r.host.Endpoint())
	if err != nil {
		client.Close()
		return
	}
	l := &link{client: client, server: server}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.links = append(r.links, l)
	go l.carry(client, server)
	go l.carry(server, client)
}

func (l *link) carry(from, to net.Conn) {
	_, _ = io.Copy(lossyWriter{to, &l.silent}, from)
	to.Close()
}

type lossyWriter struct {
	to   io.Writer
	lose *atomic.Bool
}

func (w lossyWriter) Write(p []byte) (int, error) {
	if w.lose.Load() {
		return len(p), nil
	}
	return w.to.Write(p)
}

// Route returns target, changed to go through the relay.
func (r *Relay) Route(target remote.Target) remote.Target {
	target.Address, target.Port = "127.0.0.1", r.port
	target.SSHArgs += " -o 'HostKeyAlias=" + knownhosts.Name(r.host.Address, r.host.Port) + "'"
	return target
}

// Connections returns how many have been made so far.
func (r *Relay) Connections() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.links)
}

// Cut closes the connections that exist.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.links {
		l.client.Close()
		l.server.Close()
	}
}

// Silence makes the connections that exist lose all data without a word, as a power cut does.
func (r *Relay) Silence() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.links {
		l.silent.Store(true)
	}
}
