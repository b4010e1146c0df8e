package files

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// withInode opens only files and folders: opening a device can have effects.
func withInode(path string, use func(fd int) error) error {
	info, err := Lstat(path)
	if err != nil {
		return err
	}
	if err = unix.ENOTSUP; info.IsRegular() || info.IsDir() {
		var fd int
		if fd, err = unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0); err == nil {
			defer unix.Close(fd)
			err = use(fd)
		}
	}
	if err != nil {
		return &fs.PathError{Op: "ioctl", Path: path, Err: err}
	}
	return nil
}

func readInode(path string, request uint) (n uint32, err error) {
	err = withInode(path, func(fd int) (err error) {
		n, err = unix.IoctlGetUint32(fd, request)
		return err
	})
	return n, err
}

func readFlags(path string) (uint32, error) { return readInode(path, unix.FS_IOC_GETFLAGS) }

func writeFlags(path string, bits uint32) error {
	return withInode(path, func(fd int) error { return unix.IoctlSetPointerInt(fd, unix.FS_IOC_SETFLAGS, int(bits)) })
}

// Generation returns the inode's version, which lsattr -v shows.
func Generation(path string) (uint32, error) {
	const getVersion = unix.FS_IOC_GETFLAGS&^0xff00 | 'v'<<8
	return readInode(path, getVersion)
}
