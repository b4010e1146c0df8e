//go:build !linux

package facts

import (
	"net"
	"net/netip"
	"slices"
)

// Interfaces returns the network interfaces.
func Interfaces() ([]Interface, error) {
	links, err := net.Interfaces()
	var all []Interface
	for _, link := range links {
		item := Interface{Name: link.Name, MAC: link.HardwareAddr.String(), MTU: link.MTU, Kind: "ether", Up: link.Flags&net.FlagUp != 0}
		if link.Flags&net.FlagLoopback != 0 {
			item.Kind = "loopback"
		}
		addresses, _ := link.Addrs()
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil {
				item.Addresses = append(item.Addresses, Address{Prefix: prefix, Label: link.Name})
			}
		}
		all = append(all, item)
	}
	return all, err
}

// RouteTo asks the kernel how it would reach an address. Connecting a UDP socket sends nothing.
func RouteTo(target netip.Addr) (Route, bool) {
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(target, 9)))
	if err != nil {
		return Route{}, false
	}
	defer conn.Close()
	source := conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap()
	links, _ := Interfaces()
	for _, link := range links {
		if slices.ContainsFunc(link.Addresses, func(a Address) bool { return a.Prefix.Addr() == source }) {
			return Route{Interface: link.Name, Source: source}, true
		}
	}
	return Route{}, false
}

// LocalPrefixes returns what Linux's table of local routes holds.
func LocalPrefixes() []netip.Prefix { return nil }
