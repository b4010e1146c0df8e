package action

import (
	"context"
	"io"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

func fileUpload(task Task, path string, decrypt bool) (wire.File, error) {
	return task.Measurements().DiskFile(path, func() (io.ReadCloser, error) { return task.Open(path, decrypt) })
}

// shipment is what the host's copy module is to put under dest.
type shipment struct {
	uploads []wire.File
	about   []value.Value
}

// add appends a file that came from path, which is empty for plain content.
func (s *shipment) add(upload wire.File, name, path string) {
	about := value.DictOf("name", name, "source", path, "mode", 0o600)
	if info, err := files.Stat(path); err == nil {
		about.Set("mode", info.Permissions())
	}
	s.uploads, s.about = append(s.uploads, upload), append(s.about, about)
}

func (s *shipment) send(ctx context.Context, task Task, args *value.Dict) (*value.Dict, error) {
	args.Set("_files", s.about)
	args.Set("remote_src", false)
	return task.Call(ctx, &wire.Request{Op: "copy", Args: args, Files: s.uploads})
}
