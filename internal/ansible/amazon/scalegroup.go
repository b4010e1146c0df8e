package amazon

import (
	"cmp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/value"
)

func scaleGroupModule() definition {
	return definition{
		Spec: module.Spec{
			Name: "autoscaling_group", Summary: "Keep or remove an Auto Scaling group, and replace its instances",
			MutuallyExclusive: [][]string{
				{"replace_all_instances", "replace_instances"}, {"replace_all_instances", "detach_instances"}, {"launch_config_name", "launch_template"},
			},
		},
		options: []option{
			text("name", "Its name.").also("group_name").required(), stateOption(), text("launch_config_name", "The launch configuration."),
			dict("launch_template", "Without a version, the one that is latest now.").with(text("launch_template_name"), text("launch_template_id"), text("version")),
			dict("mixed_instances_policy", "Several types, or Spot, with `launch_template`.").with(texts("instance_types"), dict("instances_distribution").with(
				text("on_demand_allocation_strategy"), number("on_demand_base_capacity"), number("on_demand_percentage_above_base_capacity"),
				text("spot_allocation_strategy"), number("spot_instance_pools"), text("spot_max_price"))),
			number("min_size", "The fewest instances."), number("max_size", "The most."), number("desired_capacity", "How many now. Otherwise left as it is."),
			texts("vpc_zone_identifier", "Subnets."), texts("availability_zones", "Zones. Without these or subnets, a new group has all."),
			text("placement_group", "Of a new group."), number("max_instance_lifetime", "In seconds."),
			texts("load_balancers", "Classic load balancers."), texts("target_group_arns", "Target groups."),
			text("health_check_type", "Who judges health.").oneOf("EC2", "ELB").or("EC2"), number("health_check_period", "Seconds of grace.").or(300),
			number("default_cooldown", "Seconds between scalings.").or(300), texts("termination_policies", "Which instances go first.").or("Default"),
			dicts("tags", "Dicts of tags. Instances get them too, unless the dict has `propagate_at_launch: false`."),
			flag("purge_tags", "Remove the other tags.").or(false), texts("suspend_processes", "The others are resumed."),
			flag("metrics_collection", "Whether `metrics_list` is collected.").or(false), text("metrics_granularity", "How often.").or("1Minute"),
			texts("metrics_list", "The metrics.").or(strings.Fields("GroupMinSize GroupMaxSize GroupDesiredCapacity GroupInServiceInstances" +
				" GroupPendingInstances GroupStandbyInstances GroupTerminatingInstances GroupTotalInstances")),
			text("notification_topic", "The ARN of an SNS topic."),
			texts("notification_types", "What it is told.").or(strings.Fields("autoscaling:EC2_INSTANCE_LAUNCH autoscaling:EC2_INSTANCE_LAUNCH_ERROR" +
				" autoscaling:EC2_INSTANCE_TERMINATE autoscaling:EC2_INSTANCE_TERMINATE_ERROR")),
			flag("replace_all_instances", "Replace the instances that are out of date.").or(false), texts("replace_instances", "Replace only these."),
			number("replace_batch_size", "How many at a time.").or(1),
			flag("lc_check", "Spare instances of the current launch configuration.").or(true), flag("lt_check", "Spare those of the current template and version.").or(true),
			texts("detach_instances", "Instances to let go, still running."), flag("decrement_desired_capacity", "Do not make up for those.").or(false),
			flag("wait_for_instances", "Wait until instances are in service, or gone.").or(true), number("wait_timeout", "Seconds for each wait.").or(300),
		},
		run: runScaleGroup,
	}
}

// scaleGroup is a job on one Auto Scaling group.
type scaleGroup struct {
	*job
	name string
}

func (g scaleGroup) read() *value.Dict {
	return first(g.list("autoscaling:DescribeAutoScalingGroups", "AutoScalingGroups", "AutoScalingGroupNames", []string{g.name}))
}

// tell runs an action on the group.
func (g scaleGroup) tell(action string, pairs ...any) *value.Dict {
	return g.call("autoscaling:"+action, append(pairs, "AutoScalingGroupName", g.name)...)
}

