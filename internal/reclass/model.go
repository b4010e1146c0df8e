// Package reclass resolves reclass models: nodes that inherit parameters from classes.
//
// Each file becomes a tree of cells that never change. Merging two trees shares what only one of
// them has, so nodes with the same classes share nearly all their work and their memory.
package reclass

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
)

// ErrNotFound is in the chain of the error for a missing node or folder.
var ErrNotFound = errors.New("not found")

// Model is a folder of nodes and a folder of classes. It is safe for concurrent use.
type Model struct {
	Settings
	warn           func(string)
	nodes, classes catalog
	ignorable      *pyre.Regexp
	merges         mergeCache
	exports        func() []exporter
	workspaces     sync.Pool
	answers        sync.Map // by question
}

// catalog finds a file by its name. A name has several only by mistake.
type catalog map[string]*entry

type entry struct {
	paths []string
	// relative is the first path within its folder, without the extension.
	relative string
	load     func() *file
}

func (c catalog) names() []string { return slices.Sorted(maps.Keys(c)) }

// IsModel reports whether dir holds a model.
func IsModel(dir string) bool {
	exists := func(name string) bool {
		_, err := os.Stat(dir + "/" + name)
		return err == nil
	}
	return exists(ConfigName) || (exists("classes/") && (exists("nodes/") || exists("targets/")))
}

// OpenDir opens the model in dir, with the settings that it holds.
func OpenDir(dir string, warn func(string)) (*Model, error) {
	s := DefaultSettings()
	s.BaseDir = "."
	if !isFolder(filepath.Join(dir, s.NodesDir)) && isFolder(filepath.Join(dir, "targets")) {
		s.NodesDir = "targets" // as Kapitan calls them
	}
	if err := s.Read(filepath.Join(dir, ConfigName), warn); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// A checkout's settings often name the place where the model is deployed.
	if _, err := os.Stat(filepath.Join(dir, s.NodesDir)); err == nil {
		s.BaseDir = "."
	}
	s.BaseDir = within(dir, s.BaseDir)
	return Open(s, warn)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func within(dir, path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// Open lists a model's files. It reads each only when a node needs it. warn must be safe for concurrent use.
func Open(s Settings, warn func(string)) (m *Model, err error) {
	if s.Storage != "yaml_fs" {
		return nil, diag.Errorf(diag.Pos{}, "the storage type '%s' is not supported", s.Storage).
			WithHint("check the model out, and use yaml_fs")
	}
	base, err := filepath.Abs(within(".", s.BaseDir))
	if err != nil {
		return nil, err
	}
	s.NodesDir, s.ClassesDir = within(base, cmp.Or(s.NodesDir, "nodes")), within(base, cmp.Or(s.ClassesDir, "classes"))
	if strings.HasPrefix(s.NodesDir+"/", s.ClassesDir+"/") || strings.HasPrefix(s.ClassesDir+"/", s.NodesDir+"/") {
		return nil, fmt.Errorf("the folders of nodes (%s) and of classes (%s) overlap", s.NodesDir, s.ClassesDir)
	}
	m = &Model{Settings: s, warn: warn}
	m.workspaces.New = func() any { return &workspace{states: map[*cell]*state{}} }
	m.exports = sync.OnceValue(m.gatherExports)
	if m.ignorable, err = pyre.Compile(strings.Join(s.IgnorableClasses, "|"), 0); err != nil {
		return nil, fmt.Errorf("ignore_class_notfound_regexp is invalid: %w", err)
	}
	if m.nodes, err = list(s.NodesDir, m.nodeName); err != nil {
		return nil, err
	}
	if m.classes, err = list(s.ClassesDir, className); err != nil {
		return nil, err
	}
	for name, class := range m.classes {
		class.load = sync.OnceValue(func() *file { return m.read("class", name, class) })
	}
	return m, nil
}

func (m *Model) nodeName(parts []string) string {
	if !m.ComposeNodeName || strings.HasPrefix(parts[0], "_") {
		return parts[len(parts)-1]
	}
	return strings.Join(parts, ".")
}

func className(parts []string) string {
	if last := len(parts) - 1; last > 0 && parts[last] == "init" {
		parts = parts[:last]
	}
	return strings.Join(parts, ".")
}

func list(root string, nameOf func(parts []string) string) (catalog, error) {
	found := catalog{}
	var visit func(dir string, parts []string, above []fs.FileInfo) error
	visit = func(dir string, parts []string, above []fs.FileInfo) error {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return diag.Errorf(diag.Pos{}, "the folder %s was %w: %v", dir, ErrNotFound, errors.Unwrap(err)).
				WithHint("a model has the folders 'nodes' and 'classes'")
		}
		here, err := os.Stat(dir)
		if err != nil || slices.ContainsFunc(above, func(other fs.FileInfo) bool { return os.SameFile(here, other) }) {
			return err // a link that leads back up adds nothing
		}
		for _, item := range entries {
			name, path, isDir := item.Name(), filepath.Join(dir, item.Name()), item.IsDir()
			if item.Type()&fs.ModeSymlink != 0 {
				info, err := os.Stat(path)
				isDir = err == nil && info.IsDir()
			}
			switch extension := filepath.Ext(name); {
			case isDir && name[0] != '.' && name != "CVS" && name != "SCCS":
				if err := visit(path, append(slices.Clip(parts), name), append(slices.Clip(above), here)); err != nil {
					return err
				}
			case !isDir && (extension == ".yml" || extension == ".yaml"):
				whole := append(slices.Clip(parts), strings.TrimSuffix(name, extension))
				key := nameOf(whole)
				if found[key] == nil {
					found[key] = &entry{relative: strings.Join(whole, "/")}
				}
				found[key].paths = append(found[key].paths, path)
			}
		}
		return nil
	}
	return found, visit(root, nil, nil)
}

// Names lists the nodes, in order.
func (m *Model) Names() []string { return m.nodes.names() }

// Nodes resolves every node. The error lists each mistake once, however many nodes it breaks.
func (m *Model) Nodes() ([]*Node, error) {
	names := m.Names()
	nodes, failures := make([]*Node, len(names)), make([]error, len(names))
	inParallel(len(names), func(i int) { nodes[i], failures[i] = m.Node(names[i], "") })
	return nodes, summarize(failures)
}

func inParallel(count int, do func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	workers.Wait()
}
