package plan

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/cluster/keyring"
	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/diag"
)

// TaintsAnnotation lists the taints that came from the file. No other is ever taken off.
const TaintsAnnotation = "slipway/taints"

// Servers describes the API servers' keys. It refuses keys that have been edited or lost.
func (p *Plan) Servers() (map[string]keyring.Server, error) {
	servers, kept := map[string]keyring.Server{}, []string{""}
	for _, n := range p.ControlPlanes() {
		isRunning := n.Found.Has("manifest", "kube-apiserver.yaml") || n.Found.Has("has", "founded")
		server := keyring.Server{Loaded: n.Found.Fact("keys"), IsRunning: isRunning}
		if n.Found.Has("has", "keyring") {
			var err error
			if server.Ring, err = keyring.Parse(n.Found.Keyring); err != nil {
				return nil, diag.Errorf(n.Pos(), "%s: /etc/kubernetes/%s: %w", n.Name, keyring.File, err).
					WithHint("put it back; for a configuration of your own, set encryption-provider-config in slipway_apiserver_args")
			}
		}
		for _, key := range server.Ring {
			kept = append(kept, key.Name)
		}
		servers[n.Name] = server
	}
	for _, n := range p.ControlPlanes() {
		if writer, _, _ := strings.Cut(servers[n.Name].Loaded, ","); strings.HasPrefix(writer, "key-") && !slices.Contains(kept, writer) {
			return nil, diag.Errorf(n.Pos(), "%s encrypts Secrets with %s, which no control plane has on its disk", n.Name, writer).
				WithHint("restart nothing; put /etc/kubernetes/%s back, which every backup holds", keyring.File)
		}
	}
	// One that leaves gets no new key, so no server may write with that until it has gone.
	for _, leaver := range p.Leaving {
		if leaver.Member != "" {
			servers[leaver.Name] = servers[p.First]
		}
	}
	return servers, nil
}

// VerifiesKubelets reports whether some API server does so already.
func (p *Plan) VerifiesKubelets() bool {
	return slices.ContainsFunc(p.Nodes, func(n *Node) bool { return n.Found.Fact("kubelet-certificate-authority") != "" })
}

// UnverifiedKubelets names the nodes on which 'logs' and 'exec' would fail if the API servers verified kubelets now.
func (p *Plan) UnverifiedKubelets() (names []string) {
	if p.Registered == nil {
		for _, n := range p.Nodes {
			if !n.IsNew() && !n.Found.Has("has", "serving-certificate") {
				names = append(names, n.Name)
			}
		}
		return names
	}
	for _, node := range p.Registered {
		if node.IsReady && !slices.Contains(p.Node(p.First).Found.Verified, node.Name) {
			names = append(names, node.Name)
		}
	}
	return names
}

// ControlPlaneAddresses lists those that the file's control planes may send from. withLeavers adds etcd's other members.
func (p *Plan) ControlPlaneAddresses(network spec.Network, withLeavers bool) (all []string) {
	for _, n := range p.ControlPlanes() {
		all = append(all, n.Link.Prefix.Addr().String())
		for _, address := range n.Found.Addresses() {
			if address.Is4() && address.String() != p.API.Address && !network.Pods.Contains(address) && !network.Services.Contains(address) {
				all = append(all, address.String())
			}
		}
	}
	if withLeavers && p.Etcd != nil {
		for _, member := range p.Etcd.Members {
			for _, peer := range member.PeerURLs {
				if parsed, err := url.Parse(peer); err == nil {
					if address, _ := netip.ParseAddr(parsed.Hostname()); address.Is4() {
						all = append(all, address.String())
					}
				}
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// TaintChanges are the arguments of 'kubectl taint' that give a node the file's taints.
func (p *Plan) TaintChanges(n *Node) (changes []string) {
	node, _ := p.Registration(n.Name)
	for _, taint := range n.Taints {
		if !slices.Contains(node.Taints, taint) {
			changes = append(changes, taint.String())
		}
	}
	for text := range strings.SplitSeq(node.Annotations[TaintsAnnotation], ",") {
		// A kubelet can change its node's annotations, so one that names a taint of Kubernetes' own is not believed.
		old := spec.ParseTaint(text)
		if slices.Contains(node.Taints, old) && !slices.ContainsFunc(n.Taints, old.Replaces) &&
			!strings.HasPrefix(old.Key, "node.kubernetes.io/") {
			changes = append(changes, old.Key+":"+old.Effect+"-")
		}
	}
	return changes
}
