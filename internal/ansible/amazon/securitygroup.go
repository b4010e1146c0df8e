package amazon

import (
	"regexp"
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/value"
)

func securityGroupModule() definition { return securityGroupWith(number) }

// securityGroupWith takes the type of a rule's ports, which was once looser.
func securityGroupWith(port func(string, ...string) option) definition {
	ranges := func(name string) option { return typed(module.List, module.Raw, name, nil) }
	keys := []option{
		text("proto").or("tcp"), texts("ports"), port("from_port"), port("to_port"), number("icmp_type"), number("icmp_code"),
		ranges("cidr_ip"), ranges("cidr_ipv6"), texts("ip_prefix"), texts("group_id"), texts("group_name"), text("group_desc"), text("rule_desc"),
	}
	return definition{
		Spec: module.Spec{
			Name: "ec2_security_group", Summary: "Keep or remove a security group and its rules", RequiredOneOf: [][]string{{"name", "group_id"}},
			RequiredIf: []module.Requirement{{Option: "state", Value: "present", Needs: []string{"name", "description"}}},
		},
		options: []option{
			text("name", "Its name."), text("group_id", "Finds it by ID."), text("description", "Cannot be changed later."), text("vpc_id", "Its VPC."),
			dicts("rules", "What may come in.").with(keys...), flag("purge_rules", "Remove other inbound rules, even if `rules` is not given.").or(true),
			dicts("rules_egress", "What may go out.").also("egress_rules").with(keys...),
			flag("purge_rules_egress", "If `rules_egress` is given, remove the others.").also("purge_egress_rules").or(true),
			stateOption(), tagsOption(), purgeTagsOption(),
		},
		run: runSecurityGroup,
	}
}

// direction is one of a group's two lists of rules.
type direction struct {
	name, field string
	wanted      []rule
	purge       bool
}

func runSecurityGroup(j *job) *value.Dict {
	directions := []*direction{
		{"Ingress", "IpPermissions", j.rules("rules"), j.flag("purge_rules")},
		{"Egress", "IpPermissionsEgress", j.rules("rules_egress"), j.has("rules_egress") && j.flag("purge_rules_egress")},
	}
	group := j.findGroup(j.text("name"), j.text("group_id"), j.text("vpc_id"))
	if j.absent() && group != nil {
		j.call("ec2:DeleteSecurityGroup", "GroupId", group.Get("GroupId"))
	} else if !j.absent() && group == nil {
		group = j.createGroup(j.text("name"), j.text("description"), j.text("vpc_id"))
	}
	if j.absent() || group == nil {
		return value.DictOf("group_id", nil)
	}
	if group.Get("Description") != j.arg("description") {
		j.warn("the description of the security group " + j.text("name") + " differs, and AWS can change it only by making the group anew")
	}
	id := group.GetString("GroupId")
	for _, d := range directions {
		d.wanted = resolveRules(j, group, d.wanted)
	}
	j.keepTags(id, j.wantedTags(false))
	for _, d := range directions {
		d.apply(j, group)
	}
	j.settle("the rules of "+id, func() bool {
		group = first(j.list("ec2:DescribeSecurityGroups", "SecurityGroups", "GroupIds", []string{id}))
		return !slices.ContainsFunc(directions, func(d *direction) bool {
			add, revoke, _ := d.changes(group)
			return len(add)+len(revoke) > 0
		})
	})
	return described(group)
}

func (j *job) findGroup(name, id, vpc string) *value.Dict {
	filters := value.DictOf("group-name", orNone(name), "group-id", orNone(id), "vpc-id", orNone(vpc))
	groups := j.list("ec2:DescribeSecurityGroups", "SecurityGroups", "Filters", j.filters(pick(filters, filters.Names()...)))
	if name != "" || id == "" {
		groups = where(groups, "GroupName", name) // to a filter, * is a wildcard
	}
	slices.Reverse(groups)
	return first(groups)
}

func (j *job) createGroup(name, description, vpc string) (group *value.Dict) {
	id := j.call("ec2:CreateSecurityGroup", "GroupName", name, "Description", description, "VpcId", orNone(vpc),
		"TagSpecifications", tagSpecifications(j.wantedTags(false), "security-group")).GetString("GroupId")
	// The rule that lets everything out appears a moment later, and must be seen to be purged.
	j.settle("the new security group", func() bool {
		group = first(j.list("ec2:DescribeSecurityGroups", "SecurityGroups", "GroupIds", []string{id}))
		return group != nil && (group.GetString("VpcId") == "" || len(aws.Items(group, "IpPermissionsEgress")) > 0)
	})
	return group
}

