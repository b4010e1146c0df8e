// Package selinux reads and sets the mode and the policy of SELinux: in the running kernel, in its
// configuration file, and in the boot loader. The labels of files are in package files.
package selinux

import (
	"cmp"
	"context"
	"os"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/files"
)

// Mode is how strictly the policy applies.
type Mode string

// The modes. To or from Disabled takes a reboot.
const (
	Enforcing  Mode = "enforcing"
	Permissive Mode = "permissive"
	Disabled   Mode = "disabled"
)

const enforceSwitch = "/sys/fs/selinux/enforce"

// RunningMode returns the kernel's mode.
func RunningMode() Mode {
	switch {
	case !files.SELinuxEnabled():
		return Disabled
	case facts.Host{}.Read(enforceSwitch) == "1":
		return Enforcing
	}
	return Permissive
}

// RunningPolicy returns the policy that the system's own configuration names.
func RunningPolicy() string {
	return cmp.Or(facts.Host{}.Settings("/etc/selinux/config")["SELINUXTYPE"], "targeted")
}

// HasPolicy reports whether a policy is installed.
func HasPolicy(name string) bool { return files.Exists("/etc/selinux/" + name + "/policy") }

// SetRunningMode brings the kernel as near to a mode as it can get without a reboot, so Disabled
// makes it Permissive. It reports whether that was a change.
func SetRunningMode(ctx context.Context, want Mode) (changed bool, err error) {
	have := RunningMode()
	if have == Disabled || (have == Enforcing) == (want == Enforcing) {
		return false, nil
	}
	digit := "0"
	if want == Enforcing {
		digit = "1"
	}
	return true, change.Apply(ctx, change.Kernel(enforceSwitch), func() error {
		return os.WriteFile(enforceSwitch, []byte(digit), 0o644)
	})
}

// Config is a configuration file. Its Mode and Policy are empty if it names none.
type Config struct {
	Text   string
	Mode   Mode
	Policy string
}

// ReadConfig reads a file such as /etc/selinux/config.
func ReadConfig(path string) (Config, error) {
	text, err := files.Read(path, files.ReadLimit)
	settings := facts.Host{}.Settings(path)
	return Config{Text: text, Mode: Mode(settings["SELINUX"]), Policy: settings["SELINUXTYPE"]}, err
}

// With returns the file's text with a mode and a policy. A line that is already right stays as it is.
func (c Config) With(mode Mode, policy string) string {
	text := c.Text
	if policy != c.Policy {
		text = files.WithVariable(text, "SELINUXTYPE", policy)
	}
	if mode != c.Mode {
		text = files.WithVariable(text, "SELINUX", string(mode))
	}
	return text
}
