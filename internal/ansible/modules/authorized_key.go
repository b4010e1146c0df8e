package modules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/authkeys"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
)

const publicKeysLimit = 16 << 20

func authorizedKeyOptions() []module.Option {
	return []module.Option{
		{Name: "user", Required: true, Doc: "Whose keys they are."},
		{Name: "key", Required: true, Doc: "Public keys, one to a line, or the `https://` or `file://` address of such lines."},
		{Name: "state", Default: "present", Choices: []string{"absent", "present"}, Doc: "Whether they may log in."},
		{Name: "path", Type: module.Path, Doc: "A file other than ~/.ssh/authorized_keys."},
		{Name: "manage_dir", Type: module.Bool, Default: true, Doc: "Make the file's folder the user's, and private."},
		{Name: "key_options", Doc: "Options to put before each key, in place of its own."},
		{Name: "comment", Doc: "A comment to put after each key, in place of its own."},
		{Name: "exclusive", Type: module.Bool, Default: false, Doc: "Remove every other line."},
		{Name: "validate_certs", Type: module.Bool, Default: true, Doc: "Check the certificate of an `https://` address."},
		{Name: "follow", Type: module.Bool, Default: false, Doc: "Write to what a link leads to, instead of replacing the link."},
	}
}

func authorizedKeyModule() *module.Module {
	return define(module.Spec{
		Name: "authorized_key", Collection: posixCollection, Summary: "Let SSH keys log in as a user, or stop them.", CheckMode: true, Options: authorizedKeyOptions(),
		Traits: trait.FileEdit | trait.Batchable,
	}, describing(runAuthorizedKey))
}

func (t *task) publicKeysText() (string, error) {
	source := t.Str("key")
	if path, isFile := strings.CutPrefix(source, "file://"); isFile {
		if !files.Exists(path) {
			return "", fmt.Errorf("Path to a key file not found: %s", path)
		}
		return files.Read(path, publicKeysLimit)
	} else if !strings.HasPrefix(source, "http") {
		return source, nil
	}
	return t.downloadPublicKeys(source)
}

func (t *task) publicKeys() (keys []authkeys.Key, err error) {
	text, err := t.publicKeysText()
	if err != nil {
		return nil, err
	}
	// A line break would part the key from the options that limit it.
	comment, options := strings.Trim(t.Str("comment"), "\r\n"), strings.Trim(t.Str("key_options"), "\r\n")
	if strings.ContainsAny(comment+options, "\r\n") {
		return nil, errors.New("comment and key_options cannot have a line break")
	}
	for _, key := range authkeys.Parse(strings.TrimPrefix(text, "\ufeff")) {
		if key.Type == "" && (key.Blob == "" || key.Blob[0] == '#') {
			continue
		} else if key.Type == "" {
			return nil, fmt.Errorf("invalid key specified: %s", key.Blob)
		}
		if t.Has("key_options") {
			key.Options = authkeys.ParseOptions(options)
		}
		if t.Has("comment") {
			key.Comment = comment
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func runAuthorizedKey(t *task) (*value.Dict, error) {
	keys, err := t.publicKeys()
	if err != nil {
		return nil, err
	}
	owner, exists := t.disk.Accounts.UserByName(t.Str("user"))
	if !exists && !t.Check {
		return nil, fmt.Errorf(`Failed to lookup user %s: "getpwnam(): name not found: '%[1]s'"`, t.Str("user"))
	} else if !exists && !t.Has("path") {
		return nil, errors.New("Either user must exist or you must provide full path to key file in check mode")
	}
	name := eitherWord(t.Has("path"), t.Str("path"), files.Join(owner.Home, ".ssh/authorized_keys"))
	path := t.at(name)
	dir, _ := files.Split(path)
	defer files.LockEdits(t.ctx, eitherWord(files.IsDir(dir), path, dir))()
	before, err := files.ReadSettings(path)
	if err != nil {
		return nil, err
	}
	file := authkeys.Parse(before).WithoutRepeats()
	result := value.DictOf("changed", t.editKeys(&file, keys), "keyfile", name)
	for _, option := range authorizedKeyOptions() {
		result.Set(option.Name, t.Args.Get(option.Name))
	}
	if result.Get("changed") == false {
		return result, nil
	}
	if t.showEdit(result, name, before, file.String()); t.Bool("manage_dir") {
		if err := authkeys.SecureFolder(t.ctx, t.disk, dir, owner); err != nil {
			return nil, fmt.Errorf("Failed to create directory %s : %w", dir, err)
		}
	}
	if t.Bool("follow") {
		path = files.RealPath(path)
	}
	if err := file.Save(t.ctx, t.disk, path, owner); err != nil {
		return nil, err
	}
	return result, nil
}

func (t *task) editKeys(file *authkeys.File, keys []authkeys.Key) (changed bool) {
	isNamed := func(have authkeys.Key) bool {
		return slices.ContainsFunc(keys, func(key authkeys.Key) bool { return key.Blob == have.Blob })
	}
	if t.Str("state") == "absent" {
		return file.Remove(isNamed)
	}
	for _, key := range keys {
		changed = file.Add(key) || changed
	}
	return (t.Bool("exclusive") && file.Remove(func(have authkeys.Key) bool { return !isNamed(have) })) || changed
}
