package lab

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/remote/sshconfig"
)

// addAccount gives a host the user $1, with the lab's key and its right to sudo.
const addAccount = `exec 9>/run/slipway-accounts; flock 9
id -u -- "$1" >/dev/null 2>&1 && exit
useradd --badname --create-home --shell /bin/bash --groups ` + User + ` -- "$1"
home=$(getent passwd -- "$1" | cut -d: -f6)
mkdir -p -m 700 "$home/.ssh"
cp /etc/ssh/lab_keys "$home/.ssh/authorized_keys"
chown -R -- "$1": "$home/.ssh"`

// SSHOptions make ssh use the lab's key and host keys, and nothing of the user's configuration.
// Once the lab is gone, so is the address they bind to, and no packet can stray to another network.
func (l *Lab) SSHOptions() []string {
	literal := strings.NewReplacer("%", "%%").Replace
	return slices.Concat(
		[]string{"-F", "none", "-o", "IdentitiesOnly=yes", "-o", "StrictHostKeyChecking=yes", "-o", "GlobalKnownHostsFile=/dev/null"},
		[]string{"-o", "BindAddress=" + l.MachineAddress().String()},
		sshconfig.Option("IdentityFile", literal(l.KeyFile())), sshconfig.Option("UserKnownHostsFile", literal(l.KnownHostsFile())))
}

// Target logs in to h as user.
func (l *Lab) Target(h Host, user string) remote.Target {
	return remote.Target{Name: h.Name, Address: l.Address(h).String(), Port: 22, User: user, SSHArgs: shellwords.Join(l.SSHOptions())}
}

// CheckReachable fails if packets for the lab's addresses would go anywhere but to the lab, if this
// user may not log in, or if one of the hosts is stopped.
func (l *Lab) CheckReachable(hosts ...Host) error {
	if link, err := net.InterfaceByName(l.network().Link); err != nil || link.Flags&net.FlagUp == 0 {
		return diag.Errorf(diag.Pos{}, "the lab '%s' is not running", l.Name).WithHint("start it with 'slipway lab start --name %s'", l.Name)
	}
	for _, host := range hosts {
		if !l.Running(host) {
			return diag.Errorf(diag.Pos{}, "the lab's host '%s' is stopped", host.Name).
				WithHint("start it with 'slipway lab start --name %s'", l.Name)
		}
	}
	key, err := os.Open(l.KeyFile())
	if err != nil {
		return diag.Errorf(diag.Pos{}, "cannot read the key of the lab '%s': %w", l.Name, err).
			WithHint("only root, and the user who made the lab through sudo, may use it")
	}
	return key.Close()
}

// Redirector sends a run to a lab instead of to the real hosts. It is safe for concurrent use.
type Redirector struct {
	lab      *Lab
	resolver *sshconfig.Resolver
	done     sync.Map // remote.Target to remote.Target
}

// NewRedirector fails if the lab cannot be reached.
func (l *Lab) NewRedirector() (*Redirector, error) {
	if err := l.CheckReachable(); err != nil {
		return nil, err
	}
	return &Redirector{lab: l, resolver: sshconfig.NewResolver()}, nil
}

// Redirect returns the lab's stand-in for a real target, or an error if it has none. Of the way to
// the real host, only the user's name is kept; that account is made if the lab's host lacks it.
func (r *Redirector) Redirect(original remote.Target) (remote.Target, error) {
	if known, ok := r.done.Load(original); ok {
		return known.(remote.Target), nil
	}
	host, err := r.lab.standIn(original)
	if err != nil {
		return remote.Target{}, err
	}
	target := r.lab.Target(host, r.loginName(original))
	target.Name, target.Timeout, target.Retries = original.Name, original.Timeout, original.Retries
	target.TempDir, target.NoTerminal = original.TempDir, original.NoTerminal
	if err := r.lab.CheckReachable(host); err != nil {
		return remote.Target{}, &remote.UnreachableError{Host: original.Name, Cause: err}
	}
	if target.User != "root" && target.User != User {
		if err := r.ensureAccount(host, target.User); err != nil {
			return remote.Target{}, err
		}
	}
	r.done.Store(original, target)
	return target, nil
}

// standIn goes by the name or, for a host that is known only by an address, by the one host that stands for that.
func (l *Lab) standIn(original remote.Target) (Host, error) {
	if host, err := l.Host(original.Name); err == nil {
		return host, nil
	}
	address := cmp.Or(original.Address, original.Name)
	matches := slices.DeleteFunc(slices.Clone(l.Hosts), func(h Host) bool {
		return h.StandsFor != address && h.Name != address && l.Address(h).String() != address
	})
	if len(matches) == 1 {
		return matches[0], nil
	}
	return Host{}, diag.Errorf(diag.Pos{}, "the lab '%s' has no host for '%s', and a rehearsal never reaches a real one", l.Name, original.Name).
		WithHint("add it with: %s", shellwords.Join([]string{"slipway", "lab", "up", "--name", l.Name, original.Name}))
}

// loginName is the user that the real connection would log in as.
func (r *Redirector) loginName(original remote.Target) string {
	leading, _ := shellwords.Split(original.LeadingSSHArgs) // arguments that make no sense name no user
	trailing, _ := shellwords.Split(original.SSHArgs)
	if original.User != "" {
		leading = append(leading, "-l", original.User)
	}
	if settings, err := r.resolver.Resolve(cmp.Or(original.Address, original.Name), append(leading, trailing...)); err == nil {
		return cmp.Or(settings.User, User)
	}
	return cmp.Or(original.User, User)
}

func (r *Redirector) ensureAccount(host Host, user string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	pool := remote.NewPool(remote.Options{})
	defer pool.Close()
	exitCode, output, _, err := pool.Run(ctx, r.lab.Target(host, User), remote.Become{Method: "sudo"},
		shellwords.Join([]string{"sh", "-ec", addAccount, "sh", user}))
	// A playbook may have locked the lab's own user out, and kept its own. Logging in will tell.
	if err == nil && exitCode != 0 {
		return fmt.Errorf("cannot add the user '%s' to the lab's %s: %s", user, host.Name, strings.TrimSpace(output))
	}
	return nil
}
