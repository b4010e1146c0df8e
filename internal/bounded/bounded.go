// Package bounded reads the operator's files into memory, up to a limit.
package bounded

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

// FileSize is the largest file that is read as data or as a template.
const FileSize = 256 << 20

// ReadFile is os.ReadFile for a file of at most FileSize bytes.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Read(file, FileSize)
}

// Read returns all of a file. One that says it is past the limit is not read at all.
func Read(file *os.File, limit int64) (data []byte, err error) {
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.Size() == 0: // as a pipe's or a device's is
		data, err = io.ReadAll(io.LimitReader(file, limit+1))
	case info.Size() <= limit:
		buffer := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
		_, err = buffer.ReadFrom(io.LimitReader(file, limit+1))
		data = buffer.Bytes()
	}
	if max(info.Size(), int64(len(data))) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", file.Name(), limit>>20)
	}
	return data, err
}
