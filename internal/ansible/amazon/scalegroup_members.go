package amazon

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/value"
)

func (g scaleGroup) await(what string, done func() bool) {
	if !g.tryAwait(g.timeout(), done) {
		g.fail("Waited too long for %s.", what).
			hint("raise wait_timeout, or see why: aws autoscaling describe-scaling-activities --auto-scaling-group-name '%s'", g.name)
	}
}

func viable(members []*value.Dict) []*value.Dict {
	return where(where(members, "LifecycleState", "InService"), "HealthStatus", "Healthy")
}

// awaitService waits until the instances in gone have left, and the group has all it wants in service.
func (g scaleGroup) awaitService(gone []string) {
	if !g.flag("wait_for_instances") {
		return
	}
	var group *value.Dict
	g.await("new instances to become viable", func() bool {
		group = g.read()
		members := aws.Items(group, "Instances")
		var capacity int64
		for _, member := range viable(members) {
			weight, _ := value.ToInt(cmp.Or(member.Get("WeightedCapacity"), "1"))
			units, _ := weight.(int64)
			capacity += units
		}
		return len(without(gone, column(members, "InstanceId"))) == len(gone) && capacity >= integer(group, "DesiredCapacity")
	})
	if group.Get("HealthCheckType") != "ELB" {
		return
	}
	g.await("ELB instances to be healthy", func() bool {
		group = g.read()
		// While instances are replaced, each new one must take traffic before an old one goes.
		needed := integer(group, "MinSize")
		if gone != nil {
			needed = int64(len(viable(aws.Items(group, "Instances"))))
		}
		return int64(len(g.takingTraffic(group))) >= needed
	})
}

// takingTraffic returns the instances that all the group's load balancers call healthy.
func (g scaleGroup) takingTraffic(group *value.Dict) []string {
	ids := column(viable(aws.Items(group, "Instances")), "InstanceId")
	for _, name := range textsIn(group, "LoadBalancerNames") {
		states := g.list("elasticloadbalancing:DescribeInstanceHealth", "InstanceStates", "LoadBalancerName", name)
		ids = without(ids, without(ids, column(where(states, "State", "InService"), "InstanceId")))
	}
	for _, arn := range textsIn(group, "TargetGroupARNs") {
		targets := g.list("elasticloadbalancing:DescribeTargetHealth", "TargetHealthDescriptions", "TargetGroupArn", arn)
		healthy := where(targets, "TargetHealth.State", "healthy")
		ids = slices.DeleteFunc(ids, func(id string) bool { return len(where(healthy, "Target.Id", id)) == 0 })
	}
	return ids
}

func (g scaleGroup) changeMembers(settings *value.Dict) {
	replacing := g.flag("replace_all_instances") || g.flag("replace_instances")
	if !replacing && !g.flag("detach_instances") {
		return
	}
	if !g.flag("launch_config_name") && !g.has("launch_template") {
		g.warn("no instance of " + g.name + " was replaced or detached: as in Ansible, that needs launch_template or launch_config_name")
		return
	}
	if replacing {
		group := g.read()
		g.replace(group, g.outdated(group, settings))
	}
	leaving := g.texts("detach_instances")
	leaving = without(leaving, without(leaving, column(staying(g.read()), "InstanceId")))
	for batch := range slices.Chunk(leaving, 20) { // the most that a request takes
		g.tell("DetachInstances", "InstanceIds", batch, "ShouldDecrementDesiredCapacity", g.flag("decrement_desired_capacity"))
	}
}

// staying returns the instances that are not on their way out of the group.
func staying(group *value.Dict) []*value.Dict {
	return slices.DeleteFunc(aws.Items(group, "Instances"), func(member *value.Dict) bool {
		state := member.GetString("LifecycleState")
		return strings.HasPrefix(state, "Terminat") || strings.HasPrefix(state, "Detach")
	})
}

func (g scaleGroup) outdated(group, settings *value.Dict) (ids []string) {
	template, _ := cmp.Or(settings.Get("LaunchTemplate"), dig(settings, "MixedInstancesPolicy.LaunchTemplate.LaunchTemplateSpecification")).(*value.Dict)
	// An instance records the number of its version, where the group may have $Latest or $Default.
	numbered := template.Copy()
	if field, isAlias := strings.CutPrefix(template.GetString("Version"), "$"); isAlias {
		numbered.Set("Version", value.Str(g.findTemplate(template.GetString("LaunchTemplateId"), "").Get(field+"VersionNumber")))
	}
	for _, member := range staying(group) {
		id, launched := member.GetString("InstanceId"), member.Get("LaunchTemplate")
		current := g.flag("lc_check") && member.Get("LaunchConfigurationName") == settings.Get("LaunchConfigurationName")
		if template != nil {
			current = g.flag("lt_check") && (covers(launched, template) || covers(launched, numbered))
		}
		if !current && member.Get("LifecycleState") != "Standby" && (g.flag("replace_all_instances") || slices.Contains(g.texts("replace_instances"), id)) {
			ids = append(ids, id)
		}
	}
	return ids
}

// replace grows the group by a batch, so that it never has fewer in service than before. The group
// makes up for each batch that is then terminated, but for the last, which brings it back to size.
func (g scaleGroup) replace(group *value.Dict, old []string) {
	if old == nil || g.err != nil {
		return
	}
	surge := int(min(integer(g.args, "replace_batch_size"), int64(len(old))))
	most, desired := integer(group, "MaxSize"), integer(group, "DesiredCapacity")
	g.showDiff("instances of "+g.name, value.DictOf("outdated", old), value.DictOf("outdated", &value.List{}))
	g.change(group, value.DictOf("MaxSize", most+int64(surge), "DesiredCapacity", desired+int64(surge)))
	if g.err != nil {
		return
	}
	g.awaitService([]string{})
	last := len(old) - surge
	for batch := range slices.Chunk(old[:last], surge) {
		g.terminate(batch, false)
	}
	g.terminate(old[last:], true)
	if g.change(group, value.DictOf("MaxSize", most, "DesiredCapacity", desired)); g.err != nil {
		// To shrink it now would have AWS terminate old instances, which may be the only ones that work.
		g.warn(fmt.Sprintf("the group %s may be left larger than it was: it had max_size %d and desired_capacity %d", g.name, most, desired))
	}
}

func (g scaleGroup) terminate(ids []string, shrink bool) {
	for _, id := range ids {
		g.call("autoscaling:TerminateInstanceInAutoScalingGroup", "InstanceId", id, "ShouldDecrementDesiredCapacity", shrink)
	}
	g.awaitService(ids)
}
