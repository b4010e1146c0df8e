package undo

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
)

// hashedSize is the largest file whose state has its contents' digest. That of a larger one has its size and time.
const hashedSize = 256 << 10

// keptFlags are the letters of chattr that a user sets, as opposed to a file system.
const keptFlags = "suSDiadAc"

// attributes are all of a file but its contents.
type attributes struct {
	mode, uid, gid uint32
	flags          string
	extended       map[string]string
	// These are not part of its digest.
	size, modified int64
}

func readAttributes(path string) (a attributes, exists bool) {
	var s unix.Stat_t
	if unix.Lstat(path, &s) != nil {
		return a, false
	}
	a = attributes{mode: uint32(s.Mode), uid: s.Uid, gid: s.Gid, extended: files.ExtendedAttributes(path), size: s.Size, modified: s.Mtim.Nano()} //nolint:unconvert // the type differs between systems
	if a.isRegular() || a.isDir() {
		letters, _ := files.Flags(path) // many file systems have none
		a.flags = strings.Join(slices.DeleteFunc(strings.Split(letters, ""), func(letter string) bool { return !strings.Contains(keptFlags, letter) }), "")
	}
	return a, true
}

func (a attributes) isRegular() bool { return a.mode&unix.S_IFMT == unix.S_IFREG }
func (a attributes) isDir() bool     { return a.mode&unix.S_IFMT == unix.S_IFDIR }
func (a attributes) isLink() bool    { return a.mode&unix.S_IFMT == unix.S_IFLNK }

func digest(data []byte) string { return fmt.Sprintf("%.12x", sha256.Sum256(data)) }

func (a attributes) digest() string {
	return digest(fmt.Appendf(nil, "%d %d %d %s %q", a.mode, a.uid, a.gid, a.flags, a.extended))
}

func (a attributes) stored() value.Value {
	extended := &value.Dict{}
	for name, text := range a.extended {
		extended.Set(name, value.Bytes(text))
	}
	return value.Tuple{int64(a.mode), int64(a.uid), int64(a.gid), a.flags, extended, a.modified}
}

func storedAttributes(stored value.Value) attributes {
	fields, _ := value.AsSlice(stored)
	number := func(i int) int64 { return fields[i].(int64) }
	a := attributes{mode: uint32(number(0)), uid: uint32(number(1)), gid: uint32(number(2)), flags: value.Str(fields[3]), modified: number(5)}
	a.extended = map[string]string{}
	for name, text := range fields[4].(*value.Dict).All() {
		a.extended[value.Str(name)] = string(text.(value.Bytes))
	}
	return a
}

// changeStamp differs after any change to a file, and costs no reading.
func changeStamp(path string) string {
	var s unix.Stat_t
	_ = unix.Lstat(path, &s) // a missing file's is empty
	return fmt.Sprint(s.Ino, s.Size, s.Ctim)
}

func (a attributes) contents(path string) ([]byte, error) {
	if a.isLink() {
		target, err := os.Readlink(path)
		return []byte(target), err
	}
	if a.isRegular() {
		return os.ReadFile(path)
	}
	return nil, nil
}

func (a attributes) state(contents []byte) string {
	if a.isRegular() && a.size > hashedSize {
		return fmt.Sprint(a.digest(), contentsMark, a.size, "@", a.modified)
	}
	return a.digest() + contentsMark + digest(contents)
}

func fileState(path string) string {
	a, exists := readAttributes(path)
	if !exists {
		return ""
	}
	var contents []byte
	if a.size <= hashedSize {
		contents, _ = a.contents(path) // one that this user cannot read is known by its attributes
	}
	return a.state(contents)
}

// readEntry takes a file as it is now. fits says whether there is room for contents of that size.
func readEntry(path string, fits func(size int64) bool) *entry {
	e := &entry{kind: File, name: path}
	a, exists := readAttributes(path)
	if !exists {
		return e
	}
	e.detail = a.stored()
	if isSpecial := !a.isRegular() && !a.isDir() && !a.isLink(); isSpecial || (a.isRegular() && !fits(a.size)) {
		e.before, e.isLost = a.digest(), true
		return e
	}
	contents, err := a.contents(path)
	e.before, e.contents, e.isLost = a.state(contents), contents, err != nil
	return e
}

var errHoldsMore = errors.New("it holds files that the run did not write, or that have changed since")

func restoreFile(ctx context.Context, e *entry) error {
	now, exists := readAttributes(e.name)
	disk := new(files.Editor)
	if exists && now.flags != "" { // an immutable file cannot be changed in any way
		if _, err := disk.SetAttributes(ctx, e.name, files.Attributes{Flags: "-" + now.flags}); err != nil {
			return err
		}
	}
	if e.before == "" {
		return removeOne(e.name)
	}
	was := storedAttributes(e.detail)
	if e.kind == File {
		if exists && (was.isDir() != now.isDir()) {
			if err := removeOne(e.name); err != nil {
				return err
			}
		}
		if err := was.recreate(ctx, e.name, e.contents); err != nil {
			return err
		}
	}
	return was.apply(ctx, e.name)
}

// removeOne never removes what is in a folder.
func removeOne(path string) error {
	err := os.Remove(path)
	if errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.EEXIST) {
		return errHoldsMore
	}
	return err
}

func (a attributes) recreate(ctx context.Context, path string, contents []byte) error {
	disk := new(files.Editor)
	switch {
	case a.isLink():
		return disk.Symlink(ctx, string(contents), path)
	case a.isDir() && files.IsDir(path):
		return nil
	case a.isDir():
		return os.Mkdir(path, 0o700)
	}
	wanted := files.Attributes{Owner: strconv.Itoa(int(a.uid)), Group: strconv.Itoa(int(a.gid)), Mode: files.ExactMode(a.mode & 0o7777)}
	_, err := disk.Put(ctx, path, files.Replacement{Write: files.FromText(string(contents)), Attributes: wanted, InPlace: true})
	if err != nil {
		return err
	}
	return os.Chtimes(path, time.Time{}, time.Unix(0, a.modified))
}

func (a attributes) apply(ctx context.Context, path string) (err error) {
	now, _ := readAttributes(path)
	if now.uid != a.uid || now.gid != a.gid {
		err = os.Lchown(path, int(a.uid), int(a.gid))
		now, _ = readAttributes(path) // that takes capabilities away
	}
	for name := range maps.Keys(now.extended) {
		if _, isWanted := a.extended[name]; !isWanted {
			err = errors.Join(err, unix.Lremovexattr(path, name))
		}
	}
	for name, text := range a.extended {
		if have, has := now.extended[name]; !has || have != text {
			err = errors.Join(err, unix.Lsetxattr(path, name, []byte(text), 0))
		}
	}
	if !a.isLink() {
		err = errors.Join(err, unix.Chmod(path, a.mode&0o7777))
	}
	if a.flags != "" && err == nil {
		_, err = new(files.Editor).SetAttributes(ctx, path, files.Attributes{Flags: "+" + a.flags})
	}
	return err
}
