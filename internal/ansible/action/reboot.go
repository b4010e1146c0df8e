package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/value"
)

const (
	longestRebootPause = 5 * time.Second
	// A host that goes down in the middle of a command may never close the connection.
	rebootCommandLimit = time.Minute
	sshLostConnection  = 255
)

func rebootSpec() module.Spec {
	return module.Spec{
		Name: "reboot", Summary: "Reboot the host, and wait until it is back.", CheckMode: true,
		Options: []module.Option{
			{Name: "msg", Default: "Reboot initiated by Ansible", Doc: "What to tell those who are logged in."},
			{Name: "pre_reboot_delay", Type: module.Int, Default: 0, Doc: "Seconds before the reboot, rounded down to minutes."},
			{Name: "post_reboot_delay", Type: module.Int, Default: 0, Doc: "Seconds to wait before looking for the host."},
			{Name: "reboot_timeout", Type: module.Int, Default: 600, Doc: "Seconds to wait for the host, and again for `test_command`."},
			{Name: "connect_timeout", Type: module.Int, Doc: "Seconds to wait for each connection."},
			{Name: "test_command", Default: "whoami", Doc: "A command that succeeds once the host is ready."},
			{Name: "boot_time_command", Doc: "A command whose output differs after each boot. By default the kernel's boot ID is read."},
			{Name: "reboot_command", Doc: "A command to use instead of `shutdown`, which `msg` and `pre_reboot_delay` are for."},
			{Name: "search_paths", Type: module.List, Elements: module.Str, Default: []string{"/sbin", "/bin", "/usr/sbin", "/usr/bin", "/usr/local/sbin"}, Doc: "Where to look for that command."},
		},
	}
}

type reboot struct {
	Task
	args *value.Dict
}

func (r reboot) seconds(option string) time.Duration {
	n, _ := value.AsInt(r.args.Get(option))
	return time.Duration(max(n, 0)) * time.Second
}

func runReboot(ctx context.Context, task Task, args *value.Dict) (*value.Dict, error) {
	r := reboot{task, args}
	route, err := task.Route()
	switch {
	case err != nil:
		return nil, err
	case route.Local, route.Connection == "community.general.chroot":
		return value.DictOf("changed", false, "elapsed", 0, "rebooted", false), errors.New("Running reboot with local connection would reboot the control node.")
	case task.Check():
		return value.DictOf("changed", true, "elapsed", 0, "rebooted", true), nil
	}
	command, err := r.command(ctx)
	if err != nil {
		return nil, err
	}
	previous, err := r.bootID(ctx)
	if err != nil {
		return value.DictOf("rebooted", false), err
	}
	limited, cancel := context.WithTimeout(ctx, max(rebootCommandLimit, r.seconds("reboot_timeout")))
	defer cancel()
	// Losing the connection here is what success may look like.
	if code, stdout, stderr, err := task.Raw(limited, command, ""); err == nil && code > 0 && code != sshLostConnection {
		return value.DictOf("elapsed", 0, "rebooted", false), fmt.Errorf("Reboot command failed. Error was: '%s, %s'", strings.TrimSpace(stdout), strings.TrimSpace(stderr))
	}
	start := time.Now()
	err = r.awaitReturn(ctx, previous)
	return value.DictOf("changed", err == nil, "rebooted", true, "elapsed", int(time.Since(start).Seconds())), err
}

func (r reboot) command(ctx context.Context) (string, error) {
	program, arguments, _ := strings.Cut(r.args.GetString("reboot_command"), " ")
	if program == "" {
		_, system, _, err := r.Raw(ctx, `sed -n 's/^ID=//p' /etc/os-release`, "")
		if err != nil {
			return "", err
		}
		if program = "reboot"; !strings.Contains(system, "alpine") {
			program, arguments = "shutdown", fmt.Sprintf("-r +%d %s", r.seconds("pre_reboot_delay")/time.Minute, shellwords.Quote(r.args.GetString("msg")))
		}
	}
	if strings.HasPrefix(program, "/") {
		return program + " " + arguments, nil
	}
	dirs, _ := value.AsSlice(r.args.Get("search_paths"))
	for _, dir := range dirs {
		path := shellwords.Quote(value.Str(dir) + "/" + program)
		if code, _, _, err := r.Raw(ctx, "test -e "+path, ""); err != nil || code == 0 {
			return path + " " + arguments, err
		}
	}
	return "", fmt.Errorf("Unable to find command %q in search paths: %s", program, value.Repr(r.args.Get("search_paths")))
}

func (r reboot) bootID(ctx context.Context) (string, error) {
	code, stdout, stderr, err := r.Raw(ctx, cmp.Or(r.args.GetString("boot_time_command"), "cat /proc/sys/kernel/random/boot_id"), "")
	if err == nil && code != 0 {
		err = fmt.Errorf("reboot: failed to get host boot time info, rc: %d, stdout: %s, stderr: %s", code, stdout, stderr)
	}
	return strings.TrimSpace(stdout), err
}

func (r reboot) awaitReturn(ctx context.Context, previous string) error {
	pause(ctx, r.seconds("post_reboot_delay"))
	err := r.until(ctx, "last boot time check", func(ctx context.Context) bool {
		ctx, cancel := context.WithTimeout(ctx, rebootCommandLimit+r.seconds("connect_timeout"))
		defer cancel()
		id, err := r.bootID(ctx)
		return err == nil && id != "" && id != previous
	})
	if err != nil {
		return err
	}
	return r.until(ctx, "post-reboot test command", func(ctx context.Context) bool {
		code, _, _, err := r.Raw(ctx, r.args.GetString("test_command"), "")
		return err == nil && code == 0
	})
}

// until connects anew for each try, since a connection from before the reboot may only seem alive.
func (r reboot) until(ctx context.Context, what string, try func(context.Context) bool) error {
	limited, cancel := context.WithTimeout(ctx, r.seconds("reboot_timeout"))
	defer cancel()
	for wait := time.Second; limited.Err() == nil; wait = min(wait+time.Second, longestRebootPause) {
		if r.Disconnect(r.seconds("connect_timeout")); try(limited) {
			return nil
		}
		pause(limited, wait)
	}
	return cmp.Or(ctx.Err(), fmt.Errorf("Timed out waiting for %s (timeout=%d)", what, r.seconds("reboot_timeout")/time.Second))
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
