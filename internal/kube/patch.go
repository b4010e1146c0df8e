package kube

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

// lastApplied is the annotation in which a client-side apply remembers its definition.
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// annotated returns a copy of object that remembers itself.
func annotated(object *value.Dict) (*value.Dict, error) {
	text, err := pyjson.Encode(object, pyjson.Options{ItemSeparator: ",", KeySeparator: ":", SortKeys: true})
	object = clone(object)
	Section(Section(object, "metadata"), "annotations").Set(lastApplied, text)
	return object, err
}

// applyPatch returns the JSON merge patch of a client-side apply. Want is annotated.
func applyPatch(live, want *value.Dict) *value.Dict {
	last, _ := decode(Text(live, "metadata", "annotations", lastApplied))
	return threeWay(last, live, want, want.GetString("kind"))
}

// threeWay returns the merge patch that sets what want has and drops what only last had. What others
// added to live stays. Place is the kind and the keys that lead here.
func threeWay(last, live, want *value.Dict, place string) *value.Dict {
	patch := &value.Dict{}
	for _, key := range last.Names() {
		if !want.Has(key) && live.Has(key) {
			patch.Set(key, nil)
		}
	}
	for _, key := range want.Names() {
		wanted, present := want.Get(key), live.Get(key)
		if want.GetDict(key) != nil && live.GetDict(key) != nil {
			if inner := threeWay(last.GetDict(key), live.GetDict(key), want.GetDict(key), place+"."+key); inner.Len() > 0 {
				patch.Set(key, inner)
			}
			continue
		}
		if list, ok := wanted.(*value.List); ok && itemKey(place+"."+key) != "" && len(Dicts(last, key)) > 0 && len(list.Items) == len(Dicts(want, key)) {
			wanted = mergeItems(Dicts(last, key), Dicts(live, key), Dicts(want, key), place+"."+key)
		}
		if !same(wanted, present) {
			patch.Set(key, wanted)
		}
	}
	return patch
}

// mergeItems is threeWay for a list whose items have an identity. A merge patch takes the whole list.
func mergeItems(last, live, want []*value.Dict, place string) *value.List {
	find := func(items []*value.Dict, like *value.Dict) *value.Dict {
		at := slices.IndexFunc(items, func(item *value.Dict) bool { return identity(item, place) == identity(like, place) })
		if at < 0 {
			return nil
		}
		return items[at]
	}
	list := value.NewList()
	for _, item := range want {
		if before, present := find(last, item), find(live, item); before != nil && present != nil {
			item = merged(present, threeWay(before, present, item, place))
		}
		list.Append(item)
	}
	for _, item := range live {
		if find(want, item) == nil && find(last, item) == nil {
			list.Append(item)
		}
	}
	return list
}

// identity has the protocol too, since one port may be listed for both TCP and UDP.
func identity(item *value.Dict, place string) string {
	return value.Str(item.Get(itemKey(place))) + "/" + cmp.Or(item.GetString("protocol"), "TCP")
}

var podSpecList = regexp.MustCompile(`^(?:Pod|(?:Deployment|DaemonSet|StatefulSet|Job)\.spec\.template)\.spec\.(?:(?:c|initC|ephemeralC)ontainers\.)?(\w+)$`)

// itemKey returns the field that tells apart the items of the list at place, or "".
func itemKey(place string) string {
	switch place {
	case "Service.spec.ports":
		return "port"
	case "ServiceAccount.secrets", "MutatingWebhookConfiguration.webhooks", "ValidatingWebhookConfiguration.webhooks":
		return "name"
	}
	if match := podSpecList.FindStringSubmatch(place); match != nil {
		switch match[1] {
		case "containers", "initContainers", "ephemeralContainers", "volumes", "imagePullSecrets", "env":
			return "name"
		case "volumeMounts":
			return "mountPath"
		case "volumeDevices":
			return "devicePath"
		case "ports":
			return "containerPort"
		}
	}
	return ""
}

// merged returns object after a JSON merge patch.
func merged(object, patch *value.Dict) *value.Dict {
	object = object.Copy()
	for _, key := range patch.Names() {
		switch v := patch.Get(key).(type) {
		case nil:
			object.Delete(key)
		case *value.Dict:
			object.Set(key, merged(object.GetDict(key), v))
		default:
			object.Set(key, v)
		}
	}
	return object
}
