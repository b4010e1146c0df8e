package plan

import (
	"net/netip"
	"slices"

	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/survey"
)

// link picks the node's own address: the one in the file, else the one that it has had so far, else
// the one that SSH reached, else that of its default route.
func (p *planner) link(n *Node) survey.Address {
	candidates := []string{n.NodeAddress.String()}
	if !n.NodeAddress.IsValid() {
		candidates = []string{n.Found.Fact("login_address"), n.Found.Fact("route_source")}
		if n.Found.IsClaimed() {
			candidates = slices.Insert(candidates, 0, n.Found.Fact("identity.address"))
		}
	}
	for _, candidate := range candidates {
		if link, found := n.Found.FindAddress(func(own netip.Prefix) bool { return own.Addr().String() == candidate }); found {
			return link
		}
	}
	return survey.Address{}
}

func (p *planner) checkNetwork() {
	var linked []*Node
	addresses, machines := map[netip.Addr]*Node{}, map[string]*Node{}
	for _, n := range p.Nodes {
		address, id := n.Link.Prefix.Addr(), n.Found.Fact("machine_id")
		switch {
		case n.NodeAddress.IsValid() && !address.IsValid():
			p.refuse(n.Pos(), "no interface of %s has the address %s", n.Name, n.NodeAddress).
				WithHint("'node_address' must be one of the host's own")
		case !address.IsValid():
			p.refuse(n.Pos(), "cannot tell which address of %s is for the cluster", n.Name).WithHint("give it as 'node_address'")
		case addresses[address] != nil:
			p.refuse(n.Pos(), "%s and %s both have the address %s", addresses[address].Name, n.Name, address).
				WithHint("list a machine once, or give each a 'node_address'")
		case id != "" && machines[id] != nil:
			p.refuse(n.Pos(), "%s and %s have the same machine ID", machines[id].Name, n.Name).
				WithHint("on a clone, empty /etc/machine-id and reboot")
		default:
			addresses[address], machines[id], linked = n, n, append(linked, n)
		}
	}
	for _, n := range linked {
		p.checkSubnet(n, linked[0])
	}
	if p.API.IsFloating {
		p.checkFloatingAddress(linked)
	}
}

func (p *planner) checkSubnet(n, first *Node) {
	subnet := n.Link.Prefix.Masked()
	for _, taken := range []netip.Prefix{p.Network.Pods, p.Network.Services} {
		if taken.Overlaps(subnet) {
			p.refuse(n.Pos(), "the subnet of %s, %s, overlaps %s, which is for pods or Services", n.Name, subnet, taken).
				WithHint("choose other ranges under 'network'")
		}
	}
	if p.Network.Plugin == spec.Routes && subnet != first.Link.Prefix.Masked() {
		p.refuse(n.Pos(), "%s is on %s, but %s is on %s", n.Name, subnet, first.Name, first.Link.Prefix.Masked()).
			WithHint("the network 'routes' needs one subnet; 'vxlan' does not")
	}
}

func (p *planner) checkFloatingAddress(nodes []*Node) {
	pos := p.Pos("api", "address")
	address, _ := netip.ParseAddr(p.API.Address) // the file's reader has checked it
	isOurs, answers := false, false
	for _, n := range nodes {
		hasBegun := n.Found.Fact("identity.name") == p.Name && n.IsControlPlane
		isOurs, answers = isOurs || hasBegun, answers || n.Found.Has("has", "api-address-answers")
		if n.Link.Prefix.Addr() == address || n.Found.Holds(address.String()) && !hasBegun {
			p.refuse(pos, "%s is an address of %s", address, n.Name).WithHint("the API needs a free address, which moves between the control planes")
			isOurs = true
		}
		if !n.IsControlPlane {
			continue
		}
		var fits bool
		if n.Floating, fits = n.Found.FindAddress(func(own netip.Prefix) bool { return own.Contains(address) && own.Addr() != address }); !fits {
			p.refuse(pos, "%s is on no subnet of %s, which is on %s", address, n.Name, n.Link.Prefix.Masked()).
				WithHint("choose a free address there, or set 'balancer: external'")
		}
	}
	if answers && !isOurs {
		p.refuse(pos, "another machine already answers at %s", address).WithHint("the API needs a free address")
	}
}
