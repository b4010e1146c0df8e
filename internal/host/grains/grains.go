// Package grains describes a host in Salt's words, which targets use on any inventory.
package grains

import (
	"cmp"
	"context"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Op is the request that an agent answers with its host's grains.
const Op = "grains"

// StaticFile holds the grains that a host's operator has set.
const StaticFile = "/etc/salt/grains"

// Gather returns the host's grains, less its id, which is the controller's to give.
func Gather(ctx context.Context, h facts.Host) (*value.Dict, error) {
	kernel := facts.Uname()
	fqdn := h.FQDN(ctx, kernel.Node)
	short, domain, _ := strings.Cut(fqdn, ".")
	found := value.DictOf(
		"kernel", kernel.System, "kernelrelease", kernel.Release, "kernelversion", kernel.Version, "cpuarch", kernel.Machine,
		"nodename", kernel.Node, "localhost", kernel.Node, "fqdn", fqdn, "host", short, "domain", domain,
		"num_cpus", h.Processors().Usable, "mem_total", h.Memory()["MemTotal"]>>10, "swap_total", h.Memory()["SwapTotal"]>>10,
		"init", cmp.Or(h.InitSystem(), "unknown"), "machine_id", h.Read("/etc/machine-id"),
	)
	for _, more := range []*value.Dict{system(h, kernel.Machine), network(), names(ctx, h, fqdn), virtual(h), processor(h), systemd(ctx, h), ownProcess()} {
		found.Update(more)
	}
	found.Update(machine(ctx, h))
	data, err := os.ReadFile(h.Root + StaticFile)
	if err != nil {
		return found, nil // few hosts have the file
	}
	static, err := yaml.Parse(data, StaticFile, yaml.Dialect{})
	if err == nil && static.IsDict() {
		found.Update(static.Value.(*value.Dict))
	}
	return found, err
}

func system(h facts.Host, machine string) *value.Dict {
	about := h.OSRelease()
	fullName := strings.TrimSuffix(about["NAME"], " GNU/Linux")
	name := cmp.Or(map[string]string{
		"rhel": "RedHat", "almalinux": "AlmaLinux", "rocky": "Rocky", "amzn": "Amazon", "ol": "OEL", "fedora": "Fedora", "arch": "Arch",
		"manjaro": "Manjaro", "sles": "SUSE", "opensuse-leap": "SUSE", "opensuse-tumbleweed": "SUSE", "alpine": "Alpine", "linuxmint": "Mint", "pop": "Pop",
	}[about["ID"]], strings.TrimSuffix(fullName, " Linux"))
	family := name
	for _, kin := range strings.Fields(about["ID"] + " " + about["ID_LIKE"]) {
		family = cmp.Or(map[string]string{
			"debian": "Debian", "ubuntu": "Debian", "rhel": "RedHat", "fedora": "RedHat", "centos": "RedHat", "suse": "Suse", "sles": "Suse", "arch": "Arch",
		}[kin], family)
	}
	release, architecture := about["VERSION_ID"], machine
	if family == "Debian" {
		architecture = cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[machine], machine)
	}
	var parts value.Tuple
	for part := range strings.SplitSeq(release, ".") {
		if n, err := strconv.ParseInt(part, 10, 64); err == nil {
			parts = append(parts, n)
		} else {
			parts = append(parts, part)
		}
	}
	finger := fullName + "-" + value.Str(parts[0])
	if name == "Ubuntu" {
		finger = fullName + "-" + release
	}
	codename := cmp.Or(about["VERSION_CODENAME"], about["PRETTY_NAME"])
	return value.DictOf("os", name, "os_family", family, "osfullname", fullName, "osrelease", release, "osrelease_info", parts,
		"osmajorrelease", parts[0], "osfinger", finger, "oscodename", codename, "osarch", architecture,
		"lsb_distrib_id", about["NAME"], "lsb_distrib_release", release, "lsb_distrib_codename", codename)
}

func network() *value.Dict {
	links, _ := facts.Interfaces() // a host that cannot say has no addresses
	ip4, ip6, both, hardware := &value.Dict{}, &value.Dict{}, &value.Dict{}, &value.Dict{}
	var all4, all6 []netip.Addr
	for _, link := range links {
		var own4, own6 []netip.Addr
		for _, address := range link.Addresses {
			if ip := address.Prefix.Addr(); ip.Is4() {
				own4 = append(own4, ip)
			} else {
				own6 = append(own6, ip)
			}
		}
		ip4.Set(link.Name, spell(own4))
		ip6.Set(link.Name, spell(own6))
		both.Set(link.Name, spell(slices.Concat(own4, own6)))
		hardware.Set(link.Name, cmp.Or(link.MAC, "00:00:00:00:00:00"))
		all4, all6 = append(all4, own4...), append(all6, own6...)
	}
	slices.SortFunc(all4, netip.Addr.Compare)
	slices.SortFunc(all6, netip.Addr.Compare)
	return value.DictOf("ipv4", spell(slices.Compact(all4)), "ipv6", spell(slices.Compact(all6)),
		"ip4_interfaces", ip4, "ip6_interfaces", ip6, "ip_interfaces", both, "hwaddr_interfaces", hardware)
}

func spell(addresses []netip.Addr) []string {
	texts := make([]string, len(addresses))
	for i, address := range addresses {
		texts[i] = address.String()
	}
	return texts
}

func virtual(h facts.Host) *value.Dict {
	for _, sign := range h.Virtualization() {
		switch subtype, isContainer := map[string]string{"docker": "Docker", "lxc": "LXC", "podman": "Podman", "container": ""}[sign.Technology]; {
		case sign.IsHost:
		case subtype != "":
			return value.DictOf("virtual", "container", "virtual_subtype", subtype)
		case isContainer:
			return value.DictOf("virtual", "container")
		default:
			return value.DictOf("virtual", cmp.Or(map[string]string{"virtualbox": "VirtualBox"}[sign.Technology], sign.Technology))
		}
	}
	return value.DictOf("virtual", "physical")
}
