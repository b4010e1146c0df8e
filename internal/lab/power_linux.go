package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/lab/boot"
	"github.com/slipway-project/slipway/internal/lab/cgroup"
	"github.com/slipway-project/slipway/internal/lab/network"
)

// bootPatience is how long a host gets to start sshd. systemd gives a stuck unit 90 seconds.
const bootPatience = 2 * time.Minute

// Running reports whether h has power.
func (l *Lab) Running(h Host) bool { return boot.Running(l.hostDir(h)) }

// Start boots the hosts of a lab that are off, and waits until they answer SSH. Naming none means all.
func (s Store) Start(ctx context.Context, name string, hosts ...string) error {
	return s.change(ctx, name, hosts, func(l *Lab, chosen []Host) error { return s.start(ctx, l, chosen) })
}

// Stop cuts the hosts' power. Their disks stay. Naming none means all.
func (s Store) Stop(ctx context.Context, name string, hosts ...string) error {
	return s.change(ctx, name, hosts, func(l *Lab, chosen []Host) error { return eachHost(chosen, len(chosen), l.powerOff) })
}

// Reset boots the hosts again from clean disks. Naming none means all.
func (s Store) Reset(ctx context.Context, name string, hosts ...string) error {
	return s.change(ctx, name, hosts, func(l *Lab, chosen []Host) error {
		if err := eachHost(chosen, len(chosen), l.wipe); err != nil {
			return err
		}
		return s.start(ctx, l, chosen)
	})
}

// Down removes a lab, or what a crash has left of one. It is no error if there is nothing to remove.
func (s Store) Down(ctx context.Context, name string) error {
	if err := cmp.Or(checkName(name), checkRoot()); err != nil {
		return err
	}
	if _, err := os.Stat(s.path("labs", name)); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	unlock, err := s.lock(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	l, err := s.Open(name)
	if errors.Is(err, ErrNoSuchLab) { // the record comes first and goes last, so there are only files
		return os.RemoveAll(s.path("labs", name))
	} else if err != nil {
		return err
	}
	return withHint(l.remove())
}

func (l *Lab) remove() error {
	if err := eachHost(l.Hosts, len(l.Hosts), l.wipe); err != nil {
		return err
	}
	if err := errors.Join(l.Group.Remove(), l.network().Down(), os.RemoveAll(filepath.Join(l.dir, "hosts"))); err != nil {
		return err
	}
	return os.RemoveAll(l.dir)
}

// change works on some of a lab's hosts, under its lock.
func (s Store) change(ctx context.Context, name string, hosts []string, work func(*Lab, []Host) error) error {
	if _, err := s.Open(name); cmp.Or(err, checkRoot()) != nil {
		return cmp.Or(err, checkRoot())
	}
	unlock, err := s.lock(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	l, err := s.Open(name) // it may have changed while we waited
	if err != nil {
		return err
	}
	chosen, err := l.choose(hosts)
	if err != nil {
		return err
	}
	return withHint(work(l, chosen))
}

func (l *Lab) choose(names []string) ([]Host, error) {
	if len(names) == 0 {
		return l.Hosts, nil
	}
	var chosen []Host
	seen := map[string]bool{}
	for _, name := range names {
		host, err := l.Host(name)
		if err != nil {
			return nil, err
		}
		if !seen[name] {
			chosen, seen[name] = append(chosen, host), true
		}
	}
	return chosen, nil
}

// eachHost works on so many hosts at once, and returns the first host's error.
func eachHost(hosts []Host, atOnce int, work func(Host) error) error {
	errs, turns := make([]error, len(hosts)), make(chan struct{}, atOnce)
	var workers sync.WaitGroup
	for i, host := range hosts {
		turns <- struct{}{}
		workers.Go(func() {
			if err := work(host); err != nil {
				errs[i] = fmt.Errorf("%s: %w", host.Name, err)
			}
			<-turns
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}

func (l *Lab) hostGroup(h Host) cgroup.Group { return l.Group.Child(fmt.Sprint("host", h.Number)) }

func (l *Lab) port(h Host) network.Port {
	return network.Port{Number: h.Number, Borrowed: l.borrowed(h)}
}

// powerOff pulls the cable first, so that peers get no goodbye from the dying processes.
func (l *Lab) powerOff(h Host) error {
	return errors.Join(l.network().Detach(l.port(h)), boot.PowerOff(l.hostDir(h), l.hostGroup(h)))
}

func (l *Lab) wipe(h Host) error {
	if err := l.powerOff(h); err != nil {
		return err
	}
	return boot.WipeDisk(l.hostDir(h))
}

// start makes whatever the lab lacks, which after a restart of the machine is all but its files.
func (s Store) start(ctx context.Context, l *Lab, hosts []Host) error {
	for _, dir := range []string{l.Image, cmp.Or(l.Repository, l.Image)} {
		if _, err := os.Stat(dir); err != nil {
			return diag.Errorf(diag.Pos{}, "the lab '%s' was made from %s, which is gone", l.Name, dir).
				WithHint("remove the lab with 'slipway lab down --name %s', and make it again", l.Name)
		}
	}
	for _, step := range []func() error{
		l.checkOnline, func() error { return s.settleSubnet(l, nil) }, l.planGroup, l.save,
		l.writeKeys, func() error { return l.Group.Create() }, l.network().Up,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	l.Group.Weigh(len(l.Hosts))
	return eachHost(hosts, 4*runtime.NumCPU(), func(h Host) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if !l.Running(h) {
			if err := l.powerOn(h); err != nil {
				return err
			}
		}
		return l.awaitSSH(ctx, h)
	})
}

func (l *Lab) planGroup() error {
	if l.Group.HasParents() {
		return nil
	}
	err := l.Group.Remove() // in the hierarchies where it may be left
	if err == nil {
		l.Group, err = cgroup.Plan(l.groupName())
	}
	return err
}

func (l *Lab) powerOn(h Host) error {
	if err := l.powerOff(h); err != nil { // a keeper that was killed leaves its group behind
		return err
	}
	seed, err := l.seed(h)
	if err != nil {
		return err
	}
	return boot.PowerOn(boot.Spec{
		Dir: l.hostDir(h), Image: l.Image, Hostname: h.hostname(), Group: l.hostGroup(h),
		Network: l.network(), Port: l.port(h), Shares: l.allShares(), Seed: seed,
	})
}

func (l *Lab) awaitSSH(ctx context.Context, h Host) error {
	address := netip.AddrPortFrom(l.Address(h), 22).String()
	for giveUp := time.Now().Add(bootPatience); !greets(address); time.Sleep(20 * time.Millisecond) {
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case !l.Running(h):
			return diag.Errorf(diag.Pos{}, "it stopped while booting\n%s", boot.Console(l.hostDir(h))).
				WithHint("'slipway lab reset' gives it a clean disk; with many hosts, raise the sysctl fs.inotify.max_user_instances")
		case time.Now().After(giveUp):
			return diag.Errorf(diag.Pos{}, "it is running, but nothing has answered SSH at %s for %s", address, bootPatience).
				WithHint("'slipway lab reset' gives it a clean disk")
		}
	}
	return nil
}

func greets(address string) bool {
	conn, err := net.DialTimeout("tcp", address, time.Second)
	if err != nil {
		return false
	}
	defer conn.Close()
	greeting := make([]byte, 4)
	_ = conn.SetDeadline(time.Now().Add(2 * time.Second))
	_, err = io.ReadFull(conn, greeting)
	return err == nil && string(greeting) == "SSH-"
}
