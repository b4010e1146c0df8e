package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/coder/websocket"
)

// The protocols for a command's streams. Only the newer one, of Kubernetes 1.30, can end the input.
const closingProtocol, olderProtocol = "v5.channel.k8s.io", "v4.channel.k8s.io"

// Each message starts with the number of its stream.
const (
	stdinStream  = 0
	stdoutStream = 1
	stderrStream = 2
	statusStream = 3
	closeSignal  = 255
)

// endlessInputPatience is how long a command gets to end by itself after its input, if it cannot be told that there is no more.
const endlessInputPatience = time.Minute

// Command is a program to run in a pod's container. Stdin may be nil.
type Command struct {
	Namespace, Pod, Container string
	Args                      []string
	Stdin                     io.Reader
	Stdout, Stderr            io.Writer
}

// Exec runs a command, and returns its exit code. It does not go through the door: the caller knows whether the command changes anything.
func (c *Client) Exec(ctx context.Context, command Command) (exitCode int, err error) {
	if err := Pods().checkAddress(command.Namespace, command.Pod); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	socket, err := c.openStreams(ctx, command)
	if err != nil {
		return 0, err
	}
	defer socket.CloseNow() //nolint:errcheck // the outcome is known by then
	if command.Stdin != nil {
		go func() {
			if err := sendInput(ctx, socket, command.Stdin); err != nil {
				cancel(err)
			}
		}()
	}
	for {
		_, message, err := socket.Read(ctx)
		if cause := context.Cause(ctx); cause != nil {
			return 0, cause
		} else if err != nil {
			return 0, fmt.Errorf("the connection ended before the command did: %w", err)
		}
		if len(message) < 2 {
			continue
		}
		switch message[0] {
		case stdoutStream:
			_, err = command.Stdout.Write(message[1:])
		case stderrStream:
			_, err = command.Stderr.Write(message[1:])
		case statusStream:
			return exitCodeIn(string(message[1:]))
		}
		if err != nil {
			return 0, err
		}
	}
}

func (c *Client) openStreams(ctx context.Context, command Command) (*websocket.Conn, error) {
	query := url.Values{"command": command.Args, "stdout": {"true"}, "stderr": {"true"}, "stdin": {strconv.FormatBool(command.Stdin != nil)}}
	if command.Container != "" {
		query.Set("container", command.Container)
	}
	address := c.server.String() + Pods().path(command.Namespace, command.Pod) + "/exec?" + query.Encode()
	socket, reply, err := websocket.Dial(ctx, address, &websocket.DialOptions{
		HTTPClient: c.http, HTTPHeader: c.header(), Subprotocols: []string{closingProtocol, olderProtocol},
	})
	if err != nil && reply != nil && reply.StatusCode >= http.StatusMultipleChoices {
		text, _ := io.ReadAll(reply.Body) // the library has read it already
		return nil, refusal(reply, string(text))
	} else if err != nil {
		return nil, err
	}
	socket.SetReadLimit(replyLimit)
	return socket, nil
}

// sendInput returns an error only if the command must be given up.
func sendInput(ctx context.Context, socket *websocket.Conn, input io.Reader) error {
	message := make([]byte, 32<<10)
	message[0] = stdinStream
	for {
		n, err := input.Read(message[1:])
		if n > 0 && socket.Write(ctx, websocket.MessageBinary, message[:1+n]) != nil {
			return nil //nolint:nilerr // the command has ended, and its status says why
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	if socket.Subprotocol() == closingProtocol {
		_ = socket.Write(ctx, websocket.MessageBinary, []byte{closeSignal, stdinStream}) // as above
		return nil
	}
	if sleep(ctx, endlessInputPatience) != nil {
		return nil //nolint:nilerr // as above
	}
	return errors.New("the command waits for the end of its input, which only Kubernetes 1.30 or later can pass on")
}

func exitCodeIn(status string) (int, error) {
	outcome, err := decode(status)
	if err != nil || outcome.GetString("status") == "Success" {
		return 0, err
	}
	for _, cause := range Dicts(outcome, "details", "causes") {
		if cause.GetString("reason") == "ExitCode" {
			return strconv.Atoi(cause.GetString("message"))
		}
	}
	return 0, errors.New(outcome.GetString("message"))
}
