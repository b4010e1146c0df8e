package modules

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/value"
)

// archiveOf writes members, each "NAME=CONTENTS" or "NAME>LINK TARGET", as a "zip" or a "tar".
func archiveOf(t *testing.T, format string, members ...string) string {
	t.Helper()
	if version, _ := (process.Environment{}).Run(t.Context(), "tar", "--version"); format == "tar" && !strings.Contains(version.Stdout, "GNU") {
		t.Skip("needs GNU tar")
	}
	var data bytes.Buffer
	zipped, tarred := zip.NewWriter(&data), tar.NewWriter(&data)
	var err error
	for _, member := range members {
		cut := strings.IndexAny(member, "=>")
		name, text := member[:cut], member[cut+1:]
		header := &tar.Header{Name: name, Mode: 0o640, Size: int64(len(text)), ModTime: time.Unix(1e9, 0)}
		if member[cut] == '>' {
			header.Typeflag, header.Linkname, header.Size = tar.TypeSymlink, text, 0
		}
		if format == "tar" {
			err = errors.Join(err, tarred.WriteHeader(header), files.FromText(text[:header.Size])(tarred))
			continue
		}
		about, _ := zip.FileInfoHeader(header.FileInfo())
		about.Name = name
		w, createErr := zipped.CreateHeader(about)
		err = errors.Join(err, createErr, files.FromText(text)(w))
	}
	path := t.TempDir() + "/archive"
	if err := errors.Join(err, map[string]io.Closer{"zip": zipped, "tar": tarred}[format].Close(), os.WriteFile(path, data.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestUnarchive(t *testing.T) {
	for _, format := range []string{"zip", "tar"} {
		t.Run(format, func(t *testing.T) {
			dir, src := t.TempDir(), archiveOf(t, format, "top/a é?=one", "top/skip=two", "top/link>a é?")
			unpack := func() *value.Dict {
				return call(t, "", "unarchive", "src", src, "dest", dir, "remote_src", true, "exclude", "*/skip", "mode", "u=rwX,go=", "list_files", true)
			}
			expectKeys(t, unpack(), "changed", true, "files", []string{"top/a é?", "top/link"})
			expectKeys(t, unpack(), "changed", false)
			if err := errors.Join(os.WriteFile(dir+"/top/link", []byte("eno"), 0o600), os.Chtimes(dir+"/top/link", time.Time{}, time.Unix(1e9, 0))); err != nil {
				t.Fatal(err)
			}
			expectKeys(t, unpack(), "changed", true)
			expectFile(t, dir+"/top/link", "one")
			if top, _ := files.Stat(dir + "/top"); top.Permissions() != 0o700 || files.Exists(dir+"/top/skip") {
				t.Errorf("got the mode %o, or the excluded file", top.Permissions())
			}
		})
	}
}

func TestAnArchiveCannotWriteOutside(t *testing.T) {
	for _, format := range []string{"zip", "tar"} {
		t.Run(format, func(t *testing.T) {
			for _, archives := range [][][]string{
				{{"../outside/f=x"}}, {{"link>../outside", "link/f=x"}}, {{"link>../outside"}, {"link/f=x"}}, {{"link>../outside"}, {"link/f=x", "link=y"}},
			} {
				dir := t.TempDir()
				if err := errors.Join(os.Mkdir(dir+"/dest", 0o755), os.Mkdir(dir+"/outside", 0o755)); err != nil {
					t.Fatal(err)
				}
				var result *value.Dict
				for _, members := range archives {
					result = call(t, "", "unarchive", "src", archiveOf(t, format, members...), "dest", dir+"/dest", "remote_src", true)
				}
				if expectKeys(t, result, "failed", true); files.Exists(dir + "/outside/f") {
					t.Errorf("%v escaped", archives)
				}
			}
		})
	}
}

func TestAZipIsUnpackedAgainOverAFileOfAnotherOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file away")
	}
	dir, src := t.TempDir(), archiveOf(t, "zip", "f=one")
	unpack := func(more ...any) *value.Dict {
		return call(t, "", "unarchive", append([]any{"src", src, "dest", dir, "remote_src", true}, more...)...)
	}
	expectKeys(t, unpack("owner", "1"), "changed", true)
	expectKeys(t, unpack("owner", "1"), "changed", false)
	expectKeys(t, unpack(), "changed", true, "diff", value.DictOf("prepared", ".f....o..?? f\n"))
	expectKeys(t, unpack("group", "1"), "changed", true)
	expectKeys(t, unpack(), "changed", true, "diff", value.DictOf("prepared", ".f....g..?? f\n"))
	expectKeys(t, unpack(), "changed", false)
}
