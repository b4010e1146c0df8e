package wire

import (
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// smallestRemembered leaves out the files that are quick to read, and with them those of /proc, which change unseen.
	smallestRemembered = 256 << 10
	// coarsestTime is the longest tick of a file system's clock. Two changes within one tick can leave the same times.
	coarsestTime = 2 * time.Second
)

// Measurements remembers the digests of large files, so that one which goes to many hosts is not read for each.
// The zero value is ready, and safe for concurrent use.
type Measurements struct {
	known sync.Map // by fileVersion: func() (File, error)
}

// fileVersion differs after any change to a file.
type fileVersion struct {
	device, inode     uint64
	size              int64
	modified, changed unix.Timespec
}

// DiskFile measures the file at path, which open reads.
func (m *Measurements) DiskFile(path string, open func() (io.ReadCloser, error)) (File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return File{}, fmt.Errorf("cannot send %s: it is not a regular file", path)
	}
	content, err := open()
	if err != nil {
		return File{}, err
	}
	defer content.Close()
	measure := sync.OnceValues(func() (File, error) {
		digest := sha1.New()
		size, err := io.Copy(digest, content)
		return File{Size: size, SHA1: hex.EncodeToString(digest.Sum(nil))}, err
	})
	version, isSettled := settledVersion(content)
	if isSettled {
		first, _ := m.known.LoadOrStore(version, measure)
		measure = first.(func() (File, error))
	}
	file, err := measure()
	if err != nil {
		m.known.Delete(version) // the next host tries again
	}
	file.Open = open
	return file, err
}

func settledVersion(content io.Reader) (version fileVersion, isSettled bool) {
	file, isFile := content.(*os.File)
	var info unix.Stat_t
	if !isFile || unix.Fstat(int(file.Fd()), &info) != nil {
		return version, false
	}
	version = fileVersion{uint64(info.Dev), info.Ino, info.Size, info.Mtim, info.Ctim} //nolint:unconvert // the type differs between systems
	return version, info.Size >= smallestRemembered && time.Since(time.Unix(info.Ctim.Unix())) > coarsestTime
}
