package minion

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/scratch"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

const (
	// diffLimit bounds the files whose differences are shown, in bytes.
	diffLimit = 4 << 20
	// BackupDir is the argument in which the controller names the folder for "backup: minion".
	BackupDir = "_backup_dir"
	// Obfuscate is the argument that passes on the setting obfuscate_templates.
	Obfuscate = "_obfuscate"
)

const (
	managedOptions = "user owner group mode makedirs dir_mode replace create backup show_changes show_diff follow_symlinks check_cmd tmp_ext"
	managedRefused = "attrs selinux encoding encoding_errors=strict use_etag tmp_dir win_owner win_perms win_deny_perms"
)

func fileStates() map[string]*State {
	return map[string]*State{
		"file.managed": {
			Takes: managedOptions + " source source_hash source_hash_name skip_verify verify_ssl keep_source template context defaults saltenv " +
				"contents contents_pillar contents_grains contents_newline contents_delimiter allow_empty",
			Refuses: managedRefused, Lenient: true, Traits: trait.Rule(managedTraits), apply: manageFile,
		},
		"file.serialize": {
			Takes:   "dataset dataset_pillar serializer formatter user owner group mode makedirs create backup show_changes",
			Refuses: "merge_if_exists encoding serializer_opts deserializer_opts", Traits: trait.FileEdit, apply: serializeFile,
		},
		"file.recurse": {
			// sym_mode has no effect on Linux, where a link has no mode of its own.
			Takes: "source user owner group dir_mode file_mode template context defaults clean replace include_empty backup " +
				"include_pat exclude_pat maxdepth keep_source sym_mode keep_symlinks",
			Refuses: "force_symlinks mode", Lenient: true, Traits: trait.FileEdit, apply: onPath(manageTree),
		},
		"file.directory": {
			Takes:   "user owner group mode dir_mode file_mode recurse max_depth makedirs clean exclude_pat follow_symlinks force backupname allow_symlink children_only",
			Refuses: "win_owner win_perms win_deny_perms", Lenient: true, Traits: editUnless("backupname"), apply: manageDirectory,
		},
	}
}

// managedTraits counts check_cmd as a command like any other, of which nothing is known.
func managedTraits(args *value.Dict) trait.Set {
	if value.Truthy(args.Get("check_cmd")) {
		return Unknowable
	}
	return trait.FileEdit
}

func manageFile(t *task) error {
	if err := t.absoluteName(); err != nil {
		return err
	}
	if !t.unlessOff("create") && !isFile(t.name) {
		return t.done("File %s is not present and is not set for creation", t.name)
	}
	source := t.text("source")
	if strings.EqualFold(t.text("mode"), "keep") { // the controller has settled this for its own files
		t.args.Set("mode", nil)
		if path, isLocal := LocalPath(source); isLocal && isFile(path) {
			info, _ := files.Stat(path)
			t.args.Set("mode", modeOf(info))
		}
	}
	want, err := t.permissions("mode")
	if err != nil {
		return err
	}
	if files.IsDir(t.name) {
		return fmt.Errorf("Specified target %s is a directory", t.name)
	}
	path := t.name
	if t.unlessOff("follow_symlinks") {
		path = files.RealPath(path)
	}
	hasContents := source != "" || len(t.uploads) > 0 || t.has(Unavailable)
	if (!hasContents || !t.unlessOff("replace")) && files.Exists(t.name) {
		return t.keepContents(path, want)
	}
	if t.has(Unavailable) {
		return errors.New(t.text(Unavailable))
	}
	content, discard := wire.TextFile(""), func() {}
	if hasContents {
		if content, discard, err = t.wantedContents(path); err != nil {
			return err
		}
	}
	defer discard()
	if err := t.put(path, content, want); err != nil {
		return err
	}
	switch {
	case t.changes.Len() == 0 && t.test:
		return t.done("The file %s is in the correct state", t.name)
	case t.changes.Len() == 0:
		return t.done("File %s is in the correct state", t.name)
	case !hasContents && !t.test:
		t.changes.Delete("diff")
		made := value.DictOf("new", "file "+t.name+" created")
		made.Update(t.changes)
		t.changes = made
		return t.done("Empty file")
	}
	return t.changed("The file %s is set to be changed\nNote: No changes made, actual changes may\nbe different due to other states.", "File %s updated", t.name)
}

// wantedContents spares a download if the file already has the source's digest.
func (t *task) wantedContents(path string) (wire.File, func(), error) {
	source, digest := t.text("source"), ""
	if len(t.uploads) == 0 {
		var err error
		if digest, err = t.sourceDigest(); err != nil {
			return wire.File{}, nil, err
		}
	}
	if digest != "" && isFile(path) {
		if actual, _ := files.Checksum(path, algorithmOf(digest)); actual == digest {
			source = path
		}
	}
	if t.test && IsWebAddress(source) && !lexists(path) {
		return wire.TextFile(""), func() {}, nil // a new file, whatever it holds
	}
	return t.fetch(source, digest, t.unlessOff("verify_ssl"))
}

