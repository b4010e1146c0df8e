package process

import "golang.org/x/sys/unix"

// tether has the kernel send SIGTERM to a process group if this process dies before release is
// called, even by SIGKILL. Pdeathsig would reach only the group's leader.
//
// When one end of a pipe is closed, the owner of the other end gets a signal. This process holds both
// ends, and either may be closed first. Where that cannot be arranged, the group is left untethered.
func tether(group int) (release func()) {
	var ends [2]int
	if unix.Pipe2(ends[:], unix.O_CLOEXEC) != nil {
		return func() {}
	}
	for _, end := range ends {
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETSIG, int(unix.SIGTERM))
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETOWN, -group)
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETFL, unix.O_ASYNC)
	}
	return func() {
		for _, end := range ends {
			_, _ = unix.FcntlInt(uintptr(end), unix.F_SETOWN, 0)
		}
		unix.Close(ends[0])
		unix.Close(ends[1])
	}
}
