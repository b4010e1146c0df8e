package ipfilters

import (
	"math/big"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/value"
)

// network is an address together with the block that it lies in, as in 10.0.0.5/24.
type network struct {
	netip.Prefix
	// hasPrefix says that a prefix was written; otherwise the block is the one address.
	hasPrefix bool
}

func number(a netip.Addr) *big.Int { return new(big.Int).SetBytes(a.AsSlice()) }

// addressOf returns the address of the given width with the number n. It is invalid if n does not fit.
func addressOf(n *big.Int, width int) netip.Addr {
	if n.Sign() < 0 || n.BitLen() > width {
		return netip.Addr{}
	}
	a, _ := netip.AddrFromSlice(n.FillBytes(make([]byte, width/8)))
	return a
}

func offset(a netip.Addr, by *big.Int) netip.Addr {
	return addressOf(new(big.Int).Add(number(a), by), a.BitLen())
}

func powerOfTwo(exponent int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(exponent)) }

// spell writes an address as inet_ntop does, which also dots the old form ::1.2.3.4.
func spell(a netip.Addr) string {
	if bits := number(a).BitLen(); a.Is6() && bits > 16 && bits <= 32 {
		return "::" + addressOf(number(a), 32).String()
	}
	return a.String()
}

func parseAddress(s string) (netip.Addr, bool) {
	a, err := netip.ParseAddr(s)
	return a, err == nil && a.Zone() == ""
}

// maskLength returns the prefix length that a netmask, or else a hostmask, stands for.
func maskLength(mask netip.Addr) (int, bool) {
	for _, maskOf := range []func(network) netip.Addr{network.netmask, network.hostmask} {
		for bits := range mask.BitLen() + 1 {
			if maskOf(network{Prefix: netip.PrefixFrom(mask, bits)}) == mask {
				return bits, true
			}
		}
	}
	return 0, false
}

// parseNetwork reads an address, perhaps followed by a slash and a length, a netmask or a hostmask.
func parseNetwork(s string) (network, bool) {
	written, suffix, hasPrefix := strings.Cut(s, "/")
	a, ok := parseAddress(written)
	bits := a.BitLen()
	if mask, isMask := parseAddress(suffix); ok && isMask && mask.BitLen() == bits {
		bits, ok = maskLength(mask)
	} else if ok && hasPrefix {
		var err error
		bits, err = strconv.Atoi(strings.TrimSpace(suffix))
		ok = err == nil
	}
	n := network{netip.PrefixFrom(a, bits), hasPrefix}
	return n, ok && n.IsValid()
}

// parseNumeric reads an address that is written as one number, as IPv4 if it fits and that is allowed.
func parseNumeric(s string, only6 bool) (network, bool) {
	digits, suffix, hasPrefix := strings.Cut(s, "/")
	n, isNumber := new(big.Int).SetString(digits, 10)
	if !isNumber || strings.Trim(digits+suffix, "0123456789") != "" {
		return network{}, false
	}
	for _, width := range []int{32, 128} {
		bits, err := strconv.Atoi(suffix)
		if !hasPrefix {
			bits, err = width, nil
		}
		if p := netip.PrefixFrom(addressOf(n, width), bits); err == nil && p.IsValid() && (width == 128 || !only6 || hasPrefix) {
			return network{p, hasPrefix}, true
		}
	}
	return network{}, false
}

// parseAny reads whatever the ipaddr filter takes.
func parseAny(s string) (network, bool) {
	if n, ok := parseNetwork(s); ok {
		return n, true
	}
	return parseNumeric(s, false)
}

func (n network) version() int64 {
	if n.Addr().Is4() {
		return 4
	}
	return 6
}

func (n network) hostBits() int       { return n.Addr().BitLen() - n.Bits() }
func (n network) size() *big.Int      { return powerOfTwo(n.hostBits()) }
func (n network) first() netip.Addr   { return n.Masked().Addr() }
func (n network) last() netip.Addr    { return offset(n.first(), number(n.hostmask())) }
func (n network) block() network      { return network{n.Masked(), true} }
func (n network) isBlockItself() bool { return n.hostBits() > 0 && n.Addr() == n.first() }
func (n network) String() string      { return n.withPrefix(n.Addr()) }

func (n network) withPrefix(a netip.Addr) string { return spell(a) + "/" + strconv.Itoa(n.Bits()) }

func (n network) hostmask() netip.Addr {
	return addressOf(new(big.Int).Sub(n.size(), big.NewInt(1)), n.Addr().BitLen())
}

func (n network) netmask() netip.Addr {
	return addressOf(new(big.Int).Sub(powerOfTwo(n.Addr().BitLen()), n.size()), n.Addr().BitLen())
}

// usable returns the first and last address that a host may have. Very small blocks reserve none.
func (n network) usable() (first, last netip.Addr) {
	if n.hostBits() <= 1 {
		return n.first(), n.last()
	}
	return n.first().Next(), n.last().Prev()
}

// usableAt returns the address that is steps away from n's own, or None if no host may have it.
func (n network) usableAt(steps *big.Int) value.Value {
	first, last := n.usable()
	if a := offset(n.Addr(), steps); n.hostBits() > 0 && a.IsValid() && !a.Less(first) && !last.Less(a) {
		return spell(a)
	}
	return nil
}

// nth returns an address of the block by its position, counting from the end if that is negative.
func (n network) nth(position *big.Int) (netip.Addr, bool) {
	if position.Sign() < 0 {
		position = new(big.Int).Add(position, n.size())
	}
	a := offset(n.first(), position)
	return a, n.Contains(a)
}

func (n network) holds(other network) bool {
	return n.Bits() <= other.Bits() && n.Contains(other.Addr())
}

func within(a netip.Addr, blocks string) bool {
	return slices.ContainsFunc(strings.Fields(blocks), func(block string) bool { return netip.MustParsePrefix(block).Contains(a) })
}

// From IANA's registries of special-purpose addresses.
const (
	sharedBlock   = "100.64.0.0/10"
	privateBlocks = "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 " +
		"192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 " +
		"::/127 ::ffff:0:0/96 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 fc00::/7 fe80::/10"
	globalExceptions = "192.0.0.9/32 192.0.0.10/32 2001:1::1/128 2001:1::2/128 2001:3::/32 2001:4:112::/48 2001:20::/28 2001:30::/28"
	multicastBlocks  = "224.0.0.0/4 ff00::/8"
	loopbackBlocks   = "127.0.0.0/8 ::1/128"
)

func isPrivate(a netip.Addr) bool { return within(a, privateBlocks) && !within(a, globalExceptions) }
func isGlobal(a netip.Addr) bool  { return !isPrivate(a) && !within(a, sharedBlock) }
