package setup

import (
	"cmp"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/value"
)

// The kernel's routes to these addresses, which Ansible also asks about, count as the defaults.
const (
	outsideIPv4 = "8.8.8.8"
	outsideIPv6 = "2404:6800:400a:800::1012"
)

func network(p *probe) {
	links, err := facts.Interfaces()
	if err != nil {
		p.warnings = append(p.warnings, "No network facts were gathered: "+err.Error())
		return
	}
	sortAsListed(links, p.Root+"/sys/class/net")
	described := &value.Dict{}
	var ipv4, ipv6 []string
	for _, link := range links {
		described.Set(link.Name, describeLink(p, link))
		for _, address := range link.Addresses {
			addAddress(described, link, address)
			if own := address.Prefix.Addr(); own.Is4() && !own.IsLoopback() {
				ipv4 = append(ipv4, own.String())
			} else if !own.IsLoopback() {
				ipv6 = append(ipv6, own.String())
			}
		}
	}
	var names []string
	for name, about := range described.All() {
		names = append(names, strings.ReplaceAll(value.Str(name), ":", "_"))
		p.set(names[len(names)-1], about)
	}
	reachable := map[bool][]string{}
	for _, prefix := range facts.LocalPrefixes() {
		text := prefix.String()
		if prefix.IsSingleIP() {
			text = prefix.Addr().String()
		}
		reachable[prefix.Addr().Is4()] = append(reachable[prefix.Addr().Is4()], text)
	}
	p.set("interfaces", names,
		"default_ipv4", defaultRoute(outsideIPv4, links, described), "default_ipv6", defaultRoute(outsideIPv6, links, described),
		"all_ipv4_addresses", ipv4, "all_ipv6_addresses", ipv6, "locally_reachable_ips", value.DictOf("ipv4", reachable[true], "ipv6", reachable[false]))
}