func runScaleGroup(j *job) *value.Dict {
	g := scaleGroup{j, j.text("name")}
	if integer(j.args, "replace_batch_size") < 1 {
		j.fail("replace_batch_size must be at least 1").at("replace_batch_size")
	}
	group := g.read()
	if j.absent() {
		return g.remove(group)
	}
	existed := group != nil
	if group.Has("Status") {
		j.fail("the group %s is being deleted", g.name).hint("wait until it is gone, and run the task again")
	}
	settings := g.settings()
	if existed {
		g.update(group, settings)
	} else if group = g.create(settings); j.check {
		return value.DictOf("msg", "Would have created AutoScalingGroup if not in check_mode.")
	}
	g.keepProcesses(group)
	g.keepMetrics(group)
	g.keepNotifications()
	g.awaitService(nil)
	if existed {
		g.changeMembers(settings)
	}
	result := scaleGroupResult(g.read())
	if j.check && j.changed {
		result.Set("msg", "Would have modified AutoScalingGroup if required if not in check_mode.")
	}
	return result
}

// settings returns what both making and updating a group take, without what the task leaves open.
func (g scaleGroup) settings() *value.Dict {
	s := project(g.args, "MinSize=min_size MaxSize=max_size DesiredCapacity=desired_capacity HealthCheckGracePeriod=health_check_period"+
		" HealthCheckType=health_check_type DefaultCooldown=default_cooldown MaxInstanceLifetime=max_instance_lifetime")
	with(s, "TerminationPolicies", g.nonEmpty("termination_policies"), "AvailabilityZones", g.nonEmpty("availability_zones"),
		"VPCZoneIdentifier", orNone(strings.Join(g.texts("vpc_zone_identifier"), ",")), "LaunchConfigurationName", g.nonEmpty("launch_config_name"))
	// In check mode, an earlier task may only have pretended to make what this one names.
	if name := g.text("launch_config_name"); name != "" && !g.check && !g.tryAwait(lagTime, func() bool { return g.findLaunchConfig(name) != nil }) {
		g.fail("No launch config found with name %s", name).at("launch_config_name").hint("make it with ec2_lc, in %s", g.client.Region)
	}
	if policy := g.args.GetDict("mixed_instances_policy"); policy != nil && g.has("launch_template") {
		types := listOf(textsIn(policy, "instance_types"), func(name string) *value.Dict { return value.DictOf("InstanceType", name) })
		s.Set("MixedInstancesPolicy", camel(value.DictOf("instances_distribution", policy.Get("instances_distribution"),
			"launch_template", value.DictOf("LaunchTemplateSpecification", g.template(), "Overrides", types))))
	} else if policy != nil {
		g.fail("mixed_instances_policy needs launch_template").at("mixed_instances_policy")
	} else if g.has("launch_template") {
		s.Set("LaunchTemplate", g.template())
	}
	return pick(s, s.Names()...)
}

func (g scaleGroup) template() *value.Dict {
	given := g.args.GetDict("launch_template")
	id, name := given.GetString("launch_template_id"), given.GetString("launch_template_name")
	if id+name == "" {
		g.fail("launch_template needs launch_template_name or launch_template_id").at("launch_template")
	}
	template := g.findTemplate(id, name)
	if template == nil && !g.check && !g.tryAwait(lagTime, func() bool { template = g.findTemplate(id, name); return template != nil }) {
		g.fail("No launch template found matching: %s", cmp.Or(id, name)).at("launch_template").hint("make it with ec2_launch_template, in %s", g.client.Region)
	}
	return value.DictOf("LaunchTemplateId", cmp.Or(template.GetString("LaunchTemplateId"), id, name),
		"Version", cmp.Or(given.GetString("version"), value.Str(max(1, integer(template, "LatestVersionNumber")))))
}

