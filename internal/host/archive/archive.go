// Package archive unpacks tar and zip files into a folder, and never outside it.
package archive

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
)

// Format is a kind of archive.
type Format string

// The formats that Detect tells apart.
const (
	Zip      Format = "zip"
	Tar      Format = "tar"
	TarGzip  Format = "tar.gz"
	TarBzip2 Format = "tar.bz2"
	TarXz    Format = "tar.xz"
	TarZstd  Format = "tar.zst"
)

// Detect goes by a file's contents. What it does not recognise is left for tar to judge.
func Detect(path string) (Format, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	head := make([]byte, 512)
	size, _ := io.ReadFull(file, head)
	for magic, format := range map[string]Format{"\x1f\x8b": TarGzip, "BZh": TarBzip2, "\xfd7zXZ": TarXz, "\x28\xb5\x2f\xfd": TarZstd} {
		if bytes.HasPrefix(head[:size], []byte(magic)) {
			return format, nil
		}
	}
	if !bytes.HasPrefix(head[257:], []byte("ustar")) {
		if directory, _ := zip.OpenReader(path); directory != nil {
			return Zip, directory.Close()
		}
	}
	return Tar, nil
}

// Job says what to unpack, and where.
type Job struct {
	Env          process.Environment
	Source, Dest string
	// Include and Exclude pick members, by the rules of tar or unzip.
	Include, Exclude []string
	// Options are arguments of tar or unzip.
	Options   []string
	KeepNewer bool
	// The caller sets these itself, so they need not be as in the archive.
	OwnOwner, OwnGroup, OwnMode bool
}

// Archive is an opened Job.
type Archive interface {
	// Members returns the names that the job unpacks.
	Members() []string
	// Differences describes each way in which the folder is not as unpacking would leave it.
	Differences(ctx context.Context) ([]string, error)
	// Extract unpacks the members. The command is empty if no program was needed.
	Extract(ctx context.Context) (command []string, ran process.Result, err error)
	io.Closer
}

// Open lists an archive, and refuses it if a member would land outside the folder.
func Open(ctx context.Context, format Format, job Job) (a Archive, err error) {
	if format == Zip {
		a, err = openZip(job)
	} else {
		a, err = openTar(ctx, format, job)
	}
	if err != nil {
		return nil, err
	}
	if err := confine(job.Dest, a.Members()); err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// ErrEscape means that an archive tried to write outside its folder.
var ErrEscape = errors.New("would be written outside the destination")

func confine(dest string, members []string) error {
	replaced, checked := map[string]bool{}, map[string]bool{".": true}
	for _, name := range members {
		if slices.Contains(strings.Split(name, "/"), "..") {
			return fmt.Errorf("the member '%s' %w", name, ErrEscape)
		}
		// A link in the way is harmless only if an earlier member takes its place.
		for dir := filepath.Dir(filepath.Clean("./" + name)); !checked[dir]; dir = filepath.Dir(dir) {
			if checked[dir] = true; !replaced[dir] && files.IsLink(files.Join(dest, dir)) && !Inside(dest, files.Join(dest, dir)) {
				return fmt.Errorf("the member '%s' %w, through the link '%s'", name, ErrEscape, dir)
			}
		}
		replaced[filepath.Clean("./"+name)] = true
	}
	return nil
}

// Inside reports whether path, with its links followed, is dir or lies in it.
func Inside(dir, path string) bool {
	return strings.HasPrefix(files.RealPath(path)+"/", files.Join(files.RealPath(dir), ""))
}
