package minion

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

// Keep is the argument in which the controller lists the paths that "clean" spares because the state requires them.
const Keep = "_keep"

// KeepWhole is like Keep, for paths of which everything below is spared too.
const KeepWhole = "_keep_whole"

// directory is a call of file.directory.
type directory struct {
	*task
	own, subfolders, contents permissions
	recurse                   []string
	// maxDepth is how many levels of subfolders recurse changes.
	maxDepth int
}

func manageDirectory(t *task) (err error) {
	if t.name != "/" {
		t.name = strings.TrimSuffix(t.name, "/")
	}
	if t.has("max_depth") && t.flag("clean") {
		return errors.New("Cannot specify both max_depth and clean")
	}
	d := directory{task: t, recurse: t.texts("recurse")}
	if !t.flag("recurse") {
		d.recurse = nil
	}
	if err := d.readArguments(); err != nil {
		return err
	}
	if err := d.clearTheWay(); err != nil {
		return err
	}
	if !files.IsDir(t.name) {
		return d.create()
	}
	plan, err := d.plan()
	if err != nil {
		return err
	}
	unwanted, err := t.unwanted(nil)
	if err != nil {
		return err
	}
	for _, step := range plan {
		t.changes.Set(step.path, step.found)
	}
	for _, path := range unwanted {
		t.changes.Set(path, value.DictOf("removed", "Removed due to clean"))
	}
	// As in Salt, a test judges the folder behind a link that force would replace. A prereq goes by that.
	if len(plan)+len(unwanted) == 0 {
		return t.done("The directory %s is in the correct state", t.name)
	}
	return t.change(change.Write(t.name), d.announce, func() error { return d.adjust(plan, unwanted) })
}

// adjust carries out a plan, and removes what is unwanted.
func (d *directory) adjust(plan []adjustment, unwanted []string) error {
	t := d.task
	if last := len(plan) - 1; last > 0 && plan[last].path == t.name { // it is listed last, but changed first
		plan = append(plan[last:], plan[:last]...)
	}
	for _, step := range plan {
		found, err := t.enforce(step.real, step.want)
		if t.changes.Update(found); err != nil && !files.IsMissing(err) {
			return err
		}
	}
	if slices.Contains(d.recurse, "silent") {
		t.changes = value.DictOf("recursion", "Changes silenced")
	}
	for _, path := range unwanted {
		if err := t.disk.Remove(t.ctx, path); err != nil && !files.IsMissing(err) {
			return err
		}
	}
	switch {
	case len(unwanted) > 0:
		t.changes.Set("removed", unwanted)
		return t.done("Files cleaned from directory %s", t.name)
	case t.flag("children_only"):
		return t.done("Directory %s/* updated", t.name)
	}
	return t.done("Directory %s updated", t.name)
}

// readArguments finds every mistake in the arguments, so that none is found after something has changed.
func (d *directory) readArguments() (err error) {
	if err := d.readPermissions(); err != nil {
		return err
	}
	if d.maxDepth, err = d.number("max_depth", math.MaxInt); err != nil {
		return err
	}
	for _, pattern := range d.texts("exclude_pat") {
		if _, err := MatchesAny([]string{pattern}, ""); err != nil {
			return err
		}
	}
	return d.absoluteName()
}

func (d *directory) readPermissions() (err error) {
	if d.own, err = d.permissions("dir_mode", "mode"); err != nil {
		return err
	}
	if d.contents, err = d.permissions("file_mode", "dir_mode", "mode"); err != nil {
		return err
	}
	for _, word := range d.recurse {
		if !slices.Contains([]string{"user", "group", "mode", "ignore_files", "ignore_dirs", "silent"}, word) {
			return errors.New(`Types for "recurse" limited to "user", "group", "mode", "ignore_files", "ignore_dirs", "silent"`)
		}
	}
	if slices.Contains(d.recurse, "ignore_files") && slices.Contains(d.recurse, "ignore_dirs") {
		return errors.New(`Must not specify "recurse" options "ignore_files" and "ignore_dirs" at the same time.`)
	}
	d.subfolders = d.own
	if !slices.Contains(d.recurse, "user") {
		d.subfolders.user, d.contents.user = nil, nil
	}
	if !slices.Contains(d.recurse, "group") {
		d.subfolders.group, d.contents.group = nil, nil
	}
	if !slices.Contains(d.recurse, "mode") {
		d.subfolders.mode, d.contents.mode = "", ""
	}
	return nil
}

