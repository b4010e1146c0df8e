package ipfilters

import (
	"net/netip"
	"regexp"
	"strings"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

var macPattern = regexp.MustCompile(`^(?i:([0-9a-f]{2}[:-]){5}[0-9a-f]{2}|([0-9a-f]{4}\.){2}[0-9a-f]{4}|[0-9a-f]{12})$`)

const reservedBlocks = "240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9"

// Tests returns the tests by their short names. Unlike the filters, they take a block only if its
// address has no host bits set.
func Tests() map[string]jinja.Func {
	isBlock := func(holds func(netip.Addr) bool) jinja.Func {
		return textTest(func(s string) bool {
			n, ok := parseBlock(s)
			return ok && holds(n.Addr())
		})
	}
	in := func(blocks string) jinja.Func {
		return addressTest(func(a netip.Addr) bool { return within(a.Unmap(), blocks) })
	}
	return map[string]jinja.Func{
		"ip": isBlock(netip.Addr.IsValid), "ipv4": isBlock(netip.Addr.Is4), "ipv6": isBlock(netip.Addr.Is6),
		"ip_address": addressTest(netip.Addr.IsValid), "ipv4_address": addressTest(netip.Addr.Is4),
		"ipv6_address": addressTest(netip.Addr.Is6), "ipv6_ipv4_mapped": addressTest(netip.Addr.Is4In6),
		"ipv4_netmask": maskTest(network.netmask), "ipv4_hostmask": maskTest(network.hostmask),
		"ipv6_sixtofour": in("2002::/16"), "ipv6_teredo": in("2001::/32"), "unspecified": in("0.0.0.0/32 ::/128"),
		"loopback": in(loopbackBlocks), "multicast": in(multicastBlocks), "reserved": in(reservedBlocks),
		"private": addressTest(func(a netip.Addr) bool { return isPrivate(a.Unmap()) }),
		"public":  addressTest(func(a netip.Addr) bool { return isGlobal(a.Unmap()) }),
		"mac":     textTest(macPattern.MatchString),

		"in_network": pairTest("ip network", isSubnet), "subnet_of": pairTest("network_a network_b", isSubnet),
		"supernet_of":    pairTest("network_a network_b", func(a, b string) bool { return isSubnet(b, a) }),
		"in_any_network": countTest(func(count int) bool { return count > 0 }),
		"in_one_network": countTest(func(count int) bool { return count == 1 }),
	}
}

func parseBlock(s string) (network, bool) {
	n, ok := parseNetwork(s)
	return n, ok && n.Addr() == n.first() && !strings.Contains(s, " ")
}

func isSubnet(inner, outer string) bool {
	a, innerOK := parseBlock(inner)
	b, outerOK := parseBlock(outer)
	return innerOK && outerOK && b.holds(a)
}

func textTest(holds func(string) bool) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		var s jinja.Printed
		err := c.Unpack("ip", &s)
		return holds(string(s)), err
	}
}

func addressTest(holds func(netip.Addr) bool) jinja.Func {
	return textTest(func(s string) bool {
		a, err := netip.ParseAddr(s)
		return err == nil && holds(a.WithZone(""))
	})
}

// maskTest tries the mask on a network, so very short masks do not count.
func maskTest(maskOf func(network) netip.Addr) jinja.Func {
	return textTest(func(s string) bool {
		n, ok := parseBlock("10.0.0.0/" + s)
		return ok && maskOf(n).String() == s
	})
}

func pairTest(signature string, holds func(a, b string) bool) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		var a, b jinja.Printed
		err := c.Unpack(signature, &a, &b)
		return holds(string(a), string(b)), err
	}
}

func countTest(holds func(count int) bool) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		var address jinja.Printed
		var blocks []value.Value
		err := c.Unpack("ip networks", &address, &blocks)
		count := 0
		for _, block := range blocks {
			if isSubnet(string(address), value.Str(block)) {
				count++
			}
		}
		return holds(count), err
	}
}
