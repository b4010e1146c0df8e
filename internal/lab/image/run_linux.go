package image

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/diag"
)

// SpaceHint says what to do about a full disk.
const SpaceHint = "free some space, or set SLIPWAY_LAB_DIR to a folder on another disk"

// CheckSpace refuses to go on if dir's disk has fewer than so many bytes free.
func CheckSpace(dir string, needed uint64) error {
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	if free := disk.Bavail * uint64(disk.Bsize); free < needed {
		return diag.Errorf(diag.Pos{}, "the disk of %s is too full: %d MiB are free, and %d MiB are needed", dir, free>>20, needed>>20).
			WithHint(SpaceHint)
	}
	return nil
}

// runApart runs a script whose mounts and processes end with it, or with this program, however that ends.
func runApart(ctx context.Context, onLine func(string), script string, args ...string) error {
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-ec", "umask 022\n" + script, "sh"}, args...)...)
	cmd.Env = append(aptProxy(), "PATH="+os.Getenv("PATH")+":/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL=C")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   unix.CLONE_NEWPID | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC,
		Unshareflags: unix.CLONE_NEWNS, // which also makes every mount private
		Pdeathsig:    syscall.SIGKILL,
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	cmd.Stderr = cmd.Stdout
	runtime.LockOSThread() // Pdeathsig follows the thread
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return err
	}
	var last []string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		onLine(lines.Text())
		last = append(last[max(0, len(last)-9):], lines.Text())
	}
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("%w, after:\n    %s", err, strings.Join(last, "\n    "))
	}
	return nil
}

func explain(ctx context.Context, what string, err error, hint string) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case strings.Contains(err.Error(), "No space left") || strings.Contains(err.Error(), "enough free space"):
		hint = SpaceHint
	}
	return diag.Errorf(diag.Pos{}, "%s: %w", what, err).WithHint("%s", hint)
}

// debootstrapProgress sums up lines such as "I: Unpacking dash..." in one line for every so many.
func debootstrapProgress(progress func(string)) func(string) {
	counts := map[string]int{}
	return func(line string) {
		verb, _, _ := strings.Cut(strings.TrimPrefix(line, "I: "), " ")
		if done, ok := map[string]string{"Validating": "fetched", "Unpacking": "unpacked", "Configuring": "configured"}[verb]; ok {
			if counts[done]++; counts[done]%25 == 0 {
				progress(fmt.Sprintf("  %d packages %s", counts[done], done))
			}
		}
	}
}

func aptProgress(progress func(string)) func(string) {
	return func(line string) {
		if strings.HasPrefix(line, "Need to get") || strings.HasPrefix(line, "Fetched") {
			progress("  " + line)
		}
	}
}
