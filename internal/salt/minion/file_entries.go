package minion

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
)

// onPath returns a state function whose name is an absolute path.
func onPath(run func(*task) error) func(*task) error {
	return func(t *task) error {
		if err := t.absoluteName(); err != nil {
			return err
		}
		return run(t)
	}
}

func entryStates() map[string]*State {
	state := func(takes string, traits trait.Declaration, run func(*task) error) *State {
		return &State{Takes: takes, Lenient: true, Traits: traits, apply: onPath(run)}
	}
	link := state("target force backupname makedirs user owner group mode atomic inherit_user_and_group", editUnless("backupname"), makeLink)
	link.Refuses = "disallow_copy_and_unlink follow_symlinks=True"
	return map[string]*State{
		"file.absent":  state("", trait.FileEdit, removePath),
		"file.symlink": link,
		"file.touch":   state("atime mtime makedirs", trait.FileEdit, touch),
		"file.rename":  state("source force makedirs", trait.Gentle, renamePath), // between devices, a move is a copy
		"file.copy":    state("source force makedirs preserve user owner group mode dir_mode subdir", trait.Rule(copyTraits), copyPath),
		"file.exists": state("", trait.Probe, func(t *task) error {
			if !files.Exists(t.name) {
				return fmt.Errorf("Specified path %s does not exist", t.name)
			}
			return t.done("Path %s exists", t.name)
		}),
		"file.missing": state("", trait.Probe, func(t *task) error {
			if files.Exists(t.name) {
				return fmt.Errorf("Specified path %s exists", t.name)
			}
			return t.done("Path %s is missing", t.name)
		}),
	}
}

// copyTraits asks for force, since without it a folder that was copied halfway counts as copied.
func copyTraits(args *value.Dict) trait.Set {
	if value.Truthy(args.Get("force")) && !value.Truthy(args.Get("subdir")) {
		return trait.FileEdit
	}
	return trait.Gentle
}

func removePath(t *task) error {
	if filepath.Clean(t.name) == "/" {
		return errors.New(`Refusing to make "/" absent`)
	}
	info, err := files.Lstat(t.name)
	if files.IsMissing(err) || err == nil && !info.IsDir() && !info.IsLink() && !info.IsRegular() {
		return t.done("File %s is not present", t.name)
	}
	if err != nil {
		return err
	}
	if err := t.disk.Remove(t.ctx, t.name); err != nil {
		return err
	}
	if t.changes.Set("removed", t.name); info.IsDir() {
		return t.changed("Directory %s is set for removal", "Removed directory %s", t.name)
	}
	return t.changed("File %s is set for removal", "Removed file %s", t.name)
}

// ownedByDefault fills in this user, and the user's own group.
func (t *task) ownedByDefault(want permissions) permissions {
	want.user = cmp.Or(want.user, t.userName(os.Geteuid()))
	user, _ := t.disk.Accounts.UserByName(value.Str(want.user))
	want.group = cmp.Or(want.group, t.groupName(user.GID))
	return want
}

func makeLink(t *task) error {
	target := t.text("target")
	want, err := t.permissions("mode")
	if err != nil || target == "" {
		return cmp.Or(err, errors.New("Missing parameter target for state file.symlink"))
	}
	info, _ := files.Lstat(t.name)
	if t.flag("inherit_user_and_group") && info.IsLink() {
		want.user, want.group = cmp.Or(want.user, t.userName(int(info.Uid))), cmp.Or(want.group, t.groupName(int(info.Gid)))
	}
	want = t.ownedByDefault(want)
	owner, owners := permissions{user: want.user, group: want.group}, value.Str(want.user)+":"+value.Str(want.group)
	if now, err := os.Readlink(t.name); err == nil && filepath.Clean(now) == filepath.Clean(target) {
		return t.keepLink(info, owner, owners)
	}
	inTheWay, backup := info != nil && !info.IsLink(), t.text("backupname")
	predict := func() error {
		switch {
		case inTheWay && backup == "" && !t.flag("force"):
			return fmt.Errorf("File or directory exists where the symlink %s should be. Did you mean to use force?", t.name)
		case inTheWay:
			return t.pending("The file or directory %s is set for removal to make way for a new symlink targeting %s", t.name,
				target)
		}
		t.changes.Set(pick(info == nil, "new", "change"), t.name)
		return t.pending(pick(info == nil, "Symlink %s to %s is set for creation", "Link %s target is set to be changed to %s"),
			t.name, target)
	}
	return t.change(change.Write(t.name), predict, func() error { return t.createLink(info, want) })
}

