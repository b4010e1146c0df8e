package plan

import (
	"slices"

	"github.com/slipway-project/slipway/internal/cluster/survey"
	"github.com/slipway-project/slipway/internal/diag"
)

// IdentityFormat is the version of what the blueprint keeps under /var/lib/slipway/cluster.
const IdentityFormat = "1"

// checkOwner refuses a host of another cluster, and a change to what a host was built with.
func (p *planner) checkOwner(n *Node) {
	if !p.checkClaim(n) || !p.checkAuthority(n) {
		return
	}
	if !n.Found.IsClaimed() { // its stamps would make us skip what it now lacks
		p.refuse(n.Pos(), "%s has joined, but has since lost its keys", n.Name).WithHint("clear it with 'slipway cluster reset %s'", n.Name)
		return
	}
	for _, own := range []struct{ key, what, wanted string }{
		{"node", "name", n.Name}, {"role", "role", n.Role()}, {"address", "address", n.Link.Prefix.Addr().String()},
	} {
		if had := n.Found.Fact("identity." + own.key); had != own.wanted {
			p.refuse(n.Pos(), "%s is in the cluster with the %s '%s', not '%s'", n.Name, own.what, had, own.wanted).
				WithHint("take it out of the file and run 'up', then add it anew")
		}
	}
	if n.Name == p.First {
		p.checkFixed(func(key string) string { return n.Found.Fact("identity." + key) }, "the cluster was built")
	}
}

// checkFixed compares the settings that cannot change with those that recorded returns.
func (p *planner) checkFixed(recorded func(key string) string, when string) {
	for _, fixed := range []struct {
		key, what, wanted string
		pos               diag.Pos
	}{
		{"endpoint", "the API at", p.API.Endpoint(), p.Pos("api", "address")},
		{"balancer", "the balancer", p.API.Balancer(), p.Pos("api", "balancer")},
		{"network", "the network", p.Network.Plugin, p.Pos("network", "plugin")},
		{"pods", "the pods' range", p.Network.Pods.String(), p.Pos("network", "pods")},
		{"services", "the Services' range", p.Network.Services.String(), p.Pos("network", "services")},
	} {
		if had := recorded(fixed.key); had != fixed.wanted {
			p.refuse(fixed.pos, "%s with %s %s, not %s", when, fixed.what, had, fixed.wanted).
				WithHint("this cannot change; put it back, or build a new cluster")
		}
	}
}

// checkClaim reports whether a host has joined a cluster of our name. It refuses one that another has, or has begun with.
func (p *planner) checkClaim(n *Node) bool {
	hasJoined := n.Found.IsClaimed() || !n.IsNew()
	return (hasJoined || n.Found.Fact("identity.name") != "") && p.checkName(n) && hasJoined
}

// hasOtherEndpoint tells clusters of one name apart where their authorities cannot be compared.
func (s Site) hasOtherEndpoint(h *survey.Host) bool {
	return s.API.Address != "" && h.Fact("identity.endpoint") != s.API.Endpoint()
}

func (p *planner) refuseNamesake(n *Node) {
	p.refuse(n.Pos(), "%s belongs to a cluster '%s' whose API is at %s, not %s", n.Name, p.Name, n.Found.Fact("identity.endpoint"),
		p.API.Endpoint()).
		WithHint("to clear it, run 'slipway cluster reset' with a file that has that address")
}

// checkName reports whether a claimed host says that it belongs to a cluster of our name.
func (p *planner) checkName(n *Node) bool {
	switch name, format := n.Found.Fact("identity.name"), n.Found.Fact("identity.format"); {
	case name == "":
		p.refuse(n.Pos(), "%s belongs to a cluster that Slipway did not build", n.Name).
			WithHint("if it is really free, run 'kubeadm reset' on it, and empty /etc/kubernetes and /var/lib/etcd")
	case format != IdentityFormat:
		p.refuse(n.Pos(), "%s was set up in format %s, and this Slipway reads format %s", n.Name, format, IdentityFormat).
			WithHint("use a newer Slipway")
	case name != p.Name:
		p.refuse(n.Pos(), "%s belongs to the cluster '%s'", n.Name, name).WithHint("remove it from that cluster first")
	default:
		return true
	}
	return false
}

func (p *planner) checkAuthority(n *Node) bool {
	hash := n.Found.AuthorityHash()
	if hash == "" || p.Authority == "" || hash == p.Authority {
		return true
	}
	p.refuse(n.Pos(), "%s belongs to another cluster than %s does, also called '%s'", n.Name, p.First, p.Name).
		WithHint("their certificate authorities differ; remove it from that cluster first")
	return false
}

// Owns reports whether a machine is this cluster's node of that name.
func (p *Plan) Owns(found *survey.Host, node string) bool {
	return found.Failure == "" && found.Fact("identity.node") == node && slices.Contains([]string{"", p.Authority}, found.AuthorityHash()) &&
		found.Fact("identity.name") == p.name && found.Fact("identity.endpoint") == p.API.Endpoint()
}
