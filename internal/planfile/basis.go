package planfile

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// variableMark starts the name of an environment variable, where other names are absolute paths.
const variableMark = "$"

// Basis gathers what a plan reads on the controller. The zero value is ready, and safe for concurrent use.
type Basis struct {
	mu      sync.Mutex
	sources map[string]string
}

func (b *Basis) note(name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sources == nil {
		b.sources = map[string]string{}
	}
	if _, isKnown := b.sources[name]; !isKnown {
		b.sources[name] = fingerprint(name)
	}
}

// NoteVariable notes an environment variable.
func (b *Basis) NoteVariable(name string) { b.note(variableMark + name) }

// NoteFile notes a file, or all that is in a folder. A part of a role stands for the role, to which a file may be added.
func (b *Basis) NoteFile(path string) {
	whole, _ := filepath.Abs(path) // without a working folder, it cannot be read either
	b.note(whole)
	if dir := filepath.Dir(whole); filepath.Base(dir) == "tasks" {
		for _, part := range []string{"tasks", "handlers", "defaults", "vars", "meta", "files", "templates", "library"} {
			b.note(filepath.Join(filepath.Dir(dir), part))
		}
	}
}

// Sources returns the fingerprints.
func (b *Basis) Sources() map[string]string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.sources)
}

// ChangedSources names those that are no longer as they were.
func (p *Plan) ChangedSources() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.Sources)), func(name string) bool { return fingerprint(name) == p.Sources[name] })
}

func fingerprint(name string) string {
	sum := sha256.New()
	if variable, isVariable := strings.CutPrefix(name, variableMark); isVariable {
		text, isSet := os.LookupEnv(variable)
		fmt.Fprint(sum, isSet, text)
	} else if info, err := os.Stat(name); err == nil && info.IsDir() {
		addFolder(sum, name)
	} else {
		addFile(sum, name)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func addFolder(sum io.Writer, dir string) {
	// What cannot be read counts as absent, as it does to a run.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "__pycache__") {
			return fs.SkipDir
		}
		fmt.Fprintln(sum, path)
		addFile(sum, filepath.Join(dir, path))
		return nil
	})
}

func addFile(sum io.Writer, path string) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	fmt.Fprintln(sum, info.Mode(), info.Size())
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		_, _ = io.Copy(sum, file)
	}
}
