package node

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"sync"

	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// Message is one line of JSON between a step, the salt commands in it, and the controller.
type Message struct {
	// Call numbers a salt command within its step. It is 0 for the step's own output.
	Call int `json:",omitempty"`
	// Argv asks for a command, whose answers go to Socket.
	Argv   [][]byte `json:",omitempty"`
	Socket string   `json:",omitempty"`
	Stdout []byte   `json:",omitempty"`
	Stderr []byte   `json:",omitempty"`
	// Ended is the last of a call's answers, or from a host says that its caller has gone.
	Ended bool `json:",omitempty"`
	Code  int  `json:",omitempty"`
}

// Stream is a writer that turns what it is given into Messages.
type Stream struct {
	Send    func(Message) error
	IsError bool
}

func (s Stream) Write(data []byte) (int, error) {
	if s.IsError {
		return len(data), s.Send(Message{Stderr: data})
	}
	return len(data), s.Send(Message{Stdout: data})
}

// sender writes whole lines, from any goroutine.
func sender(w io.Writer) func(Message) error {
	var mu sync.Mutex
	return func(m Message) error {
		mu.Lock()
		defer mu.Unlock()
		return json.NewEncoder(w).Encode(m)
	}
}

func run(ctx context.Context, env process.Environment, request *wire.Request) (*value.Dict, error) {
	send := sender(request.Sink)
	if value.Truthy(request.Args.Get("channel")) {
		c, err := openChannel(env, send)
		if err != nil {
			return nil, err
		}
		defer c.close()
		var stop context.CancelCauseFunc
		ctx, stop = context.WithCancelCause(ctx)
		defer stop(nil)
		go c.stopIfUnanswerable(ctx, request.Detached, stop)
		env = env.With("PATH=" + c.dir + ":" + env.Get("PATH"))
	}
	argv := []string{cmp.Or(env.Get("SHELL"), "/bin/sh"), "-c", request.Args.GetString("command")}
	code, err := env.Stream(ctx, argv, Stream{Send: send}, Stream{Send: send, IsError: true})
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return value.DictOf("code", code), err
}
