package boot

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/lab/cgroup"
)

// reportBooted is what a keeper reports once the host's init runs. Anything else is an error's text.
const reportBooted = "booted"

// PowerOn returns once the host's init is running. The host outlives the caller.
func PowerOn(spec Spec) error {
	if len(os.Args) > 1 && os.Args[1] == HelperArgument { // it would go on starting copies of itself
		return errors.New("this program was started as a lab's helper, but does not serve as one")
	}
	// The lock passes to the keeper as it is born, so there is no moment at which PowerOff could miss it.
	power, err := os.OpenFile(filepath.Join(spec.Dir, powerFile), os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer power.Close()
	if err := unix.FcntlFlock(power.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}); err != nil {
		return fmt.Errorf("it is running already: %w", err)
	}
	encoded, err := json.Marshal(spec)
	if err == nil {
		err = os.WriteFile(filepath.Join(spec.Dir, specFile), encoded, 0o600)
	}
	if err != nil {
		return err
	}
	console, err := os.Create(filepath.Join(spec.Dir, consoleFile))
	if err != nil {
		return err
	}
	defer console.Close()
	reports, reporter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reports.Close()

	keeper := helper(roleKeeper, spec.Dir)
	keeper.Stdout, keeper.Stderr, keeper.ExtraFiles = console, console, []*os.File{reporter, power}
	keeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err = keeper.Start()
	reporter.Close()
	if err != nil {
		return err
	}
	go keeper.Wait() //nolint:errcheck // only to reap it, in a caller that lives long
	report, _ := io.ReadAll(reports)
	if string(report) != reportBooted {
		return errors.New(strings.TrimSpace(string(report) + "\n" + Console(spec.Dir)))
	}
	return nil
}

func helper(role, dir string) *exec.Cmd {
	// Unlike a path, /proc/self/exe still works after the program has been replaced.
	return &exec.Cmd{Path: "/proc/self/exe", Args: []string{"slipway", HelperArgument, role, dir}, Dir: "/", Env: []string{"GOMAXPROCS=1"}}
}

// Running reports whether the host in dir has power. Any user may ask.
func Running(dir string) bool {
	power, err := os.Open(filepath.Join(dir, powerFile))
	if err != nil {
		return false
	}
	defer power.Close()
	lock := unix.Flock_t{Type: unix.F_RDLCK}
	return unix.FcntlFlock(power.Fd(), unix.F_OFD_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK
}

// PowerOff kills the host and its keeper, whatever point they have reached, and removes their control group.
func PowerOff(dir string, group cgroup.Group) error {
	// A keeper that was only just started has yet to join the group.
	for giveUp := time.Now().Add(time.Minute); Running(dir); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(giveUp) {
			return fmt.Errorf("the process that holds %s does not end", filepath.Join(dir, powerFile))
		}
		group.Kill()
	}
	return group.Remove()
}

// Console returns the end of what the host has printed since it was powered on.
func Console(dir string) string {
	log, _ := os.ReadFile(filepath.Join(dir, consoleFile))
	return strings.TrimSpace(string(log[max(0, len(log)-2000):]))
}

// WipeDisk discards all that a host, which must be off, has written.
func WipeDisk(dir string) error {
	// The rename makes it all or nothing, so that no host boots from half a disk.
	discarded := filepath.Join(dir, diskDir+".discarded")
	if err := removeTree(discarded); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(dir, diskDir), discarded); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return removeTree(discarded)
}

// removeTree also removes what a host has marked with chattr +i or +a.
func removeTree(root string) error {
	if err := os.RemoveAll(root); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	const immutable, appendOnly = 0x10, 0x20
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() && !entry.Type().IsRegular() {
			return nil // the second removal reports what is left
		}
		if fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0); err == nil {
			if flags, err := unix.IoctlGetUint32(fd, unix.FS_IOC_GETFLAGS); err == nil {
				_ = unix.IoctlSetPointerInt(fd, unix.FS_IOC_SETFLAGS, int(flags&^(immutable|appendOnly)))
			}
			unix.Close(fd)
		}
		return nil
	})
	return os.RemoveAll(root)
}
