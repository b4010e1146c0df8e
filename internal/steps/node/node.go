// Package node is the part of a step that runs in the agent: its shell code, and its transfers.
package node

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// The requests, which all start with Prefix.
const (
	Prefix = "step."
	// OpRun runs "command" and sends Messages to the sink. With "channel", salt in it is the controller's.
	OpRun = Prefix + "run"
	// OpAnswer passes a "message" to the salt command that waits on the "socket".
	OpAnswer = Prefix + "answer"
	// OpList gives "is_folder" for a "path", and the "names" of the plain files in it.
	OpList = Prefix + "list"
	// OpPut writes the request's file to "path", or without a file makes that folder.
	OpPut = Prefix + "put"
	// OpGet sends the file at "path" to the sink.
	OpGet = Prefix + "get"
)

// Handle runs one request.
func Handle(ctx context.Context, request *wire.Request) (*value.Dict, error) {
	env := process.Environment{Vars: request.Env, Dir: request.Dir}
	path := env.Resolve(env.ExpandHome(request.Args.GetString("path")))
	switch request.Op {
	case OpRun:
		return run(ctx, env, request)
	case OpAnswer:
		return &value.Dict{}, deliver(request.Args.GetString("socket"), request.Args.GetString("message"))
	case OpList:
		return value.DictOf("is_folder", files.IsDir(path), "names", PlainFiles(path)), nil
	case OpPut:
		return &value.Dict{}, put(ctx, env, path, request)
	case OpGet:
		return &value.Dict{}, files.FromFile(path)(request.Sink)
	}
	return nil, fmt.Errorf("this agent has no operation '%s'", request.Op)
}

// PlainFiles names those in a folder. A folder that cannot be read has none.
func PlainFiles(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			names = append(names, entry.Name())
		}
	}
	return names
}

func put(ctx context.Context, env process.Environment, path string, request *wire.Request) error {
	if len(request.Files) == 0 {
		return os.MkdirAll(path, 0o777)
	}
	if !files.IsDir(filepath.Dir(path)) {
		return &fs.PathError{Op: "write into", Path: filepath.Dir(path), Err: fs.ErrNotExist}
	}
	_, err := (&files.Editor{Env: env}).Replace(ctx, files.RealPath(path), files.Replacement{Write: func(w io.Writer) error {
		content, err := request.Files[0].Open()
		if err != nil {
			return err
		}
		defer content.Close()
		_, err = io.Copy(w, content)
		return err
	}})
	return err
}
