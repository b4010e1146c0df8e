package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/slipway-project/slipway/internal/remote/sshconfig"
)

// login is what the built-in client needs to reach one server.
type login struct {
	settings *sshconfig.Settings
	password string
	// jumpDepth is above zero for a jump host, which may ask the user for a password or a code.
	jumpDepth int
}

func (d *Dialer) dialNative(ctx context.Context, l login) (*nativeConn, error) {
	s := l.settings
	hostKey, err := d.newHostKeyCheck(ctx, s)
	if err != nil {
		return nil, err
	}
	config, err := clientConfig(s, hostKey)
	if err != nil {
		return nil, err
	}
	config.AuthCallback = (&authentication{ctx: ctx, dialer: d, login: l, hostKey: hostKey}).next

	var jump *nativeConn
	if s.ProxyJump != "" {
		if jump, err = d.jumpHost(ctx, l); err != nil {
			return nil, err
		}
	}
	server := d.gateFor(s, jump != nil)
	if err := server.enter(ctx); err != nil {
		return nil, err
	}
	client, err := d.logIn(ctx, s, jump, config)
	if err != nil {
		server.leave()
		return nil, err
	}
	go leaveOnceServed(server, client, connectTimeout(s))
	if hostKey.distrusted {
		s = new(*s)
		s.ForwardSocket = ""
	}
	return newNativeConn(client, s), nil
}

func (d *Dialer) logIn(ctx context.Context, s *sshconfig.Settings, jump *nativeConn, config *ssh.ClientConfig) (*ssh.Client, error) {
	stream, err := openStream(ctx, s, jump)
	if err != nil {
		return nil, err
	}
	if err := d.handshakes.enter(ctx); err != nil {
		stream.Close()
		return nil, err
	}
	defer d.handshakes.leave()
	return handshake(ctx, stream, s, config)
}

// leaveOnceServed holds a login's place until the server has answered a request. sshd accepts a login
// before it stops counting it against MaxStartups, and on a busy machine the two are far apart.
func leaveOnceServed(server gate, client *ssh.Client, patience time.Duration) {
	leave := sync.OnceFunc(server.leave)
	defer time.AfterFunc(patience, leave).Stop()
	_, _, _ = client.SendRequest(keepAliveRequest, true, nil) // a broken connection is not counted either
	leave()
}

func clientConfig(s *sshconfig.Settings, hostKey *hostKeyCheck) (*ssh.ClientConfig, error) {
	safe, weak := ssh.SupportedAlgorithms(), ssh.InsecureAlgorithms()
	config := &ssh.ClientConfig{
		User:              s.User,
		HostKeyCallback:   hostKey.verify,
		HostKeyAlgorithms: hostKey.algorithms(),
		Config: ssh.Config{
			// ML-KEM and Curve25519 lead. Both cost far less than the sntrup761 that OpenSSH 9 prefers.
			KeyExchanges: s.KeyExchanges.Apply(safe.KeyExchanges, slices.Concat(safe.KeyExchanges, weak.KeyExchanges)),
			Ciphers:      s.Ciphers.Apply(safe.Ciphers, slices.Concat(safe.Ciphers, weak.Ciphers)),
			MACs:         s.MACs.Apply(safe.MACs, slices.Concat(safe.MACs, weak.MACs)),
		},
	}
	// To the library, an empty list means its own defaults.
	if min(len(config.KeyExchanges), len(config.Ciphers), len(config.MACs), len(config.HostKeyAlgorithms)) == 0 {
		return nil, needsSystemError{errors.New("the configured algorithms")}
	}
	return config, nil
}

// handshake closes the stream if it fails.
func handshake(ctx context.Context, stream net.Conn, s *sshconfig.Settings, config *ssh.ClientConfig) (*ssh.Client, error) {
	var late, identified atomic.Bool
	deadline := time.AfterFunc(connectTimeout(s), func() {
		late.Store(true)
		stream.Close()
	})
	defer deadline.Stop()
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	verify := config.HostKeyCallback
	config.HostKeyCallback = func(name string, from net.Addr, key ssh.PublicKey) error {
		if !identified.Swap(true) {
			deadline.Reset(loginPatience)
		}
		return verify(name, from, key)
	}

	watched := &watchedStream{Conn: stream}
	conn, channels, requests, err := ssh.NewClientConn(watched, address(s), config)
	if err == nil {
		return ssh.NewClient(conn, channels, requests), nil
	}
	stream.Close()
	if inner := errors.Unwrap(err); inner != nil && strings.HasPrefix(err.Error(), "ssh: handshake failed") {
		err = inner
	}
	switch proxy, isProxied := stream.(*proxyStream); {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case late.Load():
		return nil, networkError{fmt.Errorf("%s timed out during the SSH handshake", address(s))}
	case is[*ssh.AlgorithmNegotiationError](err):
		return nil, needsSystemError{err}
	case identified.Load() && (errors.Is(err, io.EOF) || is[*net.OpError](err)):
		return nil, networkError{fmt.Errorf("the connection to %s was lost while logging in: %w", address(s), err)}
	case is[keysFailedError](err) && watched.brokeFirst.Load():
		return nil, networkError{fmt.Errorf("the connection to %s was lost while logging in", address(s))}
	case identified.Load():
		return nil, err
	case isProxied:
		return nil, proxy.failure(err)
	}
	return nil, busyError{fmt.Errorf("%s broke off the SSH handshake: %w", address(s), err)}
}
