package minion

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
)

// Tree is the argument in which the controller describes a folder: "files" are the paths of the
// request's files, "modes" are theirs, "folders" are those to make besides their parents, and "links" has each link's target.
const Tree = "_tree"

func manageTree(t *task) error {
	t.name = filepath.Clean(t.name)
	file, err := t.permissions(pick(t.text("file_mode") == "keep", "", "file_mode"))
	folder, fault := t.permissions("dir_mode")
	if err = cmp.Or(err, fault); err != nil {
		return err
	}
	if lexists(t.name) && !files.IsDir(t.name) {
		return fmt.Errorf("The path %s exists and is not a directory", t.name)
	}
	tree := arguments{t.args.GetDict(Tree)}
	folders, modes := []string{t.name}, tree.texts("modes")
	for _, relative := range tree.texts("folders") {
		folders = append(folders, filepath.Join(t.name, relative))
	}
	for _, dir := range folders {
		if t.flag("clean") && isFile(dir) { // a file that is in a folder's way
			if err := t.disk.Remove(t.ctx, dir); err != nil {
				return err
			}
		}
		found := value.DictOf(dir, value.DictOf("directory", "new"))
		if files.IsDir(dir) {
			found, err = t.enforce(files.RealPath(dir), folder)
		} else {
			_, _, err = t.disk.MakeDirs(t.ctx, dir, folder.attributes())
			if dir == t.name && !t.test {
				found.Clear()
			}
		}
		if found.Len() > 0 {
			t.changes.Set(dir, found)
		}
		if err != nil {
			return err
		}
	}
	keep, err := t.makeLinks(tree.args.GetDict("links"))
	if err != nil {
		return err
	}
	for i, relative := range tree.texts("files") {
		path, want := filepath.Join(t.name, relative), file
		if keep = append(keep, path); t.text("file_mode") == "keep" {
			want.mode = modes[i]
		}
		if t.flag("clean") && files.IsDir(path) && !files.IsLink(path) { // and the other way round
			if err := t.disk.Remove(t.ctx, path); err != nil {
				return err
			}
			if t.test {
				t.changes.Set(path, value.DictOf("diff", "Replaced directory with a file"))
				continue
			}
		}
		if !t.unlessOff("replace") && files.Exists(path) {
			continue
		}
		one := newTask(t.host, value.DictOf("name", path, "source", relative))
		for _, arg := range []string{"backup", BackupDir, Obfuscate} {
			one.args.Set(arg, t.args.Get(arg))
		}
		if err := one.put(files.RealPath(path), t.uploads[i], want); err != nil {
			return err
		}
		if one.changes.Len() > 0 {
			t.changes.Set(path, one.changes)
		}
	}
	unwanted, err := t.unwanted(keep)
	unwanted = slices.DeleteFunc(unwanted, func(path string) bool { return slices.Contains(folders, path) })
	for _, path := range slices.Backward(unwanted) {
		if err == nil {
			err = t.disk.Remove(t.ctx, path)
		}
	}
	if len(unwanted) > 0 && err == nil {
		t.changes.Set("removed", unwanted)
	}
	if err != nil {
		return err
	}
	if t.changes.Len() == 0 {
		return t.done("The directory %s is in the correct state", t.name)
	}
	return t.changed("The directory %s is set to be updated", "Recursively updated %s", t.name)
}

// makeLinks returns the links' paths.
func (t *task) makeLinks(targets *value.Dict) (paths []string, _ error) {
	for _, relative := range targets.Names() {
		path, target := filepath.Join(t.name, relative), targets.GetString(relative)
		paths = append(paths, path)
		if present, _ := os.Readlink(path); present == target { // what is no link has no target
			continue
		}
		if lexists(path) && !files.IsLink(path) {
			return nil, fmt.Errorf("File exists where the symlink %s should be", path)
		}
		if err := t.disk.Symlink(t.ctx, target, path); err != nil {
			return nil, err
		}
		t.changes.Set(path, value.DictOf("new", path))
	}
	return paths, nil
}

func serializeFile(t *task) error {
	if err := manageFile(t); err != nil || t.result != nil {
		return err
	}
	return t.pending("Dataset will be serialized and stored into %s", t.name)
}
