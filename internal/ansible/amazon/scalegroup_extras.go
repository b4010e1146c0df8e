package amazon

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/value"
)

func (g scaleGroup) tags() (tags []*value.Dict) {
	for _, set := range aws.Items(g.args, "tags") {
		propagate := !set.Has("propagate_at_launch") || value.Truthy(set.Get("propagate_at_launch"))
		for key, v := range set.All() {
			if name := value.Str(key); name != "propagate_at_launch" {
				tags = slices.DeleteFunc(tags, func(earlier *value.Dict) bool { return earlier.Get("Key") == name })
				tags = append(tags, value.DictOf("ResourceId", g.name, "ResourceType", "auto-scaling-group",
					"Key", name, "Value", value.Str(v), "PropagateAtLaunch", propagate))
			}
		}
	}
	return tags
}

func (g scaleGroup) keepGroupTags(group *value.Dict) {
	held, wanted := aws.Items(group, "Tags"), g.tags()
	others := slices.DeleteFunc(slices.Clone(held), func(tag *value.Dict) bool { return len(where(wanted, "Key", tag.Get("Key"))) > 0 })
	var kept, removed []*value.Dict
	for _, tag := range others {
		if g.flag("purge_tags") && !strings.HasPrefix(tag.GetString("Key"), "aws:") {
			removed = append(removed, tag)
		} else {
			kept = append(kept, tag)
		}
	}
	if removed != nil {
		g.call("autoscaling:DeleteTags", "Tags", listOf(removed, asIs))
	}
	if slices.ContainsFunc(wanted, func(tag *value.Dict) bool { return !covers(first(where(held, "Key", tag.Get("Key"))), tag) }) {
		g.call("autoscaling:CreateOrUpdateTags", "Tags", listOf(wanted, asIs))
	}
	g.showDiff("tags of "+g.name, shownTags(held), shownTags(append(kept, wanted...)))
}

func shownTags(tags []*value.Dict) *value.Dict {
	shown := &value.Dict{}
	for _, tag := range tags {
		if shown.Set(tag.Get("Key"), tag.Get("Value")); tag.Get("PropagateAtLaunch") != true {
			shown.Set(tag.Get("Key"), tag.GetString("Value")+" (not propagated)")
		}
	}
	return shown
}

func (g scaleGroup) keepAttached(group *value.Dict, option, field, noun string) {
	if !g.has(option) {
		return
	}
	const mostPerRequest = 10
	held, wanted := textsIn(group, field), g.texts(option)
	for batch := range slices.Chunk(without(held, wanted), mostPerRequest) {
		g.tell("Detach"+noun, field, batch)
	}
	for batch := range slices.Chunk(without(wanted, held), mostPerRequest) {
		g.tell("Attach"+noun, field, batch)
	}
}

func (g scaleGroup) keepProcesses(group *value.Dict) {
	held, wanted := column(aws.Items(group, "SuspendedProcesses"), "ProcessName"), g.texts("suspend_processes")
	if resumed := without(held, wanted); resumed != nil {
		g.tell("ResumeProcesses", "ScalingProcesses", resumed)
	}
	if without(wanted, held) != nil {
		g.tell("SuspendProcesses", "ScalingProcesses", wanted)
	}
}

func (g scaleGroup) keepMetrics(group *value.Dict) {
	held, listed := column(aws.Items(group, "EnabledMetrics"), "Metric"), g.texts("metrics_list")
	all := len(listed) == 0 // as AWS reads an empty list
	if g.flag("metrics_collection") && (without(listed, held) != nil || (all && len(held) == 0)) {
		g.tell("EnableMetricsCollection", "Metrics", listed, "Granularity", g.arg("metrics_granularity"))
	} else if !g.flag("metrics_collection") && len(held) > 0 && (all || len(without(held, listed)) < len(held)) {
		g.tell("DisableMetricsCollection", "Metrics", listed)
	}
}

func (g scaleGroup) keepNotifications() {
	if !g.flag("notification_topic") {
		return
	}
	held := g.list("autoscaling:DescribeNotificationConfigurations", "NotificationConfigurations", "AutoScalingGroupNames", []string{g.name})
	if !sameSet(column(where(held, "TopicARN", g.arg("notification_topic")), "NotificationType"), g.texts("notification_types")) {
		g.tell("PutNotificationConfiguration", "TopicARN", g.arg("notification_topic"), "NotificationTypes", g.arg("notification_types"))
	}
}
