package galaxy

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

func (c *Client) git(ctx context.Context, dir string, args ...string) error {
	options := []string{"-c", "protocol.ext.allow=never"}
	if c.IgnoreCerts {
		options = append(options, "-c", "http.sslVerify=false")
	}
	command := exec.CommandContext(ctx, "git", append(options, args...)...)
	command.Dir, command.WaitDelay = dir, time.Second
	// Inside a git hook these would point the checkout at the user's own repository.
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"}, name)
	})
	if output, err := command.CombinedOutput(); err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("git %s failed (%w): %s", args[0], err, redact(strings.TrimSpace(string(output)))))
	}
	return nil
}

// clone returns a temporary checkout of a commit, branch or tag; without one, of the default branch.
func (c *Client) clone(ctx context.Context, repository, version string) (string, error) {
	if strings.HasPrefix(version, "-") {
		return "", fmt.Errorf("'%s' is not a commit, branch or tag", version)
	}
	dir, err := c.tempDir()
	if err != nil {
		return "", err
	}
	dir = filepath.Join(dir, "checkout")
	if err := c.git(ctx, "", "clone", "--quiet", "--", repository, dir); err != nil {
		return "", err
	}
	return dir, c.git(ctx, dir, "checkout", "--quiet", cmp.Or(version, "HEAD"), "--")
}
