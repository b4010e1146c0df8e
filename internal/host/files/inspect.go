// Package files inspects and changes files. An Editor makes the changes, through the door of package change, so
// in check mode it takes the same decisions and skips only the system calls that write.
package files

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// maxLinks is how many symbolic links one path may pass through, as in Linux.
const maxLinks = 40

// Info is what stat(2) says of a file.
type Info struct{ unix.Stat_t }

// Stat follows links.
func Stat(path string) (*Info, error) { return stat(path, unix.Stat) }

// Lstat describes a link itself.
func Lstat(path string) (*Info, error) { return stat(path, unix.Lstat) }

func stat(path string, call func(string, *unix.Stat_t) error) (*Info, error) {
	var info Info
	err := call(path, &info.Stat_t)
	for err == unix.EINTR { //nolint:errorlint // a bare errno
		err = call(path, &info.Stat_t)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return &info, nil
}

// Is reports whether the file has a type such as unix.S_IFDIR. A nil Info has none.
func (i *Info) Is(fileType uint32) bool { return i != nil && i.bits()&unix.S_IFMT == fileType }

// IsDir reports whether the file is a folder.
func (i *Info) IsDir() bool { return i.Is(unix.S_IFDIR) }

// IsLink reports whether the file is a symbolic link.
func (i *Info) IsLink() bool { return i.Is(unix.S_IFLNK) }

// IsRegular reports whether the file is an ordinary one.
func (i *Info) IsRegular() bool { return i.Is(unix.S_IFREG) }

// Permissions returns the twelve bits that chmod sets.
func (i *Info) Permissions() uint32 { return i.bits() & allPermissions }

func (i *Info) bits() uint32 { return uint32(i.Mode) } //nolint:unconvert // 16 bits on macOS

// SameFile reports whether both are one inode.
func (i *Info) SameFile(other *Info) bool {
	return i != nil && other != nil && i.Dev == other.Dev && i.Ino == other.Ino
}

// Exists follows links.
func Exists(path string) bool {
	_, err := Stat(path)
	return err == nil
}

// IsDir follows links.
func IsDir(path string) bool {
	info, _ := Stat(path)
	return info.IsDir()
}

// IsLink reports whether path is a symbolic link.
func IsLink(path string) bool {
	info, _ := Lstat(path)
	return info.IsLink()
}

// Join puts name under dir without cleaning either. An absolute name stands alone.
func Join(dir, name string) string {
	switch {
	case dir == "" || strings.HasPrefix(name, "/"):
		return name
	case strings.HasSuffix(dir, "/"):
		return dir + name
	}
	return dir + "/" + name
}

// Split cuts path at its last slash without cleaning it. The folder of a bare name is ".".
func Split(path string) (dir, name string) {
	dir, name = filepath.Split(path)
	if trimmed := strings.TrimRight(dir, "/"); trimmed != "" {
		return trimmed, name
	}
	if dir == "" {
		dir = "."
	}
	return dir, name
}

// RealPath returns path as an absolute one with its links resolved, as far as it exists.
func RealPath(path string) string {
	resolved, links := "/", 0
	if !filepath.IsAbs(path) {
		resolved, _ = unix.Getwd()
	}
	for path != "" {
		var name string
		name, path, _ = strings.Cut(path, "/")
		next := filepath.Join(resolved, name)
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			resolved = next
			continue
		}
		if links++; filepath.IsAbs(target) {
			resolved = "/"
		}
		path = target + "/" + path
	}
	return resolved
}

// NewHash returns the hash with a name such as "sha256".
func NewHash(algorithm string) (hash.Hash, error) {
	switch algorithm {
	case "md5":
		return md5.New(), nil
	case "sha1":
		return sha1.New(), nil
	case "sha224":
		return sha256.New224(), nil
	case "sha256":
		return sha256.New(), nil
	case "sha384":
		return sha512.New384(), nil
	case "sha512":
		return sha512.New(), nil
	}
	return nil, fmt.Errorf("unknown checksum algorithm '%s'; use md5, sha1, sha224, sha256, sha384 or sha512", algorithm)
}

// Checksum returns a file's digest in hex.
func Checksum(path, algorithm string) (string, error) {
	digest, err := NewHash(algorithm)
	if err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if _, err := io.Copy(digest, file); err != nil {
		return "", err
	}
	return hex.EncodeToString(digest.Sum(nil)), nil
}

// ReadLimit bounds a file that is read into memory, in bytes.
const ReadLimit = 256 << 20

// Read returns a file's contents, or an error if it holds more than limit bytes.
func Read(path string, limit int64) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	tooLarge := fmt.Errorf("%s is larger than the limit of %d MiB", path, limit>>20)
	if info, err := file.Stat(); err == nil && info.Size() > limit && !strings.HasPrefix(path, "/proc/") {
		return "", tooLarge
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return "", tooLarge
	}
	return string(data), err
}
