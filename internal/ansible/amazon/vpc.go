package amazon

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/value"
)

func vpcModule() definition {
	return definition{
		Spec: module.Spec{Name: "ec2_vpc_net", Summary: "Keep or remove a VPC", RequiredOneOf: [][]string{{"vpc_id", "name"}, {"vpc_id", "cidr_block"}}},
		options: []option{
			text("name", "Its Name tag. With `cidr_block`, this finds it."), text("vpc_id", "Finds it by ID."),
			texts("cidr_block", "Its IPv4 ranges, the primary one first."), flag("purge_cidrs", "Remove the other ranges.").or(false),
			flag("ipv6_cidr", "Whether it has an IPv6 range from Amazon."), text("tenancy", "Of a new VPC.").oneOf("default", "dedicated").or("default"),
			flag("dns_support", "Amazon's resolver. On in a new VPC."), flag("dns_hostnames", "Names for instances. On in a new VPC."),
			text("dhcp_opts_id", "Its set of DHCP options."), flag("multi_ok", "Make another even if one matches.").or(false),
			stateOption(), tagsOption(), purgeTagsOption(),
		},
		run: runVPC,
	}
}

func runVPC(j *job) *value.Dict {
	if j.flag("dns_hostnames") && !j.flag("dns_support") {
		j.fail("In order to enable DNS Hostnames you must also enable DNS support")
	}
	ranges := j.texts("cidr_block")
	for i := range ranges {
		ranges[i] = j.network(ranges[i])
	}
	vpc := findVPC(j, ranges)
	if j.absent() {
		if vpc != nil {
			j.call("ec2:DeleteVpc", "VpcId", vpc.Get("VpcId"))
		}
		return value.DictOf("vpc", &value.Dict{})
	}
	attributes := project(j.args, "enableDnsSupport=dns_support enableDnsHostnames=dns_hostnames")
	if vpc == nil {
		if vpc = createVPC(j, ranges); vpc == nil {
			return value.DictOf("msg", "VPC would be created if not in check mode")
		}
		for _, name := range attributes.Names() {
			attributes.Set(name, cmp.Or(attributes.Get(name), true))
		}
	} else {
		j.keepTags(vpc.GetString("VpcId"), j.wantedTags(true))
		keepVPCIPv6(j, vpc)
	}
	id := vpc.GetString("VpcId")
	ranges = keepVPCRanges(j, vpc, ranges)
	if j.has("dhcp_opts_id") && j.arg("dhcp_opts_id") != vpc.Get("DhcpOptionsId") {
		j.call("ec2:AssociateDhcpOptions", "VpcId", id, "DhcpOptionsId", j.arg("dhcp_opts_id"))
	}
	for _, name := range attributes.Names() {
		if wanted := attributes.Get(name); wanted != nil && vpcAttribute(j, id, name) != wanted {
			j.call("ec2:ModifyVpcAttribute", "VpcId", id, name, boxed(wanted))
			j.settle(name, func() bool { return vpcAttribute(j, id, name) == wanted })
		}
	}
	j.settle("the VPC "+id, func() bool {
		vpc = first(j.list("ec2:DescribeVpcs", "Vpcs", "VpcIds", []string{id}))
		return vpc.Get("State") == "available" && sameSet(column(vpcRanges(vpc, "associated"), "CidrBlock"), ranges) &&
			(!j.has("ipv6_cidr") || j.flag("ipv6_cidr") == (len(amazonRanges(vpc, "associated")) > 0))
	})
	result := with(described(vpc), "name", tagsOf(vpc).Get("Name"), "id", id)
	result.Delete("vpc_id")
	return value.DictOf("vpc", result)
}

// network clears a range's host bits, as AWS would.
func (j *job) network(cidr string) string {
	prefix, err := netip.ParsePrefix(cidr)
	if err != nil {
		return cidr
	}
	if prefix != prefix.Masked() {
		j.warn(fmt.Sprintf("%s has host bits set, and stands for %s", cidr, prefix.Masked()))
	}
	return prefix.Masked().String()
}

