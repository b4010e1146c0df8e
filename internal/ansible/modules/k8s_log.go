//go:build !nohttp

package modules

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/value"
)

// objectOptions name an object.
func objectOptions(kind module.Option, own ...module.Option) []module.Option {
	kind.Name = "kind"
	return clusterOptions(append([]module.Option{
		kind,
		{Name: "api_version", Aliases: []string{"api", "version"}, Default: "v1", Doc: "Its group and version."},
		{Name: "name", Doc: "The object's name."},
		{Name: "namespace", Doc: "Its namespace."},
		{Name: "label_selectors", Type: module.List, Elements: module.Str, Doc: "Selectors such as `app=web`, in place of a name."},
	}, own...)...)
}

func k8sLogModule() *module.Module {
	return define(module.Spec{
		Name: "k8s_log", Collection: kubernetesCollection, Group: "k8s", Summary: "Read the log of a pod, or of an object's first pod.", CheckMode: true,
		Traits: trait.Probe,
		Options: objectOptions(module.Option{Default: "Pod", Doc: "A pod, or a kind that selects pods."}, []module.Option{
			{Name: "container", Doc: "One of the pod's containers."},
			{Name: "all_containers", Type: module.Bool, Doc: "Join the logs of all."},
			{Name: "since_seconds", Doc: "Only what is at most so old."},
			{Name: "tail_lines", Type: module.Int, Doc: "Only so many lines from the end."},
			{Name: "previous", Type: module.Bool, Default: false, Doc: "The log of the container's run before this one."},
		}...),
		MutuallyExclusive: [][]string{{"container", "all_containers"}},
	}, withCluster(runK8sLog))
}

func runK8sLog(c cluster) (*value.Dict, error) {
	name, err := c.podToRead()
	if err != nil {
		return nil, err
	}
	query := url.Values{}
	for option, parameter := range map[string]string{"since_seconds": "sinceSeconds", "tail_lines": "tailLines", "previous": "previous"} {
		if c.Bool(option) {
			query.Set(parameter, value.Str(c.Args.Get(option)))
		}
	}
	containers := []string{c.Str("container")}
	if c.Bool("all_containers") {
		pod, err := c.Get(c.ctx, kube.Pods(), c.Str("namespace"), name)
		if err != nil {
			return nil, err
		} else if pod != nil {
			containers = nil
		}
		for _, container := range kube.Dicts(pod, "spec", "containers") {
			containers = append(containers, container.GetString("name"))
		}
		slices.Sort(containers) // as in the pod's status, which Ansible follows
	}
	var log strings.Builder
	for _, container := range containers {
		query.Set("container", container)
		part, err := c.Log(c.ctx, c.Str("namespace"), name, query)
		if kube.Code(err) == http.StatusNotFound {
			return nil, fmt.Errorf("Pod %s/%s not found.", c.Str("namespace"), name)
		} else if err != nil {
			return nil, fmt.Errorf("Unable to retrieve log from Pod due to: %w", err)
		}
		log.WriteString(part)
	}
	return value.DictOf("changed", false, "log", log.String(), "log_lines", strings.Split(log.String(), "\n")), nil
}

func (c cluster) podToRead() (name string, err error) {
	name, selector := c.Str("name"), c.selector("label_selectors")
	if name != "" && selector != "" {
		return "", errors.New("Only one of name or label_selectors can be provided")
	}
	r, err := c.Resource(c.ctx, c.Str("api_version"), c.Str("kind"))
	if err != nil {
		return "", err
	}
	if r.Kind != "Pod" {
		if name == "" {
			return "", errors.New("name must be provided for resources that do not support the log subresource")
		}
		owner, err := c.existing(r, name)
		if err != nil {
			return "", err
		}
		if selector = podSelector(owner); selector == "" {
			return "", fmt.Errorf("%s does not support the log subresource directly, and no Pod selector was found on the object", kube.Describe(owner))
		}
	}
	if selector == "" {
		return name, nil
	}
	pods, err := c.List(c.ctx, kube.Pods(), kube.Query{Namespace: c.Str("namespace"), Labels: selector})
	if err != nil {
		return "", err
	} else if pods == nil {
		return "", fmt.Errorf("No pods in namespace %s matched selector %s", c.Str("namespace"), selector)
	}
	return kube.Name(pods[0]), nil
}

// existing returns the object of that name in the task's namespace. It is an error if there is none.
func (c cluster) existing(r kube.Resource, name string) (*value.Dict, error) {
	return c.existingIn(r, c.Str("namespace"), name)
}

func (c cluster) existingIn(r kube.Resource, namespace, name string) (*value.Dict, error) {
	object, err := c.Get(c.ctx, r, namespace, name)
	if err == nil && object == nil {
		err = &kube.StatusError{Code: http.StatusNotFound, Reason: "NotFound", Message: fmt.Sprintf("%s %q not found", r.Plural, name)}
	}
	if err != nil {
		return nil, fmt.Errorf("Failed to retrieve requested object: %w", err)
	}
	return object, nil
}

// podSelector spells an object's selector as kubectl does. A Service's is a plain dict of labels.
func podSelector(object *value.Dict) string {
	selector := object.GetDict("spec").GetDict("selector")
	labels, expressions := selector.GetDict("matchLabels"), kube.Dicts(selector, "matchExpressions")
	if labels == nil && expressions == nil {
		labels = selector
	}
	var parts []string
	for name, v := range labels.All() {
		parts = append(parts, value.Str(name)+"="+value.Str(v))
	}
	for _, expression := range expressions {
		key, operator := expression.GetString("key"), expression.GetString("operator")
		items, _ := value.AsSlice(expression.Get("values"))
		var values []string
		for _, item := range items {
			values = append(values, value.Str(item))
		}
		switch operator {
		case "Exists":
			parts = append(parts, key)
		case "DoesNotExist":
			parts = append(parts, "!"+key)
		default:
			parts = append(parts, fmt.Sprintf("%s %s (%s)", key, strings.ToLower(operator), strings.Join(values, ", ")))
		}
	}
	return strings.Join(parts, ",")
}
