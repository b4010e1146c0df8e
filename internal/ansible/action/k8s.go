package action

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/modules"
	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// k8sAction renders a task's templates and, for a task on the controller, finds its files.
func k8sAction(spec module.Spec) *Action {
	spec.Async = true
	return &Action{Spec: spec, Run: func(ctx context.Context, task Task) (*value.Dict, error) {
		if _, err := spec.Bind(task.Args()); err != nil {
			return nil, err
		}
		// The host binds them again, and would take a default for something that was given.
		args := spec.ResolveAliases(task.Args())
		route, err := task.Route()
		if err == nil && route.Local {
			err = findClusterFiles(task, args)
		}
		if err != nil {
			return nil, err
		}
		if templates, _ := args.Delete("template"); value.Truthy(templates) {
			documents, err := renderManifests(task, templates)
			if err != nil {
				return nil, err
			}
			args.Set("resource_definition", documents)
		}
		return task.Call(ctx, &wire.Request{Op: spec.Name, Args: args})
	}}
}

func findClusterFiles(task Task, args *value.Dict) error {
	if source, _ := value.AsString(args.Get("src")); source != "" && !strings.Contains(source, "://") {
		path, err := task.FindFile("files", source)
		if err != nil {
			return err
		}
		args.Set("src", path)
	}
	if source, _ := value.AsString(args.Get("local_path")); source != "" && args.Get("state") != "from_pod" {
		path, err := task.FindFile("files", source)
		if err != nil {
			return err
		}
		if strings.HasSuffix(source, "/") {
			path = strings.TrimSuffix(path, "/") + "/"
		}
		args.Set("local_path", path)
	}
	list, _ := value.AsString(args.Get("kubeconfig"))
	if list == "" || strings.Contains(list, "\n") {
		return nil
	}
	var paths []string
	decrypted, anyVault := value.NewList(), false
	for _, name := range filepath.SplitList(list) {
		path, err := task.FindFile("files", name)
		if err != nil {
			return err
		}
		paths = append(paths, path)
		// What the controller cannot read may be for the user that the task becomes.
		text, _ := readText(task, path, false)
		if strings.HasPrefix(text, "$ANSIBLE_VAULT;") {
			if text, err = readText(task, path, true); err != nil {
				return err
			}
			anyVault = true
		}
		decrypted.Append(value.DictOf("path", path, "text", text))
	}
	if args.Set("kubeconfig", strings.Join(paths, ":")); anyVault {
		args.Set("_kubeconfigs", decrypted)
	}
	return nil
}

func readText(task Task, path string, decrypt bool) (string, error) {
	file, err := task.Open(path, decrypt)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	return string(data), err
}

func renderManifests(task Task, given value.Value) (*value.List, error) {
	templates, isList := value.AsSlice(given)
	if !isList {
		templates = []value.Value{given}
	}
	documents := value.NewList()
	for _, template := range templates {
		path, text, err := renderNamed(task, template)
		if err != nil {
			return nil, err
		}
		nodes, err := kube.Documents(text, path+" (as rendered)")
		if err != nil {
			return nil, err
		}
		for _, node := range nodes {
			documents.Append(node.Value)
		}
	}
	return documents, nil
}

// renderNamed renders a template that is given by its path, or by a dict of that and the syntaxOptions.
func renderNamed(task Task, template value.Value) (path, text string, err error) {
	settings, isDict := template.(*value.Dict)
	if _, isText := value.AsString(template); isText {
		settings = value.DictOf("path", template)
	} else if !isDict {
		return "", "", fmt.Errorf("a template is a path, or a dict with a path, not a %s", value.TypeName(template))
	}
	syntax, err := modules.BindNested("template", settings, append(syntaxOptions(), module.Option{Name: "path", Required: true})...)
	if err != nil {
		return "", "", err
	}
	name, _ := syntax.Delete("path")
	if err := settleNewline(syntax); err != nil {
		return "", "", err
	}
	if path, err = task.FindFile("templates", value.Str(name)); err == nil {
		text, err = task.RenderFile(path, syntax, value.DictOf("template_path", name))
	}
	return path, text, err
}
