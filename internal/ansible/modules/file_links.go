package modules

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
)

func (e *entry) symlink() (*value.Dict, error) {
	path := e.at(e.path)
	current, _ := os.Readlink(path)
	if e.src == "" && e.follow && files.Exists(path) {
		e.src = current
	}
	if err := e.checkSymlink(); err != nil {
		return nil, err
	}
	e.begin("link")
	if e.changed = e.src != "" && e.src != current; e.changed {
		if e.was == "link" {
			e.record([]files.Change{{Name: "src", Before: current, After: e.src}})
		}
		if err := e.disk.Symlink(e.ctx, e.src, path); err != nil {
			return nil, e.linkFailure(err)
		}
	}
	if e.follow && files.IsLink(path) && !files.Exists(path) {
		e.Warn("Cannot set fs attributes on a non-existent symlink target. follow should be set to False to avoid this.")
	} else if err := e.settle(); err != nil {
		return nil, err
	}
	return e.linkResult(), nil
}

func (e *entry) checkSymlink() error {
	base, _ := filepath.Split(e.path)
	if e.was == "directory" {
		base = e.path
	}
	if target := files.Join(base, e.src); e.src != "" && !e.force && !files.Exists(e.at(target)) {
		return withKeys(e.failf(`src file does not exist, use "force=yes" if you really want to create the link: %s`, target), "src", e.src)
	}
	if e.was != "link" && e.was != "absent" && !e.force {
		return e.failf("refusing to convert from %s to symlink for %s", e.was, e.path)
	}
	if e.was == "directory" {
		if inside, err := os.ReadDir(e.at(e.path)); err != nil || len(inside) > 0 {
			return e.failf("the directory %s is not empty, refusing to convert it", e.path)
		}
	}
	if e.src == "" && e.was != "link" {
		return errors.New("src is required for creating new symlinks")
	}
	return nil
}

func (e *entry) hardLink() (*value.Dict, error) {
	refuse := func(message string) error { return withKeys(errors.New(message), "dest", e.path, "src", e.src) }
	source, _ := files.Stat(e.at(e.src))
	current, _ := files.Lstat(e.at(e.path))
	target, _ := os.Readlink(e.at(e.path))
	e.changed = e.src != "" && !source.SameFile(current) && target != e.src
	switch {
	case e.src == "" && e.was != "hard":
		return nil, errors.New("src is required for creating new hardlinks")
	case e.src != "" && source == nil:
		return nil, refuse("src does not exist")
	case !e.changed || e.force:
	case e.was == "file":
		return nil, refuse("Cannot link, file exists at destination")
	case e.was == "hard":
		return nil, refuse("Cannot link, different hard link exists at destination")
	case e.was == "directory":
		return nil, refuse("Cannot link: different hard link exists at destination")
	}
	e.begin("hard")
	if e.changed {
		if e.was == "link" {
			e.record([]files.Change{{Name: "src", Before: target, After: e.src}})
		}
		original := e.at(e.src)
		if e.follow && e.was == "absent" { // in place of an entry, Ansible links a link itself
			original = files.RealPath(original)
		}
		if err := e.disk.HardLink(e.ctx, original, e.at(e.path)); err != nil {
			return nil, e.linkFailure(err)
		}
		e.follow = false // the attributes are for the new name, whatever it stands for
	}
	if err := e.settle(); err != nil {
		return nil, err
	}
	return e.linkResult(), nil
}

func (e *entry) linkFailure(err error) error {
	if e.was == "absent" {
		return e.failf("Error while linking: %w", err)
	}
	return e.failf("Error while replacing: %w", err)
}

func (e *entry) linkResult() *value.Dict { return e.result("dest", e.path, "src", orNone(e.src)) }

// orNone returns s, or None if it is empty.
func orNone(s string) value.Value {
	if s == "" {
		return nil
	}
	return s
}
