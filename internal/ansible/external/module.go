package external

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/diag"
)

// style is how a module takes its arguments.
type style int

const (
	newStyle      style = iota // from AnsibleModule
	binaryStyle                // from a file of JSON
	wantJSONStyle              // likewise, but it is a script
	jsonArgsStyle              // from JSON written into its text
	oldStyle                   // from a file of key=value
)

const (
	jsonArgsMarker = "<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"
	commonMarker   = "#<<INCLUDE_ANSIBLE_MODULE_COMMON>>"
)

var usesModuleUtils = regexp.MustCompile(`from +\.\.+module_utils.* +import |(?:from|import) +(?:ansible|ansible_collections\.\w+\.\w+\.plugins)\.module_utils\b`)

// Module is a module that is ready to be sent to hosts.
type Module struct {
	// NeedsCore is set if it uses more of module_utils than Slipway's library has.
	NeedsCore bool

	runtime *Runtime
	file    string
	style   style
	// shebang holds the words of the first line.
	shebang []string
	// A new-style module has a library and a main. Any other has only its own content.
	library, content *archive
	main             string
	// respawns is set if the module may start another interpreter on its own files.
	respawns bool
}

// Module reads the module with that qualified name, and decides what it runs on.
func (r *Runtime) Module(name, file string) (*Module, error) {
	load, _ := r.modules.LoadOrStore([2]string{name, file}, sync.OnceValues(func() (*Module, error) { return r.loadModule(name, file) }))
	return load.(func() (*Module, error))()
}

func (r *Runtime) loadModule(name, file string) (*Module, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	what := "the module '" + strings.TrimPrefix(name, "ansible.legacy.") + "'"
	m := &Module{runtime: r, file: file, style: styleOf(text)}
	if line, ok := bytes.CutPrefix(text, []byte("#!")); ok {
		line, _, _ = bytes.Cut(line, []byte("\n"))
		m.shebang = strings.Fields(string(line))
	}
	switch {
	case filepath.Ext(file) == ".ps1" || slices.Equal(m.shebang, []string{"powershell"}):
		return nil, diag.Errorf(diag.Pos{}, "%s is not supported: %s is PowerShell", what, file).WithHint("Slipway manages no Windows hosts")
	case m.style == newStyle:
		return m, m.bundle(name, what, bytes.ReplaceAll(text, []byte(commonMarker), []byte("from ansible.module_utils.basic import *")))
	case m.style != binaryStyle && len(m.shebang) == 0:
		return nil, diag.Errorf(diag.Pos{}, "module (%s) is missing interpreter line", strings.TrimPrefix(name, "ansible.legacy.")).
			WithHint("start %s with a line such as #!/bin/sh", file)
	}
	m.content = newArchive(text)
	return m, nil
}

func styleOf(text []byte) style {
	isControl := func(b byte) bool { return b == 0x7f || (b < ' ' && !strings.ContainsRune("\a\b\t\n\f\r\x1b", rune(b))) }
	switch {
	case slices.ContainsFunc(text[:min(len(text), 1024)], isControl):
		return binaryStyle
	case bytes.Contains(text, []byte(commonMarker)) || usesModuleUtils.Match(text):
		return newStyle
	case bytes.Contains(text, []byte(jsonArgsMarker)):
		return jsonArgsStyle
	case bytes.Contains(text, []byte("WANT_JSON")):
		return wantJSONStyle
	}
	return oldStyle
}

func (m *Module) bundle(name, what string, text []byte) error {
	r := m.runtime
	collection, rest := plugins.Split(name)
	if m.main = "ansible_collections." + collection + ".plugins.modules." + rest; collection == "ansible.legacy" {
		m.main = "ansible.legacy." + strings.ReplaceAll(rest, ".", "_")
	}
	if len(m.shebang) == 0 {
		m.shebang = []string{"/usr/bin/python"}
	}
	c, err := r.closureOf(&source{name: m.main, origin: m.file, text: text}, true)
	if err != nil {
		return err
	}
	fromCore, library := c.gap != nil, r.ownLibrary
	m.NeedsCore = fromCore
	if fromCore {
		if library = r.coreLibrary; r.installation().core == "" {
			return needsCore(what, c.gap)
		}
	}
	if r.isInert {
		return nil // it will not be sent
	}
	var own, replacements []*source
	for _, s := range c.sources {
		m.respawns = m.respawns || bytes.Contains(s.text, []byte("respawn"))
		if !r.libraryHas(fromCore, s) {
			own = append(own, s)
		} else if datafile.IsFile(s.origin) {
			replacements = append(replacements, s)
		}
	}
	if replacements != nil { // the library is imported ahead of the task, so it must hold these already
		library = func() (*archive, error) { return r.packLibrary(fromCore, replacements) }
	}
	if m.library, err = library(); err == nil {
		m.content, err = pack(own)
	}
	return err
}

func (r *Runtime) libraryHas(fromCore bool, s *source) bool {
	if fromCore && isUnder(s.name, "ansible.module_utils") {
		return datafile.IsFile(filepath.Join(filepath.Dir(r.installation().core), s.archivePath()))
	}
	return ownSource(s.name) != nil
}
