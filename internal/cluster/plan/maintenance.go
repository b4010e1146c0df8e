package plan

import (
	"slices"

	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/survey"
	"github.com/slipway-project/slipway/internal/diag"
)

// versions returns the oldest and the newest release on the hosts, counting one that an upgrade has begun to install.
func (p *planner) versions() (oldest, newest spec.Version) {
	var all []spec.Version
	for _, n := range p.Nodes {
		if !n.IsNew() && n.Found.Fact("identity.name") == p.Name {
			all = append(all, n.Found.Version())
			if begun := spec.ParseVersion(n.Found.Fact("upgrading")); begun != (spec.Version{}) {
				all = append(all, begun)
			}
		}
	}
	if len(all) == 0 {
		return p.Version, p.Version
	}
	return slices.MinFunc(all, spec.Version.Compare), slices.MaxFunc(all, spec.Version.Compare)
}

// checkSkew reports whether the file's version can be reached from the hosts' in one upgrade.
func (p *planner) checkSkew() bool {
	switch oldest, newest := p.versions(); {
	case newest.Compare(p.Version) > 0:
		p.refuse(p.Pos("version"), "the cluster runs %s, and cannot go back to %s", newest, p.Version).WithHint("put %s here", newest)
	case p.Version.Minor > oldest.Minor+1:
		p.refuse(p.Pos("version"), "going from %s to %s skips a minor version", oldest, p.Version).
			WithHint("upgrade to a release of 1.%d first", oldest.Minor+1)
	default:
		return true
	}
	return false
}

func (p *planner) checkVersions() {
	if oldest, _ := p.versions(); p.checkSkew() && oldest != p.Version {
		p.refuse(p.Pos("version"), "the cluster runs %s, not %s", oldest, p.Version).WithHint("run 'slipway cluster upgrade'")
	}
}

// checkExists reports whether a control plane that answered holds a cluster of our name.
func (p *planner) checkExists() bool {
	first := p.Node(p.First)
	switch {
	case first == nil:
		p.checkReachable()
	case !first.Found.IsClaimed() || p.IsFounding && first.Found.Fact("identity.name") == p.Name:
		p.refuse(p.Pos("name"), "the cluster '%s' has not been built", p.Name).WithHint("run 'slipway cluster up'")
	default:
		return p.checkName(first)
	}
	return false
}

// Read is for a command that needs one control plane of an existing cluster.
func Read(site Site) (*Plan, error) {
	p := begin(site)
	p.checkExists()
	return p.outcome()
}

// checkSettled refuses to restart anything while the hosts are not those of the file, or etcd has a member down.
func (p *planner) checkSettled() {
	if p.planMembers(); len(p.mistakes) > 0 {
		return
	}
	const hint = "run 'slipway cluster up' first, with the version that the cluster has"
	for _, n := range p.Nodes {
		if n.IsNew() || n.JoinsEtcd {
			p.refuse(n.Pos(), "%s has not joined yet", n.Name).WithHint(hint)
		}
	}
	for _, leaver := range p.Leaving {
		p.refuse(p.Pos("hosts"), "%s is still in the cluster, but not in the file", leaver.Name).WithHint(hint)
	}
	if !p.Etcd.HasQuorum() {
		return
	}
	for _, member := range p.Etcd.Members {
		if n := p.Node(member.Name); n != nil && !member.IsHealthy {
			p.refuse(n.Pos(), "etcd is down on %s, so a restart elsewhere could cost its quorum", n.Name).WithHint("repair or replace it first")
		}
	}
}

// Upgrade plans moving every host to the file's version.
func Upgrade(site Site) (*Plan, error) {
	p := begin(site)
	if !p.checkExists() {
		return p.outcome()
	}
	p.checkSite()
	if p.checkSkew(); len(p.mistakes) == 0 {
		p.checkSettled()
	}
	if len(p.mistakes) == 0 && (p.Registered == nil || !p.Etcd.HasQuorum()) {
		p.refuse(p.Pos("api"), "the cluster does not answer").WithHint("see 'slipway cluster status'")
	}
	for _, node := range p.Registered {
		const kubeletSkew = 3
		version := spec.ParseVersion(node.Version)
		if p.Node(node.Name) == nil && version.Minor > 0 && version.Minor < p.Version.Minor-kubeletSkew {
			p.refuse(p.Pos("version"), "the node %s runs %s, which is too old for %s", node.Name, version, p.Version).
				WithHint("upgrade or remove that node first")
		}
	}
	return p.outcome()
}

// Renew plans new certificates for the control planes. A cluster that is down may have them: they may have expired.
func Renew(site Site) (*Plan, error) {
	p := begin(site)
	if !p.checkExists() {
		return p.outcome()
	}
	p.goOnWithout(func(string) bool { return true })
	p.checkSite()
	if p.checkVersions(); len(p.mistakes) == 0 {
		p.checkSettled()
	}
	return p.outcome()
}

// Patch plans taking each host out of service in turn, for which the cluster must be whole.
func Patch(site Site) (*Plan, error) {
	p := begin(site)
	if !p.checkExists() {
		return p.outcome()
	}
	p.checkSite()
	if p.checkVersions(); len(p.mistakes) == 0 {
		p.checkSettled()
	}
	if len(p.mistakes) == 0 && (p.Registered == nil || !p.Etcd.HasQuorum()) {
		p.refuse(p.Pos("api"), "the cluster does not answer").WithHint("see 'slipway cluster status'")
	}
	return p.outcome()
}

