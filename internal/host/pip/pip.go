// Package pip installs Python's packages with the host's own pip.
package pip

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
)

// Pip runs the commands of one request, and keeps what they printed.
type Pip struct {
	Env process.Environment
	// Command starts pip. One of the Use methods sets it.
	Command []string
	Umask   *uint32

	Stdout, Stderr string
}

// CommandError is a tool's own refusal. What it printed is in the Pip.
type CommandError struct{ Command []string }

func (e *CommandError) Error() string { return strings.Join(e.Command, " ") + " failed" }

func (p *Pip) run(ctx context.Context, argv []string) (process.Result, error) {
	ran, err := p.Env.Run(ctx, process.WithUmask(p.Umask, argv)...)
	p.Stdout, p.Stderr = p.Stdout+ran.Stdout, p.Stderr+ran.Stderr
	if err == nil && ran.Code != 0 {
		err = &CommandError{argv}
	}
	return ran, err
}

// change lets a program that has started finish even if the task is cancelled, so that no package or
// virtualenv is left half made.
func (p *Pip) change(ctx context.Context, argv []string) (process.Result, error) {
	if err := ctx.Err(); err != nil {
		return process.Result{}, err
	}
	return change.Produce(ctx, change.Program(argv...), func() (process.Result, error) {
		return p.run(context.WithoutCancel(ctx), argv)
	})
}

// UseProgram takes a pip by its path or name.
func (p *Pip) UseProgram(name string) error {
	path, found := name, filepath.IsAbs(name)
	if !found {
		if path, found = p.Env.FindTool(name); !found {
			return fmt.Errorf("Unable to find any of %s to use.  pip needs to be installed.", name)
		}
	}
	p.Command = []string{path}
	return nil
}

// UsePython takes an interpreter's pip, or else pip3.
func (p *Pip) UsePython(ctx context.Context, python []string) error {
	const probe = "import importlib.util as u, sys; print(sys.executable if u.find_spec('pip') else '')"
	if ran, err := p.Env.Run(ctx, slices.Concat(python, []string{"-c", probe})...); err == nil && strings.TrimSpace(ran.Stdout) != "" {
		p.Command = []string{strings.TrimSpace(ran.Stdout), "-m", "pip"}
		return nil
	}
	return p.UseProgram("pip3")
}

// IsVirtualenv reports whether dir is one.
func IsVirtualenv(dir string) bool { return files.Exists(filepath.Join(dir, "bin/activate")) }

// CreateVirtualenv runs a command such as "python3 -m venv" on dir.
func (p *Pip) CreateVirtualenv(ctx context.Context, command []string, dir string) error {
	_, err := p.change(ctx, append(command, dir))
	return err
}

// UseVirtualenv takes a virtualenv's pip, and puts its programs first on the path.
func (p *Pip) UseVirtualenv(dir string) error {
	for _, name := range []string{"pip3", "pip"} {
		if path := filepath.Join(dir, "bin", name); files.Exists(path) {
			p.Command, p.Env = []string{path}, p.Env.With("PATH="+filepath.Dir(path)+":"+p.Env.Get("PATH"))
			return nil
		}
	}
	return fmt.Errorf("Unable to find pip in the virtualenv, %s, under any of these names: pip3, pip. Make sure pip is present in the virtualenv.", dir)
}

// ListCommand is what List runs.
func (p *Pip) ListCommand() []string {
	return slices.Concat(p.Command, []string{"list", "--format=freeze"})
}

// List returns a NAME==VERSION line for each installed package.
func (p *Pip) List(ctx context.Context) (string, error) {
	ran, err := p.run(ctx, p.ListCommand())
	return ran.Stdout, err
}

// Apply runs "install" or "uninstall" with its arguments. pip says that it installed a checkout or
// a list of requirements even if they were there, so compare makes List the judge of a change.
func (p *Pip) Apply(ctx context.Context, words []string, compare bool) (changed bool, err error) {
	lister, before := *p, ""
	if compare = compare && words[0] == "install"; compare {
		if before, err = lister.List(ctx); err != nil {
			*p = lister
			return false, err
		}
	}
	ran, err := p.change(ctx, slices.Concat(p.Command, words))
	if _, refused := errors.AsType[*CommandError](err); refused && ran.Code == 1 && words[0] == "uninstall" && strings.Contains(ran.Stdout+ran.Stderr, "not installed") {
		err = nil
	}
	if err != nil || !compare {
		return strings.Contains(ran.Stdout, "Successfully "+words[0]+"ed"), err
	}
	after, err := lister.List(context.WithoutCancel(ctx)) // a cancelled task still reports what it did
	return after != before, err
}
