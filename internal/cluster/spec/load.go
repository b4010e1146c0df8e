package spec

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// maxFileSize is several times what 5,000 hosts take.
const maxFileSize = 4 << 20

// Load reads a file. Its error lists every mistake that can be seen without the inventory.
func Load(path string) (*Spec, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, diag.Errorf(diag.Pos{}, "%w", err).WithHint("'slipway cluster init' writes one, and --file names another")
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, err
	} else if len(data) > maxFileSize {
		return nil, diag.Errorf(diag.Pos{File: path}, "the file is larger than %d MiB", maxFileSize>>20).WithHint("list hosts in an inventory")
	}
	return Parse(data, path)
}

// Parse is Load for a file's contents.
func Parse(data []byte, path string) (*Spec, error) {
	document, err := yaml.Parse(data, path, yaml.Dialect{Duplicate: func(key string, pos diag.Pos) error {
		return diag.Errorf(pos, "'%s' is given twice", key).WithHint("keep one of them")
	}})
	if err != nil {
		return nil, err
	}
	if !document.IsDict() {
		return nil, diag.Errorf(diag.Pos{File: path, Line: 1}, "this is not a cluster's file").WithHint("'slipway cluster init' writes one")
	}
	if format, _ := valueOf(document.Get("format")).(int64); format > 1 {
		return nil, diag.Errorf(posOf(document, "format"), "this Slipway reads format 1, not %d", format).WithHint("use a newer Slipway")
	}
	if mistakes := checkShape(document, oddNumbers(data, path)); len(mistakes) > 0 {
		return nil, mistakes
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	r := &reader{Spec: &Spec{document: document, Dir: dir}}
	r.read()
	r.checkRanges()
	if !slices.ContainsFunc(r.Hosts, func(h *Host) bool { return h.Target != "" }) {
		r.checkHosts()
	}
	return r.Spec, r.outcome()
}

// reader fills a Spec from a document of the right shape.
type reader struct {
	*Spec
	mistakes diag.List
}

func (r *reader) refuse(pos diag.Pos, format string, args ...any) Mistake {
	return Note(&r.mistakes, pos, format, args...)
}

func (r *reader) outcome() error { return InOrder(r.mistakes) }

func valueOf(n *yaml.Node) value.Value {
	if n == nil {
		return nil
	}
	return n.Value
}

func text(n *yaml.Node) string {
	s, _ := valueOf(n).(string)
	return s
}

func number(n *yaml.Node) int {
	i, _ := valueOf(n).(int64)
	return int(i)
}

func dict(n *yaml.Node) *value.Dict {
	d, _ := valueOf(n).(*value.Dict)
	return d.Copy()
}

func items(n *yaml.Node) []*yaml.Node {
	if n == nil {
		return nil
	}
	return n.Items
}

func texts(n *yaml.Node) (all []string) {
	for _, item := range items(n) {
		all = append(all, text(item))
	}
	return all
}

// path makes a path absolute from the file's folder.
func (r *reader) path(n *yaml.Node) string {
	path := text(n)
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return filepath.Join(home, path[2:])
	} else if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.Dir, path)
}

// existing is path for something that must be there.
func (r *reader) existing(n *yaml.Node) string {
	path := r.path(n)
	if _, err := os.Stat(path); path != "" && err != nil {
		r.refuse(n.Pos, "cannot read %s: %w", path, errors.Unwrap(err)).WithHint("a path starts from this file's folder")
	}
	return path
}

func (r *reader) read() {
	get := r.document.Get
	r.Name, r.Version, r.Vars = text(get("name")), ParseVersion(text(get("version"))), settings(get("vars"))
	if r.Version.Minor < oldestMinor {
		r.refuse(r.Pos("version"), "Kubernetes %s is too old", r.Version).WithHint("the oldest that works is 1.%d", oldestMinor)
	}
	r.Inventory, r.Blueprint = r.existing(get("inventory")), r.existing(get("blueprint"))
	r.Login = Login{User: text(get("ssh").Get("user")), Key: r.existing(get("ssh").Get("key")), Port: number(get("ssh").Get("port"))}
	r.readAPI(get("api"))
	for _, entry := range items(get("hosts")) {
		r.readHost(entry)
	}
	source := get("source")
	r.readNetwork(get("network"))
	r.readBackups(get("backups"))
	r.readControlPlane(get("control_plane"))
	r.Reserved = Reserved{CPU: value.Str(cmp.Or(valueOf(get("reserved").Get("cpu")), "")), Memory: text(get("reserved").Get("memory"))}
	r.readAddons(get("addons"))
	r.readPools(get("pools"), get("aws"))
	r.Source = Source{
		Bundle: r.path(source.Get("bundle")), Mirror: strings.TrimRight(text(source.Get("mirror")), "/"),
		Registry: text(source.Get("registry")), Images: texts(source.Get("images")),
	}
}

