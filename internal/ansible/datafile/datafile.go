// Package datafile reads the operator's YAML and JSON files: once each, decrypted, and with their
// templates marked as such.
package datafile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/bounded"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/origin"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Reader is safe for concurrent use.
type Reader struct {
	// Release decides the wording of mistakes.
	Release rules.Release
	Keyring *vault.Keyring
	// DuplicateKeys is "warn", "error" or "ignore".
	DuplicateKeys string
	// Extensions are those of variable files, such as ".yml".
	Extensions []string
	Warn       func(string)
	// Ledger, if set, is told of every file that is parsed.
	Ledger *origin.Ledger
	// OnlyRegular refuses pipes and devices, which reading may block on or use up.
	OnlyRegular bool
	// Opening, if set, hears of each file that is about to be read, and may refuse it.
	Opening func(path string) error
	parsed  sync.Map // by path: func() (*yaml.Node, error)
}

// Read returns a file's contents, and whether they had to be decrypted.
func (r *Reader) Read(path string) (data []byte, wasEncrypted bool, err error) {
	if err := cmp.Or(r.Announce(path), r.mayOpen(path)); err != nil {
		return nil, false, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, false, fmt.Errorf("Could not find or access '%s' on the controller: %w", path, errors.Unwrap(err))
	}
	defer file.Close()
	if data, err = bounded.Read(file, bounded.FileSize); err != nil {
		return nil, false, err
	}
	if !vault.IsEncrypted(data) {
		return data, false, nil
	}
	data, _, err = r.Keyring.Open(data)
	return data, true, diag.At(diag.Pos{File: path}, err)
}

// Open streams a file, unless it is a vault to decrypt.
func (r *Reader) Open(path string, decrypt bool) (io.ReadCloser, error) {
	if err := r.Announce(path); err != nil {
		return nil, err
	}
	if !decrypt || !IsEncrypted(path) {
		return os.Open(path)
	}
	data, _, err := r.Read(path)
	return io.NopCloser(bytes.NewReader(data)), err
}

// Announce says that a file is about to be read, or looked for. It returns an error if it must not be.
func (r *Reader) Announce(path string) error {
	if r == nil || r.Opening == nil {
		return nil
	}
	return r.Opening(path)
}

// IsEncrypted reports whether the file at path is a vault. While there is no descriptor to find out
// with, it may be one: to say no would show its secrets, or copy it sealed.
func IsEncrypted(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
	}
	defer file.Close()
	head := make([]byte, 32)
	n, _ := io.ReadFull(file, head)
	return vault.IsEncrypted(head[:n])
}

// Load parses a file once, and returns the same tree from then on.
func (r *Reader) Load(path string) (*yaml.Node, error) {
	load, ok := r.parsed.Load(path)
	if !ok {
		load, _ = r.parsed.LoadOrStore(path, sync.OnceValues(func() (*yaml.Node, error) { return r.LoadFresh(path) }))
	}
	node, err := load.(func() (*yaml.Node, error))()
	if errors.Is(err, fs.ErrNotExist) {
		r.parsed.Delete(path) // a later task may write it
	}
	return node, err
}

// Exists reports whether path is a file, without asking the system again about one that was loaded.
func (r *Reader) Exists(path string) bool {
	_, loaded := r.parsed.Load(path)
	return loaded || IsFile(path)
}

// LoadFresh parses a file as it is now.
func (r *Reader) LoadFresh(path string) (*yaml.Node, error) {
	data, _, err := r.Read(path)
	if err != nil {
		return nil, err
	}
	return r.Parse(data, path)
}

// Parse reads JSON or, failing that, YAML. The order matters: 1e3 is a number only in JSON.
func (r *Reader) Parse(data []byte, file string) (*yaml.Node, error) {
	node, err := r.parse(data, file)
	r.Ledger.Read(node)
	if err != nil { // a password that starts with ! or * would be named as a tag or an alias
		return node, diag.Errorf(diag.Pos{}, "%w", err).WithRedacted("invalid YAML")
	}
	return node, nil
}

func (r *Reader) parse(data []byte, file string) (*yaml.Node, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if start := bytes.TrimLeft(data, " \t\r\n"); len(start) == 0 || (start[0] != '{' && start[0] != '[') {
		return r.parseYAML(data, file)
	}
	v, notJSON := pyjson.Decode(string(data))
	if notJSON == nil {
		pos := diag.Pos{File: file}
		return yaml.NodeOf(r.fromJSON(v, pos), pos), nil
	}
	node, err := r.parseYAML(data, file)
	if err != nil {
		err = fmt.Errorf("%w; and as JSON: %s", err, notJSON.Error())
	}
	return node, err
}

func (r *Reader) parseYAML(data []byte, file string) (*yaml.Node, error) {
	vaulted := func(text string, pos diag.Pos) value.Value { return r.Keyring.NewValue(text, pos) }
	return yaml.Parse(data, file, yaml.Dialect{
		Text:      Mark,
		InertTag:  "!unsafe",
		Tags:      map[string]func(string, diag.Pos) value.Value{"!vault": vaulted, "!vault-encrypted": vaulted},
		Duplicate: r.duplicate,
	})
}

