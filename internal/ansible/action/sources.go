package action

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/slipway-project/slipway/internal/ansible/modules"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// The actions here only find a module's source files on the controller.

func runAssemble(ctx context.Context, task Task, args *value.Dict) (*value.Dict, error) {
	switch {
	case !isSet(args, "src") || !isSet(args, "dest"):
		return nil, errors.New("src and dest are required")
	case task.Check() && !task.Follows(rules.AssemblePredicts):
		return value.DictOf("skipped", true, "msg", "check mode is not supported for this task."), nil
	case isSet(args, "remote_src"):
		return task.Call(ctx, &wire.Request{Op: "assemble", Args: args})
	}
	dir, err := task.FindFile("files", args.GetString("src"))
	if err != nil {
		return nil, err
	}
	text, err := modules.Assemble(dir, args, func(path string) (string, error) {
		content, err := task.Open(path, isSet(args, "decrypt"))
		if err != nil {
			return "", err
		}
		defer content.Close()
		data, err := io.ReadAll(content)
		return string(data), err
	})
	if err != nil {
		return nil, err
	}
	for _, option := range []string{"regexp", "delimiter", "ignore_hidden"} {
		args.Delete(option)
	}
	var load shipment
	load.add(wire.TextFile(text), "", "")
	result, err := load.send(ctx, task, args)
	if diffs, _ := value.AsSlice(result.Get("diff")); len(diffs) == 1 {
		result.Set("diff", diffs[0])
	}
	return result, err
}

func runUnarchive(ctx context.Context, task Task, args *value.Dict) (*value.Dict, error) {
	if fromController, _ := args.Delete("copy"); fromController != nil {
		args.Set("remote_src", fromController == false)
	}
	if !isSet(args, "src") || !isSet(args, "dest") {
		return nil, errors.New("src (or content) and dest are required")
	}
	request := &wire.Request{Op: "unarchive", Args: args}
	if !isSet(args, "remote_src") {
		file, err := findUpload(task, args.GetString("src"), isSet(args, "decrypt"))
		if err != nil && !isSet(args, "creates") {
			return nil, err
		}
		// The archive need not exist if creates does, which only the host can tell.
		if request.Files = []wire.File{file}; err != nil {
			request.Files = nil
			result, callErr := task.Call(ctx, request)
			if callErr != nil || isSet(result, "skipped") {
				return result, callErr
			}
			return nil, err
		}
	}
	return task.Call(ctx, request)
}

func runURI(ctx context.Context, task Task, args *value.Dict) (*value.Dict, error) {
	var names []string
	switch fields, isDict := args.Get("body").(*value.Dict); {
	case isSet(args, "remote_src"):
	case isSet(args, "src"):
		names = []string{args.GetString("src")}
	case args.Get("body_format") != "form-multipart":
	case !isDict:
		return nil, fmt.Errorf("body must be mapping, cannot be type %s", value.TypeName(args.Get("body")))
	default:
		for _, given := range fields.All() {
			if field, _ := given.(*value.Dict); isSet(field, "filename") && !isSet(field, "content") {
				names = append(names, field.GetString("filename"))
			}
		}
	}
	request := &wire.Request{Op: "uri", Args: args}
	for _, name := range names {
		file, err := findUpload(task, name, false)
		if err != nil {
			return nil, err
		}
		request.Files = append(request.Files, file)
		args.Set("_uploads", names)
	}
	return task.Call(ctx, request)
}

func findUpload(task Task, name string, decrypt bool) (wire.File, error) {
	path, err := task.FindFile("files", name)
	if err != nil {
		return wire.File{}, err
	}
	return fileUpload(task, path, decrypt)
}
