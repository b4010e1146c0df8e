package python

import (
	"bufio"
	_ "embed"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"sync"

	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

//go:embed lib/bootstrap.py
var bootstrap string

// process is the Python that runs plugins. It ends when its requests do, at the latest with Slipway.
type process struct {
	requests io.Writer
	sending  sync.Mutex

	mu     sync.Mutex
	lastID int64
	calls  map[int64]chan *value.Dict
	// ended is closed once fate is set.
	ended chan struct{}
	fate  error
}

// running returns the process, starting one if there is none or a plugin has brought it down.
func (r *Runtime) running() (*process, error) {
	r.starting.Lock()
	defer r.starting.Unlock()
	if r.process != nil {
		select {
		case <-r.process.ended:
		default:
			return r.process, nil
		}
	}
	var err error
	r.process, err = r.start()
	return r.process, err
}

func (r *Runtime) start() (*process, error) {
	settings, err := r.processSettings()
	if err != nil {
		return nil, err
	}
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
	cmd := exec.Command(r.installation().python, "-c", bootstrap)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = os.Stdout, os.Stderr, []*os.File{theirRequests, theirReplies}
	if err := cmd.Start(); err != nil {
		requests.Close()
		replies.Close()
		return nil, err
	}
	p := &process{requests: requests, calls: map[int64]chan *value.Dict{}, ended: make(chan struct{})}
	go func() {
		p.receive(replies, r.warn)
		requests.Close()
		replies.Close()
		_ = cmd.Wait() // its state says how it ended
		p.fate = fmt.Errorf("the Python process that runs plugins has ended (%s)", cmd.ProcessState)
		close(p.ended)
	}()
	theirRequests.Close() // so that a Python that cannot start fails the write
	return p, p.send(settings)
}

func (r *Runtime) processSettings() (*value.Dict, error) {
	root, err := fs.Sub(library, "lib")
	if err != nil {
		return nil, err
	}
	packages, hasCore, sources := []string{"slipway_plugins"}, r.installation().core != "", &value.Dict{}
	if !hasCore {
		packages = append(packages, "ansible")
	}
	for _, name := range packages {
		found, err := sourcesIn(root, name)
		if err != nil {
			return nil, err
		}
		for _, s := range found {
			sources.Set(s.name, value.DictOf("text", string(s.text), "is_package", s.isPackage))
		}
	}
	return value.DictOf(
		"sources", sources, "has_core", hasCore, "collections", r.Catalog.CollectionRoots(), "config_file", r.config.File,
		"verbosity", r.config.Int("DEFAULT_VERBOSITY"), "deprecations", r.config.Bool("DEPRECATION_WARNINGS"),
	), nil
}

func (p *process) receive(replies io.Reader, warn func(string)) {
	for lines := bufio.NewReader(replies); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		parsed, err := pyjson.Decode(line)
		message, _ := parsed.(*value.Dict)
		if err != nil {
			return
		}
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

func (p *process) send(message *value.Dict) error {
	line, err := pyjson.Encode(message, pyjson.Options{})
	if err != nil {
		return err
	}
	p.sending.Lock()
	defer p.sending.Unlock()
	if _, err := io.WriteString(p.requests, line+"\n"); err != nil {
		<-p.ended
		return p.fate
	}
	return nil
}

// exchange sends a request and returns its reply. Meanwhile it answers the plugin's questions, in
// the caller's goroutine, which is the one that owns the variables.
func (p *process) exchange(request *value.Dict, answer func(question *value.Dict) *value.Dict) (*value.Dict, error) {
	messages := make(chan *value.Dict, 1)
	p.mu.Lock()
	p.lastID++
	id := p.lastID
	p.calls[id] = messages
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.calls, id)
	}()
	for {
		request.Set("id", id)
		if err := p.send(request); err != nil {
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
		}
	}
}
