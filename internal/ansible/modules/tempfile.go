package modules

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
)

func tempfileModule() *module.Module {
	return define(module.Spec{
		Name: "tempfile", Summary: "Create a private temporary file or folder.",
		Traits: trait.Gentle,
		Options: []module.Option{
			{Name: "state", Default: "file", Choices: []string{"file", "directory"}, Doc: "What to create."},
			{Name: "path", Type: module.Path, Doc: "The folder to create it in; by default, the host's temporary folder."},
			{Name: "prefix", Default: "ansible.", Doc: "The start of its name."},
			{Name: "suffix", Default: "", Doc: "The end of its name."},
		},
	}, describing(runTempfile))
}

func runTempfile(t *task) (*value.Dict, error) {
	dir := cmp.Or(t.at(t.Str("path")), t.env.TempDir())
	for {
		path, err := filepath.Abs(files.Join(dir, t.Str("prefix")+strings.ToLower(rand.Text()[:8])+t.Str("suffix")))
		if err != nil {
			return nil, err
		}
		if t.Str("state") == "directory" {
			err = t.disk.MakePrivateDir(t.ctx, path)
		} else {
			err = t.disk.CreatePrivate(t.ctx, path, "")
		}
		if err == nil {
			return value.DictOf("changed", true, "path", path), nil
		}
		if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
}
