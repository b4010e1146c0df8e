package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/action"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/value"
)

func addHost() *action.Action {
	spec := module.Spec{
		Name: "add_host", Summary: "Add a host to the inventory for this run; other arguments become its variables", AnyOptions: true, FreeForm: true,
		Traits: trait.Computation, OncePerBatch: true,
		Options: []module.Option{
			{Name: "name", Aliases: []string{"host", "hostname"}, Required: true, Doc: "The host, with :port if need be."},
			{Name: "groups", Aliases: []string{"group", "groupname"}, Type: module.List, Doc: "Groups to put it in."},
		},
	}
	return define(spec, func(_ context.Context, task Task, args *value.Dict) (*value.Dict, error) {
		first := func(names ...string) value.Value {
			if i := slices.IndexFunc(names, args.Has); i >= 0 {
				return args.Get(names[i])
			}
			return nil
		}
		if stray, ok := args.Find(module.RawParams); ok {
			return nil, fmt.Errorf("Invalid raw parameters passed, requires a dictionary/mapping got %s", value.Repr(stray))
		}
		address := first("name", "hostname", "host")
		if !value.Truthy(address) {
			return nil, errors.New("name, host or hostname needs to be provided")
		}
		name, port, _ := inventory.ParseAddress(value.Str(address))
		if port != 0 {
			args.Set("ansible_ssh_port", port)
		}
		groups, err := groupList(first("groupname", "groups", "group"))
		if err != nil {
			return nil, err
		}
		shown, kept := &value.Dict{}, &value.Dict{}
		for _, key := range args.Names() {
			if !slices.Contains([]string{"name", "hostname", "groupname", "groups"}, key) {
				shown.Set(key, args.Get(key))
				kept.Set(key, stored(task, key, args.Get(key)))
			}
		}
		task.Effects().Membership = &Membership{Host: name, Vars: kept, Groups: groups}
		return value.DictOf("changed", false, "add_host", value.DictOf("host_name", name, "groups", groups, "host_vars", shown)), nil
	})
}

func groupList(v value.Value) (groups []string, err error) {
	items, isList := value.AsSlice(v)
	if text, isText := value.AsString(v); isText {
		items = value.StringList(strings.Split(text, ",")).Items
	} else if !isList && value.Truthy(v) {
		return nil, fmt.Errorf("Groups must be specified as a list, not %s.", value.Repr(v))
	}
	for _, item := range items {
		if name := strings.TrimSpace(value.Str(item)); name != "" && !slices.Contains(groups, name) {
			groups = append(groups, name)
		}
	}
	return groups, nil
}

func groupBy() *action.Action {
	return define(module.Spec{
		Name: "group_by", Summary: "Put the host in a group for this run",
		Traits: trait.Computation, InHostOrder: true,
		Options: []module.Option{
			{Name: "key", Required: true, Doc: "The group's name. Spaces become dashes."},
			{Name: "parents", Type: module.List, Elements: module.Str, Default: inventory.All, Doc: "The group's parents."},
		},
	}, func(_ context.Context, task Task, args *value.Dict) (*value.Dict, error) {
		group := strings.ReplaceAll(args.GetString("key"), " ", "-")
		parents, err := groupList(args.Get("parents"))
		if group == "" {
			err = errors.New("Invalid empty/false group name provided")
		}
		if err != nil {
			return nil, err
		}
		for i, parent := range parents {
			parents[i] = strings.ReplaceAll(parent, " ", "-")
		}
		task.Effects().Membership = &Membership{Host: task.HostName(), Groups: []string{group}, Parents: parents}
		return value.DictOf("changed", false, "add_group", group, "parent_groups", parents), nil
	})
}
