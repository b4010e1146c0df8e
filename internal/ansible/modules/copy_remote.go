package modules

import (
	"bufio"
	"cmp"
	"crypto/md5"
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
)

// copyOnHost is copy with remote_src.
func copyOnHost(t *task) (*value.Dict, error) {
	src, dest, mode := t.Str("src"), t.Str("dest"), t.Args.Get("mode")
	info, _ := files.Stat(t.at(src))
	switch {
	case info == nil:
		return nil, fmt.Errorf("Source %s not found", src)
	case unix.Access(t.at(src), unix.R_OK) != nil:
		return nil, fmt.Errorf("Source %s not readable", src)
	case !info.IsRegular() && !info.IsDir():
		return nil, fmt.Errorf("Cannot copy invalid source '%s': not a file", src)
	case mode == "preserve":
		mode = int64(info.Permissions())
	}
	want, err := t.attributesWith(mode)
	if err != nil {
		return nil, err
	}
	if !strings.Contains(dest, "/") {
		dest = "./" + dest
	}
	madeFolder := false
	if strings.HasSuffix(dest, "/") {
		if madeFolder, err = t.makeParents(dest); err != nil {
			return nil, err
		} else if madeFolder && t.Check {
			return value.DictOf("msg", "dest directory "+strings.TrimRight(dest, "/")+" would be created", "changed", true, "src", src), nil
		}
	}
	_, name := files.Split(src)
	inside := files.Join(dest, name)
	if files.IsDir(t.at(dest)) {
		dest = inside
	}
	if files.Exists(t.at(dest)) {
		if t.Bool("follow") && files.IsLink(t.at(dest)) {
			dest = files.RealPath(t.at(dest))
		}
		if !t.Bool("force") && !madeFolder {
			return value.DictOf("msg", "file already exists", "src", src, "dest", dest, "changed", false), nil
		}
	}
	if info.IsDir() {
		changed, err := t.copyFolderOnHost(src, dest, inside, want)
		return value.DictOf("dest", dest, "src", src, "md5sum", nil, "checksum", nil, "changed", changed || madeFolder), err
	}
	return t.copyFileOnHost(src, dest, info, want)
}

func (t *task) copyFileOnHost(src, dest string, info *files.Info, want files.Attributes) (*value.Dict, error) {
	current, legacy := sha1.New(), md5.New()
	both := bufio.NewWriterSize(hashingWriter{current, legacy}, int(min(info.Size, 1<<20)))
	if err := files.FromFile(t.at(src))(both); err != nil {
		return nil, err
	}
	_ = both.Flush() // digests do not fail
	s := source{origin: src, like: info, sha1: hex.EncodeToString(current.Sum(nil)), write: files.FromFile(t.at(src))}
	if err := checkTransfer(s.sha1, cmp.Or(t.Str("checksum"), s.sha1)); err != nil {
		return nil, err
	}
	result := value.DictOf("dest", dest, "src", src, "md5sum", hex.EncodeToString(legacy.Sum(nil)), "checksum", s.sha1, "changed", true)
	old, _ := files.Lstat(t.at(dest))
	if old != nil && files.HasContents(t.at(dest), old.Size, s.sha1) { // the source may be in /proc, and have no size
		changes, err := t.setAttributes(t.at(dest), want)
		result.Set("changed", len(changes) > 0)
		return result, err
	}
	written, err := t.writeSource(s, dest, want)
	if err != nil {
		return nil, err
	}
	if written.Has("backup_file") {
		result.Set("backup_file", written.Get("backup_file"))
	}
	return result, nil
}

// copyFolderOnHost copies src to target, which is dest or lies in it. The owner and group go to
// all of dest, the other attributes to dest alone.
func (t *task) copyFolderOnHost(src, dest, target string, want files.Attributes) (bool, error) {
	if files.Exists(t.at(dest)) && !files.IsDir(t.at(dest)) {
		return false, fmt.Errorf("Cannot copy the directory %s over the file %s", src, dest)
	}
	if parent, _ := files.Split(dest); !files.Exists(t.at(parent)) {
		return false, fmt.Errorf("Destination directory %s does not exist", parent)
	}
	changed, err := t.disk.CopyTree(t.ctx, t.at(src), t.at(target), t.Bool("local_follow"))
	if err != nil {
		return changed, err
	}
	apply := func(path string, want files.Attributes) error {
		changes, err := t.setAttributes(path, want)
		changed = changed || len(changes) > 0
		return err
	}
	if want.Owner != "" || want.Group != "" {
		err = files.Walk(t.ctx, t.at(dest), false, func(path string, _ *files.Info) error {
			return apply(path, files.Attributes{Owner: want.Owner, Group: want.Group})
		})
	}
	if err == nil {
		err = apply(t.at(dest), want)
	}
	return changed, err
}
