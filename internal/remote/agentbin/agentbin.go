// Package agentbin holds the agent programs that can be placed on hosts.
package agentbin

import (
	"compress/gzip"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"
)

// Binary is the agent for one platform. Its functions do their work once, when first called.
type Binary struct {
	OS, Arch string // as Go names them
	// Digest is the SHA-256 of the program, in hex.
	Digest func() (string, error)
	// Content is the program.
	Content func() ([]byte, error)
	// Gzipped and Xz are the compressed program, if those are at hand.
	Gzipped, Xz string
	// Core, if set, is a smaller agent that serves until a request needs this one.
	Core *Binary
}

// UnzippedSize reads the program's size from the end of Gzipped, which spares unpacking it.
func (b Binary) UnzippedSize() int {
	return int(binary.LittleEndian.Uint32([]byte(b.Gzipped[len(b.Gzipped)-4:])))
}

// File is the program at path, which was built for this machine.
func File(path string) Binary {
	return Binary{
		OS:      runtime.GOOS,
		Arch:    runtime.GOARCH,
		Content: sync.OnceValues(func() ([]byte, error) { return os.ReadFile(path) }),
		Digest: sync.OnceValues(func() (string, error) {
			file, err := os.Open(path)
			if err != nil {
				return "", err
			}
			defer file.Close()
			digest := sha256.New()
			_, err = io.Copy(digest, file)
			return hex.EncodeToString(digest.Sum(nil)), err
		}),
	}
}

// Compressed is a gzipped program for Linux, whose digest is known.
func Compressed(arch, gzipped, digest string) Binary {
	return Binary{
		OS:      "linux",
		Arch:    arch,
		Gzipped: gzipped,
		Digest:  func() (string, error) { return strings.TrimSpace(digest), nil },
		Content: sync.OnceValues(func() ([]byte, error) {
			reader, err := gzip.NewReader(strings.NewReader(gzipped))
			if err != nil {
				return nil, err
			}
			return io.ReadAll(reader)
		}),
	}
}
