// Package lab makes throw-away Linux hosts on this machine, each with systemd, sshd, its own address
// and a copy-on-write disk. It knows no language.
//
// A program that starts hosts must call RunHelper first thing.
package lab

import (
	"cmp"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/lab/boot"
	"github.com/slipway-project/slipway/internal/lab/cgroup"
	"github.com/slipway-project/slipway/internal/lab/network"
)

const (
	// DefaultName is the lab that commands mean when they name none.
	DefaultName = "default"
	// User is the account, on every host, that may use sudo and su without a password.
	User = "lab"
	// DefaultDebian is the release that hosts run unless another is asked for.
	DefaultDebian = 12
)

// Lab is a set of hosts on one subnet, as recorded on disk. The record is written before anything
// that it names is made, so that Down can find all of that after a crash.
type Lab struct {
	Format int `json:"format"`
	// ID makes the names of the lab's link and control group unique on the machine.
	ID string `json:"id"`
	Settings
	// Image and Repository are folders in the cache.
	Image      string       `json:"image"`
	Repository string       `json:"repository,omitempty"`
	Group      cgroup.Group `json:"cgroup"`
	Hosts      []Host       `json:"hosts"`

	Name string `json:"-"`
	dir  string
}

// Settings hold for all of a lab's hosts, for its whole life.
type Settings struct {
	// Subnet defaults to a free one.
	Subnet netip.Prefix `json:"subnet"`
	// Debian is the release, 12 or 13. Zero stands for DefaultDebian.
	Debian int  `json:"debian,omitempty"`
	Python bool `json:"python,omitempty"`
	// Online gives the hosts a way out of the lab.
	Online bool `json:"online,omitempty"`
	// Packages can be installed without a way out.
	Packages []string `json:"packages,omitempty"`
	Shares   []Share  `json:"shares,omitempty"`
}

// suite is the name of the hosts' release, or "" for one that has no image.
func (s Settings) suite() string {
	return map[int]string{12: "bookworm", 13: "trixie"}[cmp.Or(s.Debian, DefaultDebian)]
}

// Share is a folder of the machine that hosts see read-only, by default at the same path.
type Share = boot.Share

// Host is one of a lab's hosts. Only Name is required.
type Host struct {
	Name string `json:"name"`
	// StandsFor is the name or address of the real machine that the host replaces in a rehearsal.
	StandsFor string   `json:"stands_for,omitempty"`
	Groups    []string `json:"groups,omitempty"`
	// Number counts from 1, and is given by the lab.
	Number int `json:"number"`
}

// NumberedHosts returns node1, node2 and so on.
func NumberedHosts(count int) []Host {
	hosts := make([]Host, count)
	for i := range hosts {
		hosts[i].Name = fmt.Sprint("node", i+1)
	}
	return hosts
}

// Host returns the host of that name.
func (l *Lab) Host(name string) (Host, error) {
	if i := slices.IndexFunc(l.Hosts, func(h Host) bool { return h.Name == name }); i >= 0 {
		return l.Hosts[i], nil
	}
	names := make([]string, len(l.Hosts))
	for i, host := range l.Hosts {
		names[i] = host.Name
	}
	return Host{}, diag.Errorf(diag.Pos{}, "the lab '%s' has no host '%s'", l.Name, name).
		WithHint("'slipway lab ls' lists the hosts").Suggesting(name, names)
}

// Address is where h answers, for the machine and for the lab's other hosts.
func (l *Lab) Address(h Host) netip.Addr { return l.network().Address(h.Number) }

// MachineAddress is where the hosts reach a server that runs on this machine.
func (l *Lab) MachineAddress() netip.Addr { return l.network().Machine() }

// SpareAddress is one that no host gets, for hosts to share.
func (l *Lab) SpareAddress() netip.Addr { return l.network().Address(0) }

// KeyFile is the private key that every account on the hosts accepts.
func (l *Lab) KeyFile() string { return filepath.Join(l.dir, "key") }

// KnownHostsFile holds the hosts' keys, which outlast a reset.
func (l *Lab) KnownHostsFile() string { return filepath.Join(l.dir, "known_hosts") }

func (l *Lab) hostDir(h Host) string { return filepath.Join(l.dir, "hosts", strconv.Itoa(h.Number)) }

func (l *Lab) network() network.Network {
	return network.Network{Link: "slip" + l.ID, SwitchFile: filepath.Join(l.dir, "switch"), Subnet: l.Subnet, Online: l.Online}
}

// hostname is h's name in a form that the kernel and resolvers take.
func (h Host) hostname() string {
	name := h.Name
	if _, err := netip.ParseAddr(name); err == nil {
		name = "host-" + strings.ReplaceAll(name, ".", "-")
	}
	name = strings.Map(func(r rune) rune {
		if r == '.' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '-'
	}, name)
	if name = strings.Trim(name[:min(len(name), 63)], ".-"); name == "" {
		return fmt.Sprint("host", h.Number)
	}
	return name
}

// borrowed returns the real machine's address, if h can have it in the lab without a clash.
func (l *Lab) borrowed(h Host) netip.Addr {
	address, _ := netip.ParseAddr(h.StandsFor)
	shared := slices.ContainsFunc(l.Hosts, func(other Host) bool { return other.Number < h.Number && other.StandsFor == h.StandsFor })
	if !address.Is4() || !address.IsGlobalUnicast() || l.Subnet.Contains(address) || shared {
		return netip.Addr{}
	}
	return address
}
