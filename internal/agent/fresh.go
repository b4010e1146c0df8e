package agent

import (
	"context"
	"os"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// sessionFiles decide the groups, environment and limits that sudo or su give a process.
func sessionFiles() []string {
	return []string{
		"/etc/passwd", "/etc/group", "/etc/environment", "/etc/default/locale",
		"/etc/security/limits.conf", "/etc/security/limits.d",
	}
}

// whileFresh turns requests away once one of the files has changed. The controller then starts a
// new agent, so a user who has just joined a group has that group in the next task.
func whileFresh(files []string, handler wire.Handler) wire.Handler {
	atStart := make([]os.FileInfo, len(files))
	for i, file := range files {
		atStart[i], _ = os.Stat(file)
	}
	return func(ctx context.Context, request *wire.Request) (*value.Dict, error) {
		for i, file := range files {
			if now, _ := os.Stat(file); !unchanged(atStart[i], now) {
				return nil, wire.ErrStale
			}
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
