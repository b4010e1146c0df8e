package lab

import (
	"net/netip"
	"slices"
)

// Keeps reports whether a connection from one of the lab's hosts to a name or address is sure not to reach the real world.
func (l *Lab) Keeps(destination string) bool {
	if !l.Online || destination == "localhost" {
		return true
	}
	// A name is not sure: a host's /etc/hosts lacks the hosts that were added after it.
	address, err := netip.ParseAddr(destination)
	if err != nil {
		return false
	}
	return address.IsLoopback() || slices.ContainsFunc(l.Hosts, func(h Host) bool {
		return l.Address(h) == address || (h.StandsFor == destination && address.Is4())
	})
}
