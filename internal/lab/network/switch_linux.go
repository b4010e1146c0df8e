package network

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"runtime"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

const (
	bridgeName = "bridge"
	uplinkName = "machine"
)

// Claims lists the addresses that the machine has, or has routes to, apart from those of the link except.
func Claims(except string) ([]Claim, error) {
	routes, err := netlink.RouteListFiltered(netlink.FAMILY_V4, &netlink.Route{}, netlink.RT_FILTER_TABLE)
	if err != nil && !errors.Is(err, netlink.ErrDumpInterrupted) {
		return nil, fmt.Errorf("cannot list the machine's routes: %w", err)
	}
	var claims []Claim
	for _, route := range routes {
		prefix, err := netip.ParsePrefix(route.Dst.String())
		if err != nil || prefix.Bits() < 8 { // a default route, or the halves of one that a VPN sets
			continue
		}
		claim := Claim{Range: prefix, By: "a route of this machine"}
		if link, err := netlink.LinkByIndex(route.LinkIndex); err == nil {
			if link.Attrs().Name == except {
				continue
			}
			claim.By = "the link " + link.Attrs().Name
		}
		claims = append(claims, claim)
	}
	return claims, nil
}

// Up makes whatever is missing of the switch and the machine's link to it.
func (n Network) Up() error {
	if !n.hasSwitch() {
		if err := errors.Join(deleteLink(&netlink.Handle{}, n.Link), n.makeSwitch()); err != nil {
			return fmt.Errorf("cannot make the lab's network namespace: %w", err)
		}
	}
	if err := n.inSwitch(n.wire); err != nil {
		return fmt.Errorf("cannot make the lab's network: %w", err)
	}
	if n.Online {
		return n.masquerade()
	}
	return nil
}

// Down removes whatever exists of the network.
func (n Network) Down() error {
	if err := deleteLink(&netlink.Handle{}, n.Link); err != nil {
		return err
	}
	if n.Online {
		if err := n.unmasquerade(); err != nil {
			return err
		}
	}
	if n.hasSwitch() {
		if err := unix.Unmount(n.SwitchFile, unix.MNT_DETACH); err != nil {
			return fmt.Errorf("cannot unmount %s: %w", n.SwitchFile, err)
		}
	}
	// This also frees the mount's copies in other mount namespaces.
	if err := os.Remove(n.SwitchFile); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (n Network) hasSwitch() bool {
	var info unix.Statfs_t
	return unix.Statfs(n.SwitchFile, &info) == nil && info.Type == unix.NSFS_MAGIC
}

func (n Network) makeSwitch() error {
	if err := os.WriteFile(n.SwitchFile, nil, 0o600); err != nil {
		return err
	}
	runtime.LockOSThread()
	home, err := netns.Get()
	if err == nil {
		defer home.Close()
		err = unix.Unshare(unix.CLONE_NEWNET)
	}
	if err != nil {
		runtime.UnlockOSThread()
		return err
	}
	// It routes, so as to refuse at once what has no route. Redirects would teach hosts to go round it.
	err = errors.Join(
		sysctl("ipv4/ip_forward", "1"), sysctl("ipv4/icmp_ratelimit", "0"),
		sysctl("ipv4/conf/all/send_redirects", "0"), sysctl("ipv4/conf/default/send_redirects", "0"),
		sysctl("ipv6/conf/default/disable_ipv6", "1"), sysctl("bridge/bridge-nf-call-iptables", "0"))
	if err == nil {
		err = unix.Mount("/proc/thread-self/ns/net", n.SwitchFile, "", unix.MS_BIND, "")
	}
	if backErr := netns.Set(home); backErr != nil {
		return backErr // and the thread stays locked, so that nothing else runs on it
	}
	runtime.UnlockOSThread()
	return err
}

// sysctl sets one of the thread's network settings, if the kernel has it.
func sysctl(name, setting string) error {
	if err := os.WriteFile("/proc/sys/net/"+name, []byte(setting), 0o644); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (n Network) inSwitch(work func(*netlink.Handle) error) error {
	return inNamespace(n.SwitchFile, work)
}

func inNamespace(path string, work func(*netlink.Handle) error) error {
	namespace, err := netns.GetFromPath(path)
	if err != nil {
		return err
	}
	defer namespace.Close()
	handle, err := netlink.NewHandleAt(namespace, unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer handle.Close()
	return work(handle)
}

func (n Network) wire(inSwitch *netlink.Handle) error {
	attributes := netlink.NewLinkAttrs()
	attributes.Name, attributes.HardwareAddr = bridgeName, hardwareAddress(n.Gateway())
	if err := inSwitch.LinkAdd(&netlink.Bridge{LinkAttrs: attributes}); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("add a bridge: %w", err)
	}
	if err := raise(inSwitch, bridgeName, n.own(n.Gateway())); err != nil {
		return err
	}
	if err := plug(inSwitch, uplinkName, "/proc/thread-self/ns/net", n.Link, n.Machine()); err != nil {
		return err
	}
	forwarding := "0"
	if n.Online {
		forwarding = "1"
	}
	// Without IPv6 there, no host can advertise itself as the machine's router.
	err := errors.Join(sysctl("ipv6/conf/"+n.Link+"/disable_ipv6", "1"), sysctl("ipv4/conf/"+n.Link+"/forwarding", forwarding),
		raise(&netlink.Handle{}, n.Link, n.own(n.Machine())))
	if err == nil && n.Online {
		err = inSwitch.RouteReplace(&netlink.Route{Gw: n.Machine().AsSlice()})
	}
	return err
}

// plug joins the bridge, by a cable called name, to a link called peer in another namespace.
func plug(inSwitch *netlink.Handle, name, peerNamespace, peer string, address netip.Addr) error {
	bridge, err := inSwitch.LinkByName(bridgeName)
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	namespace, err := netns.GetFromPath(peerNamespace)
	runtime.UnlockOSThread()
	if err != nil {
		return err
	}
	defer namespace.Close()
	attributes := netlink.NewLinkAttrs()
	attributes.Name = name
	cable := netlink.NewVeth(attributes)
	cable.PeerName, cable.PeerHardwareAddr, cable.PeerNamespace = peer, hardwareAddress(address), netlink.NsFd(namespace)
	if err := inSwitch.LinkAdd(cable); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("add a veth link: %w", err)
	}
	link, err := inSwitch.LinkByName(name)
	if err != nil {
		return err
	}
	return errors.Join(inSwitch.LinkSetMaster(link, bridge), inSwitch.LinkSetUp(link))
}

// raise gives a link its addresses, and brings it up.
func raise(handle *netlink.Handle, name string, addresses ...netip.Prefix) error {
	link, err := handle.LinkByName(name)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	for _, address := range addresses {
		if err := handle.AddrReplace(link, &netlink.Addr{IPNet: ipNet(address)}); err != nil {
			return fmt.Errorf("give %s the address %s: %w", name, address, err)
		}
	}
	return handle.LinkSetUp(link)
}

func deleteLink(handle *netlink.Handle, name string) error {
	link, err := handle.LinkByName(name)
	if err == nil {
		err = handle.LinkDel(link)
	}
	if _, isGone := errors.AsType[netlink.LinkNotFoundError](err); err == nil || isGone || errors.Is(err, unix.ENODEV) {
		return nil
	}
	return fmt.Errorf("cannot remove the link %s: %w", name, err)
}

func (n Network) own(address netip.Addr) netip.Prefix {
	return netip.PrefixFrom(address, n.Subnet.Bits())
}

func ipNet(prefix netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), 32)}
}

