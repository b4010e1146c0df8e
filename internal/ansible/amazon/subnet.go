package amazon

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/value"
)

func subnetModule() definition {
	return definition{
		Spec: module.Spec{
			Name: "ec2_vpc_subnet", Summary: "Keep or remove a subnet of a VPC",
			RequiredIf: []module.Requirement{{Option: "assign_instances_ipv6", Value: true, Needs: []string{"ipv6_cidr"}}},
		},
		options: []option{
			text("vpc_id", "Its VPC.").required(), text("cidr", "Its IPv4 range, which finds it.").required(), text("ipv6_cidr", "Its IPv6 range."),
			text("az", "The availability zone of a new subnet."), text("outpost_arn", "The Outpost of a new subnet."),
			flag("map_public", "Give instances a public address.").or(false), flag("assign_instances_ipv6", "Give instances an IPv6 address.").or(false),
			flag("wait", "Wait until AWS shows the change.").or(true), number("wait_timeout", "For how many seconds.").or(300),
			stateOption(), tagsOption(), purgeTagsOption(),
		},
		run: runSubnet,
	}
}

func runSubnet(j *job) *value.Dict {
	filters := j.filter("vpc-id", j.arg("vpc_id"), "cidr-block", j.network(j.text("cidr")))
	read := func() *value.Dict { return first(j.list("ec2:DescribeSubnets", "Subnets", "Filters", filters)) }
	await := func(done func() bool) {
		if j.flag("wait") && !j.tryAwait(j.timeout(), done) {
			j.fail("AWS does not show the change to the subnet after %s", j.timeout()).hint("raise wait_timeout")
		}
	}
	subnet := read()
	if j.absent() {
		if subnet != nil {
			j.call("ec2:DeleteSubnet", "SubnetId", subnet.Get("SubnetId"))
			await(func() bool { return read() == nil })
		}
		return nil
	}
	if subnet == nil {
		subnet = j.call("ec2:CreateSubnet", "VpcId", j.arg("vpc_id"), "CidrBlock", j.arg("cidr"), "Ipv6CidrBlock", j.nonEmpty("ipv6_cidr"),
			"AvailabilityZone", j.nonEmpty("az"), "OutpostArn", j.nonEmpty("outpost_arn"),
			"TagSpecifications", tagSpecifications(j.wantedTags(false), "subnet")).GetDict("Subnet")
		if subnet == nil {
			return value.DictOf("subnet", &value.Dict{})
		}
	} else {
		j.keepTags(subnet.GetString("SubnetId"), j.wantedTags(false))
		keepSubnetIPv6(j, subnet, func() { await(func() bool { now := read(); return subnetIPv6(now) == nil && ipv6Settled(now) }) })
	}
	keepSubnetFlag(j, subnet, "MapPublicIpOnLaunch", j.flag("map_public"))
	keepSubnetFlag(j, subnet, "AssignIpv6AddressOnCreation", j.flag("assign_instances_ipv6"))
	await(func() bool {
		now := read()
		return now.Get("State") == "available" && (now.Get("MapPublicIpOnLaunch") == true) == j.flag("map_public") &&
			(now.Get("AssignIpv6AddressOnCreation") == true) == j.flag("assign_instances_ipv6") &&
			ipv6Settled(now) && hasWantedIPv6(j, now)
	})
	if now := read(); now != nil {
		subnet = now
	}
	ipv6 := subnetIPv6(subnet)
	result := with(described(subnet), "id", subnet.Get("SubnetId"),
		"ipv6_cidr_block", ipv6.GetString("Ipv6CidrBlock"), "ipv6_association_id", ipv6.GetString("AssociationId"))
	result.Delete("subnet_id")
	return value.DictOf("subnet", result)
}

// subnetIPv6 returns the IPv6 range that a subnet has or is about to have.
func subnetIPv6(subnet *value.Dict) *value.Dict {
	return first(slices.DeleteFunc(aws.Items(subnet, "Ipv6CidrBlockAssociationSet"), func(association *value.Dict) bool {
		state := association.GetDict("Ipv6CidrBlockState").GetString("State")
		return strings.HasPrefix(state, "disassociat") || strings.HasPrefix(state, "fail")
	}))
}

// hasWantedIPv6 compares ranges and not their text, since one range has many spellings.
func hasWantedIPv6(j *job, subnet *value.Dict) bool {
	return j.network(subnetIPv6(subnet).GetString("Ipv6CidrBlock")) == j.network(j.text("ipv6_cidr"))
}

// ipv6Settled reports whether no range is on its way in or out.
func ipv6Settled(subnet *value.Dict) bool {
	return len(where(aws.Items(subnet, "Ipv6CidrBlockAssociationSet"), "Ipv6CidrBlockState.State", "associating", "disassociating")) == 0
}

func keepSubnetFlag(j *job, subnet *value.Dict, name string, wanted bool) {
	if (subnet.Get(name) == true) != wanted {
		j.call("ec2:ModifySubnetAttribute", "SubnetId", subnet.Get("SubnetId"), name, boxed(wanted))
		if !j.check {
			subnet.Set(name, wanted)
		}
	}
}

func keepSubnetIPv6(j *job, subnet *value.Dict, awaitRelease func()) {
	held, wanted := subnetIPv6(subnet), j.network(j.text("ipv6_cidr"))
	if hasWantedIPv6(j, subnet) {
		return
	}
	if held != nil {
		for _, other := range j.list("ec2:DescribeSubnets", "Subnets", "Filters", j.filter("vpc-id", j.arg("vpc_id"))) {
			if wanted != "" && hasWantedIPv6(j, other) {
				j.fail("The IPv6 CIDR '%s' conflicts with another subnet", wanted).hint("%s has it", other.GetString("SubnetId"))
			}
		}
		keepSubnetFlag(j, subnet, "AssignIpv6AddressOnCreation", false)
		j.call("ec2:DisassociateSubnetCidrBlock", "AssociationId", held.Get("AssociationId"))
		awaitRelease()
	}
	if wanted != "" {
		j.call("ec2:AssociateSubnetCidrBlock", "SubnetId", subnet.Get("SubnetId"), "Ipv6CidrBlock", wanted)
	}
}

func subnetInfoModule() definition {
	return definition{
		Spec:    module.Spec{Name: "ec2_vpc_subnet_info", Traits: trait.Probe, Summary: "List subnets"},
		options: []option{texts("subnet_ids", "Only these.").also("subnet_id"), filtersOption()},
		run: func(j *job) *value.Dict {
			subnets := j.find("ec2:DescribeSubnets", "Subnets", "SubnetIds", j.arg("subnet_ids"), "Filters", j.filters(j.args.GetDict("filters")))
			return value.DictOf("subnets", listOf(subnets, func(subnet *value.Dict) *value.Dict {
				return with(described(subnet), "id", subnet.Get("SubnetId"))
			}))
		},
	}
}
