//go:build !nohttp

package modules

import (
	"errors"
	"fmt"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/value"
)

func k8sServiceModule() *module.Module {
	return define(module.Spec{
		Name: "k8s_service", Collection: kubernetesCollection, Group: "k8s", Summary: "Create, change or delete a Kubernetes Service.", CheckMode: true,
		Traits: trait.Repeatable,
		Options: clusterOptions(append(definitionOptions(), []module.Option{
			{Name: "name", Required: true, Doc: "The Service."},
			{Name: "namespace", Required: true, Doc: "Its namespace."},
			{Name: "state", Default: "present", Choices: []string{"present", "absent"}, Doc: "Whether it should exist."},
			{Name: "type", Choices: []string{"NodePort", "ClusterIP", "LoadBalancer", "ExternalName"}, Doc: "Its type."},
			{Name: "ports", Type: module.List, Elements: module.Dict, Doc: "Its ports."},
			{Name: "selector", Type: module.Dict, Doc: "The labels of its pods."},
			{Name: "apply", Type: module.Bool, Default: false, Doc: "As for `k8s`."},
			{Name: "force", Type: module.Bool, Default: false, Doc: "As for `k8s`."},
			{Name: "merge_type", Type: module.List, Elements: module.Str, Choices: []string{"merge", "strategic-merge"}, Doc: "As for `k8s`."},
		}...)...),
	}, withCluster(runK8sService))
}

func runK8sService(c cluster) (*value.Dict, error) {
	c.Args.Update(value.DictOf("kind", "Service", "api_version", "v1"))
	definitions, err := c.definitions()
	if err != nil {
		return nil, fmt.Errorf("Failed to load resource definition: %w", err)
	} else if len(definitions) == 0 {
		return nil, errors.New("the definition holds no object")
	}
	service := definitions[0]
	service.Update(value.DictOf("kind", "Service", "apiVersion", "v1"))
	kube.Section(service, "metadata").Update(value.DictOf("name", c.Str("name"), "namespace", c.Str("namespace")))
	// As in Ansible, a field that neither gives is null, which resets it.
	spec := kube.Section(service, "spec")
	for _, field := range []string{"type", "ports", "selector"} {
		if own := spec.GetDict(field); own != nil {
			own.Update(c.Args.GetDict(field))
		} else if c.Bool(field) || !spec.Has(field) {
			spec.Set(field, c.Args.Get(field))
		}
	}
	return c.converge([]*value.Dict{service})
}
