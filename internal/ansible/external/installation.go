package external

import (
	"context"
	"os/exec"
	"path/filepath"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/python"
)

// installation is the controller's Python.
type installation struct {
	// python is empty if there is none. core is the folder of its ansible package, if it has one.
	python, core string
}

// findInstallation prefers a Python that has ansible-core, since plugins expect its libraries.
func findInstallation(ctx context.Context, configured string) (found installation) {
	candidates := append(pythonsOfAnsible(), "python3", "/usr/bin/python3")
	if configured != "" {
		candidates = []string{config.ExpandHome(configured)}
	}
	for _, candidate := range candidates {
		executable, folder, err := python.Ask(ctx, candidate, "ansible")
		if err != nil {
			continue
		}
		if folder != "" && datafile.IsFile(filepath.Join(folder, "module_utils", "basic.py")) {
			return installation{executable, folder}
		}
		if found.python == "" {
			found.python = executable
		}
	}
	return found
}

// OnPath names the Python that Ansible would run on, without starting it.
func OnPath() string {
	for _, name := range append(pythonsOfAnsible(), "python3") {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return "/usr/bin/python3"
}

func pythonsOfAnsible() []string { return python.Behind("ansible-playbook", "ansible") }

// needsCore is the error for code that uses more of Ansible's API than Slipway's own library has.
func needsCore(what string, lack *gap) error {
	return diag.Errorf(diag.Pos{}, "%s needs ansible-core on the controller: %s uses %s", what, lack.pos, lack.name).
		WithHint("install it ('pipx install ansible-core'), or set SLIPWAY_PYTHON to a Python that has it")
}

// Installed returns the controller's Python and the folder of its ansible package. Either may be empty.
func (r *Runtime) Installed() (python, core string) {
	found := r.installation()
	return found.python, found.core
}
