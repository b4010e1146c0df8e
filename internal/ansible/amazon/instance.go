package amazon

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/value"
)

func instanceModule() definition {
	adapter := []option{
		flag("assign_public_ip"), text("private_ip_address"), texts("ipv6_addresses"), text("description"), text("subnet_id"), texts("groups"),
		dicts("private_ip_addresses").with(text("private_ip_address").required(), flag("primary")),
		flag("delete_on_termination").or(true), number("device_index").or(0),
	}
	return definition{
		Spec: module.Spec{
			Name: "ec2_instance", Summary: "Start, change, stop or terminate instances",
			MutuallyExclusive: [][]string{
				{"security_groups", "security_group", "network_interfaces_ids"}, {"availability_zone", "vpc_subnet_id"}, {"image_id", "image"},
				{"exact_count", "count"}, {"exact_count", "instance_ids"}, {"tenancy", "placement"}, {"placement_group", "placement"},
				{"network", "network_interfaces"}, {"network", "network_interfaces_ids"},
			},
		},
		options: []option{
			text("state", "`started` and `restarted` also wait for the status checks.").or("present").
				oneOf("present", "started", "running", "stopped", "restarted", "rebooted", "terminated", "absent"),
			text("name", "The Name tag."), texts("instance_ids", "The instances to work on."),
			dict("filters", "Finds them. Otherwise their IDs do, or else their subnet, name and image."),
			number("count", "Start this many more, each time."), number("exact_count", "Start some, or terminate the oldest, to have this many."),
			flag("wait", "Wait for the state.").or(true), number("wait_timeout", "For how many seconds.").or(600),
			text("image_id", "The image."), dict("image", "The same, at length.").with(text("id"), text("ramdisk"), text("kernel")),
			text("instance_type", "Changing it stops the instance for a while."), text("key_name", "The key pair of a new instance."),
			text("user_data", "For a new instance: text of at most 16 KB."), dict("launch_template", "For a new instance.").with(text("id"), text("name"), text("version")),
			text("vpc_subnet_id", "Otherwise a subnet of the default VPC.").also("subnet_id"), text("availability_zone", "Chooses among those."),
			texts("security_groups", "Names or IDs."), text("security_group", "Just one."),
			dicts("network_interfaces", "Interfaces to make.").with(adapter...),
			dict("network", "The older form, for one interface.").with(append(adapter, flag("source_dest_check"))...),
			dicts("network_interfaces_ids", "Interfaces to attach.").with(text("id").required(), number("device_index").or(0)),
			flag("source_dest_check", "Turn it off for a router."), text("iam_instance_profile", "A name or an ARN.").also("instance_role"),
			dicts("volumes", "The block device mappings of a new instance, as in the API."), metadataOption(), tagsOption(), purgeTagsOption(),
			flag("ebs_optimized", "Dedicated bandwidth to disks."), flag("termination_protection", "Refuse to be terminated."),
			flag("detailed_monitoring", "For a new instance."), flag("hibernation_options", "Let a new instance hibernate.").or(false),
			text("instance_initiated_shutdown_behavior", "For a new instance.").oneOf("stop", "terminate"),
			text("cpu_credit_specification", "For a new instance.").oneOf("standard", "unlimited"),
			dict("cpu_options", "For a new instance.").with(number("core_count").required(), number("threads_per_core").required()),
			dict("placement", "For a new instance.").with(text("affinity"), text("availability_zone"), text("group_name"), text("host_id"),
				text("host_resource_group_arn"), number("partition_number"), text("tenancy").oneOf("dedicated", "default", "host")),
			text("tenancy", "Now part of `placement`.").oneOf("dedicated", "default"), text("placement_group", "Now part of `placement`."),
			dicts("license_specifications", "For a new instance.").with(text("license_configuration_arn").required()), text("additional_info", "Reserved by AWS."),
		},
		run: runInstance,
	}
}

// fleet is a job on the instances that a task selects.
type fleet struct{ *job }

