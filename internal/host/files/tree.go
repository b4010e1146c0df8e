package files

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/slipway-project/slipway/internal/host/change"
)

// HasContents reports whether path is a regular file with this size and SHA-1.
func HasContents(path string, size int64, sha1 string) bool {
	if info, _ := Lstat(path); !info.IsRegular() || info.Size != size {
		return false
	}
	sum, err := Checksum(path, "sha1")
	return err == nil && sum == sha1
}

// CopyTree makes everything under source appear under dest, and reports whether that changed
// anything. What it writes gets its source's mode. With follow, links are copied as what they lead to.
func (e *Editor) CopyTree(ctx context.Context, source, dest string, follow bool) (bool, error) {
	tree := treeCopy{Editor: e, follow: follow, root: RealPath(dest)}
	top, err := Stat(source)
	if err == nil {
		err = tree.folder(ctx, source, dest, []*Info{top})
	}
	return tree.changed, err
}

type treeCopy struct {
	*Editor
	follow, changed bool
	root            string
}

// folder copies source, which is the last of ancestors.
func (t *treeCopy) folder(ctx context.Context, source, dest string, ancestors []*Info) error {
	entries, err := os.ReadDir(source)
	if err != nil {
		return err
	}
	created, _, err := t.MakeDirs(ctx, dest, Attributes{})
	for _, entry := range entries {
		if err == nil {
			err = t.entry(ctx, Join(source, entry.Name()), Join(dest, entry.Name()), ancestors)
		}
	}
	if err != nil || created == nil {
		return err
	}
	t.changed = true
	// Last, because the mode may forbid writing.
	return change.Apply(ctx, change.Attributes(dest), func() error {
		return chmodIfAble(dest, ancestors[len(ancestors)-1].Permissions())
	})
}

func (t *treeCopy) entry(ctx context.Context, source, dest string, ancestors []*Info) error {
	info, err := Lstat(source)
	if err != nil {
		return err
	}
	if t.follow && info.IsLink() {
		if target, err := Stat(source); err == nil && !slices.ContainsFunc(ancestors, target.SameFile) {
			info = target
		}
	}
	switch {
	case info.IsDir() && RealPath(source) == t.root: // a copy inside its own source
		return nil
	case info.IsDir():
		return t.folder(ctx, source, dest, append(ancestors, info))
	case info.IsLink():
		target, err := os.Readlink(source)
		if have, _ := os.Readlink(dest); err != nil || have == target {
			return err
		}
		t.changed = true
		return t.Symlink(ctx, target, dest)
	case !info.IsRegular():
		return fmt.Errorf("cannot copy %s: it is not a file, a folder or a link", source)
	}
	sum, err := Checksum(source, "sha1")
	if err != nil || HasContents(RealPath(dest), info.Size, sum) {
		return err
	}
	t.changed = true
	_, err = t.Replace(ctx, dest, Replacement{Write: FromFile(source), Attributes: Attributes{Mode: ExactMode(info.Permissions())}})
	return err
}
