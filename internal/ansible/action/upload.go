package action

import (
	"context"
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

func textUpload(text string) wire.File {
	sum := sha1.Sum([]byte(text))
	return wire.File{
		Size: int64(len(text)), SHA1: hex.EncodeToString(sum[:]),
		Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil },
	}
}

// fileUpload measures a file on the controller, without holding it in memory.
func fileUpload(task Task, path string, decrypt bool) (wire.File, error) {
	file := wire.File{Open: func() (io.ReadCloser, error) { return task.Open(path, decrypt) }}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return file, fmt.Errorf("cannot send %s: it is not a regular file", path)
	}
	content, err := file.Open()
	if err != nil {
		return file, err
	}
	defer content.Close()
	digest := sha1.New()
	file.Size, err = io.Copy(digest, content)
	file.SHA1 = hex.EncodeToString(digest.Sum(nil))
	return file, err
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
