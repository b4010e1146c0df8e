package shadow

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// judge decides what becomes of a system call of the shadow's.
func (s *shadow) judge(c *heldCall) ruling {
	kind := s.calls[c.number]
	if c.arch != nativeArch {
		kind = isForeignCall
	}
	switch a := c.args; kind {
	case opens:
		return s.judgeOpen(c, c.path(int32(a[0]), c.text(a[1])), int(a[2]))
	case opensWithStruct:
		return s.judgeOpen(c, c.path(int32(a[0]), c.text(a[1])), int(c.word(a[2])))
	case opensPath:
		return s.judgeOpen(c, c.path(unix.AT_FDCWD, c.text(a[0])), int(a[1]))
	case createsPath:
		return s.judgeOpen(c, c.path(unix.AT_FDCWD, c.text(a[0])), unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC)
	case looksAt:
		s.reads.noteFile(c.path(int32(a[0]), c.text(a[1])), false)
	case looksAtPath:
		s.reads.noteFile(c.path(unix.AT_FDCWD, c.text(a[0])), false)
	case measuresDisk:
		return s.measureDisk(c)
	case executes:
		s.noteProgram(c)
		s.notePrivileges(c)
	case makesSocket:
		return s.judgeSocket(c)
	case connects:
		return s.judgeAddress(c, c.read(a[1], int(min(a[2], maxAddress))), true)
	case sendsTo:
		return s.judgeSend(c, a[4], a[5], a[1])
	case sendsMessage:
		return s.judgeSend(c, c.word(a[1]), uint64(uint32(c.word(a[1]+8))), c.word(c.word(a[1]+16)))
	case binds:
		return judgeBind(c)
	case listens:
		return judgeListen(c)
	case signals:
		return s.judgeSignal(c)
	case needsKernel:
		s.lack(c.caller().name() + " would change the running kernel, its mounts or its namespaces")
		return answer(unix.EPERM)
	case isForeignCall, isAbsent:
		s.lack("it runs a program that was built for another processor")
		return answer(unix.ENOSYS)
	}
	return ruling{}
}

// judgeSignal notes a signal that is meant for one of the host's processes, which the shadow does not have.
func (s *shadow) judgeSignal(c *heldCall) ruling {
	target := int(int32(c.args[0]))
	isOwn := target == 0 || target < -1 || (target > 1 && s.has("/proc/"+strconv.Itoa(target)))
	// A shell that stops a job of its own may find that it has just ended.
	if isOwn || s.isWorker(c.caller()) || (target > 1 && target < c.caller().idInShadow()+64 && !existsOnHost("/proc/"+strconv.Itoa(target)+"/exe")) {
		return ruling{}
	}
	s.lackUnlessPackaging(c, "it signals a process of the host")
	return answer(unix.ESRCH)
}

// noteProgram hears of each program that starts. Those that ask systemd for something get no answer, but their wish is noted.
func (s *shadow) noteProgram(c *heldCall) {
	s.noteActivity()
	path := c.path(unix.AT_FDCWD, c.text(c.args[0]))
	s.reads.noteFile(path, false)
	switch name := filepath.Base(path); {
	case isRebootProgram(name) && s.has(path):
		s.pending.add(Effect{Kind: KindReboot, Action: "reboot", Tasks: s.tasks()})
		s.lackUnlessPackaging(c, "it reboots or stops the host")
	case name == "systemctl" && s.has(path):
		command := parseSystemctl(c.texts(c.args[1]))
		if command.needsOnlyFiles() {
			return
		}
		s.pending.control(context.Background(), command, s.tasks())
		s.lackUnlessPackaging(c, "it needs systemd, for 'systemctl "+command.verb+"'")
	}
}

func isRebootProgram(name string) bool {
	return slices.Contains([]string{"reboot", "shutdown", "poweroff", "halt"}, name)
}

// notePrivileges is for a program such as ping, which the kernel will not start without the capabilities that its file asks for.
func (s *shadow) notePrivileges(c *heldCall) {
	program := c.path(unix.AT_FDCWD, c.text(c.args[0]))
	if size, err := unix.Getxattr(c.caller().file("root")+s.resolve(program), "security.capability", nil); err == nil && size > 0 {
		s.lackUnlessPackaging(c, filepath.Base(program)+" needs privileges over the network or the kernel")
	}
}

// lackUnlessPackaging is for what packages' scripts try as a matter of course, and cope without, as they do in a chroot.
func (s *shadow) lackUnlessPackaging(c *heldCall, reason string) {
	managers := []string{"apt", "apt-get", "aptitude", "dpkg", "dnf", "dnf5", "dnf-3", "yum", "rpm", "zypper", "apk", "pacman"}
	for p := c.caller(); p > 1 && p != s.keeper; p = p.parent() {
		if slices.Contains(managers, p.name()) {
			return
		}
	}
	s.lack(reason)
}
