package files

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// createUnnamed makes a file in name's folder that is gone when it is closed, unless giveName is called.
func createUnnamed(name string) (*os.File, error) {
	dir, _ := Split(name)
	fd, err := unix.Open(dir, unix.O_TMPFILE|unix.O_RDWR|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

func giveName(file *os.File) error {
	return unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(int(file.Fd())), unix.AT_FDCWD, file.Name(), unix.AT_SYMLINK_FOLLOW)
}
