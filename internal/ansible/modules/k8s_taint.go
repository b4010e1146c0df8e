//go:build !nohttp

package modules

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/value"
)

// taintTries bounds the attempts on a node that others keep changing.
const taintTries = 10

func k8sTaintModule() *module.Module {
	return define(module.Spec{
		Name: "k8s_taint", Collection: kubernetesCollection, Summary: "Add taints to a Kubernetes node, or remove them.", CheckMode: true,
		Traits: trait.Repeatable,
		Options: clusterOptions([]module.Option{
			{Name: "name", Required: true, Doc: "The node."},
			{Name: "taints", Type: module.List, Elements: module.Dict, Required: true, Doc: "Each has a `key`, and may have an `effect` and a `value`."},
			{Name: "state", Default: "present", Choices: []string{"present", "absent"}, Doc: "Whether the node should have them."},
			{Name: "replace", Type: module.Bool, Default: false, Doc: "If one of them is new, remove all others."},
		}...),
	}, withCluster(runK8sTaint))
}

func runK8sTaint(c cluster) (result *value.Dict, err error) {
	for range taintTries {
		if result, err = c.taint(); kube.Code(err) != http.StatusConflict {
			break
		}
	}
	return result, err
}

func (c cluster) taint() (*value.Dict, error) {
	node, err := c.Get(c.ctx, kube.Nodes(), "", c.Str("name"))
	if err != nil {
		return nil, fmt.Errorf("Failed to retrieve node '%s' due to: %w", c.Str("name"), err)
	} else if node == nil {
		return nil, fmt.Errorf("Node '%s' has not been found.", c.Str("name"))
	}
	taints, differs := c.nextTaints(kube.Dicts(node, "spec", "taints"))
	if differs {
		list := value.NewList()
		for _, taint := range taints {
			list.Append(taint)
		}
		// The version keeps a taint that another has just added from being lost.
		version := value.DictOf("resourceVersion", kube.Field(node, "metadata", "resourceVersion"))
		if node, err = c.MergePatch(c.ctx, kube.Nodes(), "", c.Str("name"), value.DictOf("metadata", version, "spec", value.DictOf("taints", list))); err != nil {
			return nil, fmt.Errorf("Failed to patch node due to: %w", err)
		}
	}
	if c.Str("state") == "absent" || (differs && c.Check) {
		node = &value.Dict{}
	}
	return value.DictOf("changed", differs, "result", node), nil
}

func (c cluster) nextTaints(current []*value.Dict) (taints []*value.Dict, differs bool) {
	named := kube.Dicts(c.Args, "taints")
	others := slices.DeleteFunc(slices.Clone(current), func(has *value.Dict) bool {
		return slices.ContainsFunc(named, func(taint *value.Dict) bool { return isSameTaint(taint, has) })
	})
	if c.Str("state") == "absent" {
		return others, len(others) < len(current)
	}
	for _, taint := range named {
		at := slices.IndexFunc(current, func(has *value.Dict) bool { return isSameTaint(taint, has) })
		if at < 0 && c.Bool("replace") {
			return named, true
		}
		differs = differs || at < 0 || !value.Equal(taint.Get("value"), current[at].Get("value"))
	}
	return append(others, named...), differs
}

// isSameTaint lets a taint that is named without an effect stand for any with its key.
func isSameTaint(named, has *value.Dict) bool {
	return named.GetString("key") == has.GetString("key") && (!named.Has("effect") || named.GetString("effect") == has.GetString("effect"))
}
