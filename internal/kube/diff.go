package kube

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/value"
)

// essence returns object without what changes though nobody asked for it.
func essence(object *value.Dict, r Resource) *value.Dict {
	if object == nil {
		return nil
	}
	owners := value.NewList()
	for _, entry := range Dicts(object, "metadata", "managedFields") {
		if entry.GetString("operation") == "Apply" && !entry.Has("subresource") {
			owners.Append(merged(entry, value.DictOf("time", nil)))
		}
	}
	slices.SortFunc(owners.Items, func(a, b value.Value) int {
		return strings.Compare(a.(*value.Dict).GetString("manager"), b.(*value.Dict).GetString("manager"))
	})
	object = merged(object, value.DictOf("metadata", value.DictOf("resourceVersion", nil, "generation", nil, "managedFields", owners)))
	if r.hasStatus {
		object.Delete("status")
	}
	return object
}

// Differs reports whether the object has changed in more than what the server keeps up by itself.
func (o *Outcome) Differs() bool {
	return !same(essence(o.Before, o.Resource), essence(o.After, o.Resource))
}

// Diff returns the parts of the object that differ, before and after. It shows which of a Secret's keys
// changed, but no value.
func (o *Outcome) Diff() (before, after *value.Dict) {
	noise := value.DictOf("metadata", value.DictOf("managedFields", nil, "uid", nil, "creationTimestamp", nil))
	side := func(object *value.Dict) *value.Dict {
		if object == nil {
			return &value.Dict{}
		}
		object = clone(merged(essence(object, o.Resource), noise))
		// It repeats the whole definition, a Secret's data included.
		if annotations := object.GetDict("metadata").GetDict("annotations"); annotations.Has(lastApplied) {
			if annotations.Delete(lastApplied); annotations.Len() == 0 {
				object.GetDict("metadata").Delete("annotations")
			}
		}
		return object
	}
	before, after = differences(side(o.Before), side(o.After))
	if o.Resource.Kind == "Secret" {
		conceal(before, "(hidden, before)")
		conceal(after, "(hidden, after)")
	}
	return before, after
}

func differences(a, b *value.Dict) (onlyA, onlyB *value.Dict) {
	onlyA, onlyB = a.Copy(), b.Copy()
	for _, key := range a.Names() {
		if b.Has(key) && same(a.Get(key), b.Get(key)) {
			onlyA.Delete(key)
			onlyB.Delete(key)
		} else if a.GetDict(key) != nil && b.GetDict(key) != nil {
			innerA, innerB := differences(a.GetDict(key), b.GetDict(key))
			onlyA.Set(key, innerA)
			onlyB.Set(key, innerB)
		}
	}
	return onlyA, onlyB
}

func conceal(secret *value.Dict, placeholder string) {
	for _, section := range []string{"data", "stringData"} {
		if secret.Get(section) != nil && secret.GetDict(section) == nil {
			secret.Set(section, placeholder)
		}
		for _, key := range secret.GetDict(section).Names() {
			secret.GetDict(section).Set(key, placeholder)
		}
	}
}

// withoutSecrets cuts short a refusal that quotes a Secret, as the server's answer to a bad patch does.
func withoutSecrets(err error, want *value.Dict) error {
	refusal, ok := errors.AsType[*StatusError](err)
	if !ok || want.GetString("kind") != "Secret" {
		return err
	}
	message := refusal.Message
	// The quoted object holds the live data too.
	if start, end := strings.Index(message, `Invalid value: "`), strings.LastIndex(message, `": `); start >= 0 && end > start && strings.Contains(message, "patch: ") {
		message = message[:start] + "Invalid value" + message[end+1:]
	}
	for _, section := range []string{"data", "stringData"} {
		for _, v := range want.GetDict(section).All() {
			if text := value.Str(v); len(text) >= 4 {
				message = strings.NewReplacer(text, "********", base64.StdEncoding.EncodeToString([]byte(text)), "********").Replace(message)
			}
		}
	}
	refusal.Message = message
	return err
}
