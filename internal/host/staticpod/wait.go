package staticpod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/host/cri"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/value"
)

// Waiter watches the pods of this host's kubelet.
type Waiter struct {
	// Runtime is looked for if it is empty.
	Runtime cri.Runtime
	// Kubeconfig, if set, is the way to the mirror pod, which must then be ready too.
	Kubeconfig string
	// RestartKubelet allows that, where the kubelet does not stop an earlier version of the pod.
	RestartKubelet bool
	Timeout        time.Duration
	// Settle keeps a container that rejects its configuration at once from counting as running.
	Settle time.Duration
	Warn   func(format string, args ...any)
	Env    process.Environment
}

// AwaitRunning waits until every container of a pod that was stamped runs, in that version and no other.
func (w Waiter) AwaitRunning(ctx context.Context, pod *value.Dict) error {
	hash := kube.Text(pod, "metadata", "annotations", hashAnnotation)
	isCurrent := func(p cri.Pod) bool { return p.Annotations[hashAnnotation] == hash }
	earlier := retirement{Waiter: w}
	var crash error
	return w.poll(ctx, kube.Name(pod), func(runtime cri.Runtime, pods []cri.Pod) error {
		if err := earlier.check(ctx, runtime, slices.DeleteFunc(versionsOf(pod, pods), isCurrent)); err != nil {
			return err
		}
		at := slices.IndexFunc(pods, isCurrent)
		if at < 0 {
			return errors.New("the kubelet has not started this version; see journalctl -u kubelet")
		}
		containers, err := runtime.Containers(ctx, pods[at])
		if err != nil {
			return err
		}
		// Between two attempts, the last crash says more than a container that is being made.
		crash = cmp.Or(findCrash(pod, containers), crash)
		if err := w.checkRunning(pod, containers); err != nil {
			return cmp.Or(crash, err)
		} else if w.Kubeconfig == "" {
			return nil
		}
		return w.checkMirror(ctx, pods[at], containers)
	})
}

// AwaitGone waits until no version of a pod runs.
func (w Waiter) AwaitGone(ctx context.Context, pod *value.Dict) error {
	earlier := retirement{Waiter: w}
	return w.poll(ctx, kube.Name(pod), func(runtime cri.Runtime, pods []cri.Pod) error {
		return earlier.check(ctx, runtime, versionsOf(pod, pods))
	})
}

// versionsOf returns those of pods that came from a manifest of pod, whoever wrote it.
func versionsOf(pod *value.Dict, pods []cri.Pod) []cri.Pod {
	host, _ := os.Hostname()
	return slices.DeleteFunc(slices.Clone(pods), func(p cri.Pod) bool {
		name := cmp.Or(p.Annotations[nameAnnotation], strings.TrimSuffix(p.Name, "-"+strings.ToLower(host)))
		return name != kube.Name(pod) || p.Namespace != namespaceOf(pod) || p.Annotations["kubernetes.io/config.source"] != "file"
	})
}

// poll sits out every obstacle but a lack of rights, since the runtime and the API server may be starting too.
func (w Waiter) poll(ctx context.Context, name string, check func(cri.Runtime, []cri.Pod) error) error {
	var obstacle error
	err := kube.Wait{Timeout: w.Timeout, Interval: 250 * time.Millisecond}.Poll(ctx, func() (bool, error) {
		runtime := cmp.Or(w.Runtime, cri.Find())
		pods, err := runtime.Pods(ctx)
		if obstacle = err; err == nil {
			obstacle = check(runtime, pods)
		}
		return obstacle == nil || errors.Is(obstacle, fs.ErrPermission), nil
	})
	if errors.Is(err, kube.ErrTimeout) {
		return fmt.Errorf("Timed out after %s waiting for the static pod '%s': %s", w.Timeout, name, obstacle.Error())
	}
	return cmp.Or(err, obstacle)
}

func findCrash(pod *value.Dict, containers map[string]cri.Container) error {
	for _, list := range []string{"initContainers", "containers"} {
		for _, wanted := range kube.Dicts(pod, "spec", list) {
			if c := containers[wanted.GetString("name")]; c.Exited && (c.ExitCode != 0 || list == "containers") {
				return fmt.Errorf("its container '%s' exited with %d; see %s", wanted.GetString("name"), c.ExitCode, c.LogPath)
			}
		}
	}
	return nil
}

func (w Waiter) checkRunning(pod *value.Dict, containers map[string]cri.Container) error {
	for _, wanted := range kube.Dicts(pod, "spec", "containers") {
		name := wanted.GetString("name")
		switch c := containers[name]; {
		case !c.Running:
			return fmt.Errorf("its container '%s' has not started; can the host get the image %s?", name, wanted.GetString("image"))
		case time.Since(c.Started).Abs() < w.Settle:
			return fmt.Errorf("its container '%s' has only just started; see %s", name, c.LogPath)
		}
	}
	return nil
}

// checkMirror compares the containers' ids, since a mirror pod may still carry an earlier pod's status.
func (w Waiter) checkMirror(ctx context.Context, running cri.Pod, containers map[string]cri.Container) error {
	// It is read each time, because a kubelet that is joining has yet to write it.
	kubeconfigs, err := kube.ReadKubeconfigs(w.Kubeconfig, w.Env)
	if err != nil {
		return err
	}
	config, err := kube.SelectContext(kubeconfigs, "")
	if err != nil {
		return err
	}
	config.Env = w.Env
	client, err := kube.New(ctx, config)
	if err != nil {
		return err
	}
	defer client.Close()
	client.Patience = 0
	mirror, err := client.Get(ctx, kube.Pods(), running.Namespace, running.Name)
	if err != nil {
		return fmt.Errorf("it runs, but its mirror pod cannot be read: %w", err)
	} else if kube.Text(mirror, "metadata", "annotations", hashAnnotation) != running.Annotations[hashAnnotation] {
		return errors.New("it runs, but the API server has no mirror pod of this version; does its namespace exist?")
	}
	outdated := slices.ContainsFunc(kube.Dicts(mirror, "status", "containerStatuses"), func(status *value.Dict) bool {
		return !strings.HasSuffix(status.GetString("containerID"), "://"+containers[status.GetString("name")].ID)
	})
	if outdated || !kube.Ready(mirror) {
		return errors.New("it runs, but is not ready")
	}
	return nil
}