// hardwareAddress follows from the IP address, so that neighbours' caches stay right when a host restarts.
func hardwareAddress(address netip.Addr) net.HardwareAddr {
	return append(net.HardwareAddr{0x02, 0x73}, address.AsSlice()...)
}

func (p Port) cable() string { return fmt.Sprint("host", p.Number) }

// Attach connects the network namespace of the process pid, as its eth0.
func (n Network) Attach(p Port, pid int) error {
	namespace, address := fmt.Sprintf("/proc/%d/ns/net", pid), n.Address(p.Number)
	addresses := []netip.Prefix{n.own(address)}
	err := n.inSwitch(func(inSwitch *netlink.Handle) error {
		err := errors.Join(deleteLink(inSwitch, p.cable()), plug(inSwitch, p.cable(), namespace, "eth0", address))
		if err != nil || !p.Borrowed.IsValid() {
			return err
		}
		addresses = append(addresses, netip.PrefixFrom(p.Borrowed, 32))
		return inSwitch.RouteReplace(&netlink.Route{Dst: ipNet(addresses[1]), Gw: address.AsSlice()})
	})
	if err == nil {
		err = inNamespace(namespace, func(inHost *netlink.Handle) error {
			return errors.Join(raise(inHost, "lo"), raise(inHost, "eth0", addresses...),
				inHost.RouteReplace(&netlink.Route{Gw: n.Gateway().AsSlice()}))
		})
	}
	if err != nil {
		return fmt.Errorf("cannot connect the host to the lab's network: %w", err)
	}
	return nil
}

// Detach pulls a host's cable, if it has one.
func (n Network) Detach(p Port) error {
	if !n.hasSwitch() {
		return nil
	}
	return n.inSwitch(func(inSwitch *netlink.Handle) error { return deleteLink(inSwitch, p.cable()) })
}
