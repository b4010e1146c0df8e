// Package tarfile writes archives that depend on nothing but their members' names and contents.
package tarfile

import (
	"archive/tar"
	"io"
	"os"
)

// Add writes the file at path as a member with no owner or date.
func Add(archive *tar.Writer, name, path string, mode int64) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: info.Size()}); err != nil {
		return err
	}
	_, err = io.Copy(archive, file)
	return err
}

// AddBytes is Add for contents that are in memory.
func AddBytes(archive *tar.Writer, name string, data []byte, mode int64) error {
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(data))}); err != nil {
		return err
	}
	_, err := archive.Write(data)
	return err
}
