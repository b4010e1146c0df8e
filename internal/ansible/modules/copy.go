package modules

import (
	"cmp"
	"crypto/md5"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
)

// defaultDiffLimit is the size of the largest file whose contents appear in a diff.
const defaultDiffLimit = 104448

// SparesFilled is the option of copy that sets the attributes of only those folders which no file is copied into.
const SparesFilled = "_spares_filled"

// PlacementOptions returns own, followed by the options that copy and template share.
func PlacementOptions(own ...module.Option) []module.Option {
	return FileOptions(append(own,
		module.Option{Name: "dest", Type: module.Path, Doc: "The path on the host. With a final slash it is a folder, created if need be."},
		module.Option{Name: "force", Type: module.Bool, Default: true, Doc: "Replace a file whose contents differ; if false, only create a missing one."},
		module.Option{Name: "follow", Type: module.Bool, Default: false, Doc: "If `dest` is a link, write to what it leads to instead of replacing it."},
		module.Option{Name: "directory_mode", Type: module.Raw, Doc: "The mode of the folders that are created or copied."},
		module.Option{Name: "checksum", Doc: "The SHA-1 that the source must have."},
		backupOption(), validateOption(),
	)...)
}

func copyModule() *module.Module {
	return define(module.Spec{
		Name: "copy", Summary: "Put files or given text on a host.", CheckMode: true,
		Traits: trait.FileEdit | trait.PlainFileWork,
		Options: PlacementOptions([]module.Option{
			{Name: "src", Type: module.Path, Doc: "The file or folder to copy. With a final slash, only what the folder holds."},
			{Name: "content", Type: module.Raw, Censored: true, Doc: "Text to write instead of `src`. A list or dict is written as JSON."},
			{Name: "remote_src", Type: module.Bool, Default: false, Doc: "Find `src` on the host, not on the controller."},
			{Name: "local_follow", Type: module.Bool, Doc: "Copy what links in a source folder lead to, not the links; the default, except with `remote_src`."},
			DecryptOption(),
			{Name: "_files", Type: module.List, Doc: "The name, source and own mode of each file of the request."},
			{Name: "_folders", Type: module.List, Doc: "The names of a source folder's subfolders."},
			{Name: SparesFilled, Type: module.Bool, Doc: "Leave alone the folders that files are copied into."},
			{Name: "_links", Type: module.Dict, Doc: "The targets of a source folder's links, by name."},
		}...),
	}, func(t *task) (*value.Dict, error) {
		if t.Bool("remote_src") {
			return describing(copyOnHost)(t)
		}
		return copyFromController(t)
	})
}

// source is contents on their way to a file.
type source struct {
	name   string // the file's path under a dest that is a folder; "" if dest must not be one
	origin string // what a diff and the result call it
	size   int64
	sha1   string
	mode   value.Value
	write  func(io.Writer) error
	like   *files.Info
}

func (t *task) uploadedSource(index int, about *value.Dict) source {
	s := source{name: about.GetString("name"), origin: about.GetString("source"), mode: t.Args.Get("mode"), write: t.upload(index)}
	s.size, s.sha1 = t.Files[index].Size, t.Files[index].SHA1
	if s.mode == "preserve" {
		s.mode = about.Get("mode")
	}
	return s
}