// sortAsListed puts links in the order in which the kernel lists dir. That is Ansible's order, and
// roles take the first of all_ipv4_addresses.
func sortAsListed(links []facts.Interface, dir string) {
	folder, err := os.Open(dir)
	if err != nil {
		return
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(-1)
	place := make(map[string]int, len(names))
	for i, name := range names {
		place[name] = i
	}
	slices.SortStableFunc(links, func(a, b facts.Interface) int { return place[a.Name] - place[b.Name] })
}

func describeLink(p *probe, link facts.Interface) *value.Dict {
	dir := "/sys/class/net/" + link.Name + "/"
	about := value.DictOf("device", link.Name)
	if link.MAC != "00:00:00:00:00:00" {
		setPresent(about, "macaddress", link.MAC)
	}
	about.Update(value.DictOf("mtu", link.MTU, "active", link.Up, "type", link.Kind))
	if id := p.Read(dir + "bridge/bridge_id"); id != "" {
		about.Update(value.DictOf("type", "bridge", "interfaces", p.List(dir+"brif"), "id", id, "stp", p.Read(dir+"bridge/stp_state") == "1"))
	}
	if p.Exists(dir + "bonding") {
		about.Update(value.DictOf("type", "bonding", "slaves", strings.Fields(p.Read(dir+"bonding/slaves"))))
		for _, setting := range []string{"mode", "miimon", "lacp_rate", "primary"} {
			setPresent(about, setting, firstWord(p.Read(dir+"bonding/"+setting)))
		}
		if about.Has("primary") {
			about.Set("all_slaves_active", p.Read(dir+"bonding/all_slaves_active") == "1")
		}
	}
	setPresent(about, "module", p.LinkName(dir+"device/driver/module"), "perm_macaddress", p.Read(dir+"bonding_slave/perm_hwaddr"), "pciid", p.LinkName(dir+"device"))
	if speed := p.Read(dir + "speed"); speed != "" {
		about.Set("speed", facts.Number(speed))
	}
	about.Set("promisc", link.Promiscuous)
	addOffloads(p, link.Name, about)
	return about
}

// addOffloads adds what ethtool, where it is installed, says of an interface.
func addOffloads(p *probe, name string, about *value.Dict) {
	report, ok := p.Output(p.ctx, "ethtool", "-k", name)
	if !ok {
		return
	}
	features := &value.Dict{}
	for feature, state := range facts.Pairs(report, ": ") {
		features.Set(strings.ReplaceAll(feature, "-", "_"), state)
	}
	about.Set("features", features)
	if report, ok = p.Output(p.ctx, "ethtool", "-T", name); !ok {
		return
	}
	constants := func(prefix string) (names []string) {
		for _, rest := range strings.Split(report, prefix)[1:] {
			names = append(names, strings.ToLower(strings.TrimRight(firstWord(rest), ")")))
		}
		return names
	}
	about.Update(value.DictOf("timestamping", constants("SOF_TIMESTAMPING_"), "hw_timestamp_filters", constants("HWTSTAMP_FILTER_")))
	if clock, err := strconv.Atoi(maps.Collect(facts.Pairs(report, ":"))["PTP Hardware Clock"]); err == nil {
		about.Set("phc_index", clock)
	}
}

func describeAddress(a facts.Address) *value.Dict {
	own, bits := a.Prefix.Addr(), a.Prefix.Bits()
	if !own.Is4() {
		return value.DictOf("address", own.String(), "prefix", strconv.Itoa(bits), "scope", a.Scope)
	}
	broadcast := ""
	if a.Broadcast.IsValid() {
		broadcast = a.Broadcast.String()
	}
	return value.DictOf("address", own.String(), "broadcast", broadcast, "netmask", net.IP(net.CIDRMask(bits, 32)).String(),
		"network", a.Prefix.Masked().Addr().String(), "prefix", strconv.Itoa(bits))
}

// addAddress files an address under its interface, or under its alias as if that were one.
func addAddress(described *value.Dict, link facts.Interface, a facts.Address) {
	label := cmp.Or(a.Label, link.Name)
	if !described.Has(label) {
		described.Set(label, &value.Dict{})
	}
	appendTo := func(name, key string) {
		earlier, _ := value.AsSlice(described.GetDict(name).Get(key))
		described.GetDict(name).Set(key, append(earlier, describeAddress(a)))
	}
	switch owner := described.GetDict(label); {
	case a.Prefix.Addr().Is6():
		appendTo(link.Name, "ipv6")
	case !a.Secondary && !owner.Has("ipv4"):
		owner.Set("ipv4", describeAddress(a))
	default:
		if appendTo(label, "ipv4_secondaries"); a.Secondary && label != link.Name {
			appendTo(link.Name, "ipv4_secondaries")
		}
	}
}

func defaultRoute(outside string, links []facts.Interface, described *value.Dict) *value.Dict {
	about := &value.Dict{}
	route, found := facts.RouteTo(netip.MustParseAddr(outside))
	if !found {
		return about
	}
	if route.Gateway.IsValid() {
		about.Set("gateway", route.Gateway.String())
	}
	about.Set("interface", route.Interface)
	for _, link := range links {
		for _, address := range link.Addresses {
			if address.Prefix.Addr() == route.Source {
				about.Update(describeAddress(address))
				about.Update(value.DictOf("macaddress", link.MAC, "mtu", link.MTU, "type", described.GetDict(link.Name).Get("type")))
				setPresent(about, "alias", address.Label)
			}
		}
	}
	return about
}

func resolver(p *probe) {
	dns := &value.Dict{}
	var servers []string
	for line := range strings.Lines(p.Read("/etc/resolv.conf")) {
		switch keyword, words := firstWord(line), strings.Fields(line); keyword {
		case "nameserver":
			servers = append(servers, words[1:]...)
			dns.Set("nameservers", servers)
		case "domain":
			setPresent(dns, keyword, append(words, "")[1])
		case "search", "sortlist":
			dns.Set(keyword, words[1:])
		case "options":
			options := &value.Dict{}
			for _, word := range words[1:] {
				name, text, _ := strings.Cut(word, ":")
				options.Set(name, true)
				setPresent(options, name, text)
			}
			dns.Set(keyword, options)
		}
	}
	p.set("dns", dns)
}
