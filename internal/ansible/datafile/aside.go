package datafile

import (
	"fmt"
	"os"
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/vault"
)

// Aside returns a silent reader that starts with what r has parsed, and keeps what it parses to
// itself: a run must see a file as it is when the run reaches it. It opens no pipe or device.
func (r *Reader) Aside() *Reader {
	aside := &Reader{DuplicateKeys: r.DuplicateKeys, Extensions: r.Extensions, Warn: func(string) {}, OnlyRegular: true}
	if r.Keyring != nil {
		aside.Keyring = &vault.Keyring{Secrets: r.Keyring.Secrets, MatchID: r.Keyring.MatchID}
	}
	r.parsed.Range(func(path, load any) bool {
		aside.parsed.Store(path, load)
		return true
	})
	return aside
}

func (r *Reader) mayOpen(path string) error {
	if !r.OnlyRegular {
		return nil
	} else if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	return nil
}

// Loaded lists the files that have been parsed.
func (r *Reader) Loaded() (paths []string) {
	r.parsed.Range(func(path, _ any) bool {
		paths = append(paths, path.(string))
		return true
	})
	slices.Sort(paths)
	return paths
}
