package agent

import (
	"os"

	"golang.org/x/sys/unix"
)

// widenPipe lets sshd hand over a large file in fewer turns. It does nothing to a socket or a terminal.
func widenPipe(pipe *os.File) { _, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, 256<<10) }
