package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/sockets"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

// bannerLimit bounds what wait_for reads from one connection while it looks for search_regex.
const bannerLimit = 1 << 20

func waitForModule() *module.Module {
	return define(module.Spec{
		Name: "wait_for", Summary: "Wait for a port, a file or some text, or for a time.",
		Traits: trait.Probe,
		Options: []module.Option{
			{Name: "host", Default: "127.0.0.1", Doc: "The address whose `port` is watched."},
			{Name: "port", Type: module.Int, Doc: "The TCP port to watch."},
			{Name: "path", Type: module.Path, Doc: "The file to watch."},
			{Name: "state", Default: "started", Choices: []string{"absent", "drained", "present", "started", "stopped"}, Doc: "Wait until it is there, is gone, or (`drained`) has no connections."},
			{Name: "search_regex", Doc: "Text that must appear in the file or arrive from the port."},
			{Name: "timeout", Type: module.Int, Default: 300, Doc: "Seconds until failure. With nothing to watch, seconds to sleep."},
			{Name: "connect_timeout", Type: module.Int, Default: 5, Doc: "Seconds for each attempt to connect."},
			{Name: "delay", Type: module.Int, Default: 0, Doc: "Seconds before the first look."},
			{Name: "sleep", Type: module.Int, Default: 1, Doc: "Seconds between looks."},
			{Name: "active_connection_states", Type: module.List, Elements: module.Str, Default: []string{"ESTABLISHED", "FIN_WAIT1", "FIN_WAIT2", "SYN_RECV", "SYN_SENT", "TIME_WAIT"}, Doc: "The TCP states that count as a connection for `drained`."},
			{Name: "exclude_hosts", Type: module.List, Elements: module.Str, Doc: "Peers whose connections `drained` does not count."},
			{Name: "msg", Doc: "The message to fail with when time runs out."},
		},
	}, describing(runWaitFor))
}

// watch is one run of wait_for.
type watch struct {
	*task
	pattern  *pyre.Regexp
	deadline time.Time
	match    *pyre.Match // in the file
}

func runWaitFor(t *task) (*value.Dict, error) {
	start := time.Now()
	w := &watch{task: t, deadline: start.Add(t.seconds("timeout"))}
	err := w.wait()
	elapsed := int(time.Since(start).Seconds())
	if err != nil {
		return nil, withKeys(err, "elapsed", elapsed)
	}
	groups, named := value.NewList(), &value.Dict{}
	if w.match != nil {
		for i, name := range w.pattern.GroupNames()[1:] {
			var group value.Value
			if text, ok := w.match.Group(i + 1); ok {
				group = text
			}
			if groups.Append(group); name != "" {
				named.Set(name, group)
			}
		}
	}
	return value.DictOf("state", t.Str("state"), "port", t.Args.Get("port"), "search_regex", t.Args.Get("search_regex"),
		"match_groups", groups, "match_groupdict", named, "path", t.Args.Get("path"), "elapsed", elapsed), nil
}

func (t *task) seconds(option string) time.Duration {
	return time.Duration(t.Int(option)) * time.Second
}

func (w *watch) wait() (err error) {
	if w.pattern, err = w.regexp("search_regex", pyre.Multiline|pyre.Bytes); err != nil {
		return err
	}
	reached, awaited, err := w.condition()
	if err = cmp.Or(err, w.ctx.Err()); err != nil {
		return err
	}
	if reached == nil {
		return w.sleep(w.seconds("delay") + w.seconds("timeout"))
	}
	for err = w.sleep(w.seconds("delay")); err == nil; err = w.sleep(max(w.seconds("sleep"), 10*time.Millisecond)) {
		if !time.Now().Before(w.deadline) {
			return errors.New(cmp.Or(w.Str("msg"), "Timeout when waiting for "+awaited))
		}
		if done, err := reached(); done || err != nil {
			return err
		}
	}
	return err
}

