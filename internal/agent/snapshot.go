package agent

import (
	"os"
	"sync"
)

// ResolverFiles decide how names are looked up. Go goes on using what it has read of them for some seconds.
func ResolverFiles() []string {
	return []string{"/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf"}
}

// snapshot notes the state of files. The function that it returns reports whether one has changed since.
func snapshot(files []string) (changed func() bool) { return watch(files, unchanged) }

// snapshotIdentity is snapshot for folders whose contents do not matter: only their coming, going or replacement counts.
func snapshotIdentity(dirs ...string) (replaced func() bool) { return watch(dirs, isSameFile) }

func watch(files []string, isAlike func(before, after os.FileInfo) bool) (changed func() bool) {
	before := make([]os.FileInfo, len(files))
	for i, file := range files {
		before[i], _ = os.Stat(file)
	}
	return func() bool {
		for i, file := range files {
			if now, _ := os.Stat(file); !isAlike(before[i], now) {
				return true
			}
		}
		return false
	}
}

// SnapshotOnFirstUse is for files that matter only once they have been read. The function that it
// returns reports whether one has changed since its own first call.
func SnapshotOnFirstUse(files []string) (changed func() bool) {
	var once sync.Once
	var since func() bool
	return func() bool {
		first := false
		once.Do(func() { since, first = snapshot(files), true })
		return !first && since()
	}
}

func isSameFile(before, after os.FileInfo) bool {
	if before == nil || after == nil {
		return before == nil && after == nil
	}
	return os.SameFile(before, after)
}

func unchanged(before, after os.FileInfo) bool {
	return isSameFile(before, after) && (before == nil || (before.Size() == after.Size() && before.ModTime().Equal(after.ModTime())))
}
