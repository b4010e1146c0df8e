package wire

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestAFileIsMeasuredAgainOnlyIfItMayHaveChanged(t *testing.T) {
	t.Parallel()
	path, measurements := filepath.Join(t.TempDir(), "large"), new(Measurements)
	// The size and the time of modification stay the same, as they do under "cp -p".
	write := func(letter string) File {
		text := strings.Repeat(letter, smallestRemembered)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0)); err != nil {
			t.Fatal(err)
		}
		return TextFile(text)
	}
	expect := func(want File, skipped int64) {
		t.Helper()
		got, err := measurements.DiskFile(path, func() (io.ReadCloser, error) {
			file, err := os.Open(path)
			if err == nil {
				_, err = file.Seek(skipped, io.SeekStart)
			}
			return file, err
		})
		if err != nil || got.SHA1 != want.SHA1 || got.Size != want.Size {
			t.Errorf("got %s of %d bytes, want %s: %v", got.SHA1, got.Size, want.SHA1, err)
		}
	}

	expect(write("a"), 0)
	settled := write("b")
	expect(settled, 0)
	time.Sleep(coarsestTime + 50*time.Millisecond)
	expect(settled, 0)
	expect(settled, 1) // reading it again would give another digest
	changed := write("c")
	time.Sleep(coarsestTime + 50*time.Millisecond)
	expect(changed, 0)
}
