package grains

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/value"
)

// lookupPatience keeps a host with a dead resolver from holding up every command.
const lookupPatience = 5 * time.Second

// names tells what the host's own name resolves to, and how it resolves others.
func names(ctx context.Context, h facts.Host, fqdn string) *value.Dict {
	ctx, cancel := context.WithTimeout(ctx, lookupPatience)
	defer cancel()
	own, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", fqdn) // a name that does not resolve has no addresses
	own4, own6 := byFamily(own)
	found := value.DictOf("fqdn_ip4", own4, "fqdn_ip6", own6)
	for _, path := range []string{"/run/systemd/resolve/resolv.conf", "/etc/resolv.conf"} {
		if h.Exists(path) {
			found.Set("dns", resolver(h.Read(path)))
			break
		}
	}
	return found
}

func byFamily(addresses []netip.Addr) (v4, v6 []string) {
	for _, address := range addresses {
		family := &v6
		if address = address.Unmap(); address.Is4() {
			family = &v4
		}
		if !slices.Contains(*family, address.String()) {
			*family = append(*family, address.String())
		}
	}
	return v4, v6
}

func resolver(conf string) *value.Dict {
	var servers []netip.Addr
	var domain string
	lists := map[string][]string{}
	for line := range strings.Lines(conf) {
		words := strings.Fields(line[:strings.IndexAny(line+"#", "#;")])
		if len(words) < 2 {
			continue
		}
		switch words[0] {
		case "nameserver":
			if address, err := netip.ParseAddr(words[1]); err == nil && !slices.Contains(servers, address) {
				servers = append(servers, address)
			}
		case "domain":
			domain = words[1]
		case "search":
			lists["search"] = words[1:]
		case "sortlist":
			lists["sortlist"] = append(lists["sortlist"], words[1:]...)
		case "options": // Salt reads only the first on each line
			lists["options"] = append(lists["options"], words[1])
		}
	}
	v4, v6 := byFamily(servers)
	return value.DictOf("nameservers", spell(servers), "ip4_nameservers", v4, "ip6_nameservers", v6,
		"sortlist", lists["sortlist"], "domain", domain, "search", lists["search"], "options", lists["options"])
}