func (r *Reader) duplicate(key string, pos diag.Pos) error {
	mistake := diag.Errorf(pos, r.Release.Pick(rules.NewWording, "found a duplicate dict key (%s)", "Found duplicate mapping key '%s'."), key)
	switch {
	case r.DuplicateKeys == "error":
		return mistake.WithToken(key)
	case r.DuplicateKeys == "warn" && r.Release.Has(rules.NewWording):
		r.Warn(fmt.Sprintf("%v\nOrigin: %s\nUsing last defined value only.", mistake, pos))
	case r.DuplicateKeys == "warn":
		r.Warn(fmt.Sprintf("While constructing a mapping from %s, line %d, column %d, found a duplicate dict key (%s). "+
			"Using last defined value only.", pos.File, pos.Line, pos.Column, key))
	}
	return nil
}

// fromJSON marks templates in place, and reads JSON's spellings of !vault and !unsafe.
func (r *Reader) fromJSON(v value.Value, pos diag.Pos) value.Value {
	switch v := v.(type) {
	case string:
		return Mark(v, pos)
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = r.fromJSON(item, pos)
		}
	case *value.Dict:
		if v.Has("__ansible_vault") {
			return r.Keyring.NewValue(v.GetString("__ansible_vault"), pos)
		}
		if inert, ok := v.Find("__ansible_unsafe"); ok {
			return inert
		}
		for key, item := range v.All() {
			v.Set(key, r.fromJSON(item, pos))
		}
	}
	return v
}

// IsWholeTemplate reports whether text starts and ends with a Jinja tag.
func IsWholeTemplate(text string) bool {
	text = strings.TrimSpace(text)
	return (strings.HasPrefix(text, "{{") || strings.HasPrefix(text, "{%")) && (strings.HasSuffix(text, "}}") || strings.HasSuffix(text, "%}"))
}

// HasTemplate reports whether text holds template syntax.
func HasTemplate(text string) bool {
	for rest := text; ; {
		i := strings.IndexByte(rest, '{')
		if i < 0 || i+1 == len(rest) {
			return strings.HasPrefix(text, "#jinja2:")
		}
		if rest = rest[i+1:]; rest[0] == '{' || rest[0] == '%' || rest[0] == '#' {
			return true
		}
	}
}

// Mark makes the operator's own text a template if it looks like one. Never pass it a host's text.
func Mark(text string, pos diag.Pos) value.Value {
	if HasTemplate(text) {
		return &value.Template{Source: text, Pos: pos}
	}
	return text
}

// MarkAll returns a copy of v with Mark applied to every plain string.
func MarkAll(v value.Value, pos diag.Pos) value.Value {
	switch v := v.(type) {
	case string:
		return Mark(v, pos)
	case *value.List:
		marked := &value.List{Items: make([]value.Value, len(v.Items))}
		for i, item := range v.Items {
			marked.Items[i] = MarkAll(item, pos)
		}
		return marked
	case *value.Dict:
		marked := value.NewDict(v.Len())
		for key, item := range v.All() {
			marked.Set(key, MarkAll(item, pos))
		}
		return marked
	}
	return v
}

// LoadVars reads a file of variables, which may be empty.
func (r *Reader) LoadVars(path string) (*value.Dict, error) {
	node, err := r.Load(path)
	if err != nil || !value.Truthy(node.Value) {
		return nil, err
	}
	if vars, isDict := node.Value.(*value.Dict); isDict {
		return vars, nil
	}
	if !node.IsList() || slices.ContainsFunc(node.Items, func(item *yaml.Node) bool { return !item.IsDict() }) {
		return nil, diag.Errorf(node.Pos, "a file of variables must hold a dictionary, but this is a %s", value.TypeName(node.Value)).
			WithHint("write each variable as 'name: value'")
	}
	vars := &value.Dict{}
	for _, item := range node.Items {
		vars.Update(item.Value.(*value.Dict))
		r.Ledger.Note(vars, item.Value.(*value.Dict), item.Pos)
	}
	return vars, nil
}

// VarsFiles lists the files that hold the variables for name in dir: the first of name, name.yml
// and so on that exists or, if that is a folder, everything in it.
func (r *Reader) VarsFiles(dir, name string) []string {
	for _, extension := range append([]string{""}, r.Extensions...) {
		path := filepath.Join(dir, name+extension)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return r.varsFilesUnder(path)
		} else if err == nil {
			return []string{path}
		}
	}
	return nil
}

func (r *Reader) varsFilesUnder(dir string) (files []string) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return []string{dir} // so that loading it reports why
	}
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		switch extension := filepath.Ext(name); {
		case err != nil, strings.HasPrefix(name, "."), strings.HasSuffix(name, "~"):
		case info.IsDir() && extension == "":
			files = append(files, r.varsFilesUnder(path)...)
		case !info.IsDir() && (extension == "" || slices.Contains(r.Extensions, extension)):
			files = append(files, path)
		}
	}
	return files
}

// IsFile reports whether path leads to something other than a folder.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// IsDir reports whether path leads to a folder.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