func runInstance(j *job) *value.Dict {
	f := fleet{j}
	if j.has("exact_count") && integer(j.args, "exact_count") < 1 {
		j.fail("exact_count must be at least 1").at("exact_count").hint("to have none, use 'state: absent'")
	}
	var found []*value.Dict
	if filters := f.selection(); filters.Len() > 0 {
		found = j.instances("Filters", j.filters(dashed(filters)))
	}
	switch {
	case f.goal() == "terminated" && found == nil:
		return value.DictOf("msg", "No matching instances found")
	case f.goal() == "terminated":
		return f.bringToState(found)
	case j.has("exact_count"):
		return f.keepCount(found)
	case found != nil && !j.flag("count"):
		return f.keep(found)
	case j.flag("instance_ids") && !j.has("filters") && found == nil && pick(j.args, "image_id", "image", "launch_template").Len() == 0:
		j.fail("ec2:DescribeInstances finds none of instance_ids in %s", j.client.Region).at("instance_ids").hint("they may have been terminated")
	}
	return f.launch(found, max(1, integer(j.args, "count")))
}

func (f fleet) selection() *value.Dict {
	if f.has("filters") {
		return f.args.GetDict("filters")
	}
	filters := value.DictOf("instance-id", f.nonEmpty("instance_ids"))
	if !f.flag("instance_ids") {
		with(filters, "tag:Name", orNone(f.wantedTags(true).Get("Name")), "image-id", f.image())
		switch {
		case f.flag("launch_template"):
		case !f.flag("vpc_subnet_id") && f.flag("network_interfaces_ids"):
			filters.Set("network-interface.network-interface-id", column(aws.Items(f.args, "network_interfaces_ids"), "id"))
		default:
			filters.Set("subnet-id", f.subnet(first(f.adapters())))
		}
	}
	if filters = pick(filters, filters.Names()...); filters.Len() > 0 {
		filters.Set("instance-state-name", livingStates())
	}
	return filters
}

func (f fleet) image() value.Value {
	return cmp.Or(f.nonEmpty("image_id"), orNone(dig(f.args, "image.id")))
}

// keep changes what can be changed of existing instances.
func (f fleet) keep(instances []*value.Dict) *value.Dict {
	var changes []*value.Dict
	for _, instance := range instances {
		f.warnOfFixed(instance)
		f.keepTags(instance.GetString("InstanceId"), f.wantedTags(true))
		f.keepMetadata(instance)
		changes = f.keepAttributes(instance, "ebs_optimized", "termination_protection", "instance_type")
		f.keepProfile(instance)
		f.keepAttachments(instance)
	}
	// As in Ansible, the result shows the instances as they were before their state changed.
	instances = f.instancesByID(column(instances, "InstanceId"))
	return with(f.bringToState(instances), "instances", listOf(instances, described), "instance_ids", column(instances, "InstanceId"), "changes", listOf(changes, asIs))
}

func (f fleet) keepCount(found []*value.Dict) *value.Dict {
	wanted, ids := int(integer(f.args, "exact_count")), column(found, "InstanceId")
	if len(found) == wanted {
		if result := f.keep(found); f.changed {
			return result
		}
		return value.DictOf("instances", listOf(found, described), "instance_ids", ids,
			"msg", fmt.Sprintf("%d instances already %s, nothing to do.", wanted, f.text("state")))
	}
	var result *value.Dict
	if len(found) < wanted {
		result = f.launch(found, int64(wanted-len(found)))
	} else {
		slices.SortStableFunc(found, func(a, b *value.Dict) int { return launchTime(a).Compare(launchTime(b)) })
		ids = column(found, "InstanceId")
		oldest := ids[:len(found)-wanted]
		f.call("ec2:TerminateInstances", "InstanceIds", oldest)
		f.awaitState(oldest, "terminated")
		result = value.DictOf("terminated_ids", oldest, "instance_ids", ids, "instances", listOf(found, asIs), "msg", "Successfully terminated instances.")
		if found = found[len(oldest):]; f.check {
			result.Delete("instances")
			result.Set("msg", "Would have terminated following instances if not in check mode "+value.Repr(value.From(oldest)))
		}
	}
	if f.check || found == nil {
		return result
	}
	f.changed = false
	if kept := f.keep(f.instancesByID(without(textsIn(result, "instance_ids"), textsIn(result, "terminated_ids")))); f.changed {
		result = kept
	}
	f.changed = true
	return result
}
