package wire

import (
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"strings"
)

// TextFile returns a File that holds text.
func TextFile(text string) File {
	sum := sha1.Sum([]byte(text))
	return File{
		Size: int64(len(text)), SHA1: hex.EncodeToString(sum[:]),
		Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil },
	}
}

// DiskFile measures the file at path without holding it in memory. open, if set, reads it in place of os.Open.
func DiskFile(path string, open func() (io.ReadCloser, error)) (File, error) {
	file := File{Open: open}
	if open == nil {
		file.Open = func() (io.ReadCloser, error) { return os.Open(path) }
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return file, fmt.Errorf("cannot send %s: it is not a regular file", path)
	}
	content, err := file.Open()
	if err != nil {
		return file, err
	}
	defer content.Close()
	digest := sha1.New()
	file.Size, err = io.Copy(digest, content)
	file.SHA1 = hex.EncodeToString(digest.Sum(nil))
	return file, err
}

// Copy writes the file's contents to w.
func (f File) Copy(w io.Writer) error {
	content, err := f.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(w, content)
	return err
}
