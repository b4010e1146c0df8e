// Package pyrun runs Salt's kinds of Python: modules, states, grains, renderers and external pillars. The same
// code serves in a host's agent and, for the pillar, on the controller.
package pyrun

import (
	"embed"
	"errors"
	"io/fs"
	"os/exec"

	"github.com/slipway-project/slipway/internal/python"
)

//go:embed all:lib/slipway_salt
var library embed.FS

// ErrNoPython is the error of a machine that has no Python.
var ErrNoPython = errors.New("python3 is not installed, and Salt code that is written in Python needs it")

// SaltPythons returns the interpreters that may have Salt installed, the likeliest first.
func SaltPythons() []string {
	return append(python.Behind("salt-call", "salt-ssh", "salt"), "/opt/saltstack/salt/bin/python3", "python3")
}

// NewWorker returns a worker that has started nothing yet. It uses the first of the interpreters that exists.
func NewWorker(interpreters func() []string) *python.Worker {
	program := func() (python.Program, error) {
		root, err := fs.Sub(library, "lib")
		if err != nil {
			return python.Program{}, err
		}
		sources, err := python.SourcesIn(root, "slipway_salt")
		if err != nil {
			return python.Program{}, err
		}
		for _, name := range interpreters() {
			if path, err := exec.LookPath(name); err == nil {
				return python.Program{Interpreter: path, Sources: sources, Main: "slipway_salt.main"}, nil
			}
		}
		return python.Program{}, ErrNoPython
	}
	return &python.Worker{Program: program, Warn: func(string) {}} // its warnings travel as questions
}
