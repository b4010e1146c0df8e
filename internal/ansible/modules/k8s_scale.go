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

func definitionOptions() []module.Option {
	return []module.Option{
		{Name: "resource_definition", Aliases: []string{"definition", "inline"}, Type: module.Raw, Doc: "The object, or its YAML."},
		{Name: "src", Type: module.Path, Doc: "A file on the host that holds it."},
	}
}

func k8sScaleModule() *module.Module {
	return define(module.Spec{
		Name: "k8s_scale", Collection: kubernetesCollection, Group: "k8s", Summary: "Set the number of a workload's replicas.", CheckMode: true,
		Traits: trait.Repeatable,
		Options: objectOptions(module.Option{Doc: "The workload's kind. For a Job, the number is its parallelism."}, append(definitionOptions(), []module.Option{
			{Name: "replicas", Type: module.Int, Required: true, Doc: "The number."},
			{Name: "current_replicas", Type: module.Int, Doc: "Do nothing unless it is this now."},
			{Name: "resource_version", Doc: "Do nothing unless the object has this version."},
			{Name: "continue_on_error", Type: module.Bool, Default: false, Doc: "Among several objects, pass over those that have no such number."},
			{Name: "wait", Type: module.Bool, Default: true, Doc: "Wait until the replicas are ready."},
			{Name: "wait_timeout", Type: module.Int, Default: 20, Doc: "Seconds to wait."},
			{Name: "wait_sleep", Type: module.Int, Default: 5, Doc: "The most seconds between two looks."},
		}...)...),
		MutuallyExclusive: [][]string{{"resource_definition", "src"}},
	}, withCluster(runK8sScale))
}

// errNoCount marks an object that cannot be scaled.
var errNoCount = errors.New("Failed to retrieve the available count")

func runK8sScale(c cluster) (*value.Dict, error) {
	r, objects, err := c.objectsToScale()
	if err != nil {
		return nil, err
	}
	if len(objects) == 1 {
		return c.scale(r, objects[0])
	}
	if objects == nil {
		return c.unscaled(&value.Dict{}), nil
	}
	results, failures := value.NewList(), value.NewList()
	summary := value.DictOf("changed", false, "results", results)
	for _, object := range objects {
		result, err := c.scale(r, object)
		if result.Get("changed") == true {
			summary.Set("changed", true)
		}
		switch {
		case err == nil:
			results.Append(result)
		case errors.Is(err, errNoCount) && c.Bool("continue_on_error"):
			failures.Append(value.DictOf("error", err.Error(), "failed", true))
			summary.Set("errors", failures)
		default:
			return summary, err
		}
	}
	return summary, nil
}

func (c cluster) objectsToScale() (r kube.Resource, objects []*value.Dict, err error) {
	definitions, err := c.definitions()
	if err != nil {
		return r, nil, err
	} else if len(definitions) == 0 {
		return r, nil, errors.New("the definition holds no object")
	}
	wanted := definitions[0]
	if r, err = c.Resource(c.ctx, wanted.GetString("apiVersion"), wanted.GetString("kind")); err != nil {
		return r, nil, err
	}
	if kube.Name(wanted) == "" {
		objects, err = c.List(c.ctx, r, kube.Query{Namespace: kube.Namespace(wanted), Labels: c.selector("label_selectors")})
		return r, objects, err
	}
	object, err := c.existingIn(r, kube.Namespace(wanted), kube.Name(wanted))
	return r, []*value.Dict{object}, err
}

func (c cluster) unscaled(object *value.Dict) *value.Dict {
	result := value.DictOf("changed", false, "result", object)
	if c.Diff {
		result.Set("diff", &value.Dict{})
	}
	if c.Bool("wait") {
		result.Set("duration", 0)
	}
	return result
}

func (c cluster) scale(r kube.Resource, object *value.Dict) (*value.Dict, error) {
	field, which := "replicas", fmt.Sprintf("object kind=%s name=%s namespace=%s.", r.Kind, kube.Name(object), kube.Namespace(object))
	if r.Kind == "Job" {
		field = "parallelism"
	}
	count, hasCount := kube.Field(object, "spec", field).(int64)
	switch version := kube.Text(object, "metadata", "resourceVersion"); {
	case !hasCount:
		return nil, fmt.Errorf("%w for %s", errNoCount, which)
	case c.Str("resource_version") != "" && c.Str("resource_version") != version:
		c.task.Warn("expected resource version %s does not match with actual %s for %s", c.Str("resource_version"), version, which)
		return c.unscaled(&value.Dict{}), nil
	case c.Has("current_replicas") && c.Int("current_replicas") != count:
		c.task.Warn("current replicas %d does not match with actual %d for %s", c.Int("current_replicas"), count, which)
		return c.unscaled(&value.Dict{}), nil
	case count == c.Int("replicas"):
		return c.unscaled(object), nil
	case r.Kind == "Job":
		after, err := c.MergePatch(c.ctx, r, kube.Namespace(object), kube.Name(object), value.DictOf("spec", value.DictOf(field, c.Int("replicas"))))
		return value.DictOf("changed", err == nil, "result", after.Copy()), err
	}
	return c.scaleReplicas(r, object)
}

func (c cluster) scaleReplicas(r kube.Resource, before *value.Dict) (*value.Dict, error) {
	if err := c.Scale(c.ctx, r, before, c.Int("replicas")); err != nil {
		return nil, fmt.Errorf("Scale request failed: %w", err)
	}
	after, err := c.existingIn(r, kube.Namespace(before), kube.Name(before))
	if err != nil {
		return value.DictOf("changed", true), err
	}
	if c.Check {
		after.GetDict("spec").Set("replicas", c.Int("replicas"))
	}
	result := c.changeResult(r, before, after)
	wait, err := c.wait()
	if wait == nil {
		return result, err
	} else if c.Check {
		result.Set("duration", 0)
		return result, nil
	}
	if err := c.awaitInto(result, r, after, *wait, "Resource scaling timed out"); err != nil {
		return nil, err // Ansible reports no change then
	}
	return result, nil
}
