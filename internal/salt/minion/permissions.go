package minion

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
)

// permissions are a wanted owner, group and mode, as a state spells them. Nil and "" are left alone.
type permissions struct {
	user, group value.Value
	mode        string
}

// octal spells a mode with four digits. A number's decimal digits are the mode, as in "mode: 644".
func octal(v value.Value) (string, error) {
	if v == nil {
		return "", nil
	}
	bits, err := strconv.ParseUint(strings.TrimPrefix(strings.Trim(value.Str(v), `"'`), "0o"), 8, 12)
	if err != nil {
		return "", fmt.Errorf("Invalid mode %s: it must be octal, such as '0644'", value.Repr(v))
	}
	return fmt.Sprintf("%04o", bits), nil
}

// permissions reads user, group and the first of the modes that is given.
func (t *task) permissions(modes ...string) (want permissions, err error) {
	want.user, want.group = cmp.Or(t.args.Get("user"), t.args.Get("owner")), t.args.Get("group")
	for _, arg := range modes {
		if t.has(arg) {
			want.mode, err = octal(t.args.Get(arg))
			break
		}
	}
	var missing []string
	if _, err := t.disk.UserID(want.attributes().Owner); value.Truthy(want.user) && err != nil {
		missing = append(missing, fmt.Sprintf("User %s is not available ", value.Str(want.user)))
	}
	if _, err := t.disk.GroupID(want.attributes().Group); value.Truthy(want.group) && err != nil {
		missing = append(missing, fmt.Sprintf("Group %s is not available", value.Str(want.group)))
	}
	if missing != nil && !t.test { // an earlier state may have made them
		err = errors.New(strings.Join(missing, ""))
	}
	return want, err
}

func (p permissions) attributes() (want files.Attributes) {
	if p.user != nil {
		want.Owner = value.Str(p.user)
	}
	if p.group != nil {
		want.Group = value.Str(p.group)
	}
	if p.mode != "" {
		bits, _ := strconv.ParseUint(p.mode, 8, 12)
		want.Mode = files.ExactMode(uint32(bits))
	}
	return want
}

func modeOf(info *files.Info) string { return fmt.Sprintf("%04o", info.Permissions()) }

// differences returns what of want a file lacks, in the form of a state's changes.
func (h host) differences(info *files.Info, want permissions) *value.Dict {
	found, named := &value.Dict{}, want.attributes()
	if id, err := h.disk.UserID(named.Owner); named.Owner != "" && (err != nil || id != int(info.Uid)) {
		found.Set("user", want.user)
	}
	if id, err := h.disk.GroupID(named.Group); named.Group != "" && (err != nil || id != int(info.Gid)) {
		found.Set("group", want.group)
	}
	if want.mode != "" && !info.IsLink() && want.mode != modeOf(info) {
		found.Set("mode", want.mode)
	}
	return found
}

// enforce gives path, or a link itself, its permissions, and returns those that it lacked.
func (h host) enforce(path string, want permissions) (*value.Dict, error) {
	info, err := files.Lstat(path)
	if err != nil {
		return nil, err
	}
	found := h.differences(info, want)
	if found.Len() == 0 {
		return found, nil
	}
	want.mode = cmp.Or(want.mode, modeOf(info)) // a new owner would clear the set-id bits
	// A test leaves out SetAttributes, which would fail for an owner that an earlier state is to create.
	return found, change.Apply(h.ctx, change.Attributes(path), func() error {
		_, err := h.disk.SetAttributes(h.ctx, path, want.attributes())
		return err
	})
}

// makeParent creates a file's folder if makedirs is set. Without dir_mode, who may use the file may enter it.
func (t *task) makeParent(path string, file permissions) (err error) {
	if files.IsDir(filepath.Dir(path)) {
		return nil
	}
	if !t.flag("makedirs") {
		return errors.New("Parent directory not present")
	}
	folder := file
	if folder.mode, err = octal(t.args.Get("dir_mode")); err != nil {
		return err
	}
	if folder.mode == "" && file.mode != "" {
		folder.mode = "0" + strings.NewReplacer("2", "3", "4", "5", "6", "7").Replace(file.mode[1:])
	}
	_, _, err = t.disk.MakeDirs(t.ctx, filepath.Dir(path), folder.attributes())
	return err
}

// absoluteName expands a leading ~ in the state's name, which must then be an absolute path.
func (t *task) absoluteName() error {
	if t.name = t.env.ExpandHome(t.name); !filepath.IsAbs(t.name) {
		return fmt.Errorf("Specified file %s is not an absolute path", t.name)
	}
	return nil
}

func isFile(path string) bool {
	info, _ := files.Stat(path)
	return info.IsRegular()
}

func lexists(path string) bool {
	_, err := files.Lstat(path)
	return err == nil
}
