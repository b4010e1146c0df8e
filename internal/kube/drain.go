package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/value"
)

// DrainOptions say which pods may go, and how.
type DrainOptions struct {
	// Labels narrows the pods.
	Labels string
	// Force takes pods that nothing would make again, and DeleteEmptyDirs those with such a volume.
	Force, IgnoreDaemonSets, DeleteEmptyDirs bool
	// SkipEviction deletes pods, whatever their disruption budgets say.
	SkipEviction bool
	// GraceSeconds, unless 0, takes the place of each pod's own.
	GraceSeconds int64
	// Wait, if set, is for budgets to allow each eviction and for the pods to go.
	Wait *Wait
}

// Drained is what a drain did.
type Drained struct {
	Cordoned bool
	Evicted  int
	// Lingering names the evicted pods that were still there when the wait ran out.
	Lingering []string
}

// SetUnschedulable cordons or uncordons a node, and reports whether that changed it.
func (c *Client) SetUnschedulable(ctx context.Context, name string, unschedulable bool) (bool, error) {
	node, err := c.Get(ctx, Nodes(), "", name)
	switch {
	case err != nil:
		return false, fmt.Errorf("Failed to retrieve node '%s' due to: %w", name, err)
	case node == nil:
		return false, fmt.Errorf("Node %s not found.", name)
	case (Field(node, "spec", "unschedulable") == true) == unschedulable:
		return false, nil
	}
	if _, err := c.MergePatch(ctx, Nodes(), "", name, value.DictOf("spec", value.DictOf("unschedulable", unschedulable))); err != nil {
		return false, fmt.Errorf("Failed to patch node due to: %w", err)
	}
	return true, nil
}

// Drain cordons a node and evicts its pods. If the options forbid taking one of them, the node is left as it was.
func (c *Client) Drain(ctx context.Context, node string, o DrainOptions) (done Drained, err error) {
	if done.Cordoned, err = c.SetUnschedulable(ctx, node, true); err != nil {
		return done, err
	}
	pending, err := c.podsToEvict(ctx, node, o)
	if err != nil {
		if done.Cordoned {
			_, undoErr := c.SetUnschedulable(ctx, node, false)
			done.Cordoned, err = undoErr != nil, errors.Join(err, undoErr)
		}
		return done, err
	}
	var leaving []*value.Dict
	var refusal error
	round := func() (bool, error) {
		for _, pod := range slices.Clone(pending) {
			if err := c.evict(ctx, pod, o); err != nil {
				if refusal = fmt.Errorf("Failed to delete pod %s due to: %w", podNames(pod)[0], err); !mayPass(err) {
					return false, refusal
				}
				continue
			}
			pending, leaving = slices.DeleteFunc(pending, func(p *value.Dict) bool { return p == pod }), append(leaving, pod)
			done.Evicted++
		}
		for o.Wait != nil && len(leaving) > 0 {
			if gone, err := c.isGone(ctx, Pods(), leaving[0]); !gone {
				return false, err
			}
			leaving = leaving[1:]
		}
		return len(pending) == 0, nil
	}
	var wait Wait // one round
	if o.Wait != nil {
		wait = *o.Wait
	}
	if err := wait.Poll(ctx, round); !errors.Is(err, ErrTimeout) {
		return done, err
	} else if len(pending) > 0 {
		return done, refusal
	}
	done.Lingering = podNames(slices.DeleteFunc(leaving, func(pod *value.Dict) bool {
		gone, _ := c.isGone(ctx, Pods(), pod)
		return gone
	})...)
	return done, nil
}

// mayPass is true of a budget's refusal, and of a namespace that is being deleted, which takes its pods with it.
func mayPass(err error) bool {
	return Code(err) == http.StatusTooManyRequests ||
		Code(err) == http.StatusForbidden && strings.Contains(err.Error(), "because it is being terminated")
}

