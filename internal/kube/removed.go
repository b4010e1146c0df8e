package kube

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/value"
)

// removal is an API that Kubernetes no longer serves.
type removal struct {
	versions, kinds, replacement string
	// difference says why a change of apiVersion is not enough. It is empty if it is.
	difference string
}

func removals() []removal {
	const flowControl = "flowcontrol.apiserver.k8s.io/"
	return []removal{
		{"rbac.authorization.k8s.io/v1beta1", "Role ClusterRole RoleBinding ClusterRoleBinding", "rbac.authorization.k8s.io/v1", ""},
		{"apiregistration.k8s.io/v1beta1", "APIService", "apiregistration.k8s.io/v1", ""},
		{"autoscaling/v2beta2", "HorizontalPodAutoscaler", "autoscaling/v2", ""},
		{"batch/v1beta1", "CronJob", "batch/v1", ""},
		{"coordination.k8s.io/v1beta1", "Lease", "coordination.k8s.io/v1", ""},
		{"extensions/v1beta1", "NetworkPolicy", "networking.k8s.io/v1", ""},
		{"networking.k8s.io/v1beta1", "IngressClass", "networking.k8s.io/v1", ""},
		{"node.k8s.io/v1beta1", "RuntimeClass", "node.k8s.io/v1", ""},
		{"policy/v1beta1", "PodDisruptionBudget", "policy/v1", ""},
		{"scheduling.k8s.io/v1alpha1 scheduling.k8s.io/v1beta1", "PriorityClass", "scheduling.k8s.io/v1", ""},
		{"storage.k8s.io/v1beta1", "StorageClass CSIDriver CSINode CSIStorageCapacity VolumeAttachment", "storage.k8s.io/v1", ""},
		{"apps/v1beta2", "Deployment DaemonSet ReplicaSet StatefulSet", "apps/v1", ""},
		{flowControl + "v1beta1 " + flowControl + "v1beta2 " + flowControl + "v1beta3", "FlowSchema", flowControl + "v1", ""},

		{"extensions/v1beta1 apps/v1beta1", "Deployment DaemonSet ReplicaSet StatefulSet", "apps/v1", "spec.selector is required and updates have other defaults"},
		{"extensions/v1beta1 networking.k8s.io/v1beta1", "Ingress", "networking.k8s.io/v1", "backends have another form and each path needs a pathType"},
		{"apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", "apiextensions.k8s.io/v1", "each version needs a schema"},
		{"admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration ValidatingWebhookConfiguration", "admissionregistration.k8s.io/v1",
			"sideEffects is required and failurePolicy has another default"},
		{"autoscaling/v2beta1", "HorizontalPodAutoscaler", "autoscaling/v2", "a metric's target has another form"},
		{"certificates.k8s.io/v1beta1", "CertificateSigningRequest", "certificates.k8s.io/v1", "signerName and usages are required"},
		{"discovery.k8s.io/v1beta1", "EndpointSlice", "discovery.k8s.io/v1", "nodeName and zone take the place of topology"},
		{"events.k8s.io/v1beta1", "Event", "events.k8s.io/v1", "more fields are required"},
		{"rbac.authorization.k8s.io/v1alpha1", "Role ClusterRole RoleBinding ClusterRoleBinding", "rbac.authorization.k8s.io/v1", "a subject has an apiGroup"},
		{flowControl + "v1beta1 " + flowControl + "v1beta2 " + flowControl + "v1beta3", "PriorityLevelConfiguration", flowControl + "v1", "shares are spelled and defaulted differently"},
		{"extensions/v1beta1 policy/v1beta1", "PodSecurityPolicy", "", ""},
	}
}

func findRemoval(apiVersion, kind string) (removal, bool) {
	if strings.Contains(apiVersion, "alpha") || strings.Contains(apiVersion, "beta") {
		for _, r := range removals() {
			if slices.Contains(strings.Fields(r.versions), apiVersion) && slices.Contains(strings.Fields(r.kinds), kind) {
				return r, true
			}
		}
	}
	return removal{}, false
}

// Replacement returns the API version that took the place of a removed one, or "".
func Replacement(apiVersion, kind string) string {
	r, _ := findRemoval(apiVersion, kind)
	return r.replacement
}

// convert returns object under the API version that replaced its own. What is only to be deleted
// needs nothing but its name to carry over.
func (r removal) convert(object *value.Dict, deleting bool) (*value.Dict, error) {
	selector, isDict := Field(object, "spec", "selector").(*value.Dict)
	if r.replacement == "policy/v1" && isDict && !value.Truthy(selector.Get("matchLabels")) && !value.Truthy(selector.Get("matchExpressions")) {
		r.difference = "an empty selector takes every pod, not none"
	}
	gone := fmt.Sprintf("%s: this server no longer has %s", Describe(object), object.GetString("apiVersion"))
	if r.replacement == "" {
		return nil, fmt.Errorf("%s; use Pod Security Admission, by labels on the namespace", gone)
	} else if r.difference != "" && !deleting {
		return nil, fmt.Errorf("%s; rewrite it for %s, where %s", gone, r.replacement, r.difference)
	}
	converted := object.Copy()
	converted.Set("apiVersion", r.replacement)
	if strings.HasPrefix(r.replacement, "rbac.") { // old exports have this field, which is always null
		converted = clone(converted)
		for _, rule := range Dicts(converted, "rules") {
			if rule.Get("attributeRestrictions") == nil {
				rule.Delete("attributeRestrictions")
			}
		}
	}
	return converted, nil
}
