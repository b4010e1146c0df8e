package minion

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
)

// Tree is the argument in which the controller describes a folder: "files" are the paths of the
// request's files, "modes" are theirs, and "folders" are those to make besides their parents.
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
	var keep []string
	for i, relative := range tree.texts("files") {
		path, want := filepath.Join(t.name, relative), file
		if keep = append(keep, path); t.text("file_mode") == "keep" {
			want.mode = modes[i]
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

func serializeFile(t *task) error {
	if err := manageFile(t); err != nil || t.result != nil {
		return err
	}
	return t.pending("Dataset will be serialized and stored into %s", t.name)
}
