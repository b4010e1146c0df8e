package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/tool"
)

// MakeDirs creates dir and its missing parents, and gives the attributes to those it creates.
// It returns them, outermost first.
func (e *Editor) MakeDirs(ctx context.Context, dir string, want Attributes) (created []string, changes []Change, err error) {
	if IsDir(dir) {
		return nil, nil, nil
	}
	if parent, _ := Split(strings.TrimRight(dir, "/")); parent != dir && !Exists(parent) {
		if created, changes, err = e.MakeDirs(ctx, parent, want); err != nil {
			return created, changes, err
		}
	}
	err = change.Apply(ctx, change.Write(dir), func() error {
		if err := os.Mkdir(dir, 0o777); err != nil {
			return err
		}
		changes, err = e.SetAttributes(ctx, dir, want)
		return err
	})
	if errors.Is(err, fs.ErrExist) && IsDir(dir) {
		return created, changes, nil
	}
	return append(created, dir), changes, err
}

// Create makes an empty file if there is none.
func (e *Editor) Create(ctx context.Context, path string) error {
	return change.Apply(ctx, change.Write(path), func() error {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
		if err != nil {
			return err
		}
		return file.Close()
	})
}

// CreatePrivate makes a file that only this user can read. It fails with fs.ErrExist if path is taken.
func (e *Editor) CreatePrivate(ctx context.Context, path, text string) error {
	return change.Apply(ctx, change.Write(path), func() error {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = file.WriteString(text)
		return errors.Join(err, file.Close())
	})
}

// MakePrivateDir makes a folder that only this user can enter. It fails with fs.ErrExist if path is taken.
func (e *Editor) MakePrivateDir(ctx context.Context, path string) error {
	return change.Apply(ctx, change.Write(path), func() error { return os.Mkdir(path, 0o700) })
}

// Remove deletes a file, a link, or a folder with all that it holds.
func (e *Editor) Remove(ctx context.Context, path string) error {
	if trimmed := strings.TrimRight(path, "/"); trimmed != path && IsLink(trimmed) {
		return errors.New("Cannot call rmtree on a symbolic link")
	}
	return change.Apply(ctx, change.Remove(path), func() error { return os.RemoveAll(path) })
}

// RemoveEmpty deletes a folder, and fails if it holds anything.
func (e *Editor) RemoveEmpty(ctx context.Context, dir string) error {
	return change.Apply(ctx, change.Remove(dir), func() error { return unix.Rmdir(dir) })
}

// Move renames a path, also to another file system, in place of whatever is at its destination.
func (e *Editor) Move(ctx context.Context, from, to string) error {
	return change.Apply(ctx, change.Rename(from, to), func() error {
		if _, err := Lstat(to); err == nil && (IsDir(to) || IsDir(from)) {
			if err := e.Remove(ctx, to); err != nil {
				return err
			}
		}
		err := os.Rename(from, to)
		if errors.Is(err, unix.EXDEV) {
			_, err = tool.Change(ctx, e.Env, "mv", "-fT", "--", from, to)
		}
		return err
	})
}

// Symlink makes path a symbolic link, in place of any file, link or empty folder.
func (e *Editor) Symlink(ctx context.Context, target, path string) error {
	return change.Apply(ctx, change.Write(path), func() error { return link(os.Symlink, target, path) })
}

// HardLink makes path another name of target, in place of any file, link or empty folder.
func (e *Editor) HardLink(ctx context.Context, target, path string) error {
	return change.Apply(ctx, change.Write(path), func() error { return link(os.Link, target, path) })
}

func link(create func(target, path string) error, target, path string) error {
	old, _ := Lstat(path)
	if old == nil {
		return create(target, path)
	}
	dir, _ := Split(strings.TrimRight(path, "/"))
	staged := tempName(dir)
	if err := create(target, staged); err != nil {
		return err
	}
	defer os.Remove(staged)
	if old.IsDir() {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return os.Rename(staged, path)
}

// Walk visits everything below dir, parents first. With follow it also visits what links lead to,
// each folder once.
func Walk(ctx context.Context, dir string, follow bool, visit func(path string, info *Info) error) error {
	seen := map[string]bool{}
	var enter func(path string, isTop bool) error
	enter = func(path string, isTop bool) error {
		info, err := Lstat(path)
		if IsMissing(err) {
			return nil
		} else if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if !isTop {
			if err := visit(path, info); err != nil {
				return err
			}
		}
		if info.IsLink() && (follow || isTop) && Exists(path) {
			return enter(RealPath(path), isTop)
		}
		if !info.IsDir() || seen[path] {
			return nil
		}
		if follow {
			seen[path] = true
		}
		entries, err := os.ReadDir(path)
		for _, entry := range entries {
			if err == nil {
				err = enter(Join(path, entry.Name()), false)
			}
		}
		return err
	}
	return enter(dir, true)
}
