package sshtest

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/crypto/ssh"
)

// Password is what every user of an in-process host may log in with.
const Password = "open sesame"

// StartInProcess starts a small SSH server that runs commands as the current user, whatever name
// they log in with. Their home is the folder "home" in the host's Dir, and that Dir is their TMPDIR.
func StartInProcess(t testing.TB) *Host {
	t.Helper()
	if signal.Ignored(syscall.SIGHUP) { // as under nohup; commands must not inherit that
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	return startServer(t, serveSession)
}

// StartWithoutShell starts a server that answers every command with serve. Its hosts cost no process.
func StartWithoutShell(t testing.TB, serve func(command string, session io.ReadWriter) (exitCode int)) *Host {
	t.Helper()
	return startServer(t, func(channel ssh.Channel, requests <-chan *ssh.Request, _ string) {
		for request := range requests {
			if _ = request.Reply(true, nil); request.Type == "exec" {
				var exec struct{ Command string }
				_ = ssh.Unmarshal(request.Payload, &exec) // our own client has sent it
				go func() { endSession(channel, serve(exec.Command, channel)) }()
			}
		}
	})
}

type sessionServer func(channel ssh.Channel, requests <-chan *ssh.Request, home string)

func startServer(t testing.TB, serve sessionServer) *Host {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	h := newHost(t, listener.Addr())
	t.Cleanup(func() { listener.Close() })
	home := filepath.Join(h.Dir, "home")
	check(t, os.Mkdir(home, 0o700))
	allowIf := func(allowed bool) (*ssh.Permissions, error) {
		if !allowed {
			return nil, errors.New("denied")
		}
		return &ssh.Permissions{}, nil
	}
	config := &ssh.ServerConfig{
		PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			authorized, err := os.ReadFile(h.AuthorizedKeys)
			return allowIf(err == nil && bytes.Contains(authorized, ssh.MarshalAuthorizedKey(key)))
		},
		PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
			return allowIf(string(password) == Password)
		},
	}
	config.AddHostKey(h.hostKey)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go serveConnection(conn, config, home, serve)
		}
	}()
	return h
}

func serveConnection(conn net.Conn, config *ssh.ServerConfig, home string, serve sessionServer) {
	defer conn.Close()
	_, offers, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offer := range offers {
		if offer.ChannelType() != "session" {
			_ = offer.Reject(ssh.UnknownChannelType, "only sessions are served")
		} else if channel, requests, err := offer.Accept(); err == nil {
			go serve(channel, requests, home)
		}
	}
}

func serveSession(channel ssh.Channel, requests <-chan *ssh.Request, home string) {
	env := []string{"HOME=" + home, "TMPDIR=" + filepath.Dir(home), "PATH=" + os.Getenv("PATH")}
	wantsTerminal, onLeaving := false, func() {}
	for request := range requests {
		var variable struct{ Name, Value string }
		var command struct{ Line string }
		ok := true
		switch {
		case request.Type == "pty-req":
			wantsTerminal = true
		case request.Type == "env" && ssh.Unmarshal(request.Payload, &variable) == nil:
			env = append(env, variable.Name+"="+variable.Value)
		case request.Type == "exec" && ssh.Unmarshal(request.Payload, &command) == nil:
			cmd := exec.Command("/bin/sh", "-c", command.Line)
			cmd.Dir, cmd.Env = home, env
			output, hangUp, err := startCommand(cmd, channel, wantsTerminal)
			_ = request.Reply(err == nil, nil)
			if err == nil {
				onLeaving = hangUp
				go reportExit(cmd, channel, output)
			}
			continue
		default:
			ok = false
		}
		_ = request.Reply(ok, nil)
	}
	onLeaving()
}

// startCommand returns the streams to copy to the client, stdout first, and what to do when the client leaves.
func startCommand(cmd *exec.Cmd, input io.Reader, wantsTerminal bool) (output []io.Reader, hangUp func(), err error) {
	if wantsTerminal {
		terminal, err := pty.Start(cmd)
		if err != nil {
			return nil, nil, err
		}
		go io.Copy(terminal, input) //nolint:errcheck // ends with the session
		return []io.Reader{terminal}, func() {
			_ = cmd.Process.Signal(syscall.SIGHUP)
			terminal.Close()
		}, nil
	}
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	stderr, errErr := cmd.StderrPipe()
	if err := errors.Join(inErr, outErr, errErr, cmd.Start()); err != nil {
		return nil, nil, err
	}
	go func() {
		_, _ = io.Copy(stdin, input)
		stdin.Close()
	}()
	return []io.Reader{stdout, stderr}, func() { stdout.Close() }, nil
}

func reportExit(cmd *exec.Cmd, channel ssh.Channel, output []io.Reader) {
	var copying sync.WaitGroup
	for i, stream := range output {
		copying.Go(func() { _, _ = io.Copy([]io.Writer{channel, channel.Stderr()}[i], stream) })
	}
	copying.Wait()
	_ = cmd.Wait()
	exitCode := cmd.ProcessState.ExitCode()
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		exitCode = 128 + int(status.Signal())
	}
	endSession(channel, exitCode)
}

func endSession(channel ssh.Channel, exitCode int) {
	defer channel.Close()
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Code uint32 }{uint32(exitCode)}))
}
