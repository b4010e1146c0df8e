package amazon

import (
	"cmp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

func scaleGroupInfoModule() definition {
	return definition{
		Spec: module.Spec{Name: "autoscaling_group_info", Traits: trait.Probe, Summary: "List Auto Scaling groups"},
		options: []option{
			text("name", "A regular expression that the name starts with.").also("group_name"), dict("tags", "Tags that a group must have."),
		},
		run: runScaleGroupInfo,
	}
}

func runScaleGroupInfo(j *job) *value.Dict {
	pattern, err := pyre.Compile("^"+j.text("name"), 0)
	if err != nil {
		j.fail("name is not a regular expression: %w", err).at("name").hint("pass a plain name through regex_escape")
	}
	results := &value.List{}
	for _, group := range j.list("autoscaling:DescribeAutoScalingGroups", "AutoScalingGroups") {
		match, err := pattern.Search(group.GetString("AutoScalingGroupName"))
		if j.note(err); match == nil || !covers(tagsOf(group), j.args.GetDict("tags").Copy()) {
			continue
		}
		hooks := scaleGroup{j, group.GetString("AutoScalingGroupName")}.tell("DescribeLifecycleHooks")
		info := with(snake(group), "target_group_names", targetGroupNames(group), "lifecycle_hooks", listOf(aws.Items(hooks, "LifecycleHooks"), asIs))
		if name := group.Get("LaunchConfigurationName"); name != nil {
			info.Set("launch_config_name", name)
		}
		results.Append(info)
	}
	return value.DictOf("results", results)
}

// targetGroupNames reads them from the ARNs, which end in targetgroup/NAME/ID.
func targetGroupNames(group *value.Dict) *value.List {
	return listOf(textsIn(group, "TargetGroupARNs"), func(arn string) string {
		_, rest, _ := strings.Cut(arn, "/")
		name, _, _ := strings.Cut(rest, "/")
		return name
	})
}

// scaleGroupResult is a group as autoscaling_group returns it.
func scaleGroupResult(group *value.Dict) *value.Dict {
	members, facts := aws.Items(group, "Instances"), &value.Dict{}
	for _, member := range members {
		fields := project(member, "health_status=HealthStatus lifecycle_state=LifecycleState launch_config_name=LaunchConfigurationName launch_template=LaunchTemplate")
		facts.Set(member.Get("InstanceId"), pick(fields, fields.Names()...))
	}
	metrics := aws.Items(group, "EnabledMetrics")
	slices.SortFunc(metrics, func(a, b *value.Dict) int { return cmp.Compare(a.GetString("Metric"), b.GetString("Metric")) })
	healthy := len(where(members, "HealthStatus", "Healthy"))
	inState := func(state string) int { return len(where(members, "LifecycleState", state)) }
	result := with(project(group, "auto_scaling_group_name=AutoScalingGroupName auto_scaling_group_arn=AutoScalingGroupARN"+
		" availability_zones=AvailabilityZones created_time=CreatedTime load_balancers=LoadBalancerNames tags=Tags"+
		" max_instance_lifetime=MaxInstanceLifetime min_size=MinSize max_size=MaxSize desired_capacity=DesiredCapacity"+
		" default_cooldown=DefaultCooldown healthcheck_grace_period=HealthCheckGracePeriod healthcheck_type=HealthCheckType"+
		" termination_policies=TerminationPolicies target_group_arns=TargetGroupARNs vpc_zone_identifier=VPCZoneIdentifier metrics_collection=EnabledMetrics"),
		"instances", column(members, "InstanceId"), "instance_facts", facts, "target_group_names", targetGroupNames(group),
		"healthy_instances", healthy, "unhealthy_instances", len(members)-healthy, "viable_instances", len(viable(members)),
		"in_service_instances", inState("InService"), "pending_instances", inState("Pending"), "terminating_instances", inState("Terminating"))
	if len(metrics) > 0 {
		result.Set("metrics_collection", listOf(metrics, asIs))
	}
	if name := group.Get("LaunchConfigurationName"); name != nil {
		result.Set("launch_config_name", name)
	} else {
		result.Set("launch_template", group.Get("LaunchTemplate"))
	}
	if policy := group.GetDict("MixedInstancesPolicy"); policy.Len() > 0 {
		with(result, "mixed_instances_policy_full", snake(policy),
			"mixed_instances_policy", column(aws.Items(policy.GetDict("LaunchTemplate"), "Overrides"), "InstanceType"))
	}
	return result
}
