package external

import (
	"io/fs"

	"github.com/slipway-project/slipway/internal/python"
	"github.com/slipway-project/slipway/internal/value"
)

// program describes a process that runs plugins.
func (r *Runtime) program() (python.Program, error) {
	root, err := fs.Sub(library, "lib")
	if err != nil {
		return python.Program{}, err
	}
	packages, hasCore := []string{"slipway_plugins"}, r.installation().core != ""
	if !hasCore {
		packages = append(packages, "ansible")
	}
	program := python.Program{Interpreter: r.installation().python, Main: "slipway_plugins.main", Settings: value.DictOf(
		"has_core", hasCore, "collections", r.Catalog.CollectionRoots(), "config_file", r.config.File,
		"verbosity", r.config.Int("DEFAULT_VERBOSITY"), "deprecations", r.config.Bool("DEPRECATION_WARNINGS"),
	)}
	for _, name := range packages {
		sources, err := python.SourcesIn(root, name)
		if err != nil {
			return python.Program{}, err
		}
		program.Sources = append(program.Sources, sources...)
	}
	return program, nil
}
