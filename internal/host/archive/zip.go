package archive

import (
	"archive/zip"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
)

// zipArchive is unpacked as unzip -o would do it, through an os.Root, which no link can lead out of.
type zipArchive struct {
	Job
	*zip.ReadCloser
	entries      []zipEntry
	keepExisting bool
}

type zipEntry struct {
	*zip.File
	name     string
	mode     fs.FileMode
	modified time.Time
}

func openZip(job Job) (*zipArchive, error) {
	a := &zipArchive{Job: job}
	flatten := false
	for _, option := range job.Options {
		if !strings.HasPrefix(option, "-") || strings.Trim(option[1:], "jnoq") != "" {
			return nil, fmt.Errorf("the unzip option '%s' is not supported; -j, -n, -o and -q are", option)
		}
		flatten, a.keepExisting = flatten || strings.Contains(option, "j"), a.keepExisting || strings.Contains(option, "n")
	}
	var err error
	if a.ReadCloser, err = zip.OpenReader(job.Source); a.ReadCloser == nil {
		return nil, err
	}
	umask := fs.FileMode(files.Umask())
	for _, file := range a.File {
		matches := func(pattern string) bool { return pyre.Glob(pattern, file.Name) }
		if slices.ContainsFunc(job.Exclude, matches) || (len(job.Include) > 0 && !slices.ContainsFunc(job.Include, matches)) {
			continue
		}
		e := newZipEntry(file, umask)
		if flatten {
			_, e.name = filepath.Split(e.name)
		}
		if e.name != "" {
			a.entries = append(a.entries, e)
		}
	}
	for _, pattern := range job.Include {
		if !slices.ContainsFunc(a.File, func(file *zip.File) bool { return pyre.Glob(pattern, file.Name) }) {
			a.Close()
			return nil, fmt.Errorf("caution: filename not matched:  %s", pattern)
		}
	}
	return a, nil
}

func newZipEntry(file *zip.File, umask fs.FileMode) zipEntry {
	const madeOnUnix, madeOnMac = 3, 19
	e := zipEntry{File: file, name: strings.TrimLeft(file.Name, "/"), mode: file.Mode() & (fs.ModeDir | fs.ModeSymlink | fs.ModePerm), modified: file.Modified}
	if system := file.CreatorVersion >> 8; (system != madeOnUnix && system != madeOnMac) || file.ExternalAttrs>>16 == 0 {
		e.name, e.mode = strings.TrimLeft(strings.ReplaceAll(e.name, `\`, "/"), "/"), 0o666&^umask
		if strings.HasSuffix(e.name, "/") {
			e.mode = fs.ModeDir | 0o777&^umask
		}
	}
	if at := file.Modified; at.Location() == time.UTC { // only the DOS time, which has no zone
		e.modified = time.Date(at.Year(), at.Month(), at.Day(), at.Hour(), at.Minute(), at.Second(), 0, time.Local)
	}
	return e
}

func (a *zipArchive) Members() []string {
	names := make([]string, len(a.entries))
	for i, e := range a.entries {
		names[i] = e.name
	}
	return names
}

func (a *zipArchive) Differences(ctx context.Context) (differences []string, err error) {
	for _, e := range a.entries {
		if itemized := a.compare(e); itemized != "" {
			differences = append(differences, itemized+" "+e.name)
		}
	}
	return differences, ctx.Err()
}

// compare returns "" if the entry needs nothing, or else a code like those of rsync --itemize-changes.
func (a *zipArchive) compare(e zipEntry) string {
	path := filepath.Join(a.Dest, e.name)
	kind := map[fs.FileMode]string{0: "f", fs.ModeDir: "d", fs.ModeSymlink: "L"}[e.mode.Type()]
	have, err := os.Lstat(path)
	switch {
	case err != nil:
		return ">" + kind + "++++++.??"
	case a.keepExisting || (a.KeepNewer && e.mode.IsRegular() && have.ModTime().After(e.modified)):
		return ""
	case have.Mode().Type() != e.mode.Type():
		return "c" + kind + "++++++.??"
	}
	code := []byte("." + kind + ".......??")
	mark := func(at int, letter byte, differs bool) {
		if differs {
			code[at] = letter
		}
	}
	mark(2, 'c', kind != "d" && checksumOf(path) != e.CRC32)
	mark(3, 's', kind == "f" && uint64(have.Size()) != e.UncompressedSize64)
	mark(4, 't', kind == "f" && !have.ModTime().Equal(e.modified))
	mark(5, 'p', kind != "L" && !a.OwnMode && have.Mode().Perm() != e.mode.Perm())
	owner := have.Sys().(*syscall.Stat_t)
	mark(6, 'o', !a.OwnOwner && int(owner.Uid) != os.Geteuid())
	mark(6, 'g', !a.OwnGroup && int(owner.Gid) != os.Getegid())
	if string(code[2:]) == ".......??" {
		return ""
	}
	return string(code)
}

func checksumOf(path string) uint32 {
	digest := crc32.NewIEEE()
	if target, err := os.Readlink(path); err == nil {
		return crc32.ChecksumIEEE([]byte(target))
	}
	_ = files.FromFile(path)(digest)
	return digest.Sum32()
}

func (a *zipArchive) Extract(ctx context.Context) ([]string, process.Result, error) {
	return nil, process.Result{}, change.Apply(ctx, change.Tree(a.Dest), func() error { return a.extract(ctx) })
}

func (a *zipArchive) extract(ctx context.Context) error {
	root, err := os.OpenRoot(a.Dest)
	if err != nil {
		return err
	}
	defer root.Close()
	var folders []zipEntry
	for _, e := range a.entries {
		if a.compare(e) == "" {
			continue
		}
		if e.mode.IsDir() {
			folders = append(folders, e)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := e.place(root); err != nil {
			return err
		}
	}
	// Folders come last, because their modes may forbid writing and their times move with each file.
	for _, e := range slices.Backward(folders) {
		err = errors.Join(err, e.stamp(root, filepath.Clean(e.name)))
	}
	return err
}

func (e zipEntry) stamp(root *os.Root, name string) error {
	return errors.Join(root.Chtimes(name, e.modified, e.modified), root.Chmod(name, e.mode.Perm()))
}

func (e zipEntry) place(root *os.Root) error {
	const encrypted, longestLink = 1, 4096
	name := filepath.Clean(e.name)
	if e.mode.IsDir() {
		return root.MkdirAll(name, 0o777)
	}
	if e.Flags&encrypted != 0 {
		return fmt.Errorf("the member '%s' is encrypted, which is not supported", e.name)
	}
	content, err := e.Open()
	if err != nil {
		return fmt.Errorf("%s: %w", e.name, err)
	}
	defer content.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	staged := filepath.Join(filepath.Dir(name), ".slipway-"+rand.Text()[:12])
	defer root.Remove(staged) //nolint:errcheck // gone already, unless something failed
	if e.mode.Type() == fs.ModeSymlink {
		target, readErr := io.ReadAll(io.LimitReader(content, longestLink))
		err = errors.Join(readErr, root.Symlink(string(target), staged))
	} else if file, openErr := root.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); openErr != nil {
		err = openErr
	} else {
		_, err = io.Copy(file, content)
		err = errors.Join(err, file.Close(), e.stamp(root, staged))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", e.name, err)
	}
	return root.Rename(staged, name)
}