func findVPC(j *job, ranges []string) *value.Dict {
	if j.flag("vpc_id") {
		vpc := first(j.find("ec2:DescribeVpcs", "Vpcs", "VpcIds", []string{j.text("vpc_id")}))
		if vpc == nil && !j.absent() {
			j.fail("ec2:DescribeVpcs finds no VPC %s in %s", j.text("vpc_id"), j.client.Region).hint("leave out vpc_id to make one")
		}
		return vpc
	}
	matches := j.list("ec2:DescribeVpcs", "Vpcs", "Filters", j.filter("tag:Name", j.arg("name"), "cidr-block", ranges))
	if len(matches) == 0 && len(ranges) > 1 {
		matches = j.list("ec2:DescribeVpcs", "Vpcs", "Filters", j.filter("tag:Name", j.arg("name"), "cidr-block", ranges[0]))
	}
	if j.flag("multi_ok") {
		return nil
	}
	if len(matches) > 1 {
		j.fail("Currently there are %d VPCs that have the same name and CIDR block you specified.", len(matches)).
			hint("choose one with vpc_id, or make another with multi_ok")
	}
	return first(matches)
}

func createVPC(j *job, ranges []string) *value.Dict {
	if len(ranges) == 0 || j.text("name") == "" {
		j.fail("a new VPC needs a name and a cidr_block")
		return nil
	}
	vpc := j.call("ec2:CreateVpc", "CidrBlock", ranges[0], "InstanceTenancy", j.arg("tenancy"),
		"AmazonProvidedIpv6CidrBlock", j.nonEmpty("ipv6_cidr"), "TagSpecifications", tagSpecifications(j.wantedTags(true), "vpc")).GetDict("Vpc")
	j.settle("the new VPC", func() bool {
		vpc = first(j.list("ec2:DescribeVpcs", "Vpcs", "VpcIds", []string{vpc.GetString("VpcId")}))
		return vpc.Get("State") != "pending"
	})
	return vpc
}

func vpcRanges(vpc *value.Dict, states ...value.Value) []*value.Dict {
	return where(aws.Items(vpc, "CidrBlockAssociationSet"), "CidrBlockState.State", states...)
}

func amazonRanges(vpc *value.Dict, states ...value.Value) []*value.Dict {
	return where(where(aws.Items(vpc, "Ipv6CidrBlockAssociationSet"), "Ipv6Pool", "Amazon"), "Ipv6CidrBlockState.State", states...)
}

func keepVPCIPv6(j *job, vpc *value.Dict) {
	held := amazonRanges(vpc, "associated", "associating")
	if j.flag("ipv6_cidr") && len(held) == 0 {
		j.call("ec2:AssociateVpcCidrBlock", "VpcId", vpc.Get("VpcId"), "AmazonProvidedIpv6CidrBlock", true)
	} else if j.arg("ipv6_cidr") == false {
		for _, association := range held {
			j.call("ec2:DisassociateVpcCidrBlock", "AssociationId", association.Get("AssociationId"))
		}
	}
}

// keepVPCRanges returns the ranges that the VPC will have.
func keepVPCRanges(j *job, vpc *value.Dict, wanted []string) []string {
	held := vpcRanges(vpc, "associated", "associating")
	current := column(held, "CidrBlock")
	if len(wanted) == 0 || !j.flag("purge_cidrs") {
		wanted = append(wanted, current...)
	}
	for _, cidr := range without(wanted, current) {
		j.call("ec2:AssociateVpcCidrBlock", "VpcId", vpc.Get("VpcId"), "CidrBlock", cidr)
	}
	for _, cidr := range without(current, wanted) {
		j.call("ec2:DisassociateVpcCidrBlock", "AssociationId", first(where(held, "CidrBlock", cidr)).Get("AssociationId"))
	}
	return wanted
}

func vpcAttribute(j *job, id, name string) value.Value {
	return dig(j.call("ec2:DescribeVpcAttribute", "VpcId", id, "Attribute", name), camelName(name)+".Value")
}

func vpcInfoModule() definition {
	return definition{
		Spec:    module.Spec{Name: "ec2_vpc_net_info", Traits: trait.Probe, Summary: "List VPCs"},
		options: []option{texts("vpc_ids", "Only these."), filtersOption()},
		run: func(j *job) *value.Dict {
			vpcs := j.find("ec2:DescribeVpcs", "Vpcs", "VpcIds", j.arg("vpc_ids"), "Filters", j.filters(j.args.GetDict("filters")))
			return value.DictOf("vpcs", listOf(vpcs, func(vpc *value.Dict) *value.Dict {
				id := vpc.GetString("VpcId")
				return with(described(vpc), "id", id,
					"enable_dns_support", vpcAttribute(j, id, "enableDnsSupport"), "enable_dns_hostnames", vpcAttribute(j, id, "enableDnsHostnames"))
			}))
		},
	}
}