func (t *task) keepContents(path string, want permissions) error {
	before, err := files.Lstat(path)
	if err != nil {
		return err
	}
	found, err := t.enforce(path, want)
	t.changes.Update(found)
	switch {
	case err != nil:
		return err
	case t.test && found.Has("mode"):
		return t.pending("File %s will be updated with permissions %s from its current state of %s", t.name, want.mode, modeOf(before))
	case t.test && found.Len() > 0:
		return t.pending("File %s not updated", t.name)
	case t.test:
		return t.done("File %s not updated", t.name)
	case found.Len() == 0:
		return t.done("File %s exists with proper permissions. No changes made.", t.name)
	}
	return nil
}

// put gives path its contents and permissions, and records what differed in the task's changes.
func (t *task) put(path string, content wire.File, want permissions) error {
	before, _ := files.Lstat(path)
	if before.IsRegular() && files.HasContents(path, content.Size, content.SHA1) {
		found, err := t.enforce(path, want)
		t.changes.Update(found)
		return err
	}
	if before == nil {
		predict := func() error {
			t.changes.Set("newfile", t.name)
			return nil
		}
		return t.change(change.Write(path), predict, func() error { return t.putNew(path, content, want) })
	}
	changes := value.DictOf("diff", "Replace symbolic link with regular file")
	if before.IsRegular() {
		changes.Set("diff", t.describeChange(path, before.Size, content))
		changes.Update(t.differences(before, want))
	} else if !before.IsLink() {
		return fmt.Errorf("Specified target %s is not a regular file", t.name)
	}
	return t.write(path, content, want, changes)
}

func (t *task) putNew(path string, content wire.File, want permissions) error {
	if err := t.makeParent(path, want); err != nil {
		return err
	}
	fresh := &files.Info{}
	fresh.Uid, fresh.Gid, fresh.Mode = uint32(os.Geteuid()), uint32(os.Getegid()), 0o600
	if want.mode == "" && !t.has("source") { // Salt creates the file before it writes contents
		fresh.Mode = 0o644
	}
	want.mode = cmp.Or(want.mode, fmt.Sprintf("%04o", 0o666&^files.Umask()))
	changes := value.DictOf("diff", "New file")
	changes.Update(t.differences(fresh, want))
	return t.write(path, content, want, changes)
}

// write records the changes only once the contents have passed check_cmd and are in place.
func (t *task) write(path string, content wire.File, want permissions, changes *value.Dict) error {
	validate := func(written string) error {
		if err := t.checkContents(written); err != nil {
			return err
		}
		return t.backUp(path)
	}
	replacement := files.Replacement{Write: content.Copy, Attributes: want.attributes(), InPlace: true, Validate: validate}
	if _, err := t.disk.Put(t.ctx, path, replacement); err != nil {
		return err
	}
	t.changes.Update(changes)
	return nil
}

// checkContents runs check_cmd on a copy whose name ends in tmp_ext.
func (t *task) checkContents(written string) error {
	if !t.flag("check_cmd") {
		return nil
	}
	shown, discard, err := scratch.Alias(written, t.text("tmp_ext"))
	if err != nil {
		return err
	}
	defer discard()
	line := strings.Join(t.texts("check_cmd"), " ") + " " + shellwords.Quote(shown)
	r, err := command{host: t.host, line: line}.run()
	if err == nil && r.Code != 0 {
		err = errors.New(strings.Join(slices.DeleteFunc([]string{"check_cmd execution failed", r.Stdout, r.Stderr}, func(s string) bool { return s == "" }), "\n"))
	}
	return err
}

func (t *task) backUp(path string) error {
	info, _ := files.Stat(path)
	if mode := t.text("backup"); mode != "minion" && mode != "both" || info == nil {
		return nil
	}
	now := time.Now()
	stamp := fmt.Sprintf("_%s_%06d_%d", now.Format("Mon_Jan_02_15:04:05"), now.Nanosecond()/1000, now.Year())
	kept := filepath.Join(t.text(BackupDir), path) + stamp
	if _, _, err := t.disk.MakeDirs(t.ctx, filepath.Dir(kept), files.Attributes{}); err != nil {
		return err
	}
	return t.copyFile(path, kept, info)
}

// copyFile copies a file with its owner, mode and times.
func (h host) copyFile(from, to string, info *files.Info) error {
	owner := permissions{user: int64(info.Uid), group: int64(info.Gid), mode: modeOf(info)}
	_, err := h.disk.Put(h.ctx, to, files.Replacement{Write: files.FromFile(from), Attributes: owner.attributes(), Like: info})
	return err
}

func (t *task) describeChange(path string, size int64, content wire.File) string {
	if t.flag(Obfuscate) {
		return "<Obfuscated Template>"
	}
	if !t.unlessOff("show_changes") || !t.unlessOff("show_diff") {
		return "<show_changes=False>"
	}
	if max(size, content.Size) > diffLimit {
		return "Replace large file"
	}
	var after strings.Builder
	before, err := files.Read(path, diffLimit)
	if err != nil {
		return err.Error()
	}
	if err := content.Copy(&after); err != nil {
		return err.Error()
	}
	switch wasText, isNowText := isText(before), isText(after.String()); {
	case wasText && isNowText:
		return unifiedDiff(before, after.String())
	case wasText:
		return "Replace text file with binary file"
	case isNowText:
		return "Replace binary file with text file"
	}
	return "Replace binary file"
}

func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }

// unifiedDiff is in the form of Python's difflib, which does not remark on a missing last newline.
func unifiedDiff(before, after string) string {
	return strings.ReplaceAll(udiff.Unified("", "", before, after), "\n\\ No newline at end of file\n", "")
}
