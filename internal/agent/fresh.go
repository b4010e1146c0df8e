package agent

import (
	"context"
	"os"
	"sync"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// sessionFiles decide the groups, environment and limits that sudo or su give a process, and its time zone.
func sessionFiles() []string {
	return []string{
		"/etc/passwd", "/etc/group", "/etc/environment", "/etc/default/locale",
		"/etc/security/limits.conf", "/etc/security/limits.d", "/etc/localtime",
	}
}

// ResolverFiles decide how names are looked up. Go goes on using what it has read of them for some seconds.
func ResolverFiles() []string {
	return []string{"/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf"}
}

// snapshot notes the state of files. The function that it returns reports whether one has changed since.
func snapshot(files []string) (changed func() bool) {
	before := make([]os.FileInfo, len(files))
	for i, file := range files {
		before[i], _ = os.Stat(file)
	}
	return func() bool {
		for i, file := range files {
			if now, _ := os.Stat(file); !unchanged(before[i], now) {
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

// whileFresh turns requests away once one of the files has changed. The controller then starts a
// new agent, so a user who has just joined a group has that group in the next task.
func whileFresh(files []string, handler wire.Handler) wire.Handler {
	changed := snapshot(files)
	return func(ctx context.Context, request *wire.Request) (*value.Dict, error) {
		if changed() {
			return nil, wire.ErrStale
		}
		return handler(ctx, request)
	}
}

func unchanged(before, after os.FileInfo) bool {
	if before == nil || after == nil {
		return before == nil && after == nil
	}
	return os.SameFile(before, after) && before.Size() == after.Size() && before.ModTime().Equal(after.ModTime())
}
