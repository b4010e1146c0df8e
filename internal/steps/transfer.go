package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/steps/node"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// errNoFiles is the only failure of a transfer that skip_fail forgives.
var errNoFiles = errors.New("no file matches")

func (r *Runner) transfer(ctx context.Context, s *Step) error {
	if s.Kind == Download {
		if err := r.Hosts.CheckConfinement("this step would write files on the controller"); err != nil {
			return err
		}
	}
	t := s.Transfer
	remote, err := r.call(ctx, s.Node, &wire.Request{Op: node.OpList, Args: value.DictOf("path", t.RemotePath)})
	if err != nil {
		return err
	}
	if t.Glob == "" {
		if value.Truthy(remote.Get("is_folder")) {
			_, name := filepath.Split(t.LocalPath) // with a slash at its end, only the folder's contents go there
			t.RemotePath = path.Join(t.RemotePath, name)
		}
		return r.uploadTree(ctx, s.Node, t.LocalPath, t.RemotePath)
	}
	names, folder := node.PlainFiles(t.LocalPath), t.LocalPath
	if s.Kind == Download {
		listed, _ := value.AsSlice(remote.Get("names"))
		names, folder = nil, t.RemotePath
		for _, name := range listed {
			names = append(names, value.Str(name))
		}
	}
	// A node's names must not lead out of the folder.
	names = slices.DeleteFunc(names, func(name string) bool {
		return !pyre.Glob(t.Glob, name) || !filepath.IsLocal(name) || name != filepath.Base(name)
	})
	if len(names) == 0 {
		return fmt.Errorf("%w '%s' in %s", errNoFiles, t.Glob, folder)
	}
	if s.Kind == Download && len(names) > 1 && !files.IsDir(t.LocalPath) {
		return fmt.Errorf("%d files match '%s', and each would overwrite the last: make the folder %s first", len(names), t.Glob, t.LocalPath)
	}
	for _, name := range names {
		local, far := filepath.Join(t.LocalPath, name), path.Join(t.RemotePath, name)
		if s.Kind == Upload {
			err = r.upload(ctx, s.Node, local, far)
		} else if !files.IsDir(t.LocalPath) {
			err = r.download(ctx, s.Node, far, t.LocalPath)
		} else {
			err = r.download(ctx, s.Node, far, local)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) uploadTree(ctx context.Context, host, local, remote string) error {
	if !files.IsDir(local) {
		return r.upload(ctx, host, local, remote)
	}
	return fs.WalkDir(os.DirFS(local), ".", func(name string, entry fs.DirEntry, err error) error {
		switch source := filepath.Join(local, name); {
		case err != nil:
		case entry.IsDir():
			_, err = r.call(ctx, host, &wire.Request{Op: node.OpPut, Args: value.DictOf("path", path.Join(remote, name))})
		case !files.IsDir(source): // a link to a folder is not followed
			err = r.upload(ctx, host, source, path.Join(remote, name))
		}
		return err
	})
}

func (r *Runner) upload(ctx context.Context, host, local, remote string) error {
	info, err := os.Stat(local)
	if err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file", local)
	}
	r.Progress.Line(local+" -> "+remote, false)
	file := wire.File{Size: info.Size(), Open: func() (io.ReadCloser, error) { return os.Open(local) }}
	_, err = r.call(ctx, host, &wire.Request{Op: node.OpPut, Args: value.DictOf("path", remote), Files: []wire.File{file}})
	return err
}

func (r *Runner) download(ctx context.Context, host, remote, local string) error {
	r.Progress.Line(remote+" -> "+local, false)
	_, err := new(files.Editor).Replace(ctx, local, files.Replacement{Write: func(w io.Writer) error {
		_, err := r.call(ctx, host, &wire.Request{Op: node.OpGet, Args: value.DictOf("path", remote), Sink: w})
		return err
	}})
	return err
}
