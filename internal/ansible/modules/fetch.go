package modules

import (
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/value"
)

func fetchModule() *module.Module {
	return define(module.Spec{
		Name: "fetch", Summary: "Copy a host's file to the controller.",
		Traits: trait.FileEdit,
		Options: []module.Option{
			{Name: "src", Type: module.Path, Doc: "The file on the host."},
			{Name: "dest", Doc: "The folder on the controller, under which the file becomes `HOST/SRC`."},
			{Name: "flat", Type: module.Bool, Default: false, Doc: "Take `dest` as the file's own name, or as its folder if it ends in a slash."},
			{Name: "fail_on_missing", Type: module.Bool, Default: true, Doc: "Fail if the file cannot be read."},
			{Name: "validate_checksum", Type: module.Bool, Default: true, Doc: "Fail if what arrived is not what the host sent."},
			{Name: "_checksum", Doc: "The SHA-1 of the copy that the controller has."},
			{Name: "_home", Doc: "Only report the folder that this `~` or `~user` stands for."},
		},
	}, runFetch)
}

// runFetch streams the file to the controller, unless that has it already.
func runFetch(t *task) (*value.Dict, error) {
	if t.Has("_home") {
		return value.DictOf("home", process.Environment{}.ExpandHome(t.Str("_home"))), nil
	}
	path := t.at(t.Str("src"))
	if have := t.Str("_checksum"); have != "" {
		if sum, _ := files.Checksum(path, "sha1"); sum == have {
			return value.DictOf("checksum", sum, "sent", false), nil
		}
	}
	digest := sha1.New()
	switch err := files.FromFile(path)(io.MultiWriter(t.Sink, digest)); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errors.New("the remote file does not exist, not transferring, ignored")
	case files.IsDir(path):
		return nil, errors.New("remote file is a directory, fetch cannot work on directories")
	case err != nil:
		return nil, readFailure(t.Str("src"), err)
	}
	result := value.DictOf("checksum", hex.EncodeToString(digest.Sum(nil)), "sent", true)
	if info, err := files.Stat(path); err == nil && t.Link.OverSSH {
		result.Set("mode", info.Permissions())
	}
	return result, nil
}
