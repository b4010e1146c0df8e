// Package relay is the host's side of a connection that can only run one command to its end at a time.
//
// The agent's protocol needs a stream. So a server stays on the host and starts the processes, and the controller
// runs a short command for each exchange, which hands the server input and takes what the processes have printed.
package relay

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// The names of files in the relay's folder.
const (
	ProgramFile = "agent"
	RequestFile = "request"
	socketFile  = "socket"
)

// ReplyMark comes before a reply on its line, to tell it from whatever else the connection prints.
const ReplyMark = "slipway-relay:"

// Abandonment is how long a server waits for an exchange before it takes the controller for gone.
const Abandonment = 2 * time.Minute

// Request is the controller's half of an exchange.
type Request struct {
	Inputs []Input
	// Wait is how long the server may wait for output if it has none.
	Wait time.Duration
	// IsLast ends the server, and the input of its processes.
	IsLast bool
}

// Input concerns one process. Its fields take effect in their order.
type Input struct {
	Process int
	// Start is a line for /bin/sh. OnTerminal gives it a terminal.
	Start      string
	OnTerminal bool
	Data       []byte
	EndsInput  bool
	Stops      bool
}

// Output is something that a process has done.
type Output struct {
	Process        int
	Stdout, Stderr []byte
	// ExitCode is set in its last.
	ExitCode *int
}

// Run carries out "agent relay DIR VERB". The verb start starts a server, and returns once it listens.
// The verbs stdin and file make an exchange with a request from there.
func Run(dir, verb string) (exitCode int) {
	// A socket's whole path may be too long for the system.
	home, _ := os.Getwd() // processes then start in the root
	err := os.Chdir(dir)
	if err == nil {
		switch verb {
		case "start":
			err = start(dir, home)
		case "serve":
			err = serve(dir, os.Getenv(homeVariable))
		default:
			err = exchange(verb == "file")
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// homeVariable tells a server where its processes start.
const homeVariable = "SLIPWAY_RELAY_HOME"

func start(dir, home string) error {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socketFile})
	if err != nil {
		return err
	}
	socket, err := listener.File()
	if err != nil {
		return err
	}
	server := exec.Command(filepath.Join(dir, ProgramFile), "agent", "relay", dir, "serve")
	server.ExtraFiles, server.Env = []*os.File{socket}, append(os.Environ(), homeVariable+"="+home)
	server.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return server.Start()
}

func exchange(isInFile bool) (err error) {
	request := os.Stdin
	if isInFile {
		if request, err = os.Open(RequestFile); err != nil {
			return err
		}
		if err := os.Remove(RequestFile); err != nil {
			return err
		}
	}
	server, err := net.Dial("unix", socketFile)
	if err != nil {
		return errors.New("the relay has ended: this connection may not let a process outlive its command")
	}
	defer server.Close()
	// Some connections never end a command's input, so only the one value is read.
	var message json.RawMessage
	if err := json.NewDecoder(request).Decode(&message); err != nil {
		return err
	}
	if _, err := server.Write(message); err != nil {
		return err
	}
	fmt.Print("\n" + ReplyMark)
	_, err = io.Copy(os.Stdout, server)
	return err
}