// clearTheWay deals with a file or link where the folder should be.
func (d *directory) clearTheWay() error {
	kind := "File"
	if !isFile(d.name) {
		if kind = "Symlink"; !files.IsLink(d.name) || d.unlessOff("allow_symlink") && !d.flag("force") {
			return nil
		}
	}
	switch backup := d.text("backupname"); {
	case backup != "" && lexists(backup) && !d.flag("force"):
		return fmt.Errorf("File exists where the backup target %s should go", backup)
	case backup != "":
		return d.disk.Move(d.ctx, d.name, backup)
	case !d.flag("force"):
		return fmt.Errorf("Specified location %s exists and is a %s", d.name, strings.ToLower(kind))
	}
	d.changes.Set("forced", kind+pick(d.test, " would be", " was")+" forcibly replaced")
	return d.disk.Remove(d.ctx, d.name)
}

func (d *directory) create() error {
	report := func() { d.changes.Set(d.name, value.DictOf("directory", "new")) }
	predict := func() error {
		report()
		return d.announce()
	}
	return d.change(change.Write(d.name), predict, func() error {
		if !files.IsDir(filepath.Dir(d.name)) && !d.flag("makedirs") {
			report() // as Salt does
			return fmt.Errorf("No directory to create %s in", d.name)
		}
		_, _, err := d.disk.MakeDirs(d.ctx, d.name, d.own.attributes())
		if files.IsDir(d.name) { // a dangling link, say, is no change to listen for
			report()
		}
		return err
	})
}

func (d *directory) announce() error {
	text := "The following files will be changed:\n"
	for _, path := range d.changes.Names() {
		for key, v := range d.changes.GetDict(path).All() {
			text += fmt.Sprintf("%s: %s - %s\n", path, key, value.Str(v))
		}
	}
	return d.pending("%s", text)
}

type adjustment struct {
	path, real string
	want       permissions
	found      *value.Dict
}

// plan lists the paths whose permissions differ.
func (d *directory) plan() (plan []adjustment, err error) {
	consider := func(path string, want permissions) {
		step := adjustment{path: path, real: path, want: want}
		if d.flag("follow_symlinks") {
			step.real = files.RealPath(path)
		}
		if info, err := files.Lstat(step.real); err == nil {
			if step.found = d.differences(info, want); step.found.Len() > 0 {
				plan = append(plan, step)
			}
		}
	}
	if len(d.recurse) > 0 {
		err = walkBelow(d.name, func(path, relative string) {
			isDir := files.IsDir(path)
			if isDir && strings.Count(relative, "/") >= d.maxDepth {
				return // Salt leaves such a folder as it is, but still changes the files in it
			}
			if isDir && !slices.Contains(d.recurse, "ignore_dirs") {
				consider(path, d.subfolders)
			} else if !isDir && !slices.Contains(d.recurse, "ignore_files") {
				consider(path, d.contents)
			}
		})
	}
	if !d.flag("children_only") {
		consider(d.name, d.own)
	}
	return plan, err
}

// walkBelow visits what is in dir, parents first.
func walkBelow(dir string, visit func(path, relative string)) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(relative string, _ fs.DirEntry, err error) error {
		if err == nil && relative != "." {
			visit(files.Join(dir, relative), relative)
		}
		if files.IsMissing(err) {
			return nil
		}
		return err
	})
}

// unwanted returns what "clean" removes from the state's folder: all but keep, what is in or above it,
// and what exclude_pat matches.
func (t *task) unwanted(keep []string) (paths []string, err error) {
	if !t.flag("clean") {
		return nil, nil
	}
	keep = slices.Concat(keep, t.texts(KeepWhole))
	exact := t.texts(Keep)
	var all, spared []string
	var fault error
	err = walkBelow(t.name, func(path, relative string) {
		excluded, err := MatchesAny(t.texts("exclude_pat"), relative)
		fault = cmp.Or(fault, err)
		holdsPath := func(kept string) bool { return isWithin(filepath.Clean(path), filepath.Clean(kept)) }
		if excluded || slices.Contains(exact, filepath.Clean(path)) || slices.ContainsFunc(keep, holdsPath) {
			spared = append(spared, path)
		} else {
			all = append(all, path)
		}
	})
	return slices.DeleteFunc(all, func(path string) bool {
		return slices.ContainsFunc(spared, func(kept string) bool { return isWithin(kept, path) })
	}), cmp.Or(err, fault)
}

func isWithin(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }

// MatchesAny reports whether a path fits a glob, or a regular expression that starts with "E@".
func MatchesAny(patterns []string, path string) (bool, error) {
	for _, pattern := range patterns {
		if expression, ok := strings.CutPrefix(pattern, "E@"); ok {
			if found, err := search(expression, 0, path); found || err != nil {
				return found, err
			}
		} else if pyre.Glob(pattern, path) {
			return true, nil
		}
	}
	return false, nil
}

func search(pattern string, flags pyre.Flags, text string) (bool, error) {
	re, err := pyre.Compile(pattern, flags)
	if err != nil {
		return false, err
	}
	match, err := re.Search(text)
	return match != nil, err
}
