package amazon

import (
	"cmp"
	"crypto/rand"
	"slices"

	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/value"
)

func (f fleet) launch(existing []*value.Dict, count int64) *value.Dict {
	request := f.launchRequest(count)
	result := value.DictOf("spec", request.Copy())
	if f.has("user_data") {
		request.Set("UserData", f.encodeUserData("ec2:RunInstances", f.text("user_data")))
	}
	shown := request.Copy()
	shown.Delete("ClientToken")
	f.showLaunchDiff(cmp.Or(f.text("name"), "new instances"), nil, shown)
	ids := column(aws.Items(f.send("ec2:RunInstances", request), "Instances"), "InstanceId")
	if f.check {
		if existing != nil {
			with(result, "instance_ids", column(existing, "InstanceId"), "instances", listOf(existing, asIs))
		}
		return with(result, "msg", "Would have launched instances if not in check_mode.")
	}
	var launched []*value.Dict
	f.settle("the new instances", func() bool { launched = f.instancesByID(ids); return len(launched) == len(ids) })
	for _, instance := range launched {
		f.keepAttributes(instance, "termination_protection")
	}
	if f.goal() == "stopped" {
		f.move(launched, "stopped")
	}
	if result.Set("instance_ids", append(column(existing, "InstanceId"), ids...)); existing != nil {
		result.Set("changed_ids", ids)
	}
	if !f.flag("wait") {
		return result
	}
	if f.goal() != "" {
		f.awaitGoal(ids)
	}
	return with(result, "instances", listOf(append(existing, f.instancesByID(ids)...), described))
}

func (f fleet) launchRequest(count int64) *value.Dict {
	if f.image() == nil && !f.flag("launch_template") {
		f.fail("You must include an image_id or image.id parameter to create an instance, or use a launch_template.")
	}
	if !f.flag("instance_type") && !f.flag("launch_template") {
		f.fail("At least one of 'instance_type' and 'launch_template' must be passed when launching instances.")
	}
	request := with(project(f.args, "InstanceType=instance_type KeyName=key_name UserData=user_data KernelId=image.kernel RamdiskId=image.ramdisk"+
		" EbsOptimized=ebs_optimized InstanceInitiatedShutdownBehavior=instance_initiated_shutdown_behavior DisableApiTermination=termination_protection"+
		" CpuOptions=cpu_options MetadataOptions=metadata_options AdditionalInfo=additional_info LicenseSpecifications=license_specifications"),
		"ClientToken", rand.Text(), "ImageId", f.image(), "MinCount", count, "MaxCount", count,
		"Placement", cmp.Or(f.arg("placement"), orNone(camel(project(f.args, "tenancy=tenancy group_name=placement_group")))),
		"NetworkInterfaces", orNone(f.interfaces(count)), "BlockDeviceMappings", orNone(f.volumes()),
		"TagSpecifications", tagSpecifications(f.wantedTags(true), "volume", "instance"))
	if template := f.args.GetDict("launch_template"); template != nil {
		request.Set("LaunchTemplate", project(template, "LaunchTemplateId=id LaunchTemplateName=name Version=version"))
	}
	if f.flag("detailed_monitoring") {
		request.Set("Monitoring", value.DictOf("Enabled", true))
	}
	if f.has("cpu_credit_specification") {
		request.Set("CreditSpecification", value.DictOf("CpuCredits", f.arg("cpu_credit_specification")))
	}
	if f.flag("hibernation_options") {
		request.Set("HibernationOptions", value.DictOf("Configured", true))
	}
	if f.flag("iam_instance_profile") {
		request.Set("IamInstanceProfile", value.DictOf("Arn", f.profileARN()))
	}
	return camel(request)
}

func (f fleet) volumes() *value.List {
	return listOf(aws.Items(f.args, "volumes"), func(written *value.Dict) *value.Dict {
		volume := camel(written)
		if ebs := volume.GetDict("Ebs"); ebs.Get("VolumeType") == "gp3" {
			with(ebs, "Iops", cmp.Or(orNone(ebs.Get("Iops")), value.From(3000)), "Throughput", cmp.Or(ebs.Get("Throughput"), value.From(125)))
		}
		return volume
	})
}

// adapters returns the interfaces that the task describes.
func (f fleet) adapters() []*value.Dict {
	if f.has("network") {
		return []*value.Dict{f.args.GetDict("network")}
	}
	return aws.Items(f.args, "network_interfaces")
}

func (f fleet) interfaces(count int64) *value.List {
	adapters, attached := f.adapters(), aws.Items(f.args, "network_interfaces_ids")
	list := listOf(attached, func(adapter *value.Dict) *value.Dict {
		return project(adapter, "NetworkInterfaceId=id DeviceIndex=device_index")
	})
	// With a launch template, the subnet and groups are its own unless the task names others.
	if len(adapters)+len(attached) == 0 && (!f.has("launch_template") || f.flag("vpc_subnet_id") || f.groups(nil) != nil) {
		adapters = []*value.Dict{value.DictOf("device_index", 0, "delete_on_termination", true)}
	}
	for _, adapter := range adapters {
		if count > 1 && pick(adapter, "private_ip_address", "private_ip_addresses", "ipv6_addresses").Len() > 0 {
			f.fail("an interface cannot have fixed addresses when more than one instance is launched")
		}
		subnet := f.subnet(adapter)
		list.Append(with(pick(adapter, "device_index", "delete_on_termination", "description", "private_ip_address", "private_ip_addresses"),
			"SubnetId", subnet, "AssociatePublicIpAddress", adapter.Get("assign_public_ip"),
			"Ipv6Addresses", orNone(ipv6List(textsIn(adapter, "ipv6_addresses"))), "Groups", orNone(f.groupIDs(f.groups(adapter), f.vpcOf(subnet)))))
	}
	return list
}

func (f fleet) groups(adapter *value.Dict) []string {
	return flattened(cmp.Or(orNone(adapter.Get("groups")), f.nonEmpty("security_groups"), f.nonEmpty("security_group")))
}

func (f fleet) vpcOf(subnet string) string {
	return first(f.list("ec2:DescribeSubnets", "Subnets", "SubnetIds", []string{subnet})).GetString("VpcId")
}

// subnet returns the one that an interface is in.
func (f fleet) subnet(adapter *value.Dict) string {
	if named := cmp.Or(adapter.GetString("subnet_id"), f.text("vpc_subnet_id")); named != "" {
		return named
	}
	var subnets []*value.Dict
	if vpc := first(f.list("ec2:DescribeVpcs", "Vpcs", "Filters", f.filter("isDefault", true))); vpc != nil {
		subnets = f.list("ec2:DescribeSubnets", "Subnets", "Filters", f.filter("vpc-id", vpc.Get("VpcId"), "state", "available", "default-for-az", true))
	}
	if zone := f.text("availability_zone"); zone != "" {
		subnets = where(subnets, "AvailabilityZone", zone)
	}
	if len(subnets) == 0 {
		f.fail("No default subnet could be found - you must include a VPC subnet ID (vpc_subnet_id parameter).")
		return ""
	}
	return slices.MinFunc(subnets, func(a, b *value.Dict) int {
		return cmp.Compare(a.GetString("AvailabilityZone"), b.GetString("AvailabilityZone"))
	}).GetString("SubnetId")
}
