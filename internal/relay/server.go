package relay

import (
	"encoding/json"
	"io"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
)

const (
	chunkSize = 32 << 10
	// maxChunks bounds a reply, and the output that waits for one.
	maxChunks = 32
	// gathering is how long a reply waits for more, once it has something.
	gathering = 2 * time.Millisecond
)

type server struct {
	home      string
	outputs   chan Output
	processes map[int]*process
}

// process is a command that the controller has started.
type process struct {
	command *exec.Cmd
	stdin   *os.File
	// written is closed once all input so far has been taken.
	written chan struct{}
}

func serve(dir, home string) error {
	defer os.RemoveAll(dir)
	if err := os.Unsetenv(homeVariable); err != nil {
		return err
	}
	inherited := os.NewFile(3, socketFile)
	listener, err := net.FileListener(inherited)
	if err != nil {
		return err
	}
	inherited.Close()
	s := &server{home: home, outputs: make(chan Output, maxChunks), processes: map[int]*process{}}
	for {
		if err := listener.(*net.UnixListener).SetDeadline(time.Now().Add(Abandonment)); err != nil {
			return err
		}
		client, err := listener.Accept()
		if err != nil {
			return err
		}
		var request Request
		if err := json.NewDecoder(client).Decode(&request); err != nil {
			return err
		}
		if request.IsLast {
			return os.RemoveAll(dir) // before the client learns that it is over
		}
		for _, input := range request.Inputs {
			s.take(input)
		}
		// Output that has not arrived is lost, so the streams cannot go on.
		if err := json.NewEncoder(client).Encode(s.gather(request.Wait)); err != nil {
			return err
		}
		client.Close()
	}
}

func (s *server) gather(wait time.Duration) []Output {
	outputs := []Output{}
	for len(outputs) < maxChunks {
		select {
		case output := <-s.outputs:
			outputs, wait = append(outputs, output), gathering
			if output.ExitCode != nil {
				delete(s.processes, output.Process)
			}
		case <-time.After(max(wait, gathering)):
			return outputs
		}
	}
	return outputs
}

func (s *server) take(input Input) {
	if input.Start != "" {
		if err := s.start(input); err != nil {
			go func() { s.outputs <- Output{Process: input.Process, Stderr: []byte(err.Error()), ExitCode: new(127)} }()
		}
	}
	p := s.processes[input.Process]
	if p == nil {
		return
	}
	// A process that does not read must hold up no other.
	earlier, written := p.written, make(chan struct{})
	p.written = written
	go func() {
		defer close(written)
		<-earlier
		_, _ = p.stdin.Write(input.Data) // a process that has gone shows in its output
		if input.EndsInput {
			p.stdin.Close()
		}
	}()
	if input.Stops {
		_ = syscall.Kill(-p.command.Process.Pid, syscall.SIGTERM) // it may have just ended
	}
}

func (s *server) start(input Input) error {
	command := exec.Command("/bin/sh", "-c", input.Start)
	command.Dir, command.SysProcAttr = s.home, &syscall.SysProcAttr{Setsid: true, Setctty: input.OnTerminal}
	ours, theirs, err := openStreams(input.OnTerminal)
	if err != nil {
		return err
	}
	command.Stdin, command.Stdout, command.Stderr = theirs[0], theirs[1], theirs[2]
	err = command.Start()
	closeAll(theirs)
	if err != nil {
		closeAll(ours)
		return err
	}
	p := &process{command: command, stdin: ours[0], written: make(chan struct{})}
	close(p.written)
	s.processes[input.Process] = p
	go s.follow(input.Process, command, ours)
	return nil
}

// openStreams returns both ends of stdin, stdout and stderr. With a terminal, our end of stderr is nil.
func openStreams(onTerminal bool) (ours, theirs [3]*os.File, err error) {
	if onTerminal {
		master, terminal, err := pty.Open()
		return [3]*os.File{master, master}, [3]*os.File{terminal, terminal, terminal}, err
	}
	theirs[0], ours[0], err = os.Pipe()
	for i := 1; i < 3 && err == nil; i++ {
		ours[i], theirs[i], err = os.Pipe()
	}
	return ours, theirs, err
}

func closeAll(files [3]*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// follow reports a process's output, and then its end.
func (s *server) follow(id int, command *exec.Cmd, streams [3]*os.File) {
	var reading sync.WaitGroup
	reading.Go(func() { s.pass(streams[1], func(data []byte) Output { return Output{Process: id, Stdout: data} }) })
	reading.Go(func() { s.pass(streams[2], func(data []byte) Output { return Output{Process: id, Stderr: data} }) })
	_ = command.Wait() // the state has it all
	// What it has left running may keep its stderr open.
	_ = streams[2].SetReadDeadline(time.Now().Add(time.Second))
	reading.Wait()
	closeAll(streams)
	exitCode := command.ProcessState.ExitCode()
	if status, ok := command.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		exitCode = 128 + int(status.Signal())
	}
	s.outputs <- Output{Process: id, ExitCode: &exitCode}
}

func (s *server) pass(stream io.Reader, output func([]byte) Output) {
	for {
		data := make([]byte, chunkSize)
		n, err := stream.Read(data)
		if n > 0 {
			s.outputs <- output(data[:n])
		}
		if err != nil {
			return
		}
	}
}
