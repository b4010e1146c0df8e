package kube

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Defaults fill in what a definition leaves out.
type Defaults struct{ APIVersion, Kind, Namespace, Name, GenerateName string }

// Documents reads YAML documents, or JSON, leaving out the empty ones. File names the text in errors.
func Documents(text, file string) (documents []*yaml.Node, err error) {
	// Some CRDs list a bare = among their choices, which YAML 1.1 gives a type of its own.
	bareEquals := func(tag, text string) (string, string) {
		if text == "=" {
			return "!!str", text
		}
		return tag, text
	}
	nodes, err := yaml.ParseAll([]byte(text), file, yaml.Dialect{Retag: bareEquals})
	if err != nil {
		// Not all JSON is YAML 1.1.
		parsed, jsonErr := pyjson.Decode(strings.TrimPrefix(text, "\ufeff"))
		if jsonErr != nil {
			return nil, located(diag.Locate(err).Pos, err)
		}
		nodes = []*yaml.Node{yaml.NodeOf(parsed, diag.Pos{File: file})}
	}
	for _, node := range nodes {
		if value.Truthy(node.Value) {
			documents = append(documents, node)
		}
	}
	return documents, nil
}

// located puts the position in the message, so that it survives the way from a host, and so that no line
// of a Secret is shown.
func located(pos diag.Pos, err error) error {
	if !pos.IsKnown() {
		return err
	}
	return fmt.Errorf("%s: %s", pos, err.Error())
}

// Objects returns copies of the objects that documents define, with lists such as PodList taken apart.
func Objects(documents []*yaml.Node, defaults Defaults) (objects []*value.Dict, err error) {
	for _, document := range documents {
		given, ok := document.Value.(*value.Dict)
		if !ok {
			return nil, located(document.Pos, fmt.Errorf("an object must be a mapping with a kind, not a %s", value.TypeName(document.Value)))
		}
		// A custom kind may end in List too, but has no items.
		if itemKind, isList := strings.CutSuffix(given.GetString("kind"), "List"); isList && (given.Has("items") || itemKind == "") {
			items := document.Get("items")
			if items.IsNull() {
				continue
			} else if !items.IsList() {
				return nil, located(items.Pos, fmt.Errorf("the items of a %sList must be a list", itemKind))
			}
			inner := defaults
			inner.Kind, inner.APIVersion = itemKind, cmp.Or(given.GetString("apiVersion"), defaults.APIVersion)
			more, err := Objects(items.Items, inner)
			if err != nil {
				return nil, err
			}
			objects = append(objects, more...)
			continue
		}
		object, err := complete(given, defaults)
		if err != nil {
			return nil, located(document.Pos, err)
		}
		objects = append(objects, object)
	}
	return objects, nil
}

func complete(given *value.Dict, defaults Defaults) (*value.Dict, error) {
	object, err := Plain(given)
	if err != nil {
		return nil, err
	}
	if object.Get("metadata") != nil && object.GetDict("metadata") == nil {
		return nil, fmt.Errorf("metadata must be a mapping, not a %s", value.TypeName(object.Get("metadata")))
	}
	metadata := Section(object, "metadata")
	for _, field := range []struct {
		in            *value.Dict
		key, fallback string
	}{
		{object, "kind", defaults.Kind}, {object, "apiVersion", defaults.APIVersion}, {metadata, "namespace", defaults.Namespace},
		{metadata, "name", defaults.Name}, {metadata, "generateName", defaults.GenerateName},
	} {
		v, found := field.in.Find(field.key)
		if _, isText := v.(string); v != nil && !isText {
			return nil, fmt.Errorf("%s must be text, not the %s %s; put it in quotes", field.key, value.TypeName(v), value.Repr(v))
		} else if !found && field.fallback != "" {
			field.in.Set(field.key, field.fallback)
		}
	}
	for _, key := range []string{"kind", "apiVersion"} {
		if object.GetString(key) == "" {
			return nil, fmt.Errorf("the object has no %s", key)
		}
	}
	return object, nil
}

// withoutServerFields returns an exported object without what its server added. Any other is returned as it is.
func withoutServerFields(object *value.Dict, r Resource) *value.Dict {
	metadata := object.GetDict("metadata")
	if metadata.Get("uid") == nil && metadata.Get("creationTimestamp") == nil && metadata.Get("selfLink") == nil && metadata.Get("managedFields") == nil {
		return object
	}
	object = clone(object)
	metadata = object.GetDict("metadata")
	for key := range strings.FieldsSeq("uid resourceVersion creationTimestamp selfLink managedFields generation deletionTimestamp deletionGracePeriodSeconds") {
		metadata.Delete(key)
	}
	if annotations := metadata.GetDict("annotations"); annotations != nil {
		for _, key := range []string{lastApplied, "deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation"} {
			annotations.Delete(key)
		}
		if annotations.Len() == 0 {
			metadata.Delete("annotations")
		}
	}
	if r.hasStatus {
		object.Delete("status")
	}
	return object
}
