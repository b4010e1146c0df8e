// Package scratch holds the private files that a request needs only while it runs. They are no change
// to the host, so they are made in check mode too.
package scratch

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const prefix = ".slipway-"

// Folder is the path of a folder that only this user can enter.
type Folder string

// NewFolder makes a Folder in parent. The caller must Discard it.
func NewFolder(parent string) (Folder, error) {
	path, err := os.MkdirTemp(parent, prefix)
	return Folder(path), err
}

// Prepare creates a private folder of Slipway's own, and its parents, if they are missing.
func Prepare(dir string) error { return os.MkdirAll(dir, 0o700) }

// Discard removes the folder with all that it holds.
func (f Folder) Discard() { _ = os.RemoveAll(string(f)) }

// Path returns the path of a name in the folder.
func (f Folder) Path(name string) string { return filepath.Join(string(f), name) }

// Save writes a new file in the folder, and returns its path.
func (f Folder) Save(name string, mode fs.FileMode, write func(io.Writer) error) (string, error) {
	file, err := os.OpenFile(f.Path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if err := write(file); err != nil {
		return "", err
	}
	return file.Name(), file.Close()
}

// GiveTo makes a user the owner of a file in the folder, and then of the folder.
func (f Folder) GiveTo(uid int, path string) error {
	if err := os.Lchown(path, uid, -1); err != nil {
		return err
	}
	return os.Lchown(string(f), uid, -1)
}

// File saves what write produces in a Folder of its own in parent, which discard removes.
func File(parent, name string, write func(io.Writer) error) (path string, discard func(), err error) {
	folder, err := NewFolder(parent)
	if err != nil {
		return "", nil, err
	}
	if path, err = folder.Save(name, 0o600, write); err != nil {
		folder.Discard()
		return "", nil, err
	}
	return path, folder.Discard, nil
}

// Unnamed returns what write produces as a file that has no name, and so cannot be left behind.
func Unnamed(parent string, write func(io.Writer) error) (file *os.File, size int64, err error) {
	if file, err = os.CreateTemp(parent, prefix); err != nil {
		return nil, 0, err
	}
	if err = errors.Join(os.Remove(file.Name()), write(file)); err == nil {
		size, err = file.Seek(0, io.SeekCurrent)
	}
	if err != nil {
		file.Close()
	}
	return file, size, err
}

// Alias gives a staged file a second name, which ends in suffix, until discard is called.
func Alias(staged, suffix string) (path string, discard func(), err error) {
	if suffix == "" {
		return staged, func() {}, nil
	}
	path = staged + suffix
	return path, func() { _ = os.Remove(path) }, os.Link(staged, path)
}
