package minion

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

func networkFunctions() map[string]function {
	v4 := with("interface? include_loopback? cidr? type?", func(c *call) (value.Value, error) { return c.addresses(true) })
	v6 := with("interface? include_loopback? cidr?", func(c *call) (value.Value, error) { return c.addresses(false) })
	return map[string]function{
		"network.ip_addrs": v4, "network.ipaddrs": v4, "network.ip_addrs6": v6, "network.ipaddrs6": v6,
		"network.interfaces":   with("", func(*call) (value.Value, error) { return interfaces() }),
		"network.get_hostname": with("", func(*call) (value.Value, error) { return facts.Uname().Node, nil }),
		"network.get_fqdn":     with("", func(c *call) (value.Value, error) { return facts.Host{Env: c.env}.FQDN(c.ctx, facts.Uname().Node), nil }),
		"network.interface":    with("iface", func(c *call) (value.Value, error) { return c.aboutInterface("inet") }),
		"network.hw_addr":      with("iface", func(c *call) (value.Value, error) { return c.aboutInterface("hwaddr") }),
		"network.ip_in_subnet": with("ip_addr cidr", func(c *call) (value.Value, error) {
			address, err := netip.ParseAddr(c.text("ip_addr"))
			network, _ := netip.ParsePrefix(c.text("cidr")) // as in Salt, what is no network holds nothing
			return network == network.Masked() && network.Contains(address), err
		}),
		"network.calc_net": with("ip_addr netmask?", calculateNetwork),
		"network.interface_ip": with("iface", func(c *call) (value.Value, error) {
			all, err := c.aboutInterface("inet")
			if addresses := AsList(all); len(addresses) > 0 {
				return addresses[0].(*value.Dict).Get("address"), err
			}
			return "", err
		}),
	}
}

func (c *call) aboutInterface(key string) (value.Value, error) {
	all, err := interfaces()
	if err == nil && !all.Has(c.text("iface")) {
		err = fmt.Errorf(`Interface "%s" not in available interfaces: "%s"`, c.text("iface"), strings.Join(all.Names(), `", "`))
	}
	return all.GetDict(c.text("iface")).Get(key), err
}

func (c *call) addresses(v4 bool) (value.Value, error) {
	links, err := facts.Interfaces()
	if err != nil {
		return nil, err
	}
	var within netip.Prefix
	if c.flag("cidr") {
		if within, err = netip.ParsePrefix(c.text("cidr")); err != nil {
			return nil, err
		}
	}
	patterns := c.commaList("interface")
	var found []netip.Addr
	for _, link := range links {
		if len(patterns) > 0 && !slices.ContainsFunc(patterns, func(pattern string) bool { return pyre.Glob(pattern, link.Name) }) {
			continue
		}
		for _, address := range link.Addresses {
			ip := address.Prefix.Addr()
			kind := pick(ip.IsPrivate() || !ip.IsGlobalUnicast(), "private", "public")
			if ip.Is4() == v4 && (!ip.IsLoopback() || c.flag("include_loopback")) && (!within.IsValid() || within.Contains(ip)) && c.textOr("type", kind) == kind {
				found = append(found, ip)
			}
		}
	}
	slices.SortFunc(found, netip.Addr.Compare)
	list := value.NewList()
	for _, ip := range slices.Compact(found) {
		list.Append(ip.String())
	}
	return list, nil
}

func interfaces() (*value.Dict, error) {
	links, err := facts.Interfaces()
	all := &value.Dict{}
	for _, link := range links {
		about := value.DictOf("up", link.Up, "hwaddr", cmp.Or(link.MAC, "00:00:00:00:00:00"))
		for _, address := range link.Addresses {
			ip, bits := address.Prefix.Addr(), address.Prefix.Bits()
			family, entry := "inet6", value.DictOf("address", ip.String(), "prefixlen", strconv.Itoa(bits), "scope", address.Scope)
			if ip.Is4() {
				family, entry = "inet", value.DictOf("address", ip.String(), "netmask", net.IP(net.CIDRMask(bits, 32)).String(),
					"broadcast", pick[value.Value](address.Broadcast.IsValid(), address.Broadcast.String(), nil), "label", address.Label)
			}
			if address.Secondary && ip.Is4() {
				entry.Set("type", family)
				family = "secondary"
			}
			about.Set(family, append(AsList(about.Get(family)), entry))
		}
		all.Set(link.Name, about)
	}
	return all, err
}

func calculateNetwork(c *call) (value.Value, error) {
	text := c.text("ip_addr") + pick(c.has("netmask"), "/"+c.text("netmask"), "")
	host, length, hasLength := strings.Cut(text, "/")
	if ones, bits := net.IPMask(net.ParseIP(length).To4()).Size(); bits > 0 {
		length = strconv.Itoa(ones)
	} else if !hasLength {
		length = strconv.Itoa(addressIn(host).BitLen())
	}
	prefix, err := netip.ParsePrefix(host + "/" + length)
	if err != nil {
		return nil, value.Errorf("ValueError", "'%s' does not appear to be an IPv4 or IPv6 network", text)
	}
	return prefix.Masked().String(), nil
}
