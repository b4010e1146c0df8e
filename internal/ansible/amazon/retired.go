package amazon

import (
	"time"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/value"
)

// retire gives a module its former name. Some of those still work in Ansible, so each returns what
// it did in 2017 and what its heir does today.
func retire(d definition, name string) definition {
	d.Name, d.Summary, d.retired = name, "The former name of "+d.Name, true
	return d
}

func oldSecurityGroupModule() definition {
	return retire(securityGroupWith(text), "ec2_group") // a rule for every protocol could have 'from_port: all'
}

func oldScaleGroupModule() definition {
	d := retire(scaleGroupModule(), "ec2_asg")
	d.run = func(j *job) *value.Dict {
		result := runScaleGroup(j)
		if result.Has("auto_scaling_group_name") {
			result.Update(project(result, "name=auto_scaling_group_name health_check_period=healthcheck_grace_period health_check_type=healthcheck_type"))
			result.Set("placement_group", scaleGroup{j, j.text("name")}.read().Get("PlacementGroup"))
		}
		return result
	}
	return d
}

func oldVPCFactsModule() definition {
	d := retire(vpcInfoModule(), "ec2_vpc_net_facts")
	list := d.run
	d.run = func(j *job) *value.Dict {
		result := list(j)
		for _, vpc := range aws.Items(result, "vpcs") {
			vpc.Set("classic_link_enabled", false) // AWS has withdrawn ClassicLink
		}
		return result
	}
	return d
}

func remoteFactsModule() definition {
	return definition{
		Spec:    module.Spec{Name: "ec2_remote_facts", Traits: trait.Probe, Summary: "List instances. Retired in favour of ec2_instance_info"},
		retired: true,
		options: []option{filtersOption()},
		run: func(j *job) *value.Dict {
			instances := j.reservedInstances(dashed(j.args.GetDict("filters")))
			return value.DictOf("instances", listOf(instances, func(instance *value.Dict) *value.Dict {
				return with(oldInstance(instance), "region", j.client.Region)
			}))
		},
	}
}

func oldInstance(instance *value.Dict) *value.Dict {
	each := func(key, pairs string) *value.List {
		return listOf(aws.Items(instance, key), func(item *value.Dict) *value.Dict { return project(item, pairs) })
	}
	old := with(project(instance, "id=InstanceId kernel=KernelId ramdisk=RamdiskId root_device_type=RootDeviceType state=State.Name"+
		" private_dns_name=PrivateDnsName public_dns_name=PublicDnsName private_ip_address=PrivateIpAddress public_ip_address=PublicIpAddress"+
		" ebs_optimized=EbsOptimized client_token=ClientToken virtualization_type=VirtualizationType architecture=Architecture key_name=KeyName"+
		" image_id=ImageId spot_instance_request_id=SpotInstanceRequestId monitoring_state=Monitoring.State hypervisor=Hypervisor vpc_id=VpcId"),
		"tags", tagsOf(instance), "persistent", false, "requester_id", orNone(instance.Get("RequesterId")),
		"instance_profile", orNone(snake(instance.GetDict("IamInstanceProfile"))),
		"placement", project(instance, "tenancy=Placement.Tenancy zone=Placement.AvailabilityZone"),
		"groups", each("SecurityGroups", "id=GroupId name=GroupName"), "interfaces", each("NetworkInterfaces", "id=NetworkInterfaceId mac_address=MacAddress"),
		"block_device_mapping", each("BlockDeviceMappings", "device_name=DeviceName status=Ebs.Status volume_id=Ebs.VolumeId"+
			" delete_on_termination=Ebs.DeleteOnTermination attach_time=Ebs.AttachTime"),
		// These were the API's own text.
		"launch_time", oldTime(instance.Get("LaunchTime")), "ami_launch_index", value.Str(integer(instance, "AmiLaunchIndex")),
		"source_destination_check", map[value.Value]value.Value{true: "true", false: "false"}[instance.Get("SourceDestCheck")])
	for _, disk := range aws.Items(old, "block_device_mapping") {
		disk.Set("attach_time", oldTime(disk.Get("attach_time")))
	}
	return old
}

func oldTime(v value.Value) value.Value {
	if at, err := time.Parse(time.RFC3339, value.Str(v)); err == nil {
		return at.Format("2006-01-02T15:04:05.000Z")
	}
	return v
}
