package staticpod

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/slipway-project/slipway/internal/host/cri"
	"github.com/slipway-project/slipway/internal/host/tool"
)

// noticeTime is a little more than a kubelet takes to find a changed manifest without inotify.
const noticeTime = 25 * time.Second

// retirement follows the earlier versions of a pod. A kubelet that has not reached its API server
// since it started stops none of them, and so starts no successor either.
type retirement struct {
	Waiter
	since     time.Time
	restarted bool
	failure   error
}

// check returns an error for as long as there are earlier versions.
func (r *retirement) check(ctx context.Context, runtime cri.Runtime, earlier []cri.Pod) error {
	if len(earlier) == 0 || r.failure != nil {
		return r.failure
	} else if r.since.IsZero() {
		r.since = time.Now()
	}
	if !r.RestartKubelet {
		return errors.New("its earlier version still runs. A kubelet stops no pod until it has reached its API server; restart_kubelet: true gets past that")
	}
	var grace time.Duration
	for _, pod := range earlier {
		containers, err := runtime.Containers(ctx, pod)
		if err != nil {
			return err
		}
		for _, container := range containers {
			grace = max(grace, container.Grace)
		}
	}
	if time.Since(r.since) > grace+noticeTime && !r.restarted {
		r.restarted, r.failure = true, r.force(ctx, runtime, earlier)
	}
	return errors.New("its earlier version still runs")
}

func (r *retirement) force(ctx context.Context, runtime cri.Runtime, earlier []cri.Pod) error {
	r.Warn("the kubelet did not stop the pod %s, so that is stopped for it, and the kubelet is restarted", earlier[0].Name)
	for _, pod := range earlier {
		if err := runtime.Stop(ctx, pod); err != nil {
			return err
		}
	}
	if _, err := tool.Change(ctx, r.Env, "systemctl", "restart", "kubelet"); err != nil {
		return fmt.Errorf("systemctl restart kubelet: %w", err)
	}
	return nil
}
