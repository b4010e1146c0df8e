package atomicfile_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/slipway-project/slipway/internal/atomicfile"
)

func TestWriteKeepsLinkAndMode(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	if err := errors.Join(atomicfile.Write(file, []byte("old"), 0o640), os.Symlink("file", link), atomicfile.Write(link, []byte("new"), 0o600)); err != nil {
		t.Fatal(err)
	}
	data, errRead := os.ReadFile(file)
	info, errStat := os.Stat(file)
	entries, errList := os.ReadDir(dir)
	if err := errors.Join(errRead, errStat, errList); err != nil {
		t.Fatal(err)
	}
	if string(data) != "new" || info.Mode() != 0o640 || len(entries) != 2 || entries[1].Type() != os.ModeSymlink {
		t.Errorf("got %q with mode %s among %v", data, info.Mode(), entries)
	}
}
