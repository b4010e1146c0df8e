package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/survey"
)

const (
	// ListedLabel marks the nodes that came from the file. No other is ever removed.
	ListedLabel = "slipway/listed"
	// AddressAnnotation is where SSH reached a node.
	AddressAnnotation = "slipway/address"
	// CordonAnnotation marks a node that 'upgrade' or 'patch' has cordoned, and has not finished with.
	CordonAnnotation = "slipway/upgrading"
	restoreHint      = "bring the others back, or use 'slipway cluster restore'"
)

// PeerURL is the node's address in etcd.
func (n *Node) PeerURL() string { return "https://" + n.Link.Prefix.Addr().String() + ":2380" }

func (n *Node) is(m survey.Member) bool {
	return n.IsControlPlane && (m.Name == n.Name || m.Name == "" && slices.Contains(m.PeerURLs, n.PeerURL()))
}

// Member returns the node's entry in etcd.
func (p *Plan) Member(n *Node) (survey.Member, bool) {
	if p.Etcd != nil {
		if i := slices.IndexFunc(p.Etcd.Members, n.is); i >= 0 {
			return p.Etcd.Members[i], true
		}
	}
	return survey.Member{}, false
}

// ControlPlanes returns the nodes that hold etcd.
func (p *Plan) ControlPlanes() []*Node {
	return slices.DeleteFunc(slices.Clone(p.Nodes), func(n *Node) bool { return !n.IsControlPlane })
}

// Founders spells the control planes as etcd's first members.
func (p *Plan) Founders() string {
	var members []string
	for _, n := range p.ControlPlanes() {
		members = append(members, n.Name+"="+n.PeerURL())
	}
	slices.Sort(members)
	return strings.Join(members, ",")
}

// planMembers decides who joins and leaves, such that etcd keeps its quorum and its data throughout.
func (p *planner) planMembers() {
	switch {
	case p.IsFounding:
		p.checkFounders()
	case !p.Found[p.First].HasEtcdData():
		p.refuse(p.Pos("hosts"), "none of these control planes holds the cluster that the other hosts belong to").
			WithHint("keep one of the old ones while you replace the others, or use 'slipway cluster restore' or 'reset'")
	case p.Authority == "": // the blueprint would make a new one
		p.refuse(p.Node(p.First).Pos(), "%s holds the cluster's data, but not its %s", p.First, survey.Authority).
			WithHint("put /etc/kubernetes/pki back, or use 'slipway cluster restore'")
	case !p.Etcd.HasQuorum():
		p.checkRevivable()
	default:
		p.checkNamesAreFree()
		p.planJoins()
		p.planLeavers()
	}
}

func (p *planner) checkFounders() {
	for _, n := range p.ControlPlanes() {
		if founders := n.Found.Fact("founders"); founders != "" && founders != p.Founders() {
			p.refuse(p.Pos("hosts"), "an unfinished 'up' began with other control planes: %s", founders).
				WithHint("let it finish with those, or start afresh with 'slipway cluster reset'")
			return
		}
	}
}

// checkRevivable lets 'up' start a cluster that is down, but change no member of it.
func (p *planner) checkRevivable() {
	for _, n := range p.ControlPlanes() {
		if !n.Found.HasEtcdData() {
			p.refuse(n.Pos(), "etcd has no quorum, so %s cannot join it", n.Name).WithHint(restoreHint)
		}
	}
	if p.Etcd == nil || len(p.mistakes) > 0 {
		return
	}
	voters := slices.DeleteFunc(slices.Clone(p.Etcd.Members), func(m survey.Member) bool { return m.IsLearner })
	if listed := len(slices.DeleteFunc(slices.Clone(voters), p.isUnlisted)); listed <= len(voters)/2 {
		p.refuse(p.Pos("hosts"), "etcd has no quorum, and the file lists only %d of its %d members", listed, len(voters)).WithHint(restoreHint)
	}
}

func (p *planner) isUnlisted(m survey.Member) bool {
	return !slices.ContainsFunc(p.Nodes, func(n *Node) bool { return n.is(m) })
}

// checkNamesAreFree refuses a new machine under the name of one that still runs elsewhere. Nothing would drain
// or stop that one, and its member would be taken for one that has lost its data.
func (p *planner) checkNamesAreFree() {
	for _, n := range p.Nodes {
		member, _ := p.Member(n)
		node, _ := p.Registration(n.Name)
		if !n.Found.HasEtcdData() && member.IsHealthy && !slices.Contains(member.PeerURLs, n.PeerURL()) ||
			n.IsNew() && node.IsReady && node.Address != n.Link.Prefix.Addr().String() {
			p.refuse(n.Pos(), "another machine still runs in the cluster as %s", n.Name).
				WithHint("give the new one another name, so that 'up' drains and clears the old one; or switch that off and wait a minute")
		}
	}
}

func (p *planner) planJoins() {
	for _, n := range p.ControlPlanes() {
		member, isMember := p.Member(n)
		switch own := n.Found.Etcd; {
		case own != nil && own.ClusterID != p.Etcd.ClusterID:
			p.refuse(n.Pos(), "%s and %s run separate clusters of etcd", p.First, n.Name).
				WithHint("find out which has the right data, and clear the other with 'slipway cluster reset HOST'")
		case !isMember && n.Found.HasEtcdData():
			p.refuse(n.Pos(), "%s holds etcd's data, but is no longer a member", n.Name).WithHint("clear it with 'slipway cluster reset %s'", n.Name)
		case !isMember:
			n.JoinsEtcd = true
		case !n.Found.HasEtcdData() && member.Name != "":
			n.JoinsEtcd, n.LostMember = true, member.ID
		default:
			n.JoinsEtcd = member.IsLearner || !n.Found.HasEtcdData()
		}
	}
}

func (p *planner) planLeavers() {
	for _, node := range p.Registered {
		if node.Labels[ListedLabel] == "true" && p.Host(node.Name) == nil && spec.IsNodeName(node.Name) {
			leaver := &Leaver{Name: node.Name, IsRegistered: true, IsReady: node.IsReady}
			if address := cmp.Or(node.Annotations[AddressAnnotation], node.Address); spec.IsAddress(address) {
				leaver.Address = address
			}
			p.Leaving = append(p.Leaving, leaver)
		}
	}
	var down []string
	losesHealthy := false
	for _, member := range p.Etcd.Members {
		if !p.isUnlisted(member) {
			if n := p.Node(member.Name); n != nil && !member.IsHealthy && !n.JoinsEtcd {
				down = append(down, n.Name)
			}
			continue
		}
		name := member.Name
		if !spec.IsNodeName(name) || p.Node(name) != nil {
			name = "etcd-member-" + member.ID
		}
		i := slices.IndexFunc(p.Leaving, func(l *Leaver) bool { return l.Name == name })
		if i < 0 {
			i, p.Leaving = len(p.Leaving), append(p.Leaving, &Leaver{Name: name})
		}
		p.Leaving[i].Member, p.Leaving[i].IsDown = member.ID, !member.IsHealthy
		losesHealthy = losesHealthy || member.IsHealthy
	}
	if size := len(p.ControlPlanes()); losesHealthy && size-len(down) <= size/2 {
		p.refuse(p.Pos("hosts"), "etcd would lose its quorum: of the %d members that stay, %s is down", size, strings.Join(down, " and ")).
			WithHint("bring it back first, or remove it instead")
	}
}
