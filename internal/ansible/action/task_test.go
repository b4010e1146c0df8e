package action

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/slipway-project/slipway/internal/ansible/modules"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// localTask runs an action's requests in this process.
type localTask struct {
	Task        // for the methods that need a real connection
	args        *value.Dict
	dir         string
	check, diff bool
	handler     wire.Handler
	rendered    string
	requests    int
	link        wire.Link
	becomes     bool
	env         []string
}

func (l *localTask) Args() *value.Dict                     { return l.args }
func (l *localTask) Check() bool                           { return l.check }
func (l *localTask) Diff() bool                            { return l.diff }
func (l *localTask) Verbosity() int                        { return 0 }
func (l *localTask) HostName() string                      { return "node1" }
func (l *localTask) Var(string) (value.Value, bool, error) { return nil, false, nil }
func (l *localTask) Warn(string)                           {}
func (l *localTask) Defaults(string) (*value.Dict, error)  { return &value.Dict{}, nil }
func (l *localTask) Becomes() bool                         { return l.becomes }
func (l *localTask) BaseDir() string                       { return l.dir }
func (l *localTask) Follows(change rules.Change) bool      { return rules.Oldest.Has(change) }

func (l *localTask) FindFile(_, name string) (string, error) { return files.Join(l.dir, name), nil }

func (l *localTask) Open(path string, _ bool) (io.ReadCloser, error) { return os.Open(path) }

func (l *localTask) RenderFile(string, *value.Dict, *value.Dict) (string, error) {
	return l.rendered, nil
}

func (l *localTask) Call(ctx context.Context, request *wire.Request) (*value.Dict, error) {
	l.requests++
	request.Check, request.Diff, request.Dir = l.check, l.diff, l.dir
	request.Link, request.Env = l.link, l.env
	if l.handler == nil {
		l.handler = modules.NewHandler()
	}
	return l.handler(ctx, request)
}

func (l *localTask) Raw(ctx context.Context, command, _ string) (int, string, string, error) {
	ran, err := process.Environment{Dir: l.dir}.Run(ctx, "/bin/sh", "-c", command)
	return ran.Code, ran.Stdout, ran.Stderr, err
}

// run does what the runner does with an action.
func (l *localTask) run(t *testing.T, name string) *value.Dict {
	t.Helper()
	all := Builtin()
	a := all[slices.IndexFunc(all, func(a *Action) bool { return a.Name == name })]
	var result *value.Dict
	var err error
	if a.Run == nil {
		result, err = l.Call(t.Context(), &wire.Request{Op: name, Args: l.args})
	} else {
		result, err = a.Run(t.Context(), l)
	}
	if err != nil {
		return value.DictOf("failed", true, "msg", err.Error())
	}
	return result
}

func TestMain(m *testing.M) {
	syscall.Umask(0o022)
	os.Exit(m.Run())
}

// prepared returns a new folder in which a shell script has run.
func prepared(t *testing.T, script string) string {
	t.Helper()
	dir := files.RealPath(t.TempDir())
	if ran, err := (process.Environment{Dir: dir}).Run(t.Context(), "/bin/sh", "-ec", script); err != nil || ran.Code != 0 {
		t.Fatalf("%s: %v %s", script, err, ran.Stderr)
	}
	return dir
}

// treeOf gives the mode and contents, or the target, of everything in dir.
func treeOf(t *testing.T, dir string) *value.Dict {
	t.Helper()
	tree := &value.Dict{}
	err := files.Walk(t.Context(), dir, false, func(path string, info *files.Info) error {
		about := fmt.Sprintf("%o", info.Permissions())
		if target, err := os.Readlink(path); err == nil {
			about = "-> " + target
		} else if info.IsRegular() {
			text, _ := files.Read(path, files.ReadLimit)
			about += " " + text
		}
		tree.Set(path[len(dir)+1:], about)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func (*localTask) Measurements() *wire.Measurements { return new(wire.Measurements) }
