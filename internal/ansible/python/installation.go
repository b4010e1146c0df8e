package python

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/diag"
)

// installation is the controller's Python.
type installation struct {
	// python is empty if there is none. core is the folder of its ansible package, if it has one.
	python, core string
}

const locateCore = `import sys; sys.path[:] = [p for p in sys.path if p]
import importlib.util as u; s = u.find_spec("ansible"); print(sys.executable); print(s and s.origin or "")`

// findInstallation prefers a Python that has ansible-core, since plugins expect its libraries.
func findInstallation(configured string) (found installation) {
	candidates := append(pythonsOfAnsible(), "python3", "/usr/bin/python3")
	if configured != "" {
		candidates = []string{config.ExpandHome(configured)}
	}
	for _, candidate := range candidates {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		output, err := exec.CommandContext(ctx, candidate, "-c", locateCore).Output()
		cancel()
		if err != nil {
			continue
		}
		python, origin, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
		if _, err := os.Stat(filepath.Join(filepath.Dir(origin), "module_utils", "basic.py")); origin != "" && err == nil {
			return installation{python, filepath.Dir(origin)}
		}
		if found.python == "" {
			found.python = python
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

// launcherPattern finds Python in a script's first line, or in the shell prelude that pip writes for a long path.
var launcherPattern = regexp.MustCompile(`\A#!(?:/bin/sh\n'''exec' ["']?|\s*(?:\S*/env\s+)?)([^\s"']*python[^\s"'/]*)["'\s]`)

// pythonsOfAnsible returns the interpreters of the Ansible commands on PATH. Slipway's shims are not scripts.
func pythonsOfAnsible() (pythons []string) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		for _, tool := range []string{"ansible-playbook", "ansible"} {
			file, err := os.Open(filepath.Join(dir, tool))
			if err != nil {
				continue
			}
			head, _ := io.ReadAll(io.LimitReader(file, 1024)) // what is unreadable matches nothing
			file.Close()
			if match := launcherPattern.FindSubmatch(head); match != nil && filepath.IsAbs(dir) {
				pythons = append(pythons, string(match[1]))
				break
			}
		}
	}
	return pythons
}

// needsCore is the error for code that uses more of Ansible's API than Slipway's own library has.
func needsCore(what string, lack *gap) error {
	return diag.Errorf(diag.Pos{}, "%s needs ansible-core on the controller: %s uses %s", what, lack.pos, lack.name).
		WithHint("install it ('pipx install ansible-core'), or set SLIPWAY_PYTHON to a Python that has it")
}
