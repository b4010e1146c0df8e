package action

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

func runCopy(ctx context.Context, task Task, args *value.Dict) (*value.Dict, error) {
	src, dest := args.GetString("src"), args.GetString("dest")
	content, _ := args.Delete("content")
	var load shipment
	switch {
	case src == "" && content == nil:
		return nil, errors.New("src (or content) is required")
	case dest == "":
		return nil, errors.New("dest is required")
	case src != "" && content != nil:
		return nil, errors.New("src and content are mutually exclusive")
	case content != nil:
		text, err := contentText(content)
		if err != nil {
			return nil, fmt.Errorf("could not write content temp file: %w", err)
		}
		load.add(wire.TextFile(text), "", "")
		return load.send(ctx, task, args)
	case isSet(args, "remote_src"):
		return task.Call(ctx, &wire.Request{Op: "copy", Args: args})
	}
	path, err := task.FindFile("files", src)
	if err != nil {
		return nil, err
	}
	args.Set("src", path)
	tree := sourceTree{task: task, decrypt: isSet(args, "decrypt"), follow: args.Get("local_follow") != false}
	if top, _ := files.Stat(path); top.IsDir() {
		_, name := files.Split(path)
		err = tree.addFolder(path, name, []*files.Info{top})
		args.Update(value.DictOf("_folders", tree.folders, "_links", &tree.links))
	} else {
		err = tree.addFile(path, filepath.Base(path))
	}
	if err != nil {
		return nil, err
	}
	return tree.send(ctx, task, args)
}

func contentText(content value.Value) (string, error) {
	switch content := content.(type) {
	case value.Bytes:
		return string(content), nil
	case *value.List, value.Mapping:
		return pyjson.Encode(content, pyjson.Options{})
	}
	return value.Str(content), nil
}

// sourceTree gathers a folder on the controller. Names are relative to dest.
type sourceTree struct {
	shipment
	task            Task
	decrypt, follow bool
	folders         []string
	links           value.Dict
}

func (t *sourceTree) addFile(path, name string) error {
	upload, err := fileUpload(t.task, path, t.decrypt)
	t.add(upload, name, path)
	return err
}

// addFolder adds what dir, the last of ancestors, holds.
func (t *sourceTree) addFolder(dir, prefix string, ancestors []*files.Info) error {
	entries, err := os.ReadDir(dir)
	// A folder's own files come before its subfolders, as they do in Ansible's results and errors.
	entries = slices.Concat(slices.DeleteFunc(slices.Clone(entries), os.DirEntry.IsDir),
		slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() }))
	for _, entry := range entries {
		if err != nil {
			break
		}
		path, name := files.Join(dir, entry.Name()), files.Join(prefix, entry.Name())
		info, _ := files.Stat(path)
		switch target, _ := os.Readlink(path); {
		case target != "" && (!t.follow || info == nil || leadsBack(path, info, ancestors)):
			t.links.Set(name, target)
		case info.IsDir():
			t.folders = append(t.folders, name)
			err = t.addFolder(path, name, append(ancestors, info))
		default:
			err = t.addFile(path, name)
		}
	}
	return err
}

// leadsBack reports whether a link leads to a folder on the way to it, so that following it would
// never end.
func leadsBack(link string, target *files.Info, ancestors []*files.Info) bool {
	dir, _ := files.Split(link)
	return slices.ContainsFunc(ancestors, target.SameFile) ||
		(len(ancestors) > 1 && strings.HasPrefix(files.RealPath(dir)+"/", files.Join(files.RealPath(link), "")) && crossesLink(dir, len(ancestors)-1))
}

// crossesLink reports whether one of the last depth names of dir is a link.
func crossesLink(dir string, depth int) bool {
	for ; depth > 0; depth-- {
		if files.IsLink(dir) {
			return true
		}
		dir, _ = files.Split(dir)
	}
	return false
}
