package python

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

// exitGrace is how long a process has to clean up after itself before it is killed.
const exitGrace = 500 * time.Millisecond

// process is one running Python. It ends when its requests do, at the latest with Slipway.
type process struct {
	command  *exec.Cmd
	requests *os.File
	sending  sync.Mutex

	mu     sync.Mutex
	lastID int64
	calls  map[int64]chan *value.Dict
	// isRetired is set once a call has been abandoned. The process takes no more calls, and ends with its last one.
	isRetired bool
	// ended is closed once fate is set.
	ended chan struct{}
	fate  error
}

func start(interpreter string, warn func(string)) (*process, error) {
	theirRequests, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirRequests.Close()
	replies, theirReplies, err := os.Pipe()
	if err != nil {
		requests.Close()
		return nil, err
	}
	defer theirReplies.Close()
	command := exec.Command(interpreter, "-c", bootstrap)
	command.Stdout, command.Stderr, command.ExtraFiles = os.Stdout, os.Stderr, []*os.File{theirRequests, theirReplies}
	if err := command.Start(); err != nil {
		requests.Close()
		replies.Close()
		return nil, err
	}
	p := &process{command: command, requests: requests, calls: map[int64]chan *value.Dict{}, ended: make(chan struct{})}
	go func() {
		p.receive(replies, warn)
		requests.Close()
		replies.Close()
		_ = command.Wait() // its state says how it ended
		p.fate = fmt.Errorf("the Python process that runs plugins has ended (%s)", command.ProcessState)
		close(p.ended)
	}()
	return p, nil
}

func (p *process) receive(replies io.Reader, warn func(string)) {
	for lines := bufio.NewReader(replies); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		parsed, err := pyjson.Decode(line)
		if err != nil {
			return
		}
		message, _ := parsed.(*value.Dict)
		id, _ := message.Get("id").(int64)
		p.mu.Lock()
		call := p.calls[id]
		p.mu.Unlock()
		if call != nil {
			call <- message
		} else if message.Has("warning") {
			warn(message.GetString("warning"))
		}
	}
}

// send writes one message. It does not wait for a Python that has stopped reading any longer than ctx allows.
func (p *process) send(ctx context.Context, message *value.Dict) error {
	line, err := pyjson.Encode(message, pyjson.Options{})
	if err != nil {
		return err
	}
	sent := make(chan struct{})
	go func() {
		p.sending.Lock()
		defer p.sending.Unlock()
		if _, err := io.WriteString(p.requests, line+"\n"); err == nil { // otherwise the process is ending
			close(sent)
		}
	}()
	select {
	case <-sent:
		return nil
	case <-p.ended:
		return p.fate
	case <-ctx.Done():
		return ctx.Err()
	}
}

// admit registers a call, unless the process takes no more.
func (p *process) admit() (id int64, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-p.ended:
		return 0, false
	default:
	}
	if p.isRetired {
		return 0, false
	}
	p.lastID++
	p.calls[p.lastID] = make(chan *value.Dict, 1)
	return p.lastID, true
}

// release forgets a call. Python cannot stop one thread, so a call that was abandoned ends the whole process,
// as soon as no other call is using it.
func (p *process) release(id int64, wasAbandoned bool) {
	p.mu.Lock()
	delete(p.calls, id)
	p.isRetired = p.isRetired || wasAbandoned
	mustEnd := p.isRetired && len(p.calls) == 0
	p.mu.Unlock()
	if !mustEnd {
		return
	}
	p.requests.Close()
	select {
	case <-p.ended:
	case <-time.After(exitGrace):
		_ = p.command.Process.Kill() // it fails only if the process has just ended
	}
}

// exchange sends the request of an admitted call, and answers its questions until the reply comes.
func (p *process) exchange(ctx context.Context, id int64, request *value.Dict, answer Answerer) (*value.Dict, error) {
	p.mu.Lock()
	messages := p.calls[id]
	p.mu.Unlock()
	for {
		request.Set("id", id)
		if err := p.send(ctx, request); err != nil {
			return nil, err
		}
		select {
		case message := <-messages:
			if !message.Has("question") {
				return message, nil
			}
			request = answer(message)
		case <-p.ended:
			return nil, p.fate
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
