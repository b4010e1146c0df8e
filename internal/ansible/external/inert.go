package external

import (
	"bytes"
	"errors"
	"regexp"
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
)

// ErrInert is what a plugin of an inert runtime answers.
var ErrInert = errors.New("a check runs no Python plugin")

// Inert returns a runtime that finds plugins by their text alone, and runs none. It shares nothing
// with r but what is known of the controller's Python.
func (r *Runtime) Inert(files *datafile.Reader, warn func(string)) *Runtime {
	inert := New(r.ctx, r.config, files, warn)
	inert.installation, inert.isInert, inert.CommandLine = r.installation, true, r.CommandLine
	return inert
}

// HasUnlisted reports whether the project has filters or tests whose names only Python can tell,
// in a file that holds the given text.
func (r *Runtime) HasUnlisted(kind plugins.Kind, text string) bool {
	return kind != plugins.Lookup && slices.ContainsFunc(r.Catalog.OwnFiles(kind), func(path string) bool {
		file := r.file(kind, path, "")
		return file.written == nil && bytes.Contains(file.text, []byte(text))
	})
}

var likelyKey = regexp.MustCompile(`["'](\w+)["']\s*(?::|\]\s*=[^=])`)

// likelyNames returns every key that the file writes, among which its filters or tests should be.
func (f *pluginFile) likelyNames() (names []string) {
	for _, key := range likelyKey.FindAllSubmatch(f.text, -1) {
		names = append(names, string(key[1]))
	}
	return names
}

// HasImportedTable reports whether one of the project's files takes its filters or tests from elsewhere, and shows no name.
func (r *Runtime) HasImportedTable(kind plugins.Kind) bool {
	return kind != plugins.Lookup && slices.ContainsFunc(r.Catalog.OwnFiles(kind), func(path string) bool {
		file := r.file(kind, path, "")
		return file.written == nil && file.likelyNames() == nil
	})
}

// NeedsCore reports whether a plugin that has been found uses more of Ansible's API than Slipway's library has.
func (r *Runtime) NeedsCore(path string) bool {
	for _, kind := range []plugins.Kind{plugins.Action, plugins.Filter, plugins.Test, plugins.Lookup, plugins.Vars} {
		if known, ok := r.files.Load([2]string{string(kind), path}); ok {
			lack, _ := known.(*pluginFile).gap() // its obstacle has the error
			return lack != nil
		}
	}
	return false
}
