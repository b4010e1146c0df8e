package transport

import (
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
)

type localConn struct{}

// Local returns the connection to this machine. Its commands start in the working folder.
func Local() Conn { return localConn{} }

func (localConn) Usable() bool             { return true }
func (localConn) Check(time.Duration) bool { return true }
func (localConn) Close()                   {}

func (localConn) Start(_ context.Context, command Command) (process *Process, err error) {
	cmd := exec.Command("/bin/sh", "-c", command.Line)
	if command.Terminal {
		process, err = spawnOnTerminal(cmd)
	} else {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: command.OwnGroup}
		process, err = spawn(cmd, pipeInput, nil)
	}
	if err == nil {
		process.leave = func() { closeFiles(process.files) }
	}
	return process, err
}

// channelMaker makes a stream between this process and a child.
type channelMaker func() (ours, theirs *os.File, err error)

func pipeInput() (ours, theirs *os.File, err error) {
	theirs, ours, err = os.Pipe()
	return ours, theirs, err
}

// spawn starts a program on this machine, with its output on pipes. judge, if set, may turn its
// exit code into an error.
func spawn(cmd *exec.Cmd, input channelMaker, judge func(exitCode int) error) (*Process, error) {
	var ours, theirs []*os.File
	defer func() { closeFiles(theirs) }()
	for _, open := range []channelMaker{input, os.Pipe, os.Pipe} {
		ourEnd, theirEnd, err := open()
		if err != nil {
			closeFiles(ours)
			return nil, err
		}
		ours, theirs = append(ours, ourEnd), append(theirs, theirEnd)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs[0], theirs[1], theirs[2]
	return supervise(cmd, &Process{Stdin: ours[0], Stdout: ours[1], Stderr: ours[2]}, ours, judge)
}

// terminalInput stays open, because closing it would take the output away too.
type terminalInput struct{ io.Writer }

func (terminalInput) Close() error { return nil }

func spawnOnTerminal(cmd *exec.Cmd) (*Process, error) {
	ours, theirs, err := pty.Open()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs, theirs, theirs
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	process := &Process{Stdin: terminalInput{ours}, Stdout: ours, Stderr: strings.NewReader(""), HasTerminal: true}
	return supervise(cmd, process, []*os.File{ours}, nil)
}

func supervise(cmd *exec.Cmd, process *Process, files []*os.File, judge func(int) error) (*Process, error) {
	if err := cmd.Start(); err != nil {
		closeFiles(files)
		return nil, err
	}
	process.exited, process.files = make(chan struct{}), files
	process.Close = sync.OnceFunc(func() {
		// sudo passes on the first signal, but could not pass on the second.
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
			if isClosed(process.exited) {
				break
			}
			if attributes := cmd.SysProcAttr; attributes != nil && (attributes.Setpgid || attributes.Setsid) {
				_ = syscall.Kill(-cmd.Process.Pid, signal)
			} else {
				_ = cmd.Process.Signal(signal)
			}
			closesWithin(process.exited, time.Second)
		}
		closeFiles(files)
	})
	go func() {
		_ = cmd.Wait() // the state has it all
		exitCode := cmd.ProcessState.ExitCode()
		if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			exitCode = 128 + int(status.Signal())
		}
		var err error
		if judge != nil {
			err = judge(exitCode)
		}
		process.finish(exitCode, err)
	}()
	return process, nil
}

func closeFiles(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}
