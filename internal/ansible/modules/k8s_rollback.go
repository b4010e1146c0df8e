//go:build !nohttp

package modules

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/value"
)

// The annotations that number the revisions of a Deployment and of a DaemonSet.
const deploymentRevision, daemonSetRevision = "deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation"

func k8sRollbackModule() *module.Module {
	return define(module.Spec{
		Name: "k8s_rollback", Collection: kubernetesCollection, Group: "k8s", Summary: "Take a workload back to its previous revision.", CheckMode: true,
		Options: objectOptions(module.Option{Doc: "`Deployment` or `DaemonSet`."},
			module.Option{Name: "field_selectors", Type: module.List, Elements: module.Str, Doc: "Selectors such as `metadata.name=web`."}),
	}, withCluster(runK8sRollback))
}

func runK8sRollback(c cluster) (*value.Dict, error) {
	r, err := c.Resource(c.ctx, c.Str("api_version"), c.Str("kind"))
	if err != nil {
		return nil, err
	} else if r.Kind != "Deployment" && r.Kind != "DaemonSet" {
		return nil, fmt.Errorf("Cannot perform rollback on resource of kind %s", r.Kind)
	}
	// Without one, a selector would reach every namespace.
	if c.Str("namespace") == "" {
		return nil, fmt.Errorf("Namespace is required for %s.%s", r.APIVersion, r.Kind)
	} else if c.Str("name")+c.selector("label_selectors")+c.selector("field_selectors") == "" {
		return nil, fmt.Errorf("a rollback needs a name or a selector")
	}
	objects, err := c.findObjects(r, nil)
	results := value.NewList()
	summary := value.DictOf("changed", false, "rollback_info", results)
	for _, object := range objects {
		result, err := c.rollBack(r, object)
		if err != nil {
			return summary, err
		}
		results.Append(result)
		if result.Get("changed") == true {
			summary.Set("changed", true)
		}
	}
	return summary, err
}

func (c cluster) rollBack(r kube.Resource, object *value.Dict) (*value.Dict, error) {
	previous, err := c.previousRevision(object)
	if err != nil {
		return nil, err
	} else if previous == nil {
		c.task.Warn("No rollout history found for resource %s/%s", r.Kind, kube.Name(object))
		return value.DictOf("changed", false), nil
	}
	patchType, patch := "strategic-merge", previous.Get("data")
	if r.Kind == "Deployment" {
		template := previous.GetDict("spec").GetDict("template")
		kube.Section(kube.Section(template, "metadata"), "labels").Delete("pod-template-hash")
		revision := value.DictOf(deploymentRevision, kube.Field(previous, "metadata", "annotations", deploymentRevision))
		patchType, patch = "json", value.NewList(
			value.DictOf("op", "replace", "path", "/spec/template", "value", template),
			value.DictOf("op", "replace", "path", "/metadata/annotations", "value", revision),
		)
	}
	after, err := c.Patch(c.ctx, r, object, patchType, patch)
	if c.Check {
		after = object
	}
	return value.DictOf("changed", true, "method", "patch", "body", patch, "resources", after), err
}

// previousRevision returns the ReplicaSet or ControllerRevision that comes just before an object's current one, or nil.
func (c cluster) previousRevision(object *value.Dict) (*value.Dict, error) {
	history := kube.Resource{APIVersion: "apps/v1", Kind: "ReplicaSet", Plural: "replicasets", Namespaced: true}
	annotation, current := deploymentRevision, kube.Text(object, "metadata", "annotations", deploymentRevision)
	if object.GetString("kind") == "DaemonSet" {
		history.Kind, history.Plural = "ControllerRevision", "controllerrevisions"
		annotation, current = daemonSetRevision, value.Str(kube.Field(object, "metadata", "generation"))
	}
	number, _ := strconv.Atoi(current) // an object without one has no history
	revisions, err := c.List(c.ctx, history, kube.Query{Namespace: kube.Namespace(object), Labels: podSelector(object)})
	isAnothers := func(owner *value.Dict) bool { return owner.GetString("uid") != kube.Text(object, "metadata", "uid") }
	for _, revision := range revisions {
		isPrevious := kube.Text(revision, "metadata", "annotations", annotation) == strconv.Itoa(number-1)
		if isPrevious && !slices.ContainsFunc(kube.Dicts(revision, "metadata", "ownerReferences"), isAnothers) {
			return revision, nil
		}
	}
	return nil, err
}
