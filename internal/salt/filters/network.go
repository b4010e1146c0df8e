package filters

import (
	"math/big"
	"math/bits"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// address is an IP address, which may have been written with its network.
type address struct {
	netip.Prefix
	hasNetwork bool
}

func parseAddress(v value.Value) (a address, ok bool) {
	text, _ := value.AsString(v)
	host, size, hasNetwork := strings.Cut(text, "/")
	ip, err := netip.ParseAddr(host)
	length, notNumber := strconv.Atoi(size)
	if mask, notMask := netip.ParseAddr(size); !hasNetwork {
		length = ip.BitLen()
	} else if notMask == nil && mask.Is4() && ip.Is4() {
		word := uint32(new(big.Int).SetBytes(mask.AsSlice()).Uint64())
		if length = bits.OnesCount32(word); bits.LeadingZeros32(^word) != length {
			return a, false
		}
	} else if notNumber != nil {
		return a, false
	}
	a = address{netip.PrefixFrom(ip, length), hasNetwork}
	return a, err == nil && a.IsValid()
}

func (a address) text() (value.Value, error) {
	if a.hasNetwork {
		return a.String(), nil
	}
	return a.Addr().String(), nil
}

func (a address) within(networks string) bool {
	return slices.ContainsFunc(strings.Fields(networks), func(network string) bool {
		return netip.MustParsePrefix(network).Contains(a.Addr())
	})
}

// private are the networks that Python's ipaddress calls so.
const private = "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/29 192.0.0.170/31 192.0.2.0/24 " +
	"192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 " +
	"::/127 ::ffff:0:0/96 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10"

// is reports whether the address is of every kind in a list such as "private, loopback".
func (a address) is(kinds string) (bool, error) {
	all := true
	for kind := range strings.SplitSeq(kinds, ",") {
		switch kind = strings.TrimSpace(kind); kind {
		case "":
		case "global", "public":
			all = all && !a.within(private)
		case "private":
			all = all && a.within(private)
		case "link-local", "linklocal", "ll", "link_local":
			all = all && a.Addr().IsLinkLocalUnicast()
		case "loopback", "lo":
			all = all && a.Addr().IsLoopback()
		case "multicast":
			all = all && a.Addr().IsMulticast()
		case "unspecified":
			all = all && a.Addr().IsUnspecified()
		case "site-local", "sl", "site_local":
			all = all && a.within("fec0::/10")
		default:
			return false, value.Errorf("ValueError", "the kind of address '%s' is not supported", kind)
		}
	}
	return all, nil
}

// addresses returns those among texts that are of the kinds, and of the version unless that is 0. IPv4 comes first.
func addresses(texts items, kinds string, version int) (found []address, _ error) {
	for _, text := range texts {
		if a, ok := parseAddress(text); ok && (version == 0 || a.Addr().Is4() == (version == 4)) {
			if fits, err := a.is(kinds); err != nil {
				return nil, err
			} else if fits {
				found = append(found, a)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b address) int { return a.Addr().BitLen() - b.Addr().BitLen() })
	return found, nil
}

func networkFilters() table {
	filters := table{
		"ip_host":       describe(func(a address) (value.Value, error) { return a.String(), nil }),
		"network_hosts": describe(hostsOf),
		"network_size": describe(func(a address) (value.Value, error) {
			return value.Binary("**", int64(2), int64(a.Addr().BitLen()-a.Bits()))
		}),
		"ipwrap": unary(bracketed), "filter_by_networks": binary("values networks", inNetworks),
	}
	for version, names := range map[int][2]string{0: {"is_ip", "ipaddr"}, 4: {"is_ipv4", "ipv4"}, 6: {"is_ipv6", "ipv6"}} {
		filters[names[0]] = binary("ip_addr options??", func(v value.Value, kinds string) (value.Value, error) {
			found, err := addresses(items{v}, kinds, version)
			return found != nil, err
		})
		filters[names[1]] = binary("value options??", func(v value.Value, kinds string) (value.Value, error) {
			return eachAddress(v, kinds, version, address.text)
		})
	}
	return filters
}

// eachAddress converts one address, or those of a list. What is none gives None, or is left out.
func eachAddress(v value.Value, kinds string, version int, convert func(address) (value.Value, error)) (value.Value, error) {
	texts, many := value.AsSlice(v)
	if generator, isGenerator := v.(*value.Iterator); isGenerator {
		texts, many = generator.Rest, true
	} else if !many {
		texts = items{v}
	}
	found, err := addresses(texts, kinds, version)
	results := make(items, len(found))
	for i := 0; err == nil && i < len(found); i++ {
		results[i], err = convert(found[i])
	}
	if many {
		return value.NewList(results...), err
	} else if found == nil {
		return nil, err
	}
	return results[0], err
}

func describe(convert func(address) (value.Value, error)) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		var v value.Value
		kinds, version := "", 0
		if err := c.Unpack("value options?? version??", &v, &kinds, &version); err != nil {
			return nil, err
		}
		described, err := eachAddress(v, kinds, version, convert)
		if !value.Truthy(described) {
			return nil, err
		}
		return described, err
	}
}

func hostsOf(a address) (value.Value, error) {
	spare := a.Addr().BitLen() - a.Bits()
	if err := value.CheckListSize(1<<min(spare, 30), 1); err != nil {
		return nil, err
	}
	var hosts items
	for ip := a.Masked().Addr(); a.Contains(ip); ip = ip.Next() {
		hosts = append(hosts, ip.String())
	}
	if spare > 1 { // without the network's own address, and IPv4's broadcast
		if hosts = hosts[1:]; a.Addr().Is4() {
			hosts = hosts[:len(hosts)-1]
		}
	}
	return value.NewList(hosts...), nil
}

func bracketed(v value.Value) (value.Value, error) {
	wrap := func(v value.Value) value.Value {
		if a, ok := parseAddress(v); ok && a.Addr().Is6() && !a.hasNetwork {
			return "[" + a.Addr().String() + "]"
		}
		return v
	}
	all, many := value.AsSlice(v)
	if !many {
		return wrap(v), nil
	}
	wrapped := value.NewList()
	for _, item := range all {
		wrapped.Append(wrap(item))
	}
	return wrapped, nil
}

func inNetworks(v, networks value.Value) (value.Value, error) {
	if networks == nil {
		return v, nil
	} else if byInterface, isDict := v.(*value.Dict); isDict {
		result := value.NewDict(byInterface.Len())
		for name, list := range byInterface.All() {
			kept, err := inNetworks(list, networks)
			if err != nil {
				return nil, err
			}
			result.Set(name, kept)
		}
		return result, nil
	}
	texts, err := value.Items(v)
	kept := value.NewList()
	for _, text := range texts {
		for _, written := range oneOrMany(networks) {
			a, isAddress := parseAddress(text)
			network, isNetwork := parseAddress(written)
			if !isAddress || !isNetwork {
				return nil, value.Errorf("ValueError", "%s is not an address, or %s not a network", value.Repr(text), value.Repr(written))
			} else if network.Contains(a.Addr()) {
				kept.Append(text)
			}
		}
	}
	return kept, err
}
