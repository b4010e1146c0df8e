package modules

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
)

func fileModule() *module.Module {
	const timeFormat = "%Y%m%d%H%M.%S"
	return define(module.Spec{
		Name: "file", Summary: "Create or remove files, folders and links, and set their attributes.", CheckMode: true,
		Traits: trait.FileEdit | trait.PlainFileWork,
		Options: FileOptions([]module.Option{
			{Name: "path", Aliases: []string{"dest", "name"}, Type: module.Path, Required: true, Doc: "The path to manage."},
			{Name: "state", Choices: []string{"absent", "directory", "file", "hard", "link", "touch"}, Doc: "What the path should be; by default, what it is now."},
			{Name: "src", Type: module.Path, Doc: "What a `link` or `hard` link leads to."},
			{Name: "recurse", Type: module.Bool, Default: false, Doc: "Set the attributes on everything in the folder too."},
			{Name: "force", Type: module.Bool, Default: false, Doc: "Make a link even if its target is missing or a file is in the way."},
			{Name: "follow", Type: module.Bool, Default: true, Doc: "Set attributes on what a link leads to, not on the link."},
			{Name: "modification_time", Doc: "`preserve`, `now`, or a time; `now` by default for `touch`."},
			{Name: "modification_time_format", Default: timeFormat, Doc: "The strptime format of `modification_time`."},
			{Name: "access_time", Doc: "`preserve`, `now`, or a time; `now` by default for `touch`."},
			{Name: "access_time_format", Default: timeFormat, Doc: "The strptime format of `access_time`."},
			{Name: "_diff_peek", Type: module.Bool, Doc: "Only report whether the file appears to be binary."},
		}...),
	}, describing(runFile))
}

// entry is one path on its way to a wanted state.
type entry struct {
	*task
	path, src          string
	follow, force      bool
	want               files.Attributes
	accessed, modified files.Timestamp

	was     string // the state before
	changed bool
	diff    *value.Dict
}

func (t *task) newEntry(path string) *entry {
	info, _ := files.Lstat(t.at(path))
	return &entry{task: t, path: path, was: stateOf(info)}
}

func runFile(t *task) (*value.Dict, error) {
	path, src, state := t.Str("path"), t.Str("src"), t.Str("state")
	if src != "" && state != "link" && state != "absent" && files.IsDir(t.at(path)) {
		_, name := files.Split(src)
		path = files.Join(path, name)
	}
	e := t.newEntry(path)
	e.src, e.follow, e.force = src, t.Bool("follow"), t.Bool("force")
	switch {
	case state != "":
	case e.was != "absent":
		state = e.was
	case t.Bool("recurse"):
		state = "directory"
	default:
		state = "file"
	}
	switch {
	case t.Bool("recurse") && state != "directory":
		return nil, e.failf("recurse option requires state to be 'directory'")
	case src != "" && state != "link" && state != "hard":
		return nil, e.failf("src option requires state to be 'link' or 'hard'")
	case t.Has("_diff_peek"):
		return value.DictOf("path", path, "changed", false, "appears_binary", appearsBinary(t.at(path))), nil
	case state == "absent":
		return e.remove()
	}
	if err := e.readWanted(state); err != nil {
		return nil, err
	}
	switch state {
	case "directory":
		return e.directory()
	case "touch":
		return e.touch()
	case "link":
		return e.symlink()
	case "hard":
		return e.hardLink()
	}
	return e.file()
}

func appearsBinary(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 8<<10))
	return slices.Contains(head, 0)
}

func (e *entry) readWanted(state string) (err error) {
	if e.want, err = e.attributes(); err != nil {
		return withKeys(err, "path", e.path)
	}
	if e.Check {
		e.warnOfUnknownOwners()
	}
	if e.modified, err = e.timestamp("modification_time", state); err != nil {
		return err
	}
	e.accessed, err = e.timestamp("access_time", state)
	return err
}

// warnOfUnknownOwners does not fail, because an earlier task of the play may be about to create them.
func (e *entry) warnOfUnknownOwners() {
	warn := func(kind, idName, name string, byName func(string) bool, byID func(int) bool) {
		if id, err := strconv.Atoi(name); err == nil && !byID(id) {
			e.Warn("failed to look up %[1]s with %[2]s %[3]d. Create %[1]s up to this point in real play", kind, idName, id)
		} else if err != nil && name != "" && !byName(name) {
			e.Warn("failed to look up %[1]s %[2]s. Create %[1]s up to this point in real play", kind, name)
		}
	}
	accounts := &e.disk.Accounts
	warn("user", "uid", e.want.Owner, finds(accounts.UserByName), finds(accounts.UserByID))
	warn("group", "gid", e.want.Group, finds(accounts.GroupByName), finds(accounts.GroupByID))
}

func finds[Key, Found any](lookup func(Key) (Found, bool)) func(Key) bool {
	return func(key Key) bool {
		_, found := lookup(key)
		return found
	}
}

func (t *task) timestamp(option, state string) (files.Timestamp, error) {
	text, format := t.Str(option), t.Str(option+"_format")
	switch {
	case text == "now" || (!t.Has(option) && state == "touch"):
		return files.Timestamp{Now: true}, nil
	case text == "preserve" || !t.Has(option):
		return files.Timestamp{}, nil
	}
	at, err := parseLocalTime(text, format)
	if err != nil {
		return files.Timestamp{}, fmt.Errorf("Error while obtaining timestamp for time %s using format %s: %w", text, format, err)
	}
	return files.Timestamp{At: at}, nil
}

