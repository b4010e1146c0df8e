package shadow

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// heldCall is a system call that waits for the agent. It has the layout of the kernel's seccomp_notif.
type heldCall struct {
	id uint64
	// thread is the caller's ID on the host.
	thread, _ uint32
	number    int32
	arch      uint32
	_         uint64
	args      [6]uint64
}

// ruling is the agent's answer to a heldCall. The zero ruling lets the call go on.
type ruling struct {
	// isAnswered ends the call with errno, which may be 0, without the kernel having run it.
	isAnswered bool
	errno      unix.Errno
	// file, if set, is what the call has opened. It is closed here.
	file        *os.File
	closeOnExec bool
}

func answer(errno unix.Errno) ruling { return ruling{isAnswered: true, errno: errno} }

func ioctl(fd int, request uintptr, argument unsafe.Pointer) (uintptr, unix.Errno) {
	result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(argument))
	return result, errno
}

// listen has each held call judged, until the shadow has no process left.
func listen(listener int, judge func(*heldCall) ruling) {
	defer unix.Close(listener)
	// From Linux 6.6, this hands the processor straight to and fro.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		var call heldCall
		if _, errno := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call)); errno == 0 {
			respond(listener, call.id, judge(&call))
			continue
		}
		state := []unix.PollFd{{Fd: int32(listener)}}
		if _, err := unix.Poll(state, 0); state[0].Revents != 0 || (err != nil && !errors.Is(err, unix.EINTR)) {
			return
		}
	}
}

func respond(listener int, id uint64, r ruling) {
	response := struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}{id: id, errno: -int32(r.errno)}
	if r.file != nil {
		defer r.file.Close()
		gift := struct {
			id                         uint64
			flags, source, _, newFlags uint32
		}{id: id, source: uint32(r.file.Fd())}
		if r.closeOnExec {
			gift.newFlags = unix.O_CLOEXEC
		}
		fd, errno := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&gift))
		response.value, response.errno = int64(fd), -int32(errno)
	} else if !r.isAnswered {
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	for errno := unix.EINTR; errno == unix.EINTR; { // any other error means that the caller has died
		_, errno = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response))
	}
}

// read returns as much of the caller's memory as there is, up to size bytes.
func (c *heldCall) read(address uint64, size int) []byte {
	if size <= 0 {
		return nil
	}
	data := make([]byte, size)
	local := []unix.Iovec{{Base: &data[0]}}
	local[0].SetLen(size)
	// A part that ends at a page's end can be read even if the next page is not there.
	first := min(size, os.Getpagesize()-int(address%uint64(os.Getpagesize())))
	remote := []unix.RemoteIovec{{Base: uintptr(address), Len: first}, {Base: uintptr(address) + uintptr(first), Len: size - first}}
	n, _ := unix.ProcessVMReadv(int(c.thread), local, remote, 0)
	return data[:max(n, 0)]
}

func (c *heldCall) write(address uint64, data []byte) bool {
	local := []unix.Iovec{{Base: &data[0]}}
	local[0].SetLen(len(data))
	n, _ := unix.ProcessVMWritev(int(c.thread), local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}, 0)
	return n == len(data)
}

func (c *heldCall) text(address uint64) string {
	for _, size := range []int{256, unix.PathMax} {
		if text, _, isWhole := bytes.Cut(c.read(address, size), []byte{0}); isWhole {
			return string(text)
		}
	}
	return ""
}

func (c *heldCall) word(address uint64) uint64 {
	if data := c.read(address, 8); len(data) == 8 {
		return binary.NativeEndian.Uint64(data)
	}
	return 0
}

// texts reads a list such as a command line.
func (c *heldCall) texts(address uint64) (texts []string) {
	for ; len(texts) < 256 && c.word(address) != 0; address += 8 {
		texts = append(texts, c.text(c.word(address)))
	}
	return texts
}

// path returns the absolute form of a path that may be relative to an open folder, or "" if there is none.
func (c *heldCall) path(folder int32, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return strings.TrimPrefix(filepath.Clean(path), ".")
	}
	link := "cwd"
	if folder != unix.AT_FDCWD {
		link = fmt.Sprint("fd/", folder)
	}
	return filepath.Join(c.caller().link(link), path)
}

func (c *heldCall) caller() hostProcess { return hostProcess(c.thread) }

// hostProcess is a process or thread of the shadow, by its ID on the host.
type hostProcess int

func (p hostProcess) file(name string) string { return fmt.Sprintf("/proc/%d/%s", p, name) }

func (p hostProcess) link(name string) string {
	target, _ := os.Readlink(p.file(name)) // it may have ended
	return target
}

func (p hostProcess) read(name string) string {
	data, _ := os.ReadFile(p.file(name)) // it may have ended
	return string(data)
}

func (p hostProcess) name() string { return strings.TrimSpace(p.read("comm")) }

func (p hostProcess) arguments() []string { return strings.Split(p.read("cmdline"), "\x00") }

// status returns the last number on a line of the process's status, or -1.
func (p hostProcess) status(key string) int {
	_, rest, _ := strings.Cut(p.read("status"), "\n"+key+":")
	line, _, _ := strings.Cut(rest, "\n")
	if n, err := strconv.Atoi(line[strings.LastIndexAny(line, " \t")+1:]); err == nil {
		return n
	}
	return -1
}

func (p hostProcess) parent() hostProcess { return hostProcess(p.status("PPid")) }

// idInShadow is the ID of the process that the thread belongs to, as the shadow sees it.
func (p hostProcess) idInShadow() int { return p.status("NStgid") }
