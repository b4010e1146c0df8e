package pyfork

import (
	"bufio"
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/slipway-project/slipway/internal/host/process"
)

//go:embed server.py
var serverSource []byte

// bootstrap reads the server from stdin, which keeps it out of the process list.
const bootstrap = `import sys
if sys.version_info < (3, 6): sys.exit("Python %d.%d is too old: modules need 3.6 or later" % sys.version_info[:2])
exec(compile(sys.stdin.read(), "<slipway>", "exec"))`

// server is one long-lived Python.
type server struct {
	key    string
	socket *net.UnixConn
	// outcome waits for it to end.
	outcome func() process.Result

	sending sync.Mutex
	has     map[string]bool // by an archive's digest
}

func startServer(ctx context.Context, key string, job Job) (*server, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	var complaints bytes.Buffer
	argv := append(job.Interpreter[:len(job.Interpreter):len(job.Interpreter)], "-c", bootstrap)
	cmd, err := job.Env.Start(ctx, argv, func(cmd *exec.Cmd) {
		cmd.Stdin, cmd.Stderr, cmd.ExtraFiles, cmd.WaitDelay = bytes.NewReader(serverSource), &complaints, []*os.File{theirs}, time.Second
	})
	if err != nil {
		ours.Close()
		return nil, fmt.Errorf("cannot start %s: %w", job.Interpreter[0], err)
	}
	s := &server{key: key, socket: ours, has: map[string]bool{}}
	s.outcome = sync.OnceValue(func() process.Result {
		_ = cmd.Wait() // the exit code says it all
		return process.Result{Code: cmd.ProcessState.ExitCode(), Stderr: complaints.String()}
	})
	go s.outcome()
	return s, nil
}

func socketPair() (*net.UnixConn, *os.File, error) {
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	first, second := os.NewFile(uintptr(fds[0]), "python"), os.NewFile(uintptr(fds[1]), "python")
	defer first.Close()
	conn, err := net.FileConn(first)
	if err != nil {
		second.Close()
		return nil, nil, err
	}
	return conn.(*net.UnixConn), second, nil
}

// run gives the server a socket for the job, on which its process id and then its exit code come back.
func (s *server) run(ctx context.Context, job Job) (process.Result, error) {
	control, theirControl, err := socketPair()
	if err != nil {
		return process.Result{}, err
	}
	defer control.Close()
	defer theirControl.Close()
	var session atomic.Int64
	defer context.AfterFunc(ctx, func() {
		if id := session.Load(); id != 0 {
			process.AwaitPackageManagers(int(id))
		}
		_ = control.CloseWrite() // the job's supervisor then ends it
	})()
	given := []*os.File{theirControl}
	var streams [2]*capture
	for i := range streams {
		reader, writer, err := os.Pipe()
		if err != nil {
			return process.Result{}, err
		}
		defer reader.Close()
		defer writer.Close()
		streams[i], given = startCapture(reader), append(given, writer)
	}
	replies := bufio.NewReader(control)
	var pid, code int
	if err = s.send(job, control, given); err == nil {
		_, err = fmt.Fscanln(replies, &pid)
	}
	if err != nil {
		if ctx.Err() != nil {
			return process.Result{}, ctx.Err()
		}
		return process.Result{}, errStale
	}
	session.Store(int64(pid))
	if _, err := fmt.Fscanln(replies, &code); err != nil {
		code = -int(syscall.SIGKILL)
	}
	stdout, outErr := streams[0].finish()
	stderr, errErr := streams[1].finish()
	return process.Result{Code: code, Stdout: stdout, Stderr: stderr}, errors.Join(ctx.Err(), outErr, errErr)
}

func (s *server) send(job Job, control io.Writer, given []*os.File) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	var fds []int
	for _, file := range given {
		fds = append(fds, int(file.Fd()))
	}
	_, _, err := s.socket.WriteMsgUnix([]byte{0}, syscall.UnixRights(fds...), nil)
	for _, file := range given {
		file.Close()
	}
	if err != nil {
		return err
	}
	archives := map[string][]byte{}
	for _, a := range []Archive{job.Library, job.Program} {
		if !s.has[a.Digest] {
			archives[a.Digest] = a.Content
		}
	}
	var env [][]byte // which need not be UTF-8
	for _, pair := range job.Env.Vars {
		env = append(env, []byte(pair))
	}
	var inherited [][]byte
	for _, pair := range os.Environ() {
		inherited = append(inherited, []byte(pair))
	}
	err = json.NewEncoder(control).Encode(map[string]any{
		"archives": archives, "library": job.Library.Digest, "preload": job.Preload, "program": job.Program.Digest, "main": job.Main,
		"bytes": job.Bytes, "texts": job.Texts, "env": append(inherited, env...), "dir": job.Env.Dir, "on_disk": job.OnDisk,
	})
	for digest := range archives {
		s.has[digest] = err == nil
	}
	return err
}

// capture reads one of a job's output streams.
type capture struct {
	pipe *os.File
	text bytes.Buffer
	done chan struct{}
}

func startCapture(pipe *os.File) *capture {
	c := &capture{pipe: pipe, done: make(chan struct{})}
	go func() {
		defer close(c.done)
		_, _ = io.Copy(&c.text, io.LimitReader(pipe, process.OutputLimit+1)) // ends with the pipe or its deadline
		_, _ = io.Copy(io.Discard, pipe)
	}()
	return c
}

// finish does not wait long for a daemon that the job left with the stream.
func (c *capture) finish() (string, error) {
	_ = c.pipe.SetReadDeadline(time.Now().Add(time.Second)) // a pipe supports deadlines
	if <-c.done; c.text.Len() > process.OutputLimit {
		return "", process.ErrOutputLimit
	}
	return c.text.String(), nil
}
