package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

func readSized(read func([]byte) (int, error)) ([]byte, error) {
	size, err := read(nil)
	if err != nil || size == 0 {
		return nil, err
	}
	data := make([]byte, size)
	size, err = read(data)
	return data[:max(size, 0)], err
}

func readExtended(path, name string) ([]byte, error) {
	return readSized(func(into []byte) (int, error) { return unix.Lgetxattr(path, name, into) })
}

// inherit gives path the owner, mode and extended attributes of the file from, as far as this
// user may.
func inherit(path, from string, info *Info) error {
	if err := os.Chown(path, int(info.Uid), int(info.Gid)); errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.EINVAL) {
		_ = os.Chown(path, -1, int(info.Gid))
	} else if err != nil && !errors.Is(err, unix.ENOTSUP) {
		return err
	}
	// The folder's default ACL must not widen access to a file that did not have it.
	_ = unix.Lremovexattr(path, "system.posix_acl_access")
	names, _ := readSized(func(into []byte) (int, error) { return unix.Llistxattr(from, into) })
	for name := range strings.SplitSeq(string(names), "\x00") {
		// Signatures and capabilities vouch for the old contents; a write in place drops them too.
		if name == "" || name == "security.ima" || name == "security.evm" || name == "security.capability" {
			continue
		}
		data, err := readExtended(from, name)
		if err == nil {
			err = unix.Lsetxattr(path, name, data, 0)
		}
		if err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, unix.ENOTSUP) && !errors.Is(err, unix.EINVAL) {
			return fmt.Errorf("cannot keep the extended attribute %s of %s: %w", name, from, err)
		}
	}
	return chmodIfAble(path, info.Permissions())
}

// chmodIfAble is for a mode that nobody asked for, on file systems such as FAT that have none.
func chmodIfAble(path string, mode uint32) error {
	if err := chmod(path, mode); !errors.Is(err, unix.EPERM) && !errors.Is(err, unix.ENOTSUP) {
		return err
	}
	return nil
}

// ExtendedAttributes returns those of a path that can be read. It does not follow a link.
func ExtendedAttributes(path string) map[string]string {
	attributes := map[string]string{}
	names, _ := readSized(func(into []byte) (int, error) { return unix.Llistxattr(path, into) })
	for name := range strings.SplitSeq(string(names), "\x00") {
		if data, err := readExtended(path, name); name != "" && err == nil {
			attributes[name] = string(data)
		}
	}
	return attributes
}
