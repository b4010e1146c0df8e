// Package record is the format in which runs are kept: it writes what a run does as it goes, and reads that
// back to be shown or resumed. What a resumed run does about it is the engine's business.
package record

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/slipway-project/slipway/internal/diag"
)

const (
	extension = ".run"
	keySize   = 32

	// The oldest records are removed once any of these is passed.
	keptRuns  = 200
	keptBytes = 2 << 30
	keptAge   = 30 * 24 * time.Hour
)

// Store is a user's records. The key is apart from them, so that a copy of one folder shows nothing.
type Store struct{ Dir, KeyFile string }

// UserStore finds the store as the XDG base directory specification says.
func UserStore() (Store, error) {
	state, stateErr := baseDir("XDG_STATE_HOME", ".local/state")
	config, configErr := baseDir("XDG_CONFIG_HOME", ".config")
	return Store{filepath.Join(state, "slipway", "runs"), filepath.Join(config, "slipway", "record.key")}, cmp.Or(stateErr, configErr)
}

func baseDir(variable, inHome string) (string, error) {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return dir, nil
	}
	home := os.Getenv("HOME")
	info, err := os.Stat(home)
	if err != nil || !filepath.IsAbs(home) {
		return "", fmt.Errorf("HOME is not a folder, and %s is not set", variable)
	}
	// sudo may keep HOME, and folders of root's there would lock its owner out.
	if owner, known := info.Sys().(*syscall.Stat_t); known && os.Geteuid() == 0 && owner.Uid != 0 {
		return "", fmt.Errorf("%s belongs to another user, and %s is not set", home, variable)
	}
	return filepath.Join(home, inHome), nil
}

func (s Store) path(id string) string { return filepath.Join(s.Dir, id+extension) }

// FeedPath is the socket on which a run that is going on tells what its commands print.
func (s Store) FeedPath(id string) string {
	return filepath.Join(filepath.Dir(s.Dir), "live", id[strings.LastIndexByte(id, '-')+1:]) // a socket's path must be short
}

func (s Store) readKey() ([]byte, error) {
	key, err := os.ReadFile(s.KeyFile)
	if err == nil && len(key) != keySize {
		err = fmt.Errorf("%s is not a key of %d bytes", s.KeyFile, keySize)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the records' key: %w", err)
	}
	return key, nil
}

// ensureKey makes the key if there is none. Of several runs that do so at once, the first wins.
func (s Store) ensureKey() ([]byte, error) {
	key, err := s.readKey()
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if err := os.MkdirAll(filepath.Dir(s.KeyFile), 0o700); err != nil {
		return nil, err
	}
	temp, err := os.CreateTemp(filepath.Dir(s.KeyFile), ".key.*")
	if err != nil {
		return nil, err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(randomBytes(keySize))
	if err := cmp.Or(err, temp.Sync(), temp.Close()); err != nil {
		return nil, err
	}
	if err := os.Link(temp.Name(), s.KeyFile); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return s.readKey()
}

func randomBytes(n int) []byte {
	data := make([]byte, n)
	rand.Read(data)
	return data
}

func newID(at time.Time) string {
	return fmt.Sprintf("%s-%x", at.UTC().Format("20060102-150405"), randomBytes(3))
}

// files returns the records, the one written last first.
func (s Store) files() ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(s.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && strings.HasSuffix(info.Name(), extension) {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return files, nil
}

// prune makes room for one more record. It spares the latest, however large, and those in use.
func (s Store) prune(now time.Time) {
	files, _ := s.files() // making the new record reports a folder that cannot be used
	var total int64
	for i, info := range files {
		if total += info.Size(); i+1 < keptRuns && (i == 0 || total <= keptBytes) && now.Sub(info.ModTime()) <= keptAge {
			continue
		}
		if file, err := os.Open(filepath.Join(s.Dir, info.Name())); err == nil {
			if !isInUse(file) {
				_ = os.Remove(file.Name()) // the next run tries again
			}
			file.Close()
		}
	}
}

// List describes every run, the one started or resumed last first.
func (s Store) List() ([]Summary, error) {
	files, err := s.files()
	if err != nil || len(files) == 0 {
		return nil, err
	}
	key, err := s.readKey()
	if err != nil {
		return nil, err
	}
	runs := make([]Summary, len(files))
	for i, info := range files {
		runs[i] = s.summarize(strings.TrimSuffix(info.Name(), extension), key)
	}
	return runs, nil
}

// Find returns the ID of the one run that starts or ends with text.
func (s Store) Find(text string) (string, error) {
	files, err := s.files()
	var ids, found []string
	for _, info := range files {
		id := strings.TrimSuffix(info.Name(), extension)
		if ids = append(ids, id); strings.HasPrefix(id, text) || strings.HasSuffix(id, text) {
			found = append(found, id)
		}
	}
	switch {
	case err != nil:
		return "", err
	case len(found) == 0 || text == "":
		return "", diag.Errorf(diag.Pos{}, "there is no run '%s'", text).WithHint("'slipway runs' lists them").Suggesting(text, ids)
	case len(found) > 1:
		return "", diag.Errorf(diag.Pos{}, "'%s' fits %d runs", text, len(found)).WithHint("give more of the ID; 'slipway runs' lists them")
	}
	return found[0], nil
}
