package amazon

import (
	"cmp"
	"os"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/value"
)

func launchConfigModule() definition {
	return definition{
		Spec: module.Spec{
			Name: "ec2_lc", Collection: "community.aws", MutuallyExclusive: [][]string{{"user_data", "user_data_path"}},
			Summary: "Make or remove a launch configuration, which can never be changed. Retired in favour of ec2_launch_template",
		},
		retired: true,
		options: []option{
			text("name", "Its name.").required(), stateOption(), text("image_id", "The image."), text("instance_type", "Such as `m5.large`."),
			text("instance_id", "An instance to copy."), text("key_name", "The key pair."),
			texts("security_groups", "Names or IDs."), text("vpc_id", "Where those names are looked up."),
			text("user_data", "As text, of at most 16 KB."), path("user_data_path", "A file that holds it."),
			dicts("volumes", "Disks. One of size 0 is left out.").with(
				text("device_name").required(), number("volume_size"), text("volume_type").also("device_type"), text("snapshot"), text("ephemeral"),
				flag("delete_on_termination"), number("iops"), number("throughput"), flag("encrypted"), flag("no_device")),
			flag("assign_public_ip", "Give instances a public address."), text("instance_profile_name", "A name or an ARN."),
			typed(module.Float, "", "spot_price", []string{"The most to pay for an hour."}),
			flag("ebs_optimized", "Dedicated bandwidth to disks.").or(false), flag("instance_monitoring", "Detailed metrics.").or(false),
			text("placement_tenancy", "Shared or own hardware.").oneOf("default", "dedicated"),
			text("kernel_id", "For a paravirtual image."), text("ramdisk_id", "For a paravirtual image."),
		},
		run: runLaunchConfig,
	}
}

func (j *job) findLaunchConfig(name string) *value.Dict {
	return first(j.list("autoscaling:DescribeLaunchConfigurations", "LaunchConfigurations", "LaunchConfigurationNames", []string{name}))
}

func runLaunchConfig(j *job) *value.Dict {
	name := j.text("name")
	if j.absent() {
		if j.findLaunchConfig(name) != nil {
			j.call("autoscaling:DeleteLaunchConfiguration", "LaunchConfigurationName", name)
		}
		return nil
	}
	request := launchConfigRequest(j)
	held := j.findLaunchConfig(name)
	if held == nil {
		request.Set("SecurityGroups", j.groupIDs(j.texts("security_groups"), j.text("vpc_id")))
		j.showLaunchDiff(name, nil, request)
		j.send("autoscaling:CreateLaunchConfiguration", request)
		held = camel(request)
		j.settle("the new launch configuration", func() bool { held = j.findLaunchConfig(name); return held != nil })
	} else if stale := differences(held, pick(request, "ImageId", "InstanceType", "KeyName", "UserData")); stale != nil {
		j.warn("the launch configuration " + name + " has another " + strings.Join(stale, ", ") + ", and AWS cannot change one: give it a new name")
	}
	return launchConfigResult(held, j.has("user_data_path"))
}

func launchConfigRequest(j *job) *value.Dict {
	request := with(project(j.args, "LaunchConfigurationName=name ImageId=image_id InstanceType=instance_type InstanceId=instance_id"+
		" KeyName=key_name KernelId=kernel_id RamdiskId=ramdisk_id SpotPrice=spot_price PlacementTenancy=placement_tenancy"+
		" IamInstanceProfile=instance_profile_name AssociatePublicIpAddress=assign_public_ip EbsOptimized=ebs_optimized"),
		"InstanceMonitoring", value.DictOf("Enabled", j.arg("instance_monitoring")))
	data := j.text("user_data")
	if j.flag("user_data_path") {
		content, err := os.ReadFile(config.ExpandPath(j.text("user_data_path"), j.dir))
		j.note(err)
		data = string(content)
	}
	request.Set("UserData", orNone(j.encodeUserData("autoscaling:CreateLaunchConfiguration", data)))
	disks := &value.List{}
	for _, volume := range aws.Items(j.args, "volumes") {
		if pick(volume, "volume_size", "snapshot", "ephemeral", "no_device").Len() == 0 {
			j.fail("Size must be specified when creating a new volume or modifying the root volume").at("volumes")
		}
		ebs := camel(with(pick(volume, "volume_size", "volume_type", "delete_on_termination", "iops", "throughput", "encrypted"), "snapshot_id", volume.Get("snapshot")))
		if !volume.Has("volume_size") || integer(volume, "volume_size") > 0 {
			disks.Append(with(project(volume, "DeviceName=device_name VirtualName=ephemeral NoDevice=no_device"), "Ebs", orNone(ebs)))
		}
	}
	return with(request, "BlockDeviceMappings", disks)
}

func launchConfigResult(held *value.Dict, hideUserData bool) *value.Dict {
	details := snake(held)
	details.Update(project(held, "name=LaunchConfigurationName instance_profile_name=IamInstanceProfile spot_price=SpotPrice"+
		" key_name=KeyName kernel_id=KernelId ramdisk_id=RamdiskId associate_public_ip_address=AssociatePublicIpAddress"))
	data, _ := decodeBase64(held.GetString("UserData"))
	if hideUserData {
		data = "hidden"
	}
	with(details, "user_data", orNone(data), "instance_monitoring", cmp.Or(dig(held, "InstanceMonitoring.Enabled"), false),
		"created_time", strings.TrimSuffix(strings.Replace(held.GetString("CreatedTime"), "T", " ", 1), "+00:00"),
		"block_device_mappings", listOf(aws.Items(held, "BlockDeviceMappings"), func(disk *value.Dict) *value.Dict {
			shown := project(disk, "device_name=DeviceName virtual_name=VirtualName")
			if disk.Has("Ebs") {
				shown.Set("ebs", project(disk, "snapshot_id=Ebs.SnapshotId volume_size=Ebs.VolumeSize"))
			}
			return shown
		}))
	return with(project(details, "name=name created_time=created_time image_id=image_id arn=launch_configuration_arn"+
		" security_groups=security_groups instance_type=instance_type"), "result", details)
}
