// Package spec reads cluster.yml, and refuses what cannot work before any host is contacted.
package spec

import (
	"net"
	"net/netip"
	"slices"
	"strconv"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// The pod networks.
const (
	Routes  = "routes"
	VXLAN   = "vxlan"
	Calico  = "calico"
	Flannel = "flannel"
	// NoNetwork leaves the pods' network to a plugin of the operator's.
	NoNetwork = "none"
)

// Where each API server listens, and where haproxy does by default.
const (
	ServerPort   = 6443
	BalancerPort = 8443
)

// Spec is a cluster as its owner wants it. Its paths are absolute.
type Spec struct {
	Name      string
	Version   Version
	API       API
	Inventory string
	Login     Login
	Hosts     []*Host
	Network   Network
	Addons    Addons
	Backups   Backups
	// ControlPlane is what its pods see beyond their own files.
	ControlPlane ControlPlane
	// Reserved is what each node keeps from pods.
	Reserved  Reserved
	Pools     []*Pool
	AWS       AWS
	Source    Source
	Blueprint string
	Vars      *value.Dict
	// Dir is the folder of the file.
	Dir string

	document *yaml.Node
}

// Login is how SSH reaches a host, unless the command line or the host's own variables say otherwise.
type Login struct {
	User, Key string
	Port      int
}

// API is where clients reach the cluster.
type API struct {
	// Address may be empty for a cluster of one control plane, which is then reached directly.
	Address string
	Port    int
	// IsFloating is set if keepalived holds Address.
	IsFloating bool
	Names      []string
}

// Endpoint is the address with its port.
func (a API) Endpoint() string { return net.JoinHostPort(a.Address, strconv.Itoa(a.Port)) }

// Balancer names what sends the address to the API servers.
func (a API) Balancer() string {
	if a.IsFloating {
		return "keepalived"
	}
	return "external"
}

// Host is one machine or, until Resolve, the machines that Target picks.
type Host struct {
	Name, Address, Target    string
	NodeAddress              netip.Addr
	IsControlPlane, IsWorker bool
	Labels, Vars             *value.Dict
	Taints                   []Taint

	entry *yaml.Node
}

// Pos is the host's place in the file.
func (h *Host) Pos() diag.Pos { return h.entry.Pos }

// Role is what the host is set up as. Whether a control plane also runs workloads can change freely.
func (h *Host) Role() string {
	if h.IsControlPlane {
		return "control-plane"
	}
	return "worker"
}

// Network is the cluster's own addresses.
type Network struct {
	Plugin, Manifest string
	Pods, Services   netip.Prefix
	// Trusted machines may reach what only nodes may.
	Trusted []netip.Prefix
	// EnforcesPolicies is set if kube-router is to do so. Calico does it by itself.
	EnforcesPolicies bool
}

// DNSAddress is the tenth of the Services' range, as kubeadm has it.
func (n Network) DNSAddress() netip.Addr {
	address := n.Services.Addr()
	for range 10 {
		address = address.Next()
	}
	return address
}

// Addons is what runs in the cluster from the start.
type Addons struct {
	Traefik, Headlamp              bool
	TraefikCertificate, TraefikKey string
	// TraefikVersion is empty for the pinned one.
	TraefikVersion           string
	MetricsServer, LocalPath bool
	// LoadBalancers are the addresses that MetalLB hands out. With none, it is off.
	LoadBalancers []string
	Manifests     []string
	Charts        []Chart
}

// Chart is a Helm release.
type Chart struct {
	Name, Namespace, Reference, Repository, Version string
	// IsLocal is set if Reference is a path on the controller.
	IsLocal bool
	Values  *value.Dict
}

// Source is where programs and images come from.
type Source struct {
	Bundle, Mirror, Registry string
	Images                   []string
}

// Pos is the place of a value in the file, or of as much of its path as is there.
func (s *Spec) Pos(keys ...string) diag.Pos { return posOf(s.document, keys...) }

func posOf(n *yaml.Node, keys ...string) diag.Pos {
	for _, key := range keys {
		if n.Get(key) == nil {
			break
		}
		n = n.Get(key)
	}
	return n.Pos
}

// Host returns the host of that name, or nil.
func (s *Spec) Host(name string) *Host {
	if i := slices.IndexFunc(s.Hosts, func(h *Host) bool { return h.Name == name }); i >= 0 {
		return s.Hosts[i]
	}
	return nil
}

// RunsWorkloads also holds for the control planes of a cluster that has nothing else.
func (s *Spec) RunsWorkloads(h *Host) bool {
	return h.IsWorker || len(s.Pools) == 0 && !slices.ContainsFunc(s.Hosts, func(other *Host) bool { return other.IsWorker })
}

// HasIngressOnControlPlanes reports whether Traefik has nowhere else to run but pools that have not asked for it.
func (s *Spec) HasIngressOnControlPlanes() bool {
	return !slices.ContainsFunc(s.Hosts, s.RunsWorkloads) && !slices.ContainsFunc(s.Pools, func(p *Pool) bool { return p.ServesIngress })
}

// ServesIngress reports whether Traefik, if it is switched on, may run on a host.
func (s *Spec) ServesIngress(h *Host) bool {
	return s.RunsWorkloads(h) || s.HasIngressOnControlPlanes()
}

// ControlPlanes returns the hosts that hold etcd.
func (s *Spec) ControlPlanes() []*Host {
	return slices.DeleteFunc(slices.Clone(s.Hosts), func(h *Host) bool { return !h.IsControlPlane })
}
