package modules

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
)

// slurpLimit keeps a file within one reply, once it is in base64.
const slurpLimit = 32 << 20

func slurpModule() *module.Module {
	return define(module.Spec{
		Name: "slurp", Summary: "Read a host's file into a variable, in base64.", CheckMode: true,
		Traits: trait.Probe | trait.PlainFileWork,
		Options: []module.Option{
			{Name: "src", Aliases: []string{"path"}, Type: module.Path, Required: true, Doc: "The file to read."},
			{Name: "armor", Type: module.Bool, Default: true, Since: rules.PlainSlurp, Doc: "Encode the contents in base64."},
		},
	}, func(t *task) (*value.Dict, error) {
		source := t.Str("src")
		if info, _ := files.Stat(t.at(source)); t.OnlyLook && !info.IsRegular() {
			return nil, change.Apply(t.ctx, change.Write(source), func() error { return nil }) // reading a pipe empties it
		}
		content, err := files.Read(t.at(source), slurpLimit)
		if err != nil {
			return nil, readFailure(source, err)
		}
		if !t.Bool("armor") {
			return value.DictOf("content", content, "source", source, "encoding", "utf-8"), nil
		}
		return value.DictOf("content", base64.StdEncoding.EncodeToString([]byte(content)), "source", source, "encoding", "base64"), nil
	})
}

func readFailure(source string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("file not found: %s", source)
	case errors.Is(err, syscall.EACCES):
		return fmt.Errorf("file is not readable: %s", source)
	case errors.Is(err, syscall.EISDIR):
		return fmt.Errorf("source is a directory and must be a file: %s", source)
	}
	return fmt.Errorf("unable to slurp file: %w", err)
}
