package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// A locker is the file in which an agent leaves the outcomes that its controller may lack. The agent holds
// it locked and empty while it lives, and removes it after a goodbye that says that all was recorded. So a
// later agent can wait for the lock, and then finds either the outcomes or, after a kill, an empty file.
type locker struct {
	// path is empty if no folder would take the file.
	path string
	file *os.File
}

const (
	lockerPrefix = "outcomes-"
	// Lockers that nobody has collected go after keptAge, which is a record's, or when there are more than keptLockers.
	keptAge       = 30 * 24 * time.Hour
	keptLockers   = 100
	crowdInterval = 2 * time.Second

	// A later agent gives a locker wantedMode to tell its owner that the controller has moved on.
	ownMode, wantedMode = 0o600, 0o400
	// Waking an idle agent costs about as much as a task, and a machine with many containers has many agents.
	watchInterval = 4 * time.Second
	lockInterval  = 20 * time.Millisecond
)

func newLocker() locker {
	for _, dir := range lockerFolders() {
		if !filepath.IsAbs(dir) || !makePrivateFolder(dir) {
			continue
		}
		pruneLockers(dir)
		path := filepath.Join(dir, lockerPrefix+rand.Text())
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, ownMode)
		if err != nil {
			continue
		}
		if file.Chmod(ownMode) == nil && tryLock(file, syscall.LOCK_EX) {
			return locker{path, file}
		}
		file.Close()
		os.Remove(path)
	}
	return locker{}
}

// lockerFolders starts with the agent's own, if the controller placed it there.
func lockerFolders() (dirs []string) {
	if self, err := os.Executable(); err == nil && strings.HasPrefix(filepath.Base(self), "agent-") {
		dirs = append(dirs, filepath.Dir(self))
	}
	return append(dirs, sharedFolders()...)
}

// sharedFolders are the same for every agent of this user, wherever it was placed.
func sharedFolders() (dirs []string) {
	for _, parent := range []string{cmp.Or(os.Getenv("TMPDIR"), "/var/tmp"), "/tmp", "/dev/shm"} {
		dirs = append(dirs, fmt.Sprintf("%s/slipway-%d", parent, os.Geteuid()))
	}
	return dirs
}

// PrivateFolders lists the folders in which this user's agents keep files, the preferred one first. It makes only that one.
func PrivateFolders() (dirs []string) {
	for _, dir := range lockerFolders() {
		info, err := os.Lstat(dir)
		isThere := err == nil && info.IsDir() && isPrivate(info)
		if filepath.IsAbs(dir) && !slices.Contains(dirs, dir) && (isThere || (dirs == nil && makePrivateFolder(dir))) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func makePrivateFolder(dir string) bool {
	_ = os.Mkdir(dir, 0o700) // it is usually there
	info, err := os.Lstat(dir)
	return err == nil && info.IsDir() && isPrivate(info)
}

func isPrivate(info fs.FileInfo) bool {
	return int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() && info.Mode().Perm()&0o077 == 0
}

func tryLock(file *os.File, kind int) bool {
	return syscall.Flock(int(file.Fd()), kind|syscall.LOCK_NB) == nil
}

func pruneLockers(dir string) {
	// Hosts that share the folder start together, and only the first need go through the lockers of all.
	if info, err := os.Stat(dir); err == nil && time.Since(info.ModTime()).Abs() < crowdInterval {
		return
	}
	entries, _ := os.ReadDir(dir)
	var lockers []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(info.Name(), lockerPrefix) {
			lockers = append(lockers, info)
		}
	}
	slices.SortFunc(lockers, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for i, info := range lockers {
		age := time.Since(info.ModTime())
		// A file that was made a moment ago may not be locked yet.
		if age < time.Minute || (i < keptLockers && age < keptAge) {
			continue
		}
		if file, err := openLocker(filepath.Join(dir, info.Name())); err == nil {
			if tryLock(file, syscall.LOCK_SH) {
				os.Remove(file.Name())
			}
			file.Close()
		}
	}
}

// watch calls hangUp once a later agent wants the locker. A connection can be dead for long without the host noticing.
func (l locker) watch(ctx context.Context, hangUp func()) {
	for l.file != nil && sleep(ctx, watchInterval) == nil {
		if info, err := l.file.Stat(); err == nil && info.Mode().Perm() == wantedMode {
			hangUp()
		}
	}
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// close leaves the outcomes in the locker, or removes it if they are nil.
func (l locker) close(outcomes []byte) error {
	if l.file == nil {
		return nil
	}
	defer l.file.Close()
	if outcomes == nil {
		os.Remove(l.path) // a task may have cleared the folder
		return nil
	}
	if _, err := l.file.Write(outcomes); err != nil {
		return err
	}
	return l.file.Sync()
}

// openLocker opens nothing but a locker of this user.
func openLocker(path string) (*os.File, error) {
	if !strings.HasPrefix(filepath.Base(path), lockerPrefix) {
		return nil, fs.ErrNotExist
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || !isPrivate(info) {
		file.Close()
		return nil, fs.ErrNotExist
	}
	return file, nil
}

// withLockers answers the requests that are about the lockers of earlier agents.
func withLockers(handler wire.Handler) wire.Handler {
	return func(ctx context.Context, request *wire.Request) (*value.Dict, error) {
		switch request.Op {
		case wire.OpCollect:
			outcomes, err := collect(ctx, request.Args.GetString("locker"), request.Detached)
			return value.DictOf("outcomes", value.Bytes(outcomes)), err
		case wire.OpDiscard:
			paths, _ := value.AsSlice(request.Args.Get("lockers"))
			for _, path := range paths {
				discard(value.Str(path))
			}
			return &value.Dict{}, nil
		}
		return handler(ctx, request)
	}
}

// collect gives nothing if the locker has gone, as it may after a reboot.
func collect(ctx context.Context, path string, detached <-chan struct{}) ([]byte, error) {
	file, err := openLocker(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	_ = file.Chmod(wantedMode) // without it, the owner ends when the host gives its connection up
	for !tryLock(file, syscall.LOCK_SH) {
		select {
		case <-time.After(lockInterval):
		case <-detached:
			return nil, wire.ErrCutShort
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return io.ReadAll(io.LimitReader(file, wire.MaxMessage))
}

func discard(path string) {
	if file, err := openLocker(path); err == nil {
		_ = file.Chmod(wantedMode) // its owner may still be waiting on a dead connection
		os.Remove(path)
		file.Close()
	}
}
