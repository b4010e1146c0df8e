//go:build !nohttp

package modules

import (
	"fmt"
	"io"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/value"
)

// podOutputLimit bounds what is kept of one stream of a command in a pod, in bytes.
const podOutputLimit = 64 << 20

func podOptions(own ...module.Option) []module.Option {
	return clusterOptions(append([]module.Option{
		{Name: "namespace", Required: true, Doc: "The pod's namespace."},
		{Name: "pod", Required: true, Doc: "Its name."},
		{Name: "container", Doc: "One of its containers."},
	}, own...)...)
}

func k8sExecModule() *module.Module {
	return define(module.Spec{
		Name: "k8s_exec", Collection: kubernetesCollection, Group: "k8s", Summary: "Run a command in a pod. It is skipped in check mode.",
		Options: podOptions(module.Option{Name: "command", Required: true, Doc: "The program and its arguments, split as by a shell."}),
	}, withCluster(runK8sExec))
}

func runK8sExec(c cluster) (*value.Dict, error) {
	args, err := shellwords.Split(c.Str("command"))
	if err != nil {
		return nil, fmt.Errorf("cannot split the command: %w", err)
	}
	container := c.Str("container")
	if container == "" {
		// A user may be allowed to run commands in a pod and not to read it. The server then chooses, or says why not.
		pod, _ := c.Get(c.ctx, kube.Pods(), c.Str("namespace"), c.Str("pod"))
		if containers := kube.Dicts(pod, "spec", "containers"); containers != nil {
			container = containers[0].GetString("name")
		}
	}
	ran, err := change.Produce(c.ctx, change.Program(args...), func() (podResult, error) { return c.runInPod(container, nil, args...) })
	if err != nil {
		return nil, fmt.Errorf("Failed to execute on pod %s due to : %w", c.Str("pod"), err)
	}
	return value.DictOf("changed", true, "stdout", ran.stdout, "stderr", ran.stderr, "rc", ran.code, "return_code", ran.code), nil
}

type podResult struct {
	code           int
	stdout, stderr string
}

// runInPod runs a command in the task's pod. stdin may be nil.
func (c cluster) runInPod(container string, stdin io.Reader, args ...string) (podResult, error) {
	var stdout, stderr podOutput
	code, err := c.Exec(c.ctx, kube.Command{
		Namespace: c.Str("namespace"), Pod: c.Str("pod"), Container: container, Args: args, Stdin: stdin, Stdout: &stdout, Stderr: &stderr,
	})
	return podResult{code, stdout.text.String(), stderr.text.String()}, err
}

type podOutput struct{ text strings.Builder }

func (o *podOutput) Write(data []byte) (int, error) {
	if o.text.Len()+len(data) > podOutputLimit {
		return 0, fmt.Errorf("the command printed more than %d MiB", podOutputLimit>>20)
	}
	return o.text.Write(data)
}
