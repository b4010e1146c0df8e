package python

import (
	"context"
	"embed"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/slipway-project/slipway/internal/value"
)

//go:embed lib/bootstrap.py
var bootstrap string

//go:embed all:lib/slipway_bridge
var bridge embed.FS

// Source is a Python module that travels as text, and so needs no file.
type Source struct {
	// Name is its dotted name.
	Name      string
	IsPackage bool
	Text      []byte
}

// SourcesIn reads the package in the folder dir of root, with all that it holds.
func SourcesIn(root fs.FS, dir string) (sources []Source, err error) {
	err = fs.WalkDir(root, dir, func(file string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(file) != ".py" {
			return err
		}
		name, isPackage := strings.CutSuffix(strings.TrimSuffix(file, ".py"), "/__init__")
		text, err := fs.ReadFile(root, file)
		sources = append(sources, Source{Name: strings.ReplaceAll(name, "/", "."), IsPackage: isPackage, Text: text})
		return err
	})
	return sources, err
}

// Program is what a Worker runs.
type Program struct {
	Interpreter string
	// Sources can be imported, beside slipway_bridge and what the interpreter has installed.
	Sources []Source
	// Main names the module that does the work. It defines Call, which is slipway_bridge.values.Call or
	// extends it, and perform(request, call), which returns the reply.
	Main string
	// Settings become slipway_bridge.channel.settings.
	Settings *value.Dict
	// IsSerial makes the process perform its calls one after another, in its main thread, as an ordinary program would.
	IsSerial bool
}

// Worker runs calls in a Python process, each in a thread of its own. It starts the process for the first
// call, and another if that one has ended. It is safe for concurrent use.
type Worker struct {
	// Program is called for each process that is started.
	Program func() (Program, error)
	// Warn gets the warnings that the program sends.
	Warn func(string)

	mu      sync.Mutex
	current *process
}

// Answerer answers a question that a call asks. Codec.Answerer makes one.
type Answerer func(question *value.Dict) *value.Dict

// Exception is what a call has raised.
type Exception struct {
	Message string
	// Families names its class, and then each class that it extends. Class is the first as Python prints it.
	Families []string
	Class    string
	// Line is the last line of the request's "file" in the traceback, or 0.
	Line int
}

func (e *Exception) Error() string { return e.Message }

// Call sends a request and returns its reply, or an *Exception. Meanwhile it answers the call's questions in the
// caller's goroutine. When ctx ends, Call returns its error, and the Python code is stopped as soon as the calls that
// share its process have finished. Later calls get a new process.
func (w *Worker) Call(ctx context.Context, request *value.Dict, answer Answerer) (*value.Dict, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	p, id, err := w.admit(ctx)
	if err != nil {
		return nil, err
	}
	reply, err := p.exchange(ctx, id, request, answer)
	p.release(id, err != nil && ctx.Err() != nil)
	if err != nil {
		return nil, err
	}
	if reply.Has("error") {
		return nil, exceptionIn(reply)
	}
	return reply, nil
}

// Close lets the process end in good order, and waits for that. It kills the process when ctx ends.
func (w *Worker) Close(ctx context.Context) {
	w.mu.Lock()
	p := w.current
	w.current = nil
	w.mu.Unlock()
	if p == nil {
		return
	}
	p.requests.Close()
	select {
	case <-p.ended:
	case <-ctx.Done():
		_ = p.command.Process.Kill() // it fails only if the process has just ended
	}
}

func exceptionIn(reply *value.Dict) *Exception {
	e := &Exception{Message: reply.GetString("error"), Class: reply.GetString("class")}
	e.Line, _ = value.AsIndex(reply.Get("line"))
	families, _ := value.AsSlice(reply.Get("families"))
	for _, family := range families {
		e.Families = append(e.Families, value.Str(family))
	}
	return e
}

// admit finds a process that takes one more call.
func (w *Worker) admit(ctx context.Context) (*process, int64, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.current != nil {
		if id, ok := w.current.admit(); ok {
			return w.current, id, nil
		}
	}
	program, err := w.Program()
	if err != nil {
		return nil, 0, err
	}
	greeting, err := program.greeting()
	if err != nil {
		return nil, 0, err
	}
	p, err := start(program.Interpreter, w.Warn)
	if err != nil {
		return nil, 0, err
	}
	id, ok := p.admit()
	if !ok {
		return nil, 0, p.fate
	}
	if err := p.send(ctx, greeting); err != nil {
		p.release(id, true)
		return nil, 0, err
	}
	w.current = p
	return p, id, nil
}

// greeting is the first message, which lib/bootstrap.py reads.
func (p Program) greeting() (*value.Dict, error) {
	root, err := fs.Sub(bridge, "lib")
	if err != nil {
		return nil, err
	}
	own, err := SourcesIn(root, "slipway_bridge")
	if err != nil {
		return nil, err
	}
	sources := &value.Dict{}
	for _, s := range append(own, p.Sources...) {
		sources.Set(s.Name, value.DictOf("text", string(s.Text), "is_package", s.IsPackage))
	}
	return value.DictOf("sources", sources, "main", p.Main, "settings", p.Settings.Copy(), "is_serial", p.IsSerial), nil
}
