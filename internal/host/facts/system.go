package facts

import (
	"cmp"
	"context"
	"net"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/host/files"
)

// Kernel is what uname(2) says.
type Kernel struct{ System, Node, Release, Version, Machine string }

// Uname describes the running kernel.
func Uname() Kernel {
	var u unix.Utsname
	_ = unix.Uname(&u)
	text := unix.ByteSliceToString
	return Kernel{text(u.Sysname[:]), text(u.Nodename[:]), text(u.Release[:]), text(u.Version[:]), text(u.Machine[:])}
}

// OSRelease returns the settings of os-release(5).
func (h Host) OSRelease() map[string]string {
	if h.Exists("/etc/os-release") {
		return h.Settings("/etc/os-release")
	}
	return h.Settings("/usr/lib/os-release")
}

// UserspaceBits is the word size of the installed programs, which may be less than the kernel's.
func (h Host) UserspaceBits() int {
	var header [5]byte
	if shell, err := os.Open(h.Root + "/bin/sh"); err == nil {
		defer shell.Close()
		_, _ = shell.Read(header[:])
	}
	if string(header[:]) == "\x7fELF\x01" {
		return 32
	}
	return strconv.IntSize
}

// FQDN is Python's socket.getfqdn: the first dotted name of the node's address.
func (h Host) FQDN(ctx context.Context, node string) string {
	var table [][]string
	for line := range strings.Lines(h.Read("/etc/hosts")) {
		line, _, _ = strings.Cut(line, "#")
		if fields := strings.Fields(line); len(fields) > 1 {
			table = append(table, fields)
		}
	}
	var names []string
	isNode := func(name string) bool { return strings.EqualFold(name, node) }
	if i := slices.IndexFunc(table, func(row []string) bool { return slices.ContainsFunc(row[1:], isNode) }); i >= 0 {
		names = table[slices.IndexFunc(table, func(row []string) bool { return row[0] == table[i][0] })][1:]
	} else if addresses, err := net.DefaultResolver.LookupHost(ctx, node); err == nil {
		names, _ = net.DefaultResolver.LookupAddr(ctx, addresses[0])
	}
	for _, name := range names {
		if name = strings.TrimSuffix(name, "."); strings.Contains(name, ".") {
			return name
		}
	}
	return strings.TrimSuffix(append(names, node)[0], ".")
}

// InitSystem names what manages services, such as "systemd", or returns "".
func (h Host) InitSystem() string {
	first := cmp.Or(h.Read("/proc/1/comm"), h.LinkName("/sbin/init"))
	if first != "" && first != "init" && !strings.HasSuffix(first, "sh") {
		return first
	}
	switch hasSystemctl := h.HasTool("systemctl"); {
	case runtime.GOOS == "darwin":
		return "launchd"
	case hasSystemctl && h.Exists("/run/systemd/system"):
		return "systemd"
	case h.HasTool("initctl") && h.Exists("/etc/init"):
		return "upstart"
	case h.Exists("/sbin/openrc"):
		return "openrc"
	case hasSystemctl && h.LinkName("/sbin/init") == "systemd":
		return "systemd"
	case h.Exists("/etc/init.d"):
		return "sysvinit"
	}
	return ""
}

// InChroot reports whether this process's root is not that of process 1.
func (h Host) InChroot() bool {
	own, _ := files.Stat("/")
	if first, err := files.Stat("/proc/1/root/."); err == nil {
		return !own.SameFile(first)
	}
	// Without the right to look: a chroot is rarely a mount point, and the true root always is.
	mounts := h.Mounts()
	return mounts != nil && !slices.ContainsFunc(mounts, func(m Mount) bool { return m.Path == "/" })
}
