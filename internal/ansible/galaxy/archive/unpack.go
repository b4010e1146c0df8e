// Package archive reads and writes the tar files of roles and collections, and swaps folders whole.
package archive

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// The limits of an archive, once it is decompressed.
const (
	MaxBytes    = 2 << 30
	maxEntries  = 200_000
	maxMetadata = 64 << 20
)

// ErrOutside is a name or a link that leads out of the folder being unpacked.
var ErrOutside = errors.New("is not a subpath of the role or collection")

func decompress(file io.Reader) (io.Reader, error) {
	input := bufio.NewReader(file)
	magic, _ := input.Peek(6) // a shorter file fails as a tar
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		return gzip.NewReader(input)
	case bytes.HasPrefix(magic, []byte("BZh")):
		return bzip2.NewReader(input), nil
	case bytes.HasPrefix(magic, []byte("\xfd7zXZ")):
		return nil, errors.New("xz compression is not supported")
	}
	return input, nil
}

// Walk visits each entry, with its name cleaned and made relative, until visit returns fs.SkipAll.
func Walk(ctx context.Context, file string, visit func(*tar.Header, io.Reader) error) error {
	opened, err := os.Open(file)
	if err != nil {
		return err
	}
	defer opened.Close()
	plain, err := decompress(opened)
	if err != nil {
		return err
	}
	entries, room := tar.NewReader(plain), int64(MaxBytes)
	for count := 0; ctx.Err() == nil; count++ {
		header, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF):
			// The checksum of a gzip stream comes after the tar's last block.
			_, err = io.Copy(io.Discard, io.LimitReader(plain, maxMetadata))
			return err
		case err != nil:
			return fmt.Errorf("the file is not a whole tar archive: %w", err)
		case header.Size > room || count >= maxEntries:
			return fmt.Errorf("the archive holds more than %d GiB or %d entries", MaxBytes>>30, maxEntries)
		case header.Typeflag == tar.TypeXGlobalHeader:
			continue
		}
		room -= max(header.Size, 0)
		if header.Name = path.Clean("./" + header.Name); !filepath.IsLocal(header.Name) {
			return fmt.Errorf("the entry '%s' %w", header.Name, ErrOutside)
		}
		if err := visit(header, entries); errors.Is(err, fs.SkipAll) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// ReadFile returns one small file of an archive.
func ReadFile(ctx context.Context, file, name string) (data []byte, err error) {
	err = Walk(ctx, file, func(header *tar.Header, content io.Reader) (err error) {
		if header.Name != name || header.Typeflag != tar.TypeReg {
			return nil
		}
		if header.Size > maxMetadata {
			return fmt.Errorf("%s is larger than %d MiB", name, maxMetadata>>20)
		}
		if data, err = io.ReadAll(content); err != nil {
			return err
		}
		return fs.SkipAll
	})
	if err == nil && data == nil {
		err = fmt.Errorf("the archive does not contain the required file %s", name)
	}
	return data, err
}

// Selection is the part of an archive to unpack.
type Selection struct {
	// Top is the archive's folder that becomes the destination; "." is all of it.
	Top string
	// Keep, if set, picks entries by their names below Top.
	Keep func(name string) bool
}

func (s Selection) below(name string) (string, bool) {
	relative, err := filepath.Rel(s.Top, name)
	return relative, err == nil && filepath.IsLocal(relative)
}

// Unpack writes part of an archive into the empty folder dir.
//
// Links are made last, in real folders, and with ".." only at the start of their targets. So nothing
// is written through a link, and no chain of links leads out of dir.
func Unpack(ctx context.Context, file, dir string, selection Selection) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	links := map[string]string{}
	err = Walk(ctx, file, func(header *tar.Header, content io.Reader) error {
		name, inside := selection.below(header.Name)
		if !inside || name == "." || (selection.Keep != nil && !selection.Keep(name)) {
			return nil
		}
		if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		switch header.Typeflag {
		case tar.TypeDir:
			return root.MkdirAll(name, 0o755)
		case tar.TypeReg:
			return writeFile(root, name, header, content)
		case tar.TypeSymlink:
			if target, inside := selection.below(path.Join(path.Dir(header.Name), header.Linkname)); inside && !path.IsAbs(header.Linkname) {
				relative, err := filepath.Rel(path.Dir(name), target)
				links[name] = relative
				return err
			}
		case tar.TypeLink:
			if target, inside := selection.below(strings.TrimLeft(header.Linkname, "/")); inside {
				return root.Link(target, name)
			}
		default:
			return fmt.Errorf("the entry '%s' is not a file, a folder or a link", header.Name)
		}
		return fmt.Errorf("the target '%s' of the link '%s' %w", header.Linkname, header.Name, ErrOutside)
	})
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(links)) {
		if err := root.Symlink(links[name], name); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(root *os.Root, name string, header *tar.Header, content io.Reader) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(fs.FileMode(header.Mode&0o755|0o600)), file.Close(), root.Chtimes(name, header.ModTime, header.ModTime))
}
