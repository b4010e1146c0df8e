//go:build !nohttp

package modules

import (
	"errors"
	"fmt"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/value"
)

func k8sJSONPatchModule() *module.Module {
	return define(module.Spec{
		Name: "k8s_json_patch", Collection: kubernetesCollection, Group: "k8s", Summary: "Change a Kubernetes object by a JSON patch.", CheckMode: true,
		Options: clusterOptions(append([]module.Option{
			{Name: "kind", Required: true, Doc: "The object's kind."},
			{Name: "api_version", Aliases: []string{"api", "version"}, Default: "v1", Doc: "Its group and version."},
			{Name: "name", Required: true, Doc: "Its name."},
			{Name: "namespace", Doc: "Its namespace."},
			{Name: "patch", Type: module.List, Elements: module.Dict, Required: true, Doc: "The operations, as in RFC 6902."},
			hiddenFieldsOption(),
		}, waitOptions()...)...),
	}, withCluster(runK8sJSONPatch))
}

func runK8sJSONPatch(c cluster) (*value.Dict, error) {
	wait, err := c.wait()
	if err != nil {
		return nil, err
	}
	r, err := c.Resource(c.ctx, c.Str("api_version"), c.Str("kind"))
	if err != nil {
		return nil, err
	}
	before, err := c.existing(r, c.Str("name"))
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", c.Str("kind"), c.Str("name"), err)
	}
	after, err := c.Patch(c.ctx, r, before, "json", c.Args.Get("patch"))
	if err != nil {
		return nil, fmt.Errorf("Failed to patch existing object: %w", err)
	}
	result := c.changeResult(r, before, after)
	if wait == nil || c.Check {
		return result, nil
	}
	return result, c.awaitInto(result, r, after, *wait, "Resource update timed out")
}

// changeResult describes an object that has been patched.
func (c cluster) changeResult(r kube.Resource, before, after *value.Dict) *value.Dict {
	outcome := &kube.Outcome{Resource: r, Before: before, After: after}
	result := value.DictOf("changed", outcome.Differs(), "result", c.shown(after))
	if c.Diff && outcome.Differs() {
		result.Set("diff", c.objectDiff(outcome))
	} else if c.Diff {
		result.Set("diff", &value.Dict{})
	}
	return result
}

// awaitInto waits for an object, and puts it in the result as it was last seen.
func (c cluster) awaitInto(result *value.Dict, r kube.Resource, object *value.Dict, wait kube.Wait, timeoutMessage string) error {
	started := time.Now()
	object, err := c.AwaitReady(c.ctx, r, object, wait)
	result.Update(value.DictOf("result", c.shown(object), "duration", int64(time.Since(started).Seconds())))
	if errors.Is(err, kube.ErrTimeout) {
		return errors.New(timeoutMessage)
	}
	return err
}
