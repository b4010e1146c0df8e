package minion

import (
	"fmt"
	"maps"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/host/ifupdown"
	"github.com/slipway-project/slipway/internal/value"
)

// stanzaOption is an argument of network.managed that becomes a line of a stanza.
type stanzaOption struct {
	// name is the line's first word, and args are the arguments that give it.
	name, args string
	// inet and inet6 test a value. A family without a test does not have the option.
	inet, inet6 func(string) bool
}

// stanzaOptions are in the order in which Salt writes them.
func stanzaOptions() []stanzaOption {
	anything := func(string) bool { return true }
	isNumber := func(text string) bool { return isBetween(text, 0, 1<<31-1) }
	upTo := func(limit int) func(string) bool { return func(text string) bool { return isBetween(text, 0, limit) } }
	isMAC := func(text string) bool {
		_, err := net.ParseMAC(text)
		return err == nil
	}
	return []stanzaOption{
		{"autoconf", "autoconf", nil, upTo(1)},
		{"privext", "privext", nil, upTo(2)},
		{"dhcp", "dhcp", nil, upTo(1)},
		{"hwaddress", "hwaddr hwaddress addr", isMAC, isMAC},
		{"vlan-raw-device", "vlan-raw-device", anything, anything},
		{"address", "ipaddr address", isIPv4, isIPv6},
		{"address", "ipaddrs addresses", anything, anything},
		{"netmask", "netmask", isNetmask, upTo(128)},
		{"metric", "metric", isNumber, nil},
		{"gateway", "gateway", isIPv4, isIPv6},
		{"pointopoint", "pointopoint", isIPv4, nil},
		{"scope", "scope", among("global link host"), among("global site link host")},
		{"hostname", "hostname", anything, nil},
		{"leasehours", "leasehours", isNumber, nil},
		{"leasetime", "leasetime", isNumber, nil},
		{"vendor", "vendor", anything, nil},
		{"client", "client", anything, nil},
		{"mtu", "mtu", isNumber, isNumber},
		{"dns-nameservers", "dns dns-nameservers", anything, anything},
		{"accept_ra", "accept_ra", nil, upTo(2)},
	}
}

// ethtoolOptions gives the line that each argument becomes.
func ethtoolOptions() map[string]string {
	options := map[string]string{"autoneg": "ethernet-autoneg", "duplex": "link-duplex", "speed": "link-speed"}
	for offload := range strings.FieldsSeq("rx tx sg tso ufo gso gro lro") {
		options[offload] = "offload-" + offload
	}
	return options
}

const bridgeArguments = "ageing fd gcint hello hw maxage pathcost portprio ports stp waitport"

// interfaceArguments lists all the arguments of network.managed that are honoured.
func interfaceArguments() string {
	own := []string{"proto"}
	for _, option := range stanzaOptions() {
		own = append(own, strings.Fields(option.args)...)
	}
	all := slices.Collect(maps.Keys(ethtoolOptions()))
	for _, arg := range own {
		all = append(all, arg, "ipv4"+arg, "ipv6"+arg)
	}
	return "enabled type hotplug filename noifupdown enable_ipv4 enable_ipv6 " + bridgeArguments + " " + strings.Join(all, " ")
}

func among(words string) func(string) bool {
	return func(word string) bool { return slices.Contains(strings.Fields(words), word) }
}

func isBetween(text string, least, most int) bool {
	n, err := strconv.Atoi(text)
	return err == nil && least <= n && n <= most
}

// addressIn reads an address, with or without the length of a prefix.
func addressIn(text string) netip.Addr {
	if prefix, err := netip.ParsePrefix(text); err == nil {
		return prefix.Addr()
	}
	address, _ := netip.ParseAddr(text) // the zero address is of neither family
	return address
}

func isIPv4(text string) bool { return addressIn(text).Is4() }
func isIPv6(text string) bool { return addressIn(text).Is6() }

func isNetmask(text string) bool {
	_, bits := net.IPMask(net.ParseIP(text).To4()).Size()
	return bits == 32 || isBetween(text, 0, 32)
}

// wantedInterface turns the arguments of network.managed into stanzas.
func (a arguments) wantedInterface(name string) (ifupdown.Interface, error) {
	wanted := ifupdown.Interface{Name: name, Auto: a.unlessOff("enabled"), Hotplug: a.flag("hotplug")}
	for _, family := range []struct{ name, prefix, methods string }{
		{"inet", "ipv4", "bootp dhcp static manual loopback"}, {"inet6", "ipv6", "auto loopback static manual dhcp"},
	} {
		method := a.textOr(family.prefix+"proto", pick(family.name == "inet", a.text("proto"), ""))
		if method == "" || a.args.Get("enable_"+family.prefix) == false {
			continue
		}
		if !among(family.methods)(method) {
			return wanted, fmt.Errorf("the proto '%s' is unknown or not supported; there are: %s", method, family.methods)
		}
		options, err := a.familyOptions(name, family.prefix)
		if err != nil {
			return wanted, err
		}
		options = append(options, a.deviceOptions()...)
		if i := slices.IndexFunc(options, func(o ifupdown.Option) bool { return strings.ContainsAny(o.Value, "\r\n") }); i >= 0 {
			return wanted, fmt.Errorf("the option '%s' must be one line", options[i].Name)
		}
		wanted.Stanzas = append(wanted.Stanzas, ifupdown.Stanza{Family: family.name, Method: method, Options: options})
	}
	if wanted.Stanzas == nil {
		return wanted, fmt.Errorf("the interface %s needs a 'proto' or an 'ipv6proto'", name)
	}
	return wanted, ifupdown.CheckWord(name)
}

