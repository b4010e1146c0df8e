package external

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// pluginFile holds one lookup, or any number of filters or tests.
type pluginFile struct {
	source
	runtime *Runtime
	kind    plugins.Kind
	// obstacle says why the file cannot be run here, if it cannot.
	obstacle func() error
	// gap is its first use of something that Slipway's library lacks, or nil.
	gap func() (*gap, error)
	// written holds the names of its filters or tests if its text shows them all. listed asks Python.
	written []string
	listed  func() ([]string, error)
}

// file returns a project's file or, given its collection, a collection's.
func (r *Runtime) file(kind plugins.Kind, path, collection string) *pluginFile {
	if known, ok := r.files.Load([2]string{string(kind), path}); ok {
		return known.(*pluginFile)
	}
	text, unreadable := os.ReadFile(path)
	stem := strings.TrimSuffix(filepath.Base(path), ".py")
	name := fmt.Sprintf("ansible.plugins.%s.%s_%d", kind, stem, crc32.ChecksumIEEE([]byte(path))) // two roles may use one stem
	f := &pluginFile{runtime: r, kind: kind, source: source{name: name, origin: path, text: text}}
	if collection != "" {
		inside := strings.TrimPrefix(strings.TrimSuffix(path, ".py"), r.Catalog.CollectionDir(collection, ""))
		f.name = "ansible_collections." + collection + strings.ReplaceAll(inside, "/", ".")
	}
	f.written, f.listed = f.writtenNames(), sync.OnceValues(f.list)
	f.gap = sync.OnceValues(f.findGap)
	f.obstacle = sync.OnceValue(func() error {
		if unreadable != nil {
			return unreadable
		}
		return f.findObstacle()
	})
	known, _ := r.files.LoadOrStore([2]string{string(kind), path}, f)
	return known.(*pluginFile)
}

func (f *pluginFile) findObstacle() error {
	what := fmt.Sprintf("the %s plugin %s", f.kind, f.origin)
	switch found := f.runtime.installation(); {
	case found.python == "":
		return diag.Errorf(diag.Pos{}, "%s needs Python 3 on the controller, and none was found", what).
			WithHint("install python3, or set SLIPWAY_PYTHON to where it is")
	case found.core != "":
		return nil
	}
	lack, err := f.gap()
	if lack != nil {
		return needsCore(what, lack)
	}
	return err
}

func (f *pluginFile) findGap() (*gap, error) {
	c, err := f.runtime.closureOf(&f.source, false)
	if err != nil {
		return nil, err
	}
	if c.gap == nil && f.kind == plugins.Lookup {
		if at := needsConfigManager.FindIndex(f.text); at != nil {
			c.gap = &gap{string(f.text[at[0]:at[1]]), diag.Pos{File: f.origin, Line: 1 + bytes.Count(f.text[:at[0]], []byte("\n"))}}
		}
	}
	return c.gap, nil
}

var (
	needsConfigManager = regexp.MustCompile(`extends_documentation_fragment|type: *(?:pathspec|pathlist|tmppath|temppath|tmp)\b`)
	// In blanked code, a table of plain keys and names has only colons, names and commas left.
	plainTable = regexp.MustCompile(`def (?:filters|tests)\(self\)[^:\n]*:\s*return\s*\{((?:\s*:\s*[\w.]+\s*,?)*\s*)\}[ \t\r]*(?:\n|$)`)
	plainKey   = regexp.MustCompile(`#.*|["']\s*["'][\w.]*["']\s*:|["']([\w.]+)["']\s*:`)
)

// writtenNames lets a template that uses only native filters run without starting Python.
func (f *pluginFile) writtenNames() (names []string) {
	code := f.code()
	tables := plainTable.FindAllStringSubmatchIndex(code, -1)
	if len(tables) != 1 || strings.Count(code, "def filters(")+strings.Count(code, "def tests(") != 1 {
		return nil
	}
	start, end := tables[0][2], tables[0][3]
	for _, key := range plainKey.FindAllSubmatch(f.text[start:end], -1) {
		if key[1] != nil {
			names = append(names, string(key[1]))
		}
	}
	if len(names) != strings.Count(code[start:end], ":") {
		return nil
	}
	return names
}

func (f *pluginFile) list() (names []string, err error) {
	if f.runtime.isInert {
		return f.likelyNames(), nil
	}
	listed, err := f.call(nil, "", nil, nil)
	items, _ := value.AsSlice(listed)
	for _, item := range items {
		names = append(names, value.Str(item))
	}
	return names, err
}

// names returns the file's filters or tests.
func (f *pluginFile) names() ([]string, error) {
	if f.written != nil {
		return f.written, nil
	}
	return f.listed()
}
