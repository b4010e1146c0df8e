package shadow

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// The shadow shares the host's network namespace, so that a task sees the real addresses and routes. But only a worker
// itself, and the programs that do nothing but download, may send anything. No capability is left to change the network.

const maxAddress = 128

func (s *shadow) judgeSocket(c *heldCall) ruling {
	family, kind, protocol := int32(c.args[0]), int32(c.args[1])&0xf, int32(c.args[2])
	switch {
	case family == unix.AF_UNIX:
	case family == unix.AF_NETLINK && slices.Contains([]int32{unix.NETLINK_ROUTE, unix.NETLINK_SOCK_DIAG}, protocol):
	case family == unix.AF_NETLINK && protocol != unix.NETLINK_NETFILTER:
		return answer(unix.EPROTONOSUPPORT) // as on a kernel without auditing, which the account tools cope with
	case family == unix.AF_NETLINK, kind == unix.SOCK_RAW && protocol == unix.IPPROTO_RAW:
		s.lack(c.caller().name() + " needs the firewall")
		return answer(unix.EPERM)
	case family != unix.AF_INET && family != unix.AF_INET6:
		return answer(unix.EAFNOSUPPORT)
	case (kind != unix.SOCK_STREAM && kind != unix.SOCK_DGRAM) || !slices.Contains([]int32{0, unix.IPPROTO_TCP, unix.IPPROTO_UDP}, protocol):
		s.lack(c.caller().name() + " needs the network")
		return answer(unix.EPERM)
	}
	return ruling{}
}

func (s *shadow) judgeSend(c *heldCall, address, size, message uint64) ruling {
	if protocolOf(c) == "NETLINK" {
		// Of each four kinds of message about routes, the third only asks. The kernel refuses the others.
		header := c.read(message, 6)
		if len(header) == 6 {
			if kind := binary.NativeEndian.Uint16(header[4:]); kind%4 != 2 && kind != unix.SOCK_DIAG_BY_FAMILY {
				s.lack(c.caller().name() + " would change the network's settings")
			}
		}
		return ruling{}
	}
	// Of several messages in one call, a later one could name an address where the first does not.
	if address == 0 && (c.number != unix.SYS_SENDMMSG || s.isOnline(c.caller())) {
		return ruling{}
	}
	return s.judgeAddress(c, c.read(address, int(min(size, maxAddress))), false)
}

func protocolOf(c *heldCall) string {
	name := make([]byte, 32)
	n, _ := unix.Getxattr(c.caller().file(fmt.Sprint("fd/", int32(c.args[0]))), "system.sockprotoname", name)
	return strings.TrimRight(string(name[:max(n, 0)]), "\x00")
}

// judgeAddress decides whether something may be sent to an address, in the kernel's form.
func (s *shadow) judgeAddress(c *heldCall, raw []byte, isConnecting bool) ruling {
	if len(raw) < 2 {
		return answer(unix.EINVAL)
	}
	switch family := binary.NativeEndian.Uint16(raw); {
	case family == unix.AF_UNIX:
		return s.judgeLocalSocket(c, raw[2:])
	case family == unix.AF_NETLINK, family == unix.AF_UNSPEC && isConnecting:
		return ruling{}
	case s.isOnline(c.caller()):
		return ruling{}
	}
	// The C library sorts a name's addresses by connecting to each without a port, which sends nothing.
	if address := parseAddress(raw); address.Port() != 0 || !isConnecting {
		s.lack(c.caller().name() + " needs the network, to reach " + describeAddress(address))
	}
	return answer(unix.ENETUNREACH)
}

func parseAddress(raw []byte) netip.AddrPort {
	raw = append(raw, make([]byte, 24)...)
	address := netip.AddrFrom4([4]byte(raw[4:8]))
	if binary.NativeEndian.Uint16(raw) == unix.AF_INET6 {
		address = netip.AddrFrom16([16]byte(raw[8:24])).Unmap()
	}
	return netip.AddrPortFrom(address, binary.BigEndian.Uint16(raw[2:]))
}

func describeAddress(address netip.AddrPort) string {
	if address.Port() == 53 {
		return "a name server"
	}
	return address.String()
}

func (s *shadow) judgeLocalSocket(c *heldCall, name []byte) ruling {
	if len(name) == 0 || name[0] == 0 {
		s.lackUnlessPackaging(c, c.caller().name()+" needs a daemon's socket")
		return answer(unix.ECONNREFUSED)
	}
	name, _, _ = bytes.Cut(name, []byte{0})
	path := c.path(unix.AT_FDCWD, string(name))
	if resolved := s.resolve(path); resolved != "" && !existsOnHost(resolved) {
		return ruling{} // a task has made it
	}
	switch path = strings.Replace(path, "/var/run/", "/run/", 1); {
	// Programs do without these: logs, caches of names, and agents that they start for themselves.
	case isBelowAny(path, "/dev/log", "/run/nscd", "/run/systemd/journal", "/run/systemd/userdb", "/run/systemd/notify"):
	case isBelowAny(path, "/var/lib/sss", "/run/samba", "/run/nslcd", "/run/setrans") && !existsOnHost(path):
	case strings.HasPrefix(filepath.Base(path), "S."), isDownloader(c.caller()):
	case isBelowAny(path, "/run/dbus", "/run/systemd", "/run/udev"):
		s.lackUnlessPackaging(c, c.caller().name()+" needs systemd or D-Bus")
	default:
		s.lack(c.caller().name() + " needs the daemon at " + path)
	}
	return answer(unix.ENOENT)
}

// judgeBind keeps the shadow from taking one of the host's ports or socket names. It seems to succeed, since
// programs such as nginx bind even to test their settings.
func judgeBind(c *heldCall) ruling {
	raw := c.read(c.args[1], int(min(c.args[2], maxAddress)))
	if len(raw) < 2 {
		return answer(unix.EINVAL)
	}
	switch family := binary.NativeEndian.Uint16(raw); {
	case family == unix.AF_NETLINK, family == unix.AF_UNIX && (len(raw) == 2 || raw[2] != 0):
		return ruling{}
	}
	return answer(0)
}

func judgeListen(c *heldCall) ruling {
	if strings.HasPrefix(protocolOf(c), "UNIX") {
		return ruling{}
	}
	return answer(0)
}

func (s *shadow) isOnline(p hostProcess) bool { return s.isWorker(p) || isDownloader(p) }

// isDownloader reports whether a process uses the network only to fetch packages or sources. What it starts, such as
// a package's script, is judged for itself.
func isDownloader(thread hostProcess) bool {
	p := hostProcess(thread.status("Tgid"))
	name, arguments := p.name(), p.arguments()
	hasAny := func(words []string, wanted ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
	}
	switch {
	case strings.HasPrefix(p.link("exe"), "/usr/lib/apt/methods/"):
		return true
	case slices.Contains([]string{"dnf", "dnf5", "dnf-3", "yum", "zypper", "apk", "pacman"}, name):
		return true
	case strings.HasPrefix(name, "pip"), strings.HasPrefix(name, "python") && len(arguments) > 2 && arguments[1] == "-m" && strings.HasPrefix(arguments[2], "pip"):
		return hasAny(arguments, "install", "download", "list", "index")
	case name == "ssh":
		return slices.ContainsFunc(arguments, func(word string) bool { return strings.HasPrefix(word, "git-upload-pack ") })
	case strings.HasPrefix(name, "git-remote-http"):
		callers := slices.Concat(p.parent().arguments(), p.parent().parent().arguments())
		return hasAny(callers, "clone", "fetch", "ls-remote") && !hasAny(callers, "push")
	}
	return false
}
