package files

import (
	"context"
	"strings"

	"github.com/slipway-project/slipway/internal/host/process"
)

// MediaType returns what file(1) says of path, and false where that program is missing. Only a
// file with contents costs a process, since only its own magic database gives its answer.
func MediaType(ctx context.Context, env process.Environment, path string) (mediaType, charset string, ok bool) {
	tool, found := env.FindTool("file")
	if !found {
		return "", "", false
	}
	switch info, _ := Lstat(path); {
	case info.IsDir():
		return "inode/directory", "binary", true
	case info.IsRegular() && info.Size == 0:
		return "inode/x-empty", "binary", true
	}
	result, err := env.Run(ctx, tool, "--brief", "--mime-type", "--mime-encoding", "--", path)
	mediaType, charset, ok = strings.Cut(strings.TrimSpace(result.Stdout), "; charset=")
	return mediaType, charset, ok && err == nil && result.Code == 0
}
