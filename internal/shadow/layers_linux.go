package shadow

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/value"
)

// layers are the upper folders of the overlays, which hold all that the tasks have written.
type layers struct {
	folder *os.File
	// mounts are the overlays' mount points.
	mounts []string

	mu sync.Mutex
	// entries are by their path in the shadow.
	entries map[string]*layerEntry
	// The packages and the accounts as the last task to change them left them, and what each task did to them.
	packages, accounts *ledger
	// packagers are the tasks that have changed packages.
	packagers map[int]bool
}

// layerEntry is a path that the tasks have touched.
type layerEntry struct {
	// upper is its path on the agent's side.
	upper string
	stamp stamp
	tasks []int
	// isMeant is set if a native module was told to change this very path.
	isMeant bool
}

// stamp differs after any change to a file. A folder's differs only if its own attributes have changed.
type stamp struct {
	inode          uint64
	mode, uid, gid uint32
	size           int64
	changed        syscall.Timespec
}

func newLayers(folder *os.File, mounts []string) *layers {
	return &layers{folder: folder, mounts: mounts, entries: map[string]*layerEntry{}, packagers: map[int]bool{}}
}

func (l *layers) dir() string { return fmt.Sprintf("/proc/self/fd/%d", l.folder.Fd()) }

// isWhiteout reports whether an entry of a layer stands for a path that has been removed.
func isWhiteout(info fs.FileInfo) bool {
	return info.Mode()&fs.ModeCharDevice != 0 && info.Sys().(*syscall.Stat_t).Rdev == 0
}

func stampOf(info fs.FileInfo) stamp {
	s := info.Sys().(*syscall.Stat_t)
	switch {
	case isWhiteout(info): // they all share one inode
		return stamp{}
	case info.IsDir():
		return stamp{inode: s.Ino, mode: s.Mode, uid: s.Uid, gid: s.Gid}
	}
	return stamp{s.Ino, s.Mode, s.Uid, s.Gid, s.Size, s.Ctim}
}

// scan puts what has changed since the last scan down to a task, and returns those paths. It needs the lock.
func (l *layers) scan(task int, meant []string) (changed []string) {
	entries := make(map[string]*layerEntry, len(l.entries))
	for i, mount := range l.mounts {
		upper := filepath.Join(l.dir(), strconv.Itoa(i), "upper")
		// What cannot be read has just been removed by a process that a task has left running.
		_ = filepath.Walk(upper, func(name string, info fs.FileInfo, err error) error {
			if err != nil {
				return nil //nolint:nilerr // see above
			}
			path := filepath.Join(mount, strings.TrimPrefix(name, upper))
			e, now := l.entries[path], stampOf(info)
			if e == nil || e.stamp != now {
				if e == nil {
					e = &layerEntry{upper: name}
				}
				e.stamp, e.tasks = now, withTasks(e.tasks, task)
				changed = append(changed, path)
			}
			entries[path] = e
			return nil
		})
	}
	l.entries = entries
	for _, path := range meant {
		if e := entries[path]; e != nil {
			e.isMeant, e.tasks = true, withTasks(e.tasks, task)
		}
	}
	return changed
}

// shortage says that a request has run out of room, if it may have.
func (l *layers) shortage(result *value.Dict) string {
	var usage unix.Statfs_t
	if unix.Fstatfs(int(l.folder.Fd()), &usage) != nil {
		return ""
	}
	said := result.GetString("msg") + result.GetString("stderr") + result.GetString("comment") + result.GetDict("changes").GetString("stderr")
	if usage.Bfree > usage.Blocks/100 && usage.Ffree > 0 && !strings.Contains(strings.ToLower(said), "no space left") {
		return ""
	}
	return fmt.Sprintf("it needs more room than the shadow's %d MiB; --shadow-size gives more", usage.Blocks*uint64(usage.Bsize)>>20)
}

var (
	ourFile = regexp.MustCompile(`/(\.slipway[^/]*|slipway-\d+|\.ansible_async|\.ansible/tmp)(/|$)`)
	// incidentalFile matches caches, logs, locks, the package databases, and the spare copies that some tools keep.
	incidentalFile = regexp.MustCompile(`^/(run|var/(cache|log|backups|lock|lib/(apt|dpkg|ucf|rpm|dnf|pacman|sudo|systemd/(deb-systemd.*|catalog|timers))))(/|$)` +
		`|/(__pycache__|\.cache)(/|$)|/\.ansible$|^/(usr/lib/sysimage|lib/apk/db)/` +
		`|^/etc/(ld\.so\.cache|\.pwd\.lock|(passwd|group|g?shadow|sub[ug]id)(-|\.lock))$`)
)

// isOurs reports whether a path is one of those that the agent or Ansible's modules work with.
func isOurs(path string) bool { return ourFile.MatchString(path) }

func isIncidental(path string) bool { return incidentalFile.MatchString(path) }
