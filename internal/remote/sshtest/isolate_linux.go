package sshtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const (
	// stageVariable holds the mount namespace that the tests came from, once they have left it.
	stageVariable = "SSHTEST_LEFT"
	// isolatedMark exists only in the private /run.
	isolatedMark = "/run/sshtest"
)

// Isolate runs the tests in mount, network, host name and process namespaces of their own. There,
// loopback is the only network, writes to the system's folders are thrown away, and no process
// outlives the tests. It returns the exit code for TestMain.
func Isolate(m *testing.M) int {
	if isolated() { // a test has started this program again
		return m.Run()
	}
	here, err := os.Readlink("/proc/self/ns/mnt")
	switch left := os.Getenv(stageVariable); {
	case err != nil:
	case left == "" || left == here:
		var exitCode int
		if exitCode, err = runAgainApart(here); err == nil {
			return exitCode
		}
	default:
		if err = furnish(); err == nil {
			return m.Run()
		}
	}
	fmt.Fprintln(os.Stderr, "these tests need root, to make namespaces:", err)
	return 1
}

func isolated() bool {
	_, err := os.Stat(isolatedMark)
	return err == nil
}

func runAgainApart(here string) (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	// The shell is the first process there, and reaps the orphans.
	cmd := exec.Command("/bin/sh", append([]string{"-c", `"$@"; exit $?`, "sh", self}, os.Args[1:]...)...)
	cmd.Env = append(os.Environ(), stageVariable+"="+here)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWUTS,
		Unshareflags: unix.CLONE_NEWNS, // which also makes every mount private
		Pdeathsig:    syscall.SIGKILL,
	}
	runtime.LockOSThread() // Pdeathsig follows the thread
	defer runtime.UnlockOSThread()
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	return 0, err
}

func furnish() error {
	for _, fresh := range [][2]string{{"proc", "/proc"}, {"tmpfs", "/run"}, {"tmpfs", "/dev/shm"}} {
		if err := unix.Mount(fresh[0], fresh[1], fresh[0], 0, ""); err != nil {
			return fmt.Errorf("mount %s: %w", fresh[1], err)
		}
	}
	for _, dir := range []string{"/etc", "/home", "/opt", "/root", "/srv", "/tmp", "/usr", "/var"} {
		if err := discardWrites(dir); err != nil {
			return fmt.Errorf("overlay on %s: %w", dir, err)
		}
	}
	if output, err := exec.Command("ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	// sudo looks up the machine's name, which must not wait for a name server.
	return errors.Join(unix.Sethostname([]byte("localhost")), os.Chmod("/run", 0o755), os.Mkdir("/run/sshd", 0o755),
		os.WriteFile("/etc/hosts", []byte("127.0.0.1 localhost\n"), 0o644), os.Mkdir(isolatedMark, 0o700))
}

func discardWrites(dir string) error {
	info, err := os.Stat(dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	upper, work := filepath.Join("/run/layers", dir, "upper"), filepath.Join("/run/layers", dir, "work")
	if err := errors.Join(os.MkdirAll(upper, 0o700), os.MkdirAll(work, 0o700), os.Chmod(upper, info.Mode())); err != nil {
		return err
	}
	return unix.Mount("overlay", dir, "overlay", 0, fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", dir, upper, work))
}