// createLink makes the link in place of what info describes, which may be nothing.
func (t *task) createLink(info *files.Info, want permissions) (err error) {
	target, backup := t.text("target"), t.text("backupname")
	inTheWay := info != nil && !info.IsLink()
	switch {
	case inTheWay && backup == "" && !t.flag("force") && (info.IsDir() || !t.flag("atomic")):
		return fmt.Errorf("%s exists where the symlink %s should be", pick(info.IsDir(), "Directory", "File"), t.name)
	case inTheWay && backup != "":
		if backup = files.Join(filepath.Dir(t.name), backup); lexists(backup) && !t.flag("force") {
			return fmt.Errorf("Symlink & backup dest exists and Force not set. %s -> %s - backup: %s", t.name, target, backup)
		}
		err = t.disk.Move(t.ctx, t.name, backup)
	case info.IsDir():
		err = t.disk.Remove(t.ctx, t.name)
	case !files.IsDir(filepath.Dir(t.name)) && !t.flag("makedirs"):
		return fmt.Errorf("Directory %s for symlink is not present", filepath.Dir(t.name))
	default:
		_, _, err = t.disk.MakeDirs(t.ctx, filepath.Dir(t.name), want.attributes())
	}
	if err == nil {
		err = t.disk.Symlink(t.ctx, target, t.name)
	}
	if err != nil {
		return fmt.Errorf("Unable to create new symlink %s -> %s: %w", t.name, target, err)
	}
	t.changes.Set("new", t.name)
	if _, err := t.enforce(t.name, permissions{user: want.user, group: want.group}); err != nil {
		return err
	}
	return t.done("Created new symlink %s -> %s", t.name, target)
}

func (t *task) keepLink(info *files.Info, owner permissions, owners string) error {
	switch found, err := t.enforce(t.name, owner); {
	case err != nil:
		return err
	case found.Len() == 0 && t.test:
		return t.done("The symlink %s is present", t.name)
	case found.Len() == 0:
		return t.done("Symlink %s is present and owned by %s", t.name, owners)
	case t.test:
		before := value.Str(t.userName(int(info.Uid))) + ":" + value.Str(t.groupName(int(info.Gid)))
		t.changes.Set("ownership", before)
		return t.pending("The symlink %s is present, but the ownership of the symlink would be changed from %s to %s", t.name, before, owners)
	}
	t.changes.Set("ownership", owners)
	return t.done("Set ownership of symlink %s to %s", t.name, owners)
}

func touch(t *task) error {
	var times [2]files.Timestamp
	for i, arg := range []string{"atime", "mtime"} {
		seconds, err := t.number(arg, 0)
		if times[i] = (files.Timestamp{Now: true}); err != nil {
			return err
		} else if seconds != 0 {
			times[i] = files.Timestamp{At: time.Unix(int64(seconds), 0)}
		}
	}
	existed := files.Exists(t.name)
	if info, err := files.Lstat(t.name); err == nil && existed && t.test && !timesDiffer(info, times) {
		// This is Salt's forecast, though its real run touches the file. A prereq goes by it.
		t.changes.Set("new", t.name)
		return t.done("File %s exists and has the correct times", t.name)
	}
	err := change.Apply(t.ctx, change.Write(t.name), func() error {
		if err := t.makeParent(t.name, permissions{}); err != nil {
			return fmt.Errorf("Directory not present to touch file %s", t.name)
		}
		if !existed {
			if err := t.disk.Create(t.ctx, t.name); err != nil {
				return err
			}
		}
		_, err := t.disk.SetTimes(t.ctx, t.name, times[0], times[1])
		return err
	})
	if err != nil {
		return err
	}
	if t.changes.Set(pick(existed, "touched", "new"), t.name); !existed {
		return t.changed("File %s is set to be created", "Created empty file %s", t.name)
	}
	kind := pick(files.IsDir(t.name) && !t.test, "directory", "file")
	return t.changed("Times set to be updated on %s %s", "Updated times on %s %s", kind, t.name)
}

