package grains

import (
	"cmp"
	"context"
	"os"
	"os/user"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/value"
)

// ownProcess describes the agent, which stands where a minion would.
func ownProcess() *value.Dict {
	path := strings.TrimSpace(os.Getenv("PATH"))
	found := value.DictOf("uid", os.Geteuid(), "gid", os.Getegid(), "pid", os.Getpid(),
		"shell", cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "path", path, "systempath", strings.Split(path, ":"))
	if account, err := user.LookupId(strconv.Itoa(os.Geteuid())); err == nil {
		found.Set("username", account.Username)
	}
	if group, err := user.LookupGroupId(strconv.Itoa(os.Getegid())); err == nil {
		found.Set("groupname", group.Name)
	}
	return found
}

func processor(h facts.Host) *value.Dict {
	found := value.DictOf("cpu_model", "Unknown", "cpu_flags", []string{})
	first, _, _ := strings.Cut(h.Read("/proc/cpuinfo"), "\n\n")
	for line := range strings.Lines(first) {
		switch key, text, _ := strings.Cut(line, ":"); strings.TrimSpace(key) {
		case "model name", "Processor":
			found.Set("cpu_model", strings.TrimSpace(text))
		case "flags", "Features":
			found.Set("cpu_flags", strings.Fields(text))
		}
	}
	return found
}

// systemd is nil unless that is installed. As in Salt, it need not be the host's init.
func systemd(ctx context.Context, h facts.Host) *value.Dict {
	_, hasSystemctl := h.Env.FindTool("systemctl")
	_, hasLocalectl := h.Env.FindTool("localectl")
	if !hasSystemctl || !hasLocalectl {
		return nil
	}
	about := value.DictOf("version", "UNDEFINED", "features", "")
	text, _ := h.Output(ctx, "systemctl", "--version")
	if lines := strings.Split(text, "\n"); len(lines) > 1 && len(strings.Fields(lines[0])) > 1 && strings.HasPrefix(text, "systemd ") {
		about = value.DictOf("version", strings.Fields(lines[0])[1], "features", lines[1])
	}
	return value.DictOf("systemd", about)
}