// Reset plans clearing the named hosts, or with no names all of them.
func Reset(site Site, names []string) (*Plan, error) {
	p := begin(site)
	for _, name := range names {
		if site.Host(name) == nil {
			p.refuse(p.Pos("hosts"), "the file has no host '%s'", name).WithHint("only its hosts can be cleared")
		}
	}
	everyNode := p.Nodes
	if len(names) > 0 {
		p.Spec = new(*p.Spec)
		p.Hosts = slices.DeleteFunc(slices.Clone(p.Hosts), func(h *spec.Host) bool { return !slices.Contains(names, h.Name) })
		p.Nodes = slices.DeleteFunc(slices.Clone(p.Nodes), func(n *Node) bool { return !slices.Contains(names, n.Name) })
	}
	p.checkReachable()
	for _, n := range p.Nodes {
		switch {
		case !n.Found.IsClaimed() || !p.checkName(n) || !p.checkAuthority(n):
		case p.hasOtherEndpoint(n.Found):
			p.refuseNamesake(n)
		case len(names) > 0 && n.Found.HasEtcdData() && !survives(everyNode, names):
			p.refuse(n.Pos(), "without %s, etcd has no quorum", n.Name).WithHint("to destroy the whole cluster, name no host")
		}
	}
	p.Nodes = slices.DeleteFunc(slices.Clone(p.Nodes), func(n *Node) bool { return n.Found.Fact("identity.name") != p.Name })
	return p.outcome()
}

// survives reports whether some other host sees a quorum of healthy members that are not among those lost.
func survives(nodes []*Node, lost []string) bool {
	return slices.ContainsFunc(nodes, func(n *Node) bool {
		if slices.Contains(lost, n.Name) || n.Found.Etcd == nil {
			return false
		}
		voters := slices.DeleteFunc(slices.Clone(n.Found.Etcd.Members), func(m survey.Member) bool { return m.IsLearner })
		left := slices.DeleteFunc(slices.Clone(voters), func(m survey.Member) bool { return !m.IsHealthy || slices.Contains(lost, m.Name) })
		return len(left) > len(voters)/2
	})
}

// Backup is what a plan must know of one.
type Backup struct {
	Version   spec.Version
	Authority string
	// Identity is what the cluster was built with.
	Identity map[string]string
}

// Restore plans founding the cluster again from a backup. It also returns the hosts to clear first: every
// control plane that holds anything, and the workers of a cluster that has since taken the backed-up one's place.
func Restore(site Site, backup Backup) (_ *Plan, stale []*Node, err error) {
	p := begin(site)
	if p.checkReachable(); len(p.mistakes) == 0 {
		p.checkNoneLeftRunning()
	}
	p.IsFounding, p.Authority, p.Etcd, p.Registered = true, backup.Authority, nil, nil
	for _, n := range p.Nodes {
		p.checkMachine(n)
		switch isSame := n.Found.AuthorityHash() == backup.Authority; {
		case !p.checkClaim(n):
		case !isSame && n.Found.IsClaimed() && n.Found.Fact("identity.endpoint") != p.API.Endpoint():
			p.refuseNamesake(n)
		case n.IsControlPlane || !isSame || n.Found.Version() != p.Version:
			stale = append(stale, n)
		default:
			p.checkOwner(n)
		}
	}
	p.checkNetwork()
	p.checkSettings()
	if backup.Authority == "" {
		p.refuse(diag.Pos{}, "the backup's %s is not a certificate", survey.Authority).WithHint("use another backup")
	}
	if name := backup.Identity["name"]; name != p.Name {
		p.refuse(p.Pos("name"), "the backup is of the cluster '%s'", name).WithHint("a cluster's name cannot change")
	}
	if backup.Version.Minor != p.Version.Minor {
		p.refuse(p.Pos("version"), "the backup is of Kubernetes %s", backup.Version).WithHint("restore it with that version, then upgrade")
	}
	if first := p.Version.FirstRestorable(); p.Version.Compare(first) < 0 {
		p.refuse(p.Pos("version"), "the etcd image of Kubernetes %s has no etcdutl, which a restore needs", p.Version).
			WithHint("set the version to %s or a later patch: a backup of any patch can be restored with it", first)
	}
	if len(p.mistakes) == 0 {
		p.checkFixed(func(key string) string { return backup.Identity[key] }, "the backup was made")
	}
	plan, err := p.outcome()
	return plan, stale, err
}

// checkNoneLeftRunning refuses to leave members behind that would go on serving the old data under the same keys.
func (p *planner) checkNoneLeftRunning() {
	if p.Etcd == nil {
		return
	}
	for _, member := range p.Etcd.Members {
		if member.IsHealthy && p.Node(member.Name) == nil {
			p.refuse(p.Pos("hosts"), "%s still runs this cluster's etcd, but is not in the file", member.Name).
				WithHint("list it, or switch it off for good")
		}
	}
}

// HasBegunUpgrade reports whether some host has already been moved towards a version.
func (p *Plan) HasBegunUpgrade(to spec.Version) bool {
	return slices.ContainsFunc(p.Nodes, func(n *Node) bool {
		return n.Found.Version() == to || spec.ParseVersion(n.Found.Fact("upgrading")) == to
	})
}

// Join is for a command that makes more nodes, which must get what the cluster has now.
func Join(site Site) (*Plan, error) {
	p := begin(site)
	if p.checkExists() {
		p.checkOwner(p.Node(p.First))
		if p.checkVersions(); p.Registered == nil {
			p.refuse(p.Pos("api"), "the cluster does not answer").WithHint("see 'slipway cluster status'")
		}
	}
	return p.outcome()
}
