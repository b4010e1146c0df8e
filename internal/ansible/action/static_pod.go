package action

import (
	"context"
	"fmt"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/modules"
	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// runStaticPod turns what is on the controller into text, so that the host gets all in one request.
func runStaticPod(ctx context.Context, task Task, args *value.Dict) (*value.Dict, error) {
	if template, _ := args.Delete("template"); template != nil {
		documents, err := renderManifests(task, template)
		if err != nil {
			return nil, err
		}
		args.Set("definition", documents)
	}
	filled := value.NewList()
	for _, given := range kube.Dicts(args, "files") {
		file, err := fillPodFile(task, given)
		if err != nil {
			return nil, err
		}
		filled.Append(file)
	}
	args.Set("files", filled)
	return task.Call(ctx, &wire.Request{Op: "static_pod", Args: args})
}

func fillPodFile(task Task, given *value.Dict) (*value.Dict, error) {
	spec := module.Spec{Name: "files", MutuallyExclusive: [][]string{{"content", "template", "src"}},
		Options: modules.StaticPodFileOptions(module.Option{Name: "template", Type: module.Raw}, module.Option{Name: "src"})}
	file, err := spec.Bind(given)
	if err != nil {
		return nil, fmt.Errorf("in files: %w", err)
	}
	var path, text string
	template, _ := file.Delete("template")
	source, _ := file.Delete("src")
	if template != nil {
		_, text, err = renderNamed(task, template)
	} else if source == nil {
		return file, nil
	} else if path, err = task.FindFile("files", value.Str(source)); err == nil {
		text, err = readText(task, path, true)
	}
	file.Set("content", text)
	return file, err
}
