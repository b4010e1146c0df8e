package files

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/host/change"
)

// Replacement says how a file gets new contents.
type Replacement struct {
	// Write produces the contents. If it fails, the file stays as it was.
	Write func(io.Writer) error
	// Attributes are laid over the old file's, before the contents become visible.
	Attributes Attributes
	// Validate may refuse the finished contents, which it is shown under a temporary name.
	Validate func(path string) error
	Backup   bool
	// InPlace allows a write that is not atomic where a rename is impossible, as for a bind mount.
	InPlace bool
	// Like, if set, gives its times, and in place of the old file's attributes its mode.
	Like *Info
}

// Replaced tells what Replace did besides writing.
type Replaced struct {
	Backup  string
	Changes []Change
}

// FromText returns a Replacement.Write for text.
func FromText(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

// FromFile returns a Replacement.Write that copies a file.
func FromFile(path string) func(io.Writer) error {
	return func(w io.Writer) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(w, file)
		return err
	}
}

// tempName is hidden and has no extension, so that nothing that watches the folder picks it up.
func tempName(dir string) string { return Join(dir, ".slipway-"+rand.Text()[:12]) }

// Replace gives path new contents atomically. The file keeps its owner, mode and extended
// attributes. A link at path is itself replaced. Check mode predicts the changes to an existing file's
// attributes, and so fails for an owner that does not exist.
func (e *Editor) Replace(ctx context.Context, path string, r Replacement) (Replaced, error) {
	apply := func() (Replaced, error) { return e.replace(ctx, path, r) }
	predict := func() (done Replaced, err error) {
		if old, _ := Lstat(path); old != nil && !old.IsLink() {
			done.Changes, err = e.SetAttributes(ctx, path, r.Attributes)
		}
		return done, err
	}
	return change.ApplyOrPredict(ctx, change.Write(path), apply, predict)
}

// Put is Replace that predicts nothing in check mode.
func (e *Editor) Put(ctx context.Context, path string, r Replacement) (Replaced, error) {
	return change.Produce(ctx, change.Write(path), func() (Replaced, error) { return e.replace(ctx, path, r) })
}

func (e *Editor) replace(ctx context.Context, path string, r Replacement) (done Replaced, err error) {
	old, _ := Lstat(path)
	if old.IsLink() {
		old = nil
	}
	staged, beside, err := e.stage(path, r, old != nil)
	if staged != "" {
		defer os.Remove(staged)
	}
	if err != nil {
		return done, err
	}
	if err := e.baseAttributes(ctx, staged, path, old, r.Like); err != nil {
		return done, err
	}
	early := r.Attributes
	early.Flags = "" // an immutable file cannot be renamed
	if done.Changes, err = e.setAttributes(ctx, staged, path, early); err != nil {
		return done, err
	}
	if r.Validate != nil {
		if err := r.Validate(staged); err != nil {
			return done, err
		}
	}
	if err := ctx.Err(); err != nil {
		return done, err
	}
	if r.Backup && Exists(path) {
		if done.Backup, err = e.Backup(ctx, path); err != nil {
			return done, err
		}
	}
	late := Attributes{Flags: r.Attributes.Flags}
	if beside {
		err = os.Rename(staged, path)
	}
	if !beside || (err != nil && r.InPlace && !isShortage(err)) {
		err, late = overwrite(path, staged), r.Attributes
	}
	if err != nil {
		return done, fmt.Errorf("Could not replace file %s: %w", path, err)
	}
	changes, err := e.SetAttributes(ctx, path, late)
	done.Changes = append(done.Changes, changes...)
	return done, err
}

// stage writes the new contents to a private file, beside path if possible.
func (e *Editor) stage(path string, r Replacement, replacing bool) (staged string, beside bool, err error) {
	dir, name := Split(path)
	extension := ""
	if r.Validate != nil {
		extension = filepath.Ext(name) // some validators choose a format by it
	}
	file, err := newDraft(tempName(dir) + extension)
	if beside = err == nil; !beside && r.InPlace && !isShortage(err) {
		file, err = newDraft(tempName(e.Env.TempDir()) + extension)
	}
	if err != nil {
		return "", false, fmt.Errorf("The destination directory (%s) is not writable by the current user. Error was: %w", dir, err)
	}
	defer file.Close()
	// Only when replacing could a crash lose something that was there before.
	if err = r.Write(file.File); err == nil {
		err = file.finish(replacing)
	}
	return file.Name(), beside, err
}

// baseAttributes gives a staged file what it has when nothing else is asked for.
func (e *Editor) baseAttributes(ctx context.Context, staged, path string, old, like *Info) error {
	if old != nil && like == nil {
		return inherit(staged, path, old)
	}
	if SELinuxEnabled() {
		// Without the policy's tool, the file keeps the label that its folder gave it.
		if label, err := e.policyLabel(ctx, path); err == nil {
			if _, err := e.setLabel(ctx, staged, path, label); err != nil {
				return err
			}
		}
	}
	if like != nil {
		if err := copyTimes(staged, like); err != nil {
			return err
		}
	}
	if like == nil || (old == nil && !IsLink(path)) {
		return chmodIfAble(staged, 0o666&^Umask())
	}
	return chmodIfAble(staged, like.Permissions())
}

func copyTimes(path string, from *Info) error {
	return os.Chtimes(path, time.Unix(from.Atim.Unix()), time.Unix(from.Mtim.Unix()))
}

// Backup copies a file, with its attributes, to NAME.NUMBER.DATE@TIME~, and returns that name.
// In check mode the name is empty.
func (e *Editor) Backup(ctx context.Context, path string) (string, error) {
	return change.Produce(ctx, change.Write(path+".*~"), func() (string, error) { return backUp(path) })
}

func backUp(path string) (string, error) {
	source := RealPath(path)
	info, err := Stat(source)
	if err != nil {
		return "", err
	}
	stamp := time.Now().Format("2006-01-02@15:04:05")
	// One agent can back a file up twice in a second, so its process ID is only a starting point.
	for number := os.Getpid(); ; number++ {
		backup := fmt.Sprintf("%s.%d.%s~", path, number, stamp)
		file, err := os.OpenFile(backup, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err == nil {
			if err = errors.Join(FromFile(source)(file), file.Close(), inherit(backup, source, info), copyTimes(backup, info)); err != nil {
				os.Remove(backup)
			}
		}
		if err != nil {
			return "", fmt.Errorf("Could not make backup of %s to %s: %w", path, backup, err)
		}
		return backup, nil
	}
}

// LockEdits keeps other Slipway requests from editing files in path's folder, so that hosts that
// delegate to one machine do not lose each other's lines. Other programs lock folders too, for as
// long as they like, so after a while it goes ahead without the lock.
func LockEdits(ctx context.Context, path string) (unlock func()) {
	const patience = 10 * time.Second
	dir, _ := Split(path)
	folder, err := os.Open(dir)
	if err != nil {
		return func() {}
	}
	fd := int(folder.Fd())
	for start := time.Now(); ctx.Err() == nil && time.Since(start) < patience; time.Sleep(time.Millisecond) {
		if !errors.Is(unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
			break
		}
	}
	return func() {
		_ = unix.Flock(fd, unix.LOCK_UN)
		folder.Close()
	}
}
