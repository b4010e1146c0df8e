package shadow

import (
	"encoding/json"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// The agent and its keeper exchange messages of JSON, with open files, over a socket.

const (
	maxMessage = 1 << 17
	maxFiles   = 2
)

// layout is the keeper's first message. It comes with the filter's listener and the folder of the layers.
type layout struct {
	// Overlays are the mount points that have a layer. That of Overlays[i] is in the folder called i.
	Overlays []string
	// Absent are the mount points that the shadow lacks, and Sealed those that it cannot write to although the host can.
	Absent, Sealed []string
}

// order asks for a worker. It comes with the worker's two connections, and the answer is its process ID in the shadow.
type order struct{ User, Path, Dir string }

func socketPair(kind int) (ours, theirs *os.File, err error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(ends[0]), "shadow"), os.NewFile(uintptr(ends[1]), "shadow"), nil
}

func send(socket *os.File, message any, files ...int) error {
	encoded, err := json.Marshal(message)
	if err != nil {
		return err
	}
	var rights []byte
	if len(files) > 0 {
		rights = unix.UnixRights(files...)
	}
	return unix.Sendmsg(int(socket.Fd()), encoded, rights, nil, unix.MSG_NOSIGNAL)
}

func receive(socket *os.File, message any) (files []int, err error) {
	data, control := make([]byte, maxMessage), make([]byte, unix.CmsgSpace(4*maxFiles))
	size, controlSize, err := 0, 0, error(unix.EINTR)
	for err == unix.EINTR { //nolint:errorlint // it is the system call's own
		size, controlSize, _, _, err = unix.Recvmsg(int(socket.Fd()), data, control, unix.MSG_CMSG_CLOEXEC)
	}
	if err != nil {
		return nil, err
	}
	if size == 0 {
		return nil, io.EOF
	}
	if parts, _ := unix.ParseSocketControlMessage(control[:controlSize]); len(parts) > 0 {
		files, _ = unix.ParseUnixRights(&parts[0]) // the kernel has made it
	}
	return files, json.Unmarshal(data[:size], message)
}
