package sshtest

import (
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/remote/knownhosts"
)

// Relay is a network in front of a host that a test can break. New connections always get through.
type Relay struct {
	host  *Host
	port  int
	delay time.Duration

	mu    sync.Mutex
	links []*link
	sent  int64
	// allowance is how many more bytes may reach the host, if limited is set.
	allowance int64
	limited   bool
	eased     *sync.Cond
}

type link struct {
	client, server net.Conn
	silent         atomic.Bool
}

// NewRelay listens on loopback until the test ends.
func NewRelay(t testing.TB, host *Host) *Relay {
	t.Helper()
	return NewSlowRelay(t, host, 0)
}

// NewSlowRelay is a relay with a round trip that takes so long, and no limit on its rate.
func NewSlowRelay(t testing.TB, host *Host, roundTrip time.Duration) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	r := &Relay{host: host, delay: roundTrip / 2, port: listener.Addr().(*net.TCPAddr).Port}
	r.eased = sync.NewCond(&r.mu)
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
	go l.carry(stalling{late(client, r.delay), r}, server)
	go l.carry(late(server, r.delay), client)
}

// late gives each piece of data a delay after it arrived.
func late(from io.Reader, delay time.Duration) io.Reader {
	if delay == 0 {
		return from
	}
	type piece struct {
		data []byte
		due  time.Time
	}
	pieces := make(chan piece, 4096)
	reader, writer := io.Pipe()
	go func() {
		defer close(pieces)
		for buf := make([]byte, 64<<10); ; {
			n, err := from.Read(buf)
			if err != nil {
				return
			}
			pieces <- piece{slices.Clone(buf[:n]), time.Now().Add(delay)}
		}
	}()
	go func() {
		defer writer.Close()
		for p := range pieces {
			time.Sleep(time.Until(p.due))
			_, _ = writer.Write(p.data) // it is never closed from the other end
		}
	}()
	return reader
}

func (l *link) carry(from io.Reader, to net.Conn) {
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

// Sent returns how many bytes have gone to the host.
func (r *Relay) Sent() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sent
}

// Cut closes the connections that exist.
func (r *Relay) Cut() {
	defer r.Flow()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.links {
		l.client.Close()
		l.server.Close()
	}
}

// Silence makes the connections that exist lose all data without a word, as a power cut does.
func (r *Relay) Silence() {
	defer r.Flow()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.links {
		l.silent.Store(true)
	}
}

// StallAfter holds back what is sent to the host after about so many more bytes, until Flow, Cut or Silence.
func (r *Relay) StallAfter(bytes int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.allowance, r.limited = bytes, true
}

// Flow ends a stall.
func (r *Relay) Flow() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.limited = false
	r.eased.Broadcast()
}

type stalling struct {
	from  io.Reader
	relay *Relay
}

func (s stalling) Read(p []byte) (int, error) {
	n, err := s.from.Read(p)
	r := s.relay
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.limited && r.allowance <= 0 {
		r.eased.Wait()
	}
	r.allowance -= int64(n)
	r.sent += int64(n)
	return n, err
}
