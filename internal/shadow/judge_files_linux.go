package shadow

import (
	"os"
	"regexp"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

var (
	mountTable  = regexp.MustCompile(`^/(etc/mtab|proc/((self|thread-self|\d+)/)?(mounts|mountinfo))$`)
	processFile = regexp.MustCompile(`^/proc/(self|thread-self|\d+)(/|$)`)
	ownDevice   = regexp.MustCompile(`^/dev/(null|zero|full|u?random|tty|ptmx|std(in|out|err)|(fd|pts|shm)(/.*)?|\.slipway.*)$`)
)

// judgeOpen lets nearly every file be opened. It notes those that the shadow cannot give, and stands in for some of the kernel's.
func (s *shadow) judgeOpen(c *heldCall, path string, flags int) ruling {
	writes := flags&(unix.O_WRONLY|unix.O_RDWR) != 0
	switch {
	case mountTable.MatchString(path) && !writes:
		return inMemory(s.pending.mountTable(strings.HasSuffix(path, "mountinfo")), flags)
	case isBelow(path, "/proc"):
		return s.judgeKernelFile(c, path, flags)
	case isBelow(path, "/sys") && writes:
		s.lack("it writes to " + path)
	case isBelow(path, "/dev"):
		if info, err := os.Stat(path); err == nil && info.Mode()&os.ModeDevice != 0 && flags&unix.O_PATH == 0 && !ownDevice.MatchString(path) {
			s.lackUnlessPackaging(c, "it needs the device "+path)
		}
	case isBelowAny(path, s.layout.Absent...) || s.pending.hides(path):
		s.lack("it needs the file system that holds " + path)
	case writes && isBelowAny(path, s.layout.Sealed...):
		s.lack("it writes to " + path + ", over which overlayfs cannot be laid")
	default:
		s.reads.noteFile(path, true)
	}
	if writes {
		s.noteActivity()
	}
	return ruling{}
}

func (s *shadow) judgeKernelFile(c *heldCall, path string, flags int) ruling {
	writes := flags&(unix.O_WRONLY|unix.O_RDWR) != 0
	switch {
	case path == "/proc" && flags&unix.O_PATH == 0:
		s.lackUnlessPackaging(c, "it looks at the host's processes")
	case path == "/proc/modules":
		return inMemory(s.pending.moduleTable(), flags)
	case path == "/proc/1/comm", path == "/proc/1/cmdline", path == "/proc/1/cgroup", path == "/proc/1/environ" && c.caller().status("Uid") == 0:
		if text, err := os.ReadFile(path); err == nil && !writes {
			return inMemory(string(text), flags)
		}
	case isBelow(path, "/proc/sys"):
		return s.judgeSetting(c, path, flags)
	case writes && !processFile.MatchString(path):
		s.lack("it writes to " + path)
	}
	return ruling{}
}

// judgeSetting lets a kernel setting be written to a file that stands in for it, and be read back from there.
func (s *shadow) judgeSetting(c *heldCall, path string, flags int) ruling {
	writes := flags&(unix.O_WRONLY|unix.O_RDWR) != 0
	if writes && (c.caller().status("Uid") != 0 || unix.Access(path, unix.W_OK) != nil) {
		return ruling{} // it fails, as it would on the host
	}
	if writes && !s.isWorker(c.caller().parent()) {
		s.lackUnlessPackaging(c, "it changes the kernel setting "+settingName(path))
	}
	standIn := s.pending.setting(path, writes, s.tasks())
	if standIn == "" {
		return ruling{}
	}
	access := os.O_RDONLY
	if writes {
		access = os.O_RDWR | os.O_TRUNC
	}
	file, err := os.OpenFile(standIn, access, 0)
	if err != nil {
		return answer(unix.EIO)
	}
	return ruling{file: file, closeOnExec: flags&unix.O_CLOEXEC != 0}
}

// inMemory answers an open with a file that holds text.
func inMemory(text string, flags int) ruling {
	fd, err := unix.MemfdCreate("shadow", unix.MFD_CLOEXEC)
	if err != nil {
		return answer(unix.ENOMEM)
	}
	file := os.NewFile(uintptr(fd), "shadow")
	if _, err := file.WriteAt([]byte(text), 0); err != nil {
		file.Close()
		return answer(unix.ENOMEM)
	}
	return ruling{file: file, closeOnExec: flags&unix.O_CLOEXEC != 0}
}

// measureDisk answers with the host's free space, rather than with that of the memory which holds the layers.
func (s *shadow) measureDisk(c *heldCall) ruling {
	path := c.path(unix.AT_FDCWD, c.text(c.args[0]))
	var usage unix.Statfs_t
	if isBelowAny(path, "/proc", "/sys", "/dev/pts") || isBelowAny(path, s.layout.Absent...) || unix.Statfs(path, &usage) != nil {
		return ruling{}
	}
	if !c.write(c.args[1], unsafe.Slice((*byte)(unsafe.Pointer(&usage)), unsafe.Sizeof(usage))) {
		return ruling{}
	}
	return answer(0)
}

func existsOnHost(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
