package spec

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// nodeBits is the size of each node's share of the pods' range.
const nodeBits = 24

var (
	nodeName    = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$`)
	numericEnd  = regexp.MustCompile(`(^|\.)[0-9]+$`)
	hostAddress = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.:-]*$`)
)

// IsNodeName reports whether both Kubernetes and an inventory take name for a machine's.
func IsNodeName(name string) bool {
	return nodeName.MatchString(name) && len(name) <= 63 && !slices.Contains([]string{"localhost", "127.0.0.1", "all"}, name)
}

// IsAddress reports whether text can only be a host's name or address.
func IsAddress(text string) bool { return hostAddress.MatchString(text) }

// isNameOrAddress does not take a mistyped address, such as 192.0.2.300, for a DNS name.
func isNameOrAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil || nodeName.MatchString(strings.TrimPrefix(text, "*.")) && !numericEnd.MatchString(text)
}

// checkName refuses what cannot go into a certificate. kubeadm would only say so once the hosts are changed.
func (r *reader) checkName(n *yaml.Node) {
	if given := text(n); given != "" && !isNameOrAddress(given) {
		r.refuse(n.Pos, "'%s' is neither an address nor a DNS name", given).WithHint("write it as 192.0.2.10 or api.example.com, with no port")
	}
}

// Resolve replaces each target with the hosts that pick finds for it, and checks them all together.
func (s *Spec) Resolve(pick func(target string) ([]string, error)) error {
	r, listed := &reader{Spec: s}, s.Hosts
	s.Hosts = nil
	for _, h := range listed {
		if h.Target == "" {
			s.Hosts = append(s.Hosts, h)
			continue
		}
		names, err := pick(h.Target)
		if pos := posOf(h.entry, "target"); err != nil {
			r.mistakes = append(r.mistakes, diag.At(pos, err))
		} else if len(names) == 0 {
			r.refuse(pos, "'%s' picks no host", h.Target).WithHint("name an inventory with 'inventory' or -i, and try it with 'slipway hosts'")
		}
		for _, name := range names {
			picked := *h
			picked.Name = name
			s.Hosts = append(s.Hosts, &picked)
		}
	}
	if len(r.mistakes) == 0 {
		r.checkHosts()
	}
	return r.outcome()
}

func (r *reader) checkRanges() {
	pods, services := r.Network.Pods, r.Network.Services
	if pods.Overlaps(services) {
		pos := r.Pos("network", "services")
		if r.document.Get("network").Get("services").IsNull() {
			pos = r.Pos("network", "pods")
		}
		r.refuse(pos, "the pods' range %s overlaps the Services' range %s", pods, services).WithHint("give each a range of its own")
	}
	if services.IsValid() && (services.Bits() < 12 || services.Bits() > 28) {
		r.refuse(r.Pos("network", "services"), "the Services' range cannot be a /%d", services.Bits()).WithHint("use from /12 to /28")
	}
	if pods.IsValid() && (pods.Bits() < 8 || pods.Bits() >= nodeBits) {
		r.refuse(r.Pos("network", "pods"), "the pods' range cannot be a /%d", pods.Bits()).
			WithHint("use from /8 to /23; each node takes a /%d", nodeBits)
	}
	r.checkOutside(r.API.Address, r.Pos("api", "address"))
}

// checkOutside refuses a machine's address that pods or Services could also get.
func (r *reader) checkOutside(text string, pos diag.Pos) {
	address, _ := netip.ParseAddr(text)
	for _, taken := range []netip.Prefix{r.Network.Pods, r.Network.Services} {
		if taken.Contains(address) {
			r.refuse(pos, "%s is inside %s, which is for pods or Services", address, taken).WithHint("choose other ranges under 'network'")
		}
	}
}

func (r *reader) checkHosts() {
	names, addresses := map[string]*Host{}, map[string]*Host{}
	for _, h := range r.Hosts {
		if other := names[h.Name]; other != nil {
			r.refuse(h.Pos(), "the host '%s' is also on line %d", h.Name, other.Pos().Line).
				WithHint("list it once; a control plane that runs workloads has 'role: both'")
			continue
		}
		if names[h.Name] = h; !IsNodeName(h.Name) {
			r.refuse(h.Pos(), "'%s' cannot be a node's name", h.Name).WithHint("use up to 63 small letters, digits, dashes and dots")
		}
		for _, key := range []string{"address", "node_address"} {
			address, pos := strings.ToLower(text(h.entry.Get(key))), posOf(h.entry, key)
			switch other := addresses[address]; {
			case address == "" || other == h:
			case other != nil && (key == "node_address" || r.sshPort(h) == r.sshPort(other)):
				r.refuse(pos, "%s is also the address of '%s', on line %d", address, other.Name, other.Pos().Line).WithHint("each host needs its own")
			case r.API.IsFloating && address == r.API.Address:
				r.refuse(pos, "%s is also the API's address", address).WithHint("the API needs a free address, which moves between the control planes")
			default:
				addresses[address] = h
				r.checkOutside(address, pos)
			}
		}
	}
	switch planes := r.ControlPlanes(); {
	case len(planes) == 0:
		r.refuse(r.Pos("hosts"), "no host is a control plane").WithHint("give one, three or five hosts 'role: control-plane'")
	case len(planes)%2 == 0:
		r.refuse(planes[len(planes)-1].Pos(), "%d control planes make an even number of etcd members", len(planes)).
			WithHint("%d survive no more failures than %d do; use an odd number", len(planes), len(planes)-1)
	case len(planes) > 1 && r.API.Address == "":
		r.refuse(r.Pos("api"), "%d control planes need one address for the API", len(planes)).
			WithHint("add 'api: {address: ...}' with a free address on their subnet")
	}
	r.checkCapacity()
	hasTraefikOnControlPlane := r.Addons.Traefik && slices.ContainsFunc(r.ControlPlanes(), r.ServesIngress)
	if hasTraefikOnControlPlane && r.API.IsFloating && slices.Contains(IngressPorts(), r.API.Port) {
		r.refuse(r.Pos("api", "port"), "Traefik takes port %d on a control plane", r.API.Port).
			WithHint("haproxy needs another, such as 8443")
	}
}

// sshPort tells apart the hosts behind one address.
func (r *reader) sshPort(h *Host) string {
	return value.Str(cmp.Or(h.Vars.Get("ansible_port"), r.Vars.Get("ansible_port"), value.Value(int64(cmp.Or(r.Login.Port, 22)))))
}

// checkCapacity counts pools at their largest: a node that gets no range joins, and never becomes ready.
func (r *reader) checkCapacity() {
	nodes := len(r.Hosts)
	for _, pool := range r.Pools {
		nodes += pool.Max
	}
	if pods := r.Network.Pods; pods.IsValid() && pods.Bits() < nodeBits && nodes > 1<<(nodeBits-pods.Bits()) {
		r.refuse(r.Pos("network", "pods"), "%s is too small for %d nodes", pods, nodes).WithHint("each takes a /%d of the pods' range", nodeBits)
	}
}