func copyFromController(t *task) (*value.Dict, error) {
	uploads, _ := value.AsSlice(t.Args.Get("_files"))
	dest, folders := t.Str("dest"), t.Strings("_folders")
	if t.Has("_folders") {
		dest = files.Join(dest, "")
	}
	var only *value.Dict
	var diffs []value.Value
	changed, spared := false, map[string]bool{}
	for i, about := range uploads {
		s := t.uploadedSource(i, about.(*value.Dict))
		result, err := t.placeUpload(s, dest, t.Bool("follow") && len(folders) == 0)
		if err != nil {
			return nil, err
		}
		if result != nil && t.Bool(SparesFilled) {
			addFoldersAbove(s.name, spared)
		}
		if shown, ok := value.AsSlice(result.Get("diff")); ok {
			diffs = append(diffs, shown...)
		}
		only, changed = result, changed || value.Truthy(result.Get("changed"))
	}
	treeChanged, last, err := t.placeFoldersAndLinks(dest, folders, spared)
	if err != nil {
		return nil, err
	}
	if last != nil { // beside a single file, Ansible gives the result of the last folder or link
		only = t.describePath(last)
		only.Set("dest", cmp.Or(only.GetString("dest"), only.GetString("path")))
	}
	if len(uploads) != 1 || only == nil {
		if only = value.DictOf("dest", dest, "src", t.Str("src")); diffs != nil {
			only.Set("diff", diffs)
		}
	}
	only.Set("changed", changed || treeChanged)
	return only, nil
}

func addFoldersAbove(name string, folders map[string]bool) {
	for dir, _ := files.Split(name); dir != "." && dir != "/"; dir, _ = files.Split(dir) {
		folders[dir] = true
	}
}

// placeUpload returns nil if force is off and the file is there.
func (t *task) placeUpload(s source, dest string, follow bool) (*value.Dict, error) {
	if !t.Bool("force") && !follow && !strings.HasSuffix(dest, "/") && files.IsLink(t.at(dest)) {
		return nil, nil // the link itself is there, even if it leads to a folder
	}
	if strings.HasSuffix(dest, "/") || files.IsDir(t.at(dest)) {
		if s.name == "" {
			return nil, errors.New("can not use content with a dir as dest")
		}
		dest = files.Join(dest, s.name)
	}
	if _, err := files.Lstat(t.at(dest)); errors.Is(err, unix.ENOTDIR) {
		return nil, fmt.Errorf("Failed to get information on remote file (%s): Not a directory", dest)
	}
	e := t.newEntry(dest)
	if e.follow = follow && files.Exists(t.at(dest)); e.follow {
		e.followLink()
	}
	leadsNowhere := follow && e.was == "link"
	if e.was != "absent" && !leadsNowhere && !t.Bool("force") {
		return nil, nil
	}
	var err error
	if e.want, err = t.attributesWith(s.mode); err != nil {
		return nil, err
	}
	if files.HasContents(t.at(e.path), s.size, s.sha1) {
		result, err := e.file()
		if err != nil {
			return nil, err
		}
		t.describePath(result).Update(value.DictOf("checksum", s.sha1, "dest", e.path))
		return result, nil
	}
	result := value.DictOf("diff", value.NewList())
	if t.Diff {
		diff, err := t.contentDiff(e.path, s)
		if err != nil {
			return nil, err
		}
		result.Set("diff", value.NewList(diff))
	}
	apply := func() (*value.Dict, error) { return t.writeUpload(s, e, result) }
	predict := func() (*value.Dict, error) {
		// Ansible's prediction does not need the folder, which an earlier task may be about to make.
		result.Set("changed", true)
		return result, nil
	}
	return change.ApplyOrPredict(t.ctx, change.Write(t.at(e.path)), apply, predict)
}

func (t *task) writeUpload(s source, e *entry, result *value.Dict) (*value.Dict, error) {
	if t.Has("_folders") || strings.HasSuffix(t.Str("dest"), "/") {
		if _, err := t.makeParents(e.path); err != nil {
			return nil, err
		}
	}
	written, err := t.writeSource(s, e.path, e.want)
	result.Update(written)
	return t.describePath(result), withKeys(err, "checksum", s.sha1)
}

// makeParents creates the folders above path, and reports whether any was missing.
func (t *task) makeParents(path string) (bool, error) {
	want, err := t.attributesWith(t.Args.Get("directory_mode"))
	if err != nil {
		return false, err
	}
	dir, _ := files.Split(t.at(path))
	created, _, err := t.disk.MakeDirs(t.ctx, dir, want)
	return created != nil, err
}

