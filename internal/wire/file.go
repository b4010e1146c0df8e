package wire

import (
	"crypto/sha1"
	"encoding/hex"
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

// DiskFile measures the file at path without holding it in memory.
func DiskFile(path string) (File, error) {
	return new(Measurements).DiskFile(path, func() (io.ReadCloser, error) { return os.Open(path) })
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
