package archive_test

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/ansible/galaxy/archive"
	"github.com/slipway-project/slipway/internal/ansible/galaxy/galaxytest"
)

func install(t *testing.T, dir string, tarball []byte) error {
	file := filepath.Join(t.TempDir(), "archive")
	if err := os.WriteFile(file, tarball, 0o644); err != nil {
		t.Fatal(err)
	}
	return archive.ReplaceDir(dir, func(staged string) error {
		return archive.Unpack(t.Context(), file, staged, archive.Selection{Top: "top"})
	})
}

func TestBadArchiveLeavesTheOldCopy(t *testing.T) {
	whole := galaxytest.Tarball("top/file", strings.Repeat("new", 1000))
	var huge bytes.Buffer
	if err := tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: "top/file", Size: archive.MaxBytes + 1}); err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		tarball []byte
		want    string
	}{
		"parent in a name":       {galaxytest.Tarball("top/../../x", "x"), "not a subpath"},
		"absolute link":          {galaxytest.Tarball("top/link", "-> /"), "not a subpath"},
		"link above the top":     {galaxytest.Tarball("top/link", "-> ../x"), "not a subpath"},
		"hard link out":          {galaxytest.Tarball("top/link", "=> ../x"), "not a subpath"},
		"file through a link":    {galaxytest.Tarball("top/a", "-> .", "top/a/file", "x"), "exists"},
		"link through a link":    {galaxytest.Tarball("top/a", "-> .", "top/a/b", "-> .."), "exists"},
		"cut short":              {whole[:len(whole)-4], "unexpected EOF"},
		"larger than is allowed": {huge.Bytes(), "more than 2 GiB"},
		"not an archive":         {[]byte("<html>"), "not a whole tar"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "role")
			if err := install(t, dir, galaxytest.Tarball("top/file", "old")); err != nil {
				t.Fatal(err)
			}
			if err := install(t, dir, test.tarball); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
			kept, _ := os.ReadFile(filepath.Join(dir, "file"))
			if beside, _ := os.ReadDir(filepath.Dir(dir)); string(kept) != "old" || len(beside) != 1 {
				t.Errorf("left %q, and %v", kept, beside)
			}
		})
	}
}

func TestLinksStayInside(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "role")
	// Followed as written, "here/.." would be the parent of dir.
	tarball := galaxytest.Tarball("top/d/file", "x", "top/here", "-> .", "top/up", "-> here/..", "top/e/round", "-> ../../top/d/file")
	if err := install(t, dir, tarball); err != nil {
		t.Fatal(err)
	}
	for link, want := range map[string]string{"up": ".", "e/round": "../d/file"} {
		if got, err := os.Readlink(filepath.Join(dir, link)); got != want {
			t.Errorf("%s leads to %q (%v), want %q", link, got, err, want)
		}
	}
}
