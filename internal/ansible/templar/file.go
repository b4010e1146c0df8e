package templar

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// SearchPath returns the folders in which the task's files are sought, best first.
func (s *Scope) SearchPath() []string {
	raw, _, _ := s.vars.Raw("ansible_search_path") // a magic variable cannot fail
	items, _ := value.AsSlice(Unwrap(raw))
	var dirs []string
	for _, item := range items {
		dirs = append(dirs, value.Str(item))
	}
	if base := s.BaseDir(); !slices.Contains(dirs, base) {
		dirs = append(dirs, base)
	}
	return dirs
}

// BaseDir returns the playbook's folder.
func (s *Scope) BaseDir() string {
	raw, _, _ := s.vars.Raw("playbook_dir") // a magic variable cannot fail
	dir, _ := Unwrap(raw).(string)
	return dir
}

// FindFile looks for name along the search path, first in each folder's subfolder kind. The path is not cleaned,
// since "a/../b" needs the folder a, and may lead elsewhere if that is a link. The error wraps fs.ErrNotExist.
func (s *Scope) FindFile(kind, name string) (string, error) { return s.findFile(kind, name, false) }

// FindForLookup is FindFile, but from any subfolder of a role's tasks it also looks in the tasks folder itself.
func (s *Scope) FindForLookup(kind, name string) (string, error) {
	_, inRole, _ := s.vars.Raw("role_path") // a magic variable cannot fail
	return s.findFile(kind, name, inRole)
}

// places lists the paths at which a relative name is looked for.
func (s *Scope) places(kind, name string, inRole bool) (paths []string) {
	for _, dir := range s.SearchPath() {
		if parent := filepath.Dir(dir); filepath.Base(parent) == "tasks" && (inRole || hasMainFile(dir)) {
			paths = append(paths, files.Join(filepath.Join(filepath.Dir(parent), kind), name), files.Join(parent, name))
		}
		paths = append(paths, files.Join(filepath.Join(dir, kind), name), files.Join(dir, name))
	}
	return paths
}

func hasMainFile(dir string) bool {
	exists := func(name string) bool { return files.Exists(filepath.Join(dir, name)) }
	return slices.ContainsFunc([]string{"main.yml", "main.yaml", "main"}, exists)
}

func (s *Scope) findFile(kind, name string, inRole bool) (string, error) {
	var tried []string
	if filepath.IsAbs(name) || strings.HasPrefix(name, "~") {
		tried = []string{config.ExpandPath(name, "")}
	} else if name != "" {
		tried = s.places(kind, name, inRole)
	}
	for _, path := range tried {
		if err := s.engine.Files.Announce(path); err != nil {
			return "", err
		}
		if _, err := os.Stat(path); err == nil && strings.HasSuffix(name, "/") {
			return strings.TrimSuffix(path, "/") + "/", nil
		} else if err == nil {
			return path, nil
		}
	}
	message := fmt.Sprintf("Could not find or access '%s'", name)
	if len(tried) > 1 {
		message += "\nSearched in:\n\t" + strings.Join(tried, "\n\t")
	}
	missing := &diag.Error{Message: message + " on the Ansible Controller.", Cause: fs.ErrNotExist}
	return "", missing.Suggesting(filepath.Base(name), neighbours(tried))
}

