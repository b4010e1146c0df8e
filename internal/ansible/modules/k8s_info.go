//go:build !nohttp

package modules

import (
	"errors"
	"fmt"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/value"
)

func k8sInfoModule() *module.Module {
	return define(module.Spec{
		Name: "k8s_info", Collection: kubernetesCollection, Group: "k8s", Summary: "Read Kubernetes objects.", CheckMode: true,
		Traits: trait.Probe,
		Options: clusterOptions(append([]module.Option{
			{Name: "kind", Required: true, Doc: "The kind, or its plural, singular or short name."},
			{Name: "api_version", Aliases: []string{"api", "version"}, Default: "v1", Doc: "Its group and version."},
			{Name: "name", Doc: "One object's name."},
			{Name: "namespace", Doc: "The namespace, if not all."},
			{Name: "label_selectors", Type: module.List, Elements: module.Str, Doc: "Selectors such as `app=web`, all of which must match."},
			{Name: "field_selectors", Type: module.List, Elements: module.Str, Doc: "Selectors such as `status.phase=Running`."},
			hiddenFieldsOption(),
		}, waitOptions()...)...),
	}, withCluster(runK8sInfo))
}

func runK8sInfo(c cluster) (*value.Dict, error) {
	wait, err := c.wait()
	if err != nil {
		return nil, err
	}
	resources := value.NewList()
	result := value.DictOf("changed", false, "resources", resources, "api_found", true)
	r, err := c.Resource(c.ctx, c.Str("api_version"), c.Str("kind"))
	if unknown, ok := errors.AsType[*kube.UnknownKindError](err); ok {
		if successor := kube.Replacement(unknown.APIVersion, unknown.Kind); successor != "" {
			c.task.Warn("this server no longer has %s; ask for %s in %s", unknown.APIVersion, unknown.Kind, successor)
		}
		result.Update(value.DictOf("api_found", false, "msg", fmt.Sprintf("Failed to find API for resource with apiVersion %q and kind %q", unknown.APIVersion, unknown.Kind)))
		return result, nil
	} else if err != nil {
		return nil, err
	}
	if r.Namespaced && c.Str("name") != "" && c.Str("namespace") == "" {
		c.task.Warn("no %s is found by its name without a namespace", r.Kind)
		return result, nil
	}
	objects, err := c.findObjects(r, wait)
	if err != nil {
		return nil, fmt.Errorf("Failed to retrieve requested object: %w", err)
	}
	for _, object := range objects {
		if started := time.Now(); wait != nil {
			if object, err = c.AwaitReady(c.ctx, r, object, *wait); errors.Is(err, kube.ErrTimeout) {
				return nil, fmt.Errorf("Failed to gather information about %s(s) even after waiting for %d seconds: %s is not ready",
					r.Kind, int(time.Since(started).Seconds()), kube.Describe(object))
			} else if err != nil {
				return nil, err
			}
		}
		resources.Append(c.shown(object))
	}
	return result, nil
}

// findObjects waits for there to be any. As in Ansible, it is no error if none comes.
func (c cluster) findObjects(r kube.Resource, wait *kube.Wait) (objects []*value.Dict, err error) {
	if wait == nil {
		wait = &kube.Wait{}
	}
	err = wait.Poll(c.ctx, func() (_ bool, err error) {
		if c.Str("name") == "" {
			objects, err = c.List(c.ctx, r, kube.Query{Namespace: c.Str("namespace"), Labels: c.selector("label_selectors"), Fields: c.selector("field_selectors")})
			return objects != nil, err
		}
		object, err := c.Get(c.ctx, r, c.Str("namespace"), c.Str("name"))
		if object != nil {
			objects = []*value.Dict{object}
		}
		return object != nil, err
	})
	if errors.Is(err, kube.ErrTimeout) {
		return nil, nil
	}
	return objects, err
}
