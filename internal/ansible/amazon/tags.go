package amazon

import (
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/value"
)

func tagModule() definition {
	return definition{
		Spec: module.Spec{Name: "ec2_tag", Summary: "Set or remove the tags of an EC2 resource"},
		options: []option{
			text("resource", "Its ID.").required(), dict("tags", "To remove a tag whatever its value, give it none.").required(),
			flag("purge_tags", "Remove the other tags.").or(false), stateOption(),
		},
		run: runTag,
	}
}

func runTag(j *job) *value.Dict {
	id, given := j.text("resource"), j.args.GetDict("tags")
	current, result := j.readTags(id), &value.Dict{}
	added, removed := tagChanges(current, given, j.flag("purge_tags"))
	if j.absent() {
		added, removed = nil, &value.Dict{}
		for key, v := range given.All() {
			if old, has := current.Find(value.Str(key)); has && (v == nil || value.Equal(old, v)) {
				removed.Set(value.Str(key), old)
			}
		}
	} else {
		result.Set("added_tags", added)
	}
	if j.absent() || removed.Len() > 0 {
		result.Set("removed_tags", removed)
	}
	return with(result, "tags", j.changeTags(id, current, added, removed))
}

func (j *job) readTags(id string) *value.Dict {
	return tagsOf(j.call("ec2:DescribeTags", "Filters", j.filter("resource-id", id)))
}

func tagChanges(current, wanted *value.Dict, purge bool) (added, removed *value.Dict) {
	added, removed = &value.Dict{}, &value.Dict{}
	for key, v := range current.All() {
		if purge && !strings.HasPrefix(value.Str(key), "aws:") { // those are AWS's own
			removed.Set(key, v)
		}
	}
	for key, v := range wanted.All() {
		removed.Delete(value.Str(key))
		if current.Get(value.Str(key)) != value.Str(v) {
			added.Set(value.Str(key), v)
		}
	}
	return added, removed
}

// changeTags returns the tags that the resource has afterwards.
func (j *job) changeTags(id string, current, added, removed *value.Dict) *value.Dict {
	if added.Len()+removed.Len() == 0 {
		return current
	}
	expected := current.Copy()
	for _, key := range removed.Names() {
		expected.Delete(key)
	}
	for key, v := range added.All() {
		expected.Set(key, value.Str(v))
	}
	j.showDiff("tags of "+id, current, expected)
	if removed.Len() > 0 { // first, to stay within the limit of 50
		j.call("ec2:DeleteTags", "Resources", []string{id}, "Tags", listOf(removed.Names(), func(key string) *value.Dict { return value.DictOf("Key", key) }))
	}
	if added.Len() > 0 {
		j.call("ec2:CreateTags", "Resources", []string{id}, "Tags", tagList(added))
	}
	j.settle("the tags of "+id, func() bool {
		current = j.readTags(id)
		missing, _ := tagChanges(current, added, false)
		return missing.Len() == 0 && pick(current, removed.Names()...).Len() == 0
	})
	return current
}

// wantedTags returns the tags option with, if the module's name option is a tag, that as Name.
func (j *job) wantedTags(nameIsTag bool) *value.Dict {
	tags := j.args.GetDict("tags").Copy()
	if nameIsTag && j.text("name") != "" {
		tags.Set("Name", j.text("name"))
	}
	return tags
}

// keepTags carries out the options tags and purge_tags.
func (j *job) keepTags(id string, wanted *value.Dict) {
	if j.has("tags") || wanted.Len() > 0 {
		current := j.readTags(id)
		added, removed := tagChanges(current, wanted, j.has("tags") && j.flag("purge_tags"))
		j.changeTags(id, current, added, removed)
	}
}

func tagList(tags *value.Dict) *value.List {
	list := &value.List{}
	for key, v := range tags.All() {
		list.Append(value.DictOf("Key", value.Str(key), "Value", value.Str(v)))
	}
	return list
}

// tagSpecifications tags resources as they are made, so that none is ever without its tags.
func tagSpecifications(tags *value.Dict, kinds ...string) value.Value {
	if tags.Len() == 0 {
		return nil
	}
	return listOf(kinds, func(kind string) *value.Dict { return value.DictOf("ResourceType", kind, "Tags", tagList(tags)) })
}
