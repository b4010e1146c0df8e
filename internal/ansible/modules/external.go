package modules

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/pyfork"
	"github.com/slipway-project/slipway/internal/host/scratch"
	"github.com/slipway-project/slipway/internal/value"
)

const (
	// ExternalOp runs a module that is not native. No task names it.
	ExternalOp = "external"
	// NeedsContents is the key of a reply that asks for the request again, with its files.
	NeedsContents = "_slipway_needs_contents"
)

// externals is what an agent keeps between such modules.
type externals struct {
	pythons    pyfork.Pool
	contents   sync.Map // by digest: []byte
	discovered sync.Map // by newest minor version: path
}

func externalModule() *module.Module {
	return define(module.Spec{
		Name: ExternalOp, CheckMode: true, RawOutput: true,
		Options: []module.Option{
			{Name: "name"}, {Name: "input"}, {Name: "main"}, {Name: "tmp", Type: module.Path},
			{Name: "interpreter", Type: module.List}, {Name: "contents", Type: module.List},
			{Name: "on_disk", Type: module.Bool}, {Name: "keep", Type: module.Bool}, {Name: "newest_python", Type: module.Int},
			{Name: "is_job", Type: module.Bool},
		},
	}, new(externals).run)
}

func (e *externals) run(t *task) (*value.Dict, error) {
	var contents []pyfork.Archive
	for i, digest := range t.Strings("contents") {
		content, known := e.contents.Load(digest)
		if !known && len(t.Files) == 0 {
			return value.DictOf(NeedsContents, true), nil
		} else if !known {
			var received bytes.Buffer
			if err := t.upload(i)(&received); err != nil {
				return nil, err
			}
			if content = received.Bytes(); t.Bool("keep") {
				e.contents.Store(digest, content)
			}
		}
		contents = append(contents, pyfork.Archive{Digest: digest, Content: content.([]byte)})
	}
	interpreter, err := e.interpreter(t)
	if err != nil {
		return value.DictOf("rc", 127, "module_stdout", "", "module_stderr", ""), err
	}
	var ran process.Result
	if t.Str("main") == "" {
		ran, err = runProgram(t, interpreter, contents[0].Content)
	} else {
		ran, err = e.pythons.Run(t.ctx, pyfork.Job{
			Interpreter: interpreter, Env: t.env, Library: contents[1], Preload: "ansible.module_utils.basic",
			Program: contents[0], Main: t.Str("main"), OnDisk: t.Bool("on_disk"),
			Bytes: map[string]string{"_ANSIBLE_ARGS": t.Str("input")}, Texts: map[string]string{"_ANSIBLE_PROFILE": "legacy"},
		})
	}
	if err != nil {
		return nil, err
	}
	result := parseModuleOutput(ran)
	if t.Bool("is_job") && ran.Stderr != "" {
		result.Set("stderr", ran.Stderr)
	}
	return result, nil
}

func (e *externals) interpreter(t *task) ([]string, error) {
	words := t.Strings("interpreter")
	if len(words) == 0 {
		return nil, nil
	}
	if words[0] == "auto" {
		if words[0] = e.discover(t.ctx, t.Int("newest_python")); words[0] == "" {
			return nil, fmt.Errorf("the module %s needs Python 3 on the host, and none was found. "+
				"Install python3 there, or set ansible_python_interpreter", t.Str("name"))
		}
	}
	words[0] = t.env.Expand(words[0])
	if path, err := t.env.LookPath(words[0]); err == nil {
		if _, err := os.Stat(t.at(path)); !errors.Is(err, fs.ErrNotExist) {
			return words, nil
		}
	}
	return nil, fmt.Errorf("The module failed to execute correctly, you probably need to set the interpreter.\n"+
		"The host has no %s, which %s needs. Install it there, or set ansible_python_interpreter", words[0], t.Str("name"))
}

// discover finds the host's Python in Ansible's order, without the task's environment, and then keeps to it.
func (e *externals) discover(ctx context.Context, newest int64) string {
	if path, known := e.discovered.Load(newest); known {
		return path.(string)
	}
	path := discoverPython(ctx, newest)
	if path != "" {
		e.discovered.Store(newest, path)
	}
	return path
}

// discoverPython returns the Python that Ansible would choose if it knew of none after 3.newest, or "".
func discoverPython(ctx context.Context, newest int64) string {
	var candidates []string
	for minor := newest; minor > newest-6; minor-- {
		candidates = append(candidates, fmt.Sprintf("python3.%d", minor))
	}
	for _, name := range append(candidates, "/usr/bin/python3", "python3", "/usr/libexec/platform-python") {
		if path, err := (process.Environment{}).LookPath(name); err == nil && starts(ctx, path) {
			return path
		}
	}
	return ""
}

// starts tries a Python that is only a script, since a version manager has one for each version, in use or not.
func starts(ctx context.Context, python string) bool {
	file, err := os.Open(python)
	if err != nil {
		return false
	}
	defer file.Close()
	var magic [2]byte
	if _, err := file.Read(magic[:]); err == nil && string(magic[:]) != "#!" {
		return true
	}
	ran, err := process.Environment{}.Run(ctx, python, "-c", "")
	return err == nil && ran.Code == 0
}

// runProgram runs a binary or a script from a private folder, with its arguments in a file beside it.
func runProgram(t *task, interpreter []string, content []byte) (process.Result, error) {
	parent := t.at(t.Str("tmp"))
	_ = scratch.Prepare(parent) // a user with no home gets the fallback below
	folder, err := scratch.NewFolder(parent)
	if err != nil {
		if folder, err = scratch.NewFolder(t.env.TempDir()); err != nil {
			return process.Result{}, err
		}
	}
	defer folder.Discard()
	// The prefix keeps a script called json.py from being imported in place of the real one.
	program, err := folder.Save("AnsiballZ_"+t.Str("name"), 0o700, files.FromText(string(content)))
	if err != nil {
		return process.Result{}, err
	}
	argv := append(interpreter, program)
	if t.Str("input") != "" {
		input, err := folder.Save("args", 0o600, files.FromText(t.Str("input")))
		if err != nil {
			return process.Result{}, err
		}
		argv = append(argv, input)
	}
	return t.env.Run(t.ctx, argv...)
}