// familyOptions takes the arguments with a family's prefix, and those without one that fit the family.
// Salt leaves out a value that fits neither. That could leave a host without its address, so here it is an error.
func (a arguments) familyOptions(name, prefix string) (lines []ifupdown.Option, _ error) {
	for _, option := range stanzaOptions() {
		fits := pick(prefix == "ipv4", option.inet, option.inet6)
		fitsOther := pick(prefix == "ipv4", option.inet6, option.inet)
		var values []string
		if option.name == "vlan-raw-device" && a.interfaceType() == "vlan" {
			values = []string{regexp.MustCompile(`\.\d*`).ReplaceAllString(name, "")}
		}
		for arg := range strings.FieldsSeq(option.args) {
			isOnlyIPv4 := among("ipaddr address addresses gateway")(arg)
			switch {
			case a.has(prefix + arg):
				arg, fitsOther = prefix+arg, nil
			case !a.flag(arg) || values != nil || isOnlyIPv4 && prefix == "ipv6":
				continue
			case isOnlyIPv4:
				fitsOther = nil
			}
			if fits != nil && fits(a.text(arg)) {
				values = pick(a.flag(arg), a.texts(arg), nil)
			} else if fitsOther == nil || !fitsOther(a.text(arg)) {
				return nil, fmt.Errorf("Invalid option -- Interface: %s, Option: %s, Value: %s", name, arg, a.text(arg))
			}
		}
		if option.name == "dns-nameservers" && values != nil {
			values = []string{strings.Join(strings.Fields(strings.Join(values, " ")), " ")}
		}
		for _, v := range values {
			lines = append(lines, ifupdown.Option{Name: option.name, Value: v})
		}
	}
	return lines, nil
}

func (a arguments) interfaceType() string { return strings.ToLower(a.textOr("type", "eth")) }

// deviceOptions are a bridge's, or else ethtool's. As in Salt, a value that is a number is not written.
func (a arguments) deviceOptions() (lines []ifupdown.Option) {
	names := ethtoolOptions()
	if a.interfaceType() == "bridge" {
		clear(names)
		for arg := range strings.FieldsSeq(bridgeArguments) {
			names[arg] = "bridge_" + arg
		}
	}
	for arg, name := range names {
		isSwitch := arg == "stp" || arg == "autoneg" || strings.HasPrefix(name, "offload-")
		switch {
		case !a.has(arg):
		case isSwitch:
			lines = append(lines, ifupdown.Option{Name: name, Value: pick(a.isOn(arg), "on", "off")})
		case !value.IsNumber(a.args.Get(arg)):
			lines = append(lines, ifupdown.Option{Name: name, Value: strings.Join(a.texts(arg), " ")})
		}
	}
	slices.SortFunc(lines, func(a, b ifupdown.Option) int { return strings.Compare(a.Name, b.Name) })
	return lines
}

// isOn reads a switch, which the network states also take as text.
func (a arguments) isOn(arg string) bool { return among("True yes on true 1")(a.text(arg)) }

// managedPart returns an interface with only the options that network.managed can write, in its order.
func managedPart(found ifupdown.Interface) ifupdown.Interface {
	var order []string
	for _, option := range stanzaOptions() {
		order = append(order, option.name)
	}
	order = append(order, slices.Sorted(maps.Values(ethtoolOptions()))...)
	for arg := range strings.FieldsSeq(bridgeArguments) {
		order = append(order, "bridge_"+arg)
	}
	rank := func(o ifupdown.Option) int { return slices.Index(order, o.Name) }
	part := found
	part.Stanzas = nil
	for _, stanza := range found.Stanzas {
		stanza.Options = slices.DeleteFunc(slices.Clone(stanza.Options), func(o ifupdown.Option) bool { return rank(o) < 0 })
		slices.SortStableFunc(stanza.Options, func(a, b ifupdown.Option) int { return rank(a) - rank(b) })
		part.Stanzas = append(part.Stanzas, stanza)
	}
	slices.SortStableFunc(part.Stanzas, func(a, b ifupdown.Stanza) int { return strings.Compare(a.Family, b.Family) })
	return part
}
