// Package ipfilters holds the IP and MAC address filters and tests of the ansible.utils collection.
package ipfilters

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// Filters returns the filters by their short names.
func Filters() map[string]jinja.Func {
	return map[string]jinja.Func{
		"ipaddr": queryFilter(0), "ipv4": queryFilter(4), "ipv6": queryFilter(6), "ipwrap": wrapFilter,
		"ipmath": addFilter, "ipsubnet": subnetFilter, "nthhost": nthHostFilter, "cidr_merge": mergeFilter,
		"next_nth_usable": nthUsableFilter(1), "previous_nth_usable": nthUsableFilter(-1),
		"network_in_network": inNetworkFilter(false), "network_in_usable": inNetworkFilter(true),
		"reduce_on_network": reduceFilter, "usable_range": rangeFilter,
		"ip4_hex": hexFilter, "ipcut": cutFilter, "ipv6form": formFilter,
		"hwaddr": hardwareFilter, "macaddr": hardwareFilter, "slaac": slaacFilter,
	}
}

func failure(format string, args ...any) error {
	return value.Errorf("AnsibleFilterError", format, args...)
}

func checkSubject(c *jinja.Call, v value.Value, takesInt bool) error {
	switch v.(type) {
	case string, value.Text, *value.List, bool:
		return value.DeepDefined(v)
	case int64, *big.Int:
		if takesInt {
			return nil
		}
	}
	return failure("Unrecognized type <<class '%s'>> for %s filter <value>", value.TypeName(v), c.Name)
}

func queryFilter(fixedVersion int) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		var v, alias value.Value
		var query jinja.Printed
		version := fixedVersion
		if err := c.Unpack("value query?? version?? alias?", &v, &query, &version, &alias); err != nil {
			return nil, err
		} else if err := checkSubject(c, v, true); err != nil {
			return nil, err
		}
		return ask(v, string(query), int64(version))
	}
}

// ask answers a query about an address. Of a list, it keeps the answers that are true.
func ask(v value.Value, query string, version int64) (value.Value, error) {
	if items, ok := value.AsSlice(v); ok {
		answers := &value.List{}
		for _, item := range items {
			if answer, err := ask(item, query, version); err != nil {
				return nil, err
			} else if value.Truthy(answer) {
				answers.Append(answer)
			}
		}
		return answers, nil
	}
	written := value.Str(v)
	n, ok := parseNetwork(written)
	if !ok {
		n, ok = parseNumeric(written, version == 6)
		written = n.String()
	}
	if !ok || !value.Truthy(v) || version != 0 && version != n.version() {
		return false, nil
	}
	if holds, known := n.is(query); known && holds {
		return written, nil
	} else if known {
		return nil, nil
	}
	for _, answer := range []func(query, written string) (value.Value, error){n.describe, n.convert, n.describeUsable, n.locate} {
		if result, err := answer(query, written); result != (unknown{}) {
			return result, err
		}
	}
	return nil, value.Errorf("TypeError", "ipaddr: unknown filter type: %s", query)
}

// unknown is the answer to a query that is another method's business.
type unknown struct{}

func when(holds bool, answer value.Value) value.Value {
	if holds {
		return answer
	}
	return nil
}

func orFalse(holds bool, answer value.Value) value.Value {
	if holds {
		return answer
	}
	return false
}

// is answers the queries that sort addresses into kinds.
func (n network) is(query string) (holds, known bool) {
	a := n.Addr()
	multicast := within(n.first(), multicastBlocks) && within(n.last(), multicastBlocks)
	switch query {
	case "lo", "loopback":
		return within(a, loopbackBlocks), true
	case "link-local":
		return within(a, "169.254.0.0/16 fe80::/10"), true
	case "multicast":
		return multicast, true
	case "unicast":
		return !multicast, true
	case "private":
		return !isGlobal(a), true
	case "public":
		_, isMask := maskLength(a)
		return isGlobal(a) && !isMask && !within(a, multicastBlocks), true
	}
	return false, false
}

func (n network) describe(query, _ string) (value.Value, error) {
	address, hasBroadcast := spell(n.Addr()), n.hostBits() > 1
	switch query {
	case "":
		if n.hasPrefix {
			return n.String(), nil
		}
		return address, nil
	case "address", "ip":
		return when(!n.isBlockItself() || !hasBroadcast || n.version() == 6, address), nil
	case "address/prefix", "host/prefix", "hostnet", "gateway", "gw", "router":
		return orFalse(!hasBroadcast || n.Addr() != n.first() && n.Addr() != n.last(), n.String()), nil
	case "host":
		return when(!n.isBlockItself() || !hasBroadcast, n.String()), nil
	case "ip/prefix":
		return when(n.hostBits() == 1 || hasBroadcast && !n.isBlockItself(), n.String()), nil
	case "ip_netmask":
		return when(n.hostBits() == 1 || hasBroadcast && !n.isBlockItself(), address+" "+spell(n.netmask())), nil
	case "bool":
		return true, nil
	case "broadcast":
		return when(hasBroadcast, spell(n.last())), nil
	case "cidr":
		return n.String(), nil
	case "hostmask", "wildcard":
		return spell(n.hostmask()), nil
	case "netmask":
		return spell(n.netmask()), nil
	case "net":
		return when(n.isBlockItself(), n.String()), nil
	case "network", "network_id":
		return spell(n.first()), nil
	case "subnet", "network/prefix":
		return n.block().String(), nil
	case "network_netmask":
		return spell(n.first()) + " " + spell(n.netmask()), nil
	case "network_wildcard":
		return spell(n.first()) + " " + spell(n.hostmask()), nil
	case "prefix":
		return int64(n.Bits()), nil
	case "size":
		return value.Int(n.size()), nil
	case "size_usable":
		if hasBroadcast {
			return value.Int(new(big.Int).Sub(n.size(), big.NewInt(2))), nil
		}
		return int64(2 * n.hostBits()), nil
	case "type":
		if n.isBlockItself() {
			return "network", nil
		}
		return "address", nil
	case "version":
		return n.version(), nil
	}
	return unknown{}, nil
}