// timesDiffer compares a file with the times of access and change that a state gives.
func timesDiffer(info *files.Info, times [2]files.Timestamp) bool {
	differs := func(present float64, wanted files.Timestamp) bool {
		return !wanted.Now && int64(present) != wanted.At.Unix()
	}
	return differs(files.Seconds(info.Atim), times[0]) || differs(files.Seconds(info.Mtim), times[1])
}

// transfer does what file.copy and file.rename share.
func (t *task) transfer(source, verb string, folder permissions, carry func() error) error {
	dir := filepath.Dir(t.name)
	switch {
	case lexists(t.name) && !t.flag("force"):
		return t.done(`The target file "%s" exists and will not be overwritten`, t.name)
	case isWithin(files.RealPath(source), files.Join(files.RealPath(dir), filepath.Base(t.name))):
		return fmt.Errorf(`Replacing "%s" would destroy the source "%s"`, t.name, source)
	}
	predict := t.would(`File "%s" is set to be %s to "%s"`, source, strings.ToLower(verb), t.name)
	return t.change(change.Write(t.name), predict, func() error {
		if !files.IsDir(dir) && !t.flag("makedirs") {
			return fmt.Errorf("The target directory %s is not present", dir)
		}
		if err := t.makeParent(t.name, folder); err != nil {
			return err
		}
		if err := carry(); err != nil {
			return err
		}
		t.changes.Set(t.name, source)
		return t.done(`%s "%s" to "%s"`, verb, source, t.name)
	})
}

func renamePath(t *task) error {
	source := t.env.Expand(t.text("source"))
	if t.name = t.env.Expand(t.name); !lexists(source) {
		return t.done(`Source file "%s" has already been moved out of place`, source)
	}
	return t.transfer(source, "Moved", permissions{}, func() error { return t.disk.Move(t.ctx, source, t.name) })
}

func copyPath(t *task) error {
	source := t.env.ExpandHome(t.text("source"))
	info, err := files.Stat(source)
	if err != nil {
		return fmt.Errorf(`Source file "%s" is not present`, source)
	}
	want, err := t.permissions("mode")
	if err != nil {
		return err
	}
	if t.flag("preserve") {
		want = permissions{user: int64(info.Uid), group: int64(info.Gid)}
	}
	want = t.ownedByDefault(want)
	if want.mode = cmp.Or(want.mode, modeOf(info)); t.flag("subdir") && files.IsDir(t.name) {
		t.name = filepath.Join(t.name, filepath.Base(source))
	}
	return t.transfer(source, "Copied", want, func() error {
		if lexists(t.name) && (info.IsDir() || files.IsDir(t.name)) {
			if err := t.disk.Remove(t.ctx, t.name); err != nil {
				return err
			}
		}
		if !info.IsDir() {
			_, err := t.disk.Replace(t.ctx, t.name, files.Replacement{Write: files.FromFile(source), Attributes: want.attributes()})
			return err
		}
		if _, _, err := t.disk.MakeDirs(t.ctx, t.name, want.attributes()); err != nil {
			return err
		}
		if _, err := t.disk.CopyTree(t.ctx, source, t.name, false); err != nil {
			return err
		}
		return files.Walk(t.ctx, t.name, false, func(path string, _ *files.Info) error {
			_, err := t.enforce(path, permissions{user: want.user, group: want.group})
			return err
		})
	})
}
