package shadow

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// runKeeper builds the shadow, and starts workers until the agent closes standard input. The kernel then ends every
// process in the shadow, and drops its mounts.
func runKeeper(sizeText string) error {
	size, err := strconv.ParseInt(sizeText, 10, 64)
	if err != nil || os.Getpid() != 1 {
		return errors.New("this keeps a shadow that an agent has made, and is not for use by hand")
	}
	// A task that signals process 1 must not end the shadow. Ignoring the signals would pass on to the workers.
	signal.Notify(make(chan os.Signal, 1))
	// Tasks tell the init system by the name of process 1.
	initName, _ := os.ReadFile("/proc/1/comm")
	plan, layers, err := build(size)
	if err != nil {
		return err
	}
	_ = os.WriteFile("/proc/self/comm", initName[:max(0, len(initName)-1)], 0) // the agent stands in for that file too

	// What this thread gives up, every process that it starts lacks.
	runtime.LockOSThread()
	if err := dropCapabilities(); err != nil {
		return err
	}
	listener, err := installFilter()
	if err != nil {
		return err
	}
	// The filter would hold up this thread's message until the agent, which is waiting for it, had judged it.
	sent := make(chan error)
	go func() { sent <- send(os.Stdin, plan, listener, layers) }()
	if err := errors.Join(<-sent, unix.Close(listener), unix.Close(layers)); err != nil {
		return err
	}
	go reapOrphans()
	return takeOrders()
}

func takeOrders() error {
	for {
		var wanted order
		files, err := receive(os.Stdin, &wanted)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil || len(files) != 2 {
			return fmt.Errorf("the agent's order makes no sense: %w", err)
		}
		pid := startWorker(wanted, files[0], files[1])
		if err := errors.Join(unix.Close(files[0]), unix.Close(files[1]), send(os.Stdin, pid)); err != nil {
			return err
		}
	}
}

// startWorker returns 0 if it could not. The reason is then on the worker's connection.
func startWorker(wanted order, requests, questions int) int {
	encoded, _ := json.Marshal(wanted) // they are only strings
	pid, err := syscall.ForkExec("/proc/self/exe", []string{"slipway", "agent", workerRole, string(encoded)}, &syscall.ProcAttr{
		Env: os.Environ(), Files: []uintptr{uintptr(requests), uintptr(requests), 2, uintptr(questions)}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		_, _ = unix.Write(requests, []byte(err.Error()+"\n"))
	}
	return pid
}

func reapOrphans() {
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGCHLD)
	for range ended {
		for pid := 1; pid > 0; {
			pid, _ = syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		}
	}
}

// dropCapabilities leaves root only its power over files and accounts, which reaches no further than the shadow.
func dropCapabilities() error {
	kept := []uintptr{
		unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_KILL,
		unix.CAP_SETGID, unix.CAP_SETUID, unix.CAP_SETPCAP, unix.CAP_SETFCAP, unix.CAP_LINUX_IMMUTABLE,
	}
	for capability := range uintptr(64) {
		if slices.Contains(kept, capability) {
			continue
		}
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); err != nil && !errors.Is(err, unix.EINVAL) {
			return fmt.Errorf("cannot drop a capability: %w", err)
		}
	}
	// Root would get back through these what the bounding set no longer gives.
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	err := unix.Capget(&header, &sets[0])
	sets[0].Inheritable, sets[1].Inheritable = 0, 0
	if err = errors.Join(err, unix.Capset(&header, &sets[0])); err != nil {
		return fmt.Errorf("cannot drop inheritable capabilities: %w", err)
	}
	return nil
}
