package undo

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
)

// A folder is followed only up to so many entries. Of one that tar or git may change, so much is held in memory meanwhile.
const (
	largestTree     = 20_000
	largestSnapshot = 32 << 20
	mostNamed       = 5
)

// scratchFile matches the agent's own temporary files, and the announcement of a backup.
var scratchFile = regexp.MustCompile(`/(\.slipway[^/]*|slipway-\d+)(/|$)|\.\*~$`)

// absolute returns the one spelling of a path. Its last part is resolved too only with follow.
func absolute(path string, follow bool) string {
	if !filepath.IsAbs(path) {
		here, _ := os.Getwd() // without one, nothing relative could be changed
		path = here + "/" + path
	}
	dir, name := files.Split(strings.TrimRight(path, "/"))
	if follow || name == "." || name == ".." || name == "" {
		return files.RealPath(path)
	}
	return filepath.Join(files.RealPath(dir), name)
}

func (k *keeper) keepWritten(given string) {
	path := absolute(given, false)
	info, _ := os.Lstat(path)
	switch {
	case scratchFile.MatchString(path):
	case isAccountFile(path):
		k.watchAccounts()
		k.keepAttributes(path)
	case info != nil && info.IsDir():
		k.keepFile(path) // what is done inside it is announced by itself
	case info == nil:
		k.keepNew(path)
	default:
		if k.keepFile(path); info.Mode()&fs.ModeSymlink != 0 && !files.Exists(path) {
			k.keepNew(absolute(path, true)) // a write may go through the link
		}
	}
}

// keepNew is for a path that does not exist yet, and whose folders may not either.
func (k *keeper) keepNew(path string) {
	if parent := filepath.Dir(path); !files.Exists(parent) && !files.IsLink(parent) {
		k.keepNew(parent)
		return
	}
	if k.keepFile(path) {
		k.afterwards = append(k.afterwards, func() { k.recordNewIn(path, nil) })
	}
}

// keepFile keeps one file, link or folder, without what is in the folder. It reports whether that was not kept already.
func (k *keeper) keepFile(path string) bool {
	if scratchFile.MatchString(path) || !k.isFirst(File, path) || !k.isOpen() {
		return false
	}
	e := readEntry(path, k.store.reserve)
	if e.isLost {
		k.noteUnkept(path)
	}
	k.keep(e)
	return true
}

func (k *keeper) noteUnkept(path string) {
	if len(k.unkept) < mostNamed {
		k.unkept = append(k.unkept, path)
	} else if len(k.unkept) == mostNamed {
		k.unkept = append(k.unkept, "more files beside "+k.unkept[mostNamed-1])
	}
}

func (k *keeper) keepAttributes(path string) {
	if scratchFile.MatchString(path) || k.isKnown[[2]string{string(File), path}] || !k.isFirst(Attributes, path) {
		return
	}
	if a, exists := readAttributes(path); exists {
		k.keep(&entry{kind: Attributes, name: path, before: a.digest(), detail: a.stored()})
		if a.isLink() && files.Exists(path) {
			k.keepAttributes(absolute(path, true)) // a chmod goes through the link
		}
	}
}

var errTooMany = errors.New("too many entries")

// listTree returns what is in a folder, parents first, without the folder itself.
func listTree(dir string) (paths []string, err error) {
	err = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if path != dir && !scratchFile.MatchString(path) {
			paths = append(paths, path)
		}
		if len(paths) > largestTree {
			return errTooMany
		}
		return nil
	})
	return paths, err
}

func (k *keeper) noteTooLarge(dir string) {
	k.noteUnkept(dir + "/")
	k.noteIrreversible("it changed " + dir + ", which holds too many files to follow")
}

// keepRemoved keeps a path with all that it holds, children first, since an undo goes backwards.
func (k *keeper) keepRemoved(path string) {
	if _, err := os.Lstat(path); err != nil {
		k.keepNew(path)
		return
	}
	inside, err := listTree(path)
	if err != nil {
		k.noteTooLarge(path)
		return
	}
	for _, child := range slices.Backward(inside) {
		k.keepFile(child)
	}
	if k.keepFile(path) {
		k.afterwards = append(k.afterwards, func() { k.recordNewIn(path, inside) })
	}
}

// recordNewIn writes an entry for each path in a folder that is not among the old ones.
func (k *keeper) recordNewIn(dir string, old []string) {
	now, err := listTree(dir)
	if err != nil {
		k.noteTooLarge(dir)
		return
	}
	old = slices.Sorted(slices.Values(old))
	for _, path := range now {
		if _, isOld := slices.BinarySearch(old, path); !isOld && k.isFirst(File, path) {
			k.record(&entry{kind: File, name: path, after: fileState(path)})
		}
	}
}

// watchTree is for a folder of which only some parts will change. Those are written down afterwards.
func (k *keeper) watchTree(dir string) {
	if !files.IsDir(dir) {
		k.keepWritten(dir)
		return
	}
	if !k.isFirst("tree", dir) {
		return
	}
	k.keepAttributes(dir)
	old, err := listTree(dir)
	if err != nil {
		k.noteTooLarge(dir)
		return
	}
	k.watchFiles(old)
	k.afterwards = append(k.afterwards, func() { k.recordNewIn(dir, old) })
}

// watchFiles holds the files in memory, and afterwards writes down those that have changed.
func (k *keeper) watchFiles(paths []string) {
	room := int64(largestSnapshot)
	fits := func(size int64) bool {
		if size > room {
			return false
		}
		room -= size
		return true
	}
	for _, path := range slices.Backward(paths) {
		e, was := readEntry(path, fits), changeStamp(path)
		k.afterwards = append(k.afterwards, func() {
			if e.isLost && changeStamp(path) == was {
				return
			}
			if e.after = fileState(path); (e.after == e.before && !e.isLost) || !k.isFirst(File, path) || !k.isOpen() {
				return
			}
			if e.isLost = e.isLost || !k.store.reserve(int64(len(e.contents))); e.isLost {
				e.contents = nil
				k.noteUnkept(path)
			}
			k.record(e)
		})
	}
}
