package target

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

// Host is what a target can ask about.
type Host interface {
	Name() string
	InGroup(name string) bool
	Pillar() (value.Mapping, error)
	// Grains returns those that are known, and whether the host has no others.
	Grains() (grains value.Mapping, complete bool, err error)
	// Addresses returns those that are known, if any are.
	Addresses() ([]netip.Addr, error)
}

// Verdict is whether a host is picked. It is Undecided if that depends on what only the host can say.
type Verdict int

// The verdicts, in such an order that "or" is the larger of two.
const (
	No Verdict = iota - 1
	Undecided
	Yes
)

type predicate func(Host) (Verdict, error)

// Match gives the verdict on a host.
func (e *Expression) Match(h Host) (Verdict, error) { return e.root(h) }

func verdict(matches bool) Verdict {
	if matches {
		return Yes
	}
	return No
}

func not(inner predicate) predicate {
	return func(h Host) (Verdict, error) {
		v, err := inner(h)
		return -v, err
	}
}

func either(left, right predicate) predicate {
	return func(h Host) (Verdict, error) {
		first, err := left(h)
		if first == Yes || err != nil {
			return first, err
		}
		second, err := right(h)
		return max(first, second), err
	}
}

func (p *parser) term(kind byte, pattern, delimiter string, at word) (predicate, error) {
	data := DataPattern{Text: pattern, Delimiter: cmp.Or(delimiter, ":"), Regexp: kind == 'J' || kind == 'P', compiled: &pyre.Cache{}}
	if data.Regexp {
		if err := data.check(); err != nil {
			return nil, p.malformed(at, "%v", err)
		}
	}
	switch kind {
	case 'I', 'J':
		return func(h Host) (Verdict, error) {
			pillar, err := h.Pillar()
			if err != nil {
				return No, err
			}
			matches, err := data.Match(pillar)
			return verdict(matches), err
		}, nil
	case 'G', 'P':
		return func(h Host) (Verdict, error) { return matchGrains(h, data) }, nil
	case 'L':
		names := strings.Split(pattern, ",")
		return func(h Host) (Verdict, error) { return verdict(slices.Contains(names, h.Name())), nil }, nil
	case 'E':
		re, err := pyre.Compile(pattern, 0)
		if err != nil {
			return nil, p.malformed(at, "%v", err)
		}
		return func(h Host) (Verdict, error) {
			match, err := re.Match(h.Name())
			return verdict(match != nil), err
		}, nil
	case 'S':
		return p.subnet(pattern, at)
	case 'N':
		return p.group(pattern, at)
	case 'R':
		return nil, p.malformed(at, "range clusters (R@) are not supported").WithHint("list the hosts with L@")
	}
	return func(h Host) (Verdict, error) { return verdict(pyre.Glob(pattern, h.Name())), nil }, nil
}

func matchGrains(h Host, data DataPattern) (Verdict, error) {
	grains, complete, err := h.Grains()
	if err != nil {
		return No, err
	}
	key, _, _ := strings.Cut(data.Text, data.Delimiter)
	if _, known, err := grains.Lookup(key); !known && !complete {
		return Undecided, err
	}
	matches, err := data.Match(grains)
	return verdict(matches), err
}

func (p *parser) subnet(pattern string, at word) (predicate, error) {
	network, err := netip.ParsePrefix(pattern)
	if address, notAddress := netip.ParseAddr(pattern); notAddress == nil {
		network, err = netip.PrefixFrom(address, address.BitLen()), nil
	}
	if err != nil {
		return nil, p.malformed(at, "'%s' is neither an address nor a network", pattern).WithHint("write it as in S@192.0.2.0/24")
	} else if network != network.Masked() {
		return nil, p.malformed(at, "'%s' has host bits set", pattern).WithHint("the network is %s", network.Masked())
	}
	return func(h Host) (Verdict, error) {
		addresses, err := h.Addresses()
		if len(addresses) == 0 {
			return Undecided, err
		}
		return verdict(slices.ContainsFunc(addresses, network.Contains)), err
	}, nil
}
