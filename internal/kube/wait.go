package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/slipway-project/slipway/internal/value"
)

// ErrTimeout means that a wait ran out.
var ErrTimeout = errors.New("Timed out waiting on resource")

// Wait says how long to wait, and for what.
type Wait struct {
	Timeout time.Duration
	// Interval is the longest pause between two looks. The first ones come sooner.
	Interval time.Duration
	// Condition, if it has a type, takes the place of the kind's own idea of being ready.
	Condition Condition
}

// Condition is one of an object's status.conditions. An empty Reason matches any.
type Condition struct{ Type, Status, Reason string }

// Holds reports whether object has the condition.
func (c Condition) Holds(object *value.Dict) bool {
	return slices.ContainsFunc(Dicts(object, "status", "conditions"), func(has *value.Dict) bool {
		return has.GetString("type") == c.Type && value.Str(has.Get("status")) == c.Status && (c.Reason == "" || has.GetString("reason") == c.Reason)
	})
}

// Poll calls look until it says yes. It sits out a server that is away, but no other error.
func (w Wait) Poll(ctx context.Context, look func() (bool, error)) error {
	for started := time.Now(); ; {
		done, err := look()
		elapsed := time.Since(started)
		switch {
		case err != nil && (!isPassing(err) || elapsed >= w.Timeout):
			return err
		case err == nil && done:
			return nil
		case elapsed >= w.Timeout:
			return ErrTimeout
		}
		if err := sleep(ctx, max(min(elapsed/10, w.Interval, w.Timeout-elapsed), 50*time.Millisecond)); err != nil {
			return err
		}
	}
}

// AwaitReady waits for an object, as the server just gave it, and returns how it was last seen.
func (c *Client) AwaitReady(ctx context.Context, r Resource, object *value.Dict, w Wait) (*value.Dict, error) {
	ready := Ready
	if w.Condition.Type != "" {
		ready = w.Condition.Holds
	}
	if ready(object) {
		return object, nil
	}
	err := w.Poll(ctx, func() (bool, error) {
		now, err := c.Get(ctx, r, Namespace(object), Name(object))
		if now != nil {
			object = now
		}
		return now != nil && ready(now), err
	})
	return object, waitError(object, err)
}

// AwaitGone waits until an object no longer exists. A new one of the same name does not count.
func (c *Client) AwaitGone(ctx context.Context, r Resource, object *value.Dict, w Wait) error {
	return waitError(object, w.Poll(ctx, func() (bool, error) { return c.isGone(ctx, r, object) }))
}

func (c *Client) isGone(ctx context.Context, r Resource, object *value.Dict) (bool, error) {
	now, err := c.Get(ctx, r, Namespace(object), Name(object))
	return err == nil && (now == nil || Text(now, "metadata", "uid") != Text(object, "metadata", "uid")), err
}

func waitError(object *value.Dict, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%q %q: %w", object.GetString("kind"), Name(object), err)
}

// Ready reports whether a workload has rolled out in full. Objects of other kinds only have to exist.
func Ready(object *value.Dict) bool {
	status := func(field string) int64 { return number(object, "status", field) }
	observed := status("observedGeneration") == number(object, "metadata", "generation")
	all := func(want int64, fields ...string) bool {
		return observed && !slices.ContainsFunc(fields, func(field string) bool { return status(field) != want })
	}
	replicas := number(object, "spec", "replicas")
	switch object.GetString("kind") {
	case "Pod":
		containers := Dicts(object, "status", "containerStatuses")
		return containers != nil && !slices.ContainsFunc(containers, func(c *value.Dict) bool { return c.Get("ready") != true })
	case "Deployment":
		return all(replicas, "replicas", "availableReplicas") && status("unavailableReplicas") == 0
	case "DaemonSet":
		return all(status("desiredNumberScheduled"), "updatedNumberScheduled", "numberReady")
	case "StatefulSet":
		if Text(object, "spec", "updateStrategy", "type") == "OnDelete" {
			return all(replicas, "replicas")
		}
		return all(replicas, "replicas", "updatedReplicas", "readyReplicas") && Text(object, "status", "updateRevision") == Text(object, "status", "currentRevision")
	case "ClusterOperator":
		return Condition{"Available", "True", ""}.Holds(object) && Condition{"Degraded", "False", ""}.Holds(object) && Condition{"Progressing", "False", ""}.Holds(object)
	}
	return object != nil
}
