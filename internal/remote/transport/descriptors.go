package transport

import (
	"errors"
	"os"
	"syscall"

	"github.com/slipway-project/slipway/internal/diag"
)

// Connections may not take the last file descriptors, or the hosts that got one could not be sent
// any file. A new descriptor has the lowest free number, so its number tells how many are in use.
const (
	// maxSpare is one for each host that works at once by default, and some for the run itself.
	maxSpare        = 300
	descriptorsHint = "every host takes a file descriptor; raise the limit with 'ulimit -n'"
)

// spareDescriptors refuses a descriptor that is one of the spare ones. It is a net.Dialer's Control.
func spareDescriptors(_, _ string, descriptor syscall.RawConn) (refusal error) {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return nil
	}
	_ = descriptor.Control(func(fd uintptr) { // fails only once it is closed
		if uint64(fd) >= limit.Cur-min(limit.Cur/2, maxSpare) {
			refusal = syscall.EMFILE
		}
	})
	return refusal
}

// checkRoomForProcess is for a connection that goes through a program's pipes.
func checkRoomForProcess() error {
	probe, err := os.Open(os.DevNull)
	if err == nil {
		defer probe.Close()
		descriptor, _ := probe.SyscallConn() // fails only for nil
		err = spareDescriptors("", "", descriptor)
	}
	if errors.Is(err, syscall.EMFILE) {
		return diag.Errorf(diag.Pos{}, "cannot connect: %w", syscall.EMFILE).WithHint(descriptorsHint)
	}
	return nil
}