func (e *entry) failf(format string, args ...any) error {
	return withKeys(fmt.Errorf(format, args...), "path", e.path)
}

// begin starts the diff of a move to state.
func (e *entry) begin(state string) {
	e.diff = value.DictOf("before", value.DictOf("path", e.path), "after", value.DictOf("path", e.path))
	if e.was != state {
		addChanges(e.diff, []files.Change{{Name: "state", Before: e.was, After: state}})
	}
}

func (e *entry) record(changes []files.Change) {
	e.changed = e.changed || len(changes) > 0
	addChanges(e.diff, changes)
}

func (e *entry) result(pairs ...any) *value.Dict {
	return value.DictOf(append(pairs, "changed", e.changed, "diff", e.diff)...)
}

// followLink makes the entry stand for what it leads to, if it is a link to be followed.
func (e *entry) followLink() {
	if e.follow && e.was == "link" {
		target := e.newEntry(files.RealPath(e.at(e.path)))
		e.path, e.was = target.path, target.was
	}
}

// adjust gives path its attributes and times, and returns what differed.
func (e *entry) adjust(path string) ([]files.Change, error) {
	changes, err := e.setAttributes(path, e.want)
	if err != nil {
		return nil, err
	}
	times, err := e.disk.SetTimes(e.ctx, path, e.accessed, e.modified)
	if err != nil && !files.IsMissing(err) {
		return nil, e.failf("Error while updating modification or access time: %w", err)
	}
	return append(changes, times...), nil
}

// settle adjusts the entry itself, or what it leads to.
func (e *entry) settle() error {
	path := e.at(e.path)
	if e.follow && files.IsLink(path) {
		path = files.RealPath(path)
	}
	changes, err := e.adjust(path)
	e.record(changes)
	return err
}

func (e *entry) file() (*value.Dict, error) {
	if e.followLink(); e.was != "file" && e.was != "hard" {
		return value.DictOf("state", e.was), e.failf("file (%s) is %s, cannot continue", e.path, e.was)
	}
	e.begin("file")
	if err := e.settle(); err != nil {
		return nil, err
	}
	return e.result("path", e.path), nil
}

func (e *entry) touch() (*value.Dict, error) {
	e.begin("touch")
	if e.changed = e.was == "absent"; e.changed {
		if err := e.disk.Create(e.ctx, e.at(e.path)); err != nil {
			return nil, e.failf("Error, could not touch target: %w", err)
		}
	}
	if isTimed := e.accessed != (files.Timestamp{}) || e.modified != (files.Timestamp{}); isTimed && e.was == "link" {
		if _, err := files.Stat(e.at(e.path)); err != nil {
			return nil, e.failf("Error while updating modification or access time: %w", err)
		}
	}
	if err := e.settle(); err != nil {
		if e.was == "absent" {
			_ = e.disk.Remove(e.ctx, e.at(e.path))
		}
		return nil, err
	}
	return e.result("dest", e.path), nil
}

func (e *entry) directory() (*value.Dict, error) {
	e.followLink()
	e.begin("directory")
	var err error
	switch e.was {
	case "absent":
		err = e.createDirectory()
	case "directory":
		if err = e.settle(); err == nil && e.Bool("recurse") {
			err = files.Walk(e.ctx, e.at(e.path), e.follow, func(path string, _ *files.Info) error {
				changes, err := e.adjust(path)
				e.changed = e.changed || len(changes) > 0
				return err
			})
		}
	default:
		err = e.failf("%s already exists as a %s", e.path, e.was)
	}
	if err != nil {
		return nil, err
	}
	return e.result("path", e.path), nil
}

func (e *entry) createDirectory() error {
	created, changes, err := e.disk.MakeDirs(e.ctx, e.at(e.path), e.want)
	if pathErr, ok := err.(*fs.PathError); ok { //nolint:errorlint // only mkdir's own error is unwrapped
		return e.failf("There was an issue creating %s as requested: %w", pathErr.Path, err)
	} else if err != nil {
		return withKeys(err, "path", e.path)
	}
	e.changed = created != nil
	e.record(changes)
	times, err := e.disk.SetTimes(e.ctx, e.at(e.path), e.accessed, e.modified)
	if err != nil {
		return e.failf("Error while updating modification or access time: %w", err)
	}
	e.record(times)
	return nil
}

func (e *entry) remove() (*value.Dict, error) {
	if e.was == "absent" {
		return value.DictOf("path", e.path, "changed", false, "state", "absent"), nil
	}
	e.begin("absent")
	if e.was == "directory" && e.Diff {
		var folders, others []string
		_ = files.Walk(e.ctx, e.at(e.path), false, func(path string, _ *files.Info) error {
			if files.IsDir(path) {
				folders = append(folders, path)
			} else {
				others = append(others, path)
			}
			return nil
		})
		e.diff.GetDict("before").Set("path_content", value.DictOf("directories", folders, "files", others))
	}
	if err := e.disk.Remove(e.ctx, e.at(e.path)); err != nil && e.was == "directory" {
		return nil, fmt.Errorf("rmtree failed: %w", err)
	} else if err != nil {
		return nil, e.failf("unlinking failed: %w ", err)
	}
	e.changed = true
	return e.result("path", e.path, "state", "absent"), nil
}
