package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/remote/sshconfig"
)

// maxJumps stops a ProxyJump that also applies to the jump host itself.
const maxJumps = 10

// openStream returns the bytes to and from a server: through jump, a ProxyCommand, or plain TCP.
func openStream(ctx context.Context, s *sshconfig.Settings, jump *nativeConn) (net.Conn, error) {
	if s.ProxyCommand != "" {
		return startProxy(s.ProxyCommand)
	}
	limited, cancel := context.WithTimeout(ctx, connectTimeout(s))
	defer cancel()
	var stream net.Conn
	var err error
	route := ""
	if jump != nil {
		route = " from the jump host"
		if stream, err = jump.client.DialContext(limited, "tcp", address(s)); limited.Err() != nil && ctx.Err() == nil {
			jump.Check(connectTimeout(s)) // so that a dead one is replaced
		}
	} else {
		stream, err = dialTCP(limited, s)
	}
	if err == nil {
		return stream, nil
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		err = failed.Err
	}
	if failed, ok := errors.AsType[*os.SyscallError](err); ok {
		err = failed.Err
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("timed out after %s", connectTimeout(s))
	}
	problem := diag.Errorf(diag.Pos{}, "cannot connect to %s%s: %w", address(s), route, err)
	if errors.Is(err, syscall.EMFILE) {
		problem.Hint = descriptorsHint
	}
	return nil, networkError{problem}
}

func dialTCP(ctx context.Context, s *sshconfig.Settings) (net.Conn, error) {
	dialer := net.Dialer{Control: spareDescriptors}
	if !s.TCPKeepAlive {
		dialer.KeepAlive = -1
	}
	if s.BindAddress != "" {
		from, err := net.ResolveTCPAddr(s.Network, net.JoinHostPort(s.BindAddress, "0"))
		if err != nil {
			return nil, err
		}
		dialer.LocalAddr = from
	}
	return dialer.DialContext(ctx, s.Network, address(s))
}

// jumpHost returns the connection to the last hop before l's server. All hosts behind it share it.
func (d *Dialer) jumpHost(ctx context.Context, l login) (*nativeConn, error) {
	s := l.settings
	if l.jumpDepth >= maxJumps {
		return nil, diag.Errorf(diag.Pos{}, "more than %d jump hosts lead to one another", maxJumps).
			WithHint("set 'ProxyJump none' for the jump host itself")
	}
	// The depth in the key keeps a loop from waiting on itself.
	key := fmt.Sprint(l.jumpDepth, " ", s.ConfigFile, " ", s.ProxyJump)
	return d.jumps.Get(ctx, key, func() (*nativeConn, error) {
		host, args := lastHop(s.ProxyJump)
		if s.ConfigFile != "" { // no other option of the destination's holds for its jump host
			args = append(args, "-F", s.ConfigFile)
		}
		settings, err := d.resolver().Resolve(host, args)
		if err == nil && settings.NeedsSystem != "" {
			err = needsSystemError{errors.New(settings.NeedsSystem)}
		}
		var jump *nativeConn
		if err == nil {
			settings.ConnectTimeout = cmp.Or(settings.ConnectTimeout, s.ConnectTimeout)
			jump, err = d.dialNative(d.open, login{settings: settings, jumpDepth: l.jumpDepth + 1})
		}
		if err != nil && l.jumpDepth == 0 {
			err = fmt.Errorf("jump host %s: %w", s.ProxyJump, err)
		}
		return jump, err
	})
}

// lastHop turns "a,[user@]host[:port]" into a host and the options of ssh that reach it.
func lastHop(hops string) (host string, args []string) {
	host = hops
	if comma := strings.LastIndexByte(hops, ','); comma >= 0 {
		host, args = hops[comma+1:], []string{"-J", hops[:comma]}
	}
	host = strings.TrimPrefix(host, "ssh://")
	if at := strings.LastIndexByte(host, '@'); at >= 0 {
		host, args = host[at+1:], append(args, "-l", host[:at])
	}
	if name, port, err := net.SplitHostPort(host); err == nil {
		return name, append(args, "-p", port)
	}
	return strings.Trim(host, "[]"), args
}

// proxyStream is a ProxyCommand's stdin and stdout.
type proxyStream struct {
	process    *Process
	complaints *complaints
}

func startProxy(command string) (net.Conn, error) {
	if err := checkRoomForProcess(); err != nil {
		return nil, err
	}
	process, err := spawn(exec.Command(cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", "exec "+command), pipeInput, nil)
	if err != nil {
		return nil, fmt.Errorf("cannot start the ProxyCommand: %w", err)
	}
	return &proxyStream{process: process, complaints: collectComplaints(process.Stderr)}, nil
}

func (p *proxyStream) Read(b []byte) (int, error)  { return p.process.Stdout.Read(b) }
func (p *proxyStream) Write(b []byte) (int, error) { return p.process.Stdin.Write(b) }

func (p *proxyStream) Close() error {
	err := p.process.Stdin.Close()
	closesWithin(p.complaints.done, 50*time.Millisecond)
	p.process.Close()
	return err
}

func (*proxyStream) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (*proxyStream) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (*proxyStream) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (*proxyStream) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (*proxyStream) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }

// failure explains a handshake that ended with cause before the server had said who it is.
func (p *proxyStream) failure(cause error) error {
	return classifyComplaint("the ProxyCommand failed: " + cmp.Or(p.complaints.final(), cause.Error()))
}

// classifyComplaint sorts a failure of the ssh program by its words.
func classifyComplaint(text string) error {
	err := errors.New(text)
	switch {
	case strings.Contains(text, "Permission denied") || strings.Contains(text, "Host key verification failed"):
		return err
	case strings.Contains(text, "kex_exchange_identification"):
		return busyError{err}
	}
	return networkError{err}
}
