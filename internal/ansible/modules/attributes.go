package modules

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/value"
)

// FileOptions returns own, followed by the options of every module that leaves a file behind.
func FileOptions(own ...module.Option) []module.Option {
	return append(own,
		module.Option{Name: "mode", Type: module.Raw, Doc: "Permissions, as a quoted octal number (`\"0644\"`) or in chmod's symbolic form."},
		module.Option{Name: "owner", Doc: "The owning user's name or number."},
		module.Option{Name: "group", Doc: "The owning group's name or number."},
		module.Option{Name: "attributes", Aliases: []string{"attr"}, Doc: "Flags as chattr takes them, such as `+i`; without a sign, the whole set."},
		module.Option{Name: "seuser", Doc: "The user of the SELinux context; `_default` takes the policy's."},
		module.Option{Name: "serole", Doc: "The role of the SELinux context; `_default` takes the policy's."},
		module.Option{Name: "setype", Doc: "The type of the SELinux context; `_default` takes the policy's."},
		module.Option{Name: "selevel", Doc: "The level of the SELinux context; `_default` takes the policy's."},
		module.Option{Name: "unsafe_writes", Type: module.Bool, Doc: "Write in place where an atomic rename is impossible, as on a bind-mounted file."},
	)
}

func backupOption() module.Option {
	return module.Option{Name: "backup", Type: module.Bool, Default: false, Doc: "Keep the old contents in a timestamped file beside the new."}
}

func validateOption() module.Option {
	return module.Option{Name: "validate", Doc: "A command that must accept the new contents first; `%s` stands for their temporary file."}
}

// attributes reads the FileOptions.
func (t *task) attributes() (files.Attributes, error) { return t.attributesWith(t.Args.Get("mode")) }

func (t *task) attributesWith(mode value.Value) (want files.Attributes, err error) {
	want = files.Attributes{
		Owner: t.Str("owner"), Group: t.Str("group"), Flags: t.Str("attributes"),
		Label: files.Label{t.Str("seuser"), t.Str("serole"), t.Str("setype"), t.Str("selevel")},
	}
	// An empty name is usually a variable that was not set, and must not mean "leave it".
	if t.Args.Get("owner") == "" {
		return want, errors.New("chown failed: failed to look up user ")
	} else if t.Args.Get("group") == "" {
		return want, errors.New("chgrp failed: failed to look up group ")
	}
	switch mode := mode.(type) {
	case nil:
	case int64:
		want.Mode = files.ExactMode(uint32(mode))
	default:
		if want.Mode, err = files.ParseMode(value.Str(mode)); err != nil {
			return want, withKeys(errors.New("mode must be in octal or symbolic form"), "details", err.Error())
		}
	}
	return want, nil
}

// setAttributes applies want to a path that the agent can reach.
func (t *task) setAttributes(path string, want files.Attributes) ([]files.Change, error) {
	if t.Check && !files.Exists(path) && !files.IsLink(path) {
		return nil, nil
	}
	changes, err := t.disk.SetAttributes(t.ctx, path, want)
	if err != nil {
		return nil, withKeys(err, "path", path)
	}
	// Ansible counts flags as changed unless they were given exactly as lsattr prints them.
	letters := strings.TrimLeft(want.Flags, "+-=")
	if letters != "" && !slices.ContainsFunc(changes, func(c files.Change) bool { return c.Name == "attributes" }) {
		if have, _ := files.Flags(path); have != letters {
			changes = append(changes, files.Change{Name: "attributes", Before: have, After: want.Flags})
		}
	}
	return changes, nil
}

// addChanges records changes under the before and after keys of diff.
func addChanges(diff *value.Dict, changes []files.Change) *value.Dict {
	for _, change := range changes {
		if !diff.Has("before") {
			diff.Set("before", &value.Dict{})
			diff.Set("after", &value.Dict{})
		}
		diff.GetDict("before").Set(change.Name, change.Before)
		diff.GetDict("after").Set(change.Name, change.After)
	}
	return diff
}

// replacement reads the options that say how a file is replaced.
func (t *task) replacement(want files.Attributes, write func(io.Writer) error) files.Replacement {
	r := files.Replacement{Write: write, Attributes: want, Backup: t.Bool("backup"), InPlace: t.Bool("unsafe_writes")}
	if !t.Has("unsafe_writes") {
		r.InPlace, _ = module.ToBool(t.env.Get("ANSIBLE_UNSAFE_WRITES"))
	}
	if t.Str("validate") != "" {
		r.Validate = t.validate
	}
	return r
}

// rejection is a validate command's refusal, which each module words in its own way.
type rejection struct{ process.Result }

func (r *rejection) Error() string {
	return fmt.Sprintf("failed to validate: rc:%d error:%s", r.Code, r.Stderr)
}

func (t *task) validate(path string) error {
	command := t.Str("validate")
	if !strings.Contains(command, "%s") {
		return fmt.Errorf("validate must contain %%s: %s", command)
	}
	argv, err := shellwords.Split(command)
	if err != nil {
		return fmt.Errorf("validate: %w", err)
	}
	argv = t.expandAll(argv)
	path = files.RealPath(path)
	for i, word := range argv {
		// A word that holds more than the path may be a script, as in sh -c 'check %s'.
		filled := path
		if strings.ContainsAny(word, " \t\n") {
			filled = shellwords.Quote(path)
		}
		argv[i] = strings.NewReplacer("%%", "%", "%s", filled).Replace(word)
	}
	result, err := t.env.Run(t.ctx, argv...)
	if t.validation = &result; err == nil && result.Code != 0 {
		return &rejection{result}
	}
	return err
}

// stateOf names what info describes, in the words of the file module.
func stateOf(info *files.Info) string {
	switch {
	case info == nil:
		return "absent"
	case info.IsLink():
		return "link"
	case info.IsDir():
		return "directory"
	case info.Nlink > 1:
		return "hard"
	}
	return "file"
}

// describing adds to run's result, failed or not, the owner, mode and so on of its path or dest.
func describing(run runFunc) runFunc {
	return func(t *task) (*value.Dict, error) {
		result, err := run(t)
		if err != nil {
			result = failedResult(result, err)
		}
		return t.describePath(result), nil
	}
}

func (t *task) describePath(result *value.Dict) *value.Dict {
	path := t.at(cmp.Or(result.GetString("path"), result.GetString("dest")))
	info, _ := files.Lstat(path)
	if info == nil || (info.IsLink() && !files.Exists(path)) {
		return result
	}
	owner, _ := t.disk.Accounts.UserByID(int(info.Uid))
	group, _ := t.disk.Accounts.GroupByID(int(info.Gid))
	result.Update(value.DictOf(
		"uid", info.Uid, "gid", info.Gid,
		"owner", cmp.Or(owner.Name, fmt.Sprint(info.Uid)), "group", cmp.Or(group.Name, fmt.Sprint(info.Gid)),
		"mode", files.FormatMode(info.Permissions()), "state", stateOf(info),
	))
	if files.SELinuxEnabled() {
		label, _ := files.ReadLabel(path)
		result.Set("secontext", label.String())
	}
	result.Set("size", info.Size)
	return result
}
