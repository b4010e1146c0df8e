package amazon

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/value"
)

// anyPort is AWS's number for every port, ICMP type or code.
const anyPort = -1

// traffic is what tells one rule of a security group from another.
type traffic struct {
	protocol string
	from, to int64
	// kind is the option that names the peer, such as cidr_ip.
	kind, peer string
}

type rule struct {
	traffic
	description, peerDescription string
	// account owns a peer group. It is empty for one's own.
	account string
}

func (r rule) sameTraffic(other rule) bool { return r.traffic == other.traffic }

func (r rule) String() string {
	return strings.TrimSpace(fmt.Sprintf("proto %s ports %d..%d %s %s", r.protocol, r.from, r.to, r.peer, r.description))
}

// peerField says where a permission of the API keeps one kind of peer.
type peerField struct{ kind, list, key string }

func peerFields() []peerField {
	return []peerField{
		{"cidr_ip", "IpRanges", "CidrIp"}, {"cidr_ipv6", "Ipv6Ranges", "CidrIpv6"},
		{"group_id", "UserIdGroupPairs", "GroupId"}, {"ip_prefix", "PrefixListIds", "PrefixListId"},
	}
}

func hasPorts(protocol string) bool {
	return protocol == "tcp" || protocol == "udp" || protocol == "icmp" || protocol == "icmpv6"
}

func (r rule) permission() *value.Dict {
	permission := value.DictOf("IpProtocol", r.protocol)
	if hasPorts(r.protocol) {
		with(permission, "FromPort", r.from, "ToPort", r.to)
	}
	for _, field := range peerFields() {
		if field.kind == r.kind {
			peer := value.DictOf("Description", orNone(r.description))
			if strings.HasPrefix(r.account, "amazon-") { // such a group has no ID to call it by
				field.key = "GroupName"
			}
			if peer.Set(field.key, r.peer); r.account != "" {
				peer.Set("UserId", r.account)
			}
			permission.Set(field.list, value.NewList(peer))
		}
	}
	return permission
}

func heldRules(permissions []*value.Dict) (rules []rule) {
	for _, permission := range permissions {
		r := rule{traffic: traffic{protocol: permission.GetString("IpProtocol"), from: anyPort, to: anyPort}}
		if hasPorts(r.protocol) && permission.Has("FromPort") {
			r.from, r.to = integer(permission, "FromPort"), integer(permission, "ToPort")
		}
		for _, field := range peerFields() {
			for _, peer := range aws.Items(permission, field.list) {
				r.kind, r.peer, r.description, r.account = field.kind, peer.GetString(field.key), peer.GetString("Description"), peer.GetString("UserId")
				if strings.HasPrefix(r.account, "amazon-") {
					r.peer = peer.GetString("GroupName")
				}
				rules = append(rules, r)
			}
		}
	}
	return rules
}

// rules reads an option's rules, as one for each range of ports and each peer.
func (j *job) rules(option string) (rules []rule) {
	for i, written := range aws.Items(j.args, option) {
		protocol := strings.ToLower(written.GetString("proto"))
		protocol = cmp.Or(map[string]string{"all": "-1", "1": "icmp", "6": "tcp", "17": "udp", "58": "icmpv6"}[protocol], protocol)
		spans, err := portSpans(written, protocol)
		peers := j.peers(written)
		if err == nil && peers == nil && pick(written, "group_id", "group_name", "cidr_ip", "cidr_ipv6", "ip_prefix").Len() == 0 {
			err = fmt.Errorf("one of the following is required: group_id, group_name, cidr_ip, cidr_ipv6, ip_prefix")
		} else if err == nil && peers == nil {
			err = fmt.Errorf("its list of peers is empty")
		}
		if err != nil {
			j.fail("in rule %d of %s: %w", i+1, option, err).at(option).hint("a rule looks like {proto: tcp, ports: [22, 8000-8010], cidr_ip: 10.0.0.0/8}")
		}
		for _, span := range spans {
			for _, r := range peers {
				r.protocol, r.from, r.to = protocol, span[0], span[1]
				rules = append(rules, r)
			}
		}
	}
	return rules
}

func (j *job) peers(written *value.Dict) (peers []rule) {
	for _, kind := range []string{"cidr_ip", "cidr_ipv6", "group_id", "group_name", "ip_prefix"} {
		for _, peer := range flattened(written.Get(kind)) {
			r := rule{traffic: traffic{kind: kind, peer: peer}, description: written.GetString("rule_desc"), peerDescription: written.GetString("group_desc")}
			if strings.HasPrefix(kind, "cidr") {
				r.peer = j.network(peer)
			} else if parts := strings.Split(peer, "/"); kind == "group_id" && len(parts) > 1 { // account/ID/name
				if r.account, r.peer = parts[0], parts[1]; strings.HasPrefix(r.account, "amazon-") {
					r.peer = parts[len(parts)-1]
				}
			}
			peers = append(peers, r)
		}
	}
	return peers
}

func flattened(v value.Value) (texts []string) {
	items, isList := value.AsSlice(v)
	if !isList && v != nil {
		return []string{value.Str(v)}
	}
	for _, item := range items {
		texts = append(texts, flattened(item)...)
	}
	return texts
}

func portSpans(written *value.Dict, protocol string) (spans [][2]int64, err error) {
	ends, icmp := pick(written, "from_port", "to_port"), pick(written, "icmp_type", "icmp_code")
	var pairs [][2]string
	switch {
	case min(ends.Len(), 1)+min(icmp.Len(), 1)+pick(written, "ports").Len() > 1:
		return nil, fmt.Errorf("ports, from_port with to_port, and icmp_type with icmp_code are mutually exclusive")
	case icmp.Len() > 0 && !strings.HasPrefix(protocol, "icmp"):
		return nil, fmt.Errorf("Specify proto: icmp or icmpv6 when using icmp_type/icmp_code")
	case !hasPorts(protocol) || (written.GetString("proto") == "58" && ends.Len()+icmp.Len() == 0):
		return [][2]int64{{anyPort, anyPort}}, nil
	case icmp.Has("icmp_type"):
		return [][2]int64{{integer(icmp, "icmp_type"), cmp.Or(icmp.Get("icmp_code"), value.From(anyPort)).(int64)}}, nil
	case ends.Len() == 2:
		pairs = [][2]string{{value.Str(ends.Get("from_port")), value.Str(ends.Get("to_port"))}}
	case !written.Has("ports"):
		return nil, fmt.Errorf("%s needs ports, or both from_port and to_port", protocol)
	}
	for _, span := range textsIn(written, "ports") {
		from, to, isRange := strings.Cut(span, "-")
		if !isRange || strings.TrimSpace(from) == "" {
			from, to = span, span
		}
		pairs = append(pairs, [2]string{from, to})
	}
	for _, pair := range pairs {
		var span [2]int64
		for i, text := range pair {
			if span[i], err = strconv.ParseInt(strings.TrimSpace(text), 10, 32); err != nil || span[i] < anyPort || span[i] > 65535 {
				return nil, fmt.Errorf("'%s' is not a port", text)
			}
		}
		if written.Has("ports") {
			span = [2]int64{min(span[0], span[1]), max(span[0], span[1])}
		}
		spans = append(spans, span)
	}
	return spans, nil
}
