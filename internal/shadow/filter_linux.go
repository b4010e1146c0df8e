package shadow

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// callKind says what a system call is to the shadow.
type callKind int

const (
	// isForeignCall is any call of a program for another processor, such as a 32-bit one.
	isForeignCall callKind = iota
	// The calls that end in Path take no folder before the path.
	opens
	opensPath
	opensWithStruct
	createsPath
	looksAt
	looksAtPath
	measuresDisk
	executes
	makesSocket
	connects
	sendsTo
	sendsMessage
	binds
	listens
	signals
	needsKernel
	// isAbsent is a call that could reach the host unseen. Programs cope with a kernel that lacks it.
	isAbsent
)

func judgedCalls() map[int32]callKind {
	calls := map[int32]callKind{
		unix.SYS_OPENAT: opens, unix.SYS_OPENAT2: opensWithStruct, unix.SYS_STATFS: measuresDisk, unix.SYS_EXECVE: executes,
		unix.SYS_STATX: looksAt, unix.SYS_FACCESSAT: looksAt, unix.SYS_FACCESSAT2: looksAt, unix.SYS_READLINKAT: looksAt,
		unix.SYS_SOCKET: makesSocket, unix.SYS_CONNECT: connects, unix.SYS_BIND: binds, unix.SYS_LISTEN: listens,
		unix.SYS_SENDTO: sendsTo, unix.SYS_SENDMSG: sendsMessage, unix.SYS_SENDMMSG: sendsMessage, unix.SYS_KILL: signals,
	}
	for _, call := range []int32{
		unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_FSOPEN, unix.SYS_MOVE_MOUNT, unix.SYS_PIVOT_ROOT, unix.SYS_CHROOT, unix.SYS_SETNS, unix.SYS_UNSHARE,
		unix.SYS_SWAPON, unix.SYS_SWAPOFF, unix.SYS_REBOOT, unix.SYS_KEXEC_LOAD, unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE,
		unix.SYS_SETHOSTNAME, unix.SYS_SETDOMAINNAME, unix.SYS_SETTIMEOFDAY, unix.SYS_CLOCK_SETTIME, unix.SYS_SYSLOG, unix.SYS_BPF, unix.SYS_QUOTACTL,
	} {
		calls[call] = needsKernel
	}
	for _, call := range []int32{unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY} {
		calls[call] = isAbsent
	}
	maps.Copy(calls, olderCalls())
	return calls
}

// notesReads is set in the keeper's environment if the agent wants to hear of mere looks at files too.
const notesReads = "SLIPWAY_SHADOW_NOTES_READS"

// installFilter holds up this thread's judgedCalls, and those of all that it starts. It returns the listener that hears of them.
func installFilter() (listener int, err error) {
	const numberOffset, archOffset, firstForeignNumber = 0, 4, 1 << 30
	instruction := func(code uint16, k uint32, skipIfFalse uint8) unix.SockFilter {
		return unix.SockFilter{Code: code, K: k, Jf: skipIfFalse}
	}
	load := func(offset uint32) unix.SockFilter {
		return instruction(unix.BPF_LD|unix.BPF_W|unix.BPF_ABS, offset, 0)
	}
	verdict := func(action uint32) unix.SockFilter { return instruction(unix.BPF_RET|unix.BPF_K, action, 0) }
	ask := verdict(unix.SECCOMP_RET_USER_NOTIF)

	filter := []unix.SockFilter{
		load(archOffset), {Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: nativeArch, Jt: 1}, ask,
		load(numberOffset), instruction(unix.BPF_JMP|unix.BPF_JGE|unix.BPF_K, firstForeignNumber, 1), ask,
	}
	_, wantsLooks := os.LookupEnv(notesReads)
	os.Unsetenv(notesReads)
	for number, kind := range judgedCalls() {
		isNumber := instruction(unix.BPF_JMP|unix.BPF_JEQ|unix.BPF_K, uint32(number), 1)
		if kind == isAbsent {
			filter = append(filter, isNumber, verdict(unix.SECCOMP_RET_ERRNO|uint32(unix.ENOSYS)))
		} else if wantsLooks || (kind != looksAt && kind != looksAtPath) {
			filter = append(filter, isNumber, ask)
		}
	}
	filter = append(filter, verdict(unix.SECCOMP_RET_ALLOW))

	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	defer runtime.KeepAlive(filter)
	// The second flag, which came with Linux 5.19, keeps a signal from failing a call that is being judged.
	for _, more := range []uintptr{unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, 0} {
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
			unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|more, uintptr(unsafe.Pointer(&program)))
		if errno == 0 {
			return int(fd), nil
		}
		if err = errno; !errors.Is(err, unix.EINVAL) {
			break
		}
	}
	return 0, fmt.Errorf("cannot filter system calls: %w", err)
}
