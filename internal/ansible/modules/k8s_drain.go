//go:build !nohttp

package modules

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/value"
)

func k8sDrainModule() *module.Module {
	return define(module.Spec{
		Name: "k8s_drain", Collection: kubernetesCollection, Group: "k8s", Summary: "Drain, cordon or uncordon a Kubernetes node.",
		Traits: trait.Repeatable,
		Options: clusterOptions([]module.Option{
			{Name: "name", Required: true, Doc: "The node."},
			{Name: "state", Default: "drain", Choices: []string{"cordon", "drain", "uncordon"}, Doc: "What to do."},
			{Name: "pod_selectors", Aliases: []string{"label_selectors"}, Type: module.List, Elements: module.Str, Doc: "Take only the pods that match."},
			{Name: "delete_options", Type: module.Dict, Doc: "`force`, `ignore_daemonsets`, `delete_emptydir_data`, `disable_eviction`, " +
				"`terminate_grace_period`, `wait_sleep`, and `wait_timeout`, which is 0 for no limit."},
		}...),
	}, withCluster(runK8sDrain))
}

func runK8sDrain(c cluster) (*value.Dict, error) {
	options, err := c.drainOptions()
	if err != nil {
		return nil, err
	}
	node, state := c.Str("name"), c.Str("state")
	var done kube.Drained
	if state == "drain" {
		done, err = c.Drain(c.ctx, node, options)
	} else {
		done.Cordoned, err = c.SetUnschedulable(c.ctx, node, state == "cordon")
	}
	result := value.DictOf("changed", done.Cordoned || done.Evicted > 0)
	if err != nil {
		return result, err
	}
	report := fmt.Sprintf("node %s %smarked %sschedulable.", node, map[bool]string{false: "already "}[done.Cordoned], map[bool]string{false: "un"}[state == "uncordon"])
	if done.Evicted > 0 {
		report += fmt.Sprintf(" %d Pod(s) deleted from node.", done.Evicted)
	}
	if result.Set("result", report); done.Lingering != nil {
		c.task.Warn("timeout reached while pods were still running: %s", strings.Join(done.Lingering, ", "))
		result.Set("remaining_pods", done.Lingering)
	}
	return result, nil
}

func (c cluster) drainOptions() (kube.DrainOptions, error) {
	given, err := BindNested("delete_options", c.Args.GetDict("delete_options"), []module.Option{
		{Name: "force", Type: module.Bool}, {Name: "ignore_daemonsets", Type: module.Bool}, {Name: "delete_emptydir_data", Type: module.Bool},
		{Name: "disable_eviction", Type: module.Bool}, {Name: "terminate_grace_period", Type: module.Int},
		{Name: "wait_timeout", Type: module.Int}, {Name: "wait_sleep", Type: module.Int, Default: 5},
	}...)
	options := kube.DrainOptions{
		Labels: c.selector("pod_selectors"), Force: given.Get("force") == true, IgnoreDaemonSets: given.Get("ignore_daemonsets") == true,
		DeleteEmptyDirs: given.Get("delete_emptydir_data") == true, SkipEviction: given.Get("disable_eviction") == true,
	}
	options.GraceSeconds, _ = given.Get("terminate_grace_period").(int64)
	if timeout, waits := given.Get("wait_timeout").(int64); waits {
		interval, _ := given.Get("wait_sleep").(int64)
		options.Wait = &kube.Wait{Timeout: time.Duration(timeout) * time.Second, Interval: time.Duration(interval) * time.Second}
		if timeout == 0 {
			options.Wait.Timeout = math.MaxInt64
		}
	}
	return options, err
}
