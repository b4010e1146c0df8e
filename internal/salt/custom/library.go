package custom

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/bounded"
)

// File is a module's file. It has been read to learn its names, and not run.
type File struct {
	// Path is on the controller, and Shown is how messages name it, as "_modules/own.py".
	Path, Shown string
	// Name is the module's own, and Text is empty if the file cannot be read.
	Name, Text string
}

// Defines reports whether the file may have a function. Only running it can tell for sure.
func (f *File) Defines(function string) bool {
	name := regexp.QuoteMeta(function)
	definition := regexp.MustCompile(`(?m)^\s*def\s+` + name + `_?\s*\(|^` + name + `\s*=|_["']\s*:\s*["']` + name + `["']`)
	return !strings.HasPrefix(function, "_") && definition.MatchString(f.Text)
}

// Library is the modules of one kind, such as states, by each name that they may go by.
type Library struct {
	Files  []*File
	byName map[string][]*File
}

// Find returns the files that may go by a name. A nil Library has none.
func (l *Library) Find(name string) []*File {
	if l == nil {
		return nil
	}
	return l.byName[name]
}

// Add reads the modules in a folder. One with the same file name as an earlier one is passed over.
func (l *Library) Add(folder string) {
	assigned := regexp.MustCompile(`^\s*__virtualname__\s*=\s*u?['"](\w+)['"]`)
	returned := regexp.MustCompile(`(?:return|else)\s*\(?u?['"](\w+)['"]`)
	entries, _ := os.ReadDir(folder) // most trees have no such folder
	for _, entry := range entries {
		name, isFile := strings.CutSuffix(entry.Name(), ".py")
		below := entry.Name()
		if !isFile {
			below += "/__init__.py"
		}
		f := &File{Path: filepath.Join(folder, below), Shown: filepath.Base(folder) + "/" + below, Name: name}
		isTaken := slices.ContainsFunc(l.Find(name), func(other *File) bool { return other.Name == name })
		if _, err := os.Stat(f.Path); err != nil || strings.HasPrefix(name, "_") || isTaken {
			continue
		}
		text, _ := bounded.ReadFile(f.Path) // running it would report the error
		f.Text = string(text)
		names := []string{name}
		for line := range strings.Lines(f.Text) {
			if strings.Contains(line, "__virtualname__") && assigned.MatchString(line) {
				names = append(names, assigned.FindStringSubmatch(line)[1])
			}
		}
		bodies := functionBodies(f.Text, func(name string) bool { return name == "__virtual__" })
		for _, match := range returned.FindAllStringSubmatch(bodies["__virtual__"], -1) {
			names = append(names, match[1])
		}
		l.index(f, names)
	}
}

func (l *Library) index(f *File, names []string) {
	if l.byName == nil {
		l.byName = map[string][]*File{}
	}
	l.Files = append(l.Files, f)
	for _, name := range names {
		if !slices.Contains(l.byName[name], f) {
			l.byName[name] = append(l.byName[name], f)
		}
	}
}
