//go:build !nohttp

package modules

import (
	"context"
	"errors"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// LookUpInCluster is the lookup kubernetes.core.k8s. It runs on the controller, and finds the cluster as the modules do.
func LookUpInCluster(ctx context.Context, options *value.Dict) ([]value.Value, error) {
	lookup := define(module.Spec{Name: "kubernetes.core.k8s", Options: clusterOptions(append(definitionOptions(), []module.Option{
		{Name: "cluster_info", Choices: []string{"version", "api_groups"}}, {Name: "kind"}, {Name: "api_version", Default: "v1"},
		{Name: "resource_name"}, {Name: "namespace"}, {Name: "label_selector"}, {Name: "field_selector"}, {Name: "include_uninitialized", Type: module.Bool},
	}...)...)}, withCluster(func(c cluster) (*value.Dict, error) {
		found, err := c.lookUp()
		return value.DictOf("found", value.NewList(found...)), err
	}))
	args, err := lookup.Bind(options.Copy())
	if err != nil {
		return nil, err
	}
	result, err := lookup.Run(ctx, &module.Call{Request: &wire.Request{Args: args}})
	found, _ := value.AsSlice(result.Get("found"))
	return found, err
}

func (c cluster) lookUp() (found []value.Value, err error) {
	switch c.Str("cluster_info") {
	case "version":
		version, err := c.Version(c.ctx)
		return []value.Value{value.DictOf("kubernetes", version)}, err
	case "api_groups":
		return c.apiGroups()
	}
	if !c.Has("kind") && !c.Has("src") && !c.Has("resource_definition") {
		return nil, errors.New("Error: no Kind specified. Use the 'kind' parameter, or provide an object YAML configuration using the 'resource_definition' parameter.")
	}
	c.Args.Set("name", c.Args.Get("resource_name"))
	definitions, err := c.definitions()
	if err != nil || len(definitions) == 0 {
		return nil, err
	}
	wanted := definitions[0]
	r, err := c.Resource(c.ctx, wanted.GetString("apiVersion"), wanted.GetString("kind"))
	if err != nil {
		return nil, err
	}
	if kube.Name(wanted) != "" {
		object, err := c.Get(c.ctx, r, kube.Namespace(wanted), kube.Name(wanted))
		if object == nil {
			return nil, err
		}
		return []value.Value{object}, nil
	}
	objects, err := c.List(c.ctx, r, kube.Query{Namespace: kube.Namespace(wanted), Labels: c.Str("label_selector"), Fields: c.Str("field_selector")})
	for _, object := range objects {
		found = append(found, object)
	}
	return found, err
}

// apiGroups names the groups other than the core one, after an empty name for the kind List.
func (c cluster) apiGroups() ([]value.Value, error) {
	apis, err := c.APIs(c.ctx)
	groups := value.DictOf("", nil)
	for _, api := range apis {
		if group, _, hasGroup := strings.Cut(api.Version, "/"); hasGroup {
			groups.Set(group, nil)
		}
	}
	return []value.Value{value.NewList(groups.Keys()...)}, err
}
