package record

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// A run that has no record still makes the earlier records of its folder out of date. It says so through
// the time of an empty file, the folder's mark. Marks are beside the key, in case the records' folder is
// the trouble, and a recorded run makes them in advance, so that setting one needs no free space.

// markPath lets a few folders share a mark, which bounds their number and keeps their names secret.
func (s Store) markPath(dir string) string {
	sum := sha256.Sum256([]byte(dir))
	return filepath.Join(filepath.Dir(s.KeyFile), "unrecorded", fmt.Sprintf("%x", sum)[:4])
}

// PrepareMark makes the folder's mark, if it has none. A failure only means that a later run must make it.
func (s Store) PrepareMark(dir string) {
	path := s.markPath(dir)
	_ = os.Mkdir(filepath.Dir(path), 0o700) // it is usually there
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
		_ = os.Chtimes(path, time.Time{}, time.Unix(1, 0)) // if this fails, resuming errs on the side of asking
	}
}

// MarkUnrecorded notes that a run in dir has no record. Where there is no key, no record can be resumed.
func (s Store) MarkUnrecorded(dir string) {
	if _, err := os.Stat(s.KeyFile); err == nil {
		s.PrepareMark(dir)
		_ = os.Chtimes(s.markPath(dir), time.Time{}, time.Now()) // nothing else is left to try
	}
}

// LastUnrecorded returns when a run in dir last went unrecorded, or a time long ago.
func (s Store) LastUnrecorded(dir string) time.Time {
	info, err := os.Stat(s.markPath(dir))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
