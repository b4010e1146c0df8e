// Package plan compares a cluster's file with what is on its hosts. It decides what is to be done,
// or gives every reason why nothing may be. It contacts nothing.
package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/survey"
	"github.com/slipway-project/slipway/internal/diag"
)

// Site is a cluster's file, and what was found on each of its hosts.
type Site struct {
	*spec.Spec
	Found map[string]*survey.Host
	// LeftOut are hosts that were not asked, and are not to be changed.
	LeftOut []string
	// From and Until bound the time of the survey.
	From, Until time.Time
}

// Plan is what the blueprint needs to know.
type Plan struct {
	// API has an address, even if the file gives none.
	API spec.API
	// IsFounding is set until etcd has had a quorum once.
	IsFounding bool
	// First is the control plane that speaks for the cluster, and Authority the hash of its certificate, if it has one.
	First, Authority string
	Nodes            []*Node
	// Leaving is in the order of removal.
	Leaving []*Leaver
	// Unreached are workers that are down. The work goes on without them.
	Unreached []string
	// Etcd and Registered are nil if no server answered.
	Etcd       *survey.Etcd
	Registered []survey.Node

	name string
}

// Node is a host of the file.
type Node struct {
	*spec.Host
	Found *survey.Host
	// Link is where other nodes reach it, and Floating where it can hold the API's address.
	Link, Floating survey.Address
	// JoinsEtcd is set for a control plane that is not yet a voting member with data of its own.
	JoinsEtcd bool
	// LostMember is the ID of the member that this host was, before it lost its data.
	LostMember string
}

// IsNew reports whether the host has yet to become a node.
func (n *Node) IsNew() bool { return n.Found.Version() == spec.Version{} }

// Leaver is a node, or a member of etcd, that the file no longer lists.
type Leaver struct {
	Name, Address string
	// Member is its ID in etcd, if it has one.
	Member                string
	IsRegistered, IsReady bool
	// IsDown is set for a member that does not answer. It must go before another can join.
	IsDown bool
	// IsOurs is set once the machine itself has said that it is this node. Only then is it cleared.
	IsOurs bool
}

// planner collects the reasons to refuse.
type planner struct {
	Site
	*Plan
	mistakes diag.List
}

func (p *planner) refuse(pos diag.Pos, format string, args ...any) spec.Mistake {
	return spec.Note(&p.mistakes, pos, format, args...)
}

func (p *planner) outcome() (*Plan, error) {
	if err := spec.InOrder(p.mistakes); err != nil {
		return nil, err
	}
	return p.Plan, nil
}

// begin works out what every kind of plan needs, from the hosts that answered.
func begin(site Site) *planner {
	p := &planner{Site: site, Plan: &Plan{API: site.API, IsFounding: true, name: site.Name}}
	var first *Node
	for _, h := range site.Hosts {
		n := &Node{Host: h, Found: site.Found[h.Name]}
		if n.Found.Failure != "" {
			continue
		}
		n.Link = p.link(n)
		p.Nodes = append(p.Nodes, n)
		if n.Found.IsClaimed() && (n.Found.Has("has", "founded") || !n.IsControlPlane) {
			p.IsFounding = false
		}
		if n.IsControlPlane && (first == nil || site.standing(n.Found) > site.standing(first.Found)) {
			first = n
		}
	}
	if first != nil {
		p.First, p.Authority, p.Etcd, p.Registered = first.Name, first.Found.AuthorityHash(), first.Found.Etcd, first.Found.Nodes
		p.API.Address = cmp.Or(site.API.Address, first.Link.Prefix.Addr().String())
	}
	return p
}

// standing ranks control planes by how well they can speak for the cluster. However healthy, one of another cluster cannot.
func (s Site) standing(h *survey.Host) (rank int) {
	for _, holds := range []bool{
		!h.IsClaimed() || h.Fact("identity.name") == s.Name, h.HasEtcdData() && !s.hasOtherEndpoint(h),
		h.Nodes != nil, h.Etcd.HasQuorum(), h.Etcd != nil, h.HasEtcdData(), h.Has("has", "authority-keys"),
	} {
		if rank *= 2; holds {
			rank++
		}
	}
	return rank
}

// Look plans nothing. It is for commands that only read, and does not mind hosts that are down.
func Look(site Site) *Plan { return begin(site).Plan }

// Up plans bringing the hosts to what the file says.
func Up(site Site) (*Plan, error) {
	p := begin(site)
	p.goOnWithout(func(worker string) bool {
		node, isRegistered := p.Registration(worker)
		return isRegistered && !node.IsReady
	})
	p.checkSite()
	p.checkVersions()
	p.checkSettings()
	for _, n := range p.Nodes {
		if n.Found.Has("has", "restoring") {
			p.refuse(n.Pos(), "%s is in the middle of a restore", n.Name).WithHint("run 'slipway cluster restore' again")
		}
	}
	if len(p.mistakes) == 0 {
		p.planMembers()
	}
	return p.outcome()
}

// goOnWithout notes the workers that do not answer and are not needed.
func (p *planner) goOnWithout(isSpare func(worker string) bool) {
	for _, h := range p.Hosts {
		if !h.IsControlPlane && p.Found[h.Name].Failure != "" && !slices.Contains(p.LeftOut, h.Name) && isSpare(h.Name) {
			p.Unreached = append(p.Unreached, h.Name)
		}
	}
}

// checkSite is what must hold before any host is built on.
func (p *planner) checkSite() {
	p.checkReachable()
	for _, n := range p.Nodes {
		p.checkMachine(n)
		p.checkOwner(n)
	}
	p.checkNetwork()
}

func (p *planner) checkReachable() {
	for _, h := range p.Hosts {
		if failure := p.Found[h.Name].Failure; failure != "" && !slices.Contains(p.LeftOut, h.Name) && !slices.Contains(p.Unreached, h.Name) {
			p.refuse(h.Pos(), "cannot work as root on %s: %s", h.Name, failure).
				WithHint("check 'ssh' and the host's address; if the machine is gone for good, take it out of the file")
		}
	}
}

// Node returns the node of that name, or nil.
func (p *Plan) Node(name string) *Node {
	if i := slices.IndexFunc(p.Nodes, func(n *Node) bool { return n.Name == name }); i >= 0 {
		return p.Nodes[i]
	}
	return nil
}

// Registration returns what the API says of a node.
func (p *Plan) Registration(name string) (survey.Node, bool) {
	if i := slices.IndexFunc(p.Registered, func(n survey.Node) bool { return n.Name == name }); i >= 0 {
		return p.Registered[i], true
	}
	return survey.Node{}, false
}