func (r *reader) readNetwork(network *yaml.Node) {
	plugin := cmp.Or(text(network), text(network.Get("plugin")), VXLAN)
	r.Network = Network{
		Plugin: plugin, Manifest: r.existing(network.Get("manifest")),
		Pods: r.prefix(network.Get("pods"), "10.244.0.0/16"), Services: r.prefix(network.Get("services"), "10.96.0.0/16"),
	}
	if r.Network.Manifest != "" && (plugin == VXLAN || plugin == Routes) {
		r.refuse(r.Pos("network", "manifest"), "the %s network has no manifest", plugin).WithHint("only calico, flannel and none have one")
	}
	leavesPolicies := plugin == Calico || plugin == NoNetwork
	if !network.Get("policies").IsNull() && leavesPolicies {
		r.refuse(r.Pos("network", "policies"), "with the network '%s', policies are up to the plugin", plugin).WithHint("take this line out")
	}
	r.Network.EnforcesPolicies = !leavesPolicies && valueOf(network.Get("policies")) != false
	for _, item := range items(network.Get("trusted")) {
		if address, _ := netip.ParseAddr(text(item)); address.Is4() {
			r.Network.Trusted = append(r.Network.Trusted, netip.PrefixFrom(address, address.BitLen()))
		} else {
			r.Network.Trusted = append(r.Network.Trusted, r.prefix(item, "192.0.2.0/24"))
		}
	}
}

func (r *reader) readAPI(api *yaml.Node) {
	r.API = API{Address: text(api.Get("address")), Port: number(api.Get("port")), Names: texts(api.Get("names"))}
	if r.API.Address == "" && (r.API.Port != 0 || text(api.Get("balancer")) != "") {
		r.refuse(r.Pos("api"), "a port or a balancer needs an address").WithHint("add 'address'")
	}
	r.checkName(api.Get("address"))
	for _, name := range items(api.Get("names")) {
		r.checkName(name)
	}
	if r.API.IsFloating = r.API.Address != "" && text(api.Get("balancer")) != "external"; !r.API.IsFloating {
		r.API.Port = cmp.Or(r.API.Port, ServerPort)
		return
	}
	r.API.Port = cmp.Or(r.API.Port, BalancerPort)
	if address, _ := netip.ParseAddr(r.API.Address); isNameOrAddress(r.API.Address) && !address.IsGlobalUnicast() {
		r.refuse(r.Pos("api", "address"), "keepalived needs an IPv4 address, not '%s'", r.API.Address).
			WithHint("put a DNS name under 'names', or set 'balancer: external'")
	}
	if slices.Contains(ControlPlanePorts(), r.API.Port) {
		r.refuse(r.Pos("api", "port"), "Kubernetes itself listens on port %d of the control planes", r.API.Port).
			WithHint("haproxy needs another, such as 8443")
	}
}

// ControlPlanePorts are those of the API server, etcd, kubelet, the controller manager and the scheduler.
func ControlPlanePorts() []int { return []int{ServerPort, 2379, 2380, 10250, 10257, 10259} }

// IngressPorts are those that Traefik takes on each host that runs workloads.
func IngressPorts() []int { return []int{80, 443} }

func (r *reader) readHost(entry *yaml.Node) {
	role := text(entry.Get("role"))
	h := &Host{
		Name: text(entry.Get("name")), Address: text(entry.Get("address")), Target: text(entry.Get("target")),
		IsControlPlane: role != "worker", IsWorker: role != "control-plane",
		Labels: dict(entry.Get("labels")), Vars: settings(entry.Get("vars")), Taints: r.readTaints(entry.Get("taints")), entry: entry,
	}
	if given := entry.Get("node_address"); !given.IsNull() {
		if h.NodeAddress, _ = netip.ParseAddr(text(given)); !h.NodeAddress.Is4() {
			r.refuse(given.Pos, "'%s' is not an IPv4 address", text(given)).WithHint("give one of the host's own, such as 192.0.2.11")
		}
	}
	for _, name := range h.Labels.Names() {
		if strings.HasPrefix(name, "slipway/") {
			r.refuse(posOf(entry, "labels", name), "the label '%s' is Slipway's own", name).WithHint("use a prefix of your own")
		}
	}
	if h.Address != "" && h.Vars.Has("ansible_host") {
		r.refuse(posOf(entry, "vars", "ansible_host"), "'address' and 'ansible_host' both say where the host is").WithHint("keep 'address'")
	}
	switch {
	case h.Target != "" && (h.Name+h.Address != "" || h.NodeAddress.IsValid()):
		r.refuse(entry.Pos, "a target takes its hosts' names and addresses from the inventory").
			WithHint("give either 'target', or 'name' and 'address'")
	case h.Target == "" && h.Name == "":
		r.refuse(entry.Pos, "a host needs a name").WithHint("give 'name', or 'target' to pick hosts from an inventory")
	default:
		r.Hosts = append(r.Hosts, h)
	}
}

func (r *reader) prefix(n *yaml.Node, fallback string) netip.Prefix {
	prefix, err := netip.ParsePrefix(cmp.Or(text(n), fallback))
	switch {
	case err != nil || !prefix.Addr().Is4():
		r.refuse(n.Pos, "'%s' is not an IPv4 range", text(n)).WithHint("write it as %s; IPv6 is not supported", fallback)
	case prefix != prefix.Masked():
		r.refuse(n.Pos, "%s is not the start of its range", prefix).WithHint("did you mean %s?", prefix.Masked())
	default:
		return prefix
	}
	return netip.Prefix{}
}