func (g scaleGroup) create(settings *value.Dict) (group *value.Dict) {
	if !g.flag("launch_config_name") && !g.has("launch_template") {
		g.fail("Missing either launch_config_name or launch_template for autoscaling group create")
	}
	if missing := without([]string{"min_size", "max_size"}, g.args.Names()); missing != nil {
		g.fail("Missing required arguments for autoscaling group create: %s", strings.Join(missing, ","))
	}
	request := with(settings.Copy(), "DesiredCapacity", cmp.Or(g.arg("desired_capacity"), g.arg("min_size")),
		"MaxInstanceLifetime", g.nonEmpty("max_instance_lifetime"), "PlacementGroup", g.nonEmpty("placement_group"),
		"LoadBalancerNames", g.arg("load_balancers"), "TargetGroupARNs", g.arg("target_group_arns"), "Tags", listOf(g.tags(), asIs))
	if !request.Has("VPCZoneIdentifier") && !request.Has("AvailabilityZones") {
		request.Set("AvailabilityZones", column(g.list("ec2:DescribeAvailabilityZones", "AvailabilityZones"), "ZoneName"))
	}
	g.showDiff(g.name, nil, snake(request))
	g.send("autoscaling:CreateAutoScalingGroup", with(request, "AutoScalingGroupName", g.name))
	g.settle("the new group", func() bool { group = g.read(); return group != nil })
	return group
}

func (g scaleGroup) update(group, settings *value.Dict) {
	g.keepGroupTags(group)
	g.keepAttached(group, "load_balancers", "LoadBalancerNames", "LoadBalancers")
	g.keepAttached(group, "target_group_arns", "TargetGroupARNs", "LoadBalancerTargetGroups")
	if differing := differences(group, settings); differing != nil {
		g.showDiff(g.name, snake(pick(group, differing...)), snake(pick(settings, differing...)))
		g.change(group, settings)
		settled := settings.Copy()
		settled.Delete("DesiredCapacity") // an autoscaler may change that at any time
		g.tryAwait(lagTime, func() bool { return differences(g.read(), settled) == nil })
	}
}

// change updates a group. It repeats where the group runs, which servers that imitate AWS otherwise forget.
func (g scaleGroup) change(group, settings *value.Dict) {
	request := with(settings.Copy(), "AutoScalingGroupName", g.name)
	if !request.Has("VPCZoneIdentifier") && !request.Has("AvailabilityZones") {
		if request.Update(pick(group, "AvailabilityZones")); group.GetString("VPCZoneIdentifier") != "" {
			request.Update(pick(group, "VPCZoneIdentifier"))
		}
	}
	g.send("autoscaling:UpdateAutoScalingGroup", request)
}

// differences returns the names of the settings that the group does not have.
func differences(group, settings *value.Dict) []string {
	differing := slices.DeleteFunc(settings.Names(), func(name string) bool {
		switch name {
		case "AvailabilityZones":
			return sameSet(textsIn(group, name), textsIn(settings, name))
		case "VPCZoneIdentifier":
			return sameSet(strings.Split(group.GetString(name), ","), strings.Split(settings.GetString(name), ","))
		case "MaxInstanceLifetime":
			return integer(group, name) == integer(settings, name)
		}
		return covers(group.Get(name), settings.Get(name))
	})
	return append([]string(nil), differing...)
}

// covers reports whether held has all that is wanted. AWS adds names and defaults to its dicts.
func covers(held, wanted value.Value) bool {
	switch wanted := wanted.(type) {
	case *value.Dict:
		fields, _ := held.(*value.Dict)
		return !slices.ContainsFunc(wanted.Names(), func(name string) bool { return !covers(fields.Get(name), wanted.Get(name)) })
	case *value.List:
		items, _ := value.AsSlice(held)
		return slices.EqualFunc(items, wanted.Items, covers)
	}
	return value.Equal(held, wanted)
}

func (g scaleGroup) remove(group *value.Dict) *value.Dict {
	if group == nil {
		return nil
	}
	if !group.Has("Status") { // or else it is on its way out
		if g.flag("wait_for_instances") {
			g.tell("UpdateAutoScalingGroup", "MinSize", 0, "MaxSize", 0, "DesiredCapacity", 0)
			g.await("old instances to terminate", func() bool { return len(aws.Items(g.read(), "Instances")) == 0 })
		}
		g.tell("DeleteAutoScalingGroup", "ForceDelete", !g.flag("wait_for_instances"))
	}
	if g.await("ASG to delete", func() bool { return g.read() == nil }); g.check {
		return value.DictOf("msg", "Would have deleted AutoScalingGroup if not in check_mode.")
	}
	return nil
}
