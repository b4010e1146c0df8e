package kube

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

// alreadyApplied reports whether a server-side apply of want would do nothing: the manager owns just the
// fields that want has, and they have want's values. When in doubt it says no, and the server decides.
func alreadyApplied(live, want *value.Dict, manager string) bool {
	// Nobody owns the fields that identify an object.
	owned := merged(want, value.DictOf("apiVersion", nil, "kind", nil, "metadata", value.DictOf("name", nil, "namespace", nil)))
	if owned.GetDict("metadata").Len() == 0 {
		owned.Delete("metadata")
	}
	for _, entry := range Dicts(live, "metadata", "managedFields") {
		if entry.GetString("manager") == manager && entry.GetString("operation") == "Apply" && !entry.Has("subresource") {
			return entry.GetString("apiVersion") == want.GetString("apiVersion") && ownsFields(entry.GetDict("fieldsV1"), live, owned)
		}
	}
	// The manager kubectl also inherits the fields of a client-side apply.
	return live != nil && owned.Len() == 0 && manager != "kubectl"
}

// owns compares one value with its set of fields, which is empty for a value that is owned as a whole.
func owns(fields *value.Dict, live, want value.Value) bool {
	if fields == nil {
		return false
	} else if fields.Len() == 0 {
		return same(live, want)
	}
	switch want := want.(type) {
	case *value.Dict:
		present, ok := live.(*value.Dict)
		return ok && ownsFields(fields, present, want)
	case *value.List:
		present, ok := live.(*value.List)
		return ok && ownsItems(fields, present.Items, want.Items)
	}
	return false
}

// members leaves out ".", which stands for the container itself.
func members(fields *value.Dict) []string {
	return slices.DeleteFunc(fields.Names(), func(name string) bool { return name == "." })
}

func ownsFields(fields, live, want *value.Dict) bool {
	return len(members(fields)) == want.Len() && !slices.ContainsFunc(want.Names(), func(key string) bool {
		return !owns(fields.GetDict("f:"+key), live.Get(key), want.Get(key))
	})
}

// ownsItems takes only a list that nobody else added to, since an apply may reorder any other.
func ownsItems(fields *value.Dict, live, want []value.Value) bool {
	unmatched := members(fields)
	if len(unmatched) != len(want) || len(live) != len(want) {
		return false
	}
	for i, item := range live {
		at := slices.IndexFunc(unmatched, func(member string) bool { return designates(member, item) })
		if at < 0 || !owns(fields.GetDict(unmatched[at]), item, want[i]) {
			return false
		}
		unmatched = slices.Delete(unmatched, at, at+1)
	}
	return true
}

// designates reports whether a member such as k:{"name":"a"} or v:"a" stands for item.
func designates(member string, item value.Value) bool {
	form, text, _ := strings.Cut(member, ":")
	key, err := pyjson.Decode(text)
	if err != nil || form == "v" {
		return err == nil && same(key, item)
	}
	keys, _ := key.(*value.Dict)
	present, ok := item.(*value.Dict)
	return form == "k" && ok && keys != nil && same(merged(present, keys), present)
}
