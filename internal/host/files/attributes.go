package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/host/account"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/process"
)

// Editor changes files, for one request. It is not safe for concurrent use.
type Editor struct {
	// Env is for the few helper programs. Paths are not resolved against it.
	Env      process.Environment
	Accounts account.Directory
}

// Attributes are what a file should have besides its contents. Zero fields are left alone.
type Attributes struct {
	Owner, Group string // a name or a number
	Mode         Mode
	Label        Label
	// Flags is an argument of chattr, such as "+i". Without a sign, it is the whole set.
	Flags string
}

// Change is one attribute that differed: "secontext", "owner", "group", "mode", "attributes",
// "mtime" or "atime". The values are strings, ints, or seconds as float64.
type Change struct {
	Name          string
	Before, After any
}

// FormatMode spells permissions as "0644" or "04755".
func FormatMode(bits uint32) string { return fmt.Sprintf("0%03o", bits) }

// UserID turns a user's name or number into the number.
func (e *Editor) UserID(owner string) (int, error) {
	if uid, err := strconv.Atoi(owner); err == nil {
		return uid, nil
	}
	user, found := e.Accounts.UserByName(owner)
	if !found {
		return 0, fmt.Errorf("chown failed: failed to look up user %s", owner)
	}
	return user.UID, nil
}

// GroupID turns a group's name or number into the number.
func (e *Editor) GroupID(name string) (int, error) {
	if gid, err := strconv.Atoi(name); err == nil {
		return gid, nil
	}
	group, found := e.Accounts.GroupByName(name)
	if !found {
		return 0, fmt.Errorf("chgrp failed: failed to look up group %s", name)
	}
	return group.GID, nil
}

// SetAttributes gives path the wanted attributes. It does not follow a link, and a link has no mode.
func (e *Editor) SetAttributes(ctx context.Context, path string, want Attributes) ([]Change, error) {
	return e.setAttributes(ctx, path, path, want)
}

// setAttributes works on path, for a file whose lasting name is name.
func (e *Editor) setAttributes(ctx context.Context, path, name string, want Attributes) ([]Change, error) {
	info, err := Lstat(path)
	if err != nil {
		return nil, unlessUnmade(ctx, err)
	}
	changes, err := e.setLabel(ctx, path, name, want.Label)
	if err != nil {
		return nil, err
	}
	owners, err := e.setOwners(ctx, path, info, want)
	if err != nil {
		return nil, err
	}
	if changes = append(changes, owners...); owners != nil {
		// chown clears the set-ID bits.
		if info, err = Lstat(path); err != nil {
			return nil, err
		}
	}
	if mode := want.Mode.Apply(info.Permissions(), info.IsDir()); mode != info.Permissions() && !info.IsLink() {
		changes = append(changes, Change{"mode", FormatMode(info.Permissions()), FormatMode(mode)})
		if err := change.Apply(ctx, change.Attributes(path), func() error { return chmod(path, mode) }); err != nil {
			return nil, fmt.Errorf("chmod failed: %w", err)
		}
	}
	flags, err := e.setFlags(ctx, path, want.Flags)
	return append(changes, flags...), err
}

// unlessUnmade forgives a missing file in check mode, where the change that creates it has not been made.
func unlessUnmade(ctx context.Context, err error) error {
	if IsMissing(err) && change.Checking(ctx) {
		return nil
	}
	return err
}

func chmod(path string, mode uint32) error {
	if err := unix.Chmod(path, mode); err != nil {
		return &fs.PathError{Op: "chmod", Path: path, Err: err}
	}
	return nil
}

func (e *Editor) setOwners(ctx context.Context, path string, info *Info, want Attributes) (changes []Change, err error) {
	uid, gid := int(info.Uid), int(info.Gid)
	if want.Owner != "" {
		if uid, err = e.UserID(want.Owner); err != nil {
			return nil, err
		}
	}
	if want.Group != "" {
		if gid, err = e.GroupID(want.Group); err != nil {
			return nil, err
		}
	}
	if uid != int(info.Uid) && uid != -1 {
		changes = append(changes, Change{"owner", int(info.Uid), uid})
		if err := change.Apply(ctx, change.Attributes(path), func() error { return os.Lchown(path, uid, -1) }); err != nil {
			return nil, fmt.Errorf("chown failed: %w", err)
		}
	}
	if gid != int(info.Gid) && gid != -1 {
		changes = append(changes, Change{"group", int(info.Gid), gid})
		if err := change.Apply(ctx, change.Attributes(path), func() error { return os.Lchown(path, -1, gid) }); err != nil {
			return nil, fmt.Errorf("chgrp failed: %w", err)
		}
	}
	return changes, nil
}

// Seconds returns a timestamp as Python's os.stat does.
func Seconds(t unix.Timespec) float64 { return float64(t.Sec) + float64(t.Nsec)*1e-9 }

// Timestamp is a wanted time. The zero Timestamp changes nothing.
type Timestamp struct {
	At  time.Time
	Now bool
}

// SetTimes sets a file's times, following links.
func (e *Editor) SetTimes(ctx context.Context, path string, accessed, modified Timestamp) ([]Change, error) {
	if accessed == (Timestamp{}) && modified == (Timestamp{}) {
		return nil, nil
	}
	info, err := Stat(path)
	if err != nil {
		return nil, unlessUnmade(ctx, err)
	}
	var changes []Change
	now := time.Now()
	settle := func(name string, have unix.Timespec, want Timestamp) time.Time {
		if want.Now {
			want.At = now
		}
		if !want.At.IsZero() && !want.At.Equal(time.Unix(have.Unix())) {
			changes = append(changes, Change{name, Seconds(have), float64(want.At.UnixMicro()) / 1e6})
		}
		return want.At
	}
	mtime, atime := settle("mtime", info.Mtim, modified), settle("atime", info.Atim, accessed)
	if changes == nil {
		return nil, nil
	}
	return changes, change.Apply(ctx, change.Attributes(path), func() error {
		// Anyone who may write to a file may set both times to now; only its owner may name them.
		if accessed.Now && modified.Now && unix.Utimes(path, nil) == nil {
			return nil
		}
		return os.Chtimes(path, atime, mtime)
	})
}

// IsMissing reports whether err says that a path leads nowhere.
func IsMissing(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) }
