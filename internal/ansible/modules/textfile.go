package modules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/host/charset"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

func editedPathOption() module.Option {
	return module.Option{Name: "path", Aliases: []string{"dest", "destfile", "name"}, Type: module.Path, Required: true, Doc: "The file to edit."}
}

// AsText is the option of lineinfile and replace that reads every kind of line end as a newline.
const AsText = "_as_text"

func asTextOption() module.Option {
	return module.Option{Name: AsText, Type: module.Bool, Doc: "Read every kind of line end as a newline."}
}

func encodingOption(since rules.Change) module.Option {
	return module.Option{Name: "encoding", Default: "utf-8", Since: since, Doc: "The file's encoding."}
}

// textFile is a file that lineinfile, blockinfile or replace is editing.
type textFile struct {
	*task
	path     string // as the user gave it
	real     string
	exists   bool
	contents string // decoded
	encoding charset.Charset
}

// editText reads the task's file, and keeps other requests from editing it until edit returns.
func editText(edit func(*textFile) (*value.Dict, error)) runFunc {
	return func(t *task) (*value.Dict, error) {
		f := &textFile{task: t, path: t.Str("path"), real: files.RealPath(t.at(t.Str("path")))}
		if f.path == "" {
			f.real = "" // and not the working folder
		}
		if files.IsDir(f.real) {
			return nil, withKeys(fmt.Errorf("Path %s is a directory !", f.path), "rc", 256)
		}
		// The lock is on the folder, so that comes first.
		if t.Bool("create") && t.Str("state") == "present" {
			if f.path == "" {
				return nil, errors.New("The path is empty, so there is no file to create")
			}
			if err := f.makeFolder(); err != nil {
				return nil, err
			}
		}
		defer files.LockEdits(t.ctx, f.real)()
		var err error
		f.contents, err = files.Read(f.real, files.ReadLimit)
		if f.exists = err == nil; !f.exists && !files.IsMissing(err) {
			return nil, fmt.Errorf("Unable to read the contents of %s: %w", f.path, err)
		}
		if f.encoding, err = charset.Lookup(t.Str("encoding")); err != nil {
			return nil, err
		}
		if f.contents, err = f.encoding.Decode(f.contents); err != nil {
			return nil, fmt.Errorf("Unable to read the contents of %s: %w", f.path, err)
		}
		if t.Bool(AsText) {
			f.contents = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(f.contents)
		}
		return edit(f)
	}
}

func (f *textFile) makeFolder() error {
	dir, _ := files.Split(f.real)
	if _, _, err := f.disk.MakeDirs(f.ctx, dir, files.Attributes{}); err != nil {
		return fmt.Errorf("Error creating %s (%w)", dir, err)
	}
	return nil
}

func (f *textFile) missing(noun string) error {
	return withKeys(fmt.Errorf("%s %s does not exist !", noun, f.path), "rc", 257)
}

// saved is the outcome of textFile.save.
type saved struct {
	changed bool
	message string
	backup  string
	changes []files.Change
}

// save writes contents if message, which says what was edited, is not empty. Either way it sets
// the attributes.
func (f *textFile) save(contents, message string) (saved, error) {
	want, err := f.attributes()
	if err != nil {
		return saved{}, err
	}
	if message != "" {
		if contents, err = f.encoding.Encode(contents); err != nil {
			return saved{}, err
		}
	}
	var done files.Replaced
	switch {
	case files.IsLink(f.at(f.path)):
		done, err = f.saveThroughLink(contents, message != "", want)
	case message != "":
		done, err = f.disk.Replace(f.ctx, f.real, f.replacement(want, files.FromText(contents)))
	case f.exists:
		done.Changes, err = f.setAttributes(f.real, want)
	}
	if len(done.Changes) > 0 {
		if message != "" {
			message += " and "
		}
		message += "ownership, perms or SE linux context changed"
	}
	return saved{changed: message != "", message: message, backup: done.Backup, changes: done.Changes}, err
}

// saveThroughLink follows Ansible: the contents go to the link's target, and the attributes to the link.
func (f *textFile) saveThroughLink(contents string, edited bool, want files.Attributes) (done files.Replaced, err error) {
	if edited {
		if done, err = f.disk.Replace(f.ctx, f.real, f.replacement(files.Attributes{}, files.FromText(contents))); err != nil {
			return done, err
		}
	}
	done.Changes, err = f.setAttributes(f.at(f.path), want)
	return done, err
}

// diffs returns the diff of the contents and that of the attributes.
func (f *textFile) diffs(after string, changes []files.Change) value.Value {
	content := value.DictOf("before", "", "after", "", "before_header", f.path+" (content)", "after_header", f.path+" (content)")
	if f.Diff {
		content.Update(value.DictOf("before", f.contents, "after", after))
	}
	if f.Check && !f.exists {
		return content
	}
	attributes := addChanges(&value.Dict{}, changes)
	attributes.Update(value.DictOf("before_header", f.path+" (file attributes)", "after_header", f.path+" (file attributes)"))
	return value.NewList(content, attributes)
}

// findLine returns the index of the last line that re is found in, or of the first, or -1.
func findLine(lines []string, re *pyre.Regexp, first bool) (int, *pyre.Match, error) {
	order := slices.Backward(lines)
	if first {
		order = slices.All(lines)
	}
	for i, line := range order {
		if match, err := re.Search(line); match != nil || err != nil {
			return i, match, err
		}
	}
	return -1, nil, nil
}

func withNewline(s string) string { return strings.TrimSuffix(s, "\n") + "\n" }
