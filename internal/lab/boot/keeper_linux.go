package boot

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	roleKeeper = "keep"
	roleInit   = "init"

	// A helper reports on the first of these. The second is the keeper's lock on the power file.
	reportFD, powerFD = 3, 4

	// shortestBoot keeps a host that reboots as soon as it starts from taking the whole machine.
	shortestBoot = time.Second
)

// RunHelper does the work of a process that was started with HelperArgument and then args.
func RunHelper(args []string) (exitCode int) {
	if len(args) != 2 || args[0] != roleKeeper && args[0] != roleInit {
		fmt.Fprintln(os.Stderr, HelperArgument, "is for Slipway's own use")
		return 2
	}
	// Namespaces, filters and the signal for a parent's death all belong to a thread.
	runtime.LockOSThread()
	syscall.CloseOnExec(reportFD)
	syscall.CloseOnExec(powerFD)
	syscall.Umask(0o022)
	report := os.NewFile(reportFD, "report")
	var spec Spec
	encoded, err := os.ReadFile(filepath.Join(args[1], specFile))
	if err == nil {
		err = json.Unmarshal(encoded, &spec)
	}
	if err == nil && args[0] == roleKeeper {
		err = keep(spec, report)
	} else if err == nil {
		err = becomeInit(spec)
	}
	if err == nil {
		return 0
	}
	if _, unheard := io.WriteString(report, err.Error()); unheard != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	return 1
}

func keep(spec Spec, report *os.File) error {
	own, system := spec.Group.Child("keeper"), spec.Group.Child("system")
	if err := errors.Join(spec.Group.Create(), own.Create()); err != nil {
		return err
	}
	if err := own.Add(os.Getpid()); err != nil {
		return err
	}
	for {
		began := time.Now()
		init, err := startInit(spec)
		if err != nil {
			return err
		}
		_, _ = io.WriteString(report, reportBooted) // nobody listens after the first boot
		report.Close()
		_ = init.Wait()
		if err := errors.Join(spec.Network.Detach(spec.Port), system.Remove()); err != nil {
			return err
		}
		// This is how the kernel reports a reboot in a process namespace. A power-off is SIGINT.
		if status := init.ProcessState.Sys().(syscall.WaitStatus); !status.Signaled() || status.Signal() != syscall.SIGHUP {
			return nil
		}
		time.Sleep(time.Until(began.Add(shortestBoot)))
	}
}

// startInit returns once the host's first process has become systemd.
func startInit(spec Spec) (*exec.Cmd, error) {
	reports, reporter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer reports.Close()
	init := helper(roleInit, spec.Dir)
	init.Stdout, init.Stderr, init.ExtraFiles = os.Stdout, os.Stderr, []*os.File{reporter}
	init.SysProcAttr = &syscall.SysProcAttr{
		Setsid:     true,
		Cloneflags: unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC,
	}
	goAhead, err := init.StdinPipe()
	if err == nil {
		err = init.Start()
	}
	reporter.Close()
	if err != nil {
		return nil, fmt.Errorf("cannot make namespaces: %w", err)
	}
	defer goAhead.Close()

	system := spec.Group.Child("system")
	if err = system.Create(); err == nil {
		err = errors.Join(system.Add(init.Process.Pid), spec.Network.Attach(spec.Port, init.Process.Pid))
	}
	if err == nil {
		_, _ = goAhead.Write([]byte{1})
		if report, _ := io.ReadAll(reports); len(report) > 0 {
			err = errors.New(string(report))
		}
	}
	if err != nil {
		_ = init.Process.Kill()
		_ = init.Wait()
		return nil, err
	}
	return init, nil
}
