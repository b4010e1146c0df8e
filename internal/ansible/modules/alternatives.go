package modules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/alternatives"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
)

func alternativesModule() *module.Module {
	return define(module.Spec{
		Name: "alternatives", Collection: generalCollection, Summary: "Offer or select what a command's link leads to.", CheckMode: true,
		Traits:        trait.Repeatable,
		RequiredOneOf: [][]string{{"path", "family"}},
		Options: []module.Option{
			{Name: "name", Required: true, Doc: "The group of alternatives."},
			{Name: "path", Type: module.Path, Doc: "The real program."},
			{Name: "family", Doc: "The family of programs, on Red Hat."},
			{Name: "link", Type: module.Path, Doc: "The link; needed for a new group, and on Red Hat."},
			{Name: "priority", Type: module.Int, Doc: "The priority; 50 for a new path."},
			{Name: "state", Default: "selected", Choices: []string{"present", "selected", "absent", "auto"}, Doc: "`selected` also pins the link to it, and `auto` unpins the link."},
			{Name: "subcommands", Aliases: []string{"slaves"}, Type: module.List, Elements: module.Dict, Doc: "Links that follow, each with a `name`, a `link` and a `path`."},
		},
	}, runAlternatives)
}

func (t *task) wantedChoice(have *alternatives.Choice) (alternatives.Choice, error) {
	want := alternatives.Choice{Path: t.Str("path"), Family: t.Str("family"), Priority: int(t.Int("priority"))}
	if !t.Has("priority") {
		want.Priority = cmp.Or(have, &alternatives.Choice{Priority: 50}).Priority
	}
	given, err := t.subOptions("subcommands", module.Spec{Options: []module.Option{
		{Name: "name", Required: true}, {Name: "path", Type: module.Path, Required: true}, {Name: "link", Type: module.Path, Required: true},
	}})
	for _, f := range given {
		want.Followers = append(want.Followers, alternatives.Follower{Name: f.GetString("name"), Path: f.GetString("path"), Link: f.GetString("link")})
	}
	return want, err
}

func sameFollowers(have, want []alternatives.Follower) bool {
	return len(have) == len(want) && !slices.ContainsFunc(have, func(h alternatives.Follower) bool {
		return !slices.ContainsFunc(want, func(w alternatives.Follower) bool {
			return h.Name == w.Name && h.Path == w.Path && cmp.Or(h.Link, w.Link) == w.Link
		})
	})
}

func describeChoice(choice alternatives.Choice, link string) *value.Dict {
	about := value.DictOf("state", "present", "path", choice.Path, "priority", choice.Priority, "link", link)
	var followers []value.Value
	for _, f := range choice.Followers {
		followers = append(followers, value.DictOf("name", f.Name, "path", f.Path, "link", f.Link))
	}
	if followers != nil {
		about.Set("subcommands", value.NewList(followers...))
	}
	return about
}

func runAlternatives(t *task) (*value.Dict, error) {
	name, path, state := t.Str("name"), t.Str("path"), t.Str("state")
	manager := alternatives.Manager{Env: t.env, Name: name}
	group, err := manager.Read(t.ctx)
	if err != nil {
		return nil, err
	}
	have := group.Choices[path]
	want, err := t.wantedChoice(have)
	if err != nil {
		return nil, err
	}
	before, after := &value.Dict{}, &value.Dict{}
	if have != nil {
		if before = describeChoice(*have, group.Link); group.Manual && group.Current != path {
			before.Set("state", "selected")
		}
	} else if group.Choices != nil {
		before.Set("state", "absent")
	}
	var steps []string
	if state != "absent" && path != "" && (have == nil || have.Priority != want.Priority || (t.Has("subcommands") && !sameFollowers(have.Followers, want.Followers))) {
		link := cmp.Or(t.Str("link"), group.Link)
		if !files.Exists(t.at(path)) {
			return nil, fmt.Errorf("Specified path %s does not exist", path)
		} else if link == "" {
			return nil, errors.New("Needed to install the alternative, but unable to do so as we are missing the link")
		} else if err := manager.Install(t.ctx, link, want); err != nil {
			return nil, withCommand(err)
		}
		steps, after = append(steps, fmt.Sprintf("Install alternative '%s' for '%s'.", path, name)), describeChoice(want, link)
		after.Set("family", t.Args.Get("family"))
	}
	current := group.Choices[group.Current]
	switch isSelected := current != nil && (current.Path == path || (want.Family != "" && current.Family == want.Family)); {
	case state == "absent" && have != nil:
		steps, err = append(steps, fmt.Sprintf("Remove alternative '%s' from '%s'.", path, name)), manager.Remove(t.ctx, path)
		after.Set("state", "absent")
	case state == "selected" && !isSelected:
		choice := cmp.Or(path, want.Family)
		steps, err = append(steps, fmt.Sprintf("Set alternative '%s' for '%s'.", choice, name)), manager.Select(t.ctx, choice)
		after.Set("state", "selected")
	case state == "auto" && group.Manual:
		steps, err = append(steps, fmt.Sprintf("Set alternative to auto for '%s'.", name)), manager.Automate(t.ctx)
		after.Set("state", "present")
	}
	if err != nil {
		return nil, withCommand(err)
	} else if !t.Diff {
		before, after = &value.Dict{}, &value.Dict{}
	}
	return value.DictOf("changed", steps != nil, "diff", value.DictOf("before", before, "after", after), "msg", strings.Join(steps, " ")), nil
}
