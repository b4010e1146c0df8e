// Package atomicfile writes the controller's own files so that none is ever seen half written.
package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Write replaces path, or what it links to, with data. An existing file keeps its mode and, where
// that is allowed, its owner. A new one gets mode.
func Write(path string, data []byte, mode fs.FileMode) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, err := os.Stat(path)
	if err == nil && !old.Mode().IsRegular() {
		return os.WriteFile(path, data, mode) // a device or a pipe cannot be replaced
	}
	return replace(path, old, mode, func(file io.Writer) error {
		_, err := file.Write(data)
		return err
	})
}

// Stream puts a new file with exactly this mode at path, once write has filled it without an error.
func Stream(path string, mode fs.FileMode, write func(io.Writer) error) error {
	if old, err := os.Stat(path); err == nil && !old.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file", path)
	}
	return replace(path, nil, mode, write)
}

func replace(path string, old fs.FileInfo, mode fs.FileMode, write func(io.Writer) error) error {
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	if old != nil {
		mode = old.Mode().Perm()
		if owner, ok := old.Sys().(*syscall.Stat_t); ok {
			_ = temp.Chown(int(owner.Uid), int(owner.Gid)) // only root may give a file away
		}
	}
	if err := errors.Join(write(temp), temp.Chmod(mode), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
