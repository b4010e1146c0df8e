package amazon

import (
	"cmp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/value"
)

// names returns what the hostnames option makes of an instance: its first name, or all of them.
func (s Source) names(j *job, instance *value.Dict) (names []string) {
	preferences, _ := value.AsSlice(cmp.Or(j.nonEmpty("hostnames"), value.From([]string{"dns-name", "private-dns-name"})))
	for _, preference := range preferences {
		if names = append(names, s.candidates(j, instance, preference)...); names != nil && !j.flag("allow_duplicated_hosts") {
			return names[:1]
		}
	}
	return names
}

func (s Source) candidates(j *job, instance *value.Dict, preference value.Value) []string {
	if parts, isDict := preference.(*value.Dict); isDict {
		if unknown := without(parts.Names(), []string{"name", "prefix", "separator"}); unknown != nil || !parts.Has("name") {
			j.fail("a dictionary in hostnames has a name, and may have a prefix and a separator").at("hostnames")
			return nil
		}
		names := s.candidates(j, instance, parts.Get("name"))
		if !parts.Has("prefix") || names == nil {
			return names
		}
		if prefixes := s.candidates(j, instance, parts.Get("prefix")); prefixes != nil {
			return []string{prefixes[0] + value.Str(cmp.Or(parts.Get("separator"), "_")) + names[0]}
		}
		return names
	}
	term, filters, isFiltered := strings.Cut(value.Str(preference), "|")
	if isFiltered {
		term = strings.TrimSpace(term)
	}
	found := attribute(j, instance, term)
	if isFiltered && found != nil {
		var err error
		found, err = s.Filter(found, filters)
		j.note(err)
	}
	return without(flattened(found), []string{""})
}

// attribute returns what a filter's name, or tag:KEY[=VALUE][,...], stands for. Other text stands for itself.
func attribute(j *job, instance *value.Dict, term string) value.Value {
	if keys, isTag := strings.CutPrefix(term, "tag:"); isTag {
		tags, names := tagsOf(instance), &value.List{}
		for key := range strings.SplitSeq(keys, ",") {
			if key, wanted, isPair := strings.Cut(key, "="); isPair && tags.Get(key) == wanted {
				names.Append(key + "_" + wanted)
			} else if !isPair && tags.GetString(key) != "" {
				names.Append(tags.Get(key))
			}
		}
		if len(names.Items) == 1 && !strings.Contains(keys, ",") {
			return names.Items[0]
		}
		return names
	}
	if path, known := attributePath(term); known {
		return gather(instance, strings.Split(path, "."))
	}
	for _, family := range []string{"network-interface.", "block-device-mapping.", "product-code", "tag-key", "tag-value", "group-id", "group-name"} {
		if strings.HasPrefix(term, family) || term == "tag" {
			j.fail("'%s' is not supported in hostnames", term).at(term).hint("use an address, a DNS name, instance-id or a tag")
		}
	}
	return term
}

// attributePath returns where an instance keeps what one of EC2's filters matches.
func attributePath(filter string) (string, bool) {
	const plain = "architecture client-token hypervisor image-id instance-id instance-lifecycle instance-type kernel-id key-name launch-time owner-id" +
		" platform private-dns-name private-ip-address ramdisk-id requester-id reservation-id root-device-name root-device-type source-dest-check" +
		" spot-instance-request-id subnet-id virtualization-type vpc-id"
	const ofInterfaces = "description mac-address network-interface-id owner-id private-dns-name status subnet-id vpc-id association.public-ip"
	spelled := func(name string) string { return camelName(strings.NewReplacer("-", "_", ".", "._").Replace(name)) }
	if slices.Contains(strings.Fields(plain), filter) {
		return spelled(filter), true
	}
	if name, ok := strings.CutPrefix(filter, "network-interface."); ok && slices.Contains(strings.Fields(ofInterfaces), name) {
		return "NetworkInterfaces." + spelled(name), true
	}
	path, known := map[string]string{
		"dns-name": "PublicDnsName", "ip-address": "PublicIpAddress", "launch-index": "AmiLaunchIndex", "reason": "StateTransitionReason",
		"availability-zone": "Placement.AvailabilityZone", "affinity": "Placement.Affinity", "host-id": "Placement.HostId", "tenancy": "Placement.Tenancy",
		"placement-group-name": "Placement.GroupName", "iam-instance-profile.arn": "IamInstanceProfile.Arn", "monitoring-state": "Monitoring.State",
		"instance-state-name": "State.Name", "instance-state-code": "State.Code",
		"state-reason-code": "StateReason.Code", "state-reason-message": "StateReason.Message",
		"instance.group-id": "SecurityGroups.GroupId", "instance.group-name": "SecurityGroups.GroupName",
		"network-interface.addresses.private-ip-address":    "NetworkInterfaces.PrivateIpAddress",
		"network-interface.addresses.association.public-ip": "NetworkInterfaces.PrivateIpAddresses.Association.PublicIp",
		"network-interface.ipv6-addresses.ipv6-address":     "NetworkInterfaces.Ipv6Addresses.Ipv6Address",
	}[filter]
	return path, known
}

// gather follows a path through dicts and each item of lists. A single find is returned bare.
func gather(v value.Value, path []string) value.Value {
	if list, isList := v.(*value.List); isList {
		found := slices.DeleteFunc(listOf(list.Items, func(item value.Value) value.Value { return gather(item, path) }).Items,
			func(item value.Value) bool { return !value.Truthy(item) })
		if len(found) == 1 {
			return found[0]
		}
		return value.NewList(found...)
	}
	if fields, isDict := v.(*value.Dict); isDict && len(path) > 0 {
		return gather(fields.Get(path[0]), path[1:])
	}
	return v
}
