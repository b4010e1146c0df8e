package archive

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// ReplaceDir has fill write a new folder beside dir, and only then puts it in dir's place.
func ReplaceDir(dir string, fill func(staged string) error) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	holder, err := os.MkdirTemp(filepath.Dir(dir), ".staging-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(holder)
	staged, old := filepath.Join(holder, "new"), holder+".old"
	if err := os.Mkdir(staged, 0o755); err != nil {
		return err
	}
	if err := fill(staged); err != nil {
		return err
	}
	if exchange(staged, dir) == nil {
		return nil
	}
	if err := os.Rename(dir, old); errors.Is(err, fs.ErrNotExist) {
		return os.Rename(staged, dir)
	} else if err != nil {
		return err
	}
	if err := os.Rename(staged, dir); err != nil {
		return errors.Join(err, os.Rename(old, dir))
	}
	return os.RemoveAll(old)
}