// convert answers the queries for another way to write the address.
func (n network) convert(query, written string) (value.Value, error) {
	const mappedBits = 96
	a, suffix := n.Addr(), ""
	if n.hasPrefix {
		suffix = "/" + strconv.Itoa(n.Bits())
	}
	switch {
	case query == "int" && n.hasPrefix:
		return number(a).String() + suffix, nil
	case query == "int":
		return value.Int(number(a)), nil
	case query == "wrap" && a.Is6():
		return "[" + spell(a) + "]" + suffix, nil
	case (query == "ipv4" || query == "v4") && a.Is6():
		p := netip.PrefixFrom(addressOf(number(a.Unmap()), 32), n.Bits()-mappedBits)
		return orFalse(p.IsValid(), p.String()), nil
	case (query == "ipv6" || query == "v6") && a.Is4():
		return netip.PrefixFrom(netip.AddrFrom16(a.As16()), n.Bits()+mappedBits).String(), nil
	case slices.Contains([]string{"wrap", "ipv4", "v4", "ipv6", "v6"}, query):
		return written, nil
	case query == "6to4" && a.Is4():
		public, _ := network{Prefix: netip.PrefixFrom(a, 32)}.is("public")
		return orFalse(!n.isBlockItself() && (public || !isGlobal(a)), fmt.Sprintf("2002:%x:%x::1/48", a.AsSlice()[:2], a.AsSlice()[2:])), nil
	case query == "6to4":
		return orFalse(within(a, "2002::/16") && (!n.hasPrefix || a != n.first()), written), nil
	case query == "revdns":
		labels, zone := strings.Split(a.String(), "."), ".in-addr.arpa."
		if a.Is6() {
			labels, zone = value.Chars(hex.EncodeToString(a.AsSlice())), ".ip6.arpa."
		}
		slices.Reverse(labels)
		return strings.Join(labels, ".") + zone, nil
	}
	return unknown{}, nil
}

func (n network) describeUsable(query, _ string) (value.Value, error) {
	first, last := n.usable()
	var answer value.Value
	switch query {
	case "first_usable":
		answer = spell(first)
	case "last_usable":
		answer = spell(last)
	case "range_usable":
		answer = spell(first) + "-" + spell(last)
	case "next_usable":
		answer = n.usableAt(big.NewInt(1))
	case "previous_usable":
		answer = n.usableAt(big.NewInt(-1))
	case "peer":
		if n.hostBits() == 0 || n.hostBits() > 2 || n.Addr() != first && n.Addr() != last {
			return nil, failure("Not a usable address of a point-to-point network")
		} else if answer = spell(first); n.Addr() == first {
			answer = spell(last)
		}
	default:
		return unknown{}, nil
	}
	if !n.hasPrefix {
		return nil, failure("Not a network address")
	}
	return when(n.hostBits() > 0, answer), nil
}

// locate answers a query that is a position in the block, or another block to lie in.
func (n network) locate(query, written string) (value.Value, error) {
	if outer, ok := parseNetwork(query); ok {
		return when(outer.holds(n), written), nil
	} else if _, err := value.ParseFloat(query); err != nil {
		return unknown{}, nil
	} else if n.hostBits() == 0 {
		return n.describe("", written)
	}
	if position, ok := new(big.Int).SetString(query, 10); ok {
		if a, inside := n.nth(position); inside {
			return n.withPrefix(a), nil
		}
	}
	return false, nil
}

func wrapFilter(c *jinja.Call) (value.Value, error) {
	var v value.Value
	if err := c.Unpack("value", &v); err != nil {
		return nil, err
	} else if err := checkSubject(c, v, false); err != nil {
		return nil, err
	}
	list, isList := v.(*value.List)
	if !isList {
		plain, _ := ask(v, "", 0)
		return wrapped(plain, v), nil
	}
	items := slices.Clone(list.Items)
	for i, item := range items {
		items[i] = wrapped(item, item)
	}
	return value.NewList(items...), nil
}

func wrapped(address, otherwise value.Value) value.Value {
	if answer, _ := ask(address, "wrap", 0); value.Truthy(answer) {
		return answer
	}
	return otherwise
}
