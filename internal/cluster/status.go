package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/cluster/plan"
	"github.com/slipway-project/slipway/internal/cluster/pool"
	"github.com/slipway-project/slipway/internal/cluster/survey"
)

// expiryWarning is how long before a certificate's end the cluster stops counting as healthy.
const expiryWarning = 30 * 24 * time.Hour

// Status is how a cluster is. Its JSON form is the output of the commands.
type Status struct {
	Name     string `json:"name"`
	Endpoint string `json:"endpoint"`
	// Holder is the host that has the API's address, under keepalived.
	Holder       string        `json:"holder"`
	Healthy      bool          `json:"healthy"`
	Problems     []string      `json:"problems"`
	Nodes        []NodeStatus  `json:"nodes"`
	Certificates []Certificate `json:"certificates"`
}

// NodeStatus is one host of the file, or one more node of the cluster.
type NodeStatus struct {
	Name    string `json:"name"`
	Role    string `json:"role"`
	Pool    string `json:"pool"`
	Address string `json:"address"`
	Version string `json:"version"`
	// State is Ready, NotReady, Missing or Unknown.
	State    string `json:"state"`
	Cordoned bool   `json:"cordoned"`
	// Etcd is healthy, learner, down or absent, on a control plane.
	Etcd string `json:"etcd"`
}

// Certificate is one on a host.
type Certificate struct {
	Host        string    `json:"host"`
	File        string    `json:"file"`
	Expires     time.Time `json:"expires"`
	IsAuthority bool      `json:"authority"`
}

// EndsSoon reports whether it is time to act.
func (c Certificate) EndsSoon() bool { return time.Until(c.Expires) < expiryWarning }

// Status changes nothing, and does not mind hosts that are down.
func (s *Session) Status(ctx context.Context) (*Status, error) {
	site, err := s.glance(ctx)
	if err != nil {
		return nil, err
	}
	p, err := plan.Read(site)
	if err != nil {
		return nil, err
	}
	return statusOf(site, p), nil
}

func statusOf(site plan.Site, p *plan.Plan) *Status {
	status := &Status{Name: site.Name, Endpoint: "https://" + p.API.Endpoint(), Problems: []string{}, Certificates: []Certificate{}}
	complain := func(holds bool, format string, args ...any) {
		if holds {
			status.Problems = append(status.Problems, fmt.Sprintf(format, args...))
		}
	}
	complain(!p.Etcd.HasQuorum(), "etcd has no quorum")
	complain(p.Registered == nil, "no API server answers")
	if ready := site.Found[p.First].Services; ready != nil {
		complain(ready["coredns"] == 0, "no pod of CoreDNS is ready")
		complain(ready["kube-proxy"] == 0, "no pod of kube-proxy is ready")
		complain(hasEnforcer(p) && ready[enforcerName] == 0, "no pod of kube-router is ready")
	}
	complain(site.Found[p.First].HasIdlePolicies && site.Network.EnforcesPolicies, "nothing enforces the cluster's NetworkPolicies")
	var holders []string
	for _, h := range site.Hosts {
		found, node := site.Found[h.Name], nodeStatus(p, h.Name, h.Role())
		if h.IsControlPlane {
			node.Etcd = etcdState(p, h.Name)
			complain(p.Etcd.HasQuorum() && node.Etcd != "healthy", "etcd on %s is %s", h.Name, node.Etcd)
			complain(found.Etcd.HasQuorum() && p.Registered != nil && found.Nodes == nil, "the API server on %s does not answer", h.Name)
		}
		if status.Nodes = append(status.Nodes, node); p.API.IsFloating && found.Holds(p.API.Address) {
			holders = append(holders, h.Name)
		}
		complain(found.Fact("steward") != "" && !found.Has("running", "slipway-steward"), "the steward on %s does not run", h.Name)
		complain(found.Has("has", "failed-backup"), "the last scheduled backup on %s failed; see 'journalctl -u slipway-backup' there", h.Name)
		complain(found.Failure != "", "cannot reach %s: %s", h.Name, found.Failure)
		complain(node.Version != "" && node.Version != site.Version.String(), "%s runs %s, not %s", h.Name, node.Version, site.Version)
		var ending []string
		for _, c := range found.Certificates() {
			certificate := Certificate{Host: h.Name, File: c.Name, Expires: c.NotAfter, IsAuthority: c.IsCA}
			if status.Certificates = append(status.Certificates, certificate); certificate.EndsSoon() {
				ending = append(ending, c.Name)
			}
		}
		complain(len(ending) > 0, "on %s, these expire within 30 days: %s", h.Name, listed(ending))
	}
	for _, node := range p.Registered {
		if site.Host(node.Name) == nil {
			status.Nodes = append(status.Nodes, nodeStatus(p, node.Name, "unlisted"))
			status.Nodes[len(status.Nodes)-1].Pool = node.Labels[pool.NameTag]
			complain(node.Labels[plan.ListedLabel] == "true", "%s is no longer in the file", node.Name)
		}
	}
	for _, node := range status.Nodes {
		complain(node.State != "Ready" && node.State != "Unknown", "%s is %s", node.Name, node.State)
	}
	complain(p.API.IsFloating && len(holders) != 1, "the API's address is on %s",
		cmp.Or(strings.Join(holders, " and "), "no host that answers"))
	status.Holder, status.Healthy = strings.Join(holders, ","), len(status.Problems) == 0
	return status
}

func nodeStatus(p *plan.Plan, name, role string) NodeStatus {
	node, isRegistered := p.Registration(name)
	status := NodeStatus{Name: name, Role: role, Address: node.Address, Version: strings.TrimPrefix(node.Version, "v"),
		Cordoned: node.IsCordoned}
	switch {
	case p.Registered == nil:
		status.State = "Unknown"
	case !isRegistered:
		status.State = "Missing"
	case node.IsReady:
		status.State = "Ready"
	default:
		status.State = "NotReady"
	}
	return status
}

func etcdState(p *plan.Plan, name string) string {
	if p.Etcd == nil {
		return "down"
	}
	switch i := slices.IndexFunc(p.Etcd.Members, func(m survey.Member) bool { return m.Name == name }); {
	case i < 0:
		return "absent"
	case p.Etcd.Members[i].IsLearner:
		return "learner"
	case p.Etcd.Members[i].IsHealthy:
		return "healthy"
	}
	return "down"
}
