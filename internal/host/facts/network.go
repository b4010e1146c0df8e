package facts

import "net/netip"

// Interface is a network interface.
type Interface struct {
	Name, MAC string
	MTU       int
	// Kind is "ether", "loopback", "infiniband", "ppp", "tunnel" or "unknown".
	Kind            string
	Up, Promiscuous bool
	Addresses       []Address
}

// Address is an address of an interface.
type Address struct {
	Prefix    netip.Prefix // with the host's own bits
	Broadcast netip.Addr
	// Label is the interface's name, or an alias such as eth0:1.
	Label     string
	Scope     string
	Secondary bool
}

// Route is how the kernel would send a packet.
type Route struct {
	Interface       string
	Source, Gateway netip.Addr
}
