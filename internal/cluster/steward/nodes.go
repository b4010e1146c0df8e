package steward

import (
	"context"
	"log"
	"net/http"
	"slices"
	"time"

	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/value"
)

const (
	poolLabel   = "slipway/pool"
	listedLabel = "slipway/listed"
	// deadAfter is how long a pool's node may be silent before its instance is taken to have ended.
	deadAfter = time.Hour
)

type node struct {
	name, pool, version string
	addresses           []string
	isListed, isReady   bool
	hasVolumes          bool
	// silentSince is zero while its kubelet reports.
	silentSince time.Time
}

func readNode(object *value.Dict) node {
	n := node{
		name: kube.Name(object), pool: kube.Text(object, "metadata", "labels", poolLabel),
		version:    kube.Text(object, "metadata", "resourceVersion"),
		isListed:   kube.Text(object, "metadata", "labels", listedLabel) == "true",
		hasVolumes: len(kube.Dicts(object, "status", "volumesAttached")) > 0,
	}
	for _, address := range kube.Dicts(object, "status", "addresses") {
		n.addresses = append(n.addresses, address.GetString("address"))
	}
	for _, condition := range kube.Dicts(object, "status", "conditions") {
		if condition.GetString("type") != "Ready" {
			continue
		}
		n.isReady = condition.GetString("status") == "True"
		if condition.GetString("status") == "Unknown" {
			n.silentSince, _ = time.Parse(time.RFC3339, condition.GetString("lastTransitionTime"))
		}
	}
	return n
}

func (r *round) listNodes(ctx context.Context, labels string) ([]node, error) {
	objects, err := r.List(ctx, kube.Nodes(), kube.Query{Labels: labels})
	nodes := make([]node, len(objects))
	for i, object := range objects {
		nodes[i] = readNode(object)
	}
	return nodes, err
}

// isRace reports whether a write failed only because another steward, or anyone else, came first.
func isRace(err error) bool {
	return kube.Code(err) == http.StatusConflict || kube.Code(err) == http.StatusNotFound
}

// forgetDeadNodes frees the pod ranges of instances that a scale group has ended, which nothing else would.
func (r *round) forgetDeadNodes(ctx context.Context) error {
	nodes, err := r.listNodes(ctx, poolLabel)
	if err != nil {
		return err
	}
	for _, n := range nodes {
		if n.isListed || n.silentSince.IsZero() || r.now.Sub(n.silentSince) < deadAfter {
			continue
		}
		pods, err := r.List(ctx, kube.Pods(), kube.Query{Fields: "spec.nodeName=" + n.name})
		if err != nil {
			return err
		}
		// The machine may only be cut off. Without its Node, a second pod would start on the same data.
		if n.hasVolumes || slices.ContainsFunc(pods, isOfStatefulSet) {
			r.report("keeping the silent node %q, which has a volume or a pod of a StatefulSet; delete it if it is gone", n.name)
			continue
		}
		unchanged := value.DictOf("preconditions", value.DictOf("resourceVersion", n.version))
		if _, err := r.Delete(ctx, kube.Nodes(), "", n.name, unchanged); err != nil && !isRace(err) {
			return err
		}
		log.Printf("forgot the node %q, which has been silent since %s", n.name, n.silentSince)
	}
	return nil
}

func isOfStatefulSet(pod *value.Dict) bool {
	return slices.ContainsFunc(kube.Dicts(pod, "metadata", "ownerReferences"), func(owner *value.Dict) bool {
		return owner.GetString("kind") == "StatefulSet"
	})
}
