package agent

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// asFreshLogin makes each request see what a new login would. It turns requests away once something that
// shaped this process has changed, and the controller then starts a new agent. So a user who has just
// joined a group has that group in the next task.
func asFreshLogin(handler wire.Handler) wire.Handler {
	start, _ := os.Getwd() // without one, every request gets a scratch folder
	home := os.Getenv("HOME")
	filesChanged, foldersReplaced := snapshot(loginFiles(home, start)), snapshotIdentity(home, start)
	return func(ctx context.Context, request *wire.Request) (*value.Dict, error) {
		if filesChanged() || foldersReplaced() {
			return nil, wire.ErrStale
		}
		if unix.Access(cmp.Or(request.Dir, start), unix.R_OK|unix.X_OK) == nil {
			return handler(ctx, request)
		}
		// Programs such as find fail in a folder that they cannot enter. Ansible moves to a scratch folder too.
		scratch, err := os.MkdirTemp(process.Environment{Vars: request.Env}.TempDir(), ".slipway-task-")
		if err != nil {
			return nil, fmt.Errorf("this user cannot enter the working folder, and has no other: %w", err)
		}
		defer os.RemoveAll(scratch)
		request.Dir = scratch
		return handler(ctx, request)
	}
}

// loginFiles decide the groups, environment, limits and time zone that sshd, a shell, sudo or su give a process.
// Under become, the agent starts in the home of the user who logged in.
func loginFiles(home, start string) []string {
	files := []string{
		"/etc/passwd", "/etc/group", "/etc/environment", "/etc/default/locale", "/etc/locale.conf", "/etc/localtime",
		"/etc/login.defs", "/etc/security/limits.conf", "/etc/security/pam_env.conf", "/etc/sudoers",
		"/etc/bash.bashrc", "/etc/bashrc", "/etc/zsh/zshenv", "/etc/zshenv",
	}
	// A folder changes when a file is added to it, but not when one is edited in place.
	for _, pattern := range []string{"/etc/security/limits.d/*", "/etc/sudoers.d/*", "/etc/pam.d/su*", "/etc/pam.d/common-session*"} {
		matches, _ := filepath.Glob(pattern) // the patterns are well formed
		files = append(append(files, filepath.Dir(pattern)), matches...)
	}
	for dir := range map[string]bool{home: true, start: true} {
		for _, name := range []string{".bashrc", ".zshenv", ".pam_environment", ".ssh/environment"} {
			files = append(files, filepath.Join(dir, name))
		}
	}
	return files
}
