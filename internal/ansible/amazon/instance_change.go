package amazon

import (
	"cmp"
	"slices"

	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/value"
)

// warnOfFixed names what differs, but is settled when an instance is launched.
func (f fleet) warnOfFixed(instance *value.Dict) {
	id, public := instance.GetString("InstanceId"), first(f.adapters()).Get("assign_public_ip")
	if public != nil && dig(instance, "State.Name") == "running" && public != instance.Has("PublicIpAddress") {
		f.warn("assign_public_ip differs for " + id + ", and cannot be changed after launch")
	}
	if f.has("cpu_options") && !covers(snake(instance.GetDict("CpuOptions")), f.arg("cpu_options")) {
		f.warn("cpu_options differ for " + id + ", and cannot be changed after launch")
	}
}

func (f fleet) keepMetadata(instance *value.Dict) {
	id, wanted := instance.GetString("InstanceId"), camel(f.args.GetDict("metadata_options"))
	held := pick(instance.GetDict("MetadataOptions"), wanted.Names()...)
	if !covers(held, pick(wanted, held.Names()...)) || (held.Len() == 0 && wanted.Len() > 0) {
		f.showDiff("metadata_options of "+id, snake(held), snake(wanted))
		f.send("ec2:ModifyInstanceMetadataOptions", with(wanted, "InstanceId", id))
	}
}

// keepAttributes sees to the given options, the groups and the source check. It returns the changes, as they are sent.
func (f fleet) keepAttributes(instance *value.Dict, options ...string) (changes []*value.Dict) {
	id := instance.GetString("InstanceId")
	attributes := map[string]string{"ebs_optimized": "ebsOptimized", "termination_protection": "disableApiTermination", "instance_type": "instanceType"}
	for _, option := range options {
		field := camelName(attributes[option])
		if !f.has(option) {
			continue
		}
		held := dig(f.call("ec2:DescribeInstanceAttribute", "InstanceId", id, "Attribute", attributes[option]), field+".Value")
		if held == f.arg(option) {
			continue
		}
		f.showDiff(id, value.DictOf(option, held), pick(f.args, option))
		if option == "instance_type" {
			changes = append(changes, f.resize(instance))
		} else {
			changes = append(changes, f.modify(id, field, boxed(f.arg(option))))
		}
	}
	return slices.Concat(changes, f.keepGroups(instance), f.keepSourceCheck(instance))
}

func (f fleet) keepGroups(instance *value.Dict) []*value.Dict {
	id := instance.GetString("InstanceId")
	if names := f.groups(first(f.adapters())); names != nil && max(len(f.adapters()), len(aws.Items(instance, "NetworkInterfaces"))) > 1 {
		f.warn("the security groups of " + id + " are left as they are, because it has several interfaces")
	} else if names != nil {
		held := column(f.list("ec2:DescribeInstanceAttribute", "Groups", "InstanceId", id, "Attribute", "groupSet"), "GroupId")
		if wanted := f.groupIDs(names, instance.GetString("VpcId")); !sameSet(held, wanted) {
			f.showDiff(id, value.DictOf("security_groups", held), value.DictOf("security_groups", wanted))
			return []*value.Dict{f.modify(id, "Groups", wanted)}
		}
	}
	return nil
}

func (f fleet) modify(id, field string, v value.Value) *value.Dict {
	f.call("ec2:ModifyInstanceAttribute", "InstanceId", id, field, v)
	if f.check {
		return value.DictOf("InstanceId", id, field, v)
	}
	return value.DictOf(field, v)
}

// resize starts the instance again even if AWS refuses the new type.
func (f fleet) resize(instance *value.Dict) *value.Dict {
	ids := []string{instance.GetString("InstanceId")}
	wasRunning := len(f.move([]*value.Dict{instance}, "stopped")) > 0
	f.awaitState(ids, "stopped")
	stopped := f.err == nil
	change := f.modify(ids[0], "InstanceType", boxed(f.arg("instance_type")))
	refusal := f.err
	if stopped && f.goal() != "stopped" && (refusal == nil || wasRunning) {
		f.err = nil
		if f.call("ec2:StartInstances", "InstanceIds", ids); f.flag("wait") {
			f.awaitState(ids, "running")
		}
		f.err = cmp.Or(refusal, f.err)
	}
	return change
}

func (f fleet) keepSourceCheck(instance *value.Dict) []*value.Dict {
	wanted := cmp.Or(f.arg("source_dest_check"), dig(f.args, "network.source_dest_check"))
	if wanted == nil || wanted == instance.Get("SourceDestCheck") {
		return nil
	}
	return []*value.Dict{f.modify(instance.GetString("InstanceId"), "SourceDestCheck", boxed(wanted))}
}

func (f fleet) keepProfile(instance *value.Dict) {
	if !f.flag("iam_instance_profile") {
		return
	}
	id, held, wanted := instance.Get("InstanceId"), dig(instance, "IamInstanceProfile.Arn"), value.DictOf("Arn", f.profileARN())
	if held == nil {
		f.call("ec2:AssociateIamInstanceProfile", "InstanceId", id, "IamInstanceProfile", wanted)
	} else if held != wanted.Get("Arn") {
		associations := f.list("ec2:DescribeIamInstanceProfileAssociations", "IamInstanceProfileAssociations", "Filters", f.filter("instance-id", id))
		association := first(where(where(associations, "InstanceId", id), "State", "associated", "associating"))
		if dig(association, "IamInstanceProfile.Arn") != wanted.Get("Arn") { // the instance shows it later
			f.call("ec2:ReplaceIamInstanceProfileAssociation", "AssociationId", association.Get("AssociationId"), "IamInstanceProfile", wanted)
		}
	}
}

func (f fleet) keepAttachments(instance *value.Dict) {
	held := column(aws.Items(instance, "NetworkInterfaces"), "NetworkInterfaceId")
	for i, adapter := range aws.Items(f.args, "network_interfaces_ids") {
		if !slices.Contains(held, adapter.GetString("id")) {
			f.call("ec2:AttachNetworkInterface", "InstanceId", instance.Get("InstanceId"), "NetworkInterfaceId", adapter.Get("id"),
				"DeviceIndex", cmp.Or(integer(adapter, "device_index"), int64(i)))
		}
	}
}