func neighbours(paths []string) (names []string) {
	for _, path := range paths {
		entries, _ := os.ReadDir(filepath.Dir(path)) // only for a hint
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	return names
}

// RenderFile renders a template file to text. syntax holds Jinja's options by their Python names.
func (s *Scope) RenderFile(path string, syntax, extra *value.Dict) (string, error) {
	pieces, source, newline, err := s.filePieces(s.engine.text, path, syntax, extra)
	if err != nil || !s.engine.Modern {
		return restoreNewlines(concatenate(pieces), source, newline), s.engine.explain(asTemplate, err)
	}
	if !slices.ContainsFunc(pieces, func(piece value.Value) bool { return piece != nil }) {
		return "", nil // with no output at all, the source's last newline is not put back
	}
	text, err := s.engine.modernText(pieces)
	return restoreNewlines(text, source, newline), s.engine.explain(asTemplate, diag.At(diag.Pos{File: path}, err))
}

// LookupFile is RenderFile for the template lookup, whose result may be data if convert is set.
func (s *Scope) LookupFile(path string, syntax, extra *value.Dict, convert bool) (value.Value, error) {
	env := s.engine.text
	if convert {
		env = s.engine.values
	}
	pieces, source, newline, err := s.filePieces(env, path, syntax, extra)
	var result value.Value
	switch {
	case err != nil:
		return nil, err

	case s.engine.Modern:
		if result, err = s.engine.joinModern(pieces); err == nil {
			result, err = s.engine.modernResult(result, false)
		}
	case !convert:
		return value.Verbatim(restoreNewlines(concatenate(pieces), source, newline)), nil
	case s.engine.Native:
		result = joinNative(pieces)
	default:
		result = joinClassic(pieces, false)
	}
	if text, ok := value.AsString(result); ok {
		result = restoreNewlines(text, source, newline)
	}
	return result, diag.At(diag.Pos{File: path}, err)
}

func (s *Scope) filePieces(env *jinja.Env, path string, options, extra *value.Dict) (pieces []value.Value, source, newline string, err error) {
	syntax := jinja.Syntax{TrimBlocks: true, NewlineSequence: "\n"}
	for name, setting := range options.All() {
		if setting == nil {
			continue
		}
		if err := setSyntax(&syntax, value.Str(name), setting); err != nil {
			return nil, "", "", err
		}
	}
	compiled, source, err := s.engine.compileFile(path, syntax, false)
	if err != nil {
		return nil, "", "", err
	}
	if s.engine.Modern && !hasTags(source, syntax) {
		return []value.Value{source}, source, syntax.NewlineSequence, nil // so its line ends stay as they are
	}
	inherited, _ := s.engine.syntaxAfterHeader(source, diag.Pos{}, syntax) // it has just been compiled
	if newline = inherited.NewlineSequence; s.engine.Modern {
		newline = syntax.NewlineSequence // the header no longer reaches the newlines that are put back
	}
	inner := s.over(Overlay(fileVars{s, path}, extra))
	load := func(name string) (*jinja.Template, error) {
		var dirs []string
		for _, dir := range append(s.SearchPath(), filepath.Dir(path)) {
			dirs = append(dirs, filepath.Join(dir, "templates"), dir)
		}
		return s.engine.loadIncluded(name, dirs, inherited)
	}
	err = s.nested(source, func() error {
		pieces, err = env.RenderPieces(compiled, inner, load)
		return err
	})
	return pieces, source, newline, diag.At(diag.Pos{File: path}, err)
}

// hasTags reports whether there is anything in a file for Jinja to do.
func hasTags(source string, syntax jinja.Syntax) bool {
	starts := []string{cmp.Or(syntax.BlockStart, "{%"), cmp.Or(syntax.VariableStart, "{{"), cmp.Or(syntax.CommentStart, "{#")}
	isInSource := func(start string) bool { return strings.Contains(source, start) }
	return strings.HasPrefix(source, headerMark) || slices.ContainsFunc(starts, isInSource)
}

// compileFile reads the file each time, since a task may have changed it, but parses it only once.
func (e *Engine) compileFile(path string, syntax jinja.Syntax, isIncluded bool) (*jinja.Template, string, error) {
	data, _, err := e.Files.Read(path)
	if err != nil {
		return nil, "", err
	}

	source := string(data)
	start := diag.Pos{File: path, Line: 1, Column: 1}
	compiled, err := e.compile(templateKey{source: source, pos: start, syntax: syntax, isIncluded: isIncluded})
	return compiled, source, err
}

func (e *Engine) loadIncluded(name string, dirs []string, syntax jinja.Syntax) (*jinja.Template, error) {
	for _, dir := range dirs {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && !info.IsDir() && !slices.Contains(strings.Split(name, "/"), "..") {
			compiled, _, err := e.compileFile(path, syntax, true)
			return compiled, err
		}
	}
	return nil, fmt.Errorf("template '%s': %w", name, fs.ErrNotExist)
}

func (s *Scope) loadFromBaseDir(name string) (*jinja.Template, error) {
	return s.engine.loadIncluded(name, []string{s.BaseDir()}, jinja.Syntax{TrimBlocks: true})
}

// fileVars adds the variables that describe a template file, working each out only when asked.
type fileVars struct {
	scope *Scope
	path  string
}

func (f fileVars) Names() []string { return f.scope.Names() }

func (f fileVars) Raw(name string) (value.Value, bool, error) {
	switch name {
	case "template_path", "template_fullpath":
		return Final{f.path}, true, nil
	case "template_run_date":
		return naive(f.scope.now()), true, nil
	case "template_host":
		host, err := os.Hostname()
		return Final{host}, true, err
	case "template_uid", "template_mtime", "ansible_managed":
		if v, found, err := f.scope.vars.Raw(name); found && f.scope.engine.Modern {
			return v, found, err
		}
		v, err := f.describe(name)
		return v, true, err
	}
	return f.scope.vars.Raw(name)
}

func naive(at time.Time) value.Time {
	_, offset := at.Zone()
	return value.Time{At: at.Add(time.Duration(offset) * time.Second).UTC().Truncate(time.Microsecond)}
}

func (f fileVars) describe(name string) (value.Value, error) {
	info, err := os.Stat(f.path)
	if err != nil {
		return nil, err
	}
	modified, managed := naive(info.ModTime()), f.scope.engine.Managed
	switch name {
	case "template_mtime":
		return modified, nil
	case "template_uid":
		owner := strconv.Itoa(int(info.Sys().(*syscall.Stat_t).Uid))
		if account, err := user.LookupId(owner); err == nil {
			owner = account.Username
		}
		return Final{owner}, nil
	}
	managed = modified.Strftime(managed)
	return datafile.Mark(strings.NewReplacer("{{", "{", "}}", "}",
		"{file}", "{{ template_path }}", "{host}", "{{ template_host }}", "{uid}", "{{ template_uid }}").Replace(managed), diag.Pos{}), nil
}
