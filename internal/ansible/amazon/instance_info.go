package amazon

import (
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/value"
)

// livingStates are those of an instance that is not terminated, nor about to be.
func livingStates() []string { return []string{"pending", "running", "stopping", "stopped"} }

func instanceInfoModule() definition {
	return definition{
		Spec: module.Spec{Name: "ec2_instance_info", Traits: trait.Probe, Summary: "List instances", MutuallyExclusive: [][]string{{"instance_ids", "filters"}}},
		options: []option{
			texts("instance_ids", "Only these."), filtersOption(), number("minimum_uptime", "Only those started this many minutes ago.").also("uptime"),
			texts("include_attributes", "What to add as `attributes`.").also("attributes").oneOf(strings.Fields("instanceType kernel ramdisk userData" +
				" disableApiTermination instanceInitiatedShutdownBehavior rootDeviceName blockDeviceMapping productCodes sourceDestCheck groupSet" +
				" ebsOptimized sriovNetSupport enclaveOptions disableApiStop")...),
		},
		run: runInstanceInfo,
	}
}

func runInstanceInfo(j *job) *value.Dict {
	instances := j.instances("InstanceIds", j.arg("instance_ids"), "Filters", j.filters(j.args.GetDict("filters")))
	instances = slices.DeleteFunc(instances, func(instance *value.Dict) bool {
		return j.flag("minimum_uptime") && time.Since(launchTime(instance)).Minutes() < float64(integer(j.args, "minimum_uptime"))
	})
	return value.DictOf("instances", listOf(instances, func(instance *value.Dict) *value.Dict {
		attributes := &value.Dict{}
		for _, name := range j.texts("include_attributes") {
			attributes.Update(j.call("ec2:DescribeInstanceAttribute", "InstanceId", instance.Get("InstanceId"), "Attribute", name))
		}
		if attributes.Delete("InstanceId"); j.flag("include_attributes") {
			instance.Set("Attributes", attributes)
		}
		return described(instance)
	}))
}

func launchTime(instance *value.Dict) time.Time {
	at, _ := time.Parse(time.RFC3339, instance.GetString("LaunchTime")) // the SDK has read it as a time
	return at
}

func (j *job) instances(pairs ...any) (instances []*value.Dict) {
	for _, reservation := range j.find("ec2:DescribeInstances", "Reservations", pairs...) {
		instances = append(instances, aws.Items(reservation, "Instances")...)
	}
	return instances
}

// instancesByID finds none for no IDs, where AWS would list all.
func (j *job) instancesByID(ids []string) []*value.Dict {
	if len(ids) == 0 {
		return nil
	}
	return j.instances("InstanceIds", ids)
}

// reservedInstances returns instances, each with the details of its reservation.
func (j *job) reservedInstances(filters *value.Dict) (instances []*value.Dict) {
	for _, reservation := range j.list("ec2:DescribeInstances", "Reservations", "Filters", j.filters(filters)) {
		for _, instance := range aws.Items(reservation, "Instances") {
			instances = append(instances, with(instance, "OwnerId", reservation.Get("OwnerId"),
				"RequesterId", reservation.GetString("RequesterId"), "ReservationId", reservation.Get("ReservationId")))
		}
	}
	return instances
}