// condition returns the test to repeat, which is nil if there is only time to wait for, and its name.
func (w *watch) condition() (reached func() (bool, error), awaited string, err error) {
	path, state, hasPort := w.Str("path"), w.Str("state"), w.Int("port") != 0
	endpoint := fmt.Sprintf("%s:%d", w.Str("host"), w.Int("port"))
	for _, name := range w.Strings("active_connection_states") {
		if !slices.Contains(sockets.States(), name) {
			return nil, "", fmt.Errorf("unknown active_connection_state (%s) defined", name)
		}
	}
	gone := state == "absent" || state == "stopped"
	switch {
	case hasPort && path != "":
		return nil, "", errors.New("port and path parameter can not both be passed to wait_for")
	case path != "" && (state == "stopped" || state == "drained"), state == "drained" && !hasPort:
		return nil, "", fmt.Errorf("state=%s should only be used for checking a port in the wait_for module", state)
	case w.Has("exclude_hosts") && state != "drained":
		return nil, "", errors.New("exclude_hosts should only be with state=drained")
	case state == "drained":
		return w.drained, endpoint + " to drain", nil
	case hasPort && gone:
		return func() (bool, error) {
			open, err := w.portAnswers(nil)
			return !open, cmp.Or(err, w.ctx.Err())
		}, endpoint + " to stop.", nil
	case hasPort:
		reached, awaited = func() (bool, error) { return w.portAnswers(w.pattern) }, endpoint
	case path == "":
		return nil, "", nil
	case gone:
		return func() (bool, error) { return !files.Exists(w.at(path)), nil }, path + " to be absent.", nil
	default:
		reached, awaited = w.fileIsReady, "file "+path
	}
	if w.pattern != nil {
		awaited = "search string " + w.pattern.String() + " in " + cmp.Or(path, endpoint)
	}
	return reached, awaited, nil
}

func (w *watch) fileIsReady() (bool, error) {
	path := w.at(w.Str("path"))
	_, err := files.Stat(path)
	if errno, ok := errors.AsType[syscall.Errno](err); ok && errno != syscall.ENOENT {
		return false, errors.New(cmp.Or(w.Str("msg"), "Failed to stat "+w.Str("path")+", "+strerror(errno)))
	}
	if err != nil || w.pattern == nil {
		return err == nil, nil
	}
	text, err := files.Read(path, files.ReadLimit)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return false, nil
	} else if err == nil {
		w.match, err = w.pattern.Search(text)
	}
	return w.match != nil, err
}

// portAnswers reports whether the port takes a connection and, if there is a pattern, sends a match.
func (w *watch) portAnswers(pattern *pyre.Regexp) (bool, error) {
	dialer := net.Dialer{Timeout: min(w.seconds("connect_timeout"), max(time.Until(w.deadline), time.Second))}
	conn, err := dialer.DialContext(w.ctx, "tcp", net.JoinHostPort(w.Str("host"), fmt.Sprint(w.Int("port"))))
	if err != nil {
		return false, nil
	}
	defer conn.Close()
	if pattern == nil {
		return true, nil
	}
	defer context.AfterFunc(w.ctx, func() { conn.Close() })()
	_ = conn.SetReadDeadline(w.deadline)
	banner := make([]byte, bannerLimit)
	for size := 0; size < len(banner); {
		n, readErr := conn.Read(banner[size:])
		size += n
		if match, err := pattern.Search(string(banner[:size])); match != nil || err != nil || readErr != nil {
			return match != nil, err
		}
	}
	return false, nil
}

func (w *watch) drained() (bool, error) {
	local, err := w.addresses(w.Str("host"))
	if err != nil {
		return false, err
	}
	excluded, err := w.addresses(w.Strings("exclude_hosts")...)
	if err != nil {
		return false, err
	}
	connections, err := sockets.TCP()
	active := slices.ContainsFunc(connections, func(c sockets.Connection) bool {
		isLocal := func(a netip.Addr) bool {
			return a == c.Local.Addr() || (a.IsUnspecified() && a.Is4() == c.Local.Addr().Is4())
		}
		return int64(c.Local.Port()) == w.Int("port") && slices.ContainsFunc(local, isLocal) &&
			slices.Contains(w.Strings("active_connection_states"), c.State) && !slices.Contains(excluded, c.Remote.Addr())
	})
	return !active, err
}

func (w *watch) addresses(hosts ...string) (all []netip.Addr, err error) {
	for _, host := range hosts {
		found, err := net.DefaultResolver.LookupNetIP(w.ctx, "ip", host)
		if err != nil {
			return nil, err
		}
		for _, address := range found {
			all = append(all, address.Unmap())
		}
	}
	return all, nil
}
