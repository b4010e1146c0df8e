package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/remote/knownhosts"
	"github.com/slipway-project/slipway/internal/remote/lazy"
	"github.com/slipway-project/slipway/internal/remote/sshconfig"
)

const (
	defaultTimeout = 10 * time.Second
	// loginPatience bounds the part of logging in that may wait for a person, as sshd's LoginGraceTime does.
	loginPatience = 2 * time.Minute
	// handshakesPerServer stays under the 10 at which sshd's default MaxStartups begins to drop connections.
	handshakesPerServer = 8
	// handshakesInAll keeps a large inventory from starving its own handshakes of CPU until they time out.
	handshakesInAll = 128
	// busyRetries is how often a server that hangs up before it has said anything is tried again.
	busyRetries = 5
)

// Destination is a host to reach over SSH. Zero values come from the SSH configuration.
type Destination struct {
	Host                    string
	Port                    int
	User, Password, KeyFile string
	// LeadingArgs are options of ssh that win over the other fields. Args lose to them.
	LeadingArgs, Args string
	// Program is an ssh to use instead of the built-in client.
	Program          string
	SkipHostKeyCheck bool
	Timeout          time.Duration
	Retries          int
}

// AskFunc puts a question to the user. A secret answer is not shown as it is typed.
type AskFunc func(ctx context.Context, question string, secret bool) (string, error)

// Dialer makes SSH connections. It reads keys and configuration once, shares jump hosts, and paces
// handshakes. It is safe for concurrent use.
type Dialer struct {
	warn       func(string)
	ask        AskFunc
	asking     gate // one question at a time
	resolver   func() *sshconfig.Resolver
	knownHosts knownhosts.Store
	keys       keyring
	jumps      lazy.Map[string, *nativeConn]
	handshakes gate
	gates      sync.Map // of gate, by server or proxy

	open  context.Context // ends with Close
	close context.CancelFunc
}

// NewDialer returns a Dialer. Without warn it is silent, and without ask it asks on the terminal.
func NewDialer(warn func(string), ask AskFunc) *Dialer {
	d := &Dialer{
		warn: warn, ask: ask, asking: make(gate, 1), handshakes: make(gate, handshakesInAll),
		resolver: sync.OnceValue(sshconfig.NewResolver),
	}
	if warn == nil {
		d.warn = func(string) {}
	}
	if ask == nil {
		d.ask = AskOnTerminal
	}
	d.open, d.close = context.WithCancel(context.Background())
	return d
}

// Close closes the connections to jump hosts and ssh-agents. Those that Dial returned are the caller's.
func (d *Dialer) Close() {
	d.close()
	for _, jump := range d.jumps.Drain() {
		jump.Close()
	}
	d.keys.close()
}

// The kinds of failure that decide what to try next.
type (
	// needsSystemError is a failure of the built-in client that ssh might not have.
	needsSystemError struct{ error }
	// busyError is a server hanging up at once, as it does past MaxStartups.
	busyError struct{ error }
	// networkError is a failure that may pass, unlike a refused key or password.
	networkError struct{ error }
)

func (e needsSystemError) Unwrap() error { return e.error }
func (e busyError) Unwrap() error        { return e.error }
func (e networkError) Unwrap() error     { return e.error }

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// Dial connects and logs in. ctx bounds only that, not the connection's life.
func (d *Dialer) Dial(ctx context.Context, to Destination) (Conn, error) {
	args, err := to.arguments()
	if err != nil {
		return nil, err
	}
	settings, err := d.resolver().Resolve(to.Host, args)
	if err != nil {
		return nil, err
	}
	retries := max(to.Retries, settings.ConnectionAttempts-1)
	reason := settings.NeedsSystem
	if to.Program == "" && reason == "" {
		login := login{settings: settings, password: to.Password}
		conn, err := persist(ctx, retries, func() (*nativeConn, error) { return d.dialNative(ctx, login) })
		if err == nil {
			return conn, nil
		}
		if !is[needsSystemError](err) {
			return nil, err
		}
		reason = err.Error()
	}
	conn, err := persist(ctx, to.Retries, func() (*systemConn, error) { return d.dialSystem(ctx, to, args, settings) })
	switch {
	case err == nil:
		return conn, nil
	case to.Program == "":
		return nil, fmt.Errorf("%w (the system's ssh was used because of: %s)", err, reason)
	}
	return nil, err
}

// arguments spells the destination as options of ssh, so that both clients read it alike.
func (to Destination) arguments() ([]string, error) {
	leading, err := shellwords.Split(to.LeadingArgs)
	trailing, trailingErr := shellwords.Split(to.Args)
	if err = cmp.Or(err, trailingErr); err != nil {
		return nil, fmt.Errorf("cannot read the SSH arguments: %w", err)
	}
	if to.Port < 0 || to.Port > 65535 {
		return nil, fmt.Errorf("%d is not a port", to.Port)
	}
	var own []string
	add := func(applies bool, keyword, value string) {
		if applies {
			own = append(own, sshconfig.Option(keyword, value)...)
		}
	}
	add(to.SkipHostKeyCheck, "StrictHostKeyChecking", "no")
	add(to.Port != 0, "Port", strconv.Itoa(to.Port))
	add(to.KeyFile != "", "IdentityFile", to.KeyFile)
	add(to.User != "", "User", to.User)
	add(to.Timeout > 0, "ConnectTimeout", strconv.Itoa(int((to.Timeout+time.Second-1)/time.Second)))
	add(to.Password == "", "PasswordAuthentication", "no")
	add(to.Password == "", "KbdInteractiveAuthentication", "no")
	return slices.Concat(leading, own, trailing), nil
}

// persist repeats dial after the failures that may pass.
func persist[C any](ctx context.Context, retries int, dial func() (C, error)) (C, error) {
	for failures, busy := 0, 0; ; {
		conn, err := dial()
		var pause time.Duration
		switch {
		case is[busyError](err) && busy < busyRetries:
			pause = 50 * time.Millisecond << busy
			pause += rand.N(pause)
			busy++
		case (is[busyError](err) || is[networkError](err)) && failures < retries:
			pause = min(time.Second<<min(failures, 5), 30*time.Second)
			failures++
		default:
			return conn, err
		}
		if sleep(ctx, pause) != nil {
			return conn, err
		}
	}
}

// gate lets only so many through at once.
type gate chan struct{}

func (g gate) enter(ctx context.Context) error {
	select {
	case g <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g gate) leave() { <-g }

// gateFor returns the gate of the first server that a new connection will meet.
func (d *Dialer) gateFor(s *sshconfig.Settings, sharesJump bool) gate {
	key := s.ProxyGroup
	if key == "" || sharesJump {
		key += " " + address(s)
	}
	g, _ := d.gates.LoadOrStore(key, make(gate, handshakesPerServer))
	return g.(gate)
}

func address(s *sshconfig.Settings) string { return net.JoinHostPort(s.HostName, strconv.Itoa(s.Port)) }

func connectTimeout(s *sshconfig.Settings) time.Duration {
	return cmp.Or(s.ConnectTimeout, defaultTimeout)
}

// keepAlive returns how often to ask for a sign of life, and how many may be missed. The default is
// patient enough for a task that restarts the host's network.
func keepAlive(s *sshconfig.Settings) (interval time.Duration, count int) {
	interval, count = s.AliveInterval, 3
	if interval < 0 {
		interval, count = 15*time.Second, 8
	}
	if s.AliveCount >= 0 {
		count = s.AliveCount
	}
	return interval, count
}
