package facts

import (
	"cmp"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// record is one netlink message: a fixed header, then attributes.
type record struct {
	header     []byte
	attributes map[uint16][]byte
}

func (r record) text(attribute uint16) string { return unix.ByteSliceToString(r.attributes[attribute]) }

func (r record) address(attribute uint16) netip.Addr {
	address, _ := netip.AddrFromSlice(r.attributes[attribute])
	return address
}

func (r record) number(attribute uint16) int {
	if raw := r.attributes[attribute]; len(raw) == 4 {
		return int(binary.NativeEndian.Uint32(raw))
	}
	return 0
}

// index is where both link and address messages hold their interface's.
func (r record) index() uint32 { return binary.NativeEndian.Uint32(r.header[4:]) }

func parseRecords(reply []byte, kind uint16, headerSize int) ([]record, error) {
	messages, err := syscall.ParseNetlinkMessage(reply)
	var records []record
	for _, message := range messages {
		if message.Header.Type != kind || len(message.Data) < headerSize {
			continue
		}
		attributes, _ := syscall.ParseNetlinkRouteAttr(&message)
		r := record{message.Data[:headerSize], make(map[uint16][]byte, len(attributes))}
		for _, attribute := range attributes {
			r.attributes[attribute.Attr.Type] = attribute.Value
		}
		records = append(records, r)
	}
	return records, err
}

func dump(request int, kind uint16, headerSize int) ([]record, error) {
	reply, err := syscall.NetlinkRIB(request, unix.AF_UNSPEC)
	if err != nil {
		return nil, err
	}
	return parseRecords(reply, kind, headerSize)
}

// Interfaces returns the interfaces of this network namespace.
func Interfaces() ([]Interface, error) {
	const operationallyDown = "\x02"
	links, errLinks := dump(unix.RTM_GETLINK, unix.RTM_NEWLINK, unix.SizeofIfInfomsg)
	addresses, errAddresses := dump(unix.RTM_GETADDR, unix.RTM_NEWADDR, unix.SizeofIfAddrmsg)
	byLink := map[uint32][]Address{}
	for _, r := range addresses {
		if address := addressOf(r); address.Prefix.IsValid() {
			byLink[r.index()] = append(byLink[r.index()], address)
		}
	}
	kinds := map[uint16]string{
		unix.ARPHRD_ETHER: "ether", unix.ARPHRD_INFINIBAND: "infiniband", unix.ARPHRD_PPP: "ppp",
		unix.ARPHRD_LOOPBACK: "loopback", unix.ARPHRD_NONE: "tunnel",
	}
	all := make([]Interface, len(links))
	for i, r := range links {
		all[i] = Interface{
			Name: r.text(unix.IFLA_IFNAME), MAC: net.HardwareAddr(r.attributes[unix.IFLA_ADDRESS]).String(), MTU: r.number(unix.IFLA_MTU),
			Kind: cmp.Or(kinds[binary.NativeEndian.Uint16(r.header[2:])], "unknown"),
			Up:   r.text(unix.IFLA_OPERSTATE) != operationallyDown, Promiscuous: r.number(unix.IFLA_PROMISCUITY) > 0,
			Addresses: byLink[r.index()],
		}
	}
	return all, errors.Join(errLinks, errAddresses)
}

func addressOf(r record) Address {
	bits, flags, scope := int(r.header[1]), r.header[2], r.header[3]
	own := cmp.Or(r.address(unix.IFA_LOCAL), r.address(unix.IFA_ADDRESS))
	if own.Is4() && own != r.address(unix.IFA_ADDRESS) {
		bits = 32 // the length is the peer's
	}
	scopes := map[byte]string{unix.RT_SCOPE_UNIVERSE: "global", unix.RT_SCOPE_SITE: "site", unix.RT_SCOPE_LINK: "link", unix.RT_SCOPE_HOST: "host"}
	return Address{
		Prefix: netip.PrefixFrom(own, bits), Broadcast: r.address(unix.IFA_BROADCAST), Label: r.text(unix.IFA_LABEL),
		Scope: cmp.Or(scopes[scope], strconv.Itoa(int(scope))), Secondary: own.Is4() && flags&unix.IFA_F_SECONDARY != 0,
	}
}

// RouteTo asks the kernel how it would reach an address. Nothing is sent there.
func RouteTo(target netip.Addr) (Route, bool) {
	socket, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return Route{}, false
	}
	defer unix.Close(socket)
	raw, family := target.AsSlice(), uint8(unix.AF_INET6)
	if target.Is4() {
		family = unix.AF_INET
	}
	question, _ := binary.Append(nil, binary.NativeEndian, struct {
		unix.NlMsghdr
		unix.RtMsg
		unix.RtAttr
	}{
		unix.NlMsghdr{Len: uint32(unix.SizeofNlMsghdr + unix.SizeofRtMsg + unix.SizeofRtAttr + len(raw)), Type: unix.RTM_GETROUTE, Flags: unix.NLM_F_REQUEST},
		unix.RtMsg{Family: family, Dst_len: uint8(target.BitLen())},
		unix.RtAttr{Len: uint16(unix.SizeofRtAttr + len(raw)), Type: unix.RTA_DST},
	})
	if unix.Sendto(socket, append(question, raw...), 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}) != nil {
		return Route{}, false
	}
	reply := make([]byte, 8<<10)
	n, _ := unix.Read(socket, reply)
	routes, _ := parseRecords(reply[:max(n, 0)], unix.RTM_NEWROUTE, unix.SizeofRtMsg)
	if len(routes) == 0 || routeType(routes[0]) != unix.RTN_UNICAST {
		return Route{}, false
	}
	link, err := net.InterfaceByIndex(routes[0].number(unix.RTA_OIF))
	if err != nil {
		return Route{}, false
	}
	return Route{link.Name, routes[0].address(unix.RTA_PREFSRC), routes[0].address(unix.RTA_GATEWAY)}, true
}

func routeType(r record) byte { return r.header[7] }

// LocalPrefixes returns the addresses that the kernel delivers to this machine itself.
func LocalPrefixes() (prefixes []netip.Prefix) {
	routes, _ := dump(unix.RTM_GETROUTE, unix.RTM_NEWROUTE, unix.SizeofRtMsg)
	for _, r := range routes {
		prefix := netip.PrefixFrom(r.address(unix.RTA_DST), int(r.header[1]))
		if r.header[4] == unix.RT_TABLE_LOCAL && routeType(r) == unix.RTN_LOCAL && prefix.IsValid() && !slices.Contains(prefixes, prefix) {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes
}