// checkFolder gives Ansible's reasons why dest cannot be written.
func (t *task) checkFolder(dest string, inPlace bool) error {
	dir, _ := files.Split(dest)
	switch _, err := files.Stat(t.at(dir)); {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("Destination directory %s is not accessible", dir)
	case err != nil:
		return fmt.Errorf("Destination directory %s does not exist", dir)
	case unix.Access(t.at(dir), unix.W_OK) != nil && !inPlace:
		return fmt.Errorf("Destination %s not writable", dir)
	case files.IsDir(t.at(dest)) && !files.IsLink(t.at(dest)):
		return fmt.Errorf("Destination %s is a directory", dest)
	}
	return nil
}

func (t *task) writeSource(s source, dest string, want files.Attributes) (*value.Dict, error) {
	if err := checkTransfer(s.sha1, cmp.Or(t.Str("checksum"), s.sha1)); err != nil {
		return nil, err
	}
	legacy := md5.New()
	r := t.replacement(want, func(w io.Writer) error { return s.write(hashingWriter{w, legacy}) })
	r.Like = s.like
	if err := t.checkFolder(dest, r.InPlace); err != nil {
		return nil, err
	}
	done, err := t.disk.Replace(t.ctx, t.at(dest), r)
	if refused, ok := errors.AsType[*rejection](err); ok {
		return nil, withKeys(errors.New("failed to validate"), "exit_status", refused.Code, "stdout", refused.Stdout, "stderr", refused.Stderr)
	} else if err != nil {
		return nil, err
	}
	result := value.DictOf("dest", dest, "src", cmp.Or(s.origin, dest), "md5sum", hex.EncodeToString(legacy.Sum(nil)), "checksum", s.sha1, "changed", true)
	if done.Backup != "" {
		result.Set("backup_file", done.Backup)
	}
	return result, nil
}

// contentDiff shows a file before and after it gets s, unless either is binary or large.
func (t *task) contentDiff(dest string, s source) (*value.Dict, error) {
	diff := &value.Dict{}
	if info, _ := files.Stat(t.at(dest)); !info.IsRegular() {
		diff.Set("before", "")
	} else if info.Size > defaultDiffLimit {
		diff.Set("dst_larger", defaultDiffLimit)
	} else if before, _ := files.Read(t.at(dest), files.ReadLimit); strings.Contains(before, "\x00") {
		diff.Set("dst_binary", 1)
	} else {
		diff.Update(value.DictOf("before_header", dest, "before", before))
	}
	var after strings.Builder
	if s.size > defaultDiffLimit {
		diff.Set("src_larger", defaultDiffLimit)
	} else if err := s.write(&after); err != nil {
		return nil, err
	} else if strings.Contains(after.String(), "\x00") {
		diff.Set("src_binary", 1)
	} else {
		diff.Update(value.DictOf("after_header", cmp.Or(s.origin, dest), "after", after.String()))
	}
	return diff, nil
}

func (t *task) placeFoldersAndLinks(dest string, folders []string, spared map[string]bool) (changed bool, last *value.Dict, err error) {
	for _, name := range folders {
		if spared[name] {
			continue
		}
		e := t.newEntry(files.Join(dest, name))
		e.follow = true
		if e.want, err = t.attributesWith(t.Args.Get("directory_mode")); err != nil {
			return false, nil, err
		}
		if last, err = e.directory(); err != nil {
			return false, nil, err
		}
		changed = changed || e.changed
	}
	mode := t.Args.Get("mode")
	if mode == "preserve" {
		mode = nil
	}
	for name, target := range t.Args.GetDict("_links").All() {
		e := t.newEntry(files.Join(dest, value.Str(name)))
		e.src, e.force, e.follow = value.Str(target), true, len(folders) == 0
		if e.want, err = t.attributesWith(mode); err != nil {
			return false, nil, err
		}
		if _, err := t.makeParents(e.path); err != nil {
			return false, nil, err
		}
		if last, err = e.symlink(); err != nil {
			return false, nil, err
		}
		changed = changed || e.changed
	}
	return changed, last, nil
}
