// Package network wires up a lab. Its hosts meet on a bridge in a namespace of its own, the switch,
// so the machine gains one link, and the machine's firewall has no say in what hosts send each other.
package network

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"

	"github.com/slipway-project/slipway/internal/diag"
)

// firstHost is the offset of the first host's address in the subnet.
const firstHost = 11

// Network is a lab's network.
type Network struct {
	// Link is the name of the machine's link to the lab.
	Link string
	// SwitchFile keeps the switch's namespace alive, by a mount.
	SwitchFile string
	Subnet     netip.Prefix
	// Online gives the hosts a way out, through the machine.
	Online bool
}

// Port is a host's place on the network.
type Port struct {
	Number int // from 1
	// Borrowed, if valid, is a real machine's address that the host also has, inside the lab alone.
	Borrowed netip.Addr
}

func (n Network) at(offset int) netip.Addr {
	base := n.Subnet.Addr().As4()
	binary.BigEndian.PutUint32(base[:], binary.BigEndian.Uint32(base[:])+uint32(offset))
	return netip.AddrFrom4(base)
}

// Machine is the machine's own address in the lab.
func (n Network) Machine() netip.Addr { return n.at(1) }

// Gateway is the switch's address. Unless the lab is online, it answers "network unreachable".
func (n Network) Gateway() netip.Addr { return n.at(2) }

// Address is that of the host with this number.
func (n Network) Address(number int) netip.Addr { return n.at(firstHost + number - 1) }

// Capacity is how many hosts fit. A bridge has at most 1,023 ports.
func (n Network) Capacity() int { return min(1<<(32-n.Subnet.Bits())-1-firstHost, 1000) }

// Claim is a range of addresses that something uses.
type Claim struct {
	Range netip.Prefix
	By    string
}

// CheckSubnet refuses a subnet that a lab cannot have.
func CheckSubnet(subnet netip.Prefix, claims []Claim) error {
	if !subnet.Addr().Is4() || !subnet.Addr().IsGlobalUnicast() || subnet.Bits() < 16 || subnet.Bits() > 28 || subnet != subnet.Masked() {
		return diag.Errorf(diag.Pos{}, "%s cannot be a lab's subnet", subnet).
			WithHint("give an IPv4 network from /16 to /28, such as 10.213.0.0/24")
	}
	if i := slices.IndexFunc(claims, func(c Claim) bool { return c.Range.Overlaps(subnet) }); i >= 0 {
		return diag.Errorf(diag.Pos{}, "the subnet %s is in use: it overlaps %s, which belongs to %s", subnet, claims[i].Range, claims[i].By).
			WithHint("choose another with --subnet, or leave that out to get a free one")
	}
	return nil
}

// FreeSubnet picks a private /24 that nothing claims.
func FreeSubnet(claims []Claim) (netip.Prefix, error) {
	for _, format := range []string{"10.213.%d.0/24", "172.29.%d.0/24", "198.18.%d.0/24"} {
		for third := range 256 {
			if subnet := netip.MustParsePrefix(fmt.Sprintf(format, third)); CheckSubnet(subnet, claims) == nil {
				return subnet, nil
			}
		}
	}
	return netip.Prefix{}, diag.Errorf(diag.Pos{}, "every subnet that a lab would pick is in use").WithHint("name a free one with --subnet")
}