func (c *Client) podsToEvict(ctx context.Context, node string, o DrainOptions) ([]*value.Dict, error) {
	pods, err := c.List(ctx, Pods(), Query{Labels: o.Labels, Fields: "spec.nodeName=" + node})
	if err != nil {
		return nil, fmt.Errorf("Failed to list pod from node %s due to: %w", node, err)
	}
	var chosen, mirrors, withData, unmanaged, daemons []*value.Dict
	for _, pod := range pods {
		owners, phase := Dicts(pod, "metadata", "ownerReferences"), Text(pod, "status", "phase")
		switch {
		case Field(pod, "metadata", "annotations", "kubernetes.io/config.mirror") != nil:
			mirrors = append(mirrors, pod)
		case phase == "Succeeded" || phase == "Failed":
			chosen = append(chosen, pod)
		case slices.ContainsFunc(owners, func(owner *value.Dict) bool { return owner.GetString("kind") == "DaemonSet" }):
			daemons = append(daemons, pod)
		default:
			// As under kubectl, a pod that is of both classes needs both permissions.
			chosen = append(chosen, pod)
			if slices.ContainsFunc(Dicts(pod, "spec", "volumes"), func(v *value.Dict) bool { return v.Has("emptyDir") }) {
				withData = append(withData, pod)
			}
			if owners == nil {
				unmanaged = append(unmanaged, pod)
			}
		}
	}
	const noController = "Pods not managed by ReplicationController, ReplicaSet, Job, DaemonSet or StatefulSet"
	var objections, warnings []string
	for _, class := range []struct {
		pods               []*value.Dict
		allowed            bool
		warning, objection string
	}{
		{unmanaged, o.Force, "Deleting " + noController, "cannot delete " + noController + " (use option force set to yes)"},
		{mirrors, true, "cannot delete mirror Pods using API server", ""},
		{withData, o.DeleteEmptyDirs, "Deleting Pods with local storage", "cannot delete Pods with local storage"},
		{daemons, o.IgnoreDaemonSets, "Ignoring DaemonSet-managed Pods", "cannot delete DaemonSet-managed Pods (use option ignore_daemonset set to yes)"},
	} {
		if names := ": " + strings.Join(podNames(class.pods...), ",") + "."; class.pods != nil && class.allowed {
			warnings = append(warnings, class.warning+names)
		} else if class.pods != nil {
			objections = append(objections, class.objection+names)
		}
	}
	if objections != nil {
		return nil, fmt.Errorf("Pod deletion errors: %s", strings.Join(objections, " "))
	}
	for _, warning := range warnings {
		c.warn("%s", warning)
	}
	return chosen, nil
}

// evict takes that very pod, and not a successor of the same name on another node.
func (c *Client) evict(ctx context.Context, pod *value.Dict, o DrainOptions) (err error) {
	options := value.DictOf("preconditions", value.DictOf("uid", Text(pod, "metadata", "uid")))
	if o.GraceSeconds != 0 {
		options.Set("gracePeriodSeconds", o.GraceSeconds)
	}
	if o.SkipEviction {
		_, err = c.Delete(ctx, Pods(), Namespace(pod), Name(pod), options)
	} else {
		_, err = c.do(ctx, request{method: http.MethodPost, path: Pods().path(Namespace(pod), Name(pod)) + "/eviction", ownBackoff: true,
			body: value.DictOf("apiVersion", "policy/v1", "kind", "Eviction", "deleteOptions", options,
				"metadata", value.DictOf("name", Name(pod), "namespace", Namespace(pod)))})
	}
	if Code(err) == http.StatusNotFound || Code(err) == http.StatusConflict || Code(err) == http.StatusForbidden {
		if gone, _ := c.isGone(ctx, Pods(), pod); gone {
			return nil
		}
	}
	return err
}

func podNames(pods ...*value.Dict) (names []string) {
	for _, pod := range pods {
		names = append(names, Namespace(pod)+"/"+Name(pod))
	}
	return names
}