// resolveRules gives IDs to the groups that rules name, making those that come with a description.
func resolveRules(j *job, group *value.Dict, rules []rule) (resolved []rule) {
	ids := map[string]string{group.GetString("GroupName"): group.GetString("GroupId")}
	for _, r := range rules {
		if r.kind == "group_name" {
			if _, known := ids[r.peer]; !known {
				ids[r.peer] = peerGroup(j, r, group.GetString("VpcId"))
			}
			r.kind, r.peer = "group_id", ids[r.peer]
		}
		if !slices.ContainsFunc(resolved, r.sameTraffic) {
			resolved = append(resolved, r)
		}
	}
	return resolved
}

func peerGroup(j *job, r rule, vpc string) string {
	peer := j.findGroup(r.peer, "", vpc)
	if peer == nil {
		peer = j.findGroup(r.peer, "", "") // it may be in a peered VPC
	}
	if peer == nil && r.peerDescription == "" && !j.check {
		j.fail("there is no security group '%s' for a rule to name", r.peer).hint("make it first, or give the rule a group_desc to have it made")
	}
	if peer == nil {
		peer = j.createGroup(r.peer, r.peerDescription, vpc)
	}
	return peer.GetString("GroupId")
}

func (d *direction) changes(group *value.Dict) (add, revoke, redescribe []rule) {
	held := heldRules(aws.Items(group, d.field))
	for _, r := range d.wanted {
		if at := slices.IndexFunc(held, r.sameTraffic); at < 0 {
			add = append(add, r)
		} else if held[at].description != r.description {
			redescribe = append(redescribe, r)
		}
	}
	for _, r := range held {
		if d.purge && !slices.ContainsFunc(d.wanted, r.sameTraffic) {
			revoke = append(revoke, r)
		}
	}
	return add, revoke, redescribe
}

func (d *direction) apply(j *job, group *value.Dict) {
	add, revoke, redescribe := d.changes(group)
	for _, step := range []struct {
		action string
		rules  []rule
	}{{"UpdateSecurityGroupRuleDescriptions", redescribe}, {"RevokeSecurityGroup", revoke}, {"AuthorizeSecurityGroup", add}} {
		if step.rules != nil {
			j.call("ec2:"+step.action+d.name, "GroupId", group.Get("GroupId"), "IpPermissions", listOf(step.rules, rule.permission))
		}
	}
	if add != nil || revoke != nil || redescribe != nil {
		before := heldRules(aws.Items(group, d.field))
		after := slices.DeleteFunc(slices.Clone(before), func(r rule) bool { return slices.ContainsFunc(slices.Concat(revoke, redescribe), r.sameTraffic) })
		j.showDiff(group.GetString("GroupName"), value.DictOf(snakeName(d.name), listOf(before, rule.String)),
			value.DictOf(snakeName(d.name), listOf(slices.Concat(after, redescribe, add), rule.String)))
	}
}

// groupIDs returns the IDs of security groups that are given by name or by ID.
func (j *job) groupIDs(names []string, vpc string) (ids []string) {
	isID := regexp.MustCompile(`^sg-[0-9a-fA-F]+$`)
	for _, name := range names {
		if !isID.MatchString(name) {
			group := j.findGroup(name, "", vpc)
			if group == nil {
				j.fail("The following group names are not valid: %s", name).hint("ec2:DescribeSecurityGroups finds none of that name in the VPC")
			}
			name = group.GetString("GroupId")
		}
		ids = append(ids, name)
	}
	return without(ids, nil)
}

func securityGroupInfoModule() definition {
	return definition{
		Spec:    module.Spec{Name: "ec2_security_group_info", Traits: trait.Probe, Summary: "List security groups"},
		options: []option{filtersOption()},
		run: func(j *job) *value.Dict {
			groups := j.find("ec2:DescribeSecurityGroups", "SecurityGroups", "Filters", j.filters(dashed(j.args.GetDict("filters"))))
			return value.DictOf("security_groups", listOf(groups, described))
		},
	}
}
